//! Makes a write idempotent without a receipt, by reading the changed fields back.

use serde::{Deserialize, Serialize};

use crate::cms::access::load_unchecked;
use crate::cms::content::{Content, View};
use crate::cms::entity::Entity;
use crate::cms::paging::truncate_text;
use crate::cms::revision::compute_digest;
use crate::cms::tools::idempotency::{WriteOutput, map_write_error};
use crate::cms::values::node::parse_field;
use crate::cms::values::references::Referents;
use crate::cms::values::rows::RowRenderer;
use crate::cms::write::{LiveWrites, Write};
use crate::context::Context;
use crate::effect::Effect;
use crate::error::ToolError;
use crate::preview::Preview;

const NOTE_KEY: &str = "live_write";

/// What an accepted call changes. It holds no content.
///
/// The preview of the accepted call notes it, and core journals that note in the commit that
/// precedes the write. So a retry has it even if the old values are gone.
#[derive(Serialize, Deserialize)]
pub(super) struct WriteIntent {
    /// The entity's id, or the path of a new one.
    target: String,
    field_names: Vec<String>,
    /// The [digest](compute_value_digest) of the old values. `None` for a new entity.
    old_digest: Option<String>,
    new_digest: String,
    /// The [digest](compute_rendered_digest) of the new values as a reader sees them. `None` if
    /// the old values have the same one, as when only markup changes.
    rendered_digest: Option<String>,
}

/// What the host has at the target of a [`WriteIntent`].
enum StoredState {
    Old(Option<Entity>),
    New(Entity),
    Conflict,
}

impl WriteIntent {
    /// Ties `preview` to this exact change. If the call is accepted, also notes its intent.
    pub(super) async fn bind_preview<H: Content>(
        cx: &Context<H>,
        preview: Preview,
        before: Option<&Entity>,
        after: &Entity,
    ) -> Result<Preview, ToolError> {
        let field_names = list_changed_fields(before, after);
        let new_digest = compute_value_digest(after, &field_names);
        let target = before.map_or(&after.path, |before| &before.id).clone();
        let old_revision = before.map_or("", |before| &before.revision);
        let preview = preview.revision(compute_digest([&target, old_revision, &new_digest]));
        if cx.approved().is_none() {
            return Ok(preview);
        }
        let mut rendered_digest = Some(compute_rendered_digest(cx, after, &field_names).await?);
        if let Some(before) = before {
            let old_rendered_digest = compute_rendered_digest(cx, before, &field_names).await?;
            rendered_digest.take_if(|digest| *digest == old_rendered_digest);
        }
        let old_digest = before.map(|before| compute_value_digest(before, &field_names));
        let intent = Self { target, field_names, old_digest, new_digest, rendered_digest };
        cx.note(NOTE_KEY, serde_json::to_value(intent)?);
        Ok(preview)
    }

    /// Saves the accepted change unless the host already has it. `plan` receives the stored entity,
    /// if any, and returns what to save.
    pub(super) async fn apply<H: LiveWrites, F>(
        cx: &Context<H>,
        plan: impl FnOnce(Option<Entity>) -> F,
    ) -> Result<WriteOutput, ToolError>
    where
        F: Future<Output = Result<Entity, ToolError>>,
    {
        let note = cx.noted(NOTE_KEY).filter(|_| cx.approved().is_some());
        let note = note.ok_or_else(|| ToolError::refused("A person must accept this change."))?;
        let intent: Self = serde_json::from_value(note).map_err(ToolError::outcome_unknown)?;
        let before = match intent.read_back(cx).await? {
            StoredState::Old(before) => before,
            StoredState::New(saved) => return Ok(report_saved(cx, &saved)),
            StoredState::Conflict => return Err(build_conflict_error()),
        };
        let attempt = async {
            let after = plan(before.clone()).await?;
            intent.save(cx, before.as_ref(), after).await
        };
        match attempt.await {
            Ok(saved) => Ok(report_saved(cx, &saved)),
            Err(error) if error.is_outcome_unknown() => Err(error),
            // An earlier try that was still in flight may have won the race.
            Err(refusal) => match intent.read_back(cx).await? {
                StoredState::New(saved) => Ok(report_saved(cx, &saved)),
                StoredState::Old(_) | StoredState::Conflict => Err(refusal),
            },
        }
    }

    async fn save<H: LiveWrites>(
        &self,
        cx: &Context<H>,
        before: Option<&Entity>,
        mut after: Entity,
    ) -> Result<Entity, ToolError> {
        if compute_value_digest(&after, &list_changed_fields(before, &after)) != self.new_digest {
            return Err(build_conflict_error());
        }
        // A host that stores `after` whole must not keep the hash of the old content.
        after.revision.clear();
        let task = cx.task_name().map(|task| format!(" for task {task}")).unwrap_or_default();
        let write =
            Write { note: format!("Proposed by {}{task}", cx.agent_name()), ..Write::of(cx)? };
        cx.host().save_entity(&write, before, &after).await.map_err(map_write_error)
    }

    /// An earlier try may have saved the change, so any error leaves the outcome unknown.
    async fn read_back<H: Content>(&self, cx: &Context<H>) -> Result<StoredState, ToolError> {
        self.load_state(cx).await.map_err(|error| ToolError::outcome_unknown(error.message()))
    }

    async fn load_state<H: Content>(&self, cx: &Context<H>) -> Result<StoredState, ToolError> {
        let Some(mut stored) = load_unchecked(cx, View::Latest, &self.target).await? else {
            let is_creation = self.old_digest.is_none();
            return Ok(if is_creation { StoredState::Old(None) } else { StoredState::Conflict });
        };
        stored.attach_schema(&cx.host().schema(cx.site()).await?);
        let digest = compute_value_digest(&stored, &self.field_names);
        if self.old_digest.as_ref() == Some(&digest) {
            return Ok(StoredState::Old(Some(stored)));
        }
        let is_saved = digest == self.new_digest
            || Some(compute_rendered_digest(cx, &stored, &self.field_names).await?)
                == self.rendered_digest;
        Ok(if is_saved { StoredState::New(stored) } else { StoredState::Conflict })
    }
}

fn list_changed_fields(before: Option<&Entity>, after: &Entity) -> Vec<String> {
    let is_changed =
        |(name, text): &(&str, &str)| before.map_or("", |before| before.text(name)) != *text;
    after.list_texts().filter(is_changed).map(|(name, _)| name.to_owned()).collect()
}

/// Hashes the exact values of `field_names`, and whether visitors see them.
fn compute_value_digest(entity: &Entity, field_names: &[String]) -> String {
    let values = field_names.iter().flat_map(|name| [name, entity.text(name)]);
    compute_digest(values.chain(entity.is_published().then_some("published")))
}

/// Hashes the values of `field_names` as a preview shows them, without whitespace. It is the same
/// after a host has normalized markup, JSON, block ids or a time's offset.
async fn compute_rendered_digest<H: Content>(
    cx: &Context<H>,
    entity: &Entity,
    field_names: &[String],
) -> Result<String, ToolError> {
    let referents = Referents::load(cx, &[entity], Vec::new()).await?;
    let renderer = RowRenderer { referents: &referents, zone: &cx.facts().zone };
    let render_field = |name: &String| {
        let rows = parse_field(entity, name).map(|field| renderer.render_field(&field));
        let texts = rows.iter().flatten().map(|row| String::from_iter(row.text.split_whitespace()));
        let mut texts = Vec::from_iter(texts);
        // A database may reorder the keys of a JSON object.
        texts.sort_unstable();
        compute_digest(texts)
    };
    Ok(compute_digest(field_names.iter().map(render_field)))
}

fn build_conflict_error() -> ToolError {
    ToolError::stale(
        "The entity changed while this was being applied, and now has neither the old nor the \
         proposed values. It was left as it is, and may hold a part of this change. Read it again.",
    )
}

fn report_saved<H>(cx: &Context<H>, saved: &Entity) -> WriteOutput {
    let (verb, effect) = if saved.is_published() {
        ("Publishing", Effect::Published(saved.to_ref()))
    } else {
        ("Saving", Effect::Changed(saved.to_ref()))
    };
    cx.label(format!("{verb} “{}”", truncate_text(&saved.title)));
    cx.report(effect);
    cx.vouch();
    WriteOutput::new(saved.to_ref(), saved.status)
}
