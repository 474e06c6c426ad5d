//! The host's manual, indexed for `search_manual`.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::index::Index;
use super::passage;
use super::words::stem::Language;

/// A longer section is ranked in chunks of about this many bytes.
const CHUNK_BYTES: usize = 1_200;

/// The CMS's own documentation, held in memory. It is the same for every site and every user.
///
/// ```
/// use site_agent_tools::cms::Manual;
///
/// let manual = Manual::new([("/help/brand", "# Brand\n## Your logo\nUpload a PNG or an SVG.")]);
/// let best = &manual.search("How do I change the logo?", 3, 500)[0];
/// assert_eq!((&*best.heading, &*best.link), ("Brand › Your logo", "/help/brand#your-logo"));
/// ```
#[derive(Default)]
pub struct Manual {
    sections: Vec<Section>,
    /// The section of each indexed chunk, and its text.
    chunks: Vec<(usize, Box<str>)>,
    index: Index,
}

struct Section {
    heading: String,
    link: String,
}

/// A part of the manual that answers a query.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Passage {
    /// Its heading, after those above it.
    pub heading: String,
    /// The page's link, with the heading's anchor.
    pub link: String,
    /// Its text, without markup.
    pub text: String,
}

impl std::fmt::Debug for Manual {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Manual")
            .field("section_count", &self.sections.len())
            .finish_non_exhaustive()
    }
}

impl Manual {
    /// Indexes `pages`, each a link and its Markdown. Front matter is omitted. An anchor is the
    /// heading's `{#id}`, or else is made as GitHub makes them.
    ///
    /// Words in the Latin script are stemmed as English: see [`with_locale`](Self::with_locale).
    pub fn new(pages: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        Self::with_locale("en", pages)
    }

    /// Like [`new`](Self::new), for `pages` in the language of the tag `locale`, such as `de`.
    pub fn with_locale(
        locale: &str,
        pages: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let index = Index::new(Language::from_locale(Some(locale)));
        let mut manual = Self { index, ..Self::default() };
        for (link, markdown) in pages {
            manual.add_page(link.as_ref(), markdown.as_ref().trim_start_matches('\u{feff}'));
        }
        manual
    }

    /// Up to `limit` passages of about `max_bytes` each, the best first, and one from each section.
    pub fn search(&self, query: &str, limit: usize, max_bytes: usize) -> Vec<Passage> {
        let mut seen_sections = std::collections::HashSet::new();
        // The best chunks can all be in one section, so the rest are ranked if they are needed.
        let best_count = limit.saturating_mul(8);
        let best = self.index.search(query, best_count);
        let has_more = best.len() == best_count;
        let rest = has_more.then_some(usize::MAX).into_iter();
        let chunks = best
            .into_iter()
            .chain(rest.flat_map(|chunk_count| self.index.search(query, chunk_count)))
            .map(|chunk_index| &self.chunks[chunk_index])
            .filter(|(section, _)| seen_sections.insert(*section));
        let language = self.index.get_language();
        let to_passage = |(section, text): &(usize, Box<str>)| {
            let Section { heading, link } = &self.sections[*section];
            let full_text = (text.len() <= max_bytes).then(|| text.to_string());
            let text = full_text
                .unwrap_or_else(|| passage::select_passage(text, query, language, max_bytes));
            Passage { heading: heading.clone(), link: link.clone(), text }
        };
        chunks.take(limit).map(to_passage).collect()
    }

    fn add_page(&mut self, page: &str, markdown: &str) {
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_HEADING_ATTRIBUTES
            | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
            | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
        self.sections.push(Section { heading: String::new(), link: page.to_owned() });
        let mut text = String::new();
        let mut heading_stack = Vec::new();
        let mut id = None;
        let mut anchor_counts = std::collections::HashMap::<String, usize>::new();
        for event in Parser::new_ext(markdown, options) {
            match event {
                Event::Text(fragment) | Event::Code(fragment) => text.push_str(&fragment),
                Event::SoftBreak | Event::HardBreak => text.push(' '),
                Event::End(TagEnd::TableCell) => text.push_str(" | "),
                Event::End(TagEnd::MetadataBlock(_)) => text.clear(),
                Event::Start(Tag::Heading { id: explicit_id, .. }) => {
                    self.flush_chunk(&mut text);
                    id = explicit_id;
                }
                Event::End(TagEnd::Heading(level)) => {
                    let heading = std::mem::take(&mut text);
                    let mut anchor = id.take().map_or_else(|| build_anchor(&heading), String::from);
                    match *anchor_counts
                        .entry(anchor.clone())
                        .and_modify(|count| *count += 1)
                        .or_default()
                    {
                        0 => {}
                        number => anchor += &format!("-{number}"),
                    }
                    heading_stack.retain(|(parent_level, _)| *parent_level < level);
                    heading_stack.push((level, heading));
                    let names: Vec<_> =
                        heading_stack.iter().map(|(_, name)| name.as_str()).collect();
                    let link = format!("{page}#{anchor}");
                    self.sections.push(Section { heading: names.join(" › "), link });
                }
                Event::Start(Tag::List(_))
                | Event::End(
                    TagEnd::Paragraph
                    | TagEnd::Item
                    | TagEnd::CodeBlock
                    | TagEnd::TableHead
                    | TagEnd::TableRow,
                ) => match text.len() {
                    CHUNK_BYTES.. => self.flush_chunk(&mut text),
                    _ if text.ends_with('\n') => {}
                    _ => text.push('\n'),
                },
                _ => {}
            }
        }
        self.flush_chunk(&mut text);
    }

    /// Moves `text` into the last section.
    fn flush_chunk(&mut self, text: &mut String) {
        if !text.trim().is_empty() {
            let section = self.sections.len() - 1;
            self.index.add(&self.sections[section].heading, text);
            self.chunks.push((section, text.trim().into()));
        }
        text.clear();
    }
}

fn build_anchor(heading: &str) -> String {
    let characters = heading.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    characters.flat_map(char::to_lowercase).map(|c| if c == ' ' { '-' } else { c }).collect()
}
