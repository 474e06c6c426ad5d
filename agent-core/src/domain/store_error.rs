//! The errors of a store.

/// Why a [`Store`](crate::store::Store) operation was rejected or failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A record was not as [expected](crate::store::Expect), or a run was queued twice.
    #[error("the record was changed by someone else in the meantime")]
    Conflict,
    /// An append's lease epoch or journal length is stale.
    #[error("the run's lease was lost")]
    Fenced,
    /// The index of the first charge that would have exceeded its limit.
    #[error("the charge at index {0} would exceed its budget")]
    OverLimit(usize),
    /// The database failed. A commit may or may not have been applied.
    #[error("the agents' database failed: {0}")]
    Unavailable(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// Stored bytes cannot be decoded.
    #[error("stored data cannot be read: {0}")]
    Corrupt(String),
}
