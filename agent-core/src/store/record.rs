//! Records, their keys and tags, and list queries.

use std::sync::Arc;

use bytes::Bytes;
use site_agent_tools::SiteId;

/// A record's primary key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Its site. The empty id stands for the instance as a whole.
    pub site: SiteId,
    /// Its type, such as `run` or `task`.
    pub kind: &'static str,
    /// Its id, unique within the site and kind.
    pub id: Arc<str>,
}

/// A stored value, with its key and indexed fields.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// Its primary key.
    pub key: Key,
    /// 1 when it is created, and incremented by each put. A put ignores this field.
    pub revision: u64,
    /// What [`Store::list`](super::Store::list) can filter by.
    pub tags: Tags,
    /// The time that [`Store::due`](super::Store::due) indexes, in milliseconds since the Unix
    /// epoch.
    pub at: Option<i64>,
    /// The value, which is returned byte for byte.
    pub body: Bytes,
}

/// A record's secondary index keys.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tags {
    /// Its agent.
    pub agent: Option<Arc<str>>,
    /// Its thread, task or run.
    pub parent: Option<Arc<str>>,
    /// The user who owns it.
    pub owner: Option<Arc<str>>,
}

/// One of a record's [`Tags`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tag {
    /// [`Tags::agent`]
    Agent(Arc<str>),
    /// [`Tags::parent`]
    Parent(Arc<str>),
    /// [`Tags::owner`]
    Owner(Arc<str>),
}

/// A query for one page of records.
#[derive(Debug, Clone)]
pub struct Query {
    /// Their site.
    pub site: SiteId,
    /// Their kind.
    pub kind: &'static str,
    /// Only those with this tag.
    pub tag: Option<Tag>,
    /// Only those with a lower id than this.
    pub before: Option<Arc<str>>,
    /// The maximum number of records.
    pub limit: usize,
}

/// The precondition of a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expect {
    /// No precondition.
    Any,
    /// The record at this revision. 0 means that there is none.
    Revision(u64),
}
