//! The record of audit rows.

use std::sync::Arc;

use chrono::DateTime;
use serde::{Deserialize, Serialize};
use site_agent_tools::SiteId;

use crate::domain::audit::AuditRow;
use crate::domain::step::StepStatus;
use crate::repository::stored_record::StoredRecord;
use crate::store::{Change, Tags};

/// An executed read call: its time in Unix milliseconds, tool, target (empty if none) and status.
type AuditedRead = (i64, String, Arc<str>, StepStatus);

/// A stored audit row. Most calls are reads, so a run's reads are batched into the record of its
/// completion. Until then they are only in its journal.
#[derive(Serialize, Deserialize)]
pub(crate) struct AuditRecord {
    pub row: AuditRow,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<AuditedRead>,
}

impl StoredRecord for AuditRecord {
    const KIND: &'static str = "audit";

    fn id(&self) -> Arc<str> {
        self.row.id.as_str().into()
    }

    fn get_tags(&self) -> Tags {
        let agent = self.row.agent.as_ref();
        let run = self.row.run.as_ref();
        Tags { agent: agent.map(Into::into), parent: run.map(Into::into), owner: None }
    }

    fn get_index_time(&self) -> Option<i64> {
        Some(self.row.at.timestamp_millis())
    }
}

impl AuditRecord {
    /// Expands the record into one row for each read, followed by its own row.
    pub(crate) fn into_rows(self) -> Vec<AuditRow> {
        let Self { row, reads } = self;
        let to_row = |(time_ms, tool, target, outcome): AuditedRead| AuditRow {
            at: DateTime::from_timestamp_millis(time_ms).unwrap_or_default(),
            event: "tool.called".into(),
            outcome,
            tool: Some(tool),
            target: (!target.is_empty()).then(|| target.to_string()),
            ..row.clone()
        };
        let mut rows: Vec<_> = reads.into_iter().map(to_row).collect();
        rows.push(row);
        if rows.len() > 1 {
            for (index, row) in rows.iter_mut().enumerate() {
                row.id += &format!(".{index:06}");
            }
        }
        rows
    }
}

impl AuditRow {
    pub(crate) fn into_change(self, site: &SiteId) -> Change {
        AuditRecord { row: self, reads: Vec::new() }.put(site)
    }
}
