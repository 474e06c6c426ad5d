//! Parses an entity's fields into trees of typed values, which keep their source ranges.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use crate::cms::entity::{Entity, Format, field};
use crate::cms::schema::field::{Field, FieldType, find_field, format_default_label};
use crate::cms::schema::reference::Reference;
use crate::cms::segments::json::Json;
use crate::cms::segments::{
    Html, Markdown, PlaceholderKind, PlainText, RichTextFormat, Segment, SegmentError, SegmentKind,
    Url, extract_segments,
};
use crate::secret::ends_in_secret_name;

// The fields that no content type declares. A node's `key` is their name.
static TITLE_FIELD: LazyLock<Field> = LazyLock::new(|| Field::line("").required());
static TEXT_FIELD: LazyLock<Field> = LazyLock::new(|| Field::text(""));
static MARKDOWN_FIELD: LazyLock<Field> = LazyLock::new(|| Field::rich_text("", Markdown::new()));
static HTML_FIELD: LazyLock<Field> = LazyLock::new(|| Field::rich_text("", Html::new()));

/// A field of an entity, or a value inside one.
pub(crate) struct Node<'a> {
    /// Its step in a path: a field's name, a property's key, or an item's index.
    pub key: String,
    /// `None` for a value that the schema does not declare, and for those in a JSON document.
    pub field: Option<&'a Field>,
    /// JSON text if `is_json`, and otherwise the whole text of the entity's field.
    pub source: &'a str,
    pub is_json: bool,
    /// The range of `source` in the text of the entity's field.
    pub range: Range<usize>,
    /// Set if this is the value of a block.
    pub block: Option<Block>,
    pub children: Vec<Node<'a>>,
}

/// The object around a block's value.
pub(crate) struct Block {
    pub block_type: String,
    pub range: Range<usize>,
}

/// Returns the title and every field of `entity`: the declared ones in order, even if they have no
/// value, and then the others.
pub(crate) fn parse_fields(entity: &Entity) -> Vec<Node<'_>> {
    list_field_names(entity).filter_map(|name| parse_field(entity, name)).collect()
}

pub(crate) fn list_field_names(entity: &Entity) -> impl Iterator<Item = &str> {
    let declared = get_declared_fields(entity);
    let undeclared = entity.fields.keys().filter(|name| find_field(declared, name).is_none());
    let names = declared.iter().map(|field| &field.name).chain(undeclared).map(String::as_str);
    std::iter::once(field::TITLE).chain(names.filter(|name| *name != field::TITLE))
}

/// Returns `None` if `entity` has no field called `name`.
pub(crate) fn parse_field<'a>(entity: &'a Entity, name: &str) -> Option<Node<'a>> {
    let mut field = get_field(entity, name)?;
    let source = entity.text(name);
    if field.field_type.is_structured() && !source.trim().is_empty() {
        match Json::parse(source) {
            Ok(json) => return Some(Node::from_json(name.to_owned(), Some(field), &json)),
            // The text of a damaged value must still be visible.
            Err(_) => field = &TEXT_FIELD,
        }
    }
    Some(Node {
        key: name.to_owned(),
        field: Some(field),
        source,
        is_json: false,
        range: 0..source.len(),
        block: None,
        children: Vec::new(),
    })
}

/// Returns the declared field `name`, or else the type that an undeclared text field has.
pub(crate) fn get_field<'a>(entity: &'a Entity, name: &str) -> Option<&'a Field> {
    find_field(get_declared_fields(entity), name).or_else(|| match name {
        field::TITLE => Some(&*TITLE_FIELD),
        _ if !entity.fields.contains_key(name) => None,
        field::DESCRIPTION | field::SEO_TITLE => Some(&*TEXT_FIELD),
        _ => Some(match entity.format {
            Format::Markdown => &*MARKDOWN_FIELD,
            Format::Html => &*HTML_FIELD,
        }),
    })
}

fn get_declared_fields(entity: &Entity) -> &[Field] {
    entity.content_type.as_ref().map_or(&[], |content_type| &content_type.fields)
}

impl<'a> Node<'a> {
    fn from_json(key: String, field: Option<&'a Field>, json: &Json<'a>) -> Self {
        let field_type = field.map(|field| &field.field_type);
        let properties = json.properties.iter().map(|(key, value)| {
            Self::from_json(key.clone(), field.and_then(|field| field.get_property(key)), value)
        });
        let items = json.items.iter().enumerate().map(|(index, item)| match field_type {
            Some(FieldType::Blocks(block_types)) => Self::from_block(index, block_types, item),
            Some(FieldType::List(field)) => Self::from_json(index.to_string(), Some(field), item),
            _ => Self::from_json(index.to_string(), None, item),
        });
        Self {
            key,
            field,
            source: json.source,
            is_json: true,
            range: json.range.clone(),
            block: None,
            children: properties.chain(items).collect(),
        }
    }

    fn from_block(index: usize, block_types: &'a [Field], json: &Json<'a>) -> Self {
        let Some((block_type, value)) = json.get_string("type").zip(json.get("value")) else {
            return Self::from_json(index.to_string(), None, json);
        };
        let node = Self::from_json(index.to_string(), find_field(block_types, &block_type), value);
        Self { block: Some(Block { block_type, range: json.range.clone() }), ..node }
    }

    pub(crate) fn get_type(&self) -> Option<&'a FieldType> {
        self.field.map(|field| &field.field_type)
    }

    /// Returns the label of an entity's field.
    pub(crate) fn format_label(&self) -> String {
        Location { ancestors: &[], node: self }.format_label()
    }

    pub(crate) fn get_child(&self, key: &str) -> Option<&Self> {
        self.children.iter().rfind(|child| child.key == key)
    }

    /// Returns the array of blocks if this is a JSON document's object, and otherwise `self`.
    pub(crate) fn get_block_list(&self) -> &Self {
        let is_document = matches!(self.get_type(), None | Some(FieldType::RichText(_)));
        let list = self.get_child("blocks").or(self.get_child("content"));
        list.filter(|list| is_document && list.is_array()).unwrap_or(self)
    }

    pub(crate) fn is_array(&self) -> bool {
        self.is_json && self.source.starts_with('[')
    }

    pub(crate) fn is_object(&self) -> bool {
        self.is_json && self.source.starts_with('{')
    }

    pub(crate) fn is_container(&self) -> bool {
        self.is_json && self.source.starts_with(['[', '{'])
    }

    pub(crate) fn is_string(&self) -> bool {
        !self.is_json || self.source.starts_with('"')
    }

    /// Returns a string's value, nothing for `null`, and the JSON text of any other value.
    pub(crate) fn get_text(&self) -> Cow<'a, str> {
        match self.source {
            source if !self.is_json => source.into(),
            "null" => "".into(),
            source => serde_json::from_str::<String>(source).map_or(source.into(), Cow::Owned),
        }
    }

    /// Returns the edit of the entity's field after which [`get_text`](Self::get_text) is `text`.
    pub(crate) fn build_text_edit(&self, text: String) -> (Range<usize>, String) {
        let is_quoted = self.is_json && !self.is_container();
        let source = if is_quoted { serde_json::Value::from(text).to_string() } else { text };
        (self.range.clone(), source)
    }

    /// Returns the format of [`get_text`](Self::get_text), if this is a text or a link.
    pub(crate) fn get_format(&self) -> Option<&'a dyn RichTextFormat> {
        let is_document = self.is_container();
        match self.get_type()? {
            FieldType::RichText(format) if format.is_json() => is_document.then_some(&**format),
            _ if !self.is_string() => None,
            FieldType::RichText(format) => Some(&**format),
            FieldType::Line | FieldType::Text => Some(&PlainText),
            FieldType::Link => Some(&Url(PlaceholderKind::Link)),
            _ => None,
        }
    }

    /// Returns its own segments, with their paths in [`get_text`](Self::get_text).
    pub(crate) fn read_segments(&self) -> Result<Vec<Segment>, SegmentError> {
        self.get_format()
            .map_or(Ok(Vec::new()), |format| extract_segments(format, &self.get_text()))
    }

    /// Returns the role that its field gives to a segment of `kind`.
    pub(crate) fn apply_role(&self, kind: SegmentKind) -> SegmentKind {
        self.field.filter(|_| kind == SegmentKind::Paragraph).map_or(kind, |field| field.role)
    }

    /// Returns what this value refers to, if it is an entity's or a term's id.
    pub(crate) fn get_reference(&self) -> Option<Reference> {
        let get_id = || Some(self.get_text().into_owned()).filter(|id| !id.is_empty());
        match self.get_type()? {
            FieldType::Entity(_) => get_id().map(Reference::Entity),
            FieldType::Term(collection) => Some(Reference::Term(collection.clone(), get_id()?)),
            _ => None,
        }
    }

    /// Whether it is `null`, blank text, or an array or object with nothing in it.
    pub(crate) fn is_empty(&self) -> bool {
        if self.is_container() {
            return self.children.is_empty();
        }
        self.get_text().trim().is_empty()
    }

    /// Calls `visitor` for this node and each one in it, parents first and in document order.
    pub(crate) fn visit<'n>(&'n self, visitor: &mut impl FnMut(Location<'_, 'n, 'a>)) {
        self.visit_where(&mut |location| {
            visitor(location);
            true
        });
    }

    /// Like [`visit`](Self::visit), but skips the children of a node if `visitor` returns `false`.
    pub(crate) fn visit_where<'n>(
        &'n self,
        visitor: &mut impl FnMut(Location<'_, 'n, 'a>) -> bool,
    ) {
        self.visit_from(&mut Vec::new(), visitor);
    }

    fn visit_from<'n>(
        &'n self,
        ancestors: &mut Vec<&'n Self>,
        visitor: &mut impl FnMut(Location<'_, 'n, 'a>) -> bool,
    ) {
        if !visitor(Location { ancestors, node: self }) {
            return;
        }
        ancestors.push(self);
        self.children.iter().for_each(|child| child.visit_from(ancestors, visitor));
        ancestors.pop();
    }
}

/// A node, and the nodes that contain it.
#[derive(Clone, Copy)]
pub(crate) struct Location<'l, 'n, 'a> {
    /// From the entity's field to the node's parent.
    pub ancestors: &'l [&'n Node<'a>],
    pub node: &'n Node<'a>,
}

impl<'n, 'a> Location<'_, 'n, 'a> {
    /// Returns the ancestors, and then the node.
    pub(crate) fn list_nodes(&self) -> impl Iterator<Item = &'n Node<'a>> {
        self.ancestors.iter().copied().chain([self.node])
    }

    /// Returns the path that tools take, such as `body/3/caption`.
    pub(crate) fn format_path(&self) -> String {
        Vec::from_iter(self.list_nodes().map(|node| node.key.as_str())).join("/")
    }

    /// Returns the steps after the first node, each with a leading `/`.
    pub(crate) fn format_pointer(&self) -> String {
        self.list_nodes().skip(1).flat_map(|node| ["/", &node.key]).collect()
    }

    /// Whether it is in a field or property that is named like a secret. Core masks a value by its
    /// JSON key, which a path or a label does not preserve.
    pub(crate) fn is_secret(&self) -> bool {
        self.list_nodes().any(|node| ends_in_secret_name(node.key.as_bytes()))
    }

    /// Returns the path in an editor's terms, such as "Body › 4. Image › Caption".
    pub(crate) fn format_label(&self) -> String {
        let parents = std::iter::once(None).chain(self.ancestors.iter().map(Some));
        let labels = self.list_nodes().zip(parents).map(|(node, parent)| {
            let declared_label =
                node.field.map(|field| &field.label).filter(|text| !text.is_empty());
            let name = node.block.as_ref().map_or(&node.key, |block| &block.block_type);
            let label = declared_label.cloned().unwrap_or_else(|| format_default_label(name));
            match node.key.parse::<usize>() {
                Ok(index) if node.block.is_some() => format!("{}. {label}", index + 1),
                Ok(index) if parent.is_some_and(|parent| parent.is_array()) => {
                    (index + 1).to_string()
                }
                _ => label,
            }
        });
        Vec::from_iter(labels).join(" › ")
    }
}
