//! `list_items` and `get_item`.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use site_agent_schedule::Zone;

use super::arguments::remove_default_and_minimum;
use super::list::MAX_ROWS;
use super::{dates, report_tables};
use crate::cms::access;
use crate::cms::inventory::{Inventory, InventoryItem, InventoryKind};
use crate::cms::paging::{Page, format_count, truncate_text};
use crate::context::Context;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_GROUPS: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListItemsArgs {
    kind: String,
    since: Option<String>,
    before: Option<String>,
    #[schemars(transform = remove_default_and_minimum)]
    offset: Option<usize>,
}

/// Read one item from list_items.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetItemArgs {
    kind: String,
    id: String,
}

#[derive(Serialize)]
struct Summary {
    total: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    largest_groups: Vec<(String, usize)>,
    /// Set if `largest_groups` omits some.
    #[serde(skip_serializing_if = "Option::is_none")]
    group_count: Option<usize>,
}

#[derive(Serialize)]
struct Row {
    id: String,
    title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated: Option<NaiveDate>,
    #[serde(skip_serializing_if = "Value::is_null")]
    details: Value,
}

impl Row {
    fn new(item: &InventoryItem, zone: &Zone) -> Self {
        let truncate =
            |text: &Option<String>| text.as_deref().map(|text| truncate_text(text).into());
        Self {
            id: item.id.clone(),
            title: truncate_text(&item.title).into(),
            group: truncate(&item.group),
            owner: truncate(&item.owner),
            updated: item.updated.map(|time| dates::to_local_date(time, zone)),
            details: Value::Null,
        }
    }
}

pub(super) fn build_tools<H: Inventory>() -> Vec<AnyTool<H>> {
    let list = Tool::read("list_items", list_items::<H>)
        .description(format!("List and count one kind: {}.", format_kind_names::<H>()))
        .action(action::READ_CONTENT)
        .permission(permission::READ)
        .label(|args| format!("Listing {}", truncate_text(&args.kind)));
    let get = Tool::read("get_item", get_item::<H>)
        .action(action::READ_CONTENT)
        .permission(permission::READ)
        .label(|args| format!("Reading {} {}", truncate_text(&args.kind), truncate_text(&args.id)));
    vec![list.into(), get.into()]
}

fn format_kind_names<H: Inventory>() -> String {
    H::KINDS.iter().map(|kind| kind.name).collect::<Vec<_>>().join(", ")
}

/// Resolves `requested_kind`, ignoring case and a plural suffix, and requires its permission.
async fn resolve_kind<H: Inventory>(
    cx: &Context<H>,
    requested_kind: &str,
) -> Result<InventoryKind, ToolError> {
    let normalize = |name: &str| name.trim().to_lowercase().trim_end_matches('s').replace(' ', "_");
    let kind = H::KINDS
        .iter()
        .find(|kind| normalize(kind.name) == normalize(requested_kind))
        .ok_or_else(|| {
            format!(
                "There is no kind `{}`. Use one of: {}.",
                truncate_text(requested_kind),
                format_kind_names::<H>()
            )
        })?;
    access::require_permission(cx, kind.permission, kind.name).await?;
    Ok(*kind)
}

async fn list_items<H: Inventory>(
    cx: Context<H>,
    args: ListItemsArgs,
) -> Result<Page<Summary, Row>, ToolError> {
    let kind = resolve_kind(&cx, &args.kind).await?;
    let zone = &cx.facts().zone;
    let filter = dates::parse_period(&args.since, &args.before, zone)?;
    let items = cx.host().items(cx.site(), kind.name, &filter).await?.into_iter();
    let items = items.filter(|item| filter.contains_time(item.updated));
    let items = items.map(|item| (format!("{}/{}", kind.name, item.id), item)).collect();
    let mut items = access::filter_permitted(&cx, kind.permission, items, |entry| &entry.0).await?;
    items.sort_by(|(_, left), (_, right)| {
        right.updated.cmp(&left.updated).then_with(|| left.id.cmp(&right.id))
    });
    cx.label(format!("Listing {}: {}", kind.name, format_count(items.len(), "item")));

    report_tables::report_for_task(&cx, || {
        let subject = format!("Items of the kind {}", kind.name);
        report_tables::build_count_table(subject, [&args.since, &args.before], items.len())
    });

    let mut groups = BTreeMap::<_, usize>::new();
    for group in items.iter().filter_map(|(_, item)| item.group.as_deref()) {
        *groups.entry(truncate_text(group).into_owned()).or_default() += 1;
    }
    let group_count = (groups.len() > MAX_GROUPS).then_some(groups.len());
    let mut largest_groups = Vec::from_iter(groups);
    largest_groups.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    largest_groups.truncate(MAX_GROUPS);
    if kind.vouched || items.is_empty() {
        cx.vouch();
    }
    let offset = args.offset.unwrap_or(0);
    let rows = items.iter().skip(offset).map(|(_, item)| Row::new(item, zone));
    Page::with_limits(
        Summary { total: items.len(), largest_groups, group_count },
        rows,
        offset,
        MAX_ROWS,
        cx.result_limit(),
    )
}

async fn get_item<H: Inventory>(cx: Context<H>, args: GetItemArgs) -> Result<Row, ToolError> {
    let kind = resolve_kind(&cx, &args.kind).await?;
    match cx.host().item(cx.site(), kind.name, args.id.trim()).await? {
        Some(item)
            if access::has_permission(
                &cx,
                kind.permission,
                &format!("{}/{}", kind.name, item.id),
            )
            .await? =>
        {
            if kind.vouched {
                cx.vouch();
            }
            let row = Row::new(&item, &cx.facts().zone);
            Ok(Row { details: item.details, ..row })
        }
        _ => {
            Err(format!("Nothing that you may read has the id `{}`. Use list_items.", args.id)
                .into())
        }
    }
}
