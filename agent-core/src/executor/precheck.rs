//! The checks that precede the first model call of a task's or trigger's run.

use site_agent_tools::permission;

use crate::domain::comparison::Comparison;
use crate::domain::error::Error;
use crate::domain::reason::{Cause, Reason};
use crate::domain::run::Run;
use crate::domain::task::Task;
use crate::domain::task_form::SendWhen;
use crate::executor::interrupt::Interrupt;
use crate::executor::runner::Runner;
use crate::model::{Message, Reply, ToolCall};
use crate::repository::retry::retry_on_unavailable;
use crate::repository::stored_record::StoredRecord;

impl Runner<'_> {
    /// Stops a run whose task was deleted, or whose trigger was paused or removed, while it was
    /// queued.
    pub(crate) async fn check_source_enabled(&self, run: &Run) -> Result<(), Interrupt> {
        let state = &self.journal.state;
        let has_waited = state.transcript.messages().len() <= 1
            || state.deferral_count > 0
            || state.release_count > 0;
        if run.parent.is_some() || !has_waited {
            return Ok(());
        }
        let stop_with =
            |message: &str| Err(Reason::new(Cause::Stopped, message).retryable(false).into());
        let triggers = &self.policy.agent.form.triggers;
        if run
            .trigger
            .as_ref()
            .is_some_and(|id| triggers.iter().all(|trigger| trigger.id != *id || trigger.paused))
        {
            return stop_with("Its trigger was paused or removed while it waited.");
        }
        let Some(task) = &run.task else { return Ok(()) };
        let key = Task::key(&self.cx.scope.site, &task.id);
        match retry_on_unavailable(|| self.cx.engine.repository.get_record(&key)).await? {
            Some(_) => Ok(()),
            None => stop_with("Its task was deleted while it waited."),
        }
    }

    /// Runs the task's precheck and returns whether the model is needed. Like the run loop, it
    /// derives its progress from the journal, so it resumes after a crash.
    pub(crate) async fn run_precheck(&mut self) -> Result<bool, Interrupt> {
        let cx = self.cx.clone();
        let (Some(task), engine, site) = (&cx.task, &cx.engine, &cx.scope.site) else {
            return Ok(true);
        };
        self.check_cancellation()?;
        if let Some(owner) = cx.scope.people.first() {
            let is_allowed = engine
                .host
                .call("Host::authorize", engine.host.authorize(site, owner, permission::USE, None))
                .await;
            if !is_allowed.map_err(Error::Host)? {
                let message =
                    "The task's owner is gone, or no longer has the permission `agents.use`.";
                return Err(Reason::new(Cause::OwnerLacksRight, message).into());
            }
        }
        let Some(precheck) = &task.precheck else {
            return Ok(self.journal.state.rounds > 0 || self.find_writing_off_reason().is_none());
        };

        // The precheck is journalled as the model's first call, so it passes through the gate and
        // the model sees its result.
        let state = &self.journal.state;
        if state.transcript.messages().len() == 1 {
            let name = engine
                .catalog
                .get(&precheck.tool)
                .map_or(&*precheck.tool, |tool| &tool.name)
                .to_owned();
            let calls =
                vec![ToolCall { id: String::new(), name, arguments: precheck.format_arguments() }];
            self.record_reply(Reply { calls, ..Reply::default() }, 0);
        }
        if self.journal.state.answered_count == 0 {
            self.execute_open_calls().await?;
        }
        let state = &self.journal.state;
        let has_only_precheck = matches!(state.transcript.messages(), [_, _, Message::Output(output)] if !output.is_error);
        let findings = &state.findings;
        if !has_only_precheck || findings.is_empty() || task.send_when == SendWhen::Always {
            return Ok(true);
        }
        let baseline =
            engine.repository.load_baseline(site, &task.id, &self.journal.chunks).await?;
        let dismissals = engine.repository.load_dismissal_index(site).await?;
        let comparison =
            Comparison::new(&baseline.findings, findings, &dismissals, engine.clock.now());
        Ok(baseline.has_unfinished_work || comparison.has_changes())
    }
}
