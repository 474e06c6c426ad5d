//! Records of budget warnings, and of model calls outside a journal.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use site_agent_tools::{AgentId, RunId, SiteId};

use crate::domain::usage::{ModelCall, Reservation};
use crate::repository::stored_record::StoredRecord;

/// Exists once a counter's warning has been queued.
#[derive(Serialize, Deserialize)]
pub(crate) struct BudgetWarningRecord {
    pub(crate) id: Arc<str>,
}

impl StoredRecord for BudgetWarningRecord {
    const KIND: &'static str = "warned";

    fn id(&self) -> Arc<str> {
        self.id.clone()
    }
}

/// Exists from a call's reservation to its settlement.
#[derive(Serialize, Deserialize)]
pub(crate) struct OpenReservation {
    /// The [`ModelCall::id`].
    id: String,
    agent: AgentId,
    run: RunId,
    pub reservation: Reservation,
    /// The time after which the call's process is presumed to have crashed.
    abandoned_at: i64,
}

impl StoredRecord for OpenReservation {
    const KIND: &'static str = "reservation";

    fn id(&self) -> Arc<str> {
        self.id.as_str().into()
    }

    fn get_index_time(&self) -> Option<i64> {
        Some(self.abandoned_at)
    }
}

impl OpenReservation {
    pub(crate) fn new(call: ModelCall, reservation: Reservation, abandoned_at: i64) -> Self {
        Self { id: call.id, agent: call.agent, run: call.run, reservation, abandoned_at }
    }

    pub(crate) fn to_model_call(&self, site: &SiteId) -> ModelCall {
        ModelCall {
            id: self.id.clone(),
            site: site.clone(),
            agent: self.agent.clone(),
            run: self.run.clone(),
            reserved: self.reservation.count_tokens(),
        }
    }
}
