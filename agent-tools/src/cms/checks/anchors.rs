//! Decides whether a page has the anchor that a link names.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use icu_normalizer::DecomposingNormalizerBorrowed;
use percent_encoding::percent_decode_str;

use crate::cms::document::{AnchorSources, Document};
use crate::cms::entity::{Entity, Format, normalize_unicode};

/// What renderers put before a footnote's label or number, in the ids of the note and of the
/// reference to it.
const FOOTNOTE_PREFIXES: [&str; 7] =
    ["fn", "fnref", "fr", "footnote", "footnoteref", "usercontentfn", "usercontentfnref"];

/// The most words that a template is assumed to put before an argument in an id.
const MAX_PREFIX_WORDS: usize = 8;

/// In ascending order of evidence that a link works.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum AnchorStatus {
    Missing,
    /// A template can define it.
    Undecided,
    Present,
}

/// The anchors of a page.
pub(super) struct Anchors {
    explicit: HashSet<String>,
    sources: AnchorSources,
    /// Computed on first use, since few pages are linked to with an anchor.
    derived: OnceLock<DerivedAnchors>,
}

/// Renderers make ids from text, each by its own rules. They agree on the letters and digits, and
/// on numbering repeats, so only those are compared.
struct DerivedAnchors {
    ids: HashSet<String>,
    arguments: HashSet<String>,
    prefixes: HashSet<String>,
}

impl Anchors {
    pub(super) fn new(entity: &Entity, document: &Document) -> Self {
        let page = document.served.as_deref().unwrap_or(document);
        let mut sources = AnchorSources::default();
        if document.served.is_none() {
            sources.clone_from(&document.anchor_sources);
            // Generators take the title from the first heading, which has an id like any other.
            if entity.format == Format::Markdown && !sources.headings.contains(&entity.title) {
                sources.headings.push(entity.title.clone());
            }
        }
        let explicit = page.anchors.iter().map(|anchor| decode_anchor(anchor)).collect();
        Self { explicit, sources, derived: OnceLock::new() }
    }

    /// `anchor` is a result of [`parse_anchor`].
    pub(super) fn get_status(&self, anchor: &str) -> AnchorStatus {
        if self.explicit.contains(anchor) {
            return AnchorStatus::Present;
        }
        let derived = self.derived.get_or_init(|| derive_anchors(&self.sources));
        let id = normalize_id(anchor);
        if derived.ids.contains(&id) {
            return AnchorStatus::Present;
        }
        let separators = anchor.match_indices(|character: char| !character.is_alphanumeric());
        let word_starts = separators.map(|(offset, _)| offset).take(MAX_PREFIX_WORDS).chain([0]);
        let mut suffixes = word_starts.map(|start| normalize_id(&anchor[start..]));
        if suffixes.any(|suffix| !suffix.is_empty() && derived.arguments.contains(&suffix))
            || derived.prefixes.iter().any(|prefix| id.starts_with(prefix))
        {
            return AnchorStatus::Undecided;
        }
        AnchorStatus::Missing
    }
}

/// Returns the id that `fragment` names, unless it is a route, a text fragment or the page's top.
pub(super) fn parse_anchor(fragment: &str) -> Option<String> {
    let anchor = fragment.split(":~:").next().unwrap_or_default();
    let is_route = anchor.starts_with(['/', '!']);
    let is_top = anchor.is_empty() || anchor.eq_ignore_ascii_case("top");
    (!is_route && !is_top).then(|| decode_anchor(anchor))
}

pub(super) fn decode_anchor(anchor: &str) -> String {
    normalize_unicode(&percent_decode_str(anchor).decode_utf8_lossy()).into_owned()
}

fn derive_anchors(sources: &AnchorSources) -> DerivedAnchors {
    let mut ids = HashSet::new();
    let mut occurrences = HashMap::<String, usize>::new();
    for heading in &sources.headings {
        for id in list_heading_ids(heading) {
            let count = occurrences.entry(id.clone()).or_default();
            ids.insert(if *count == 0 { id } else { format!("{id}{count}") });
            *count += 1;
        }
    }
    for (index, label) in sources.footnotes.iter().enumerate() {
        for name in [normalize_id(label), (index + 1).to_string()] {
            ids.extend(FOOTNOTE_PREFIXES.map(|prefix| format!("{prefix}{name}")));
            // Zola numbers the references to one footnote.
            ids.insert(format!("fr{name}1"));
        }
    }
    let normalize_all = |texts: &[String]| texts.iter().map(|text| normalize_id(text)).collect();
    let arguments = normalize_all(&sources.arguments);
    DerivedAnchors { ids, arguments, prefixes: normalize_all(&sources.prefixes) }
}

/// Returns the normalized id that each kind of renderer gives to `heading`.
fn list_heading_ids(heading: &str) -> HashSet<String> {
    let id = normalize_id(heading);
    let is_emoji_code = |word: &&str| word.starts_with(':') && word.ends_with(':');
    let variants = [
        // Zola transliterates.
        normalize_id(&deunicode::deunicode(heading)),
        // Python-Markdown drops what is not ASCII.
        id.chars().filter(char::is_ascii).collect(),
        // kramdown drops what precedes the first letter.
        id.trim_start_matches(|character: char| character.is_ascii_digit()).to_owned(),
        normalize_id(&heading.split(' ').filter(|word| !is_emoji_code(word)).collect::<String>()),
    ];
    variants.into_iter().filter(|variant| !variant.is_empty()).chain([id]).collect()
}

/// Keeps the letters and digits of `text`, in lowercase and without accents.
fn normalize_id(text: &str) -> String {
    let decomposed = DecomposingNormalizerBorrowed::new_nfkd().normalize(text);
    let characters = decomposed.chars().filter(|character| character.is_alphanumeric());
    characters.flat_map(char::to_lowercase).collect()
}
