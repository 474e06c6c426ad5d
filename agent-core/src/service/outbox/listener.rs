//! Passes an audit record to the host's listener.

use site_agent_tools::{HostError, SiteId};

use crate::domain::audit::AuditRow;
use crate::domain::listener::{AgentChange, RUN_COMPLETED_EVENT};
use crate::repository::records::audit::AuditRecord;
use crate::runtime::engine::Engine;

pub(crate) async fn notify_listener(
    engine: &Engine,
    site: &SiteId,
    id: &str,
) -> Result<(), HostError> {
    let listener =
        engine.listener.as_ref().ok_or("this process has no listener (`Builder::listener`)")?;
    let Some((record, _)) = engine.repository.load::<AuditRecord>(site, id).await? else {
        return Ok(());
    };
    let AuditRow { event, agent, run, .. } = record.row.clone();
    for row in record.into_rows() {
        listener.audited(site, &row).await?;
    }
    let change = match (&*event, run) {
        ("agent.created", _) => AgentChange::Created,
        ("agent.updated", _) => AgentChange::Updated,
        ("agent.deleted", _) => AgentChange::Deleted,
        (RUN_COMPLETED_EVENT, Some(run)) => {
            return listener
                .run_completed(site, &engine.repository.load_required(site, run.as_str()).await?.0)
                .await;
        }
        _ => return Ok(()),
    };
    let agent_id = agent.ok_or_else(|| format!("audit row `{id}` (`{event}`) has no agent id"))?;
    listener
        .agent_changed(
            site,
            change,
            &engine.repository.load_required(site, agent_id.as_str()).await?.0,
        )
        .await
}
