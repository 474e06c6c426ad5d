//! Validates and normalizes a task's form, and computes the task's next revision.

use site_agent_tools::engine::FinalizerRole;
use site_agent_tools::{Risk, TaskId, UserId, permission};

use crate::domain::agent::ChatAccess;
use crate::domain::error::{Error, check_text};
use crate::domain::task::{ScheduleState, Task};
use crate::domain::task_form::{DraftTarget, Precheck, ResultKind, TaskForm};
use crate::runtime::policy::Policy;
use crate::service::agent::access::require_chat_access;
use crate::service::context::SiteContext;
use crate::service::outbox::recipients::validate_recipients;
use crate::service::task::schedule::anchor_schedule;
use crate::util::text::truncate_chars;

pub(crate) const MAX_TASK_NAME_CHARS: usize = 200;

/// Like [`build_task_revision`], but also checks that the agent exists and `by` may instruct it.
pub(crate) async fn validate_task(
    site: &SiteContext,
    by: &UserId,
    id: TaskId,
    old: Option<Task>,
    form: TaskForm,
) -> Result<Task, Error> {
    let changes_agent_or_instruction =
        |old: &Task| (&old.form.agent, &old.form.instruction) != (&form.agent, &form.instruction);
    if !form.paused || old.as_ref().is_none_or(changes_agent_or_instruction) {
        let agent = Policy::load(&site.engine, &site.id, &form.agent).await?.agent;
        // Running a task immediately is equivalent to a chat message, so it needs chat access.
        if agent.form.chat != ChatAccess::Everyone
            && !site.has_permission(by, permission::MANAGE).await?
        {
            require_chat_access(site, by, &agent).await?;
        }
    }
    build_task_revision(site, by, id, old, form).await
}

/// Returns the task that saving `form` would produce, without storing it.
pub(crate) async fn build_task_revision(
    site: &SiteContext,
    by: &UserId,
    id: TaskId,
    old: Option<Task>,
    mut form: TaskForm,
) -> Result<Task, Error> {
    let engine = &site.engine;
    let now = site.engine.clock.now();
    check_text("name", &form.name, MAX_TASK_NAME_CHARS)?;
    form.name = form.name.split_whitespace().collect::<Vec<_>>().join(" ");

    let old_form = old.as_ref().map(|task| &task.form);
    if let Some(task) = old.as_ref().filter(|task| task.form == form) {
        return Ok(task.clone());
    }
    // Pausing must always succeed, even if the rest of the form is no longer valid.
    let only_pauses_or_renames = old_form.is_some_and(|old_form| {
        form == TaskForm {
            name: form.name.clone(),
            paused: form.paused || old_form.paused,
            ..old_form.clone()
        }
    });
    if !only_pauses_or_renames {
        validate_task_form(site, by, &mut form, old_form).await?;
    }

    let is_rescheduled = old_form.is_none_or(|old_form| {
        (&old_form.schedule, old_form.paused) != (&form.schedule, form.paused)
    });

    let mut task = match old {
        Some(old) => Task { revision: old.revision + 1, form, ..old },
        None => Task {
            id,
            revision: 1,
            owner: by.clone(),
            form,
            next_run: None,
            last_run: None,
            failures: 0,
            paused_because: None,
            timing: ScheduleState::default(),
        },
    };
    if !only_pauses_or_renames {
        task.owner = by.clone();
    }

    if task.form.paused {
        task.next_run = None;
        task.timing.day = None;
    } else if is_rescheduled {
        let zone = engine.host.get_site_facts(&site.id).await?.zone;
        let schedule = task.form.schedule.take();
        task.form.schedule =
            schedule.map(|schedule| anchor_schedule(schedule, now, &zone)).transpose()?;
        task.failures = 0;
        task.paused_because = None;
        task.schedule_after(now, &zone);
    }
    Ok(task)
}

async fn validate_task_form(
    site: &SiteContext,
    by: &UserId,
    form: &mut TaskForm,
    old_form: Option<&TaskForm>,
) -> Result<(), Error> {
    let engine = &site.engine;
    check_text("instruction", &form.instruction, engine.limits.instruction_chars)?;
    engine.secrets.mask(&mut form.instruction);

    if form.publishes && form.result != ResultKind::Drafts {
        return Err(Error::invalid("publishes", "needs a task whose result is `drafts`"));
    }
    if let DraftTarget::Workstream(name) = &mut form.drafts {
        check_text("drafts", name, MAX_TASK_NAME_CHARS)?;
        *name = name.trim().to_owned();
        if engine.catalog.find_finalizer(FinalizerRole::AddToWorkstream).is_none() {
            return Err(Error::invalid("drafts", "names a workstream, and this site has none"));
        }
    }
    if let Some(precheck) = &form.precheck {
        validate_precheck(site, precheck).map_err(|problem| Error::invalid("precheck", problem))?;
    }
    match &mut form.recipients {
        Some(recipients) => {
            validate_recipients(
                site,
                by,
                recipients,
                old_form.and_then(|form| form.recipients.as_ref()),
            )
            .await
        }
        None => Ok(()),
    }
}

fn validate_precheck(site: &SiteContext, precheck: &Precheck) -> Result<(), String> {
    let name = truncate_chars(&precheck.tool, 80);
    let tool = site.engine.catalog.get(&precheck.tool);
    let tool = tool.ok_or_else(|| format!("uses the tool `{name}`, which is not registered"))?;
    let arguments = precheck.format_arguments();
    if arguments.len() > site.engine.limits.result_bytes {
        return Err(format!(
            "has arguments of more than {} bytes",
            site.engine.limits.result_bytes
        ));
    }
    let call = tool
        .bound
        .prepare(&arguments)
        .map_err(|problem| format!("cannot call `{name}`. {problem}"))?;
    if call.raised_risk().max(Some(tool.get_definition().risk)) > Some(Risk::Read)
        || tool.builtin.is_some()
    {
        return Err(format!("uses the tool `{name}`, which does more than read"));
    }
    Ok(())
}
