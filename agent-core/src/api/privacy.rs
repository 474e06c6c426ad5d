//! The methods for personal data and site removal.

use site_agent_tools::{SiteId, UserId};

use crate::api::agents_handle::Agents;
use crate::api::site::Site;
use crate::domain::error::Error;
use crate::service::privacy::export::{PersonData, export_person};
use crate::worker::erasure::erase_person;
use crate::worker::site_removal::remove_site;

impl Site {
    /// Exports all data that the site's agents store about `person`. `by` must be that user or an
    /// admin.
    pub async fn export_person(
        &self,
        by: impl Into<UserId>,
        person: impl Into<UserId>,
    ) -> Result<PersonData, Error> {
        export_person(&self.context, &by.into(), &person.into()).await
    }

    /// Erases the personal data of `person` from the site's agents. Requires `agents.admin`.
    ///
    /// Their runs are stopped. Their threads, proposals and messages are deleted, as are the
    /// messages and proposals of runs for events by or [about](crate::HostEvent::about) them.
    /// Changes to the site stay on record, with `(erased)` for their id. Their tasks and triggers
    /// are paused until another user takes ownership. After a partial failure, call it again. The
    /// erasure continues if the future is dropped.
    pub async fn erase_person(
        &self,
        by: impl Into<UserId>,
        person: impl Into<UserId>,
    ) -> Result<(), Error> {
        let by = by.into();
        let person = person.into();
        let erase = |site| async move { erase_person(&site, &by, &person).await };
        self.context.run_detached("Site::erase_person", erase).await
    }
}

impl Agents {
    /// Disables a site, waits for its runs to finish, and deletes all of its data. The instance's
    /// token counters and the host's service users are retained. After a partial failure, call it
    /// again.
    pub async fn remove_site(&self, id: impl Into<SiteId>) -> Result<(), Error> {
        remove_site(&self.engine, &id.into()).await
    }
}
