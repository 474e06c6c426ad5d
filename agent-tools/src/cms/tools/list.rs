//! `list_entities`.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_schedule::Zone;

use super::arguments::{non_empty, remove_default_and_minimum};
use super::{dates, report_tables};
use crate::cms::content::{Content, Filter};
use crate::cms::entity::{Entity, Status};
use crate::cms::paging::{Page, format_count, truncate_text};
use crate::cms::selection::{Selection, StatusCondition, TextMatch, select_entities};
use crate::context::Context;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

pub(super) const MAX_ROWS: usize = 50;

/// List and count pages, last updated first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    #[serde(flatten)]
    selection: Selection,
    count_by: Option<CountBy>,
    #[schemars(transform = remove_default_and_minimum)]
    offset: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CountBy {
    Month,
    Year,
    Owner,
}

/// The fields that are returned for any entity.
#[derive(Serialize)]
pub(super) struct Row {
    id: String,
    path: String,
    title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    locale: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated: Option<NaiveDate>,
}

impl Row {
    pub(super) fn new(entity: &Entity, zone: &Zone) -> Self {
        Self {
            id: entity.id.clone(),
            path: truncate_text(&entity.path).into(),
            title: truncate_text(&entity.title).into(),
            status: (!entity.is_published()).then_some(entity.status),
            locale: entity.locale.clone(),
            owner: entity.owner.as_deref().map(|owner| truncate_text(owner).into()),
            updated: entity.updated.map(|time| dates::to_local_date(time, zone)),
        }
    }

    fn into_group_key(self, count_by: CountBy) -> String {
        let group = match count_by {
            CountBy::Month => self.updated.map(|day| day.format("%Y-%m").to_string()),
            CountBy::Year => self.updated.map(|day| day.format("%Y").to_string()),
            CountBy::Owner => self.owner,
        };
        group.unwrap_or_else(|| "(none)".into())
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum ListItem {
    Entity {
        #[serde(flatten)]
        row: Row,
        #[serde(flatten)]
        text_match: Option<TextMatch>,
    },
    Count(String, usize),
}

#[derive(Serialize)]
struct Summary {
    total: usize,
}

pub(super) fn build_tool<H: Content>() -> AnyTool<H> {
    Tool::read("list_entities", list_entities::<H>)
        .action(action::READ_CONTENT)
        .permission(permission::READ)
        .label(|_| "Listing pages".into())
        .into()
}

async fn list_entities<H: Content>(
    cx: Context<H>,
    args: Args,
) -> Result<Page<Summary, ListItem>, ToolError> {
    let zone = &cx.facts().zone;
    let offset = args.offset.unwrap_or(0);
    // One row beyond this page shows that there is a next page.
    let max_retained = offset.saturating_add(MAX_ROWS + 1);
    let mut total = 0;
    let mut has_drafts = false;
    let mut newest = Vec::new();
    let mut counts = BTreeMap::<_, usize>::new();
    let mut matches = select_entities(&cx, &args.selection).await?;
    while let Some(mut batch) = matches.load_next_batch().await? {
        total += batch.len();
        for selected in &mut batch {
            has_drafts |= !selected.entity.is_published();
            selected.entity.fields.clear();
            if let Some(count_by) = args.count_by {
                let group = Row::new(&selected.entity, zone).into_group_key(count_by);
                *counts.entry(group).or_default() += 1;
            }
        }
        newest.append(&mut batch);
        newest.sort_by(|left, right| left.entity.cmp_newest_first(&right.entity));
        newest.truncate(max_retained);
    }
    if !has_drafts {
        cx.vouch();
    }
    report_total(&cx, &args.selection, total);

    let summary = Summary { total };
    let Some(count_by) = args.count_by else {
        let rows = newest.into_iter().skip(offset).map(|selected| ListItem::Entity {
            row: Row::new(&selected.entity, zone),
            text_match: selected.text_match,
        });
        return Page::with_limits(summary, rows, offset, MAX_ROWS, cx.result_limit());
    };
    let mut counts = Vec::from_iter(counts.into_iter().rev());
    if let CountBy::Owner = count_by {
        counts.sort_by(|left, right| right.1.cmp(&left.1).then_with(|| left.0.cmp(&right.0)));
    }
    let lines = counts.into_iter().skip(offset).map(|(group, count)| ListItem::Count(group, count));
    Page::with_limits(summary, lines, offset, MAX_ROWS, cx.result_limit())
}

/// Sets the step's label, and adds `total` to a task's report under a name with every condition.
fn report_total<H>(cx: &Context<H>, selection: &Selection, total: usize) {
    let (noun, subject) = match selection.status.unwrap_or_default() {
        StatusCondition::Published => ("published page", "Published pages"),
        StatusCondition::Draft => ("draft", "Drafts"),
        StatusCondition::InReview => ("draft", "Pages in review"),
        StatusCondition::Latest => ("page", "Pages and drafts"),
    };
    cx.label(format!("Listing {}", format_count(total, noun)));
    report_tables::report_for_task(cx, || {
        let section = Filter::from_section(non_empty(&selection.section)).section;
        let conditions = [
            (" in", &section),
            (", type", &selection.kind),
            (", locale", &selection.locale),
            (", term", &selection.term),
            (", without", &selection.missing),
            (", containing", &selection.contains),
            (", linking to", &selection.links_to),
        ];
        let suffixes = conditions.into_iter().filter_map(|(prefix, value)| {
            Some(format!("{prefix} {}", truncate_text(non_empty(value)?)))
        });
        let subject = format!("{subject}{}", String::from_iter(suffixes));
        report_tables::build_count_table(subject, [&selection.since, &selection.before], total)
    });
}
