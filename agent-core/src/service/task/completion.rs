//! Builds the report, deliveries and task updates that are committed with a task run's result.

use std::collections::HashSet;

use site_agent_tools::{Audience, Findings, Notice, SiteFacts, SiteId, UserId};

use crate::domain::agent::{Access, Agent};
use crate::domain::baseline::Baseline;
use crate::domain::builtin::SEND_RESULTS_ACTION;
use crate::domain::chunk::ChunkBatch;
use crate::domain::comparison::Comparison;
use crate::domain::delivery::Delivery;
use crate::domain::dismissal::DismissalIndex;
use crate::domain::error::Error;
use crate::domain::permission_set::PermissionSet;
use crate::domain::reason::{Cause, Reason};
use crate::domain::recipients::Recipients;
use crate::domain::run::Run;
use crate::domain::run_status::RunStatus;
use crate::domain::store_error::StoreError;
use crate::domain::task::{LastRun, Task};
use crate::domain::task_form::{ResultKind, SendWhen};
use crate::repository::records::task::BaselineRecord;
use crate::repository::retry::retry_on_unavailable;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::engine::Engine;
use crate::runtime::policy::Policy;
use crate::service::outbox::reports::build_report_deliveries;
use crate::service::task::report::render_report;
use crate::store::Change;
use crate::util::markdown::sanitize_markdown;

const MAX_CONSECUTIVE_FAILURES: u32 = 3;

/// What a task's run produced, in addition to its `RunResult`.
pub(crate) struct TaskOutput<'a> {
    pub findings: &'a [Findings],
    /// The index with which `findings` were filtered.
    pub dismissals: &'a DismissalIndex,
    /// The model's argument to `send_report`.
    pub sent_text: Option<&'a str>,
}

/// Writes the report into a finished `run`, adds the new baseline's chunks to `chunks`, and returns
/// the other changes to commit. `read_permissions` are the permissions that a recipient of the
/// report needs.
pub(crate) async fn complete_task_run(
    engine: &Engine,
    site: &SiteId,
    facts: &SiteFacts,
    run: &mut Run,
    TaskOutput { findings, dismissals, sent_text }: TaskOutput<'_>,
    read_permissions: &mut PermissionSet,
    chunks: &mut ChunkBatch,
) -> Result<Vec<Change>, StoreError> {
    let Some(task_run) = run.task.clone() else { return Ok(Vec::new()) };
    let mut baseline = engine.repository.load_baseline(site, &task_run.id, chunks).await?;
    let run_permissions = read_permissions.clone();
    let mut comparison = Comparison::new(&baseline.findings, findings, dismissals, run.created_at);
    let disclosable_targets = filter_disclosable_targets(
        &baseline,
        engine,
        site,
        &run.people,
        comparison.list_fixed_targets(),
        read_permissions,
    )
    .await;
    comparison.restrict_disclosure(&disclosable_targets);
    let model_text =
        sent_text.map_or_else(|| run.answer.clone(), |text| sanitize_markdown(text.trim(), facts));
    let report = render_report(run, &task_run, &comparison, &model_text, facts);
    let result = &run.result;
    // A precheck without findings did not execute, and sending no report would imply success.
    let has_reportable_results = comparison.has_changes()
        || !result.effects.is_empty()
        || !result.planned.is_empty()
        || !result.proposals.is_empty()
        || !result.not_done.is_empty()
        || result.findings.is_empty() && (sent_text.is_some() || task_run.precheck.is_some());

    let summary = report.summary.clone();
    run.result.report = Some(report);
    let mut changes = Vec::new();
    let Some((mut task, revision)) =
        engine.repository.load_decodable::<Task>(site, task_run.id.as_str()).await?
    else {
        return Ok(changes);
    };
    if is_reported(run)
        && (has_reportable_results || task_run.send_when == SendWhen::Always)
        && let Some(policy) = load_sending_policy(engine, site, run).await?
    {
        let owner = Recipients::to([Audience::Person(task.owner.clone())]);
        let agent_recipients = Some(&policy.agent.form.delivery)
            .filter(|recipients| **recipients != Recipients::default());
        let recipients = task.form.recipients.as_ref().or(agent_recipients).unwrap_or(&owner);
        changes.extend(build_report_deliveries(engine, site, &run.id, recipients));
    }
    if task_run.dry_run {
        return Ok(changes);
    }

    // Problems count as new until a deliverable report has listed them.
    if is_reported(run) && !run.result.findings.is_empty() {
        let is_writing_task = matches!(task_run.result, ResultKind::Drafts | ResultKind::Comments);
        baseline.has_unfinished_work = is_writing_task && run.reason.is_some();
        baseline.update(findings, run_permissions);
        changes.push(BaselineRecord::store(chunks, &baseline).put(site));
    }
    task.last_run =
        Some(LastRun { id: run.id.clone(), status: run.status, at: engine.clock.now(), summary });
    for (event, audience, text) in record_run_ending(&mut task, run) {
        let notice = |id| {
            let mut notice = Notice::new(id, event, audience, text);
            notice.run = Some(run.id.clone());
            notice
        };
        changes.push(Delivery::notice(engine.clock.now(), notice).put(site));
    }
    changes.push(task.replace(site, revision));
    Ok(changes)
}

/// Loads the run's policy, or `None` if it does not allow sending results outside the admin UI.
async fn load_sending_policy(
    engine: &Engine,
    site: &SiteId,
    run: &Run,
) -> Result<Option<Policy>, StoreError> {
    let allows_sending = |agent: &Agent| {
        agent.form.actions.get(SEND_RESULTS_ACTION).is_none_or(|access| *access == Access::Allow)
    };
    match retry_on_unavailable(|| Policy::load(engine, site, &run.agent)).await {
        Err(Error::Store(error @ StoreError::Unavailable(_))) => Err(error),
        policy => Ok(policy.ok().filter(|policy| policy.list_agents().all(allows_sending))),
    }
}

/// Whether `run` progressed enough for its report to be sent. The report lists unfinished work.
fn is_reported(run: &Run) -> bool {
    let is_partial =
        |reason: &Reason| matches!(reason.cause, Cause::Incomplete | Cause::WritingOff);
    run.status == RunStatus::StoppedByBudget || run.reason.as_ref().is_none_or(is_partial)
}

/// Updates the failure count, pauses `task` if needed, and returns each notice to send as `(event,
/// audience, text)`.
fn record_run_ending(task: &mut Task, run: &Run) -> Vec<(&'static str, Audience, String)> {
    let Some(reason) = &run.reason else {
        task.failures = 0;
        return Vec::new();
    };
    let name = task.form.name.clone();
    let message = &reason.message;
    let owner = Audience::Person(task.owner.clone());
    let has_results = !run.result.effects.is_empty() || !run.result.findings.is_empty();
    match run.status {
        // Pausing would also stop the part of the task that works.
        RunStatus::Failed if reason.cause == Cause::Incomplete && has_results => {}
        RunStatus::Failed => task.failures += 1,
        RunStatus::StoppedByBudget => {
            return vec![(
                "agent.run_stopped_by_budget",
                owner,
                format!("The task \"{name}\" did not finish. {message}"),
            )];
        }
        _ if reason.cause == Cause::WritingOff => {}
        _ => return Vec::new(),
    }
    let mut notices =
        vec![("agent.run_failed", owner.clone(), format!("The task \"{name}\" failed. {message}"))];
    // If the task's owner changed after the run was queued, the failure is not the new owner's.
    let pause = if reason.cause == Cause::OwnerLacksRight && run.people.first() == Some(&task.owner)
    {
        Some((Audience::Admins, format!("{message} Whoever resumes it becomes its owner.")))
    } else {
        (task.failures >= MAX_CONSECUTIVE_FAILURES)
            .then(|| (owner, format!("It failed {} times in a row. {message}", task.failures)))
    };
    if let Some((audience, pause_reason)) = pause.filter(|_| !task.form.paused) {
        notices.push((
            "agent.task_paused",
            audience,
            format!("The task \"{name}\" was paused. {pause_reason}"),
        ));
        task.pause_with_reason(pause_reason);
    }
    notices
}

/// Returns the `targets` that a run's report may name, and adds the permissions for them to
/// `read_permissions`. A problem also disappears when its page does, so the run may not have read
/// the target.
async fn filter_disclosable_targets(
    baseline: &Baseline,
    engine: &Engine,
    site: &SiteId,
    people: &[UserId],
    targets: Vec<&str>,
    read_permissions: &mut PermissionSet,
) -> HashSet<String> {
    let mut disclosable_targets = HashSet::new();
    let mut denied_sets = Vec::new();
    'targets: for target in targets {
        let required = baseline.permissions.filter_by_target(target).subtract(read_permissions);
        if denied_sets.contains(&required) {
            continue;
        }
        for person in people {
            let authorization = engine.host.find_missing_permission(&required, site, person);
            match engine.host.call("Host::authorize", authorization).await {
                Ok(None) => {}
                Ok(Some(_)) => {
                    denied_sets.push(required);
                    continue 'targets;
                }
                // Each further target could cost another timeout.
                Err(_) => break 'targets,
            }
        }
        read_permissions.extend(&required);
        disclosable_targets.insert(target.to_owned());
    }
    disclosable_targets
}
