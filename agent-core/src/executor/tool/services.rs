//! Implements `ToolServices`, the interface through which a tool accesses its run.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde_json::Value;
use site_agent_tools::engine::{RunScope, ToolServices};
use site_agent_tools::{Findings, Image, Proposed, RunId, ThreadId, ToolError};

use crate::domain::error::Error;
use crate::domain::proposal::Proposal;
use crate::domain::task_form::ResultKind;
use crate::executor::context::{DirectCall, RunContext};
use crate::executor::llm::completion::complete_for_tool;
use crate::executor::llm::history::load_thread_images;
use crate::service::proposal::resolve::load_scope_proposals;

#[async_trait]
impl ToolServices for RunContext {
    fn scope(&self) -> &RunScope {
        &self.scope
    }

    fn parent(&self) -> Option<&RunId> {
        self.parent.as_ref()
    }

    fn now(&self) -> DateTime<Utc> {
        self.engine.clock.now()
    }

    async fn allowed(&self, permission: &str, targets: &[&str]) -> Result<Vec<bool>, ToolError> {
        let mut allowed = vec![true; targets.len()];
        for user in self.list_principals() {
            let decisions = self
                .engine
                .host
                .authorize_each(&self.scope.site, user, permission, targets)
                .await
                .map_err(|error| {
                    tracing::warn!(%error, permission, "`Host::authorize_each` failed");
                    format!("the permission `{permission}` could not be checked")
                })?;
            allowed
                .iter_mut()
                .zip(decisions)
                .for_each(|(is_allowed, decision)| *is_allowed &= decision);
        }
        let allowed_targets = targets.iter().zip(&allowed).filter(|(_, allowed)| **allowed);
        self.record_read_permissions(|permissions| {
            permissions.add(permission, allowed_targets.map(|(target, _)| Some(*target)))
        });
        Ok(allowed)
    }

    async fn complete(
        &self,
        instruction: &str,
        text: &str,
        schema: Option<Value>,
    ) -> Result<String, ToolError> {
        complete_for_tool(self, instruction, text, schema).await
    }

    fn thread(&self) -> Option<&ThreadId> {
        self.thread.as_ref().or_else(|| self.direct_call.as_ref()?.get_proposal()?.thread.as_ref())
    }

    fn is_from_proposal(&self) -> bool {
        self.direct_call.as_ref().and_then(DirectCall::get_proposal).is_some()
    }

    fn noted(&self, key: &str) -> Option<Value> {
        self.notes.lock().get(key).cloned()
    }

    fn is_report_task(&self) -> bool {
        let result_kind = self.task.as_ref().map(|task| task.result);
        matches!(result_kind, Some(ResultKind::Report | ResultKind::Answer))
    }

    async fn remove_dismissed(&self, checks: &mut [Findings]) -> Result<usize, ToolError> {
        let index = self.engine.repository.load_dismissal_index(&self.scope.site).await;
        Ok(index.map_err(Error::from)?.remove_dismissed(checks, &self.engine.secrets))
    }

    async fn images(&self) -> Result<Vec<Image>, ToolError> {
        let Some(thread) = self.thread() else { return Ok(Vec::new()) };
        Ok(load_thread_images(&self.engine, &self.scope.site, thread).await?)
    }

    async fn proposals(&self) -> Result<Vec<Proposed>, ToolError> {
        let proposals =
            load_scope_proposals(&self.engine, &self.scope.site, self.get_proposal_scope()).await?;
        let source_proposal = self.direct_call.as_ref().and_then(DirectCall::get_proposal);
        let previous_proposals = proposals
            .into_iter()
            .rev()
            .filter(|(proposal, _)| source_proposal.is_none_or(|source| proposal.id < source.id));
        let to_proposed = |(Proposal { id, tool, arguments, preview, status, .. }, _)| Proposed {
            id,
            tool,
            arguments,
            preview,
            status,
        };
        Ok(previous_proposals.map(to_proposed).collect())
    }
}
