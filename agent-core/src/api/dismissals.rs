//! The methods of `Site` for dismissed findings.

use site_agent_tools::{RunId, UserId};

use crate::api::site::Site;
use crate::domain::dismissal::Dismissal;
use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::service::dismissal::{dismiss_finding, list_dismissals, restore_finding};

impl Site {
    /// Dismisses the finding of `run` that has this [id](crate::RunFinding::id) as intended. From
    /// then on, the site's runs omit any finding with its check, target and key, and never count it
    /// as fixed. If it is already dismissed, returns that dismissal.
    ///
    /// `by` must be able to [list the run's findings](Self::findings), and hold `content.publish` on
    /// the finding's target or `agents.manage`.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if the site has 5,000 dismissals.
    pub async fn dismiss_finding(
        &self,
        by: impl Into<UserId>,
        run: &RunId,
        finding_id: usize,
    ) -> Result<Dismissal, Error> {
        dismiss_finding(&self.context, &by.into(), run, finding_id).await
    }

    /// Lists the dismissals that `by` may [restore](Self::restore_finding), newest first. A page can
    /// be short or empty before the last.
    pub async fn dismissals(
        &self,
        by: impl Into<UserId>,
        paging: &Paging,
    ) -> Result<Page<Dismissal>, Error> {
        list_dismissals(&self.context, &by.into(), paging).await
    }

    /// Deletes a dismissal, so that later runs report its finding again. Requires `content.publish`
    /// on the finding's target, or `agents.manage`.
    pub async fn restore_finding(
        &self,
        by: impl Into<UserId>,
        dismissal_id: &str,
    ) -> Result<(), Error> {
        restore_finding(&self.context, &by.into(), dismissal_id).await
    }
}
