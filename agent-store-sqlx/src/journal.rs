//! The journal table. A row contains the entries of one commit, each prefixed with its length as a
//! little-endian `u32`. `upto` is the 1-based sequence number of the last entry in the row.

use bytes::Bytes;
use site_agent_core::store::{Entry, StoreError};
use site_agent_core::{RunId, SiteId};

use crate::db::Row;
use crate::error::{corrupt_error, unavailable_error};
use crate::statement::{StatementBatch, args};

pub(crate) fn push_append(
    statements: &mut StatementBatch,
    site: &SiteId,
    run: &RunId,
    after: u64,
    entries: &[Entry],
) -> Result<(), StoreError> {
    if entries.is_empty() {
        return Ok(());
    }
    let mut packed = Vec::new();
    for entry in entries {
        packed.extend([0; 4]);
        let start = packed.len();
        entry.encode(&mut packed);
        let length = packed.len() - start;
        let length = u32::try_from(length).map_err(|_| {
            let limit = u32::MAX;
            unavailable_error(format!(
                "a journal entry of run {run} is {length} bytes; the maximum is {limit}"
            ))
        })?;
        packed[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }
    statements.push(
        "INSERT INTO site_agent_journal (site, run, upto, entries) VALUES ($1, $2, $3, $4)",
        args![site, run, after.saturating_add(entries.len() as u64), Bytes::from(packed)],
    );
    Ok(())
}

pub(crate) fn push_delete(statements: &mut StatementBatch, site: &SiteId, run: &RunId) {
    statements
        .push("DELETE FROM site_agent_journal WHERE site = $1 AND run = $2", args![site, run]);
}

pub(crate) fn select(site: &SiteId, run: &RunId, after: u64) -> StatementBatch {
    StatementBatch::read(
        "SELECT upto, entries FROM site_agent_journal
         WHERE site = $1 AND run = $2 AND upto > $3 ORDER BY upto",
        args![site, run, after],
    )
}

pub(crate) fn decode_entries(
    run: &RunId,
    after: u64,
    rows: &[Row],
) -> Result<Vec<Entry>, StoreError> {
    let mut entries = Vec::new();
    for row in rows {
        let last_sequence = after + entries.len() as u64;
        let create_error = || {
            corrupt_error(format!(
                "the journal of run {run} is corrupt after entry {last_sequence}"
            ))
        };
        let packed = split_entries(row.get_bytes(1)?).ok_or_else(create_error)?;
        let preceding_count = row.get_unsigned(0)?.checked_sub(packed.len() as u64);
        let skip_count = preceding_count
            .and_then(|preceding_count| last_sequence.checked_sub(preceding_count))
            .ok_or_else(create_error)?;
        for bytes in packed.into_iter().skip(skip_count as usize) {
            entries.push(Entry::decode(bytes)?);
        }
    }
    Ok(entries)
}

fn split_entries(mut packed: &[u8]) -> Option<Vec<&[u8]>> {
    let mut entries = Vec::new();
    while !packed.is_empty() {
        let (length, rest) = packed.split_first_chunk()?;
        let (entry, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        entries.push(entry);
        packed = rest;
    }
    Some(entries)
}
