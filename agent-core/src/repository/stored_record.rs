//! The conversion between typed values and a store's records.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::de::SliceRead;
use site_agent_tools::SiteId;

use crate::domain::store_error::StoreError;
use crate::store::{Change, Expect, Key, Record, Tags};

/// Every record kind. Site removal deletes the records of each, in this order.
pub(crate) const RECORD_KINDS: &[&str] = &[
    "agent",
    "agent_user",
    "audit",
    "checklist",
    "chunk",
    "chunk_lock",
    "chunk_release",
    "chunk_roots",
    "claim_heartbeat",
    "clock",
    "connection",
    "delivery",
    "dismissal",
    "dismissal_index",
    "findings",
    "held",
    "instance",
    "member",
    "migration",
    "once",
    "proposal",
    "pulse",
    "rate",
    "readership",
    "reservation",
    "retry",
    "precheck",
    "revision",
    "run",
    "run_detail",
    "starter",
    "steps",
    "stop",
    "sweep",
    "task",
    "task_count",
    "task_queue",
    "thread",
    "warned",
    "webhook",
    "zone",
    "site",
];

/// A value that is stored as JSON under its kind and id.
pub(crate) trait StoredRecord: Serialize + DeserializeOwned {
    const KIND: &'static str;

    fn id(&self) -> Arc<str>;

    fn get_tags(&self) -> Tags {
        Tags::default()
    }

    /// The time, in Unix milliseconds, by which `Store::due` selects the record.
    fn get_index_time(&self) -> Option<i64> {
        None
    }

    fn encode(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    fn decode(body: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(body)
    }

    fn key(site: &SiteId, id: impl Into<Arc<str>>) -> Key {
        debug_assert!(RECORD_KINDS.contains(&Self::KIND), "add `{}` to `RECORD_KINDS`", Self::KIND);
        Key { site: site.clone(), kind: Self::KIND, id: id.into() }
    }

    fn to_record(&self, site: &SiteId) -> Record {
        // Our types have only string keys and infallible fields, so this always succeeds.
        let body = self.encode().unwrap_or_default().into();
        Record {
            key: Self::key(site, self.id()),
            revision: 0,
            tags: self.get_tags(),
            at: self.get_index_time(),
            body,
        }
    }

    /// Returns an unconditional write of this value.
    fn put(&self, site: &SiteId) -> Change {
        Change::Put(self.to_record(site), Expect::Any)
    }

    /// Returns a write that requires the stored record to be at `revision`, or absent if that is 0.
    fn replace(&self, site: &SiteId, revision: u64) -> Change {
        Change::Put(self.to_record(site), Expect::Revision(revision))
    }

    fn from_record(record: &Record) -> Result<Self, StoreError> {
        Self::decode(&record.body).map_err(|error| {
            let Key { site, kind, id } = &record.key;
            let position = format!("line {} column {}", error.line(), error.column());
            StoreError::Corrupt(format!("{kind} `{id}` of site `{site}`, at {position}"))
        })
    }
}

pub(crate) fn decode_or_log<T: StoredRecord>(record: &Record) -> Option<T> {
    T::from_record(record)
        .inspect_err(|error| tracing::error!(%error, "skipping a record that cannot be decoded"))
        .ok()
}

/// Encodes a value through a `#[serde(remote)]` format.
pub(crate) fn serialize_with(
    serialize: impl FnOnce(&mut serde_json::Serializer<&mut Vec<u8>>) -> serde_json::Result<()>,
) -> serde_json::Result<String> {
    let mut bytes = Vec::with_capacity(512);
    serialize(&mut serde_json::Serializer::new(&mut bytes))?;
    String::from_utf8(bytes).map_err(serde::ser::Error::custom)
}

/// Decodes all of `body` through a `#[serde(remote)]` format.
pub(crate) fn deserialize_with<'a, T>(
    body: &'a [u8],
    deserialize: impl FnOnce(&mut serde_json::Deserializer<SliceRead<'a>>) -> serde_json::Result<T>,
) -> serde_json::Result<T> {
    let mut deserializer = serde_json::Deserializer::from_slice(body);
    let value = deserialize(&mut deserializer)?;
    deserializer.end().map(|()| value)
}
