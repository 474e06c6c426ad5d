//! Maps idempotency keys to runs, so that a repeated message or event creates no second run.

use std::sync::Arc;

use crate::domain::error::Error;
use crate::domain::run::Run;
use crate::repository::records::queue::IdempotencyRecord;
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;
use crate::store::Change;
use crate::util::id::compute_digest;

/// The stored state of one idempotency key.
pub(crate) struct IdempotencyLookup {
    id: Arc<str>,
    content_digest: Arc<str>,
    revision: u64,
    /// The run created under the key, and whether its content digest matches this request's.
    pub run: Option<(Run, bool)>,
}

impl IdempotencyLookup {
    /// Takes the existing run for a repeated request. Fails if the key was used with other content.
    pub(crate) fn take_duplicate_run(&mut self) -> Result<Option<Run>, Error> {
        match self.run.take() {
            Some((_, false)) => Err(Error::invalid("id", "was already used for something else")),
            run => Ok(run.map(|(run, _)| run)),
        }
    }

    /// Builds the change to commit with `run`. It conflicts if the key was used since the lookup.
    pub(crate) fn into_change(self, site: &SiteContext, run: &Run) -> Change {
        let Self { id, content_digest, revision, .. } = self;
        IdempotencyRecord {
            id,
            content_digest,
            run: run.id.clone(),
            created_at: site.engine.now_millis(),
        }
        .replace(&site.id, revision)
    }
}

pub(crate) async fn look_up_idempotency_key(
    site: &SiteContext,
    key: &[&str],
    content: &[&str],
) -> Result<IdempotencyLookup, Error> {
    let mut lookup = IdempotencyLookup {
        id: compute_digest(key),
        content_digest: compute_digest(content),
        revision: 0,
        run: None,
    };
    if let Some((record, revision)) =
        site.engine.repository.load::<IdempotencyRecord>(&site.id, &lookup.id).await?
    {
        let run = site.engine.repository.load::<Run>(&site.id, record.run.as_str()).await?;
        lookup.revision = revision;
        lookup.run = run.map(|(run, _)| (run, record.content_digest == lookup.content_digest));
    }
    Ok(lookup)
}
