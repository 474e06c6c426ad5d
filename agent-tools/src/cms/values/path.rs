//! Resolves a path such as `body/3/caption` to a value.

use super::node::{Location, Node, get_field, list_field_names, parse_field};
use crate::cms::entity::Entity;
use crate::cms::validation::{format_list, quote_input};

/// An entity's field, and the steps of a path inside it.
pub(crate) struct Path<'a, 'p> {
    pub field: Node<'a>,
    steps: Vec<&'p str>,
}

/// How far a path leads.
pub(crate) struct ResolvedPath<'n, 'a, 'p> {
    ancestors: Vec<&'n Node<'a>>,
    pub node: &'n Node<'a>,
    /// The steps after `node`, which lead to no value.
    pub missing_steps: Vec<&'p str>,
}

impl<'a, 'p> Path<'a, 'p> {
    /// Also accepts `body[3].caption`, and a field's name in any letter case.
    pub(crate) fn parse(entity: &'a Entity, path: &'p str) -> Result<Self, String> {
        let separators: &[char] = match path {
            _ if get_field(entity, path).is_some() => &[],
            _ if path.contains('/') => &['/'],
            _ => &['.', '[', ']'],
        };
        let mut steps = path.split(separators).filter(|step| !step.is_empty());
        let name = steps.next().unwrap_or_default();
        let field = parse_field(entity, name).or_else(|| {
            let name = list_field_names(entity).find(|known| known.eq_ignore_ascii_case(name))?;
            parse_field(entity, name)
        });
        let field = field.ok_or_else(|| {
            let names = Vec::from_iter(list_field_names(entity)).join(", ");
            format!("There is no field {}. Use one of: {names}.", quote_input(name))
        })?;
        Ok(Self { field, steps: steps.collect() })
    }

    /// Follows the steps as far as they exist. After a block's index, its type or `value` is
    /// optional.
    pub(crate) fn resolve_prefix(&self) -> ResolvedPath<'_, 'a, 'p> {
        let mut ancestors = Vec::new();
        let mut node = &self.field;
        let mut steps = &self.steps[..];
        while let Some(child) = steps.first().and_then(|step| node.get_child(step)) {
            ancestors.push(std::mem::replace(&mut node, child));
            steps = &steps[1..];
            if let (Some(block), [step, rest @ ..]) = (&node.block, steps)
                && (*step == block.block_type || *step == "value")
                && !is_property_path(node, step, rest)
            {
                steps = rest;
            }
        }
        ResolvedPath { ancestors, node, missing_steps: steps.to_vec() }
    }

    /// Returns the value at the path, or an error that lists the keys that exist.
    pub(crate) fn resolve(&self) -> Result<ResolvedPath<'_, 'a, 'p>, String> {
        let resolved = self.resolve_prefix();
        if resolved.missing_steps.is_empty() {
            Ok(resolved)
        } else {
            Err(resolved.describe_missing())
        }
    }
}

impl<'n, 'a> ResolvedPath<'n, 'a, '_> {
    pub(crate) fn get_location(&self) -> Location<'_, 'n, 'a> {
        Location { ancestors: &self.ancestors, node: self.node }
    }

    pub(crate) fn describe_missing(&self) -> String {
        let children = &self.node.children;
        let hint = match children.len() {
            0 => "It has no parts.".to_owned(),
            count if self.node.is_array() => format!("Its indexes are 0 to {}.", count - 1),
            _ => {
                let keys = children.iter().map(|child| &child.key);
                format!("Its keys are {}.", format_list(keys))
            }
        };
        let step = quote_input(self.missing_steps.first().unwrap_or(&""));
        format!("`{}` has no {step}. {hint}", self.get_location().format_path())
    }
}

/// Whether `step`, followed by `rest`, can name a property of the block's value `node`.
fn is_property_path(node: &Node<'_>, step: &str, rest: &[&str]) -> bool {
    match node.get_child(step) {
        Some(child) => rest.is_empty() || child.is_container(),
        None => {
            rest.is_empty() && node.field.is_some_and(|field| field.get_property(step).is_some())
        }
    }
}
