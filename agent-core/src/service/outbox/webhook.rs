//! Stores, lists and removes Slack webhooks, whose URLs are encrypted at rest.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use site_agent_tools::{HostError, SiteId, UserId, permission};

use crate::channel::SendError;
use crate::domain::agent::Agent;
use crate::domain::error::{Error, RefusedCode, check_text};
use crate::domain::recipients::Recipients;
use crate::domain::task::Task;
use crate::repository::records::delivery::WebhookRecord;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::engine::Engine;
use crate::service::context::SiteContext;
use crate::store::{Change, Expect};
use crate::util::id::generate_id;

const MAX_WEBHOOKS: usize = 100;
const MAX_URL_CHARS: usize = 2_000;

/// A stored Slack webhook, without its URL.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Webhook {
    /// What to put in [`Recipients::slack`].
    pub id: String,
    /// When it was stored.
    pub added_at: DateTime<Utc>,
    /// The names of the agents and tasks that report to it.
    pub used_by: Vec<String>,
}

/// Implements [`Site::add_webhook`](crate::Site::add_webhook).
pub(crate) async fn add_webhook(
    site: &SiteContext,
    by: &UserId,
    url: &str,
) -> Result<String, Error> {
    let url = url.trim();
    let SiteContext { engine, id: site_id } = site;
    site.require_permission(by, permission::ADMIN).await?;
    let slack = engine.slack.as_ref().ok_or_else(|| {
        Error::invalid("slack", "cannot be used, because the host has not set up Slack")
    })?;
    check_text("slack", url, MAX_URL_CHARS)?;
    slack
        .check(url)
        .map_err(|problem| Error::invalid("slack", format!("cannot be used: {problem}")))?;
    if engine.repository.list_all::<WebhookRecord>(site_id, None).await?.len() >= MAX_WEBHOOKS {
        return Err(Error::refused(
            RefusedCode::LimitReached,
            format!("the site has the limit of {MAX_WEBHOOKS} webhooks; remove one first"),
        ));
    }
    let id = generate_id();
    let url = engine
        .encryption
        .seal(&WebhookRecord::key(site_id, &*id), &url)
        .await
        .map_err(Error::Host)?;
    let webhook = WebhookRecord { id, added_at: engine.clock.now(), url };
    engine
        .repository
        .save(&[webhook.put(site_id), site.build_audit_change(by, "webhook.added", &webhook.id)])
        .await?;
    Ok(webhook.id.to_string())
}

/// Implements [`Site::webhooks`](crate::Site::webhooks).
pub(crate) async fn list_webhooks(site: &SiteContext, by: &UserId) -> Result<Vec<Webhook>, Error> {
    let SiteContext { engine, id: site_id } = site;
    site.require_permission(by, permission::ADMIN).await?;
    let agents = engine
        .repository
        .list_all::<Agent>(site_id, None)
        .await?
        .into_iter()
        .filter(|agent| !agent.deleted);
    let tasks = engine.repository.list_all::<Task>(site_id, None).await?.into_iter();
    let senders: Vec<(String, Recipients)> = agents
        .map(|agent| (agent.form.name, agent.form.delivery))
        .chain(tasks.filter_map(|task| Some((task.form.name, task.form.recipients?))))
        .collect();
    let to_webhook = |WebhookRecord { id, added_at, .. }| {
        let matching_senders =
            senders.iter().filter(|(_, recipients)| recipients.slack.as_deref() == Some(&id));
        let used_by = matching_senders.map(|(name, _)| name.clone()).collect();
        Webhook { id: id.to_string(), added_at, used_by }
    };
    Ok(engine.repository.list_all(site_id, None).await?.into_iter().map(to_webhook).collect())
}

/// Implements [`Site::remove_webhook`](crate::Site::remove_webhook).
pub(crate) async fn remove_webhook(site: &SiteContext, by: &UserId, id: &str) -> Result<(), Error> {
    site.require_permission(by, permission::ADMIN).await?;
    site.engine.repository.load_required::<WebhookRecord>(&site.id, id).await?;
    let deletion = Change::Delete(WebhookRecord::key(&site.id, id), Expect::Any);
    Ok(site
        .engine
        .repository
        .save(&[deletion, site.build_audit_change(by, "webhook.removed", id)])
        .await?)
}

pub(crate) async fn decrypt_webhook_url(
    engine: &Engine,
    site: &SiteId,
    id: &str,
) -> Result<String, HostError> {
    let record = engine.repository.load::<WebhookRecord>(site, id).await?;
    let (webhook, _) = record.ok_or(SendError::permanent("the webhook no longer exists"))?;
    engine.encryption.unseal(&WebhookRecord::key(site, id), &webhook.url).await
}
