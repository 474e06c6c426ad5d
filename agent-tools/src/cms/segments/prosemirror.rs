//! ProseMirror documents, as `Node.toJSON` writes them.

mod names;
mod render;
mod text_block;

use std::collections::HashMap;

use super::defects::{describe_script, is_script_url};
use super::edits::apply_edits;
use super::error::SegmentError;
use super::format::RichTextFormat;
use super::json::Json;
use super::link_form::LinkForm;
use super::placeholder::PlaceholderKind;
use super::segment::{Segment, SegmentKind};
use text_block::{TextBlock, is_code_block};

/// A ProseMirror document, with the node types of its example schemas and of Tiptap. Any other
/// node is one placeholder, unless it is declared.
///
/// A segment's path is the JSON Pointer of its node.
#[derive(Debug, Clone)]
pub struct ProseMirror {
    roles: HashMap<String, Role>,
    forms: Vec<LinkForm>,
}

/// What a node type contains, and its kind. `Paragraph` inherits the kind of the parent.
#[derive(Debug, Clone, Copy)]
enum Role {
    Container(SegmentKind),
    TextBlock(SegmentKind),
}

impl Default for ProseMirror {
    fn default() -> Self {
        use SegmentKind::{Heading, ListItem, Paragraph, Quote, TableCell};
        let roles: [(&[&str], Role); 6] = [
            (&["paragraph"], Role::TextBlock(Paragraph)),
            (&["heading"], Role::TextBlock(Heading)),
            (&["blockquote"], Role::Container(Quote)),
            (&["doc", "table", "table_row", "tableRow"], Role::Container(Paragraph)),
            (
                &["table_cell", "tableCell", "table_header", "tableHeader"],
                Role::Container(TableCell),
            ),
            (
                &[
                    "bullet_list",
                    "bulletList",
                    "ordered_list",
                    "orderedList",
                    "list_item",
                    "listItem",
                    "taskList",
                    "taskItem",
                ],
                Role::Container(ListItem),
            ),
        ];
        let roles = roles
            .iter()
            .flat_map(|(names, role)| names.iter().map(|name| (name.to_string(), *role)));
        let forms = vec![
            LinkForm::new(PlaceholderKind::Link, "link", "href"),
            LinkForm::new(PlaceholderKind::Image, "image", "src"),
        ];
        Self { roles: roles.collect(), forms }
    }
}

impl ProseMirror {
    /// A format with the standard node types.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares a node type that contains blocks, whose paragraphs are of `kind`.
    pub fn container(mut self, node_type: &str, kind: SegmentKind) -> Self {
        self.roles.insert(node_type.into(), Role::Container(kind));
        self
    }

    /// Declares a node type that contains text.
    pub fn text_block(mut self, node_type: &str, kind: SegmentKind) -> Self {
        self.roles.insert(node_type.into(), Role::TextBlock(kind));
        self
    }

    /// Adds a form of link. It takes precedence over earlier ones.
    pub fn link_form(mut self, form: LinkForm) -> Self {
        self.forms.push(form);
        self
    }

    fn list_blocks<'a>(&'a self, root: &'a Json<'a>) -> Result<Vec<TextBlock<'a>>, SegmentError> {
        if !root.get_string("type").is_some_and(|node_type| self.roles.contains_key(&node_type)) {
            let reason =
                "expected a ProseMirror node whose `type` is `doc` or a declared container";
            return Err(SegmentError::InvalidDocument(reason.into()));
        }
        let mut blocks = Vec::new();
        self.collect_blocks(root, String::new(), SegmentKind::Paragraph, &mut blocks)?;
        Ok(blocks)
    }

    /// Applies the rules that hold in every schema with the standard node types.
    fn collect_defects(
        &self,
        node: &Json<'_>,
        parent_type: Option<&str>,
        defects: &mut Vec<String>,
    ) {
        let Some(node_type) = node.get_string("type") else {
            return defects.push("a node needs a `type`".into());
        };
        let role = self.roles.get(&node_type);
        let children = node.get_items("content");
        let is_text = node_type == "text";
        if is_text && node.get_string("text").is_none_or(|text| text.is_empty()) {
            defects.push("a `text` node cannot be empty; remove the node".into());
        }
        if !is_text && node.get("text").is_some() {
            defects
                .push(format!("the text of a `{node_type}` belongs in `text` nodes in `content`"));
        }
        if matches!(role, Some(Role::Container(_))) && children.is_empty() {
            defects.push(format!("a `{node_type}` needs a node in its `content`"));
        }
        if let Some(parent_type) = parent_type {
            let is_misplaced = match self.roles.get(parent_type) {
                Some(Role::Container(_)) => {
                    is_text || get_part_kind(&node_type) != get_child_part_kind(parent_type)
                }
                Some(Role::TextBlock(_)) => role.is_some(),
                None => false,
            };
            defects.extend(
                is_misplaced.then(|| format!("a `{parent_type}` cannot hold a `{node_type}`")),
            );
        }
        let marks = node.get_items("marks").iter();
        let urls = marks.chain([node]).filter_map(|owner| owner.get("attrs"));
        let urls = urls.flat_map(|values| ["href", "src"].map(|name| values.get_string(name)));
        defects.extend(
            urls.flatten().filter(|url| is_script_url(url)).map(|url| describe_script(&url)),
        );
        children.iter().for_each(|child| self.collect_defects(child, Some(&node_type), defects));
    }

    fn collect_blocks<'a>(
        &'a self,
        node: &'a Json<'a>,
        path: String,
        parent_kind: SegmentKind,
        blocks: &mut Vec<TextBlock<'a>>,
    ) -> Result<(), SegmentError> {
        let inherit = |kind| if kind == SegmentKind::Paragraph { parent_kind } else { kind };
        let node_type = node.get_string("type").unwrap_or_default();
        let children = node.get_items("content");
        match self.roles.get(&node_type) {
            Some(Role::Container(kind)) => {
                for (index, child) in children.iter().enumerate() {
                    self.collect_blocks(
                        child,
                        format!("{path}/content/{index}"),
                        inherit(*kind),
                        blocks,
                    )?;
                }
            }
            Some(Role::TextBlock(_)) if children.is_empty() => {}
            Some(Role::TextBlock(kind)) => {
                blocks.push(TextBlock::read(path, inherit(*kind), children, &self.forms)?);
            }
            None => {
                let kind = if is_code_block(&node_type) { SegmentKind::Code } else { parent_kind };
                let mut block =
                    TextBlock::read(path, kind, std::slice::from_ref(node), &self.forms)?;
                block.is_block_atom = true;
                blocks.push(block);
            }
        }
        Ok(())
    }
}

impl RichTextFormat for ProseMirror {
    fn get_name(&self) -> &str {
        "ProseMirror JSON"
    }

    fn is_json(&self) -> bool {
        true
    }

    fn find_defects(&self, source: &str) -> Vec<String> {
        let mut defects = Vec::new();
        if let Ok(root) = Json::parse(source) {
            self.collect_defects(&root, None, &mut defects);
            let is_declared = |name: &str| {
                self.roles.contains_key(name) || self.forms.iter().any(|form| form.name == name)
            };
            defects.extend(names::check_type_names(&root, is_declared));
        }
        defects
    }

    fn read_segments(&self, source: &str) -> Result<Vec<Segment>, SegmentError> {
        let root = Json::parse(source)?;
        Ok(self.list_blocks(&root)?.into_iter().map(|block| block.segment).collect())
    }

    fn render_html(&self, source: &str) -> Result<String, SegmentError> {
        let root = Json::parse(source)?;
        let blocks = self.list_blocks(&root)?;
        Ok(blocks.iter().map(|block| render::render_block(&root, &block.segment)).collect())
    }

    fn write_segments(&self, source: &str, changed: &[Segment]) -> Result<String, SegmentError> {
        let changed: HashMap<_, _> =
            changed.iter().map(|segment| (segment.path(), segment)).collect();
        let root = Json::parse(source)?;
        let mut edits = Vec::new();
        for block in self.list_blocks(&root)? {
            if let Some(segment) = changed.get(block.segment.path()) {
                edits.push(block.write(source, segment)?);
            }
        }
        Ok(apply_edits(source, 0..source.len(), edits))
    }
}

/// Returns which part of a list or table `node_type` is. A part fits only in its own parent.
fn get_part_kind(node_type: &str) -> Option<&'static str> {
    match node_type {
        "list_item" | "listItem" | "taskItem" => Some("item"),
        "table_row" | "tableRow" => Some("row"),
        "table_cell" | "tableCell" | "table_header" | "tableHeader" => Some("cell"),
        _ => None,
    }
}

/// Returns the kind of part that the children of `node_type` must be.
fn get_child_part_kind(node_type: &str) -> Option<&'static str> {
    match node_type {
        "bullet_list" | "bulletList" | "ordered_list" | "orderedList" | "taskList" => Some("item"),
        "table" => Some("row"),
        "table_row" | "tableRow" => Some("cell"),
        _ => None,
    }
}
