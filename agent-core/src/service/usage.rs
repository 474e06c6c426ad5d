//! Reads monthly token usage and cost, per agent and for the instance.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use site_agent_tools::{AgentId, UserId, permission};

use crate::domain::agent::Agent;
use crate::domain::error::Error;
use crate::domain::usage::to_month_key;
use crate::runtime::engine::Engine;
use crate::service::context::SiteContext;
use crate::store::Totals;

/// What one agent has used in a month.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct AgentUsage {
    /// The agent.
    pub agent: AgentId,
    /// If it is a specialist, its parent, whose totals include this usage.
    pub parent: Option<AgentId>,
    /// Tokens used, with cache reads at a tenth.
    pub tokens: u64,
    /// Tokens reserved for model calls in flight.
    pub reserved: u64,
    /// In millionths of the currency, for models that have [`Prices`](crate::Prices).
    pub cost: u64,
}

/// What all sites have used in a month, removed ones included.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct InstanceUsage {
    /// Tokens used, with cache reads at a tenth.
    pub tokens: u64,
    /// In millionths of the currency, for models that have [`Prices`](crate::Prices).
    pub cost: u64,
    /// The [cap](crate::Limits::instance_tokens_per_month) on the tokens.
    pub limit: Option<u64>,
}

/// Implements [`Agents::usage`](crate::Agents::usage).
pub(crate) async fn read_instance_usage(
    engine: &Arc<Engine>,
    time: DateTime<Utc>,
) -> Result<InstanceUsage, Error> {
    let counters =
        engine.repository.read_counters(&engine.instance_site_id, to_month_key(time)).await?;
    let Totals { tokens, cost, .. } = counters.into_iter().map(|(_, totals)| totals).sum();
    let limit = engine.limits.instance_tokens_per_month;
    Ok(InstanceUsage { tokens: to_unsigned(tokens), cost: to_unsigned(cost), limit })
}

/// Implements [`Site::usage`](crate::Site::usage).
pub(crate) async fn list_agent_usage(
    site: &SiteContext,
    by: &UserId,
    time: DateTime<Utc>,
) -> Result<Vec<AgentUsage>, Error> {
    site.require_permission(by, permission::MANAGE).await?;
    read_agent_usage(site, &site.engine.repository.list_all(&site.id, None).await?, time).await
}

pub(crate) async fn read_agent_usage(
    site: &SiteContext,
    agents: &[Agent],
    time: DateTime<Utc>,
) -> Result<Vec<AgentUsage>, Error> {
    let counters = site.engine.repository.read_counters(&site.id, to_month_key(time)).await?;
    let to_usage = |(name, totals): (String, Totals)| AgentUsage {
        parent: agents
            .iter()
            .find(|agent| agent.id == *name)
            .and_then(|agent| agent.parent.clone()),
        agent: name.into(),
        tokens: to_unsigned(totals.tokens),
        reserved: to_unsigned(totals.reserved),
        cost: to_unsigned(totals.cost),
    };
    Ok(counters.into_iter().map(to_usage).collect())
}

fn to_unsigned(total: i64) -> u64 {
    total.max(0).unsigned_abs()
}
