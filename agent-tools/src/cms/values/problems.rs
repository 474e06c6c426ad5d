//! Checks the values of one field against their types, without I/O.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;
use site_agent_schedule::Zone;

use super::encode::TextEdit;
use super::node::{Location, Node};
use crate::cms::schema::describe::describe_type;
use crate::cms::schema::field::{Field, FieldType};
use crate::cms::schema::reference::Reference;
use crate::cms::schema::scalar::{check_length, check_text, normalize_scalar};
use crate::cms::segments::defects::check_row_lengths;
use crate::cms::segments::{PlaceholderKind, RichTextFormat};
use crate::cms::validation::{format_list, quote_input};

/// Identifies a value wherever it is moved: its field's address, its name and its source.
type Identity<'n> = (usize, &'n str, &'n str);

#[derive(PartialEq)]
pub(super) struct Problem {
    pub path: String,
    /// A sentence without its full stop. It does not depend on the path.
    pub message: String,
}

/// A value that exceeds the limit of its field.
pub(super) struct Excess<'a> {
    pub problem: Problem,
    pub field: &'a Field,
    pub length: usize,
}

/// A reference field's value, or a link's target.
pub(super) struct Target<'a> {
    pub path: String,
    pub key: String,
    /// Set for a reference field: its type, and the range of its value.
    pub value: Option<(&'a FieldType, Range<usize>)>,
    pub is_json: bool,
}

/// The result of checking the values of a field that another version of it lacks.
#[derive(Default)]
pub(super) struct Inspection<'a> {
    /// Problems that a write may keep, but not add.
    pub defects: Vec<Problem>,
    /// A write may keep one only if it does not grow.
    pub excesses: Vec<Excess<'a>>,
    /// Problems that no changed value may have.
    pub errors: Vec<Problem>,
    /// The edits that give canonical values.
    pub edits: Vec<TextEdit>,
    pub targets: Vec<Target<'a>>,
}

fn get_identity<'n>(location: Location<'_, 'n, '_>) -> Identity<'n> {
    let node = location.node;
    let is_item = location.ancestors.last().is_some_and(|parent| parent.is_array());
    let key = if is_item { "" } else { &node.key };
    let name = node.block.as_ref().map_or(key, |block| &block.block_type);
    (node.field.map_or(0, |field| std::ptr::from_ref(field).addr()), name, node.source)
}

impl<'a> Inspection<'a> {
    /// Checks each value of `field` that is not in `other_version`.
    pub(super) fn new(field: &Node<'a>, other_version: Option<&Node<'_>>, zone: &Zone) -> Self {
        let mut unchanged = HashSet::new();
        if let Some(other_version) = other_version {
            other_version.visit(&mut |location| {
                unchanged.insert(get_identity(location));
            });
        }
        let mut inspection = Self::default();
        field.visit_where(&mut |location| {
            !unchanged.contains(&get_identity(location)) && inspection.check_value(location, zone)
        });
        inspection
    }

    /// Returns whether the value's children need checks of their own.
    fn check_value(&mut self, location: Location<'_, '_, 'a>, zone: &Zone) -> bool {
        let node = location.node;
        let to_problem = |message| Problem { path: location.format_path(), message };
        let field = match check_writable(location) {
            Ok(field) => field,
            Err(message) => {
                self.errors.push(to_problem(message));
                return false;
            }
        };
        let is_item = location.ancestors.last().is_some_and(|parent| parent.is_array());
        let mut messages = Vec::new();
        match &field.field_type {
            FieldType::Object(fields) if node.is_object() => {
                let is_missing =
                    |field: &&Field| field.is_required && node.get_child(&field.name).is_none();
                let missing = fields.iter().filter(is_missing);
                messages.extend(missing.map(|field| format!("`{}` is required", field.name)));
            }
            FieldType::RichText(format) if node.is_container() || !node.is_empty() => {
                messages = self.check_rich_text(location, field, &**format);
            }
            FieldType::Line | FieldType::Text if !node.is_empty() => {
                let text = node.get_text();
                self.check_excess(location, field, text.chars().count(), "characters");
                messages.extend(check_text(&field.field_type, &text).err());
                self.edits
                    .extend((!node.is_string()).then(|| node.build_text_edit(text.into_owned())));
            }
            _ if node.is_empty() && field.is_required && !field.is_read_only => {
                messages.push(describe_required(field))
            }
            FieldType::List(_) | FieldType::Blocks(_) if node.is_array() => {
                self.check_excess(location, field, node.children.len(), "items");
                let rows = node.children.iter().filter(|row| row.is_array() && row.block.is_none());
                messages.extend(check_row_lengths(rows.map(|row| row.children.len())));
            }
            FieldType::Line | FieldType::Text | FieldType::RichText(_) => {}
            FieldType::Object(_) | FieldType::Term(_) | FieldType::Entity(_)
                if is_item && node.is_empty() =>
            {
                self.errors.push(to_problem(describe_required(field)));
            }
            _ if node.is_empty() => {
                // Only text can be blank.
                let no_value = if node.is_json { "null" } else { "" };
                self.edits.extend(
                    (!node.get_text().is_empty()).then(|| (node.range.clone(), no_value.into())),
                );
            }
            _ => {
                let result = self.check_scalar(location, field, zone);
                self.errors.extend(result.err().map(to_problem));
            }
        }
        self.defects.extend(messages.into_iter().map(to_problem));
        !matches!(field.field_type, FieldType::RichText(_))
    }

    fn check_excess(
        &mut self,
        location: Location<'_, '_, 'a>,
        field: &'a Field,
        length: usize,
        unit: &str,
    ) {
        if let Err(message) = check_length(field, length, unit) {
            let problem = Problem { path: location.format_path(), message };
            self.excesses.push(Excess { problem, field, length });
        }
    }

    fn check_scalar(
        &mut self,
        location: Location<'_, '_, 'a>,
        field: &'a Field,
        zone: &Zone,
    ) -> Result<(), String> {
        let node = location.node;
        let text = node.get_text();
        let value = normalize_scalar(field, &text, zone)?;
        match &field.field_type {
            field_type @ (FieldType::Entity(_) | FieldType::Term(_)) => {
                let value = Some((field_type, node.range.clone()));
                self.add_target(location, text.trim(), value);
                return Ok(());
            }
            FieldType::Link => self.add_target(location, text.trim(), None),
            _ => {}
        }
        let source = match value {
            Value::String(canonical) if node.is_string() && canonical == text => return Ok(()),
            Value::String(canonical) if !node.is_json => canonical,
            value => value.to_string(),
        };
        self.edits.push((node.range.clone(), source));
        Ok(())
    }

    fn check_rich_text(
        &mut self,
        location: Location<'_, '_, 'a>,
        field: &'a Field,
        format: &dyn RichTextFormat,
    ) -> Vec<String> {
        let node = location.node;
        let text = node.get_text();
        if node.get_format().is_none() {
            return vec![format!("it takes a string of {}", format.get_name())];
        }
        let segments = match node.read_segments() {
            Ok(segments) => segments,
            Err(error) => return vec![error.to_string()],
        };
        let placeholders = segments.iter().flat_map(|segment| segment.placeholders());
        for placeholder in placeholders {
            // Only a link's path is a route. An image's may be served from anywhere.
            let target = placeholder.target.as_deref().filter(|target| {
                placeholder.kind == PlaceholderKind::Link
                    || Reference::from_target(target).is_some()
            });
            if let Some(target) = target {
                self.add_target(location, target, None);
            }
        }
        let length = segments.iter().map(|segment| segment.plain_text().chars().count()).sum();
        let mut messages = format.find_defects(&text);
        self.check_excess(location, field, length, "characters");
        messages.extend(check_text(&field.field_type, &text).err());
        messages
            .extend((field.is_required && segments.is_empty()).then(|| describe_required(field)));
        messages
    }

    fn add_target(
        &mut self,
        location: Location<'_, '_, 'a>,
        key: &str,
        value: Option<(&'a FieldType, Range<usize>)>,
    ) {
        let path = location.format_path();
        self.targets.push(Target { path, key: key.into(), value, is_json: location.node.is_json });
    }
}

/// Returns the field of a value that an agent may write, and that has the field's JSON shape.
fn check_writable<'a>(location: Location<'_, '_, 'a>) -> Result<&'a Field, String> {
    let node = location.node;
    let field = node.field.ok_or_else(|| describe_undeclared(location))?;
    if field.is_read_only && !node.is_empty() {
        return Err("it is read-only".into());
    }
    let has_shape = match &field.field_type {
        _ if !node.is_container() => node.is_empty() || !field.field_type.is_structured(),
        FieldType::Object(_) => node.is_object(),
        FieldType::List(_) | FieldType::Blocks(_) => node.is_array(),
        field_type => field_type.is_structured(),
    };
    if has_shape {
        Ok(field)
    } else {
        Err(format!("it takes {}", describe_type(&field.field_type)))
    }
}

fn describe_required(field: &Field) -> String {
    match &field.field_type {
        FieldType::Line | FieldType::Text => "it is required".into(),
        field_type => format!("it is required, and takes {}", describe_type(field_type)),
    }
}

fn describe_undeclared(location: Location<'_, '_, '_>) -> String {
    let node = location.node;
    let (noun, name, fields) = match location.ancestors.last().and_then(|parent| parent.get_type())
    {
        Some(FieldType::Blocks(block_types)) => (
            "block type",
            node.block.as_ref().map_or("", |block| &block.block_type),
            &block_types[..],
        ),
        Some(FieldType::Object(fields)) => ("field", &*node.key, &fields[..]),
        _ => ("field", &*node.key, &[][..]),
    };
    let names = format_list(fields.iter().map(|field| &field.name));
    format!("agents cannot write the {noun} {}. They can write {names}", quote_input(name))
}
