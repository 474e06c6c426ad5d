//! Rules of `Drafts` and `Receipts`.

use futures_util::future::join;
use site_agent_core::Host;
use site_agent_tools::cms::{Drafts, Entity, Receipt, Status, View, Write, WriteError};

use super::round_trip::{create_and_update_store_every_field, update_preserves_unchanged_values};
use super::{CheckResult, Rule, Subject, Violation, ensure, rules};

pub(super) fn list_rules<H: Host + Drafts>() -> Vec<Rule<H>> {
    rules![
        update_preserves_unchanged_values,
        create_and_update_store_every_field,
        create_does_not_publish,
        update_leaves_the_published_page_unchanged,
        create_and_update_are_idempotent,
        update_rejects_a_stale_revision,
        update_rejects_a_locked_page,
        receipt_names_the_saved_revision,
        unsubmitted_work_of_a_person_is_recognizable,
    ]
}

pub(super) fn ensure_stale(result: Result<Receipt, WriteError>, method: &str) -> CheckResult {
    match result {
        Err(WriteError::Stale) => Ok(()),
        other => Err(Violation(format!(
            "{method} ignored the revision: it returned {other:?}, not `Stale`"
        ))),
    }
}

impl<H: Host + Drafts> Subject<H> {
    /// Creates an entity of the first content type that the host accepts, and returns its receipt.
    async fn create_entity(&self) -> CheckResult<Receipt> {
        let generator = self.get_generator().await?;
        let mut reasons = Vec::new();
        for kind in generator.list_kinds() {
            let new_entity = match generator.generate_minimal_entity(kind) {
                Ok(new_entity) => new_entity,
                Err(Violation(reason)) => {
                    reasons.push(reason);
                    continue;
                }
            };
            match self.host.create(&self.build_agent_write().await?, &new_entity).await {
                Err(WriteError::Rejected(reason)) => reasons.push(reason),
                result => return Ok(result?),
            }
        }
        Err(Violation(format!("`create` accepts no content type: {}", reasons.join("; "))))
    }

    pub(super) async fn create_draft(&self) -> CheckResult<Entity> {
        self.get_latest(&self.create_entity().await?.entity().id).await
    }

    pub(super) async fn build_edit(&self, entity: &Entity) -> CheckResult<Entity> {
        self.get_generator().await?.change_one_field(entity)
    }

    /// Saves an edit of the latest revision of `id`.
    pub(super) async fn save_edit(&self, write: &Write, id: &str) -> CheckResult<Receipt> {
        let edited = self.build_edit(&self.get_latest(id).await?).await?;
        Ok(self.host.update(write, &edited).await?)
    }
}

async fn create_does_not_publish<H: Host + Drafts>(subject: &Subject<H>) -> CheckResult {
    let draft = subject.create_draft().await?;
    let is_hidden =
        draft.status != Status::Published && subject.read_published(&draft.id).await?.is_empty();
    ensure(is_hidden, "visitors can see what `create` saved")
}

async fn update_leaves_the_published_page_unchanged<H: Host + Drafts>(
    subject: &Subject<H>,
) -> CheckResult {
    let id = &subject.fixture.page;
    let found = subject.get_latest(id).await?.id;
    ensure(found == *id, format!("the fixture's page must be the id `{found}`, not `{id}`"))?;
    let before = subject.read_published(id).await?;
    ensure(
        before.len() == 3,
        "`list`, `get` and `get_each` do not each give the fixture's page once",
    )?;
    let generator = subject.get_generator().await?;
    let page = subject.get_latest(id).await?;
    let draft = generator.change_most_fields(&page)?;
    subject.host.update(&subject.build_agent_write().await?, &draft).await?;
    ensure(subject.read_published(id).await? == before, "a draft changed the published page")?;
    let saved = subject.get_latest(id).await?;
    ensure(
        saved.revision != page.revision && saved.status != Status::Published,
        "`update` did not save the change as a draft",
    )
}

async fn create_and_update_are_idempotent<H: Host + Drafts>(subject: &Subject<H>) -> CheckResult {
    let write = subject.build_agent_write().await?;
    let generator = subject.get_generator().await?;
    let accepted_kind = subject.create_draft().await?.kind;
    let kind = generator.schema.get_type(&accepted_kind).map(|content_type| &*content_type.name);
    let entity_form = generator.generate_minimal_entity(kind)?;
    // The title is empty if the host derives it.
    let count_matches = |entities: Vec<Entity>| {
        let title = &entity_form.title;
        entities.iter().filter(|entity| title.is_empty() || entity.title == *title).count()
    };
    let previous_count = count_matches(subject.list_entities(View::Latest).await?);
    let (first_result, racing_result) =
        join(subject.host.create(&write, &entity_form), subject.host.create(&write, &entity_form))
            .await;
    let retried_receipt =
        subject.retry_write(&write, subject.host.create(&write, &entity_form)).await?;
    let retried_receipt =
        retried_receipt.ok_or_else(|| Violation("`create` failed, and left no receipt".into()))?;
    let entities = subject.list_entities(View::Latest).await?;
    let page_count = count_matches(entities).saturating_sub(previous_count);
    ensure(
        page_count == 1,
        format!("`create` ignored the idempotency key, and made {page_count} pages"),
    )?;
    // The loser of a race may fail, since the library then looks up the receipt.
    ensure(
        [first_result, racing_result].iter().flatten().all(|receipt| *receipt == retried_receipt),
        "`create` returned different receipts for one idempotency key",
    )?;
    let stored = subject.host.receipt(subject.site(), &write.idempotency.key).await?;
    ensure(stored.as_ref() == Some(&retried_receipt), "`receipt` does not give the key's receipt")?;

    let write = subject.build_agent_write().await?;
    let draft =
        subject.build_edit(&subject.get_latest(&retried_receipt.entity().id).await?).await?;
    let first_receipt = subject.host.update(&write, &draft).await?;
    let revision = subject.get_latest(&draft.id).await?.revision;
    let retried_receipt = subject.retry_write(&write, subject.host.update(&write, &draft)).await?;
    let is_idempotent = retried_receipt == Some(first_receipt)
        && subject.get_latest(&draft.id).await?.revision == revision;
    ensure(is_idempotent, "`update` ignored the idempotency key")
}

async fn update_rejects_a_stale_revision<H: Host + Drafts>(subject: &Subject<H>) -> CheckResult {
    let base = subject.create_draft().await?;
    let writes = [subject.build_agent_write().await?, subject.build_agent_write().await?];
    let edits = [subject.build_edit(&base).await?, subject.build_edit(&base).await?];
    let (first_result, second_result) = join(
        subject.host.update(&writes[0], &edits[0]),
        subject.host.update(&writes[1], &edits[1]),
    )
    .await;
    ensure(
        first_result.is_ok() != second_result.is_ok(),
        "`update` ignored the revision: of two edits at once, one must win",
    )?;
    ensure_stale(
        subject
            .host
            .update(&subject.build_agent_write().await?, &subject.build_edit(&base).await?)
            .await,
        "`update`",
    )
}

/// A run submits only the revision that its receipt names.
async fn receipt_names_the_saved_revision<H: Host + Drafts>(subject: &Subject<H>) -> CheckResult {
    let created = subject.create_entity().await?;
    let draft = subject.get_latest(&created.entity().id).await?;
    let updated = subject
        .host
        .update(&subject.build_agent_write().await?, &subject.build_edit(&draft).await?)
        .await?;
    let edited_draft = subject.get_latest(&draft.id).await?;
    for (method, receipt, saved) in [("create", created, draft), ("update", updated, edited_draft)]
    {
        let actual = &receipt.entity().revision;
        let expected = &saved.revision;
        ensure(
            actual.as_ref() == Some(expected),
            format!(
                "the receipt of `{method}` has the revision {actual:?}, and `get` has {expected:?}"
            ),
        )?;
    }
    Ok(())
}

/// The tools recognize a person's work by `Entity::unsubmitted_by` or, without that, by the status.
async fn unsubmitted_work_of_a_person_is_recognizable<H: Host + Drafts>(
    subject: &Subject<H>,
) -> CheckResult {
    let agent_draft = subject.create_draft().await?;
    let authors = agent_draft.unsubmitted_by.as_deref().unwrap_or_default();
    ensure(authors.is_empty(), format!("`unsubmitted_by` of an agent's draft is {authors:?}"))?;

    let mut draft = agent_draft;
    // The person's text is still in the draft after an agent's revision on top of it.
    for (last_writer, write) in [
        ("a person", subject.build_admin_write().await?),
        ("an agent", subject.build_agent_write().await?),
    ] {
        subject.host.update(&write, &subject.build_edit(&draft).await?).await?;
        draft = subject.get_latest(&draft.id).await?;
        let is_recognizable = match &draft.unsubmitted_by {
            Some(authors) => authors.iter().any(|author| author.id == subject.fixture.admin),
            None => draft.status == Status::Draft,
        };
        ensure(
            is_recognizable,
            format!(
                "a person's unsubmitted work is not recognizable after {last_writer} saved the \
                 draft: `unsubmitted_by` is {:?} and `status` is {:?}",
                draft.unsubmitted_by, draft.status
            ),
        )?;
    }
    Ok(())
}

async fn update_rejects_a_locked_page<H: Host + Drafts>(subject: &Subject<H>) -> CheckResult {
    let Some(id) = &subject.fixture.locked_page else { return Ok(()) };
    let mut draft = subject.build_edit(&subject.get_latest(id).await?).await?;
    ensure(draft.locked, "`get` returns `locked: false` for `Fixture::locked_page`")?;
    // Simulates a read that happened just before the page was locked.
    draft.locked = false;
    let result = subject.host.update(&subject.build_agent_write().await?, &draft).await;
    ensure(
        matches!(result, Err(WriteError::Locked)),
        format!("`update` gave {result:?}, not `Locked`"),
    )
}
