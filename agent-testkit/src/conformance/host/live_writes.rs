//! Writes of a host with no drafts.

use futures_util::future::join;
use site_agent_core::Host;
use site_agent_tools::cms::{Entity, LiveWrites, Status, View, WriteError};

use super::values::count_variants;
use super::{CheckResult, Rule, Subject, Violation, ensure, generate_unique_word, rules};

pub(super) fn list_rules<H: Host + LiveWrites>() -> Vec<Rule<H>> {
    rules![
        save_entity_stores_every_field,
        save_entity_rejects_a_stale_entity,
        save_entity_rejects_a_taken_path,
    ]
}

/// Builds an entity beside the fixture's page, with a value in each writable field. A host with no
/// schema has no `kind`, and gets that page's.
async fn build_entity<H: Host + LiveWrites>(
    subject: &Subject<H>,
    kind: Option<&str>,
    variant: usize,
) -> CheckResult<Entity> {
    let page = subject.get_entity(View::Published, &subject.fixture.page).await?;
    let parent_path = page.path.trim_end_matches('/').rsplit_once('/').unwrap_or_default().0;
    let path = format!("{parent_path}/{}", generate_unique_word());
    let values = subject.get_generator().await?.generate_full_entity(kind, variant)?;
    let mut entity = Entity::new("", path, values.title, Status::Published, "");
    entity.kind = values.kind.unwrap_or(page.kind);
    entity.fields = values.fields;
    Ok(entity)
}

async fn build_default_entity<H: Host + LiveWrites>(subject: &Subject<H>) -> CheckResult<Entity> {
    let kind = subject.get_generator().await?.list_kinds().first().copied().flatten();
    build_entity(subject, kind, 0).await
}

/// Checks that the host has the values of `after`, which `save_entity` returned as `reported`.
async fn ensure_saved<H: Host + LiveWrites>(
    subject: &Subject<H>,
    after: &Entity,
    reported: &Entity,
) -> CheckResult<Entity> {
    let mut expected = after.clone();
    expected.id.clone_from(&reported.id);
    let stored = subject.ensure_stored(View::Published, "save_entity", &expected).await?;
    let found_by_path = subject.get_entity(View::Published, &after.path).await?;
    ensure(
        found_by_path.id == stored.id && reported.to_ref().revision == stored.to_ref().revision,
        format!("`save_entity` returned another id or revision than `get` of `{}`", after.path),
    )?;
    Ok(stored)
}

/// Saves `after`, and returns what `get` then finds.
async fn save_and_load<H: Host + LiveWrites>(
    subject: &Subject<H>,
    before: Option<&Entity>,
    after: &Entity,
) -> CheckResult<Entity> {
    let write = subject.build_admin_write().await?;
    ensure_saved(subject, after, &subject.host.save_entity(&write, before, after).await?).await
}

/// Returns `entity` with new values and no revision, as the tools pass an edit.
async fn build_edit<H: Host + LiveWrites>(
    subject: &Subject<H>,
    entity: &Entity,
    variant: usize,
) -> CheckResult<Entity> {
    let mut edited = subject.get_generator().await?.change_all_fields(entity, variant)?;
    edited.revision.clear();
    Ok(edited)
}

async fn save_entity_stores_every_field<H: Host + LiveWrites>(subject: &Subject<H>) -> CheckResult {
    let generator = subject.get_generator().await?;
    for kind in generator.list_kinds() {
        let content_type = kind.and_then(|kind| generator.schema.get_type(kind));
        for variant in 0..content_type.map_or(1, |known| count_variants(&known.fields)) {
            let new_entity = build_entity(subject, kind, variant).await?;
            let created = save_and_load(subject, None, &new_entity).await?;
            let edited = build_edit(subject, &created, variant).await?;
            save_and_load(subject, Some(&created), &edited).await?;
        }
    }
    Ok(())
}

async fn save_entity_rejects_a_stale_entity<H: Host + LiveWrites>(
    subject: &Subject<H>,
) -> CheckResult {
    let before = save_and_load(subject, None, &build_default_entity(subject).await?).await?;
    let first = build_edit(subject, &before, 0).await?;
    let second = build_edit(subject, &before, 0).await?;
    check_race(subject, Some(&before), [&first, &second], "from the same `before`").await
}

async fn save_entity_rejects_a_taken_path<H: Host + LiveWrites>(
    subject: &Subject<H>,
) -> CheckResult {
    let first = build_default_entity(subject).await?;
    let second = build_edit(subject, &first, 0).await?;
    check_race(subject, None, [&first, &second], "of a new entity at one path").await?;
    let entities = subject.list_entities(View::Latest).await?;
    let entity_count = entities.iter().filter(|entity| entity.path == first.path).count();
    ensure(entity_count == 1, format!("{entity_count} entities have the path `{}`", first.path))
}

/// Saves both `candidates` concurrently. Exactly one must be stored, and the other must be stale.
async fn check_race<H: Host + LiveWrites>(
    subject: &Subject<H>,
    before: Option<&Entity>,
    candidates: [&Entity; 2],
    description: &str,
) -> CheckResult {
    let save = async |after| {
        let write = subject.build_admin_write().await?;
        CheckResult::Ok(subject.host.save_entity(&write, before, after).await)
    };
    let (first, second) = join(save(candidates[0]), save(candidates[1])).await;
    let (winner, loser, saved) = match (first?, second?) {
        (Ok(saved), Err(_)) => (candidates[0], candidates[1], saved),
        (Err(_), Ok(saved)) => (candidates[1], candidates[0], saved),
        (Err(error), Err(_)) => return Err(error.into()),
        (Ok(_), Ok(_)) => return Err(Violation(format!("two saves {description} succeeded"))),
    };
    // The loser of the race may fail in any way, but its retry must not.
    let retry = save(loser).await?;
    ensure(
        matches!(retry, Err(WriteError::Stale)),
        format!("the second save {description} did not return `Stale`"),
    )?;
    ensure_saved(subject, winner, &saved).await.map(drop)
}
