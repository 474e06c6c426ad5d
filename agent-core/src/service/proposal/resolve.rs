//! Moves proposals to a final status, with the audit rows and notices that follow.

use std::sync::Arc;

use site_agent_tools::{Audience, Notice, ProposalId, ProposalStatus, SiteId, UserId};

use crate::domain::audit::AuditRow;
use crate::domain::delivery::Delivery;
use crate::domain::journal::AttemptedCall;
use crate::domain::origin::Origin;
use crate::domain::proposal::{Proposal, ProposalEnding, describe_proposal_status};
use crate::domain::run::Run;
use crate::domain::step::StepStatus;
use crate::domain::store_error::StoreError;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::engine::Engine;
use crate::store::{Change, Query, Tag};
use crate::util::clock::to_millis;
use crate::util::text::{truncate_chars, truncate_result};

/// How many of a scope's latest proposals are compared with each other.
const MAX_COMPARED_PROPOSALS: usize = 200;
const MAX_OUTPUT_BYTES: usize = 2_000;

/// Sets the final `status` of `proposal`, and returns the changes to commit. `revision` is its
/// record's current revision.
pub(crate) fn end_proposal(
    proposal: &mut Proposal,
    engine: &Engine,
    site: &SiteId,
    status: ProposalStatus,
    by: Option<&UserId>,
    revision: u64,
) -> Vec<Change> {
    proposal.ending.get_or_insert(ProposalEnding {
        at: engine.clock.now(),
        by: by.cloned(),
        run: None,
        effects: Vec::new(),
        output: None,
    });
    proposal.status = status;
    proposal.internal.delete_at =
        Some(engine.now_millis().saturating_add(to_millis(engine.limits.keep_runs)));
    let (event, outcome) = match status {
        ProposalStatus::Applied => ("proposal.accepted", StepStatus::Done),
        ProposalStatus::Declined => ("proposal.declined", StepStatus::Done),
        ProposalStatus::Expired => ("proposal.expired", StepStatus::Done),
        ProposalStatus::Superseded => ("proposal.superseded", StepStatus::Done),
        ProposalStatus::Cancelled => ("proposal.cancelled", StepStatus::Done),
        ProposalStatus::Stale => ("proposal.accepted", StepStatus::Refused),
        _ => ("proposal.accepted", StepStatus::Failed),
    };
    let row = build_proposal_audit_row(proposal, engine, by.unwrap_or(&"".into()), event);
    let mut changes =
        vec![proposal.replace(site, revision), AuditRow { outcome, ..row }.into_change(site)];
    if by.is_some_and(|by| *by != proposal.owner) {
        changes.push(build_proposal_notice(
            proposal,
            engine,
            site,
            "agent.proposal_decided",
            Audience::Person(proposal.owner.clone()),
            describe_proposal_status(status),
        ));
    }
    changes
}

/// Loads a scope's latest proposals, newest first, with their records' revisions. Any that has
/// expired, or that another proposal has ended, is committed as ended first, so the statuses are
/// current.
pub(crate) async fn load_scope_proposals(
    engine: &Engine,
    site: &SiteId,
    scope: Arc<str>,
) -> Result<Vec<(Proposal, u64)>, StoreError> {
    let site = site.clone();
    let tag = Some(Tag::Parent(scope));
    let query =
        Query { site, kind: Proposal::KIND, tag, before: None, limit: MAX_COMPARED_PROPOSALS };
    loop {
        let records = engine.repository.list_records(&query).await?;
        let decoded =
            records.iter().map(|record| Ok((Proposal::from_record(record)?, record.revision)));
        let mut proposals = decoded.collect::<Result<Vec<_>, StoreError>>()?;
        let mut changes = Vec::new();
        // Oldest first, so that a cancellation propagates along a dependency chain.
        for index in (0..proposals.len()).rev() {
            if let Some(status) =
                proposals[index].0.compute_final_status(&proposals, engine.clock.now())
            {
                let (proposal, revision) = &mut proposals[index];
                changes.extend(end_proposal(
                    proposal,
                    engine,
                    &query.site,
                    status,
                    None,
                    *revision,
                ));
                *revision += 1;
            }
        }
        if changes.is_empty() {
            return Ok(proposals);
        }
        match engine.repository.save(&changes).await {
            Err(StoreError::Conflict) => {}
            result => return result.map(|()| proposals),
        }
    }
}

/// Brings the status of a freshly loaded `proposal` up to date, and returns it with its revision.
pub(crate) async fn refresh_proposal(
    engine: &Engine,
    site: &SiteId,
    (mut proposal, revision): (Proposal, u64),
) -> Result<(Proposal, u64), StoreError> {
    if proposal.status != ProposalStatus::Pending {
        return Ok((proposal, revision));
    }
    let mut others = load_scope_proposals(engine, site, proposal.internal.scope.clone()).await?;
    if let Some(index) = others.iter().position(|(other, _)| other.id == proposal.id) {
        return Ok(others.swap_remove(index));
    }
    let Some(status) = proposal.compute_final_status(&others, engine.clock.now()) else {
        return Ok((proposal, revision));
    };
    engine
        .repository
        .save(&end_proposal(&mut proposal, engine, site, status, None, revision))
        .await?;
    Ok((proposal, revision + 1))
}

/// Builds the changes to commit when a `run` that accepted or edited the proposal `id` finishes.
pub(crate) async fn build_decision_changes(
    engine: &Engine,
    site: &SiteId,
    id: &ProposalId,
    run: &Run,
    attempted: Option<&AttemptedCall>,
) -> Result<Vec<Change>, StoreError> {
    let Some((mut proposal, revision)) =
        engine.repository.load_decodable::<Proposal>(site, id.as_str()).await?
    else {
        return Ok(Vec::new());
    };
    let by = run.people.last();
    // An admin's result or error may contain data that the owner may not read.
    let includes_owner = run.people.contains(&proposal.owner);
    proposal.problem = run.reason.as_ref().map(|reason| {
        if includes_owner {
            reason.message.clone()
        } else {
            "An admin tried to apply it, and was told why that did not work.".into()
        }
    });
    proposal.internal.is_untrusted =
        includes_owner && attempted.is_some_and(|call| call.outcome.is_untrusted);
    let status =
        attempted.and_then(|AttemptedCall { outcome, has_started }| match outcome.status {
            _ if matches!(run.origin, Origin::Edit(_)) => {
                outcome.proposal.as_ref().map(|_| ProposalStatus::Superseded)
            }
            _ if outcome.is_stale => Some(ProposalStatus::Stale),
            StepStatus::Done => Some(ProposalStatus::Applied),
            StepStatus::Failed | StepStatus::Unknown if *has_started => {
                Some(ProposalStatus::Failed)
            }
            _ => None,
        });
    // Nothing was changed, so it can still be accepted, edited or sent to an admin.
    let Some(status) = status else {
        proposal.status = ProposalStatus::Pending;
        return Ok(vec![proposal.replace(site, revision)]);
    };
    let visible_call = attempted.filter(|_| status == ProposalStatus::Applied && includes_owner);
    let output = visible_call.map(|call| {
        let mut output = call.outcome.output.content.clone();
        truncate_result(&mut output, MAX_OUTPUT_BYTES);
        output
    });
    proposal.ending = Some(ProposalEnding {
        at: engine.clock.now(),
        by: by.cloned(),
        run: Some(run.id.clone()),
        effects: run.result.effects.clone(),
        output,
    });
    Ok(end_proposal(&mut proposal, engine, site, status, by, revision))
}

pub(crate) fn build_proposal_audit_row(
    proposal: &Proposal,
    engine: &Engine,
    actor: &UserId,
    event: &str,
) -> AuditRow {
    AuditRow {
        agent: Some(proposal.agent.clone()),
        run: Some(proposal.run.clone()),
        tool: Some(proposal.tool.clone()),
        proposal: Some(proposal.id.clone()),
        ..engine.create_audit_row(actor, event, None)
    }
}

/// Builds the delivery of a notice about `proposal`. `text` follows the preview's title.
pub(crate) fn build_proposal_notice(
    proposal: &Proposal,
    engine: &Engine,
    site: &SiteId,
    event: &str,
    audience: Audience,
    text: &str,
) -> Change {
    let title = truncate_chars(&proposal.preview.title, 200);
    let notice = |id| {
        let mut notice = Notice::new(id, event, audience, format!("\"{title}\" {text}."));
        notice.proposal = Some(proposal.id.clone());
        notice
    };
    Delivery::notice(engine.clock.now(), notice).put(site)
}
