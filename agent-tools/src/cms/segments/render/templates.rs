//! Renders template tags as what they are known to produce: code, an id, nothing, or opaque content.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use super::markup::{
    ARGUMENTS, INCLUDE, OPAQUE, SOURCE, escape_html, render_anchor, render_start_tag,
};
use crate::cms::segments::edits::apply_edits;
use crate::cms::segments::template::{TagParts, get_overlapping, split_tag};
use crate::cms::segments::tokenizer::{Tag, tokenize_tags};

/// Delimits a tag's index in masked text. It is a word to Markdown, and is not escaped in a URL.
const TOKEN_DELIMITER: &str = "xq7tag7qx";

/// Tags that produce no output of their own.
const CONTROL_TAGS: [&str; 11] =
    ["if", "elsif", "elif", "else", "unless", "for", "case", "when", "assign", "set", "capture"];

/// Built-in tags of Hugo, Jekyll and Zola whose output has no headings.
const LEAF_TAGS: [&str; 12] = [
    "figure",
    "gist",
    "instagram",
    "link",
    "param",
    "post_url",
    "qr",
    "ref",
    "relref",
    "tweet",
    "vimeo",
    "youtube",
];

/// A text whose template tags are replaced with tokens, so that a parser sees each as a word.
pub(in crate::cms::segments) struct MaskedText<'a> {
    pub text: Cow<'a, str>,
    /// The source and the HTML of each tag.
    tags: Vec<(&'a str, String)>,
}

impl<'a> MaskedText<'a> {
    /// `ranges` are those of the template tags in `source`.
    pub(in crate::cms::segments) fn new(source: &'a str, ranges: &[Range<usize>]) -> Self {
        let mut masked = Self { text: source.into(), tags: Vec::new() };
        if ranges.is_empty() {
            return masked;
        }
        let closed_names: HashSet<_> = ranges
            .iter()
            .filter_map(|range| get_closed_name(split_tag(&source[range.clone()]).get_name()))
            .collect();
        let mut edits = Vec::new();
        for range in ranges {
            let tag = &source[range.clone()];
            let parts = split_tag(tag);
            let name = parts.get_name();
            let replacement = match parts.content {
                Some(content) if name == "raw" => content.to_owned(),
                Some(_) if name == "comment" => String::new(),
                _ => {
                    let is_include = is_on_own_line(source, range)
                        && !closed_names.contains(name)
                        && !LEAF_TAGS.contains(&name);
                    masked.tags.push((tag, render_tag(tag, is_include)));
                    format!("{TOKEN_DELIMITER}{}{TOKEN_DELIMITER}", masked.tags.len() - 1)
                }
            };
            edits.push((range.clone(), replacement));
        }
        masked.text = apply_edits(source, 0..source.len(), edits).into();
        masked
    }

    /// Returns the range of each token in `text`, with its tag's source and HTML.
    fn list_tokens(&self, text: &str) -> Vec<(Range<usize>, &str, &str)> {
        let tokens = text.match_indices(TOKEN_DELIMITER).filter_map(|(start, _)| {
            let rest = &text[start + TOKEN_DELIMITER.len()..];
            let digit_count = rest.bytes().take_while(u8::is_ascii_digit).count();
            let (source, html) = self.tags.get(rest[..digit_count].parse::<usize>().ok()?)?;
            let range = start..start + 2 * TOKEN_DELIMITER.len() + digit_count;
            rest[digit_count..].starts_with(TOKEN_DELIMITER).then_some((range, *source, &**html))
        });
        tokens.collect()
    }

    /// Returns `text` with the source of each tag, or `None` if it has no token.
    pub(super) fn restore_source(&self, text: &str) -> Option<String> {
        if self.tags.is_empty() {
            return None;
        }
        let tokens = self.list_tokens(text).into_iter();
        let edits: Vec<_> = tokens.map(|(range, source, _)| (range, source.to_owned())).collect();
        (!edits.is_empty()).then(|| apply_edits(text, 0..text.len(), edits))
    }

    /// Replaces each token in `html`: with its tag's source in an attribute value, and with its
    /// tag's HTML in text.
    pub(in crate::cms::segments) fn expand_tokens(&self, html: String) -> String {
        if self.tags.is_empty() {
            return html;
        }
        let mut markup_ranges = Vec::new();
        let mut value_ranges = Vec::new();
        for (range, tag) in tokenize_tags(&html, &html, 0) {
            markup_ranges.push(range);
            if let Tag::Start(tag) = tag {
                value_ranges.extend(tag.attributes.into_iter().map(|value| value.value_range));
            }
        }
        let edits = self.list_tokens(&html).into_iter().map(|(range, source, tag_html)| {
            let replacement = if !get_overlapping(&value_ranges, &range).is_empty() {
                // The value can be unquoted, or in single quotes.
                escape_html(source).replace('\'', "&#39;").replace(' ', "&#32;")
            } else if !get_overlapping(&markup_ranges, &range).is_empty() {
                " ".to_owned()
            } else {
                tag_html.to_owned()
            };
            (range, replacement)
        });
        apply_edits(&html, 0..html.len(), edits.collect())
    }
}

/// Returns `name` for `/name` and `endname`.
fn get_closed_name(name: &str) -> Option<&str> {
    name.strip_prefix('/').or(name.strip_prefix("end"))
}

fn is_on_own_line(source: &str, range: &Range<usize>) -> bool {
    let before = source[..range.start].trim_end_matches([' ', '\t']);
    let after = source[range.end..].trim_start_matches([' ', '\t']);
    (before.is_empty() || before.ends_with('\n'))
        && (after.is_empty() || after.starts_with(['\r', '\n']))
}

pub(super) fn render_inline_tag(tag: &str) -> String {
    render_tag(tag, false)
}

fn render_tag(tag: &str, is_include: bool) -> String {
    let parts @ TagParts { open, body, content } = split_tag(tag);
    let name = parts.get_name();
    match (open, content) {
        ("{# ", _) => String::new(),
        ("{:", _) => render_attribute_list(body),
        (_, Some(_)) if name == "comment" => String::new(),
        (_, Some(content)) => format!("<pre>{}</pre>", escape_html(content)),
        // Hugo and Zola print `{{</* tag */>}}` as a sample of the tag.
        _ if body.starts_with("/*") => format!("<code>{}</code>", escape_html(tag)),
        _ if CONTROL_TAGS.contains(&name) || get_closed_name(name).is_some() => {
            render_start_tag(OPAQUE, [(SOURCE, tag)])
        }
        _ => {
            let arguments = list_arguments(body.split_once(name).map_or(body, |(_, rest)| rest));
            let attributes = [(SOURCE, tag), (ARGUMENTS, &*arguments)];
            let include = is_include.then_some((INCLUDE, ""));
            render_start_tag(OPAQUE, attributes.into_iter().chain(include))
        }
    }
}

/// Renders the ids in an attribute list such as `.wide #prices` or `id="prices"`.
pub(super) fn render_attribute_list(body: &str) -> String {
    let ids = body.split_whitespace().filter_map(|word| {
        word.strip_prefix('#').or(word.strip_prefix("id=").map(|id| id.trim_matches(['"', '\''])))
    });
    ids.map(render_anchor).collect()
}

/// Returns the quoted strings and the unquoted values in `text`, one per line.
pub(super) fn list_arguments(text: &str) -> String {
    let mut arguments = Vec::new();
    for (index, part) in text.split('"').enumerate() {
        if index % 2 == 1 {
            arguments.push(part);
        } else {
            arguments.extend(part.split_whitespace().filter_map(|word| word.rsplit('=').next()));
        }
    }
    arguments.join("\n")
}
