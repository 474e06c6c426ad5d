//! The queue of runs that have not ended, and leases on them.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use site_agent_tools::{RunId, SiteId};

use crate::domain::journal::Entry;

/// Runs in one lane never wait for those in the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    /// A user is waiting.
    Chat,
    /// Tasks and triggers.
    Background,
}

/// A worker's version, or the minimum version required to claim a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Version {
    /// The library's journal format.
    pub format: u32,
    /// The host's deployment version.
    pub worker: u32,
}

/// Adds a run to the queue, with epoch 0, and starts its journal, replacing any journal of an ended
/// run with that id.
#[derive(Debug, Clone)]
pub struct Enqueue<'a> {
    /// The run's site.
    pub site: &'a SiteId,
    /// The run.
    pub run: &'a RunId,
    /// Its lane.
    pub lane: Lane,
    /// Its thread or task. A site's runs in one slot are serialized: once one has been claimed, no
    /// other can be until it ends. While none has been, only the one with the lowest id can be.
    pub slot: Arc<str>,
    /// How long until it is due, by the store's clock.
    pub delay: Duration,
    /// The minimum worker version that may claim it.
    pub version: Version,
    /// The first entries of its journal.
    pub entries: &'a [Entry],
}

/// A request to lease a run.
#[derive(Debug, Clone)]
pub struct Claim {
    /// Which run to claim.
    pub pick: Pick,
    /// How long the lease lasts unless it is renewed.
    pub duration: Duration,
    /// The claiming worker's version.
    pub version: Version,
}

/// Which run to claim.
#[derive(Debug, Clone)]
pub enum Pick {
    /// The run with this site and id.
    Run(SiteId, RunId),
    /// The one that has been due longest on the next site that has any.
    Next {
        /// The lane to take it from.
        lane: Lane,
        /// Sites are tried in order of id, starting after this one and wrapping round to it.
        after: SiteId,
    },
}

/// Exclusive permission to append to a run's journal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    /// The run's site.
    pub site: SiteId,
    /// The run.
    pub run: RunId,
    /// How many times the run has been claimed, this time included.
    pub epoch: u64,
    /// How many entries its journal had when it was claimed.
    pub entries: u64,
}
