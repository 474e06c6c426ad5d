//! Rules that `Drafts` stores every value that it is given, and loses no other.

use site_agent_core::Host;
use site_agent_tools::cms::{Drafts, Entity, View, WriteError};

use super::values::count_variants;
use super::{CheckResult, Subject, Violation, ensure_no_problems};

pub(super) async fn create_and_update_store_every_field<H: Host + Drafts>(
    subject: &Subject<H>,
) -> CheckResult {
    let mut problems = Vec::new();
    for kind in subject.get_generator().await?.list_kinds() {
        problems.extend(check_content_type(subject, kind).await.err().map(|error| error.0));
    }
    ensure_no_problems(problems)
}

async fn check_content_type<H: Host + Drafts>(
    subject: &Subject<H>,
    kind: Option<&str>,
) -> CheckResult {
    let generator = subject.get_generator().await?;
    let content_type = kind.and_then(|kind| generator.schema.get_type(kind));
    let variant_count = content_type.map_or(1, |content_type| count_variants(&content_type.fields));
    for variant in 0..variant_count {
        let new_entity = generator.generate_full_entity(kind, variant)?;
        let write = subject.build_agent_write().await?;
        let mut entity = match subject.host.create(&write, &new_entity).await {
            Ok(receipt) => {
                let id = &receipt.entity().id;
                subject.ensure_created(View::Latest, "create", id, new_entity).await?
            }
            Err(WriteError::Rejected(reason)) => find_existing(subject, kind, &reason).await?,
            Err(error) => return Err(describe_failure("create", kind.unwrap_or("page"), &error)),
        };
        if generator.list_writable_fields(&entity).is_empty() {
            return Ok(());
        }
        // The second update restores what the first removed, such as a list's item.
        for _ in 0..2 {
            let edited = generator.change_all_fields(&entity, variant)?;
            let result = subject.host.update(&subject.build_agent_write().await?, &edited).await;
            result.map_err(|error| describe_failure("update", &edited.kind, &error))?;
            entity = subject.ensure_stored(View::Latest, "update", &edited).await?;
        }
    }
    Ok(())
}

/// Returns an unlocked entity of a `kind` whose creation was rejected for `reason`.
async fn find_existing<H: Host + Drafts>(
    subject: &Subject<H>,
    kind: Option<&str>,
    reason: &str,
) -> CheckResult<Entity> {
    let entities = &subject.get_generator().await?.entities;
    let existing = entities
        .iter()
        .find(|entity| !entity.locked && kind.is_none_or(|kind| entity.kind == kind));
    let Some(existing) = existing else {
        return Err(Violation(format!(
            "`create` rejected the type `{}` ({reason}), and the site has no unlocked entity of \
             that type to check instead",
            kind.unwrap_or("page")
        )));
    };
    subject.get_latest(&existing.id).await
}

fn describe_failure(method: &str, kind: &str, error: &WriteError) -> Violation {
    Violation(format!("`{method}` failed for valid values of the type `{kind}`: {error}"))
}

/// Only existing entities have undeclared and read-only values.
pub(super) async fn update_preserves_unchanged_values<H: Host + Drafts>(
    subject: &Subject<H>,
) -> CheckResult {
    let mut problems = Vec::new();
    for kind in subject.get_generator().await?.list_kinds() {
        problems.extend(check_existing_entities(subject, kind).await.err().map(|error| error.0));
    }
    ensure_no_problems(problems)
}

/// A host may reject the update of some entities of `kind`, but not of all of them.
async fn check_existing_entities<H: Host + Drafts>(
    subject: &Subject<H>,
    kind: Option<&str>,
) -> CheckResult {
    let generator = subject.get_generator().await?;
    let mut rejection = None;
    let mut is_checked = false;
    for entity in &generator.entities {
        let is_selected =
            kind.map_or(entity.id == subject.fixture.page, |kind| entity.kind == kind);
        if !is_selected || entity.locked || generator.list_writable_fields(entity).is_empty() {
            continue;
        }
        let entity = subject.get_latest(&entity.id).await?;
        let edited = match kind {
            Some(_) => generator.change_one_field(&generator.change_nested_text(&entity))?,
            // Without a schema, any standard field may default to the value of another.
            None => generator.change_all_fields(&entity, 0)?,
        };
        match subject.host.update(&subject.build_agent_write().await?, &edited).await {
            Ok(_) => {
                subject.ensure_stored(View::Latest, "update", &edited).await?;
                is_checked = true;
            }
            Err(error @ WriteError::Rejected(_)) => {
                rejection = Some(describe_failure("update", &entity.kind, &error));
            }
            Err(error) => return Err(describe_failure("update", &entity.kind, &error)),
        }
    }
    rejection.filter(|_| !is_checked).map_or(Ok(()), Err)
}
