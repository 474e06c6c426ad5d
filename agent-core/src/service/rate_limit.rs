//! Enforces hourly rate limits across processes.

use std::collections::VecDeque;
use std::time::Duration;

use chrono::{DateTime, Utc};
use site_agent_tools::UserId;

use crate::domain::error::Error;
use crate::repository::records::rate_limit::{MINUTE_MS, RateLimitRecord, WINDOW_MINUTES};
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;
use crate::store::Change;
use crate::util::id::compute_digest;

/// The admission of one run under a rate limit.
pub(crate) struct RateLimitPermit {
    /// The change to commit with the run. It conflicts if another run was counted concurrently.
    pub change: Change,
    /// The earliest start time, if the run is deferred.
    pub held_until: Option<DateTime<Utc>>,
}

/// Counts a run against the hourly `limit` identified by `key`, deferring up to `max_deferred`
/// runs. `scope_label` completes "runs an hour for" in the error.
pub(crate) async fn acquire_rate_limit(
    site: &SiteContext,
    key: &[&str],
    scope_label: &str,
    limit: u32,
    max_deferred: u32,
) -> Result<RateLimitPermit, Error> {
    let id = compute_digest(key);
    let now = site.engine.now_millis();
    let existing = site.engine.repository.load::<RateLimitRecord>(&site.id, &id).await?;
    let empty_record =
        RateLimitRecord { id, minutes: VecDeque::new(), is_overflow_reported: false };
    let (mut record, revision) = existing.unwrap_or((empty_record, 0));
    let current_minute = now.div_euclid(MINUTE_MS);
    // No run is deferred this long, so any later minute was recorded by a clock that was ahead.
    let horizon = current_minute + (i64::from(max_deferred) + 2) * WINDOW_MINUTES;
    record.minutes.retain(|(minute, _)| *minute <= horizon);
    let minute = record.reserve_minute(current_minute, limit);
    // A later `minute` alone may come from another process's clock skew, so check the count too.
    let is_deferred = minute > current_minute
        && record.count_runs_after(current_minute - WINDOW_MINUTES) > limit.into();
    if is_deferred && record.count_runs_after(current_minute) > max_deferred.into() {
        let backlog = (max_deferred > 0).then(|| format!(", and {max_deferred} more are waiting"));
        return Err(Error::TooMany {
            limit: format!("{limit} runs an hour for {scope_label}{}", backlog.unwrap_or_default()),
            retry_after: Duration::from_millis((minute * MINUTE_MS - now).unsigned_abs()),
        });
    }
    record.is_overflow_reported &= is_deferred;
    let held_until = DateTime::from_timestamp_millis(minute * MINUTE_MS).filter(|_| is_deferred);
    Ok(RateLimitPermit { change: record.replace(&site.id, revision), held_until })
}

/// Returns the change that records that rejections under the limit `key` have been reported, or
/// `None` if they already are.
pub(crate) async fn flag_overflow(
    site: &SiteContext,
    key: &[&str],
) -> Result<Option<Change>, Error> {
    let existing =
        site.engine.repository.load::<RateLimitRecord>(&site.id, &compute_digest(key)).await?;
    Ok(existing.filter(|(record, _)| !record.is_overflow_reported).map(|(record, revision)| {
        RateLimitRecord { is_overflow_reported: true, ..record }.replace(&site.id, revision)
    }))
}

/// Counts an interactive run against `Limits::person_runs_per_hour` for `user`.
pub(crate) async fn acquire_user_rate_limit(
    site: &SiteContext,
    user: &UserId,
) -> Result<Change, Error> {
    let limit = site.engine.limits.person_runs_per_hour;
    Ok(acquire_rate_limit(site, &["person", user.as_str()], "one person", limit, 0).await?.change)
}
