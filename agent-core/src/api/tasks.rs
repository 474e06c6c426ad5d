//! The methods of `Site` for tasks.

use site_agent_schedule::Schedule;
use site_agent_tools::{AgentId, RunId, TaskId, UserId};

use crate::api::site::Site;
use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::domain::run::Run;
use crate::domain::task::Task;
use crate::domain::task_form::TaskForm;
use crate::executor::local::{LaunchedRun, launch_run};
use crate::service::context::SiteContext;
use crate::service::outbox::dispatcher::flush_outbox;
use crate::service::task::access::{get_task, list_agent_tasks, list_tasks};
use crate::service::task::edit::{
    create_task, delete_task, duplicate_task, edit_task, set_task_paused,
};
use crate::service::task::enqueue::enqueue_manual_run;
use crate::service::task::schedule::{SchedulePreview, preview_schedule, refresh_schedules};
use crate::service::task::templates::{TaskTemplate, list_suggestions, list_task_templates};

impl Site {
    /// Lists tasks, newest first: those that `by` owns with `agents.use`, and all with
    /// `agents.manage`. The same access rule applies to every other method on tasks.
    pub async fn tasks(&self, by: impl Into<UserId>, paging: &Paging) -> Result<Page<Task>, Error> {
        list_tasks(&self.context, &by.into(), paging).await
    }

    /// Like [`tasks`](Self::tasks), but lists only the tasks of `agent` and its specialists.
    pub async fn tasks_of(
        &self,
        by: impl Into<UserId>,
        agent: impl Into<AgentId>,
        paging: &Paging,
    ) -> Result<Page<Task>, Error> {
        list_agent_tasks(&self.context, &by.into(), &agent.into(), paging).await
    }

    /// Returns one task.
    pub async fn task(&self, by: impl Into<UserId>, id: &TaskId) -> Result<Task, Error> {
        get_task(&self.context, &by.into(), id).await
    }

    /// Creates a task that `by` owns. Only an admin can add an external e-mail address or a webhook
    /// as a recipient.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] names the invalid field, including a schedule that has no future run.
    /// [`Error::Refused`] if the site has reached its [limit](crate::Limits::tasks).
    pub async fn create_task(&self, by: impl Into<UserId>, form: TaskForm) -> Result<Task, Error> {
        create_task(&self.context, &by.into(), form).await
    }

    /// Replaces a task's form. Any change except pausing or renaming makes `by` its owner. A new or
    /// resumed schedule starts from now: missed slots are not run.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if the task is no longer at `revision`.
    pub async fn edit_task(
        &self,
        by: impl Into<UserId>,
        id: &TaskId,
        revision: u64,
        form: TaskForm,
    ) -> Result<Task, Error> {
        edit_task(&self.context, &by.into(), id, revision, form).await
    }

    /// Pauses or resumes a task, regardless of its revision. Resuming makes `by` its owner.
    pub async fn set_task_paused(
        &self,
        by: impl Into<UserId>,
        id: &TaskId,
        paused: bool,
    ) -> Result<Task, Error> {
        set_task_paused(&self.context, &by.into(), id, paused).await
    }

    /// Creates a paused copy of a task, without its history.
    pub async fn duplicate_task(&self, by: impl Into<UserId>, id: &TaskId) -> Result<Task, Error> {
        duplicate_task(&self.context, &by.into(), id).await
    }

    /// Deletes a task and retains its runs. An active run finishes, but publishes and sends nothing
    /// more. Queued runs are stopped, and triggers that start the task are paused.
    pub async fn delete_task(&self, by: impl Into<UserId>, id: &TaskId) -> Result<(), Error> {
        delete_task(&self.context, &by.into(), id).await
    }

    /// Runs a task now, even a paused one, and returns the run once it has finished and delivery of
    /// its report has been attempted once. The run has only the permissions that both the owner and
    /// `by` have. It requires no worker, and is queued if the task is already running. The run
    /// continues if the future is dropped.
    pub async fn run_task(&self, by: impl Into<UserId>, id: &TaskId) -> Result<Run, Error> {
        let launched = launch_task(&self.context, by.into(), id, false).await?;
        wait_and_flush_outbox(&self.context, launched).await
    }

    /// Like [`run_task`](Self::run_task), but returns as soon as the run is stored.
    pub async fn start_task(&self, by: impl Into<UserId>, id: &TaskId) -> Result<RunId, Error> {
        Ok(launch_task(&self.context, by.into(), id, false).await?.id)
    }

    /// Like [`run_task`](Self::run_task), but nothing is written or sent, and the task does not
    /// change. [`RunResult::planned`](crate::RunResult::planned) lists the writes that would have
    /// been allowed, and [`deliveries`](Self::deliveries) the report's would-be recipients. It
    /// consumes tokens like any run.
    pub async fn dry_run_task(&self, by: impl Into<UserId>, id: &TaskId) -> Result<Run, Error> {
        let launched = launch_task(&self.context, by.into(), id, true).await?;
        wait_and_flush_outbox(&self.context, launched).await
    }

    /// Like [`dry_run_task`](Self::dry_run_task), but returns as soon as the run is stored.
    pub async fn start_dry_run(&self, by: impl Into<UserId>, id: &TaskId) -> Result<RunId, Error> {
        Ok(launch_task(&self.context, by.into(), id, true).await?.id)
    }

    /// Returns the run times of a task that is saved now with `schedule`. Requires `agents.use`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a schedule that has no future run.
    pub async fn preview_schedule(
        &self,
        by: impl Into<UserId>,
        schedule: Schedule,
    ) -> Result<SchedulePreview, Error> {
        preview_schedule(&self.context, &by.into(), schedule).await
    }

    /// Recomputes each task's next run if the site's time zone, or the library's time zone data,
    /// has changed. Ticks do this automatically within five minutes, and before a task fires. Call
    /// it when a user changes the time zone, to show the new times immediately.
    pub async fn refresh_schedules(&self) -> Result<(), Error> {
        refresh_schedules(&self.context).await
    }

    /// Lists the starter tasks whose tools the site has. Requires `agents.use`.
    pub async fn task_templates(&self, by: impl Into<UserId>) -> Result<Vec<TaskTemplate>, Error> {
        list_task_templates(&self.context, &by.into()).await
    }

    /// Lists the requests that [the host](crate::Host::suggestions) currently suggests. Requires
    /// `agents.use`.
    pub async fn suggestions(&self, by: impl Into<UserId>) -> Result<Vec<String>, Error> {
        list_suggestions(&self.context, &by.into()).await
    }
}

async fn launch_task(
    site: &SiteContext,
    by: UserId,
    id: &TaskId,
    dry_run: bool,
) -> Result<LaunchedRun, Error> {
    let id = id.clone();
    launch_run(site, |site| async move { enqueue_manual_run(&site, &by, &id, dry_run).await }).await
}

async fn wait_and_flush_outbox(site: &SiteContext, launched: LaunchedRun) -> Result<Run, Error> {
    let run = launched.join().await?;
    if let Err(error) = flush_outbox(&site.engine).await {
        tracing::warn!(%error, "cannot flush the outbox; a worker will retry");
    }
    Ok(run)
}
