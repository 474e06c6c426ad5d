//! Builds a valid value of one field.

use chrono::{DateTime, SecondsFormat, TimeDelta};
use serde_json::{Value, json};
use site_agent_core::Zone;
use site_agent_tools::cms::schema::{Field, FieldType};
use site_agent_tools::cms::segments::RichTextFormat;

use super::compare::is_same_scalar;
use super::generate::Generator;
use super::nodes::{list_nodes, parse_value, read_text};
use super::rich_text::{build_document, edit_document, has_host_defined_blocks};
use crate::conformance::host::{CheckResult, Violation, generate_unique_word};

/// 2100-01-04 08:00 UTC, since a host may require a date in the future.
const FIRST_TIMESTAMP: i64 = 4_102_732_800;

/// Returns how many entities it takes to use every block type in `fields` within the limits on
/// their lists. The variants are numbered from 0.
pub(crate) fn count_variants(fields: &[Field]) -> usize {
    let writable_fields = fields.iter().filter(|field| !field.is_read_only);
    let counts = writable_fields.map(|field| match &field.field_type {
        FieldType::List(item) => count_variants(std::slice::from_ref(item)),
        FieldType::Object(fields) => count_variants(fields),
        FieldType::Blocks(block_types) => {
            group_block_types(field, block_types).len() * count_variants(block_types)
        }
        _ => 1,
    });
    counts.max().unwrap_or(1).max(1)
}

/// Splits the writable `block_types` into groups that fit in `field`.
fn group_block_types<'a>(field: &Field, block_types: &'a [Field]) -> Vec<Vec<&'a Field>> {
    let writable_types = Vec::from_iter(block_types.iter().filter(|field| !field.is_read_only));
    match field.max_length.unwrap_or(usize::MAX) {
        0 => Vec::new(),
        group_size => writable_types.chunks(group_size).map(<[_]>::to_vec).collect(),
    }
}

/// Builds the values of one entity.
pub(super) struct ValueBuilder<'a> {
    generator: &'a Generator,
    entity_id: &'a str,
    /// Whether objects get their optional properties, and lists more than one item.
    includes_optional: bool,
    /// Increases with each number and time, so that an end is after a start declared before it.
    ordinal: i64,
}

impl<'a> ValueBuilder<'a> {
    pub(super) fn new(
        generator: &'a Generator,
        entity_id: &'a str,
        includes_optional: bool,
    ) -> Self {
        Self { generator, entity_id, includes_optional, ordinal: 0 }
    }

    /// Returns a value that differs from `previous`, unless `field` allows no other. `item_index`
    /// is its index in a list, which gives the items different references.
    pub(super) fn build_value(
        &mut self,
        field: &Field,
        path: &str,
        previous: &Value,
        variant: usize,
        item_index: usize,
    ) -> CheckResult<Value> {
        let mut candidates = match (&field.field_type, self.generator.sample_values.get(path)) {
            (FieldType::List(item), _) => {
                return self.build_list(field, item, path, previous, variant);
            }
            (_, Some(texts)) => texts.iter().map(|text| parse_value(Some(field), text)).collect(),
            (FieldType::Object(fields), _) => {
                return self.build_object(fields, path, previous, variant);
            }
            (FieldType::Blocks(block_types), _) => {
                return self.build_blocks(field, block_types, path, previous, variant);
            }
            _ => self.list_candidates(field, path, previous),
        };
        if candidates.is_empty() {
            return Err(describe_missing_candidates(field, path));
        }
        let rotation = item_index % candidates.len();
        candidates.rotate_left(rotation);
        let is_new = |value: &Value| !is_same_scalar(Some(&field.field_type), previous, value);
        let is_reference = matches!(field.field_type, FieldType::Entity(_) | FieldType::Term(_));
        Ok(match candidates.into_iter().find(is_new) {
            Some(value) => value,
            None if is_reference && !field.is_required => Value::Null,
            None => previous.clone(),
        })
    }

    fn build_list(
        &mut self,
        field: &Field,
        item: &Field,
        path: &str,
        previous: &Value,
        variant: usize,
    ) -> CheckResult<Value> {
        if item.is_read_only {
            return Ok(previous.clone());
        }
        // The length changes too, which detects a host that never removes or adds an item.
        let has_two_items = previous.as_array().is_some_and(|items| items.len() == 2);
        let item_count = if has_two_items || !self.includes_optional { 1 } else { 2 };
        let mut items = Vec::new();
        for index in 0..field.max_length.unwrap_or(usize::MAX).min(item_count) {
            let value = self.build_value(item, path, &previous[index], variant, index)?;
            if !value.is_null() && !items.contains(&value) {
                items.push(value);
            }
        }
        Ok(if items.is_empty() && field.is_required { previous.clone() } else { items.into() })
    }

    /// Keeps the read-only and undeclared properties of `previous`, as the tools do.
    fn build_object(
        &mut self,
        fields: &[Field],
        path: &str,
        previous: &Value,
        variant: usize,
    ) -> CheckResult<Value> {
        let mut properties = previous.as_object().cloned().unwrap_or_default();
        for field in fields.iter().filter(|field| !field.is_read_only) {
            if self.includes_optional || field.is_required || properties.is_empty() {
                let name = &field.name;
                let path = format!("{path}/{name}");
                let value = self.build_value(field, &path, &previous[name], variant, 0)?;
                properties.insert(name.clone(), value);
            }
        }
        Ok(properties.into())
    }

    fn build_blocks(
        &mut self,
        field: &Field,
        block_types: &[Field],
        path: &str,
        previous: &Value,
        variant: usize,
    ) -> CheckResult<Value> {
        let groups = group_block_types(field, block_types);
        let Some(group) = groups.get(variant % groups.len().max(1)) else {
            return Ok(previous.clone());
        };
        let block_count = if self.includes_optional { group.len() } else { 1 };
        let mut blocks = Vec::new();
        for block_type in &group[..block_count] {
            let name = &block_type.name;
            let mut previous_blocks = previous.as_array().into_iter().flatten();
            let previous_block =
                previous_blocks.find(|block| block["type"] == *name).unwrap_or(&Value::Null);
            let value = self.build_value(
                block_type,
                &format!("{path}/{name}"),
                &previous_block["value"],
                variant / groups.len(),
                0,
            )?;
            let id = previous_block.get("id").cloned().unwrap_or_else(|| generate_uuid().into());
            if !value.is_null() {
                blocks.push(json!({"type": name, "value": value, "id": id}));
            }
        }
        Ok(if blocks.is_empty() { previous.clone() } else { blocks.into() })
    }

    /// Returns valid values of a field that is not a list, an object or blocks.
    fn list_candidates(&mut self, field: &Field, path: &str, previous: &Value) -> Vec<Value> {
        let generator = self.generator;
        let words = generate_words(field.max_length);
        // The tools write a numeric id as a number, unless the host writes it as a string.
        let has_string_id = previous.as_str().is_some_and(|id| id.parse::<u32>().is_ok());
        let encode_id = |id: &String| match id.parse::<u32>() {
            Ok(number) if number.to_string() == *id && !has_string_id => Value::from(number),
            _ => Value::from(id.as_str()),
        };
        match &field.field_type {
            FieldType::Line | FieldType::Text => words.map(Value::from).into(),
            FieldType::RichText(format) => {
                let documents = words.iter().filter_map(|word| build_document(&**format, word));
                let documents = Vec::from_iter(documents);
                if documents.is_empty() || has_host_defined_blocks(&**format) {
                    self.copy_documents(field, &**format, path).unwrap_or(documents)
                } else {
                    documents
                }
            }
            FieldType::Link => {
                words.map(|word| json!(format!("https://example.com/{word}"))).into()
            }
            FieldType::Boolean => vec![true.into(), false.into()],
            FieldType::Choice(options) => options.iter().map(|option| json!(option)).collect(),
            FieldType::Integer => self.advance_ordinal().map(Value::from).into(),
            FieldType::Number => {
                self.advance_ordinal().map(|number| json!(number as f64 + 0.5)).into()
            }
            FieldType::Date => self.generate_times(|time| time.format("%F").to_string()),
            FieldType::Time => self.generate_times(|time| time.format("%T").to_string()),
            FieldType::DateTime => {
                self.generate_times(|time| time.to_rfc3339_opts(SecondsFormat::Secs, false))
            }
            FieldType::Entity(kinds) => {
                let targets = generator.entities.iter().filter(|entity| {
                    entity.id != self.entity_id
                        && (kinds.is_empty() || kinds.contains(&entity.kind))
                });
                targets.map(|entity| encode_id(&entity.id)).collect()
            }
            FieldType::Term(collection) => {
                generator.term_ids.get(collection).into_iter().flatten().map(encode_id).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Returns a document that the site already has at `path`, and an edited copy of it.
    fn copy_documents(
        &self,
        field: &Field,
        format: &dyn RichTextFormat,
        path: &str,
    ) -> Option<Vec<Value>> {
        let Generator { schema, entities, .. } = self.generator;
        let nodes = entities.iter().flat_map(|entity| list_nodes(schema, entity));
        nodes.filter(|node| node.schema_path == path).find_map(|node| {
            let is_document =
                node.field.is_some_and(|field| matches!(field.field_type, FieldType::RichText(_)));
            let edited = edit_document(format, &read_text(&node.value)).filter(|_| is_document)?;
            Some(vec![parse_value(Some(field), &edited), node.value])
        })
    }

    fn advance_ordinal(&mut self) -> [i64; 2] {
        self.ordinal += 2;
        [self.ordinal - 1, self.ordinal]
    }

    fn generate_times(&mut self, format_time: impl Fn(DateTime<Zone>) -> String) -> Vec<Value> {
        let times = self.advance_ordinal().map(|ordinal| {
            let offset = TimeDelta::days(ordinal) + TimeDelta::minutes(ordinal * 5);
            let time = DateTime::UNIX_EPOCH + TimeDelta::seconds(FIRST_TIMESTAMP) + offset;
            format_time(time.with_timezone(&self.generator.zone)).into()
        });
        times.into()
    }
}

/// Returns two random words of at most `max_length` letters, whose first letters differ.
fn generate_words(max_length: Option<usize>) -> [String; 2] {
    ['a'..='m', 'n'..='z'].map(|first_letters| {
        let word = format!("{}{}", fastrand::char(first_letters), generate_unique_word());
        word.chars().take(max_length.unwrap_or(usize::MAX)).collect()
    })
}

/// Returns a version 4 UUID, the form of the block ids that the tools assign.
fn generate_uuid() -> String {
    let [first, second, third, fourth, fifth] = [8, 4, 3, 3, 12].map(|length| {
        String::from_iter(std::iter::repeat_with(|| fastrand::digit(16)).take(length))
    });
    format!("{first}-{second}-4{third}-8{fourth}-{fifth}")
}

fn describe_missing_candidates(field: &Field, path: &str) -> Violation {
    let cause = match &field.field_type {
        FieldType::Entity(kinds) => format!("the site has no other entity of the types {kinds:?}"),
        FieldType::Term(collection) => format!("`terms` returns no member of `{collection}`"),
        FieldType::RichText(format) => format!("the site has no {format:?} text in that field"),
        _ => "its type has no known value".into(),
    };
    Violation(format!(
        "cannot generate a value for `{path}`: {cause}; add one, or call `sample_values`"
    ))
}
