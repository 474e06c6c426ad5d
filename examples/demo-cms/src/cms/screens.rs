//! The manual, and the lists that the admin shows as plain tables.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use chrono::NaiveDate;
use serde_json::Value;
use site_agent_tools::UserId;
use site_agent_tools::authoring::escape;
use site_agent_tools::cms::{Filter, Inventory};

use super::help::MANUAL_PAGES;
use super::pages::require_permission;
use super::{Cms, Role, SITE};
use crate::render::render_markdown;

impl Cms {
    /// Renders the screen at `path` as script-free HTML, or returns `None` if there is no such
    /// screen. `query` is the query string with its filters.
    ///
    /// # Errors
    ///
    /// When `user` may not see it, or a filter is not a date.
    pub async fn render_screen(
        &self,
        user: &UserId,
        path: &str,
        query: &str,
    ) -> Result<Option<String>> {
        let reader =
            Role::from_name(user.as_str()).map_err(|_| anyhow!("`{user}` is not a person"))?;
        let mut html = String::new();
        if let Some((_, markdown)) = MANUAL_PAGES.iter().find(|(link, _)| *link == path) {
            render_markdown(&mut html, markdown);
            return Ok(Some(html));
        }
        let name = path.strip_prefix("/cms/").unwrap_or_default();
        let filters = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let Some(rows) = self.list_rows(reader, name, &filters).await? else { return Ok(None) };
        if rows.is_empty() {
            return Ok(Some("<p>There are none.</p>\n".into()));
        }
        html += "<table>\n";
        for (heading, text) in rows {
            html += &format!("<tr><th align=\"left\">{}<td>{}\n", escape(&heading), escape(&text));
        }
        Ok(Some(html + "</table>\n"))
    }

    async fn list_rows(
        &self,
        reader: Role,
        name: &str,
        filters: &HashMap<String, String>,
    ) -> Result<Option<Vec<(String, String)>>> {
        let Some(kind) = Self::KINDS.iter().find(|kind| kind.name == name) else { return Ok(None) };
        require_permission(reader, kind.permission)?;
        let parse_date =
            |name| filters.get(name).map(|value| value.parse::<NaiveDate>()).transpose();
        let since = parse_date("since")?;
        let before = parse_date("before")?;
        let items = self.items(&SITE.into(), name, &Filter::default()).await;
        let mut items = items.map_err(|error| anyhow!(error))?;
        items.retain(|item| {
            let day = item.updated.map(|time| time.date_naive());
            filters.get("form").is_none_or(|form| item.group.as_ref() == Some(form))
                && day >= since
                && before.is_none_or(|before| day < Some(before))
        });
        Ok(Some(items.into_iter().map(|item| (item.title, format_value(&item.details))).collect()))
    }
}

fn format_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(format_value)).join(", "),
        Value::Object(fields) => {
            let format_field = |(name, value)| format!("{name}: {}", format_value(value));
            Vec::from_iter(fields.iter().map(format_field)).join(" · ")
        }
        other => other.to_string(),
    }
}
