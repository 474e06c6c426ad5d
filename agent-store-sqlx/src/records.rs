//! The records table.

use bytes::Bytes;
use site_agent_core::store::{Change, Expect, Key, Query, Record, StoreError, Tag, Tags};

use crate::db::Row;
use crate::statement::{Arg, StatementBatch, args};

/// The maximum number of keys in one statement, well within both databases' column limits.
pub(crate) const MAX_KEYS_PER_QUERY: usize = 200;

const SELECT: &str =
    "SELECT site, id, revision, agent, parent, owner, at, body FROM site_agent_records";
const INSERT: &str = "INSERT INTO site_agent_records AS old
    (site, kind, id, agent, parent, owner, at, body, revision)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 1) ON CONFLICT (site, kind, id)";
const SET: &str =
    "SET agent = $4, parent = $5, owner = $6, at = $7, body = $8, revision = old.revision + 1";
const WHERE_KEY: &str = "WHERE site = $1 AND kind = $2 AND id = $3";

fn to_key_args(key: &Key) -> Vec<Arg> {
    args![&key.site, key.kind, &key.id]
}

pub(crate) fn select_by_key(key: &Key) -> StatementBatch {
    StatementBatch::read(format!("{SELECT} {WHERE_KEY}"), to_key_args(key))
}

/// Selects one row, with a revision column for each of `keys`.
pub(crate) fn select_revisions(keys: &[Key]) -> StatementBatch {
    let format_column = |index: usize| {
        let [site, kind, id] = [1, 2, 3].map(|offset| index * 3 + offset);
        format!(
            "(SELECT revision FROM site_agent_records \
             WHERE site = ${site} AND kind = ${kind} AND id = ${id})"
        )
    };
    let columns: Vec<_> = (0..keys.len()).map(format_column).collect();
    StatementBatch::read(
        format!("SELECT {}", columns.join(", ")),
        keys.iter().flat_map(to_key_args).collect(),
    )
}

pub(crate) fn select_page(query: &Query) -> StatementBatch {
    let mut sql = format!("{SELECT} WHERE site = $1 AND kind = $2");
    let mut args = args![&query.site, query.kind, query.limit];
    let tag = query.tag.as_ref().map(|tag| match tag {
        Tag::Agent(value) => ("agent =", value),
        Tag::Parent(value) => ("parent =", value),
        Tag::Owner(value) => ("owner =", value),
    });
    for (comparison, value) in tag.into_iter().chain(query.before.as_ref().map(|id| ("id <", id))) {
        args.push(value.into());
        sql += &format!(" AND {comparison} ${}", args.len());
    }
    StatementBatch::read(sql + " ORDER BY id DESC LIMIT $3", args)
}

pub(crate) fn select_due(kind: &str, until: i64, limit: usize) -> StatementBatch {
    let sql = format!("{SELECT} WHERE kind = $1 AND at <= $2 ORDER BY at LIMIT $3");
    StatementBatch::read(sql, args![kind, until, limit])
}

pub(crate) fn decode_records(kind: &'static str, rows: &[Row]) -> Result<Vec<Record>, StoreError> {
    let decode_record = |row: &Row| {
        let get_tag = |column| row.get_optional_text(column).map(|tag| tag.map(Into::into));
        Ok(Record {
            key: Key { site: row.get_text(0)?.into(), kind, id: row.get_text(1)?.into() },
            revision: row.get_unsigned(2)?,
            tags: Tags { agent: get_tag(3)?, parent: get_tag(4)?, owner: get_tag(5)? },
            at: row.get_optional_int(6)?,
            body: Bytes::copy_from_slice(row.get_bytes(7)?),
        })
    };
    rows.iter().map(decode_record).collect()
}

/// Appends `changes` in key order, so that concurrent commits cannot deadlock.
pub(crate) fn push_changes(statements: &mut StatementBatch, changes: &[Change]) {
    let mut changes: Vec<_> = changes.iter().collect();
    changes.sort_by_key(|&change| {
        let (Change::Put(Record { key, .. }, _) | Change::Delete(key, _)) = change;
        key
    });
    for change in changes {
        match change {
            Change::Put(record, expect) => push_put(statements, record, *expect),
            Change::Delete(key, expect) => push_delete(statements, key, *expect),
        }
    }
}

fn push_put(statements: &mut StatementBatch, record: &Record, expect: Expect) {
    let Record { key, tags, at, body, .. } = record;
    let mut args = to_key_args(key);
    args.extend(args![&tags.agent, &tags.parent, &tags.owner, *at, body.clone()]);
    let sql = match expect {
        Expect::Any => format!("{INSERT} DO UPDATE {SET}"),
        Expect::Revision(0) => format!("{INSERT} DO NOTHING"),
        Expect::Revision(revision) => {
            args.push(revision.into());
            format!("UPDATE site_agent_records AS old {SET} {WHERE_KEY} AND revision = $9")
        }
    };
    statements.push_guarded(sql, args, StoreError::Conflict);
}

fn push_delete(statements: &mut StatementBatch, key: &Key, expect: Expect) {
    let sql = format!("DELETE FROM site_agent_records {WHERE_KEY}");
    let mut args = to_key_args(key);
    match expect {
        Expect::Any => statements.push(sql, args),
        // A missing row cannot be locked, so insert a placeholder within the transaction.
        Expect::Revision(0) => {
            let key = key.clone();
            let tags = Tags::default();
            push_put(
                statements,
                &Record { key, revision: 0, tags, at: None, body: Bytes::new() },
                expect,
            );
            statements.push(sql, args);
        }
        Expect::Revision(revision) => {
            args.push(revision.into());
            statements.push_guarded(sql + " AND revision = $4", args, StoreError::Conflict);
        }
    }
}
