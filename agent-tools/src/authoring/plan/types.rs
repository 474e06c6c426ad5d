//! Adding, changing and removing an owner's block types.

use std::collections::HashSet;

use super::planner::Planner;
use crate::authoring::block::{BlockType, Field, Shape};
use crate::authoring::operation::{CreateBlockSchema, PLATFORM_TYPE_ERROR, UpdateBlockSchema};
use crate::authoring::render::css;
use crate::authoring::render::template::Template;
use crate::authoring::value;
use crate::cms::tools::arguments::non_empty;
use crate::cms::validation::{format_list, quote_input};

const MAX_FIELDS: usize = 30;
const MAX_OPTIONS: usize = 50;
const MAX_LABEL_CHARS: usize = 80;
const NAME_RULE: &str = "use up to 40 lower-case letters, digits and underscores, a letter first";

impl Planner {
    pub(super) fn create_type(&mut self, create: &CreateBlockSchema, location: &str) {
        let alias = create.alias.trim();
        let name = alias.to_ascii_lowercase().replace('-', "_");
        if !value::is_name(&name) {
            return self.errors.add(format_args!("{location}.alias"), NAME_RULE);
        }
        if self.state.palette.contains_key(alias) || self.aliases.contains_key(alias) {
            let message =
                format!("there is a type `{alias}` already. Use it, or choose another alias");
            return self.errors.add(format_args!("{location}.alias"), message);
        }
        let id = BlockType::derive_id(&self.state.site, &self.state.owner, &name);
        let mut block_type = BlockType {
            id: id.clone(),
            label: non_empty(&create.label).map_or_else(|| name.replace('_', " "), str::to_owned),
            owner: Some(self.state.owner.clone()),
            fields: create.fields.clone(),
            html: Some(create.html.clone()),
            css: create.css.clone(),
        };
        self.check_type(&mut block_type, location);
        // The same definition again is the same type, so a set of pages can share one.
        if self.state.palette.get(&id).is_some_and(|old| *old != block_type) {
            let message = format!(
                "that alias made the type `{id}`, which is defined otherwise. Use `{id}` as a \
                 module's type, or choose another alias"
            );
            self.errors.add(format_args!("{location}.alias"), message);
        }
        self.aliases.insert(alias.to_owned(), id.clone());
        self.state.palette.insert(id, block_type);
    }

    pub(super) fn update_type(&mut self, update: &UpdateBlockSchema, location: &str) {
        let Some((old, draft_count)) = self.get_editable_type(update.block_type.trim(), location)
        else {
            return;
        };
        let mut block_type = BlockType {
            label: non_empty(&update.label).unwrap_or(&old.label).to_owned(),
            fields: update.fields.clone().unwrap_or_else(|| old.fields.clone()),
            html: non_empty(&update.html).map(str::to_owned).or(old.html.clone()),
            css: update.css.clone().or(old.css.clone()),
            ..old.clone()
        };
        self.check_type(&mut block_type, location);
        if draft_count > 0
            && !self.invalid_types.contains(&block_type.id)
            && let Some(name) = find_incompatible_field(&old.fields, &block_type.fields)
        {
            let message = format!(
                "drafts hold modules of this type, and the change to `{name}` would break them. \
                 Keep the fields as they are and add only optional ones, or create a new type"
            );
            self.errors.add(format_args!("{location}.fields"), message);
        }
        self.state.palette.insert(old.id, block_type);
    }

    pub(super) fn delete_type(&mut self, id: &str, location: &str) {
        match self.get_editable_type(id, location) {
            Some((_, 0)) => drop(self.state.palette.remove(id)),
            Some(_) => self.errors.add(location, format!("a draft holds a module of type `{id}`")),
            None => {}
        }
    }

    /// Returns the type `id` and the number of drafts that use it, if the owner owns it and no
    /// published page uses it.
    fn get_editable_type(&mut self, id: &str, location: &str) -> Option<(BlockType, usize)> {
        let state = &self.state;
        let is_own = |block_type: &&BlockType| block_type.owner.as_ref() == Some(&state.owner);
        let found = match (state.palette.get(id), state.usage.get(id)) {
            (Some(block_type), _) if !is_own(&block_type) => Err(PLATFORM_TYPE_ERROR.into()),
            (Some(_), Some(usage)) if !usage.published.is_empty() => Err(format!(
                "a published page uses `{id}`, so a change would go live. Create a new type with \
                 another alias"
            )),
            (Some(block_type), Some(usage)) => {
                let current_page_count =
                    state.list_used_types().iter().filter(|used| used.id == id).count();
                Ok((block_type.clone(), usage.drafts.len() + current_page_count))
            }
            _ => {
                let owned_types = format_list(
                    state.palette.values().filter(is_own).map(|block_type| &block_type.id),
                );
                Err(format!("there is no type {}. The owner's are {owned_types}", quote_input(id)))
            }
        };
        self.errors.check(format_args!("{location}.block_type"), found)
    }

    /// Validates `block_type`, and converts it to canonical form.
    fn check_type(&mut self, block_type: &mut BlockType, location: &str) {
        let label = value::normalize_line(&block_type.label, MAX_LABEL_CHARS);
        block_type.label =
            self.errors.check(format_args!("{location}.label"), label).unwrap_or_default();
        let previous_error_count = self.errors.count();
        self.check_fields(&mut block_type.fields, false, location);
        let is_valid = self.errors.count() == previous_error_count;
        if let Some(html) = &block_type.html {
            let template = Template::parse(html, &block_type.fields, &self.state.contract);
            let template = self.errors.check(format_args!("{location}.html"), template);
            block_type.html = template.map(|template| template.to_source());
        }
        block_type.css = non_empty(&block_type.css).map(|css| css.replace("\r\n", "\n"));
        if let Some(styles) = &block_type.css {
            self.errors.check(format_args!("{location}.css"), css::validate_css(styles));
        }
        if !is_valid {
            self.invalid_types.insert(block_type.id.clone());
            block_type.fields.clear();
        }
    }

    fn check_fields(&mut self, fields: &mut [Field], in_list: bool, location: &str) {
        if !(1..=MAX_FIELDS).contains(&fields.len()) {
            return self
                .errors
                .add(format_args!("{location}.fields"), format!("give 1 to {MAX_FIELDS}"));
        }
        let mut names = HashSet::new();
        for (index, field) in fields.iter_mut().enumerate() {
            let location = format!("{location}.fields[{index}]");
            if !value::is_name(&field.name) || field.name == "else" {
                self.errors.add(format_args!("{location}.name"), NAME_RULE);
            } else if !names.insert(field.name.clone()) {
                self.errors.add(format_args!("{location}.name"), "another field has this name");
            }
            let kinds = &self.state.contract.field_kinds;
            let mut known = kinds.iter();
            let Some((name, &shape)) =
                known.find(|(name, _)| name.eq_ignore_ascii_case(&field.kind))
            else {
                let requested = quote_input(&field.kind);
                let kinds = format_list(kinds.keys());
                let message =
                    format!("an agent cannot add the field kind {requested}. Use {kinds}");
                self.errors.add(format_args!("{location}.kind"), message);
                continue;
            };
            field.kind.clone_from(name);
            if shape != Shape::Choice {
                field.options.clear();
            }
            let is_valid = |option: &String| {
                value::normalize_line(option, MAX_LABEL_CHARS)
                    .is_ok_and(|line| !line.is_empty() && line == *option)
            };
            let has_options = (1..=MAX_OPTIONS).contains(&field.options.len())
                && field.options.iter().all(is_valid);
            match shape {
                Shape::List if in_list => self.errors.add(location, "a list cannot hold a list"),
                Shape::List => self.check_fields(&mut field.fields, true, &location),
                _ if !field.fields.is_empty() => {
                    self.errors.add(location, "only a list has `fields`")
                }
                Shape::Choice if !has_options => {
                    let message = format!("give 1 to {MAX_OPTIONS} short `options`");
                    self.errors.add(location, message);
                }
                _ => {}
            }
        }
    }
}

/// Returns the first field for which a value that is valid under `old` may be invalid under `new`.
fn find_incompatible_field<'a>(old: &'a [Field], new: &'a [Field]) -> Option<&'a str> {
    let find = |fields: &'a [Field], name: &str| fields.iter().find(|field| field.name == name);
    let is_compatible = |old_field: &Field, new_field: &Field| {
        old_field.kind == new_field.kind
            && old_field.required >= new_field.required
            && (old_field.max == new_field.max
                || old_field.max.is_some() && new_field.max > old_field.max)
            && old_field.options.iter().all(|option| new_field.options.contains(option))
            && find_incompatible_field(&old_field.fields, &new_field.fields).is_none()
    };
    let changed = old.iter().find(|old_field| {
        !find(new, &old_field.name).is_some_and(|new_field| is_compatible(old_field, new_field))
    });
    let added =
        || new.iter().find(|new_field| new_field.required && find(old, &new_field.name).is_none());
    changed.or_else(added).map(|field| &*field.name)
}
