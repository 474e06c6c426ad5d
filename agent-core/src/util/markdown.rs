//! Sanitizes, renders and escapes model-generated Markdown.
//!
//! Sanitized text has no raw HTML, no remote images, and links only to the site or an allowed host.

use std::ops::Range;

use pulldown_cmark::{
    Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, TextMergeWithOffset,
};
use site_agent_tools::SiteFacts;
use url::Url;

/// Removing one construct can expose another, such as a link inside an HTML block.
const MAX_PASSES: usize = 6;
/// The base URL for a site without a configured URL. The `.invalid` TLD cannot be registered.
const PLACEHOLDER_BASE_URL: &str = "https://site.invalid/";
const DEFAULT_DIALECT: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);

type Edit = (Range<usize>, String);

/// Returns Markdown that is safe in any renderer. Text that was already safe is unchanged.
pub(crate) fn sanitize_markdown(markdown: &str, facts: &SiteFacts) -> String {
    let mut text = markdown.to_owned();
    // HTML, links and images need a bracket. A URL can also be encoded with entities or escapes.
    if !text.bytes().any(|byte| matches!(byte, b'<' | b'[' | b'&' | b'\\'))
        && !may_contain_url(&text)
    {
        return text;
    }
    for _ in 0..MAX_PASSES {
        let pending_edits = list_dialects(&text)
            .map(|dialect| find_edits(&text, dialect, facts))
            .find(|edits| !edits.is_empty());
        let Some(edits) = pending_edits else { return text };
        text = apply_edits(&text, edits);
    }
    let fence = "`".repeat(find_longest_backtick_run(markdown).max(2) + 1);
    format!("{fence}\n{markdown}\n{fence}")
}

/// Renders Markdown that the library has sanitised, such as an [`Event::Message`](crate::Event)'s.
/// Raw HTML is escaped, but links and images are kept, so do not pass unsanitised text.
pub fn markdown_to_html(markdown: &str) -> String {
    let events = Parser::new_ext(markdown, DEFAULT_DIALECT).map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// Demotes level 1 and 2 headings to level 3, so that `markdown` nests under a level 2 heading.
pub(crate) fn demote_headings(markdown: &str) -> String {
    let mut events = Parser::new_ext(markdown, DEFAULT_DIALECT).into_offset_iter();
    let mut edits = Vec::new();
    while let Some((event, range)) = events.next() {
        if let Event::Start(Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. }) = event
        {
            let end = range.start + markdown[range.clone()].trim_end().len();
            edits.push((
                range.start..end,
                format!("### {}", escape_markdown(&consume_inline_text(&mut events))),
            ));
        }
    }
    apply_edits(markdown, edits)
}

/// Converts `markdown` to plain text: removes escapes and maps each link through `resolve_url`.
pub(crate) fn markdown_to_text(markdown: &str, resolve_url: impl Fn(&str) -> String) -> String {
    let events =
        TextMergeWithOffset::new(Parser::new_ext(markdown, DEFAULT_DIALECT).into_offset_iter());
    let mut edits = Vec::new();
    let mut links = Vec::new();
    let mut in_code = false;
    // The offset up to which the current link's text has been consumed.
    let mut link_text_end = 0;
    for (event, range) in events {
        let end = range.end;
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                links.push(dest_url);
                link_text_end = range.start + 1 + usize::from(markdown[range].starts_with('!'));
                continue;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let destination = links.pop().filter(|_| !markdown[range].starts_with('<'));
                edits.extend(destination.map(|destination| {
                    (link_text_end.min(end)..end, format!("]({})", resolve_url(&destination)))
                }));
            }
            Event::Text(content) if !in_code => {
                // The backslash of a leading escape lies outside the range.
                let is_escaped = markdown[..range.start].ends_with('\\');
                edits.push((range.start - usize::from(is_escaped)..end, content.into_string()));
            }
            _ => {}
        }
        link_text_end = end;
    }
    apply_edits(markdown, edits)
}

/// Applies `edits` in order, skipping any that overlaps the previous one.
fn apply_edits(text: &str, edits: Vec<Edit>) -> String {
    let mut edited = String::with_capacity(text.len());
    let mut copied_end = 0;
    for (range, replacement) in edits {
        if range.start >= copied_end {
            edited.extend([&text[copied_end..range.start], &replacement]);
            copied_end = range.end;
        }
    }
    edited + &text[copied_end..]
}

/// The dialects in which renderers could parse `text`. Each renders something that another drops: a
/// table's surplus cells, or a footnote that looks like a link definition.
fn list_dialects(text: &str) -> impl Iterator<Item = Options> {
    let plain = text.contains(['|', '~']).then_some(Options::empty());
    let footnotes = text.contains("[^").then_some(DEFAULT_DIALECT | Options::ENABLE_FOOTNOTES);
    [Some(DEFAULT_DIALECT), plain, footnotes].into_iter().flatten()
}

/// The edits that sanitize `text` when parsed as `dialect`, in source order.
fn find_edits(text: &str, dialect: Options, facts: &SiteFacts) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut events = TextMergeWithOffset::new(Parser::new_ext(text, dialect).into_offset_iter());
    let mut in_code = false;
    while let Some((event, range)) = events.next() {
        let source = &text[range.clone()];
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Html(_) | Event::InlineHtml(_) => {
                edits.push((range, source.replace('<', "&lt;")))
            }
            Event::Start(
                ref tag @ (Tag::Link { link_type, ref dest_url, .. }
                | Tag::Image { link_type, ref dest_url, .. }),
            ) => {
                let is_image = matches!(tag, Tag::Image { .. });
                if link_type == LinkType::Email || !is_url_allowed(dest_url, facts, is_image) {
                    let link_text = consume_inline_text(&mut events);
                    let code_span = format_code_span(dest_url);
                    let is_bare_url = link_text.is_empty() || link_text == **dest_url;
                    let replacement = if is_bare_url {
                        code_span
                    } else {
                        format!("{} ({code_span})", escape_markdown(&link_text))
                    };
                    edits.push((range, replacement));
                }
            }
            Event::Text(content) if !in_code && has_external_url(&content, facts) => {
                edits.push((range, escape_external_urls(&content, facts)));
            }
            _ => {}
        }
    }
    edits
}

/// Consumes a link or image, and returns its text.
fn consume_inline_text<'a>(events: &mut impl Iterator<Item = (Event<'a>, Range<usize>)>) -> String {
    let mut content = String::new();
    let mut depth = 1;
    for (event, _) in events {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) if depth == 1 => break,
            Event::End(_) => depth -= 1,
            Event::Text(text) | Event::Code(text) => content.push_str(&text),
            _ => content.push(' '),
        }
    }
    content
}

/// Whether `raw_url`, resolved as a browser on the site would, points to the site or, unless
/// `site_only` is set, to one of `facts.link_hosts`.
fn is_url_allowed(raw_url: &str, facts: &SiteFacts, site_only: bool) -> bool {
    let base_url = facts.url.as_deref().and_then(|url| Url::parse(url).ok());
    let Some(base_url) = base_url.or_else(|| Url::parse(PLACEHOLDER_BASE_URL).ok()) else {
        return false;
    };
    // `https:evil.example` is a path on an https site, but another host in an e-mail.
    let Ok(url) = Url::parse(raw_url).or_else(|_| base_url.join(raw_url)) else { return false };
    let is_allowed_host = |host: &str| {
        facts.link_hosts.iter().any(|allowed| allowed.trim().eq_ignore_ascii_case(host))
    };
    // Browsers treat a backslash as a slash, but renderers encode it, which can change the host.
    !raw_url.contains('\\')
        && matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
        && ((url.host(), url.port()) == (base_url.host(), base_url.port())
            || !site_only && url.host_str().is_some_and(is_allowed_host))
}

/// Splits `word` into `[prefix, url, suffix]` if it contains a disallowed URL. Many renderers
/// autolink bare URLs.
fn split_external_url<'a>(word: &'a str, facts: &SiteFacts) -> Option<[&'a str; 3]> {
    let www_start =
        word.as_bytes().windows(4).position(|window| window.eq_ignore_ascii_case(b"www."));
    let scheme_start = word
        .find("://")
        .map(|end| word[..end].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
    let start = www_start.into_iter().chain(scheme_start).min()?;
    let raw_url = word[start..].trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '"', '\'']);
    let absolute_url =
        if Some(start) == www_start { format!("https://{raw_url}") } else { raw_url.to_owned() };
    // Some renderers would autolink a second URL in the same word separately.
    let is_allowed =
        absolute_url.matches("://").count() == 1 && is_url_allowed(&absolute_url, facts, false);
    let has_no_host = raw_url.eq_ignore_ascii_case("www") || raw_url == "://";
    (!is_allowed && !has_no_host).then(|| [&word[..start], raw_url, &word[start + raw_url.len()..]])
}

fn may_contain_url(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b':', b'.', bytes).any(|offset| {
        bytes[offset..].starts_with(b"://")
            || bytes[offset.saturating_sub(3)..=offset].eq_ignore_ascii_case(b"www.")
    })
}

fn has_external_url(content: &str, facts: &SiteFacts) -> bool {
    may_contain_url(content)
        && content.split_whitespace().any(|word| split_external_url(word, facts).is_some())
}

fn escape_external_urls(content: &str, facts: &SiteFacts) -> String {
    let escape_word = |segment: &str| {
        let word = segment.trim_end();
        match split_external_url(word, facts) {
            Some([before, raw_url, after]) => [
                &escape_markdown(before),
                &format_code_span(raw_url),
                &escape_markdown(after),
                &segment[word.len()..],
            ]
            .concat(),
            None => escape_markdown(segment),
        }
    };
    content.split_inclusive(char::is_whitespace).map(escape_word).collect()
}

/// Escapes `text` so that it renders literally, on one line.
pub(crate) fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (index, c) in text.char_indices() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' => escaped.extend(['\\', c]),
            // At other offsets `#` cannot open or close a heading, and reports are also read as plain
            // text.
            '#' if index == 0 || index + 1 == text.trim_end().len() => escaped.push_str("\\#"),
            '\n' | '\r' => escaped.push(' '),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Links the Markdown `label` to `url`, unless `url` is missing or could terminate the link.
pub(crate) fn format_link(label: String, url: Option<&str>) -> String {
    match url {
        Some(url) if !url.contains(['<', '>', '\\', '\n', '\r']) => format!("[{label}](<{url}>)"),
        _ => label,
    }
}

/// Formats `text` as a code span, percent-encoding the characters that could terminate it.
pub(crate) fn format_code_span(text: &str) -> String {
    format!("`{}`", text.replace('`', "%60").replace('|', "%7C").replace(['\n', '\r'], " "))
}

fn find_longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
