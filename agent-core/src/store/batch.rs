//! The operations of an atomic commit.

use std::sync::Arc;

use site_agent_tools::{RunId, SiteId};

use crate::domain::journal::Entry;
use crate::store::queue::{Enqueue, Lease};
use crate::store::record::{Expect, Key, Record};

/// Changes that apply atomically. No key or counter occurs twice, and no run is queued twice or
/// both queued and appended to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Batch<'a> {
    /// Entries for a leased run.
    pub append: Option<Append<'a>>,
    /// Records to put or delete.
    pub changes: &'a [Change],
    /// Runs to queue.
    pub enqueue: &'a [Enqueue<'a>],
    /// Ended runs whose journals to delete.
    pub drop_journals: &'a [(SiteId, RunId)],
    /// A site whose counters are all deleted. None of them is among the charges.
    pub drop_counters: Option<&'a SiteId>,
    /// Counter updates. Every commit lists them in the same order, so locking them sequentially
    /// cannot deadlock.
    pub charges: &'a [Charge],
}

/// Appends to a journal. It is [fenced](super::StoreError::Fenced) unless the run is still leased
/// at the lease's epoch and its journal has exactly `after` entries. An expired lease stays valid
/// until the run is claimed again.
#[derive(Debug, Clone, Copy)]
pub struct Append<'a> {
    /// The lease that authorizes the append.
    pub lease: &'a Lease,
    /// How many entries the journal has now.
    pub after: u64,
    /// The new entries. There can be none.
    pub entries: &'a [Entry],
    /// The lease's state after the append.
    pub then: Then,
}

/// The state of a lease after an [`Append`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Then {
    /// The lease is unchanged.
    Keep,
    /// The lease is released, and the run is due immediately. The run still holds its slot.
    Release,
    /// The run leaves the queue. Its journal stays.
    End,
}

/// A change to one record.
#[derive(Debug, Clone)]
pub enum Change {
    /// Creates or replaces it.
    Put(Record, Expect),
    /// Removes it, if it is there.
    Delete(Key, Expect),
}

impl Change {
    /// The record that it changes.
    pub fn key(&self) -> &Key {
        let (Self::Put(Record { key, .. }, _) | Self::Delete(key, _)) = self;
        key
    }
}

/// A counter's key. A counter that was never charged is all zero.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Counter {
    /// Its site. The empty id stands for the instance as a whole.
    pub site: SiteId,
    /// Its month, as in 202701.
    pub month: u32,
    /// Its name, such as an agent's id.
    pub name: Arc<str>,
}

/// A counter's values, or what to add to them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    /// Tokens reserved for model calls in flight.
    pub reserved: i64,
    /// Tokens used.
    pub tokens: i64,
    /// The cost, in millionths of the host's currency.
    pub cost: i64,
}

/// Each amount saturates at the bounds of `i64`.
impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(totals: I) -> Self {
        totals.fold(Self::default(), |sum, addend| Self {
            reserved: sum.reserved.saturating_add(addend.reserved),
            tokens: sum.tokens.saturating_add(addend.tokens),
            cost: sum.cost.saturating_add(addend.cost),
        })
    }
}

/// An increment to a counter.
#[derive(Debug, Clone)]
pub struct Charge {
    /// The counter to update.
    pub counter: Counter,
    /// What to add. Each amount can be negative. A sum saturates at the bounds of `i64`.
    pub add: Totals,
    /// The commit fails if `reserved + tokens` would then be more than this.
    pub limit: Option<i64>,
}
