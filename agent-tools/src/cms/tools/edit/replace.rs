//! Finds and replaces text, in an entity's source or as a reader sees it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::nearest::find_nearest_excerpt;
use super::typography::{MatchError, convert_to_crlf, replace_normalized};
use crate::cms::entity::{Entity, field};
use crate::cms::schema::field::FieldType;
use crate::cms::segments::edits::apply_edits;
use crate::cms::segments::{Markdown, Segment, SegmentError, extract_segments, splice_segments};
use crate::cms::typography::normalize_chars;
use crate::cms::values::node::{Location, Node, parse_fields};
use crate::cms::values::path::Path;
use crate::secret::{ends_in_secret_name, has_secret_property};

/// How many paths an error lists.
const MAX_LISTED_PATHS: usize = 5;
/// How much the replacements of one call may add to an entity.
pub(super) const MAX_GROWTH_BYTES: usize = 1 << 20;

pub(super) struct Replacement<'a> {
    pub find: &'a str,
    pub text: &'a str,
    /// Whether every occurrence is replaced. Otherwise there must be exactly one.
    pub is_global: bool,
    /// How much the replacements may still add.
    pub remaining_bytes: Cell<usize>,
}

/// A value to search.
struct Candidate<'n, 'a> {
    field_name: &'n str,
    path: String,
    node: &'n Node<'a>,
    /// The JSON Pointer of the part to search, if `node` is a JSON document.
    scope: String,
}

/// The new text of each candidate that matched.
type Matches<'c, 'n, 'a> = Vec<(&'c Candidate<'n, 'a>, String)>;

enum Failure {
    NotFound,
    /// Holds the paths of the matches.
    Ambiguous(Vec<String>),
    Refused(String),
}

impl Replacement<'_> {
    /// Replaces in the value at `path`. With no `path`, it searches every field, and prefers the
    /// body for a single replacement.
    pub(super) fn apply(&self, entity: &mut Entity, path: Option<&str>) -> Result<(), String> {
        let parsed_path = path.map(|path| Path::parse(entity, path)).transpose()?;
        let fields = if path.is_none() { parse_fields(entity) } else { Vec::new() };
        let mut candidates = Vec::new();
        if let Some(path) = &parsed_path {
            let target = path.resolve()?;
            collect_candidates(target.get_location(), &mut candidates);
            if candidates.is_empty() || !(target.node.is_container() || target.node.is_string()) {
                let path = target.get_location().format_path();
                return Err(format!("`{path}` has no text to search. Set it with `value`."));
            }
        }
        for node in &fields {
            collect_candidates(Location { ancestors: &[], node }, &mut candidates);
        }
        let all_candidates = Vec::from_iter(&candidates);
        let mut body_candidates = all_candidates.clone();
        body_candidates.retain(|candidate| !self.is_global && candidate.field_name == field::BODY);
        let matches = match self.find_matches(&body_candidates) {
            Err(Failure::NotFound) if body_candidates.len() < all_candidates.len() => {
                self.find_matches(&all_candidates)
            }
            result => result,
        };
        let mut edits_by_field = BTreeMap::<_, Vec<_>>::new();
        for (candidate, text) in
            matches.map_err(|failure| self.describe_failure(failure, path, &all_candidates))?
        {
            let edits = edits_by_field.entry(candidate.field_name.to_owned()).or_default();
            edits.push(candidate.node.build_text_edit(text));
        }
        for (name, edits) in edits_by_field {
            let text = entity.text(&name);
            entity.set_text(&name, apply_edits(text, 0..text.len(), edits));
        }
        Ok(())
    }

    /// One occurrence is sought in the source first, from which the model copies it. Every
    /// occurrence means those that a reader sees, so that a word in a URL or a tag stays.
    fn find_matches<'c, 'n, 'a>(
        &self,
        candidates: &[&'c Candidate<'n, 'a>],
    ) -> Result<Matches<'c, 'n, 'a>, Failure> {
        let find_in_source = || match self.replace_in_source(candidates, replace_exact) {
            Err(Failure::NotFound) => self.replace_in_source(candidates, replace_normalized),
            result => result,
        };
        if self.is_global {
            return match self.replace_in_segments(candidates) {
                Err(Failure::NotFound) => self.replace_all_in_source(candidates),
                result => result,
            };
        }
        // In the source of a Markdown table, `|` would end the cell.
        let needs_escaping = self.text.contains('|') && !self.find.contains('|');
        if needs_escaping && let Ok(matches) = self.replace_in_segments(candidates) {
            return Ok(matches);
        }
        let failure = match find_in_source() {
            Ok(matches) => return self.check_unique_for_reader(candidates).map(|()| matches),
            Err(failure) => failure,
        };
        match self.replace_in_segments(candidates) {
            Err(Failure::NotFound) => Err(failure),
            Err(_) if matches!(failure, Failure::Ambiguous(_)) => Err(failure),
            result => result,
        }
    }

    /// Fails if a reader sees `find` more than once, as where one occurrence spans a mark.
    fn check_unique_for_reader(&self, candidates: &[&Candidate<'_, '_>]) -> Result<(), Failure> {
        let mut paths = Vec::new();
        for Candidate { node, path, scope, .. } in candidates {
            let segments = node.read_segments().unwrap_or_default();
            let segments = segments.iter().filter(|segment| is_in_scope(segment, scope));
            let count = segments.map(|segment| segment.plain_text().matches(self.find).count());
            paths.extend(std::iter::repeat_n(path, count.sum::<usize>().min(2)));
        }
        if paths.len() < 2 {
            return Ok(());
        }
        paths.dedup();
        Err(Failure::Ambiguous(paths.into_iter().take(MAX_LISTED_PATHS).cloned().collect()))
    }

    fn replace_in_source<'c, 'n, 'a>(
        &self,
        candidates: &[&'c Candidate<'n, 'a>],
        replace: fn(&mut String, &str, &str) -> Result<(), MatchError>,
    ) -> Result<Matches<'c, 'n, 'a>, Failure> {
        let mut matches = Vec::new();
        let mut count = 0;
        for &candidate in candidates.iter().filter(|candidate| candidate.node.is_string()) {
            let mut text = candidate.node.get_text().into_owned();
            count += match replace(&mut text, self.find, self.text) {
                Ok(()) => 1,
                Err(MatchError::Ambiguous) => 2,
                Err(MatchError::NotFound) => continue,
            };
            matches.push((candidate, text));
        }
        self.check_count(matches, count)
    }

    fn replace_all_in_source<'c, 'n, 'a>(
        &self,
        candidates: &[&'c Candidate<'n, 'a>],
    ) -> Result<Matches<'c, 'n, 'a>, Failure> {
        let scalars = candidates.iter().filter(|candidate| candidate.node.is_string());
        let mut matches = Vec::new();
        for &candidate in scalars {
            let text = candidate.node.get_text();
            if let count @ 1.. = text.matches(self.find).count() {
                self.reserve_bytes(count)?;
                matches.push((candidate, text.replace(self.find, self.text)));
            }
        }
        let count = matches.len();
        self.check_count(matches, count)
    }

    fn replace_in_segments<'c, 'n, 'a>(
        &self,
        candidates: &[&'c Candidate<'n, 'a>],
    ) -> Result<Matches<'c, 'n, 'a>, Failure> {
        let mut matches = Vec::new();
        let mut total_count = 0;
        for &candidate in candidates {
            let Candidate { node, path, .. } = candidate;
            let Some(format) = node.get_format() else { continue };
            let refuse = |error| {
                Failure::Refused(match error {
                    SegmentError::InvalidText(reason) if reason.contains("is empty") => format!(
                        "`{path}`: that leaves a link or a paragraph with no text. To remove it, \
                         include its markup in `find`."
                    ),
                    error => format!("`{path}`: {error}."),
                })
            };
            let mut segments = node.read_segments().map_err(refuse)?;
            let mut count = 0;
            for segment in
                segments.iter_mut().filter(|segment| is_in_scope(segment, &candidate.scope))
            {
                let ranges = find_ranges(&segment.plain_text(), self.find, self.is_global);
                let alt_texts =
                    segment.placeholders().iter().filter_map(|image| image.alt_text.as_ref());
                let alt_count: usize = alt_texts.map(|text| text.matches(self.find).count()).sum();
                let match_count = ranges.len() + alt_count;
                count += match_count;
                if match_count == 1 || self.is_global && match_count > 0 {
                    self.reserve_bytes(match_count)?;
                    self.replace_in_segment(segment, ranges).map_err(refuse)?;
                }
            }
            if count == 0 {
                continue;
            }
            if matches!(node.get_type(), Some(FieldType::RichText(_))) && has_markup(self.text) {
                return Err(Failure::Refused(
                    "`replace` has markup, so `find` must be one exact piece of the source, with \
                     its own markup and without `all`."
                        .into(),
                ));
            }
            total_count += count;
            let text = splice_segments(format, &node.get_text(), &segments).map_err(refuse)?;
            matches.push((candidate, text));
        }
        self.check_count(matches, total_count)
    }

    /// Replaces `ranges` of the plain text, and each occurrence in the alt text of images.
    fn replace_in_segment(
        &self,
        segment: &mut Segment,
        ranges: Vec<Range<usize>>,
    ) -> Result<(), SegmentError> {
        let plain_text = segment.plain_text();
        let texts = Vec::from_iter(ranges.iter().map(|range| {
            // This keeps the page's own characters where the replacement repeats `find`.
            let mut text = plain_text[range.clone()].to_owned();
            let result = replace_normalized(&mut text, &self.find.replace('\n', " "), self.text);
            result.map_or_else(|_| self.text.to_owned(), |()| text)
        }));
        let replacements = ranges.into_iter().zip(texts.iter().map(String::as_str));
        segment.replace_ranges(&Vec::from_iter(replacements))?;
        for (number, placeholder) in (1..).zip(segment.placeholders().to_vec()) {
            if let Some(alt_text) = placeholder.alt_text.filter(|text| text.contains(self.find)) {
                segment.set_alt_text(number, &alt_text.replace(self.find, self.text))?;
            }
        }
        Ok(())
    }

    fn reserve_bytes(&self, match_count: usize) -> Result<(), Failure> {
        let added_bytes =
            match_count.saturating_mul(self.text.len().saturating_sub(self.find.len()));
        let remaining_bytes =
            self.remaining_bytes.get().checked_sub(added_bytes).ok_or_else(|| {
                Failure::Refused(format!(
                    "The replacements add more than {MAX_GROWTH_BYTES} bytes."
                ))
            })?;
        self.remaining_bytes.set(remaining_bytes);
        Ok(())
    }

    fn check_count<'c, 'n, 'a>(
        &self,
        matches: Matches<'c, 'n, 'a>,
        count: usize,
    ) -> Result<Matches<'c, 'n, 'a>, Failure> {
        match count {
            0 => Err(Failure::NotFound),
            2.. if !self.is_global => {
                let paths = matches.iter().map(|(candidate, _)| candidate.path.clone());
                Err(Failure::Ambiguous(paths.take(MAX_LISTED_PATHS).collect()))
            }
            _ => Ok(matches),
        }
    }

    fn describe_failure(
        &self,
        failure: Failure,
        path: Option<&str>,
        candidates: &[&Candidate<'_, '_>],
    ) -> String {
        match failure {
            Failure::Refused(reason) => reason,
            Failure::Ambiguous(paths) => format!(
                "`find` is in `{}` more than once. Make it longer, or set `all`.",
                paths.join("`, `")
            ),
            Failure::NotFound => {
                let scope = path.map_or("any field".into(), |path| format!("`{path}`"));
                let scalars = candidates.iter().filter(|candidate| candidate.node.is_string());
                let texts = scalars.map(|candidate| (&candidate.path, candidate.node.get_text()));
                let texts = texts.filter(|(path, text)| !may_hold_secret(path, text));
                let text = Vec::from_iter(texts.map(|(_, text)| text)).join("\n");
                let excerpt = find_nearest_excerpt(&text, self.find);
                let hint = excerpt.map(|excerpt| format!(" The nearest text is:\n{excerpt}"));
                let is_numeric = !self.find.contains(char::is_alphabetic);
                let hint =
                    hint.or(is_numeric.then(|| " Set a date or a number with `value`.".into()));
                let hint = hint.unwrap_or_default();
                format!("`find` is not in {scope}. Copy it exactly from get_entity.{hint}")
            }
        }
    }
}

/// Appends the texts at or below `root` that an agent may change.
fn collect_candidates<'n, 'a>(root: Location<'_, 'n, 'a>, candidates: &mut Vec<Candidate<'n, 'a>>) {
    let field_name = &*root.ancestors.first().copied().unwrap_or(root.node).key;
    let root_path = root.format_path();
    let is_document = |node: &&Node<'_>| node.get_format().is_some();
    if let Some(index) = root.ancestors.iter().position(is_document) {
        let scope =
            Location { ancestors: &root.ancestors[index..], node: root.node }.format_pointer();
        let node = root.ancestors[index];
        candidates.push(Candidate { field_name, path: root_path.clone(), node, scope });
    }
    root.node.visit_where(&mut |location| {
        let node = location.node;
        let is_in_document = root.ancestors.iter().chain(location.ancestors).any(is_document);
        if node.field.map_or(!is_in_document, |field| field.is_read_only) {
            return false;
        }
        let is_document_text =
            is_in_document && node.is_string() && !matches!(&*node.key, "type" | "id");
        if is_document_text || node.get_format().is_some() {
            let path = format!("{root_path}{}", location.format_pointer());
            candidates.push(Candidate { field_name, path, node, scope: String::new() });
        }
        true
    });
}

/// Whether `segment` is at or below the JSON Pointer `scope`.
fn is_in_scope(segment: &Segment, scope: &str) -> bool {
    let rest = segment.path().strip_prefix(scope);
    scope.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '#']))
}

/// Whether `text` would not be the same plain text in Markdown or HTML.
fn has_markup(text: &str) -> bool {
    let segments = extract_segments(&Markdown::new(), text).unwrap_or_default();
    let mut placeholders = segments.iter().flat_map(Segment::placeholders);
    segments.len() > 1 || placeholders.next().is_some()
}

/// Returns the ranges of `text` that equal `find` after typographic normalization. Unless
/// `is_global`, overlapping matches count too, since they make a single one ambiguous.
fn find_ranges(text: &str, find: &str, is_global: bool) -> Vec<Range<usize>> {
    let fold = |character| if character == '\n' { ' ' } else { character };
    let needle: String = normalize_chars(find).map(|(character, _)| fold(character)).collect();
    let mut haystack = String::new();
    let mut source_ranges = Vec::new();
    for (character, range) in normalize_chars(text) {
        haystack.push(fold(character));
        source_ranges.resize(haystack.len(), range);
    }
    let mut starts = Vec::from_iter(haystack.match_indices(&needle).map(|(start, _)| start));
    starts.extend(haystack.rfind(&needle).filter(|last| !is_global && !starts.contains(last)));
    let to_range = |start: usize| {
        let last_range = source_ranges.get(start..start + needle.len())?.last()?;
        Some(source_ranges[start].start..last_range.end)
    };
    starts.into_iter().filter_map(to_range).collect()
}

fn replace_exact(text: &mut String, find: &str, replacement: &str) -> Result<(), MatchError> {
    // Browsers save forms with CRLF, and models write LF.
    let (find, replacement) = if text.contains(find) {
        (find.to_owned(), replacement.to_owned())
    } else {
        (convert_to_crlf(find), convert_to_crlf(replacement))
    };
    let start = text.find(&find).ok_or(MatchError::NotFound)?;
    if text.rfind(&find) != Some(start) {
        return Err(MatchError::Ambiguous);
    }
    text.replace_range(start..start + find.len(), &replacement);
    Ok(())
}

/// Core masks a secret by the name of its JSON property, which an excerpt would omit.
fn may_hold_secret(path: &str, text: &str) -> bool {
    path.split('/').any(|step| ends_in_secret_name(step.as_bytes())) || has_secret_property(text)
}
