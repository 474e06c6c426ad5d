//! JSON blocks whose string values are other formats.

mod leaf;
mod render;
mod structure;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::edits::apply_edits;
use super::error::SegmentError;
use super::format::RichTextFormat;
use super::html::Html;
use super::json::{Json, encode_string};
use super::placeholder::PlaceholderKind;
use super::plain::{PlainText, Url};
use super::segment::{Segment, SegmentKind};
use leaf::{Field, Leaf};

/// Every segment stores its path, so this bound keeps memory linear in the input.
const MAX_POINTER_BYTES: usize = 1024;

/// JSON blocks, such as Wagtail's StreamField or Editor.js. A value that no
/// [`field`](Self::field) declares has no segments and is never changed.
///
/// A segment's path is the JSON Pointer of its value, `#`, and its path in that value.
#[derive(Clone)]
pub struct JsonBlocks {
    /// The key of a block's content, next to its `type`.
    content_key: &'static str,
    fields: Vec<Field>,
}

impl fmt::Debug for JsonBlocks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let patterns: Vec<_> = self.fields.iter().map(|field| field.names.join("/")).collect();
        formatter.debug_struct("JsonBlocks").field("fields", &patterns).finish_non_exhaustive()
    }
}

impl JsonBlocks {
    /// Blocks of the form `{"type", "value"}`, with no fields declared.
    pub fn stream_field() -> Self {
        Self { content_key: "value", fields: Vec::new() }
    }

    /// Blocks of the form `{"type", "data"}`, with the fields of Editor.js's own tools declared.
    pub fn editor_js() -> Self {
        use SegmentKind::{Caption, Heading, ListItem, Paragraph, Quote, TableCell};
        let html_fields = [
            ("paragraph/text", Paragraph),
            ("header/text", Heading),
            ("list/items", ListItem),
            ("list/items/content", ListItem),
            ("checklist/items/text", ListItem),
            ("quote/text", Quote),
            ("quote/caption", Caption),
            ("warning/title", Heading),
            ("warning/message", Paragraph),
            ("table/content", TableCell),
            ("image/caption", Caption),
            ("embed/caption", Caption),
            ("raw/html", Paragraph),
        ];
        let url_fields = [
            ("image/file/url", PlaceholderKind::Image),
            ("image/url", PlaceholderKind::Image),
            ("embed/source", PlaceholderKind::Embed),
            ("embed/embed", PlaceholderKind::Embed),
            ("linkTool/link", PlaceholderKind::Link),
            ("attaches/file/url", PlaceholderKind::Link),
        ];
        let mut blocks = Self { content_key: "data", fields: Vec::new() };
        for (pattern, kind) in html_fields {
            blocks = blocks.field(pattern, kind, Html::new());
        }
        for (pattern, kind) in url_fields {
            blocks = blocks.field(pattern, Paragraph, Url(kind));
        }
        blocks.field("attaches/title", Caption, PlainText)
    }

    /// Declares that the strings at `pattern` have `format`, and that their paragraphs are of `kind`.
    ///
    /// `pattern` is the last block types and object keys on the way to a value, joined by `/`:
    /// `heading_block/heading_text`. Array indexes, a list's `item` blocks, and the key of an array that repeats
    /// its parent are omitted. A cell of a typed table has its column's type: `table/rich_text`.
    /// The longest pattern that matches applies, and of equal ones the last.
    pub fn field(
        mut self,
        pattern: &str,
        kind: SegmentKind,
        format: impl RichTextFormat + 'static,
    ) -> Self {
        let names = pattern.split('/').map(Into::into).collect();
        self.fields.push(Field { names, kind, format: Arc::new(format) });
        self
    }

    fn list_leaves<'a>(&'a self, root: &'a Json<'a>) -> Result<Vec<Leaf<'a>>, SegmentError> {
        if !root.source.starts_with(['[', '{']) {
            return Err(SegmentError::InvalidDocument(
                "expected a JSON array or object of blocks".into(),
            ));
        }
        let mut walker =
            Walker { blocks: self, names: Vec::new(), pointer: String::new(), leaves: Vec::new() };
        walker.visit_value(root)?;
        Ok(walker.leaves)
    }
}

impl RichTextFormat for JsonBlocks {
    fn get_name(&self) -> &str {
        if self.content_key == "data" { "Editor.js JSON" } else { "StreamField JSON" }
    }

    fn is_json(&self) -> bool {
        true
    }

    fn find_defects(&self, source: &str) -> Vec<String> {
        let Ok(root) = Json::parse(source) else { return Vec::new() };
        let leaves = self.list_leaves(&root).unwrap_or_default();
        let mut defects: Vec<_> =
            leaves.iter().flat_map(|leaf| leaf.field.format.find_defects(&leaf.text)).collect();
        if self.content_key == "data" {
            defects.extend(structure::check_editor_js(&root, &self.fields));
        } else {
            defects.extend(structure::check_stream_field(&root));
        }
        defects
    }

    fn read_segments(&self, source: &str) -> Result<Vec<Segment>, SegmentError> {
        let root = Json::parse(source)?;
        let mut segments = Vec::new();
        for leaf in self.list_leaves(&root)? {
            for mut segment in leaf.field.format.read_segments(&leaf.text)? {
                segment.path = format!("{}#{}", leaf.pointer, segment.path);
                if segment.kind == SegmentKind::Paragraph {
                    segment.kind = leaf.field.kind;
                }
                segments.push(segment);
            }
        }
        Ok(segments)
    }

    fn render_html(&self, source: &str) -> Result<String, SegmentError> {
        let root = Json::parse(source)?;
        render::render_blocks(&self.fields, &root, &self.list_leaves(&root)?)
    }

    fn write_segments(&self, source: &str, changed: &[Segment]) -> Result<String, SegmentError> {
        let mut segments_by_pointer: HashMap<_, Vec<_>> = HashMap::new();
        for segment in changed {
            let (pointer, inner_path) = segment.path.split_once('#').unwrap_or_default();
            let mut inner_segment = segment.clone();
            inner_segment.path = inner_path.into();
            segments_by_pointer.entry(pointer).or_default().push(inner_segment);
        }
        let root = Json::parse(source)?;
        let mut edits = Vec::new();
        for leaf in self.list_leaves(&root)? {
            if let Some(segments) = segments_by_pointer.get(&*leaf.pointer) {
                let text = leaf.field.format.write_segments(&leaf.text, segments)?;
                edits.push((leaf.value.range.clone(), encode_string(&text)));
            }
        }
        Ok(apply_edits(source, 0..source.len(), edits))
    }
}

struct Walker<'a> {
    blocks: &'a JsonBlocks,
    /// The block types and keys that patterns are matched against.
    names: Vec<String>,
    pointer: String,
    leaves: Vec<Leaf<'a>>,
}

impl<'a> Walker<'a> {
    fn visit_value(&mut self, value: &'a Json<'a>) -> Result<(), SegmentError> {
        let content_key = self.blocks.content_key;
        if let Some((block_type, content)) = value.get_string("type").zip(value.get(content_key)) {
            return self.visit_child(
                content_key,
                Some(&*block_type).filter(|name| *name != "item"),
                content,
            );
        }
        let columns = value.get_items("columns");
        let column_types: Vec<_> =
            columns.iter().map_while(|column| column.get_string("type")).collect();
        for (key, child) in &value.properties {
            if key == "rows" && !column_types.is_empty() {
                self.visit_typed_rows(child, &column_types)?;
            } else {
                let escaped_key = key.replace('~', "~0").replace('/', "~1").replace('#', "~2");
                let repeats_parent = self.names.last() == Some(key) && !child.items.is_empty();
                let name = (!repeats_parent).then_some(&**key);
                self.visit_child(&escaped_key, name, child)?;
            }
        }
        for (index, item) in value.items.iter().enumerate() {
            self.visit_child(&index.to_string(), None, item)?;
        }
        let fields = self.blocks.fields.iter().filter(|field| self.names.ends_with(&field.names));
        if let Some(field) = fields.max_by_key(|field| field.names.len())
            && let Some(text) = value.decode_string()
        {
            self.leaves.push(Leaf { pointer: self.pointer.clone(), value, text, field });
        }
        Ok(())
    }

    /// Visits the `rows` of Wagtail's `TypedTableBlock`.
    fn visit_typed_rows(
        &mut self,
        rows: &'a Json<'a>,
        column_types: &[String],
    ) -> Result<(), SegmentError> {
        for (row_index, row) in rows.items.iter().enumerate() {
            for (index, (cell, column_type)) in
                row.get_items("values").iter().zip(column_types).enumerate()
            {
                self.visit_child(
                    &format!("rows/{row_index}/values/{index}"),
                    Some(column_type),
                    cell,
                )?;
            }
        }
        Ok(())
    }

    fn visit_child(
        &mut self,
        step: &str,
        name: Option<&str>,
        child: &'a Json<'a>,
    ) -> Result<(), SegmentError> {
        let pointer_length = self.pointer.len();
        let name_count = self.names.len();
        if pointer_length + step.len().max(name.map_or(0, str::len)) >= MAX_POINTER_BYTES {
            let reason = format!("the path of a value is longer than {MAX_POINTER_BYTES} bytes");
            return Err(SegmentError::InvalidDocument(reason));
        }
        self.pointer.extend(["/", step]);
        self.names.extend(name.map(Into::into));
        self.visit_value(child)?;
        self.pointer.truncate(pointer_length);
        self.names.truncate(name_count);
        Ok(())
    }
}
