//! Validates a new layout against the grid and against the layout that it replaces.

use std::collections::{HashMap, HashSet};

use super::planner::Planner;
use crate::authoring::page::{Column, Layout, Module, Row, Section};
use crate::cms::tools::arguments::non_empty;
use crate::cms::validation::{format_list, quote_input};

/// Sections, rows, columns and modules together.
const MAX_PARTS: usize = 2_000;
const MAX_ID_BYTES: usize = 64;

/// The old layout by id, and the ids of the new one.
struct LayoutIndex<'a> {
    sections: HashMap<&'a str, &'a Section>,
    rows: HashMap<&'a str, &'a Row>,
    columns: HashMap<&'a str, &'a Column>,
    modules: HashMap<&'a str, &'a Module>,
    old_ids: HashSet<&'a str>,
    requested_ids: HashSet<&'a str>,
    claimed_ids: HashSet<String>,
    counters: HashMap<char, usize>,
}

impl LayoutIndex<'_> {
    /// Returns the first of `s1`, `s2`, … that neither layout has, so generated ids are
    /// deterministic.
    fn generate_id(&mut self, prefix: char) -> String {
        let counter = self.counters.entry(prefix).or_default();
        loop {
            *counter += 1;
            let id = format!("{prefix}{counter}");
            if !self.old_ids.contains(&*id) && !self.requested_ids.contains(&*id) {
                return id;
            }
        }
    }
}

impl Planner {
    pub(super) fn plan_layout(
        &mut self,
        old: &Layout,
        requested: &Layout,
        location: &str,
    ) -> Layout {
        if !self.check_size(requested, location) {
            return old.clone();
        }
        let rows = || old.sections.iter().flat_map(|section| &section.rows);
        let mut layout_index = LayoutIndex {
            sections: old.sections.iter().map(|section| (&*section.id, section)).collect(),
            rows: rows().map(|row| (&*row.id, row)).collect(),
            columns: rows()
                .flat_map(|row| &row.columns)
                .map(|column| (&*column.id, column))
                .collect(),
            modules: old.modules().map(|module| (&*module.id, module)).collect(),
            old_ids: old.sections.iter().flat_map(Section::iter_ids).collect(),
            requested_ids: requested
                .sections
                .iter()
                .flat_map(Section::iter_ids)
                .map(str::trim)
                .collect(),
            claimed_ids: HashSet::new(),
            counters: HashMap::new(),
        };
        let sections = requested.sections.iter().enumerate().map(|(index, section)| {
            self.plan_section(section, &mut layout_index, &format!("{location}.sections[{index}]"))
        });
        let layout = Layout { sections: sections.collect() };
        // A part that is referenced by id includes all of its descendants.
        if !self.check_size(&layout, location) {
            return old.clone();
        }

        let sections: HashSet<_> = layout.sections.iter().map(|section| &section.id).collect();
        let modules: HashSet<_> = layout.modules().map(|module| &module.id).collect();
        let missing_ids =
            old.sections.iter().map(|section| &section.id).filter(|id| !sections.contains(id));
        let missing_modules =
            old.modules().map(|module| &module.id).filter(|id| !modules.contains(id));
        let missing_ids: Vec<_> = missing_ids.chain(missing_modules).collect();
        if !missing_ids.is_empty() {
            let message = format!(
                "it leaves out {}, and an agent never destroys an author's work. Keep each by its \
                 id, as {{\"id\": \"{}\"}}; only a person can remove one",
                format_list(&missing_ids),
                missing_ids[0]
            );
            self.errors.add(location, message);
        }
        layout
    }

    fn check_size(&mut self, layout: &Layout, location: &str) -> bool {
        let is_within_limit =
            (1..=MAX_PARTS).contains(&layout.sections.iter().flat_map(Section::iter_ids).count());
        if !is_within_limit {
            self.errors
                .add(location, format!("give a section, and at most {MAX_PARTS} parts in all"));
        }
        is_within_limit
    }

    fn claim_id(
        &mut self,
        requested: &str,
        prefix: char,
        layout_index: &mut LayoutIndex<'_>,
        location: &str,
    ) -> String {
        let id = requested.trim();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if id.is_empty() {
            return layout_index.generate_id(prefix);
        }
        if !layout_index.old_ids.contains(id)
            && (id.len() > MAX_ID_BYTES || !id.chars().all(is_plain))
        {
            let message =
                format!("use up to {MAX_ID_BYTES} letters, digits and hyphens, or leave it out");
            self.errors.add(format_args!("{location}.id"), message);
        } else if !layout_index.claimed_ids.insert(id.to_owned()) {
            self.errors.add(location, format!("the id {} is in the layout twice", quote_input(id)));
        }
        id.to_owned()
    }

    fn plan_section(
        &mut self,
        requested: &Section,
        layout_index: &mut LayoutIndex<'_>,
        location: &str,
    ) -> Section {
        let is_duplicate = layout_index.claimed_ids.contains(requested.id.trim());
        let id = self.claim_id(&requested.id, 's', layout_index, location);
        // A duplicate id must not clone the old section again, or the work would be quadratic.
        if is_duplicate {
            return Section { id, ..Section::default() };
        }
        let old = layout_index.sections.get(&*id).copied();
        let mut section = Section { id, background: None, rows: Vec::new() };
        section.background = match &requested.background {
            None => old.and_then(|old| old.background.clone()),
            Some(_) => non_empty(&requested.background)
                .and_then(|name| self.resolve_background(name, location)),
        };
        match old {
            _ if !requested.rows.is_empty() => {
                for (index, row) in requested.rows.iter().enumerate() {
                    section.rows.push(self.plan_row(
                        row,
                        layout_index,
                        &format!("{location}.rows[{index}]"),
                    ));
                }
            }
            Some(old) => {
                old.iter_ids()
                    .skip(1)
                    .for_each(|id| drop(self.claim_id(id, 'x', layout_index, location)));
                section.rows.clone_from(&old.rows);
            }
            None => self.errors.add(location, "a new section needs `rows`"),
        }
        section
    }

    fn resolve_background(&mut self, name: &str, location: &str) -> Option<String> {
        let colors =
            || self.state.contract.theme.keys().filter_map(|key| key.strip_prefix("colors."));
        let found = colors().find(|color| color.eq_ignore_ascii_case(name)).map(str::to_owned);
        let found = found.ok_or_else(|| format!("name a theme colour: {}", format_list(colors())));
        self.errors.check(format_args!("{location}.background"), found)
    }

    fn plan_row(
        &mut self,
        requested: &Row,
        layout_index: &mut LayoutIndex<'_>,
        location: &str,
    ) -> Row {
        let is_duplicate = layout_index.claimed_ids.contains(requested.id.trim());
        let id = self.claim_id(&requested.id, 'r', layout_index, location);
        if is_duplicate {
            return Row { id, ..Row::default() };
        }
        if let Some(&old) = layout_index.rows.get(&*id).filter(|_| requested.columns.is_empty()) {
            let ids = old.columns.iter().flat_map(Column::iter_ids);
            ids.for_each(|id| drop(self.claim_id(id, 'x', layout_index, location)));
            return old.clone();
        }
        let columns =
            Vec::from_iter(requested.columns.iter().enumerate().map(|(index, column)| {
                self.plan_column(column, layout_index, &format!("{location}.columns[{index}]"))
            }));
        let spans: Vec<_> = columns.iter().map(|column| usize::from(column.span)).collect();
        let sum = spans.iter().sum::<usize>();
        let grid = self.state.contract.grid_columns;
        if sum != usize::from(grid) || spans.contains(&0) {
            let message = format!(
                "the spans of its columns add up to {sum}. They must add up to exactly {grid}, \
                 and each be at least 1"
            );
            self.errors.add(location, message);
        }
        Row { id, columns }
    }

    fn plan_column(
        &mut self,
        requested: &Column,
        layout_index: &mut LayoutIndex<'_>,
        location: &str,
    ) -> Column {
        let is_duplicate = layout_index.claimed_ids.contains(requested.id.trim());
        let id = self.claim_id(&requested.id, 'c', layout_index, location);
        let old = layout_index.columns.get(&*id).copied().filter(|_| requested.span == 0);
        if let Some(old) = old.filter(|_| requested.modules.is_empty() && !is_duplicate) {
            old.iter_ids()
                .skip(1)
                .for_each(|id| drop(self.claim_id(id, 'x', layout_index, location)));
            return old.clone();
        }
        let modules = requested.modules.iter().enumerate().map(|(index, module)| {
            self.plan_module(module, layout_index, &format!("{location}.modules[{index}]"))
        });
        Column { id, span: old.map_or(requested.span, |old| old.span), modules: modules.collect() }
    }

    fn plan_module(
        &mut self,
        requested: &Module,
        layout_index: &mut LayoutIndex<'_>,
        location: &str,
    ) -> Module {
        let is_duplicate = layout_index.claimed_ids.contains(requested.id.trim());
        let id = self.claim_id(&requested.id, 'm', layout_index, location);
        if is_duplicate {
            return Module { id, ..Module::default() };
        }
        let requested_type = requested.block_type.trim();
        let block_type =
            self.aliases.get(requested_type).map_or(requested_type, String::as_str).to_owned();
        let mut module = match layout_index.modules.get(&*id) {
            Some(&old) if requested_type.is_empty() || old.block_type == block_type => {
                if requested.content.is_empty() {
                    return old.clone();
                }
                old.clone()
            }
            Some(old) => {
                let message = format!(
                    "`{id}` is a `{}`, and another type would destroy what it holds. Add a new \
                     module with no id",
                    old.block_type
                );
                self.errors.add(format_args!("{location}.type"), message);
                return (*old).clone();
            }
            None => Module { id, block_type, ..Module::default() },
        };
        self.update_module_content(&mut module, &requested.content, location);
        module
    }
}
