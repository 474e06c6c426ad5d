//! Checks the names of a document's nodes and marks, without its schema.

use super::text_block::is_code_block;
use crate::cms::segments::json::Json;

/// The names that ProseMirror's example schemas and Tiptap have for the same type.
const SYNONYMS: [(&str, &str); 11] = [
    ("strong", "bold"),
    ("em", "italic"),
    ("bullet_list", "bulletList"),
    ("ordered_list", "orderedList"),
    ("list_item", "listItem"),
    ("code_block", "codeBlock"),
    ("hard_break", "hardBreak"),
    ("horizontal_rule", "horizontalRule"),
    ("table_row", "tableRow"),
    ("table_cell", "tableCell"),
    ("table_header", "tableHeader"),
];
const OTHER_STANDARD_NAMES: [&str; 4] = ["text", "code", "strike", "underline"];

/// Describes malformed marks, unknown types, and a mix of the two conventions for names.
pub(super) fn check_type_names(root: &Json<'_>, is_declared: impl Fn(&str) -> bool) -> Vec<String> {
    let mut defects = Vec::new();
    let mut uses_convention = [false; 2];
    let mut pending = vec![(root, false)];
    while let Some((node, is_in_code)) = pending.pop() {
        let marks = node.get_items("marks");
        if marks.iter().any(|mark| mark.get_string("type").is_none()) {
            defects.push(r#"a mark needs the form {"type": name}"#.into());
        }
        defects.extend((is_in_code && !marks.is_empty()).then(|| "code cannot have marks".into()));
        for name in marks.iter().chain([node]).filter_map(|owner| owner.get_string("type")) {
            match SYNONYMS.iter().find(|names| name == names.0 || name == names.1) {
                Some(names) => uses_convention[usize::from(name == names.1)] = true,
                None if is_declared(&name) || OTHER_STANDARD_NAMES.contains(&&*name) => {}
                None => {
                    defects.push(format!("agents cannot add a node or mark of the type `{name}`"))
                }
            }
        }
        let is_code = node.get_string("type").is_some_and(|name| is_code_block(&name));
        pending.extend(node.get_items("content").iter().map(|child| (child, is_code)));
    }
    if uses_convention == [true; 2] {
        defects.push(
            "name types as the document does: either `strong` and `bullet_list`, or `bold` and \
             `bulletList`"
                .into(),
        );
    }
    defects
}
