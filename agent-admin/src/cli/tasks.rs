//! Finding, listing and running tasks.

use std::process::ExitCode;

use site_agent_core::{Agents, Site, Task, UserId};

use super::error::Error;
use super::format::{format_time, format_variant};
use super::output::{Output, one_line};
use super::paging::collect_pages;
use super::runs;

pub(super) async fn list_tasks(site: &Site, user: &UserId, output: Output) -> Result<(), Error> {
    Ok(output.list(&load_all_tasks(site, user).await?, "You have no tasks.", format_task)?)
}

pub(super) async fn run_task(
    agents: &Agents,
    site: &Site,
    user: &UserId,
    name_or_id: &str,
    dry_run: bool,
    output: Output,
) -> Result<ExitCode, Error> {
    let task = find_task(site, user, name_or_id).await?;
    output.note(format!("Running “{}”.", task.form.name))?;
    let run = match dry_run {
        true => site.start_dry_run(user, &task.id).await?,
        false => site.start_task(user, &task.id).await?,
    };
    runs::watch_run(site, user, &run, output).await?;
    agents.flush_deliveries().await;
    runs::show_run(site, user, &run, false, output).await?;
    Ok(runs::get_exit_code(&site.run(user, &run).await?))
}

pub(super) async fn set_paused(
    site: &Site,
    user: &UserId,
    name_or_id: &str,
    paused: bool,
    output: Output,
) -> Result<(), Error> {
    let task =
        site.set_task_paused(user, &find_task(site, user, name_or_id).await?.id, paused).await?;
    Ok(output.result(&task, one_line(format_task(&task)))?)
}

/// An id takes precedence, so that a task cannot shadow another by using its id as a name.
pub(super) async fn find_task(site: &Site, user: &UserId, name_or_id: &str) -> Result<Task, Error> {
    let normalize_name =
        |text: &str| Vec::from_iter(text.to_lowercase().split_whitespace()).join(" ");
    let search_key = normalize_name(name_or_id);
    let mut tasks = load_all_tasks(site, user).await?;
    if let Some(index) = tasks.iter().position(|task| task.id.as_str() == search_key) {
        return Ok(tasks.swap_remove(index));
    }
    tasks.retain(|task| normalize_name(&task.form.name) == search_key);
    if tasks.len() > 1 {
        let ids = tasks.iter().map(|task| task.id.to_string()).collect();
        return Err(Error::AmbiguousTask { name: name_or_id.into(), ids });
    }
    tasks.pop().ok_or_else(|| Error::UnknownTask(name_or_id.into()))
}

async fn load_all_tasks(site: &Site, user: &UserId) -> Result<Vec<Task>, Error> {
    Ok(collect_pages(usize::MAX, |paging| async move { site.tasks(user, &paging).await }).await?.0)
}

fn format_task(task: &Task) -> String {
    let form = &task.form;
    let schedule = form.schedule.as_ref().map_or("By hand".into(), ToString::to_string);
    let details = [
        Some(schedule),
        task.next_run.map(|time| format!("next {}", format_time(time))),
        form.paused.then(|| "paused".into()),
        task.paused_because.clone(),
        task.last_run.as_ref().map(|last_run| {
            format!("last {} ({})", format_variant(&last_run.status), last_run.summary)
        }),
    ];
    format!(
        "{}  “{}”  {}",
        task.id,
        form.name,
        Vec::from_iter(details.into_iter().flatten()).join("; ")
    )
}
