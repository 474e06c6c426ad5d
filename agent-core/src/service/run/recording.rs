//! Reads a run's model request and replies from its journal.

use site_agent_tools::{RunId, UserId};

use crate::domain::error::Error;
use crate::domain::journal::EntryKind;
use crate::model::{Reply, Usage};
use crate::service::context::SiteContext;
use crate::service::run::access::get_run;

/// A run's model request and replies, with secrets masked. It is enough to replay the model.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Recorded {
    /// The request, without its date or images.
    pub request: String,
    /// The model's replies, in order and not sanitised.
    pub replies: Vec<Reply>,
}

/// Implements [`Site::recorded`](crate::Site::recorded).
pub(crate) async fn load_recording(
    site: &SiteContext,
    by: &UserId,
    id: &RunId,
) -> Result<Recorded, Error> {
    get_run(site, by, id).await?;
    let entries = site.engine.repository.read_journal(&site.id, id, 0).await?;
    let mut recorded = Recorded::default();
    for entry in &entries {
        match &entry.kind {
            EntryKind::Request(request) => recorded.request.clone_from(&request.text),
            // A precheck is journalled as a reply, but is not model output.
            EntryKind::Reply(reply, _) if reply.usage != Usage::default() => {
                recorded.replies.push(Reply { echo: None, ..Reply::clone(reply) });
            }
            _ => {}
        }
    }
    if entries.is_empty() {
        return Err(Error::not_found("journal", id.as_str()));
    }
    Ok(recorded)
}
