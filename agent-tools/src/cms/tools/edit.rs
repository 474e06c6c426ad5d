//! The edits of `update_entity`.

mod nearest;
mod replace;
mod typography;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::replace::{MAX_GROWTH_BYTES, Replacement};
use super::arguments::{non_empty, remove_default_and_minimum};
use super::shown::may_overwrite;
use crate::cms::entity::{Entity, field};
use crate::cms::segments::edits;
use crate::cms::values::encode::Encoder;
use crate::cms::values::path::Path;
use crate::cms::values::reorder::ListChanges;
use crate::context::Context;

// Unknown fields are refused, because a misspelt `find` would overwrite a short field.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    /// A field, or a path such as body/3/caption
    field: Option<String>,
    /// Exact text to replace
    find: Option<String>,
    replace: Option<String>,
    /// Replace every occurrence
    all: Option<bool>,
    /// Set the field to this, or insert it
    value: Option<Value>,
    /// On a list, or an item of one
    op: Option<Operation>,
    /// Index as read. Default: the end
    #[schemars(transform = remove_default_and_minimum)]
    before: Option<usize>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Insert,
    Move,
    Remove,
}

impl Edit {
    /// Refuses an argument that the edit would ignore. Models send defaults for those that they omit.
    fn check_arguments(&self, has_find: bool) -> Result<(), &'static str> {
        let has_value = self.get_value().is_ok_and(|value| value != "");
        let has_index = self.before.is_some_and(|index| index > 0);
        match self.op {
            Some(_) if has_find => Err("Give either `op` or `find`."),
            Some(Operation::Move | Operation::Remove) if has_value => {
                Err("Only `op: insert` takes a value. Use another edit to set one.")
            }
            None | Some(Operation::Remove) if has_index => {
                Err("`before` needs `op: insert` or `move`.")
            }
            _ if self.all == Some(true) && !has_find => Err("`all` needs `find`."),
            _ => Ok(()),
        }
    }

    /// Returns `value`, or else `replace`. A model may send an empty string for the unused one.
    fn get_value(&self) -> Result<Value, String> {
        let replace = self.replace.as_deref().map(Value::from);
        match (self.value.clone(), replace) {
            (Some(value), Some(replace)) if value == "" => Ok(replace),
            (Some(value), Some(replace)) if replace != "" && replace != value => {
                Err("Give either `replace` or `value`.".into())
            }
            (Some(value), _) | (None, Some(value)) => Ok(value),
            (None, None) => Err("Give `find` and `replace`, or a `value`, or an `op`.".into()),
        }
    }
}

/// Returns `original` with `edits` applied. Their values are not validated yet.
pub(super) fn apply_edits<H>(
    cx: &Context<H>,
    original: &Entity,
    edits: &[Edit],
) -> Result<Entity, String> {
    let mut editor = Editor {
        cx,
        original,
        edited: original.clone(),
        encoder: Encoder::new(&format!("{}/{}", original.id, original.revision)),
        list_changes: ListChanges::default(),
    };
    // Lists change last, so that their indexes are the same for every edit.
    let (list_edits, value_edits): (Vec<_>, Vec<_>) =
        (1..).zip(edits).partition(|(_, edit)| edit.op.is_some());
    for (number, edit) in value_edits.into_iter().chain(list_edits) {
        editor
            .apply_edit(edit)
            .map_err(|reason| format!("Nothing saved. Edit {number}: {reason}"))?;
    }
    editor.list_changes.apply(&mut editor.edited)?;
    Ok(editor.edited)
}

struct Editor<'a, H> {
    cx: &'a Context<H>,
    original: &'a Entity,
    edited: Entity,
    encoder: Encoder,
    list_changes: ListChanges,
}

impl<H> Editor<'_, H> {
    fn apply_edit(&mut self, edit: &Edit) -> Result<(), String> {
        let field = non_empty(&edit.field);
        let path = field.unwrap_or(field::BODY);
        let find = edit.find.as_deref().filter(|find| !find.is_empty());
        edit.check_arguments(find.is_some())?;
        if field.is_some() || find.is_none() {
            self.check_writable(path)?;
        }
        match (edit.op, find) {
            (None, Some(find)) => {
                let value = edit.get_value()?;
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let max_bytes = measure_text_bytes(self.original) + MAX_GROWTH_BYTES;
                let remaining_bytes =
                    max_bytes.saturating_sub(measure_text_bytes(&self.edited)).into();
                let is_global = edit.all == Some(true);
                let replacement = Replacement { find, text: &text, is_global, remaining_bytes };
                replacement.apply(&mut self.edited, field)
            }

            (None, None) => {
                self.check_overwritable(path)?;
                set_value(&mut self.edited, path, &edit.get_value()?, &mut self.encoder)
            }
            (Some(operation), _) => {
                let path = Path::parse(&self.edited, path)?;
                match operation {
                    Operation::Insert => {
                        let value = edit.get_value()?;
                        self.list_changes.insert_item(&path, edit.before, &value, &mut self.encoder)
                    }
                    Operation::Move => self.list_changes.move_item(&path, edit.before),
                    Operation::Remove => self.list_changes.remove_item(&path),
                }
            }
        }
    }

    fn check_writable(&self, path: &str) -> Result<(), String> {
        let path = Path::parse(&self.edited, path)?;
        let target = path.resolve_prefix();
        let location = target.get_location();
        if location.list_nodes().any(|node| node.field.is_some_and(|field| field.is_read_only)) {
            return Err(format!("`{}` is read-only.", location.format_path()));
        }
        Ok(())
    }

    /// The model may have seen only part of a long value, and would then drop the rest.
    fn check_overwritable(&self, path: &str) -> Result<(), String> {
        let path = Path::parse(self.original, path)?;
        let target = path.resolve_prefix();
        let location = target.get_location();
        if !target.missing_steps.is_empty() || may_overwrite(self.cx, location) {
            return Ok(());
        }
        Err(format!(
            "`{}` is too long to set whole unless get_entity has just shown all of it. Give the \
             text to `find`, or read it first.",
            location.format_path()
        ))
    }
}

fn measure_text_bytes(entity: &Entity) -> usize {
    entity.fields.values().map(String::len).sum::<usize>() + entity.title.len()
}

/// Sets the value at `path`.
pub(super) fn set_value(
    entity: &mut Entity,
    path: &str,
    value: &Value,
    encoder: &mut Encoder,
) -> Result<(), String> {
    let path = Path::parse(entity, path)?;
    let text_edits = encoder.set_value(&path.resolve_prefix(), value)?;
    let name = path.field.key;
    let text = entity.text(&name);
    entity.set_text(&name, edits::apply_edits(text, 0..text.len(), text_edits));
    Ok(())
}
