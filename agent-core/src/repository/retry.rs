//! Retries for an unavailable store, and for revision conflicts.

use std::time::Duration;

use crate::domain::error::Error;
use crate::domain::store_error::StoreError;

/// The delays between attempts. Their sum exceeds the duration of a typical database restart.
const RETRY_DELAYS_MS: [u64; 7] = [50, 100, 250, 500, 1_000, 2_000, 4_000];
/// Each conflict means that another writer succeeded, so only extreme contention reaches this.
const MAX_CONFLICT_ATTEMPTS: usize = 200;

pub(crate) trait TransientError: std::fmt::Display {
    fn is_transient(&self) -> bool;
}

impl TransientError for StoreError {
    fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(_))
    }
}

impl TransientError for Error {
    fn is_transient(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_transient())
    }
}

/// Retries `query` on [`StoreError::Unavailable`], up to 7 times with backoff.
///
/// A failed commit may have been applied, so pass only commits with a revision or lease
/// precondition.
pub(crate) async fn retry_on_unavailable<T, E: TransientError, F: Future<Output = Result<T, E>>>(
    mut query: impl FnMut() -> F,
) -> Result<T, E> {
    let mut delays_ms = RETRY_DELAYS_MS.iter();
    loop {
        let delay = match (query().await, delays_ms.next()) {
            (Err(error), Some(&delay_ms)) if error.is_transient() => {
                tracing::warn!(%error, delay_ms, "the store is unavailable; retrying");
                Duration::from_millis(delay_ms)
            }
            (result, _) => return result,
        };
        tokio::time::sleep(delay).await;
    }
}

/// Repeats the read-modify-write operation `attempt` while it fails with [`Error::Conflict`].
pub(crate) async fn retry_on_conflict<T, F: Future<Output = Result<T, Error>>>(
    mut attempt: impl FnMut() -> F,
) -> Result<T, Error> {
    for _ in 1..MAX_CONFLICT_ATTEMPTS {
        match attempt().await {
            Err(Error::Conflict) => tokio::task::yield_now().await,
            result => return result,
        }
    }
    attempt().await
}
