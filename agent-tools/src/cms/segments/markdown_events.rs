//! Parses Markdown into events, and finds its front matter and template tags.

use std::ops::Range;

use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag};

use super::template::find_template_tags;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_HEADING_ATTRIBUTES)
    .union(Options::ENABLE_GFM);

pub(super) fn find_tags_outside_code(source: &str, body_start: usize) -> Vec<Range<usize>> {
    if find_template_tags(source, &[]).is_empty() {
        return Vec::new();
    }
    let code = parse_events(source, body_start).filter_map(|(event, range)| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))).then_some(range)
    });
    find_template_tags(source, &Vec::from_iter(std::iter::once(0..body_start).chain(code)))
}

pub(super) fn parse_events(
    text: &str,
    start: usize,
) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    // The definition of `[text][label]` can be in another file, or outside an excerpt.
    let resolve_label = |link: BrokenLink<'_>| {
        (link.link_type == LinkType::Reference).then(|| ("".into(), "".into()))
    };
    Parser::new_with_broken_link_callback(&text[start..], OPTIONS, Some(resolve_label))
        .into_offset_iter()
        .map(move |(event, range)| (event, start + range.start..start + range.end))
}

/// Returns the offset after the byte order mark and the YAML or TOML front matter.
pub(in crate::cms) fn find_body_start(source: &str) -> usize {
    let text = source.trim_start_matches('\u{feff}');
    let start = source.len() - text.len();
    let mut lines = text.split_inclusive('\n');
    let Some(fence) = lines.next().filter(|line| matches!(line.trim_end(), "---" | "+++")) else {
        return start;
    };
    // `---` before a blank line is a thematic break.
    if lines.clone().next().is_some_and(|line| line.trim().is_empty()) {
        return start;
    }
    let mut offset = start + fence.len();
    for line in lines {
        offset += line.len();
        if line.trim_end() == fence.trim_end() {
            return offset;
        }
    }
    start
}
