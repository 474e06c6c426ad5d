//! Reverts the effects of a finished run through the host.

use site_agent_tools::{Effect, RunId, Undo, Undone, UserId};

use crate::domain::audit::AuditRow;
use crate::domain::error::{Error, RefusedCode};
use crate::domain::run::Run;
use crate::domain::run_result::UndoItem;
use crate::domain::step::StepStatus;
use crate::repository::retry::{retry_on_conflict, retry_on_unavailable};
use crate::service::audit::record_refusal;
use crate::service::context::SiteContext;
use crate::service::run::access::get_run;
use crate::store::Expect;
use crate::util::text::truncate_chars;

pub(crate) async fn undo_run(
    site: &SiteContext,
    by: &UserId,
    id: &RunId,
) -> Result<Vec<UndoItem>, Error> {
    let SiteContext { engine, id: site_id } = site;
    let run = get_run(site, by, id).await?;
    if !run.status.is_finished() {
        return Err(Error::refused(
            RefusedCode::RunUnfinished,
            "the run is under way; stop it first",
        ));
    }
    if let Some(parent) = &run.parent {
        return Err(Error::refused(
            RefusedCode::ChildRun,
            format!("the run is part of `{parent}`; undo that"),
        ));
    }
    let missing_permission = engine
        .host
        .query(
            "Host::authorize",
            engine.host.find_missing_permission(&run.internal.write_permissions, site_id, by),
        )
        .await;
    if let Some(permission) = missing_permission.map_err(Error::Host)? {
        record_refusal(site, by.as_str(), build_undo_audit_row(site, by, &run, None)).await?;
        return Err(Error::Forbidden(permission));
    }

    let mut items = Vec::new();
    for (index, effects) in group_effects_by_entity(&run.result.effects).into_iter().enumerate() {
        let comment = effects.first().and_then(get_comment_id).cloned();
        let key = format!("undo:{id}:{index}");
        let Some(undo) = Undo::new(by.clone(), id.clone(), key, effects) else { continue };
        if let Some(reversed_item) =
            run.undone.get(items.len()).filter(|item| item.outcome == Undone::Reversed)
        {
            items.push(reversed_item.clone());
            continue;
        }
        let outcome =
            engine.host.call("Host::undo", engine.host.undo(site_id, &undo)).await.unwrap_or_else(
                |error| {
                    let cause = truncate_chars(&engine.secrets.to_masked(error.to_string()), 500);
                    Undone::Cannot(format!("the host failed: {cause}"))
                },
            );
        let mut row = build_undo_audit_row(site, by, &run, Some(&undo.entity.id));
        if outcome != Undone::Reversed {
            row.outcome = StepStatus::Failed;
        }
        // Each row is committed immediately, so a crash leaves at most one change unaudited.
        let changes = [row.into_change(site_id)];
        retry_on_unavailable(|| engine.repository.save(&changes)).await?;
        items.push(UndoItem { entity: undo.entity, comment, outcome });
    }
    retry_on_conflict(|| retry_on_unavailable(|| save_outcomes(site, id, items.clone()))).await
}

/// Stores `items` in the run `id`, and returns what was stored. An item that a concurrent undo has
/// reversed stays reversed.
async fn save_outcomes(
    site: &SiteContext,
    id: &RunId,
    mut items: Vec<UndoItem>,
) -> Result<Vec<UndoItem>, Error> {
    let repository = &site.engine.repository;
    let (mut run, revision) = repository.load_required::<Run>(&site.id, id.as_str()).await?;
    for (item, stored_item) in items.iter_mut().zip(&run.undone) {
        if stored_item.outcome == Undone::Reversed {
            item.outcome = Undone::Reversed;
        }
    }
    run.undone = items;
    let mut changes = Vec::new();
    run.push_changes(&site.id, Expect::Revision(revision), &mut changes);
    repository.save(&changes).await?;
    Ok(run.undone)
}

/// Groups `effects` by entity, with each comment in its own group. The most recently changed group
/// comes first, and each group is in chronological order.
fn group_effects_by_entity(effects: &[Effect]) -> Vec<Vec<Effect>> {
    // A setting may have the same id as a page.
    fn get_group_key(effect: &Effect) -> (Option<&String>, Option<&String>, bool) {
        (
            effect.entity().map(|entity| &entity.id),
            get_comment_id(effect),
            matches!(effect, Effect::Changed(_)),
        )
    }
    let mut groups = Vec::<Vec<Effect>>::new();
    let mut group_indexes = std::collections::HashMap::new();
    for effect in effects.iter().rev() {
        let index = *group_indexes.entry(get_group_key(effect)).or_insert(groups.len());
        groups.resize(groups.len().max(index + 1), Vec::new());
        groups[index].push(effect.clone());
    }
    groups.iter_mut().for_each(|group| group.reverse());
    groups
}

fn get_comment_id(effect: &Effect) -> Option<&String> {
    if let Effect::Commented { comment, .. } = effect { Some(comment) } else { None }
}

fn build_undo_audit_row(
    site: &SiteContext,
    by: &UserId,
    run: &Run,
    entity: Option<&str>,
) -> AuditRow {
    let row = site.engine.create_audit_row(by, "run.undone", entity);
    AuditRow { agent: Some(run.agent.clone()), run: Some(run.id.clone()), ..row }
}
