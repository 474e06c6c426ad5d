//! Records of deliveries and webhooks.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use site_agent_tools::RunId;

use crate::domain::delivery::{Delivery, DeliveryStatus, Destination};
use crate::domain::sealed::Sealed;
use crate::repository::stored_record::{StoredRecord, deserialize_with, serialize_with};
use crate::store::Tags;

/// The stored form of [`Delivery`]. The compiler checks that it lists every field.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Delivery")]
struct DeliveryFormat {
    id: String,
    run: Option<RunId>,
    to: Destination,
    status: DeliveryStatus,
    tries: u32,
    next_try: Option<DateTime<Utc>>,
    problem: Option<String>,
}

impl StoredRecord for Delivery {
    const KIND: &'static str = "delivery";

    fn id(&self) -> Arc<str> {
        self.id.as_str().into()
    }

    fn get_tags(&self) -> Tags {
        Tags { parent: self.run.as_ref().map(Into::into), ..Tags::default() }
    }

    fn get_index_time(&self) -> Option<i64> {
        self.next_try.map(|time| time.timestamp_millis())
    }

    fn encode(&self) -> serde_json::Result<String> {
        serialize_with(|serializer| DeliveryFormat::serialize(self, serializer))
    }

    fn decode(body: &[u8]) -> serde_json::Result<Self> {
        deserialize_with(body, |deserializer| DeliveryFormat::deserialize(deserializer))
    }
}

/// Stored separately from tasks and agents, so that no response or export contains the URL.
#[derive(Serialize, Deserialize)]
pub(crate) struct WebhookRecord {
    pub(crate) id: Arc<str>,
    pub(crate) added_at: DateTime<Utc>,
    pub(crate) url: Sealed,
}

impl StoredRecord for WebhookRecord {
    const KIND: &'static str = "webhook";

    fn id(&self) -> Arc<str> {
        self.id.clone()
    }
}
