//! The counters table.

use std::cmp::Reverse;

use site_agent_core::SiteId;
use site_agent_core::store::{Charge, Counter, StoreError, Totals};

use crate::Dialect;
use crate::db::Row;
use crate::statement::{StatementBatch, args};

pub(crate) fn select(site: &SiteId, month: u32) -> StatementBatch {
    StatementBatch::read(
        "SELECT reserved, tokens, cost, name FROM site_agent_counters
         WHERE site = $1 AND month = $2 ORDER BY name",
        args![site, month],
    )
}

pub(crate) fn push_delete(statements: &mut StatementBatch, site: &SiteId) {
    statements.push("DELETE FROM site_agent_counters WHERE site = $1", args![site]);
}

pub(crate) fn decode_totals(row: &Row) -> Result<Totals, StoreError> {
    Ok(Totals { reserved: row.get_int(0)?, tokens: row.get_int(1)?, cost: row.get_int(2)? })
}

/// Appends an upsert for each of `charges`. Returns a function that decodes the resulting rows and
/// fails with `OverLimit` if a counter exceeds its limit.
///
/// Counters are locked in descending order. The instance's counters, which have the empty site id
/// and are the most contended, are thus locked last, just before the commit.
pub(crate) fn push_charges(
    statements: &mut StatementBatch,
    dialect: Dialect,
    charges: &[Charge],
) -> impl FnOnce(Vec<Row>) -> Result<Vec<Totals>, StoreError> + use<> {
    let [reserved, tokens, cost] =
        ["reserved", "tokens", "cost"].map(|column| dialect.saturating_sum_sql(column));
    let sql = format!(
        "INSERT INTO site_agent_counters AS old (site, month, name, reserved, tokens, cost)
         VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (site, month, name)
         DO UPDATE SET reserved = {reserved}, tokens = {tokens}, cost = {cost}
         RETURNING reserved, tokens, cost"
    );
    let mut lock_order: Vec<_> = (0..charges.len()).collect();
    lock_order.sort_by_key(|&index| Reverse(&charges[index].counter));
    for &index in &lock_order {
        let Charge { counter: Counter { site, month, name }, add, .. } = &charges[index];
        statements.push(sql.clone(), args![site, *month, name, add.reserved, add.tokens, add.cost]);
    }
    let limits: Vec<_> = charges.iter().map(|charge| charge.limit).collect();
    move |rows| {
        let mut all_totals = vec![Totals::default(); limits.len()];
        for (index, row) in lock_order.into_iter().zip(&rows) {
            all_totals[index] = decode_totals(row)?;
        }
        let exceeded_index = all_totals.iter().zip(limits).position(|(totals, limit)| {
            limit.is_some_and(|limit| totals.reserved.saturating_add(totals.tokens) > limit)
        });
        exceeded_index.map_or(Ok(all_totals), |index| Err(StoreError::OverLimit(index)))
    }
}
