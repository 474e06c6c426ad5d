//! Finds broken and unsafe markup in HTML.

use super::limits::MAX_DEPTH;
use super::start_tag::{Attribute, StartTag, is_void};
use super::template::count_tag_starts;
use super::tokenizer::{Tag, tokenize_tags};

/// The description quotes `source`, so that a changed script is a new defect.
pub(super) fn describe_script(source: &str) -> String {
    format!("only a person can add or change a script: {source}")
}

/// Describes each script, event handler and script URL in `html`. A host may output the content
/// of a template tag as it is, so `html` is not masked.
pub(super) fn find_scripts(html: &str) -> Vec<String> {
    let is_script_attribute = |attribute: &Attribute| match &*attribute.name {
        "alt" | "title" => false,
        name if name == "srcdoc" || name.starts_with("on") => !attribute.value.is_empty(),
        _ => is_script_url(&attribute.value),
    };
    let mut scripts = Vec::new();
    let mut tags = tokenize_tags(html, html, 0).into_iter().peekable();
    while let Some((mut range, tag)) = tags.next() {
        let Tag::Start(tag) = tag else { continue };
        if tag.name == "script" {
            range.end = tags.peek().map_or(html.len(), |(end_range, _)| end_range.end);
        } else if !tag.attributes.iter().any(is_script_attribute) {
            continue;
        }
        scripts.push(describe_script(&html[range]));
    }
    scripts
}

/// Describes the broken markup of `source`. `masked` is `source` with its template tags, and anything
/// else that is not HTML, replaced byte for byte.
pub(super) fn find_html_defects(source: &str, masked: &str) -> Vec<String> {
    let mut defects = Vec::new();
    let mut open_elements: Vec<String> = Vec::new();
    let describe_unclosed = |name: String| {
        format!("`<{name}>` is not closed; close it, or write `&lt;` for a `<` that is text")
    };
    for (range, tag) in tokenize_tags(source, masked, 0) {
        match tag {
            Tag::Start(tag) => {
                defects.extend(find_attribute_defect(&tag));
                if !(tag.is_self_closing || is_void(&tag.name) || is_end_tag_optional(&tag.name)) {
                    open_elements.push(tag.name);
                }
            }
            Tag::End(name) if is_end_tag_optional(&name) => {}
            Tag::End(name) => {
                let mut innermost = open_elements.iter().enumerate().rev().take(MAX_DEPTH);
                match innermost.find(|(_, open)| **open == name) {
                    Some((index, _)) => {
                        defects.extend(open_elements.drain(index..).skip(1).map(describe_unclosed));
                    }
                    None => defects.push(format!("`</{name}>` has no start tag")),
                }
            }
            Tag::Other if is_complete_comment(&masked[range]) => {}
            Tag::Other => {
                defects.push("a tag or comment does not end; add its quote or `>`".into())
            }
        }
    }
    defects.extend(open_elements.into_iter().map(describe_unclosed));
    let unclosed_template_tag = String::from("a `{{` or `{%` is not closed");
    defects.extend(std::iter::repeat_n(unclosed_template_tag, count_tag_starts(masked)));
    defects
}

/// A doctype and a processing instruction count as comments.
fn is_complete_comment(source: &str) -> bool {
    let end = if source.starts_with("<!--") { "-->" } else { ">" };
    (source.starts_with("<!") || source.starts_with("<?")) && source.ends_with(end)
}

fn find_attribute_defect(tag: &StartTag) -> Option<String> {
    // A missing quote or `>` makes the markup after it part of the tag.
    let is_malformed = tag.attributes.iter().any(|attribute| {
        attribute.name.contains(['<', '"', '\''])
            || (matches!(&*attribute.name, "href" | "src") && attribute.value.contains('<'))
    });
    is_malformed.then(|| format!("a `<{}>` tag lacks a quote or its `>`", tag.name))
}

/// Browsers ignore whitespace and control characters in a scheme.
pub(super) fn is_script_url(url: &str) -> bool {
    let characters = url.chars().filter(|character| *character > ' ').take(16);
    let start: String = characters.map(|character| character.to_ascii_lowercase()).collect();
    ["javascript:", "vbscript:", "data:text/html"].iter().any(|scheme| start.starts_with(scheme))
}

/// The HTML standard lets a document omit these end tags.
fn is_end_tag_optional(name: &str) -> bool {
    matches!(name, "p" | "li" | "dt" | "dd" | "td" | "th" | "tr" | "thead" | "tbody" | "tfoot")
        || matches!(name, "option" | "colgroup" | "rt" | "rp" | "html" | "head" | "body")
}

/// Returns the source of each start tag in `html` that can hide text, restyle a page or send a
/// visitor to another URL.
pub(in crate::cms) fn list_presentational_tags(html: &str) -> Vec<&str> {
    let is_presentational = |tag: &StartTag| {
        matches!(&*tag.name, "link" | "base" | "meta" | "form")
            || ["style", "class", "hidden"].iter().any(|name| tag.get_attribute(name).is_some())
    };
    let tags = tokenize_tags(html, html, 0).into_iter();
    let tags = tags.filter(|(_, tag)| matches!(tag, Tag::Start(tag) if is_presentational(tag)));
    tags.map(|(range, _)| &html[range]).collect()
}

/// Describes the defect of a table whose rows have these numbers of cells, if they differ.
pub(in crate::cms) fn check_row_lengths(
    mut lengths: impl Iterator<Item = usize>,
) -> Option<String> {
    let first_length = lengths.next()?;
    lengths
        .any(|length| length != first_length)
        .then(|| "every row needs one cell for each column".into())
}
