//! Reads each value of an entity into a document, by its type.

use super::builder::DocumentBuilder;
use super::model::Document;
use crate::cms::entity::{Entity, field};
use crate::cms::schema::field::{Field, FieldType};
use crate::cms::schema::reference::{Collection, Reference};
use crate::cms::segments::json::Json;
use crate::cms::segments::render::markup::{
    parse_heading_level, render_bare_link, render_heading, render_image, render_include,
};
use crate::cms::segments::render::siblings::{find_heading_level, is_decorative};
use crate::cms::segments::{LinkForm, RichTextFormat, SegmentError, SegmentKind};
use crate::cms::values::node::{Location, Node, get_field, parse_fields};

pub(super) fn read_fields(entity: &Entity) -> Document {
    let mut nodes = parse_fields(entity);
    nodes.sort_by_key(|node| node.key != field::BODY);
    let fields = entity.content_type.as_ref().map_or(&[][..], |content_type| &content_type.fields);
    let mut reader = FieldReader { entity, builder: DocumentBuilder::default() };
    for node in &nodes {
        let location = Location { ancestors: &[], node };
        let declared_field = get_field(entity, &node.key);
        let has_content = if field::METADATA.contains(&&*node.key) {
            !node.is_empty()
        } else {
            reader.builder.start_field();
            // `parse_fields` gives malformed JSON the type of plain text.
            if declared_field.is_some_and(|field| !has_expected_shape(node, &field.field_type)) {
                reader.report_unreadable(location)
            } else {
                reader.read_value(location, Siblings { fields, nodes: &nodes })
            }
        };
        if has_content {
            reader.builder.document.filled_fields.push(node.key.clone());
        } else if declared_field.is_some_and(|field| field.is_required) {
            reader.report_empty(location, None);
        }
    }
    reader.builder.finish()
}

/// The declared fields and the values of the entity or object that a value is in.
#[derive(Clone, Copy, Default)]
struct Siblings<'n, 'a> {
    fields: &'a [Field],
    nodes: &'n [Node<'a>],
}

impl<'n> Siblings<'n, '_> {
    /// Returns the key and source of each value except `node`.
    fn list_properties(self, node: &'n Node<'_>) -> impl Iterator<Item = (&'n str, &'n str)> {
        let others = self.nodes.iter().filter(|sibling| sibling.key != node.key);
        others.map(|sibling| (&*sibling.key, sibling.source))
    }

    /// Returns the field with the alt text of the media field `name`. Of several media fields, an
    /// alt text belongs to the one whose name shares the longest prefix with its own.
    fn find_alt_field(&self, name: &str) -> Option<&Field> {
        let mut alt_fields = self.fields.iter().filter(|field| field.role == SegmentKind::AltText);
        alt_fields.find(|alt_field| {
            let measure_prefix = |name: &str| {
                name.bytes().zip(alt_field.name.bytes()).take_while(|(a, b)| a == b).count()
            };
            let mut other_media = self.fields.iter().filter(|field| {
                matches!(field.field_type, FieldType::Term(Collection::Media)) && field.name != name
            });
            other_media.all(|other| measure_prefix(&other.name) < measure_prefix(name))
        })
    }
}

struct FieldReader<'a> {
    entity: &'a Entity,
    builder: DocumentBuilder,
}

impl<'a> FieldReader<'a> {
    /// Appends the value at `location` and those in it. Returns whether it has content.
    fn read_value<'n>(
        &mut self,
        location: Location<'_, 'n, 'a>,
        siblings: Siblings<'n, 'a>,
    ) -> bool {
        let node = location.node;
        self.collect_block_id(location);
        let Some(field) = node.field else {
            self.collect_ids(node);
            if node.block.is_some() {
                self.builder.append_html(&render_include());
            }
            return node.block.is_some() || !node.is_empty();
        };
        if node.is_empty() && !node.is_object() {
            return false;
        }
        if !has_expected_shape(node, &field.field_type) {
            return self.report_unreadable(location);
        }
        let html = match (&field.field_type, node.get_format()) {
            (FieldType::Object(fields), _) => return self.read_object(location, fields),
            (FieldType::List(_) | FieldType::Blocks(_), _) => {
                return self.read_children(location, Siblings::default()).contains(&true);
            }
            (_, Some(format)) => match render_text(location, format) {
                Ok(html) if field.role == SegmentKind::Heading => {
                    let name_level = || parse_heading_level(&field.name);
                    let level = find_heading_level(siblings.list_properties(node));
                    render_heading(html, level.or_else(name_level))
                }
                Ok(html) => html,
                Err(_) => return self.report_unreadable(location),
            },
            _ => match render_reference(node, siblings) {
                Some(html) => html,
                None => return true,
            },
        };
        self.collect_ids(node);
        let document = &mut self.builder.document;
        // A field that no content type declares has only a name.
        let label =
            if is_undeclared_field(location) { node.key.clone() } else { location.format_label() };
        document.labels.push((document.text.len(), label));
        self.builder.append_html(&html)
    }

    /// Returns whether each child has content.
    fn read_children<'n>(
        &mut self,
        location: Location<'_, 'n, 'a>,
        siblings: Siblings<'n, 'a>,
    ) -> Vec<bool> {
        let ancestors = Vec::from_iter(location.list_nodes());
        let children = location.node.children.iter().map(|node| {
            let location = Location { ancestors: &ancestors, node };
            let has_content = self.read_value(location, siblings);
            let is_required = node.field.is_some_and(|field| field.is_required);
            if !has_content && is_required && node.block.is_some() {
                self.report_empty(location, None);
            }
            has_content
        });
        children.collect()
    }

    fn read_object(&mut self, location: Location<'_, '_, 'a>, fields: &'a [Field]) -> bool {
        let nodes = &location.node.children;
        let contents = self.read_children(location, Siblings { fields, nodes });
        let has_content = contents.contains(&true);
        // An optional object with no content is unset, so it requires nothing.
        if has_content || location.node.block.is_some() {
            for field in fields.iter().filter(|field| field.is_required) {
                let mut children = nodes.iter().zip(&contents);
                if !children.any(|(node, has_content)| *has_content && node.key == field.name) {
                    self.report_empty(location, Some(field));
                }
            }
        }
        has_content
    }

    /// Records the values in `node` that a template can use as an element's id.
    fn collect_ids(&mut self, node: &Node<'_>) {
        let arguments = &mut self.builder.document.anchor_sources.arguments;
        node.visit(&mut |Location { node, ancestors }| {
            let is_id = node.key == "id" || node.key.to_ascii_lowercase().contains("anchor");
            // The `id` of a ProseMirror mark is its target.
            if is_id && node.is_string() && ancestors.iter().all(|parent| parent.key != "marks") {
                arguments.push(node.get_text().into_owned());
            }
        });
    }

    fn collect_block_id(&mut self, location: Location<'_, '_, '_>) {
        if let Some(block) = &location.node.block
            && let Some(root) = location.ancestors.first()
            && let Ok(json) = Json::parse(&self.entity.text(&root.key)[block.range.clone()])
        {
            self.builder.document.anchor_sources.arguments.extend(json.get_string("id"));
        }
    }

    /// Returns true, because a value that cannot be parsed is not empty.
    fn report_unreadable(&mut self, location: Location<'_, '_, '_>) -> bool {
        self.builder.document.unreadable_fields.push(location.format_label());
        self.builder.append_html(&render_include())
    }

    /// Reports the value at `location`, or its `property`. The key has no index, which would change
    /// when a block is inserted.
    fn report_empty(&mut self, location: Location<'_, '_, '_>, property: Option<&Field>) {
        let names = location.list_nodes().filter_map(|node| match &node.block {
            Some(block) => Some(&*block.block_type),
            None => Some(&*node.key).filter(|key| key.parse::<usize>().is_err()),
        });
        let key = Vec::from_iter(names.chain(property.map(|field| &*field.name))).join("/");
        let mut label = location.format_label();
        label.extend(property.into_iter().flat_map(|field| [" › ", &field.label]));
        self.builder.document.empty_required_fields.push((key, label));
    }
}

/// Whether `location` is a field of the entity that its content type does not declare.
fn is_undeclared_field(location: Location<'_, '_, '_>) -> bool {
    location.ancestors.is_empty() && location.node.field.is_some_and(|field| field.name.is_empty())
}

/// Renders the value at `location`. If an undeclared field is JSON, its strings are the text: read
/// as markup, their escapes would become part of each URL.
fn render_text(
    location: Location<'_, '_, '_>,
    format: &dyn RichTextFormat,
) -> Result<String, SegmentError> {
    let text = location.node.get_text();
    let mut strings = Vec::new();
    if is_undeclared_field(location)
        && text.starts_with(['[', '{'])
        && let Ok(json) = Json::parse(&text)
    {
        collect_strings(&json, &mut strings);
    }
    if strings.is_empty() {
        return format.render_html(&text);
    }
    strings.iter().map(|string| Ok(format.render_html(string)? + "<br>")).collect()
}

fn collect_strings(json: &Json<'_>, strings: &mut Vec<String>) {
    strings.extend(json.decode_string());
    let children = json.properties.iter().map(|(_, value)| value).chain(&json.items);
    children.for_each(|child| collect_strings(child, strings));
}

/// Whether `node` is empty, or is an array, an object or a scalar as `field_type` specifies.
fn has_expected_shape(node: &Node<'_>, field_type: &FieldType) -> bool {
    node.is_empty()
        || match field_type {
            FieldType::Object(_) => node.is_object(),
            FieldType::List(_) | FieldType::Blocks(_) => node.is_array(),
            _ => field_type.is_structured() == (node.is_array() || node.is_object()),
        }
}

/// Renders `node` if it is the id of an entity or of a media item.
fn render_reference<'n>(node: &'n Node<'_>, siblings: Siblings<'n, '_>) -> Option<String> {
    let target = match node.get_reference()? {
        Reference::Entity(id) => {
            return Some(render_bare_link(&format!("{}{id}", LinkForm::ENTITY_PREFIX)));
        }
        Reference::Term(Collection::Media, id) => format!("{}{id}", LinkForm::MEDIA_PREFIX),
        Reference::Term(..) => return None,
    };
    // With no field for alt text it can be a file, or an image that the media library describes.
    let Some(alt_field) = siblings.find_alt_field(&node.key) else {
        return Some(render_bare_link(&target));
    };
    let mut alt_nodes = siblings.nodes.iter().filter(|sibling| !sibling.is_empty());
    let alt_text = alt_nodes.find(|sibling| sibling.key == alt_field.name).map(Node::get_text);
    let fallback = is_decorative(siblings.list_properties(node)).then_some("");
    Some(render_image(&target, alt_text.as_deref().or(fallback)))
}
