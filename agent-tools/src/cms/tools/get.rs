//! `get_entity`.

mod output;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::output::{EntityOutput, Reader};
use super::arguments::{non_empty, remove_default_and_minimum};
use crate::cms::access;
use crate::cms::content::{Content, View};
use crate::cms::entity::Entity;
use crate::cms::paging::{self, format_count};
use crate::cms::values::references::Referents;
use crate::context::Context;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const COMMENTS_FIELD: &str = "comments";
const MAX_IDS: usize = 20;
/// The smallest share of the result in which one of several entities is worth showing.
const MIN_ENTITY_BYTES: usize = 1_000;

/// Read a page by id or path, with all its fields.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    id: Option<String>,
    /// To read several
    ids: Option<Vec<String>>,
    /// One field, a path such as body/3, or comments
    field: Option<String>,
    #[schemars(transform = remove_default_and_minimum)]
    offset: Option<usize>,
    /// Ignore any newer draft
    published: Option<bool>,
}

impl Args {
    fn list_ids(&self) -> Vec<String> {
        let ids = self.ids.iter().flatten().filter(|id| Some(*id) != self.id.as_ref());
        self.id.iter().chain(ids).filter(|id| !id.trim().is_empty()).cloned().collect()
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output {
    One(Box<EntityOutput>),
    Several {
        items: Vec<EntityOutput>,
        /// The ids that did not fit.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        ids_not_shown: Vec<String>,
    },
}

pub(super) fn build_tool<H: Content>() -> AnyTool<H> {
    Tool::read("get_entity", get_entities::<H>)
        .action(action::READ_CONTENT)
        .needs_each(permission::READ, |args| args.list_ids().into_iter().take(MAX_IDS).collect())
        .label(|_| "Reading a page".into())
        .into()
}

async fn get_entities<H: Content>(cx: Context<H>, args: Args) -> Result<Output, ToolError> {
    let ids = args.list_ids();
    if !(1..=MAX_IDS).contains(&ids.len()) {
        return Err(format!("Give `id`, or up to {MAX_IDS} `ids`.").into());
    }
    let view = if args.published == Some(true) { View::Published } else { View::Latest };
    let mut entities = Vec::new();
    for id in &ids {
        entities.push(access::load_entity(&cx, permission::READ, view, id).await?);
    }
    cx.label(match &entities[..] {
        [entity] => format!("Reading {}", paging::truncate_text(&entity.path)),
        _ => format!("Reading {}", format_count(entities.len(), "page")),
    });
    let referents = Referents::load(&cx, &Vec::from_iter(&entities), Vec::new()).await?;
    let field = non_empty(&args.field);
    let reader = Reader { cx: &cx, referents: &referents, offset: args.offset.unwrap_or(0) };
    let is_list = args.ids.as_ref().is_some_and(|ids| !ids.is_empty());
    let mut remaining_bytes = cx.result_limit();
    if is_list {
        let envelope = Output::Several { items: Vec::new(), ids_not_shown: ids.clone() };
        remaining_bytes = remaining_bytes.saturating_sub(paging::measure_json_bytes(&envelope)?);
    }
    let mut items = Vec::new();
    let mut is_trusted = true;
    for entity in &entities {
        if !items.is_empty() && remaining_bytes < MIN_ENTITY_BYTES {
            break;
        }
        let reads_comments = field == Some(COMMENTS_FIELD) && !entity.has_field(COMMENTS_FIELD);
        is_trusted &= entity.is_published() && !reads_comments;
        let output = if reads_comments {
            let comments = load_comments_text(&cx, entity).await?;
            reader.read_text(entity, COMMENTS_FIELD, &comments, remaining_bytes)?
        } else {
            reader.read_entity(entity, field, remaining_bytes)?
        };
        remaining_bytes = remaining_bytes.saturating_sub(paging::measure_json_bytes(&output)? + 1);
        items.push(output);
    }
    if is_trusted {
        cx.vouch();
    }
    Ok(match items.pop_if(|_| !is_list) {
        Some(output) => Output::One(Box::new(output)),
        None => Output::Several { ids_not_shown: ids[items.len()..].to_vec(), items },
    })
}

/// One line per comment, so that a comment cannot impersonate another author.
async fn load_comments_text<H: Content>(
    cx: &Context<H>,
    entity: &Entity,
) -> Result<String, ToolError> {
    access::require_permission(cx, permission::READ_COMMENTS, &entity.id).await?;
    let comments = cx.host().comments(cx.site(), &entity.id).await?;
    let lines = comments.iter().map(|comment| {
        format!("{}: {}", comment.author, comment.text).replace(['\n', '\r'], " ") + "\n"
    });
    Ok(lines.collect())
}
