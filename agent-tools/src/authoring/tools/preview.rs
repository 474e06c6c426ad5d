//! Builds the approval preview of a chain.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::chain::Chain;
use crate::authoring::host::Authoring;
use crate::authoring::operation::Operation;
use crate::authoring::page::{BlockPage, Layout};
use crate::authoring::render::Scene;
use crate::cms::entity::Status;
use crate::cms::paging::truncate_text;
use crate::context::Context;
use crate::error::ToolError;
use crate::preview::{FieldChange, Preview};

/// Keeps the preview of the largest chain within the size limit of a preview.
const MAX_HTML_BYTES: usize = 1 << 20;

impl Chain {
    /// Renders the chain's page with the host's renderer, if the chain has a page.
    pub(super) async fn render_html<H: Authoring>(
        &self,
        cx: &Context<H>,
    ) -> Result<Option<String>, ToolError> {
        let Some(page) = self.plan.page.clone() else { return Ok(None) };
        let scene = Scene::from_state(cx.host(), &self.result.state, page).await?;
        Ok(Some(cx.host().render(cx.site(), &scene).await?))
    }

    pub(super) fn format_title(&self) -> String {
        match &self.plan.page {
            Some(page) if self.creates_page() => {
                format!("Create “{}” as a draft", truncate_text(&page.title))
            }
            Some(page) => format!("Change the draft of “{}”", truncate_text(&page.title)),
            None => "Change block types".into(),
        }
    }

    pub(super) fn to_preview(&self, html: Option<String>) -> Preview {
        let state = &self.result.state;
        let mut notes = self.list_notes();
        let is_large = html.as_ref().is_some_and(|html| html.len() > MAX_HTML_BYTES);
        notes.extend(is_large.then_some("The page is too large to preview here."));
        let details = json!({
            "html": html.filter(|_| !is_large),
            "page": self.plan.page,
            "block_types": state.list_used_types(),
            "operations": Vec::from_iter(self.operations.iter().map(Operation::name)),
            "theme_kit": state.kit.as_ref().map(|kit| &kit.version),
            "media": self.plan.media,
            "notes": notes,
            "topic": self.topic,
            "creates": self.creates_page(),
        });
        let mut preview = Preview::new(self.format_title()).kind("page").details(details);
        preview.changes = diff_values(
            flatten_page(self.before.page.as_ref()),
            flatten_page(self.plan.page.as_ref()),
        );
        for change in &self.plan.block_types {
            let field = format!("block type {}", change.id);
            preview = preview.change(field, json!(change.before), json!(change.after));
        }
        preview.depends_on.clone_from(&self.depends_on);
        preview
            .revision(&self.result.revision)
            .subject(self.format_subject())
            .asks(self.needs_approval())
    }

    /// Returns informational notes, which are not errors.
    pub(super) fn list_notes(&self) -> Vec<&'static str> {
        let Some(page) = &self.plan.page else { return Vec::new() };
        let is_published =
            self.plan.base.as_ref().is_some_and(|page| page.status == Status::Published);
        let notes = [
            (is_published, "The published page stays as it is until a person publishes the draft."),
            (page.layout.sections.is_empty(), "The page has no layout."),
            (page.seo.title.is_empty(), "The page has no SEO record."),
        ];
        notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
    }
}

pub(in crate::authoring) fn diff_values(
    mut before: BTreeMap<String, Value>,
    after: BTreeMap<String, Value>,
) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    for (field, after) in after {
        let before = before.remove(&field).unwrap_or_default();
        changes.push(FieldChange { field, before, after });
    }
    let to_removal = |(field, before)| FieldChange { field, before, after: Value::Null };
    changes.extend(before.into_iter().map(to_removal));
    changes.retain(|change| change.before != change.after);
    changes
}

/// Flattens a page to its values, keyed by the field names of a preview.
fn flatten_page(page: Option<&BlockPage>) -> BTreeMap<String, Value> {
    let Some(page) = page else { return BTreeMap::new() };
    let page_fields = [
        ("owner", json!(page.owner)),
        ("path", json!(page.path)),
        ("title", json!(page.title)),
        ("type", json!(page.kind)),
        ("member_auth_required", json!(page.member_auth_required)),
        ("theme_kit", json!(page.theme_kit)),
        ("layout", json!(format_layout_outline(&page.layout))),
    ];
    let mut values = BTreeMap::from_iter(page_fields.map(|(name, value)| (name.to_owned(), value)));
    for (name, value) in json!(page.seo).as_object().into_iter().flatten() {
        values.insert(format!("seo.{name}"), value.clone());
    }
    for (name, value) in page.theme.settings() {
        values.insert(format!("theme.{name}"), value.clone());
    }
    for module in page.layout.modules() {
        for (name, value) in &module.content {
            values.insert(format!("module {}.{name}", module.id), value.clone());
        }
    }
    values.retain(|_, value| *value != "");
    values
}

/// A line for each row, such as `s1: 8 [m1 hero] | 4 [m2 image]`.
fn format_layout_outline(layout: &Layout) -> String {
    let mut lines = Vec::new();
    for section in &layout.sections {
        let background =
            section.background.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
        for row in &section.rows {
            let columns = row.columns.iter().map(|column| {
                let modules = column
                    .modules
                    .iter()
                    .map(|module| format!("{} {}", module.id, module.block_type));
                format!("{} [{}]", column.span, Vec::from_iter(modules).join(", "))
            });
            lines.push(format!(
                "{}{background}: {}",
                section.id,
                Vec::from_iter(columns).join(" | ")
            ));
        }
    }
    lines.join("\n")
}
