//! Renders a field as rows of labelled text, as a reader sees it.

use std::collections::HashMap;

use site_agent_schedule::Zone;

use super::node::{Location, Node};
use super::references::Referents;
use crate::cms::schema::date::format_local_time;
use crate::cms::schema::field::FieldType;
use crate::cms::schema::reference::Reference;
use crate::cms::segments::{Inline, Placeholder, PlaceholderKind, Segment, SegmentKind};

/// What a card shows for a secret.
pub(crate) const HIDDEN_TEXT: &str = "(hidden)";

/// One paragraph, cell or short value.
pub(crate) struct Row {
    pub label: String,
    pub text: String,
    /// Whether it is a property of a JSON document that is not text, such as an alignment.
    pub is_setting: bool,
}

pub(crate) struct RowRenderer<'a> {
    pub referents: &'a Referents,
    pub zone: &'a Zone,
}

impl RowRenderer<'_> {
    pub(crate) fn render_field(&self, field: &Node<'_>) -> Vec<Row> {
        let mut rows = Vec::new();
        field.visit_where(&mut |location| {
            let node = location.node;
            let is_rich_text = matches!(node.get_type(), Some(FieldType::RichText(_)));
            let texts = match is_rich_text.then(|| node.read_segments()) {
                _ if location.is_secret() && !node.is_empty() => vec![HIDDEN_TEXT.into()],
                Some(Ok(segments)) if node.is_string() => {
                    segments.iter().map(|segment| self.render_segment(segment)).collect()
                }
                Some(Ok(segments)) => {
                    self.render_document(location, &segments, &mut rows);
                    return false;
                }
                _ if is_term_list(node) => {
                    let names = node.children.iter().map(|term| self.render_scalar(term));
                    vec![Vec::from_iter(names).join(", ")]
                }
                _ if node.is_container() => return true,
                _ => vec![self.render_scalar(node)],
            };
            let mut texts = texts.into_iter().filter(|text| !text.is_empty()).peekable();
            let label = texts.peek().map(|_| location.format_label()).unwrap_or_default();
            rows.extend(texts.map(|text| Row { label: label.clone(), text, is_setting: false }));
            false
        });
        rows
    }

    /// Appends the segments of a JSON document, and its values that are in no segment.
    fn render_document(
        &self,
        document: Location<'_, '_, '_>,
        segments: &[Segment],
        rows: &mut Vec<Row>,
    ) {
        let mut segments_by_pointer = HashMap::<_, Vec<_>>::new();
        for segment in segments {
            let pointer = segment.path().split('#').next().unwrap_or_default();
            segments_by_pointer.entry(pointer).or_default().push(segment);
        }
        let label = document.format_label();
        document.node.visit_where(&mut |location| {
            let node = location.node;
            let texts = match segments_by_pointer.get(&*location.format_pointer()) {
                _ if location.is_secret() => vec![HIDDEN_TEXT.into()],
                Some(segments) => {
                    segments.iter().map(|segment| self.render_segment(segment)).collect()
                }
                None if node.is_container() => return true,
                None if node.is_empty() || matches!(&*node.key, "type" | "id") => Vec::new(),
                None if node.key.parse::<usize>().is_ok() => vec![node.get_text().into_owned()],
                // Editor.js records these for each save.
                None if location.ancestors.len() == 1
                    && matches!(&*node.key, "time" | "version") =>
                {
                    Vec::new()
                }
                None => {
                    let text = format!("{}: {}", node.key, node.get_text());
                    rows.push(Row { label: format!("{label} (settings)"), text, is_setting: true });
                    Vec::new()
                }
            };
            rows.extend(texts.into_iter().map(|text| Row {
                label: label.clone(),
                text,
                is_setting: false,
            }));
            false
        });
    }

    fn render_scalar(&self, node: &Node<'_>) -> String {
        let text = node.get_text();
        let converted = match (node.get_type(), node.get_reference()) {
            (_, Some(reference)) => self.referents.get_name(&reference).map(str::to_owned),
            (Some(FieldType::DateTime), _) => format_local_time(&text, self.zone),
            (Some(FieldType::Boolean), _) if text == "true" => Some("Yes".into()),
            (Some(FieldType::Boolean), _) if text == "false" => Some("No".into()),
            _ => None,
        };
        converted.unwrap_or_else(|| text.into_owned())
    }

    /// Omits marks. A link is followed by its target, since a reviewer must see where it leads.
    fn render_segment(&self, segment: &Segment) -> String {
        let get_placeholder = |number: &usize| segment.placeholders().get(number.wrapping_sub(1));
        let mut text =
            String::from(if segment.kind() == SegmentKind::ListItem { "• " } else { "" });
        for inline in segment.inlines() {
            match inline {
                Inline::Text(inline_text) => text += inline_text,
                Inline::Close(number) => {
                    let target = get_placeholder(number).and_then(|link| self.render_target(link));
                    text.extend(target.map(|target| format!(" ({target})")));
                }
                Inline::Atom(number) => {
                    text.extend(get_placeholder(number).map(|atom| self.render_atom(atom)));
                }
                _ => {}
            }
        }
        text
    }

    fn render_atom(&self, atom: &Placeholder) -> String {
        match (atom.kind, self.render_target(atom)) {
            (PlaceholderKind::LineBreak, _) => "\n".into(),
            (PlaceholderKind::Image, Some(target)) => {
                format!("[Image {target}: {}]", atom.alt_text.as_deref().unwrap_or(""))
            }
            (PlaceholderKind::Link, Some(target)) => target,
            (_, Some(target)) => format!("[Embedded {target}]"),
            (_, None) => atom.source.clone(),
        }
    }

    fn render_target(&self, placeholder: &Placeholder) -> Option<String> {
        let target = placeholder.target.as_deref().filter(|target| !target.is_empty())?;
        let reference = Reference::from_target(target);
        let name = reference.and_then(|reference| self.referents.get_name(&reference));
        Some(name.unwrap_or(target).to_owned())
    }
}

fn is_term_list(node: &Node<'_>) -> bool {
    node.is_array() && node.children.iter().all(|child| child.get_reference().is_some())
}
