//! Finds the template tags of Hugo, Liquid and Zola, and kramdown's attribute lists.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

/// Opening and closing delimiters. An opening delimiter comes before any prefix of it.
const DELIMITERS: [(&str, &str); 7] = [
    ("{{<", ">}}"),
    ("{{%", "%}}"),
    ("{{{", "}}}"),
    ("{{", "}}"),
    ("{%", "%}"),
    ("{# ", "#}"),
    ("{:", "}"),
];

/// Paired tags whose body is not prose: the name, and what identifies the closing tag.
const VERBATIM_TAGS: [(&str, &str, &str); 5] = [
    ("{%", "raw", "endraw"),
    ("{%", "comment", "endcomment"),
    ("{%", "highlight", "endhighlight"),
    ("{{", "highlight", "/highlight"),
    ("{{", "comment", "/comment"),
];

/// Searches forward in one text. Offsets must not decrease, so that the total time is linear even
/// if a pattern never occurs.
struct Searcher<'a> {
    text: &'a str,
    next_matches: HashMap<&'static str, usize>,
}

impl Searcher<'_> {
    /// Returns the offset of the first `pattern` at or after `offset`, or `usize::MAX`.
    fn find(&mut self, pattern: &'static str, offset: usize) -> usize {
        let search =
            || self.text[offset..].find(pattern).map_or(usize::MAX, |index| offset + index);
        let next = self.next_matches.entry(pattern).or_insert_with(search);
        if *next < offset {
            *next = search();
        }
        *next
    }
}

/// Returns the ranges of the template tags in `text`, in order, except those that start in one of
/// the sorted `code_ranges`.
pub(super) fn find_template_tags(text: &str, code_ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut searcher = Searcher { text, next_matches: HashMap::new() };
    let mut tags: Vec<Range<usize>> = Vec::new();
    let mut open_verbatim_tags = [None; VERBATIM_TAGS.len()];
    for (start, _) in text.match_indices('{') {
        if tags.last().is_some_and(|tag| start < tag.end)
            || !get_overlapping(code_ranges, &(start..start + 1)).is_empty()
        {
            continue;
        }
        let delimiters = DELIMITERS.iter().find(|(open, _)| text[start..].starts_with(open));
        let Some((open, close)) = delimiters else { continue };
        let body_start = start + open.len();
        let body_end = searcher.find(close, body_start);
        // Hugo's delimiters do not occur in prose, so only its tags can contain a blank line.
        let limit = match *open {
            "{{<" | "{{%" => usize::MAX,
            "{:" => searcher.find("\n", start),
            _ => searcher.find("\n\n", start).min(searcher.find("\n\r\n", start)),
        };
        if body_end >= limit {
            continue;
        }
        let mut tag = start..body_end + close.len();
        let name = text[body_start..body_end].trim_matches('-').split_whitespace().next();
        for (index, (prefix, open_name, close_name)) in VERBATIM_TAGS.iter().enumerate() {
            if open.starts_with(prefix) && name == Some(open_name) {
                open_verbatim_tags[index].get_or_insert(start);
            } else if name == Some(close_name)
                && let Some(open_start) = open_verbatim_tags[index].take()
            {
                tag.start = open_start;
                while let Some(inner) = tags.pop_if(|inner| inner.end > open_start) {
                    tag.start = tag.start.min(inner.start);
                }
            }
        }
        tags.push(tag);
    }
    tags
}

/// The parts of a range that [`find_template_tags`] returned.
#[derive(Clone, Copy)]
pub(super) struct TagParts<'a> {
    /// The opening delimiter.
    pub open: &'static str,
    /// The text between the delimiters.
    pub body: &'a str,
    /// The text between a verbatim tag and its closing tag.
    pub content: Option<&'a str>,
}

impl<'a> TagParts<'a> {
    pub(super) fn get_name(&self) -> &'a str {
        let body = self.body.trim_matches('-').trim_start().trim_start_matches('<');
        body.split(|next: char| next.is_whitespace() || next == '(').next().unwrap_or_default()
    }
}

pub(super) fn split_tag(tag: &str) -> TagParts<'_> {
    let parts = DELIMITERS.iter().find_map(|(open, close)| {
        let (body, rest) = tag.strip_prefix(open)?.split_once(close)?;
        let content = rest.rfind(&open[..2]).map(|end| &rest[..end]);
        Some(TagParts { open, body, content })
    });
    parts.unwrap_or(TagParts { open: "", body: tag, content: None })
}

/// Returns those of the sorted, disjoint `ranges` that overlap `range`.
pub(super) fn get_overlapping<'a>(
    ranges: &'a [Range<usize>],
    range: &Range<usize>,
) -> &'a [Range<usize>] {
    let rest = &ranges[ranges.partition_point(|candidate| candidate.end <= range.start)..];
    &rest[..rest.partition_point(|candidate| candidate.start < range.end)]
}

/// Replaces each byte of `tags` with a letter, so that a parser sees a word at the same offsets.
pub(super) fn mask_tags<'a>(text: &'a str, tags: &[Range<usize>]) -> Cow<'a, str> {
    if tags.is_empty() {
        return text.into();
    }
    let edits = tags.iter().map(|tag| (tag.clone(), "x".repeat(tag.len()))).collect();
    super::edits::apply_edits(text, 0..text.len(), edits).into()
}

/// Counts the opening delimiters in `text`, whether or not they are closed.
pub(super) fn count_tag_starts(text: &str) -> usize {
    text.matches("{{").count() + text.matches("{%").count()
}

pub(super) fn has_same_template_tags(left: &str, right: &str) -> bool {
    let left_tags = find_template_tags(left, &[]).into_iter().map(|tag| &left[tag]);
    left_tags.eq(find_template_tags(right, &[]).into_iter().map(|tag| &right[tag]))
}

/// Applies `convert` to the text around the template tags of `text`.
pub(super) fn map_outside_tags(text: &str, convert: impl Fn(&str) -> String) -> String {
    let mut output = String::new();
    let mut offset = 0;
    for tag in find_template_tags(text, &[]) {
        output.extend([&*convert(&text[offset..tag.start]), &text[tag.clone()]]);
        offset = tag.end;
    }
    output + &convert(&text[offset..])
}

/// Returns, for each tag name that `text` closes or that is in `paired_names`, the number of its
/// opening tags minus the number of its closing tags.
pub(in crate::cms) fn count_open_tags<'a>(
    text: &'a str,
    paired_names: &[&'a str],
) -> HashMap<&'a str, isize> {
    let tags = find_template_tags(text, &[]).into_iter().filter_map(|range| {
        let tag = &text[range];
        let body = tag.trim_matches(|character: char| "{}<>%-".contains(character)).trim();
        let name = body.split_whitespace().next().filter(|_| !body.ends_with('/'))?;
        let closed_name =
            name.strip_prefix('/').or(name.strip_prefix("end").filter(|_| tag.starts_with("{%")));
        let closed_name = closed_name.filter(|name| !name.is_empty());
        // A tag with a verbatim body is one range, which includes its closing tag.
        let is_verbatim =
            VERBATIM_TAGS.iter().any(|(_, verbatim, _)| *verbatim == name) && body.contains('{');
        (!is_verbatim).then_some(closed_name.map_or((name, 1), |name| (name, -1)))
    });
    let tags = Vec::from_iter(tags);
    let closed_names = tags.iter().filter(|(_, change)| *change < 0).map(|(name, _)| name);
    let mut counts: HashMap<_, _> =
        closed_names.chain(paired_names).map(|name| (*name, 0)).collect();
    for (name, change) in tags {
        counts.entry(name).and_modify(|count| *count += change);
    }
    counts
}
