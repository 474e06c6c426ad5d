//! A report's lists of findings, grouped by page: their Markdown form, and its parser.

use std::collections::BTreeMap;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use site_agent_tools::SiteFacts;

use crate::channel::PageProblems;
use crate::domain::comparison::{Problem, interleave_round_robin};
use crate::domain::page_link::build_page_link;
use crate::util::markdown::{escape_markdown, format_code_span, format_link};
use crate::util::text::{humanize_identifier, truncate_chars};

pub(crate) const NEW_PROBLEMS_TITLE: &str = "New problems";

/// Formats up to `max_count` of `problems`, as one list item for each page.
pub(crate) fn format_pages(
    problems: &[Problem<'_>],
    max_count: usize,
    facts: &SiteFacts,
) -> Vec<String> {
    // The listed problems of each page, and the number of all its problems.
    let mut pages = BTreeMap::<&str, (Vec<_>, usize)>::new();
    for problem @ (_, finding) in interleave_round_robin(problems).into_iter().take(max_count) {
        pages.entry(&finding.target).or_default().0.push(problem);
    }
    for (_, finding) in problems {
        if let Some((_, total_count)) = pages.get_mut(finding.target.as_str()) {
            *total_count += 1;
        }
    }
    let format_page = |(target, (mut listed, total_count)): (&str, (Vec<&Problem<'_>>, usize))| {
        let label = format_code_span(&truncate_chars(target, 200));
        let mut text = format_link(label, build_page_link(facts, target).as_deref());
        if listed.len() < total_count {
            text += &format!(" ({} of {total_count})", listed.len());
        }
        listed.sort_by_key(|(check, _)| *check);
        text.extend(listed.into_iter().map(format_problem));
        text
    };
    pages.into_iter().map(format_page).collect()
}

fn format_problem((check, finding): &Problem<'_>) -> String {
    let message = escape_markdown(truncate_chars(&finding.message, 300).trim());
    let check = escape_markdown(&humanize_identifier(check).to_lowercase());
    format!("\n  - {} ({check})", escape_block_start(message))
}

/// Escapes the marker of a list or a quotation, with which `text` would start a nested block.
fn escape_block_start(mut text: String) -> String {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[char] = if rest.len() < text.len() { &['.', ')'] } else { &['-', '+', '>'] };
    if rest.starts_with(markers) {
        text.insert(text.len() - rest.len(), '\\');
    }
    text
}

/// Parses the list of new problems from a report's `markdown`, which is its only stored form.
pub(crate) fn parse_new_problems(markdown: &str) -> Vec<PageProblems> {
    // The title and the summary precede the first section, and each is on one line.
    let first_section = markdown.split("\n## ").nth(1).unwrap_or_default();
    let list = first_section.strip_prefix(NEW_PROBLEMS_TITLE).unwrap_or_default();
    let mut pages = Vec::<PageProblems>::new();
    let mut depth = 0;
    for event in Parser::new(list) {
        match (event, depth, pages.last_mut()) {
            (Event::Start(Tag::Item), 0, _) => {
                pages.push(PageProblems::default());
                depth += 1;
            }
            (Event::Start(Tag::Item), _, Some(page)) => {
                page.problems.push(String::new());
                depth += 1;
            }
            (Event::End(TagEnd::Item), ..) => depth -= 1,
            (Event::Start(Tag::Link { dest_url, .. }), 1, Some(page)) => {
                page.link = Some(dest_url.into_string());
            }
            (Event::Code(target), 1, Some(page)) if page.target.is_empty() => {
                page.target = target.into_string();
            }
            (Event::Code(text) | Event::Text(text), 2.., Some(page)) => {
                page.problems.last_mut().into_iter().for_each(|problem| problem.push_str(&text));
            }
            _ => {}
        }
    }
    pages.retain(|page| !page.problems.is_empty());
    pages
}

#[cfg(test)]
mod tests {
    use site_agent_tools::Finding;

    use super::*;

    #[test]
    fn parse_new_problems_reverses_format_pages_for_random_messages() {
        const FRAGMENTS: [&str; 16] = [
            "a", " b", "- ", "+ ", "> ", "1. ", "2) ", "## ", "`", "*", "[x](/y)", "<b>", "&amp;",
            "\\", "é", "---",
        ];
        let mut rng = fastrand::Rng::with_seed(22);
        for _ in 0..500 {
            let message: String =
                (0..rng.usize(1..6)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect();
            let expected = PageProblems {
                target: "/a_b".into(),
                link: Some("/a_b".into()),
                problems: vec![format!("{} (alt text)", message.trim())],
            };
            let finding = Finding { target: "/a_b".into(), key: String::new(), message };
            let pages = format_pages(&[("alt_text", &finding)], 1, &SiteFacts::new("A"));
            let markdown =
                format!("# A\n\n## {NEW_PROBLEMS_TITLE}\n\n- {}\n- and 1 more\n", pages[0]);
            assert_eq!(parse_new_problems(&markdown), [expected], "{markdown}");
        }
    }
}
