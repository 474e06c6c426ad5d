//! Finds broken and unsafe markup in Markdown.

use pulldown_cmark::{Event, Tag, TagEnd};

use super::defects::{describe_script, find_html_defects, find_scripts, is_script_url};
use super::markdown_events::{find_body_start, find_tags_outside_code, parse_events};
use super::template::mask_tags;

pub(super) fn find_markdown_defects(source: &str) -> Vec<String> {
    let body_start = find_body_start(source);
    let masked = mask_tags(source, &find_tags_outside_code(source, body_start));
    let mut defects = find_markdown_scripts(source);
    let mut html = String::new();
    let mut text = String::new();
    let mut is_in_code_block = false;
    for (event, range) in parse_events(&masked, body_start) {
        match event {
            Event::Html(markup) | Event::InlineHtml(markup) => html += &markup,
            Event::Start(Tag::CodeBlock(kind)) => {
                is_in_code_block = true;
                let lines = masked[range].trim_end().lines().skip(1);
                let is_closed = |line: &str| line.ends_with("```") || line.ends_with("~~~");
                if kind.is_fenced() && !lines.last().is_some_and(is_closed) {
                    defects.push("a code fence is not closed".into());
                }
            }
            Event::End(TagEnd::CodeBlock) => is_in_code_block = false,
            Event::Start(Tag::Link { dest_url, .. }) if dest_url.is_empty() => {
                defects
                    .push("a link has no target or definition; add one, or escape its `[`".into());
            }
            // The range of an escaped character excludes its backslash.
            Event::Text(_) if masked[..range.start].ends_with('\\') => text.push(' '),
            Event::Text(_) if !is_in_code_block => text += &masked[range],
            _ => text.push(' '),
        }
    }
    // With spaces on both sides, asterisks are not emphasis.
    let text = text.replace(" ** ", " ");
    for (delimiter, defect) in [
        ("](", "a link is broken; write it as `[text](target)`, with no space in the target"),
        ("**", "a `**` has no pair; close it, or escape it as `\\*\\*`"),
        ("{{", "a `{{` is not closed"),
        ("{%", "a `{%` is not closed"),
    ] {
        defects.extend(text.matches(delimiter).map(|_| defect.to_owned()));
    }
    defects.extend(find_html_defects(&html, &html));
    defects
}

/// Describes the scripts outside code, also those in template tags and front matter.
fn find_markdown_scripts(source: &str) -> Vec<String> {
    let mut scripts = Vec::new();
    let mut code_ranges = Vec::new();
    for (event, range) in parse_events(source, 0) {
        match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => code_ranges.push(range),
            Event::Start(Tag::Link { dest_url, .. }) if is_script_url(&dest_url) => {
                scripts.push(describe_script(&dest_url));
            }
            _ => {}
        }
    }
    [scripts, find_scripts(&mask_tags(source, &code_ranges))].concat()
}
