//! Listing, following and printing runs.

use std::process::ExitCode;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use site_agent_core::{
    AgentId, Delivery, Destination, DraftPlace, Event, Findings, Paging, Run, RunFilter, RunId,
    RunStatus, Site, Step, StepStatus, UserId,
};

use super::error::Error;
use super::format::{format_time, format_usage, format_variant};
use super::output::{Output, one_line};
use super::paging::collect_pages;

const STOP_TIMEOUT: Duration = Duration::from_secs(15);

/// Prints a run's steps as they finish, and then its answer and what its tools did. The exit code
/// is a failure when the run failed or was stopped.
///
/// # Errors
///
/// Fails if `user` may not read the run, or if the store or printing fails.
pub async fn follow(
    site: &Site,
    user: impl Into<UserId>,
    id: &RunId,
    output: Output,
) -> Result<ExitCode, Error> {
    let user = user.into();
    watch_run(site, &user, id, output).await?;
    let run = site.run(&user, id).await?;
    print_run(site, &user, &run, &run, format_outcome(&run), output).await?;
    let mut last_run = run;
    while let Some(next_run_id) = last_run.result.follow_up.take() {
        output.note("")?;
        watch_run(site, &user, &next_run_id, output).await?;
        last_run = site.run(&user, &next_run_id).await?;
        format_outcome(&last_run).lines().try_for_each(|line| output.note(line))?;
    }
    Ok(get_exit_code(&last_run))
}

/// Prints each step when it finishes. A terminal also shows the step in progress.
pub(super) async fn watch_run(
    site: &Site,
    user: &UserId,
    id: &RunId,
    output: Output,
) -> Result<(), Error> {
    let mut events = site.events(user, id, 0).await?;
    while let Some(event) = events.next().await.transpose()? {
        // Ignore write errors: the run must finish even if the output pipe is closed.
        let _ = match event {
            Event::StepStarted { position, label, .. } => {
                output.print_status(format!("{position}. {label}…"))
            }
            Event::StepFinished { step, .. } => {
                output.print_status("").and_then(|()| output.note(format_step(&step)))
            }
            Event::Queued => output.print_status("Queued…"),
            Event::Started | Event::Ended { .. } => output.print_status(""),
            _ => Ok(()),
        };
    }
    Ok(())
}

pub(super) fn get_exit_code(run: &Run) -> ExitCode {
    match run.status {
        RunStatus::Failed | RunStatus::StoppedByBudget | RunStatus::Stopped => ExitCode::FAILURE,
        _ => ExitCode::SUCCESS,
    }
}

pub(super) async fn list_runs(
    site: &Site,
    user: &UserId,
    filter: RunFilter,
    limit: usize,
    output: Output,
) -> Result<(), Error> {
    let filter = &filter;
    let fetch_page = |paging| async move { site.runs(user, filter.clone(), &paging).await };
    let (runs, has_more) = collect_pages(limit, fetch_page).await?;
    if let RunFilter::Agent(agent) = filter
        && runs.is_empty()
        && !has_more
    {
        check_agent_known(site, user, agent).await?;
    }
    output.list(&runs, "There are no runs.", format_run)?;
    if has_more {
        output.note("There are older runs. Raise --limit to see them.")?;
    }
    Ok(())
}

/// Fails with `NotFound` unless `agent` exists or existed. Only its history records a deleted agent,
/// and reading that requires `agents.manage`; for other users, a deleted agent is unknown.
async fn check_agent_known(site: &Site, user: &UserId, agent: &AgentId) -> Result<(), Error> {
    match site.agent_history(user, agent, &Paging { cursor: None, limit: Some(1) }).await {
        Ok(_) => {}
        Err(site_agent_core::Error::Forbidden(_)) => drop(site.agent(user, agent).await?),
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

pub(super) async fn show_run(
    site: &Site,
    user: &UserId,
    id: &RunId,
    with_steps: bool,
    output: Output,
) -> Result<(), Error> {
    #[derive(Serialize)]
    struct RunDetail {
        #[serde(flatten)]
        run: Run,
        steps: Vec<Step>,
        deliveries: Vec<Delivery>,
    }

    let detail = RunDetail {
        run: site.run(user, id).await?,
        steps: site.steps(user, id).await?,
        deliveries: site.deliveries(user, id).await?,
    };
    let lines = [format_run(&detail.run)]
        .into_iter()
        .chain(detail.steps.iter().filter(|_| with_steps).map(format_step));
    let mut text = join_lines(lines);
    if detail.run.status.is_finished() {
        text = format!("{text}\n{}", format_outcome(&detail.run));
    }
    if !detail.deliveries.is_empty() {
        text = format!(
            "{text}\n\n--- Deliveries\n{}",
            join_lines(detail.deliveries.iter().map(format_delivery))
        );
    }
    print_run(site, user, &detail.run, &detail, text, output).await
}

/// Prints `text`, or `value`, which has the fields of `run`. A run holds only the counts of its
/// findings, so their `items` and `covered` are loaded for the JSON.
async fn print_run(
    site: &Site,
    user: &UserId,
    run: &Run,
    value: &impl Serialize,
    text: String,
    output: Output,
) -> Result<(), Error> {
    if !output.json || run.result.findings.is_empty() {
        return Ok(output.result(value, text)?);
    }
    let encode_check = |Findings { check, covered, items }| json!({"check": check, "count": items.len(), "covered": covered, "items": items});
    let checks = site.all_findings(user, &run.id).await?;
    let mut value = serde_json::to_value(value).map_err(std::io::Error::from)?;
    value["result"]["findings"] = checks.into_iter().map(encode_check).collect();
    Ok(output.result(&value, text)?)
}

pub(super) async fn stop_run(
    site: &Site,
    user: &UserId,
    id: &RunId,
    output: Output,
) -> Result<(), Error> {
    site.stop(user, id).await?;
    // An unclaimed run is finalized by this process, so wait for that before exiting.
    let wait_result = tokio::time::timeout(STOP_TIMEOUT, site.wait(user, id)).await;
    let status = wait_result.ok().and_then(Result::ok).map(|run| run.status);
    let text = match status {
        Some(status) => format!("The run has ended: {}.", format_variant(&status)),
        None => "The run is asked to stop. The next worker that has it will end it.".into(),
    };
    Ok(output.result(&json!({"id": id, "status": status}), text)?)
}

fn format_run(run: &Run) -> String {
    let Run { id, agent, .. } = run;
    let created = format_time(run.created_at);
    let status = format_variant(&run.status);
    let origin = run.task.as_ref().map_or("chat".into(), |task| {
        format!("“{}”{}", task.name, if task.dry_run { " (dry run)" } else { "" })
    });
    format!(
        "{id}  {created}  {status:9}  {agent}  {origin}  {}",
        format_usage(run.usage.tokens(), run.cost)
    )
}

fn format_delivery(delivery: &Delivery) -> String {
    let recipient = match &delivery.to {
        Destination::Bell(person) => format!("Notice to {person}"),
        Destination::Email(person) => format!("E-mail to {person}"),
        Destination::OutsideEmail(address) => format!("E-mail to {address}"),
        Destination::Slack(_) => "Slack".into(),
        Destination::Notice(notice) => format!("Notice {}", notice.event),
        _ => "People on the site".into(),
    };
    let next_try = delivery.next_try.map(|time| format!("next try {}", format_time(time)));
    let details = [Some(format_variant(&delivery.status)), delivery.problem.clone(), next_try];
    format!("{recipient}: {}", Vec::from_iter(details.into_iter().flatten()).join("; "))
}

fn format_step(step: &Step) -> String {
    let Step { position, label, tool, output, .. } = step;
    match step.status {
        StepStatus::Done => format!("{position}. {label} ({tool})"),
        StepStatus::Refused | StepStatus::Planned | StepStatus::Proposed => {
            format!("{position}. {label} ({tool}): {}", format_variant(&step.status))
        }
        _ => format!("{position}. {label} ({tool}): {output}"),
    }
}

/// Formats the report or the model's answer, followed by the effects in the run's result.
fn format_outcome(run: &Run) -> String {
    let result = &run.result;
    let mut lines = Vec::new();
    if !result.findings.is_empty() {
        let finding_count: usize = result.findings.iter().map(|findings| findings.count).sum();
        lines.push(format!("Checks: {} run, {finding_count} found", result.findings.len()));
    }
    for draft in &result.drafts {
        let location = match &draft.place {
            DraftPlace::Review => "in the review queue".into(),
            DraftPlace::Workstream(name) => format!("in the workstream {name}"),
            DraftPlace::Published => "published".into(),
            _ => "not submitted".into(),
        };
        let link_suffix =
            draft.entity.link.as_ref().map(|link| format!(" at {link}")).unwrap_or_default();
        let reason = draft.left_because.as_ref().map(|reason| format!(". {reason}"));
        lines.push(format!(
            "Draft: “{}”{link_suffix}, {location}{}",
            draft.entity.title,
            reason.unwrap_or_default()
        ));
    }
    if result.drafts.is_empty() {
        lines.push("Drafts: none".into());
    }
    lines.extend(result.comments().map(|page| format!("Commented on: “{}”", page.title)));
    lines.extend(result.published().map(|page| format!("Published: “{}”", page.title)));
    lines.extend(result.proposals.iter().map(|id| format!("Proposed: {id}")));
    lines.extend(result.refusals.iter().map(|refusal| format!("Refused: {}", refusal.reason)));
    let is_refusal = |reason: &str| result.refusals.iter().any(|refusal| refusal.reason == reason);
    for call in result.not_done.iter().filter(|call| !is_refusal(&call.reason)) {
        let target = call.target.as_ref().map(|target| format!(" ({target})")).unwrap_or_default();
        lines.push(format!("Not done: {}{target}: {}", call.label, call.reason));
    }
    lines.extend(run.reason.iter().map(|reason| format!("Not finished: {}", reason.message)));
    let body = result.report.as_ref().map_or(&run.answer, |report| &report.markdown);
    format!("\n{}\n\n--- What the tools did\n{}", body.trim_end(), join_lines(lines))
}

fn join_lines(lines: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(lines.into_iter().map(one_line)).join("\n")
}
