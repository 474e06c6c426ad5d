//! Resolves a call against the current site state and the thread's pending proposals.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::run_state;
use super::target::resolve_target;
use crate::authoring::host::Authoring;
use crate::authoring::media::Wanted;
use crate::authoring::operation::Operation;
use crate::authoring::plan::Plan;
use crate::authoring::plan::apply::PlanResult;
use crate::authoring::plan::state::State;
use crate::cms::access;
use crate::cms::entity::Status;
use crate::cms::paging::measure_json_bytes;
use crate::cms::tools::idempotency;
use crate::cms::unsubmitted::UnsubmittedWork;
use crate::cms::validation::{ValidationErrors, quote_input};
use crate::cms::write::WriteError;
use crate::coerce::parse_coerced;
use crate::context::Context;
use crate::error::ToolError;
use crate::id::ProposalId;
use crate::permission::{self, CREATE, UPDATE};
use crate::preview::{ProposalStatus, Proposed};

pub(super) const PROPOSE_TOOL_NAME: &str = "propose_page_changes";
const MAX_BYTES: usize = 512 * 1024;

/// Build one new page as a draft, or propose changes to one existing page. A new page is saved at
/// once; anything else waits for an editor. Nothing goes live.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ProposeArgs {
    #[schemars(with = "Vec<Operation>")]
    pub operations: Vec<Value>,
}

/// A validated list of operations, and its result.
pub(super) struct Chain {
    pub operations: Vec<Operation>,
    pub before: State,
    pub result: PlanResult,
    pub plan: Plan,
    /// The pending proposals that it builds on.
    pub depends_on: Vec<ProposalId>,
    /// The target of the chain: a page, or an owner's block types.
    pub topic: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Rendering the result, which may be the unchanged page.
    View,
    Propose,
    /// Saving. Pending proposals are ignored.
    Apply,
}

impl Chain {
    pub(super) async fn resolve<H: Authoring>(
        cx: &Context<H>,
        raw_operations: Vec<Value>,
        purpose: Purpose,
    ) -> Result<Self, ToolError> {
        if measure_json_bytes(&raw_operations)? > MAX_BYTES {
            return Err("The operations are larger than 512 KiB. Build a smaller page.".into());
        }
        let operations = Operation::parse_all(raw_operations)?;
        let mut pending =
            if purpose == Purpose::Apply { Vec::new() } else { cx.proposals().await? };
        pending.retain(|proposal| {
            proposal.tool == PROPOSE_TOOL_NAME && proposal.status == ProposalStatus::Pending
        });
        pending.reverse();

        let (target, mut before) = resolve_target(cx, &operations, &pending).await?;
        let topic = match &target.path {
            Some(path) => format!("page {path}"),
            None => format!("types of {}", before.owner),
        };
        let subject = build_subject(&topic, &operations, &before);
        pending.retain(|proposal| proposal.preview.details["topic"] == topic);
        let mut depends_on = Vec::new();
        let mut skipped_ids = Vec::new();
        for Proposed { id, arguments, preview, .. } in pending {
            let is_applicable = (purpose == Purpose::View && is_ensure_draft_only(&operations)
                || !creates_page(&operations) && preview.subject.as_ref() != Some(&subject))
                && !preview.depends_on.iter().any(|other| skipped_ids.contains(other));
            let replayed = if is_applicable {
                replay_proposal(cx, &mut before, &arguments).await
            } else {
                None
            };
            match replayed.filter(|result| preview.revision.as_ref() == Some(&result.revision)) {
                Some(result) => {
                    before = result.state;
                    depends_on.push(id);
                }
                None => skipped_ids.push(id),
            }
        }

        load_usage(cx, &mut before, &operations).await?;
        let result = before.apply_operations(&operations)?;
        let plan = Plan {
            owner: before.owner.clone(),
            base: target.entity,
            page: result.state.page.clone().filter(|_| target.path.is_some()),
            block_types: result.block_types.clone(),
            media: result.state.list_used_media(),
        };
        let chain = Self { operations, before, result, plan, depends_on, topic };
        if purpose != Purpose::View {
            chain.check_permissions(cx).await?;
            chain.check_has_changes()?;
        }
        if purpose == Purpose::Propose && cx.approved().is_none() {
            chain.check_truncated_fields(run_state::get_max_field_bytes(cx))?;
        }
        chain.check_with_host(cx).await?;
        if let Some(page) = chain.plan.page.as_ref().filter(|_| purpose != Purpose::View)
            && chain.creates_page()
        {
            run_state::claim_new_page(cx, &page.path)?;
        }
        Ok(chain)
    }

    pub(super) fn creates_page(&self) -> bool {
        creates_page(&self.operations)
    }

    /// Only a chain that changes nothing that already exists is applied without approval.
    pub(super) fn needs_approval(&self) -> bool {
        !self.creates_page() || self.plan.block_types.iter().any(|change| change.before.is_some())
    }

    pub(super) fn find_unsubmitted_work<H>(&self, cx: &Context<H>) -> Option<UnsubmittedWork> {
        UnsubmittedWork::find(cx, self.plan.base.as_ref()?)
    }

    pub(super) fn format_subject(&self) -> String {
        build_subject(&self.topic, &self.operations, &self.before)
    }

    async fn check_permissions<H>(&self, cx: &Context<H>) -> Result<(), ToolError> {
        match (&self.plan.base, &self.plan.page) {
            (Some(entity), _) if entity.locked => {
                return Err(idempotency::map_write_error(WriteError::Locked));
            }
            (Some(entity), _) => access::require_permission(cx, UPDATE, &entity.id).await?,
            (None, Some(page)) => access::require_permission(cx, CREATE, &page.path).await?,
            (None, None) => {}
        }
        if !self.plan.block_types.is_empty() {
            access::require_permission(cx, permission::BLOCK_TYPES, &self.plan.owner).await?;
        }
        Ok(())
    }

    fn check_has_changes(&self) -> Result<(), ToolError> {
        let is_published =
            self.plan.base.as_ref().is_some_and(|page| page.status == Status::Published);
        let makes_draft = is_published
            && self.depends_on.is_empty()
            && self
                .operations
                .iter()
                .any(|operation| matches!(operation, Operation::EnsureDraft(_)));
        if self.before.page == self.plan.page && self.plan.block_types.is_empty() && !makes_draft {
            return Err("The operations change nothing, so nothing was saved or proposed.".into());
        }
        Ok(())
    }

    /// Rejects changes to fields above `max_field_bytes`: the model cannot have read them in full,
    /// so a rewrite would lose text.
    fn check_truncated_fields(&self, max_field_bytes: usize) -> Result<(), ToolError> {
        let mut errors = ValidationErrors::default();
        let after = self.plan.page.iter().flat_map(|page| page.layout.modules());
        let after: HashMap<_, _> = after.map(|module| (&module.id, &module.content)).collect();
        for old in self.before.page.iter().flat_map(|page| page.layout.modules()) {
            for (name, value) in &old.content {
                let new_value = after.get(&old.id).and_then(|content| content.get(name));
                if new_value != Some(value) && measure_json_bytes(value)? > max_field_bytes {
                    let message = "it is too long for you to read whole, so only a person can \
                                rewrite it. You can add a module beside it";
                    errors.add(format_args!("module {}.{name}", old.id), message);
                }
            }
        }
        errors.finish()
    }

    async fn check_with_host<H: Authoring>(&self, cx: &Context<H>) -> Result<(), ToolError> {
        let mut errors = ValidationErrors::default();
        let referenced = &self.result.referenced_media;
        if !referenced.is_empty() {
            let ids: Vec<_> = referenced.keys().map(String::as_str).collect();
            let found = cx.host().media(cx.site(), &self.plan.owner, Wanted::Ids(&ids)).await?;
            let found: BTreeSet<_> = found.iter().map(|media| &media.id).collect();
            for (id, location) in referenced.iter().filter(|(id, _)| !found.contains(id)) {
                let id = quote_input(id);
                errors.add(
                    location,
                    format!("the owner has no picture {id}. Use an id from list_media"),
                );
            }
        }
        for message in cx.host().validate(cx.site(), &self.plan).await? {
            errors.add("the site", message.trim_end_matches('.'));
        }
        errors.finish()
    }
}

fn creates_page(operations: &[Operation]) -> bool {
    operations.iter().any(|operation| matches!(operation, Operation::CreatePage(_)))
}

fn is_ensure_draft_only(operations: &[Operation]) -> bool {
    matches!(operations, [Operation::EnsureDraft(_)])
}

/// Two proposals have the same subject if they rewrite the same parts, or create the same page.
fn build_subject(topic: &str, operations: &[Operation], state: &State) -> String {
    let parts = operations.iter().filter_map(|operation| match operation {
        _ if creates_page(operations) => Some("new".into()),
        Operation::EnsureDraft(_) => None,
        Operation::UpdateBlockContent(update) => Some(format!("module {}", update.module.trim())),
        // On a page, a new type only serves the layout that comes with it.
        Operation::CreateBlockSchema(_) if topic.starts_with("page") => None,
        Operation::CreateBlockSchema(create) => Some(create.alias.trim().to_owned()),
        operation => Some(operation.get_changed_type().unwrap_or(operation.name()).to_owned()),
    });
    let parts = Vec::from_iter(BTreeSet::from_iter(parts));
    format!("{topic} ({}): {}", state.owner, parts.join(", "))
}

async fn replay_proposal<H: Authoring>(
    cx: &Context<H>,
    state: &mut State,
    arguments: &str,
) -> Option<PlanResult> {
    let changes: ProposeArgs = parse_coerced(arguments).ok()?;
    let operations = Operation::parse_all(changes.operations).ok()?;
    load_usage(cx, state, &operations).await.ok()?;
    state.apply_operations(&operations).ok()
}

async fn load_usage<H: Authoring>(
    cx: &Context<H>,
    state: &mut State,
    operations: &[Operation],
) -> Result<(), ToolError> {
    for id in operations.iter().filter_map(Operation::get_changed_type) {
        if state.palette.contains_key(id) {
            state.usage.insert(id.to_owned(), cx.host().block_usage(cx.site(), id).await?);
        }
    }
    Ok(())
}
