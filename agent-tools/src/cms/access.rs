//! Content loading for the tools, restricted to what the run may read.

use super::content::{Content, View};
use super::entity::Entity;
use super::paging::truncate_text;
use crate::context::Context;
use crate::error::ToolError;
use crate::permission::{READ, READ_DRAFTS};

pub(super) async fn has_permission<H>(
    cx: &Context<H>,
    permission: &str,
    id: &str,
) -> Result<bool, ToolError> {
    Ok(cx.allowed(permission, &[id]).await? == [true])
}

pub(crate) async fn require_permission<H>(
    cx: &Context<H>,
    permission: &str,
    id: &str,
) -> Result<(), ToolError> {
    if has_permission(cx, permission, id).await? {
        Ok(())
    } else {
        Err(build_permission_error(permission, id))
    }
}

fn build_permission_error(permission: &str, target: &str) -> ToolError {
    ToolError::refused(format!(
        "You lack the permission `{permission}` on `{}`.",
        truncate_text(target)
    ))
}

/// Returns the `items` on which the agent and all of the run's users hold `permission`.
pub(super) async fn filter_permitted<H, T>(
    cx: &Context<H>,
    permission: &str,
    items: Vec<T>,
    get_id: fn(&T) -> &str,
) -> Result<Vec<T>, ToolError> {
    if items.is_empty() {
        return Ok(items);
    }
    let ids: Vec<_> = items.iter().map(get_id).collect();
    let decisions = cx.allowed(permission, &ids).await?;
    Ok(items
        .into_iter()
        .zip(decisions)
        .filter_map(|(item, is_allowed)| is_allowed.then_some(item))
        .collect())
}

/// Loads the entity `id_or_path`: in `view` if the run may read drafts, otherwise its published
/// revision.
///
/// Core has authorized `permission` for the model's text. Authorizing the resolved id too prevents
/// an alias from bypassing a rule about the entity.
pub(crate) async fn load_entity<H: Content>(
    cx: &Context<H>,
    permission: &str,
    view: View,
    id_or_path: &str,
) -> Result<Entity, ToolError> {
    let entity = find_readable_entity(cx, view, id_or_path).await?;
    let mut entity = entity.ok_or_else(|| build_not_found_error(id_or_path))?;
    if permission != READ
        && entity.id != id_or_path
        && !has_permission(cx, permission, &entity.id).await?
    {
        return Err(build_permission_error(permission, id_or_path));
    }
    entity.attach_schema(&cx.host().schema(cx.site()).await?);
    Ok(entity)
}

/// Like [`load_entity`], without the content type, and with `None` for a missing or unreadable one.
pub(super) async fn find_readable_entity<H: Content>(
    cx: &Context<H>,
    view: View,
    id_or_path: &str,
) -> Result<Option<Entity>, ToolError> {
    let Some(entity) = load_unchecked(cx, view, id_or_path).await? else { return Ok(None) };
    if !has_permission(cx, READ, &entity.id).await? {
        return Ok(None);
    }
    if !entity.is_published()
        && (view == View::Published || !has_permission(cx, READ_DRAFTS, &entity.id).await?)
    {
        return Ok(load_published(cx, &[&entity.id]).await?.pop());
    }
    Ok(Some(entity))
}

/// Loads `id_or_path` without its content type. The caller must authorize the result.
pub(super) async fn load_unchecked<H: Content>(
    cx: &Context<H>,
    view: View,
    id_or_path: &str,
) -> Result<Option<Entity>, ToolError> {
    let mut entity = cx.host().get(cx.site(), view, id_or_path).await?;
    entity.iter_mut().for_each(Entity::fill_revision);
    Ok(entity)
}

/// Loads the published revisions of `ids`, which the caller has already authorized.
pub(super) async fn load_published<H: Content>(
    cx: &Context<H>,
    ids: &[&str],
) -> Result<Vec<Entity>, ToolError> {
    let mut entities = load_entities(cx, View::Published, ids).await?;
    entities.retain(Entity::is_published);
    Ok(entities)
}

/// Loads `ids` with their content types. The caller has already authorized them for `view`.
pub(super) async fn load_entities<H: Content>(
    cx: &Context<H>,
    view: View,
    ids: &[&str],
) -> Result<Vec<Entity>, ToolError> {
    let mut entities = cx.host().get_each(cx.site(), view, ids).await?;
    entities.retain(|entity| ids.contains(&entity.id.as_str()));
    let schema = cx.host().schema(cx.site()).await?;
    for entity in &mut entities {
        entity.attach_schema(&schema);
        entity.fill_revision();
    }
    Ok(entities)
}

/// The error is the same for a missing entity and for one that the run may not read.
fn build_not_found_error(id_or_path: &str) -> ToolError {
    // A proposal for a deleted page is stale.
    ToolError::stale(format!(
        "Nothing that you may read has the id or path `{id_or_path}`. Look it up with list_entities."
    ))
}
