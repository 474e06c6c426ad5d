//! One content file, read as a page.

use chrono::{DateTime, Utc};
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};
use site_agent_tools::authoring::escape;

use super::date;
use super::document::SourceDocument;
use super::front_matter::{self, FrontMatter};
use super::routes::PostPermalink;
use crate::cms::content_types::HTML_PAGE;
use crate::cms::paths::{convert_file_path, normalize_path};

/// The syntax of a file that can be a page.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Markdown,
    Html,
    Json,
}

impl Syntax {
    pub fn from_file_name(file: &str) -> Option<Self> {
        match &*file.rsplit_once('.')?.1.to_ascii_lowercase() {
            "md" | "markdown" | "mdx" => Some(Self::Markdown),
            "html" | "htm" => Some(Self::Html),
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct SourcePage {
    /// The file's path relative to the import directory.
    pub file: String,
    pub path: String,
    /// For a file with a date in its name, the path to use if another file has `path`.
    pub dated_path: Option<String>,
    pub locale: Option<String>,
    pub kind: &'static str,
    pub title: String,
    /// Whether `title` comes from the file's name.
    pub has_fallback_title: bool,
    pub description: String,
    pub body: String,
    pub owner: Option<String>,
    /// When it last changed.
    pub date: Option<DateTime<Utc>>,
    pub redirects: Vec<String>,
    /// The path or external URL that the file redirects to. Such a file is not a page.
    pub redirect_target: Option<String>,
    /// Set for a dated file whose path is not explicit and contains no date.
    pub(super) permalink: Option<PostPermalink>,
    pub draft: bool,
}

impl SourcePage {
    /// Returns `None` for a file that generators copy as it is: HTML without front matter, or JSON
    /// that is not a page.
    pub fn parse(file: &str, text: &str) -> Result<Option<Self>, String> {
        if text.contains('\0') {
            return Err("it holds NUL bytes; save it as UTF-8 text".into());
        }
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        // Importing an empty file would erase the content of an existing page.
        if text.trim().is_empty() {
            return Err("it is empty".into());
        }
        let has_front_matter =
            ["---", "+++"].iter().any(|fence| text.trim_start().starts_with(fence));
        match Syntax::from_file_name(file) {
            Some(Syntax::Markdown) => Self::parse_text(file, &text).map(Some),
            Some(Syntax::Html) if has_front_matter => {
                Ok(Some(Self { kind: HTML_PAGE, ..Self::parse_text(file, &text)? }))
            }
            Some(Syntax::Json) => {
                let Some(document) = SourceDocument::parse(&text)? else { return Ok(None) };
                let page = Self::parse_text(file, "")?;
                let has_fallback_title =
                    document.title.as_ref().is_none_or(|title| title.trim().is_empty());
                Ok(Some(Self {
                    kind: document.select_kind()?,
                    body: document.body.get().to_owned(),
                    title: document.title.filter(|_| !has_fallback_title).unwrap_or(page.title),
                    has_fallback_title,
                    description: document.description.unwrap_or_default(),
                    ..page
                }))
            }
            _ => Ok(None),
        }
    }

    fn parse_text(file: &str, text: &str) -> Result<Self, String> {
        let (front_matter, body) = front_matter::split(text)?;
        let (directory, dated_name) = get_directory_and_name(file);
        let name = date::strip_prefix(dated_name);
        let slug = front_matter.get_text(&["slug"]).unwrap_or(name);
        let explicit_path =
            front_matter.get_text(&["path", "permalink", "url"]).filter(|path| !path.contains(':'));
        let path = explicit_path
            .map_or_else(|| convert_file_path(&format!("{directory}/{slug}")), normalize_path);
        let file_date = date::find_date_in_path(file);
        let path_date = date::find_date_in_path(&path);
        let created_at = match front_matter.get_date(&["date"]) {
            Err(_) if file_date.is_some() => file_date,
            parsed => parsed?.or(file_date).or(path_date),
        };
        let permalink = PostPermalink::new(&front_matter, file_date, slug)
            .filter(|_| explicit_path.is_none() && path_date.is_none());
        let body = body.trim_start_matches('\n').trim_end();
        let (title, body) = extract_title(&front_matter, body);
        let authors = front_matter.get_list(&["authors", "author"]).collect::<Vec<_>>().join(", ");
        Ok(Self {
            file: file.to_owned(),
            kind: match created_at {
                _ if get_stem(file).eq_ignore_ascii_case("_index") => "section",
                Some(_) if dated_name != name || path_date.is_some() => "post",
                _ => "page",
            },
            path,
            dated_path: (dated_name != name)
                .then(|| convert_file_path(&format!("{directory}/{dated_name}"))),
            locale: None,
            has_fallback_title: title.is_none(),
            title: title.unwrap_or_else(|| {
                if name.is_empty() { "Home".to_owned() } else { name.replace(['-', '_'], " ") }
            }),
            description: front_matter
                .get_text(&["description", "summary"])
                // Some themes use `excerpt` as a flag.
                .or(front_matter
                    .get_text(&["excerpt"])
                    .filter(|text| text.parse::<bool>().is_err()))
                .unwrap_or_default()
                .to_owned(),
            body,
            owner: Some(authors).filter(|authors| !authors.is_empty()),
            date: front_matter
                .get_date(&["updated", "lastmod", "last_modified_at"])?
                .or(created_at),
            redirects: front_matter
                .get_list(&["aliases", "redirect_from"])
                .map(normalize_path)
                .collect(),
            redirect_target: front_matter.get_text(&["redirect_to"]).map(|target| {
                let is_external = target.starts_with("//") || url::Url::parse(target).is_ok();
                if is_external { target.to_owned() } else { normalize_path(target) }
            }),
            permalink,
            draft: front_matter.get_flag("draft")? == Some(true)
                || front_matter.get_flag("published")? == Some(false),
        })
    }

    /// The directory that this file is the index of.
    pub fn get_bundle_directory(&self) -> Option<&str> {
        is_index(&self.file).then(|| split_path(&self.file).0)
    }
}

pub(super) fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(super) fn get_stem(file: &str) -> &str {
    let name = split_path(file).1;
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn is_index(file: &str) -> bool {
    get_stem(file).trim_start_matches('_').eq_ignore_ascii_case("index")
}

/// An index file takes the name of its directory.
fn get_directory_and_name(file: &str) -> (&str, &str) {
    let directory = split_path(file).0;
    if is_index(file) { split_path(directory) } else { (directory, get_stem(file)) }
}

/// Returns the title and the body. The title is the front matter's, or else an opening `#` heading.
fn extract_title(front_matter: &FrontMatter, body: &str) -> (Option<String>, String) {
    if let Some(title) = front_matter.get_text(&["title"]) {
        return (Some(title.to_owned()), body.to_owned());
    }
    let Some((preamble, rest)) = find_opening_heading(body).map(|index| body.split_at(index))
    else {
        return (None, body.to_owned());
    };
    let (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
    let heading = line.trim_start_matches('#').trim();
    let attributes = heading.strip_suffix('}').and_then(|heading| heading.rsplit_once('{'));
    let id = attributes.and_then(|(title, attributes)| {
        Some((
            title.trim_end(),
            attributes.trim_start_matches([':', ' ']).strip_prefix('#')?.split(' ').next()?,
        ))
    });
    // The heading leaves the body, so links to its id need another target.
    let (title, anchor) = match id {
        Some((title, id)) => (title, format!("<span id=\"{}\"></span>\n\n", escape(id))),
        None => (heading, String::new()),
    };
    (Some(title.to_owned()), format!("{preamble}{anchor}{}", rest.trim_start_matches('\n')))
}

/// Returns the offset of a `#` heading that follows only HTML blocks and MDX's module statements.
fn find_opening_heading(body: &str) -> Option<usize> {
    let mut preamble_end = 0;
    for (event, range) in Parser::new(body).into_offset_iter() {
        let starts_with = |prefix| body[range.clone()].starts_with(prefix);
        match event {
            _ if range.start < preamble_end => {}
            Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }) if starts_with("# ") => {
                return Some(range.start);
            }
            Event::Start(Tag::HtmlBlock) => preamble_end = range.end,
            _ if starts_with("import ") || starts_with("export ") => preamble_end = range.end,
            _ => break,
        }
    }
    None
}
