//! Validates a module's values against its type's fields.

use std::collections::HashMap;

use serde_json::Value;

use super::planner::Planner;
use super::state::{State, visit_strings};
use crate::authoring::block::{Field, Shape, Values};
use crate::authoring::page::{BlockPage, Module};
use crate::authoring::value;
use crate::cms::schema::scalar;
use crate::cms::validation::{format_list, quote_input};

const MAX_ITEMS: u32 = 50;
const MAX_MARKUP_BYTES: usize = 4 << 20;

impl Planner {
    /// Sets the `requested` values of `module`, and leaves its others alone.
    pub(super) fn update_module_content(
        &mut self,
        module: &mut Module,
        requested: &Values,
        location: &str,
    ) {
        if self.invalid_types.contains(&module.block_type) {
            return;
        }
        // Removed and reinserted, to avoid cloning the type for each module.
        let Some((id, block_type)) = self.state.palette.remove_entry(&module.block_type) else {
            let known = self.aliases.keys().chain(self.state.palette.keys());
            let message = format!(
                "the palette has no block type {}. Use one of {}, or put a create_block_schema \
                 with that alias before this step",
                quote_input(&module.block_type),
                format_list(known)
            );
            return self.errors.add(format_args!("{location}.type"), message);
        };
        self.merge_values(
            &block_type.fields,
            &mut module.content,
            requested,
            &format!("{location}.content"),
        );
        self.state.palette.insert(id, block_type);
    }

    fn merge_values(
        &mut self,
        fields: &[Field],
        values: &mut Values,
        requested: &Values,
        location: &str,
    ) {
        for (name, input) in requested {
            let location = format!("{location}.{name}");
            // An unchanged value is not validated, since a person may have written it.
            if values.get(name) == Some(input) {
                continue;
            }
            match fields.iter().find(|field| field.name == *name) {
                Some(_) if is_blank(input) => drop(values.remove(name)),
                Some(field) => match self.normalize_field_value(field, input, &location) {
                    value if is_blank(&value) => drop(values.remove(name)),
                    value => drop(values.insert(name.clone(), value)),
                },
                None => {
                    let hint = match name.as_str() {
                        "css" | "style" => value::CSS_ERROR,
                        "script" | "js" => scalar::SCRIPT_ERROR,
                        _ => "there is no such field",
                    };
                    let names = format_list(fields.iter().map(|field| &field.name));
                    self.errors.add(location, format!("{hint}. The fields are {names}"));
                }
            }
        }
        for field in fields.iter().filter(|field| field.required) {
            if !values.contains_key(&field.name) {
                self.errors.add(format_args!("{location}.{}", field.name), "it is required");
            }
        }
    }

    /// Returns `input` in canonical form. If it is invalid, records an error and returns it
    /// unchanged.
    fn normalize_field_value(&mut self, field: &Field, input: &Value, location: &str) -> Value {
        let shape = self.state.contract.get_shape(&field.kind);
        let value = match (shape, input) {
            (None, _) => Err(format!("only a person can fill a field of kind `{}`", field.kind)),
            (Some(Shape::List), Value::Array(items)) => self.normalize_list(field, items, location),
            (Some(shape), _) => value::normalize_value(field, shape, input),
        };
        if let (Some(Shape::Image), Ok(Value::String(id))) = (shape, &value) {
            self.referenced_media.insert(id.clone(), location.to_owned());
        }
        self.errors.check(location, value).unwrap_or_else(|| input.clone())
    }

    fn normalize_list(
        &mut self,
        field: &Field,
        items: &[Value],
        location: &str,
    ) -> Result<Value, String> {
        let maximum = field.max.unwrap_or(MAX_ITEMS) as usize;
        if items.len() > maximum {
            return Err(format!("it has {} items; the most is {maximum}", items.len()));
        }
        let mut list = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let names = || format_list(field.fields.iter().map(|field| &field.name));
            let requested = item.as_object().ok_or_else(|| format!("each item has {}", names()))?;
            let mut values = Values::new();
            self.merge_values(
                &field.fields,
                &mut values,
                requested,
                &format!("{location}[{index}]"),
            );
            list.push(Value::Object(values));
        }
        Ok(list.into())
    }

    /// Limits the rendered size: a long template, repeated for many modules and items, turns a
    /// small call into a huge page.
    pub(super) fn check_markup_size(&mut self) {
        let markup_bytes = |module: &Module| {
            let html = self.state.palette.get(&module.block_type)?.html.as_ref()?;
            let items = module.content.values().filter_map(Value::as_array).map(Vec::len).max();
            Some(html.len() * items.unwrap_or(1))
        };
        let modules = self.state.page.iter().flat_map(|page| page.layout.modules());
        if modules.filter_map(markup_bytes).sum::<usize>() > MAX_MARKUP_BYTES {
            let message = "its templates come to more than 4 MiB. Use fewer modules or list items";
            self.errors.add("the page", message);
        }
    }

    /// Member data is allowed only on pages with `member_auth_required`. This checks the final
    /// page, so the order of the operations does not matter.
    pub(super) fn check_member_gate(&mut self, before: Option<&BlockPage>) {
        let State { page: Some(page), contract, palette, .. } = &self.state else { return };
        let same_gate = before.filter(|old| old.member_auth_required == page.member_auth_required);
        let old = same_gate.iter().flat_map(|page| page.layout.modules());
        let old: HashMap<_, _> = old.map(|module| (&module.id, module)).collect();
        for module in page.layout.modules().filter(|module| old.get(&module.id) != Some(module)) {
            let Some(block_type) = palette.get(&module.block_type) else { continue };
            visit_strings(
                contract,
                &block_type.fields,
                &module.content,
                &mut |field, shape, text| {
                    let visible_text =
                        (shape == Shape::Markdown).then(|| value::extract_markdown_text(text));
                    for token in value::find_member_tokens(visible_text.as_deref().unwrap_or(text))
                    {
                        let name = token.strip_prefix("member.").unwrap_or_default();
                        let message = if !contract.member_tokens.iter().any(|known| known == name) {
                            let token = quote_input(&format!("{{{{{token}}}}}"));
                            format!(
                                "there is no token {token}. The tokens are {}",
                                contract.format_member_tokens()
                            )
                        } else if !page.member_auth_required {
                            "member data needs a page with `member_auth_required`".into()
                        } else {
                            continue;
                        };
                        self.errors
                            .add(format_args!("module {}.{}", module.id, field.name), message);
                    }
                },
            );
        }
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}
