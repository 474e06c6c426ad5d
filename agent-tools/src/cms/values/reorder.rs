//! Inserts, moves and removes the items of lists.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::encode::Encoder;
use super::node::Node;
use super::path::Path;
use crate::cms::entity::Entity;
use crate::cms::schema::field::FieldType;
use crate::cms::segments::edits::apply_edits;
use crate::cms::segments::json::encode_array;

/// Changes to lists. They are applied together, so every index is one that was read.
#[derive(Default)]
pub(crate) struct ListChanges {
    /// By the list's path.
    lists: BTreeMap<String, ListChange>,
}

#[derive(Default)]
struct ListChange {
    removed: HashSet<usize>,
    /// Each item to put before an index, in the order of the edits.
    added: Vec<(usize, Item)>,
}

enum Item {
    /// JSON text.
    New(String),
    /// An index.
    Moved(usize),
}

impl ListChanges {
    /// Inserts `value` into the list at `path`, before the index `before` or else at its end.
    pub(crate) fn insert_item(
        &mut self,
        path: &Path<'_, '_>,
        before: Option<usize>,
        value: &Value,
        encoder: &mut Encoder,
    ) -> Result<(), String> {
        let target = path.resolve()?;
        let list = target.node.get_block_list();
        let mut list_path = target.get_location().format_path();
        let is_list = matches!(list.get_type(), Some(FieldType::List(_) | FieldType::Blocks(_)));
        if !(list.is_array() || is_list && list.is_empty()) {
            let hint = match list.get_format() {
                Some(_) if list.is_string() => "To add text, repeat a `find` in `replace`",
                _ => "Name the list, and give `before`",
            };
            return Err(format!("`{list_path}` is not a list. {hint}."));
        }
        if !std::ptr::eq(list, target.node) {
            list_path = format!("{list_path}/{}", list.key);
        }
        let index = check_index(list, &list_path, before)?;
        let source = encoder
            .encode_inserted_item(list, value)
            .map_err(|reason| format!("`{list_path}`: {reason}."))?;
        self.lists.entry(list_path).or_default().added.push((index, Item::New(source)));
        Ok(())
    }

    /// Moves the item at `path` before the index `before` of its list, or else to its end.
    pub(crate) fn move_item(
        &mut self,
        path: &Path<'_, '_>,
        before: Option<usize>,
    ) -> Result<(), String> {
        self.take_item(path, |list, list_path, index| {
            Ok(Some((check_index(list, list_path, before)?, Item::Moved(index))))
        })
    }

    pub(crate) fn remove_item(&mut self, path: &Path<'_, '_>) -> Result<(), String> {
        self.take_item(path, |_, _, _| Ok(None))
    }

    /// Removes the item at `path`, and adds what `get_added` returns for its list and index.
    fn take_item(
        &mut self,
        path: &Path<'_, '_>,
        get_added: impl FnOnce(&Node<'_>, &str, usize) -> Result<Option<(usize, Item)>, String>,
    ) -> Result<(), String> {
        let target = path.resolve()?;
        let location = target.get_location();
        let item_path = location.format_path();
        let list = location.ancestors.last().filter(|parent| parent.is_array());
        let Some((list, (list_path, index))) = list.zip(item_path.rsplit_once('/')) else {
            return Err(format!("`{item_path}` is not an item of a list, such as `body/0`."));
        };
        let index = index.parse().unwrap_or_default();
        let change = self.lists.entry(list_path.to_owned()).or_default();
        if !change.removed.insert(index) {
            return Err(format!("An earlier edit moves or removes `{item_path}`."));
        }
        change.added.extend(get_added(list, list_path, index)?);
        Ok(())
    }

    pub(crate) fn apply(self, entity: &mut Entity) -> Result<(), String> {
        // A path sorts after its prefixes, so inner lists change before their indexes do.
        for (list_path, change) in self.lists.into_iter().rev() {
            let path = Path::parse(entity, &list_path)?;
            let list = path.resolve()?.node;
            let text = entity.text(&path.field.key);
            let get_source = |index: usize| {
                let item = list.children.get(index)?;
                let range = item.block.as_ref().map_or(&item.range, |block| &block.range);
                Some(text[range.clone()].to_owned())
            };
            let kept = (0..list.children.len()).filter(|index| !change.removed.contains(index));
            let mut items = change.added;
            items.extend(kept.map(|index| (index, Item::Moved(index))));
            items.sort_by_key(|(index, _)| *index);
            let sources = items.into_iter().filter_map(|(_, item)| match item {
                Item::New(source) => Some(source),
                Item::Moved(index) => get_source(index),
            });
            let edit = (list.range.clone(), encode_array(sources));
            let text = apply_edits(text, 0..text.len(), vec![edit]);
            entity.set_text(&path.field.key.clone(), text);
        }
        Ok(())
    }
}

fn check_index(list: &Node<'_>, list_path: &str, before: Option<usize>) -> Result<usize, String> {
    let length = list.children.len();
    match before.unwrap_or(length) {
        index if index <= length => Ok(index),
        index => Err(format!("`before` is {index}, but `{list_path}` has {length} items.")),
    }
}
