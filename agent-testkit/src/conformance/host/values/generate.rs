//! Generates valid entities and edits from a schema.

use std::collections::{BTreeMap, BTreeSet};

use site_agent_core::Zone;
use site_agent_tools::cms::schema::{Collection, Field, FieldType, Schema};
use site_agent_tools::cms::{Entity, NewEntity, Status, field};

use super::builder::ValueBuilder;
use super::compare::STANDARD_FIELDS;
use super::nodes::{
    find_field, get_declared_fields, is_structured, list_nodes, parse_value, read_text,
};
use super::rich_text::edit_segment;
use crate::conformance::host::{CheckResult, Violation};

/// A site's schema, and the existing data that generated values can use.
pub(crate) struct Generator {
    pub schema: Schema,
    pub zone: Zone,
    /// The ids of the members of each collection.
    pub term_ids: BTreeMap<Collection, Vec<String>>,
    /// Existing entities with their fields, to refer to and to copy JSON documents from.
    pub entities: Vec<Entity>,
    /// The values of `HostKit::sample_values`, by schema path.
    pub sample_values: BTreeMap<String, [String; 2]>,
}

impl Generator {
    /// Returns the names of the content types. A host with no schema has one type with no name.
    pub(crate) fn list_kinds(&self) -> Vec<Option<&str>> {
        match self.schema.list_types() {
            [] => vec![None],
            types => types.iter().map(|content_type| Some(&*content_type.name)).collect(),
        }
    }

    /// Returns an entity of `kind` with its title and required fields.
    pub(crate) fn generate_minimal_entity(&self, kind: Option<&str>) -> CheckResult<NewEntity> {
        self.generate_new_entity(kind, 0, false)
    }

    /// Returns an entity of `kind` with every writable field. See [`super::count_variants`].
    pub(crate) fn generate_full_entity(
        &self,
        kind: Option<&str>,
        variant: usize,
    ) -> CheckResult<NewEntity> {
        self.generate_new_entity(kind, variant, true)
    }

    fn generate_new_entity(
        &self,
        kind: Option<&str>,
        variant: usize,
        includes_optional: bool,
    ) -> CheckResult<NewEntity> {
        let mut entity = Entity::new("", "", "", Status::Draft, "");
        match kind {
            Some(kind) => entity.kind = kind.to_owned(),
            None => entity = entity.field(field::BODY, ""),
        }
        let mut fields = self.list_writable_fields(&entity);
        fields.retain(|field| includes_optional || field.is_required || kind.is_none());
        let entity = self.change_fields(&entity, &fields, variant, includes_optional)?;
        let mut new_entity = NewEntity::default();
        new_entity.kind = kind.map(str::to_owned);
        new_entity.title = entity.title;
        new_entity.fields = entity.fields;
        Ok(new_entity)
    }

    /// Returns `entity` with a new value in every writable field. See [`super::count_variants`].
    pub(crate) fn change_all_fields(&self, entity: &Entity, variant: usize) -> CheckResult<Entity> {
        self.change_fields(entity, &self.list_writable_fields(entity), variant, true)
    }

    /// Like [`change_all_fields`](Self::change_all_fields), for rules that need not report a field
    /// for which no value can be generated.
    pub(crate) fn change_most_fields(&self, entity: &Entity) -> CheckResult<Entity> {
        self.change_all_fields(entity, 0).or_else(|_| self.change_one_field(entity))
    }

    /// Returns `entity` with a new title or, if that is read-only, one other new value.
    pub(crate) fn change_one_field(&self, entity: &Entity) -> CheckResult<Entity> {
        let mut fields = self.list_writable_fields(entity);
        // Only text has a different value on every call.
        fields.sort_by_key(|field| match field.field_type {
            FieldType::Line | FieldType::Text => 0,
            FieldType::RichText(_) => 1,
            _ => 2,
        });
        let field = fields.get(..1).ok_or_else(|| {
            Violation(format!("the content type `{}` has no writable field", entity.kind))
        })?;
        self.change_fields(entity, field, 0, false)
    }

    /// Returns `entity` with one character changed in each structured field that has writable text.
    pub(crate) fn change_nested_text(&self, entity: &Entity) -> Entity {
        let mut edited = entity.clone();
        edited.attach_schema(&self.schema);
        let segments = edited.extract_segments().unwrap_or_default();
        let mut changed_fields = BTreeSet::new();
        for node in list_nodes(&self.schema, entity) {
            let name = node.path.split('/').next().unwrap_or_default();
            let is_nested = !node.is_top_level() || node.field.is_some_and(is_structured);
            if !is_nested
                || node.is_read_only
                || changed_fields.contains(name)
                || self.sample_values.contains_key(&node.schema_path)
            {
                continue;
            }
            let prefix = format!("{}#", node.path);
            let own_segments =
                segments.iter().filter(|segment| segment.path().starts_with(&prefix));
            if let Some(segment) = own_segments.cloned().find_map(edit_segment)
                && edited.splice_segments(&[segment]).is_ok()
            {
                changed_fields.insert(name.to_owned());
            }
        }
        edited
    }

    /// Returns the writable ones of the title, the declared fields, and the standard fields that
    /// `entity` has.
    pub(crate) fn list_writable_fields(&self, entity: &Entity) -> Vec<Field> {
        let declared = get_declared_fields(&self.schema, &entity.kind);
        let title = find_field(declared, field::TITLE).cloned();
        let mut fields = vec![title.unwrap_or_else(|| Field::line(field::TITLE)).required()];
        fields.extend(declared.iter().filter(|field| field.name != field::TITLE).cloned());
        let is_undeclared =
            |name: &&str| entity.fields.contains_key(*name) && find_field(declared, name).is_none();
        fields.extend(STANDARD_FIELDS.into_iter().filter(is_undeclared).map(Field::text));
        fields.retain(|field| !field.is_read_only);
        fields
    }

    fn change_fields(
        &self,
        entity: &Entity,
        fields: &[Field],
        variant: usize,
        includes_optional: bool,
    ) -> CheckResult<Entity> {
        let mut builder = ValueBuilder::new(self, &entity.id, includes_optional);
        let mut edited = entity.clone();
        edited.attach_schema(&self.schema);
        for field in fields {
            let previous = parse_value(Some(field), entity.text(&field.name));
            let path = format!("{}/{}", entity.kind, field.name);
            let value = builder.build_value(field, &path, &previous, variant, 0)?;
            if field.name == field::TITLE {
                edited.title = read_text(&value);
            } else {
                edited = edited.json_field(&field.name, &value);
            }
        }
        Ok(edited)
    }
}

/// Returns the collections that the fields of `schema` refer to, at any depth.
pub(crate) fn list_collections(schema: &Schema) -> BTreeSet<Collection> {
    let mut pending =
        Vec::from_iter(schema.list_types().iter().flat_map(|content_type| &content_type.fields));
    let mut collections = BTreeSet::new();
    while let Some(field) = pending.pop() {
        match &field.field_type {
            FieldType::Term(collection) => collections.extend([collection.clone()]),
            FieldType::List(item) => pending.push(item),
            FieldType::Object(fields) | FieldType::Blocks(fields) => pending.extend(fields),
            _ => {}
        }
    }
    collections
}
