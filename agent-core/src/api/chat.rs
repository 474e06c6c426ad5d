//! The methods of `Site` for chat.

use site_agent_tools::{AgentId, RunId, ThreadId, UserId};

use crate::api::site::Site;
use crate::domain::chat_message::Ask;
use crate::domain::checklist::{Checklist, ChecklistItemStatus};
use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::domain::run::Run;
use crate::domain::thread::Thread;
use crate::executor::local::{LaunchedRun, launch_run};
use crate::service::chat::checklist::{get_checklist, set_item_status};
use crate::service::chat::enqueue::enqueue_message;
use crate::service::chat::thread::{delete_thread, get_thread, list_agent_threads, list_threads};
use crate::service::context::SiteContext;

impl Site {
    /// Sends a message, and returns its run once that has finished. Requires `agents.use`, but no
    /// worker. The run continues if the future is dropped.
    ///
    /// # Errors
    ///
    /// Only if no run could be created, or the store fails. The run's outcome is in its
    /// [`status`](Run::status).
    pub async fn ask(&self, by: impl Into<UserId>, message: impl Into<Ask>) -> Result<Run, Error> {
        let launched = launch_chat(&self.context, by.into(), message.into()).await?;
        launched.join().await
    }

    /// Like [`ask`](Self::ask), but returns as soon as the message is stored. Follow the run with
    /// [`events`](Self::events), or [`wait`](Self::wait) for it.
    pub async fn start(
        &self,
        by: impl Into<UserId>,
        message: impl Into<Ask>,
    ) -> Result<RunId, Error> {
        Ok(launch_chat(&self.context, by.into(), message.into()).await?.id)
    }

    /// Lists the threads that `by` owns, newest first.
    pub async fn threads(
        &self,
        by: impl Into<UserId>,
        paging: &Paging,
    ) -> Result<Page<Thread>, Error> {
        list_threads(&self.context, &by.into(), paging).await
    }

    /// Like [`threads`](Self::threads), but lists only the threads with `agent`.
    pub async fn threads_with(
        &self,
        by: impl Into<UserId>,
        agent: &AgentId,
        paging: &Paging,
    ) -> Result<Page<Thread>, Error> {
        list_agent_threads(&self.context, &by.into(), agent, paging).await
    }

    /// Returns one thread. Only its owner and admins may read it.
    pub async fn thread(&self, by: impl Into<UserId>, id: &ThreadId) -> Result<Thread, Error> {
        get_thread(&self.context, &by.into(), id).await
    }

    /// Deletes a thread and all of its messages. Its runs' effects and usage stay on record.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] while one of its runs is in progress.
    pub async fn delete_thread(&self, by: impl Into<UserId>, id: &ThreadId) -> Result<(), Error> {
        delete_thread(&self.context, &by.into(), id).await
    }

    /// Returns a thread's checklist, if it has one. Requires [read access](Self::thread) to the
    /// thread.
    pub async fn checklist(
        &self,
        by: impl Into<UserId>,
        thread: &ThreadId,
    ) -> Result<Option<Checklist>, Error> {
        get_checklist(&self.context, &by.into(), thread).await
    }

    /// Sets the status of item `number` in a thread's checklist.
    pub async fn tick_item(
        &self,
        by: impl Into<UserId>,
        thread: &ThreadId,
        number: usize,
        status: ChecklistItemStatus,
    ) -> Result<Checklist, Error> {
        set_item_status(&self.context, &by.into(), thread, number, status).await
    }
}

async fn launch_chat(site: &SiteContext, by: UserId, message: Ask) -> Result<LaunchedRun, Error> {
    launch_run(site, |site| async move { enqueue_message(&site, &by, message).await }).await
}
