//! The methods of `Site` for runs, reports and deliveries.

use site_agent_tools::{Findings, RunId, UserId};

use crate::api::site::Site;
use crate::domain::delivery::Delivery;
use crate::domain::error::Error;
use crate::domain::findings::RunFinding;
use crate::domain::page::{Page, Paging};
use crate::domain::report::Report;
use crate::domain::run::Run;
use crate::domain::run_result::UndoItem;
use crate::domain::step::Step;
use crate::executor::cancel::request_stop;
use crate::service::outbox::reports::{get_report, list_run_deliveries};
use crate::service::run::access::{RunFilter, authorize_stop, get_run, list_runs, list_steps};
use crate::service::run::events::{Events, stream_events, wait_for_run};
use crate::service::run::findings::{list_findings, load_all_findings};
use crate::service::run::recording::{Recorded, load_recording};
use crate::service::undo::undo_run;

impl Site {
    /// Lists runs, newest first. With `agents.use`, only those of `by`. A manager gets all runs,
    /// but other users' chat runs omit their answers and results.
    ///
    /// A listed run [omits](Run::omitted) its long fields. Only the runs of a
    /// [thread](RunFilter::Thread) are whole, so their page ends early if they are long.
    pub async fn runs(
        &self,
        by: impl Into<UserId>,
        filter: RunFilter,
        paging: &Paging,
    ) -> Result<Page<Run>, Error> {
        list_runs(&self.context, &by.into(), filter, paging).await
    }

    /// Returns one run. Users may read their own runs, managers also those of tasks and triggers,
    /// and admins any.
    pub async fn run(&self, by: impl Into<UserId>, id: &RunId) -> Result<Run, Error> {
        get_run(&self.context, &by.into(), id).await
    }

    /// Lists the problems that a finished run found: all, or those of one `check`. They are
    /// sorted by target, then in the order of [`RunResult::findings`](crate::RunResult::findings),
    /// and then by key. `by` must have [read access](Self::run) to the run, or be a recipient of its
    /// report.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the run's result has no such `check`.
    pub async fn findings(
        &self,
        by: impl Into<UserId>,
        id: &RunId,
        check: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<RunFinding>, Error> {
        list_findings(&self.context, &by.into(), id, check, paging).await
    }

    /// Returns every problem that a finished run found, with what each check covered. On a large
    /// site this is many megabytes, so prefer [`findings`](Self::findings).
    pub async fn all_findings(
        &self,
        by: impl Into<UserId>,
        id: &RunId,
    ) -> Result<Vec<Findings>, Error> {
        load_all_findings(&self.context, &by.into(), id).await
    }

    /// Lists a run's steps so far. Requires [read access](Self::run) to the run. The list is empty
    /// once the run's journal has expired.
    pub async fn steps(&self, by: impl Into<UserId>, id: &RunId) -> Result<Vec<Step>, Error> {
        list_steps(&self.context, &by.into(), id).await
    }

    /// Streams a run's events from the start (`after` is 0), or from after the event with that
    /// [id](crate::Event::id). Requires [read access](Self::run) to the run. If `by` loses it, the
    /// stream ends with an error within a second.
    pub async fn events(
        &self,
        by: impl Into<UserId>,
        run: &RunId,
        after: u64,
    ) -> Result<Events, Error> {
        stream_events(&self.context, &by.into(), run, after).await
    }

    /// Waits until a run has finished, in any process, and returns it.
    pub async fn wait(&self, by: impl Into<UserId>, run: &RunId) -> Result<Run, Error> {
        wait_for_run(&self.context, &by.into(), run).await
    }

    /// Requests that a run stop, in whichever process executes it, and returns immediately. Users
    /// may stop their own runs, and managers any.
    ///
    /// A model call or a read is cancelled. A write has two seconds to finish. The run's effects
    /// remain, and its drafts are still submitted for review. Stopping a finished run has no
    /// effect.
    pub async fn stop(&self, by: impl Into<UserId>, id: &RunId) -> Result<(), Error> {
        match authorize_stop(&self.context, &by.into(), id).await? {
            Some(audit_row) => request_stop(&self.context, id, Some(audit_row)).await,
            None => Ok(()),
        }
    }

    /// Has the host revert a finished run's effects, including its specialists', and returns the
    /// outcome for each. Anything that was modified since is skipped and reported. Calling it again
    /// retries only the effects that were not reverted.
    ///
    /// `by` must have [read access](Self::run) to the run, and every permission that its writes
    /// required. The undo continues if the future is dropped.
    pub async fn undo(&self, by: impl Into<UserId>, id: &RunId) -> Result<Vec<UndoItem>, Error> {
        let by = by.into();
        let id = id.clone();
        let undo = |site| async move { undo_run(&site, &by, &id).await };
        self.context.run_detached("Site::undo", undo).await
    }

    /// Returns the report of a task's finished run. `by` must have [read access](Self::run) to the
    /// run, or be a recipient of the report.
    pub async fn report(&self, by: impl Into<UserId>, id: &RunId) -> Result<Report, Error> {
        get_report(&self.context, &by.into(), id).await
    }

    /// Lists a run's deliveries with their status. Requires [read access](Self::run) to the run.
    pub async fn deliveries(
        &self,
        by: impl Into<UserId>,
        run: &RunId,
    ) -> Result<Vec<Delivery>, Error> {
        list_run_deliveries(&self.context, &by.into(), run).await
    }

    /// Returns a run's recording: the run as the model saw it. Requires [read access](Self::run) to
    /// the run.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if the run does not exist or its journal has expired.
    pub async fn recorded(&self, by: impl Into<UserId>, id: &RunId) -> Result<Recorded, Error> {
        load_recording(&self.context, &by.into(), id).await
    }
}
