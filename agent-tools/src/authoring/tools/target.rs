//! Resolves the single page and owner that a chain targets.

use super::run_state;
use crate::authoring::host::Authoring;
use crate::authoring::operation::{self, Operation};
use crate::authoring::page::BlockPage;
use crate::authoring::plan::apply::normalize_path;
use crate::authoring::plan::state::State;
use crate::cms::access;
use crate::cms::content::View;
use crate::cms::entity::Entity;
use crate::cms::validation::{ValidationErrors, quote_input};
use crate::context::Context;
use crate::error::ToolError;
use crate::permission::READ_DRAFTS;
use crate::preview::Proposed;

#[derive(Default)]
pub(super) struct Target {
    pub path: Option<String>,
    pub entity: Option<Entity>,
    page: Option<BlockPage>,
    owner: Option<String>,
}

/// Resolves the page and owner that `operations` target, and loads their state.
pub(super) async fn resolve_target<H: Authoring>(
    cx: &Context<H>,
    operations: &[Operation],
    pending: &[Proposed],
) -> Result<(Target, State), ToolError> {
    let mut errors = ValidationErrors::default();
    let mut target = Target::default();
    for (index, operation) in operations.iter().enumerate() {
        let location = operation::format_location(index);
        match (operation, operation.page(), &target.path) {
            (Operation::CreatePage(create), _, None) => {
                let path =
                    errors.check(format_args!("{location}.slug"), normalize_path(&create.slug));
                let path = path.unwrap_or_default();
                if !path.is_empty()
                    && cx.host().get(cx.site(), View::Latest, &path).await?.is_some()
                {
                    let message = format!("`{path}` is taken. Choose another, or edit that page");
                    errors.add(format_args!("{location}.slug"), message);
                }
                target.path = Some(path);
            }
            (Operation::CreatePage(_), ..) => errors.add(
                location,
                "a chain creates one page, and concerns no other. For several, call plan_pages",
            ),
            (_, Some(id_or_path), None) => {
                target = resolve_existing_page(cx, id_or_path, pending).await?
            }
            (_, Some(id_or_path), Some(path)) => {
                let matches_id =
                    target.entity.as_ref().is_some_and(|entity| entity.id == id_or_path);
                if !matches_id
                    && id_or_path != path
                    && normalize_path(id_or_path).as_ref() != Ok(path)
                {
                    let message =
                        format!("this chain is about `{path}`. Make a call for each page");
                    errors.add(format_args!("{location}.page"), message);
                }
            }
            (_, None, _) => {}
        }
    }

    let mut owner_names = operations.iter().filter_map(Operation::owner);
    if owner_names.clone().any(|name| matches!(&*name.to_lowercase(), "platform" | "global" | "*"))
    {
        let owners = cx.host().owners(cx.site()).await?;
        if !owner_names.clone().all(|name| owners.iter().any(|owner| owner.id == name)) {
            errors.add("owner", operation::PLATFORM_TYPE_ERROR);
        }
    }
    errors.finish()?;
    let owner =
        run_state::resolve_owner(cx, target.owner.as_deref().or(owner_names.clone().next()))
            .await?;
    let is_other = |name: &&str| {
        ![&owner.id, &owner.name]
            .iter()
            .any(|owner_name| owner_name.to_lowercase() == name.to_lowercase())
    };
    if let Some(other) = owner_names.find(is_other) {
        let other = quote_input(other);
        return Err(
            format!("This chain belongs to `{}`, and cannot name {other}.", owner.id).into()
        );
    }
    let kit = run_state::load_pinned_kit(cx, &owner.id).await?;
    let state = State::load(cx.host(), cx.site(), &owner.id, kit, target.page.take()).await?;
    Ok((target, state))
}

async fn resolve_existing_page<H: Authoring>(
    cx: &Context<H>,
    id_or_path: &str,
    pending: &[Proposed],
) -> Result<Target, ToolError> {
    let not_found_error = match load_block_page(cx, id_or_path).await {
        Ok((entity, page)) => {
            let path = Some(page.path.clone());
            let owner = Some(page.owner.clone());
            return Ok(Target { path, entity: Some(entity), page: Some(page), owner });
        }
        Err(not_found_error) => not_found_error,
    };
    // It may be a page whose creation is still pending.
    let path = normalize_path(id_or_path).unwrap_or_default();
    let mut pending_details = pending.iter().map(|proposal| &proposal.preview.details);
    let details = pending_details
        .find(|details| details["creates"] == true && details["page"]["path"] == path);
    let owner = details.ok_or(not_found_error)?["page"]["owner"].as_str().map(str::to_owned);
    Ok(Target { path: Some(path), owner, ..Target::default() })
}

/// Loads the newest revision of the page `id_or_path`.
pub(super) async fn load_block_page<H: Authoring>(
    cx: &Context<H>,
    id_or_path: &str,
) -> Result<(Entity, BlockPage), ToolError> {
    let entity = access::load_entity(cx, READ_DRAFTS, View::Latest, id_or_path).await?;
    access::require_permission(cx, READ_DRAFTS, &entity.id).await?;
    let page = cx.host().block_page(cx.site(), &entity).await?;
    let page = page.ok_or_else(|| format!("{} is not made of blocks.", quote_input(id_or_path)))?;
    Ok((entity, page))
}
