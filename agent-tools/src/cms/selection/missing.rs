//! The condition that a field has no value.

use crate::cms::entity::Entity;
use crate::cms::schema::{Field, FieldType, Schema};
use crate::cms::segments::{PlaceholderKind, Segment};
use crate::cms::values::node::{Node, parse_field};

pub(super) struct MissingCondition {
    /// A field's name, or the path of a property of an object: `seo/title`.
    path: String,
    /// The content types that declare `path`.
    declaring_kinds: Vec<String>,
}

impl MissingCondition {
    pub(super) fn new(schema: &Schema, path: String) -> Self {
        let declaring_kinds = schema
            .list_types()
            .iter()
            .filter(|content_type| list_field_paths(&content_type.fields).contains(&path))
            .map(|content_type| content_type.name.clone())
            .collect();
        Self { path, declaring_kinds }
    }

    /// Whether `entity` can have the field, and has no value in it.
    pub(super) fn matches(&self, entity: &Entity) -> bool {
        if let Some(field) = parse_field(entity, &self.path) {
            return is_blank(&field);
        }
        if !self.declaring_kinds.contains(&entity.kind) {
            // A host may omit an empty field that no content type declares.
            return entity.content_type.is_none() && self.declaring_kinds.is_empty();
        }
        let mut keys = self.path.split('/');
        let field = keys.next().and_then(|name| parse_field(entity, name));
        field.is_none_or(|field| keys.try_fold(&field, Node::get_child).is_none_or(is_blank))
    }
}

/// Returns the names of `fields`, and the paths of the properties of those that are objects.
pub(super) fn list_field_paths(fields: &[Field]) -> Vec<String> {
    let mut paths = Vec::new();
    for field in fields {
        paths.push(field.name.clone());
        if let FieldType::Object(properties) = &field.field_type {
            let inner_paths = list_field_paths(properties).into_iter();
            paths.extend(inner_paths.map(|path| format!("{}/{path}", field.name)));
        }
    }
    paths
}

/// Also true for what an editor's empty form saves, such as `<p></p>` or an object of blank values.
fn is_blank(node: &Node<'_>) -> bool {
    match node.get_type() {
        _ if node.is_empty() => true,
        Some(FieldType::Object(_)) => node.is_object() && node.children.iter().all(is_blank),
        Some(FieldType::RichText(_)) if node.get_format().is_some() => {
            // A block of an unknown type has no segments, but it is content.
            let mut has_blocks = false;
            node.visit(&mut |location| {
                has_blocks |= location.node.key == "type"
                    && location.node.is_json
                    && !matches!(&*location.node.get_text(), "doc" | "paragraph");
            });
            !has_blocks
                && node.read_segments().is_ok_and(|segments| !segments.iter().any(has_content))
        }
        _ => false,
    }
}

fn has_content(segment: &Segment) -> bool {
    let mut kinds = segment.placeholders().iter().map(|placeholder| placeholder.kind);
    segment.has_text()
        || kinds.any(|kind| !matches!(kind, PlaceholderKind::LineBreak | PlaceholderKind::Mark))
}
