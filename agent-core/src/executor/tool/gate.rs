//! The gate, which parses and authorizes every tool call, whoever makes it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;

use site_agent_tools::engine::{ApprovalPolicy, CallTargets, PreparedCall};
use site_agent_tools::{HostError, Risk, UserId};

use crate::domain::agent::Access;
use crate::domain::builtin::Builtin;
use crate::domain::permission_set::PermissionSet;
use crate::domain::step::StepStatus;
use crate::domain::task::Task;
use crate::executor::context::{DirectCall, RunContext};
use crate::executor::state::{OpenCall, State};
use crate::executor::tool::availability::{is_visible_to_model, list_available_tools};
use crate::model::Stop;
use crate::runtime::policy::Policy;
use crate::runtime::tool_catalog::RegisteredTool;
use crate::runtime::tool_permissions::{add_permissions, get_disabled_reason};
use crate::util::text::{contains_redaction_marker, truncate_chars};

/// The number of failures after which an identical call is rejected.
const MAX_IDENTICAL_FAILURES: u32 = 2;

#[derive(Clone, Copy)]
pub(crate) struct Gate<'a> {
    pub cx: &'a RunContext,
    pub policy: &'a Policy,
    pub state: &'a State,
}

impl<'a> Gate<'a> {
    /// Parses the open call at `index`. It performs no I/O, so it can be used to look ahead.
    pub(crate) fn parse_call<'e>(
        &self,
        cx: &'e RunContext,
        index: usize,
        arguments: &str,
    ) -> Result<Candidate<'e>, Denial> {
        let engine = &cx.engine;
        let open_call = &self.state.open_calls[index];
        let call = open_call.get_call();
        if let OpenCall::Model(reply, _) = open_call {
            let call_count = self.state.tool_calls as usize + index + 1;
            if let Some(limit) =
                self.state.find_exceeded_limit(call_count, &engine.limits, cx.round_limit)
            {
                return Err(Denial::invalid_call(format!("Not run. {limit}")));
            }
            if reply.stop != Stop::Done {
                let message =
                    "Not run: your reply was cut off before its end. Send fewer or shorter calls.";
                return Err(Denial::invalid_call(message));
            }
            if self.state.get_failure_count(call) >= MAX_IDENTICAL_FAILURES {
                return Err(Denial::invalid_call(
                    "Not run: this very call keeps failing. Change it, or answer and say what failed.",
                ));
            }
        }
        let is_internal = matches!(open_call, OpenCall::Internal(_));
        let is_visible =
            |tool: &&RegisteredTool| is_internal || is_visible_to_model(self.policy, cx, tool);
        let tool = cx
            .catalog
            .get(&call.name)
            .filter(is_visible)
            .ok_or_else(|| self.deny_unknown_tool(&call.name))?;
        self.check_enabled(tool, tool.get_definition().risk)?;

        let parse = || {
            let prepared = tool.prepare_call(arguments)?;
            let risk = tool.get_definition().risk.max(prepared.raised_risk().unwrap_or(Risk::Read));
            let label = prepared.label().map(|label| cx.sanitize_label(label));
            let label = label.unwrap_or_else(|| tool.default_label.clone());
            Ok(Candidate { tool, prepared, risk, label })
        };
        let candidate = catch_unwind(AssertUnwindSafe(parse))
            .unwrap_or_else(|_| Err(String::from("The tool could not read these arguments.")))
            .map_err(Denial::invalid_call)?;
        if candidate.risk > Risk::Read && contains_redaction_marker(arguments) {
            return Err(Denial::invalid_call(
                "Not run: the arguments hold text that was cut or masked, and writing it would destroy \
                 the original. Change only parts that you have seen whole.",
            ));
        }
        Ok(candidate)
    }

    /// Returns the direct call's origin while that call is open. Any later call is internal.
    pub(crate) fn get_direct_call(&self) -> Option<&'a DirectCall> {
        self.cx.direct_call.as_ref().filter(|_| self.state.answered_count == 0)
    }

    /// Decides under the current policy and permissions whether the call may run.
    pub(crate) async fn authorize_call(
        &self,
        candidate: &Candidate<'_>,
    ) -> Result<GateDecision, Denial> {
        let Candidate { tool, risk, .. } = *candidate;
        let definition = tool.get_definition();
        let direct_call = self.get_direct_call();
        // `parse_call` has checked the tool's declared risk.
        if risk > definition.risk {
            self.check_enabled(tool, risk)?;
        }
        let is_approved = matches!(direct_call, Some(DirectCall::Approval(_)));
        let permission = match &definition.approval_policy {
            ApprovalPolicy::Always(propose_permission) if !is_approved => propose_permission,
            _ => &definition.permission,
        };
        self.check_permissions(permission, candidate).await?;
        if definition.sends_off_site
            && let Ok(Some(url)) =
                catch_unwind(AssertUnwindSafe(|| candidate.prepared.url())).or::<()>(Ok(Some("")))
        {
            self.check_url(url).map_err(|reason| Denial::refusal(tool, reason))?;
        }
        if is_approved {
            return Ok(GateDecision::Approved);
        }

        let is_untrusted = self.state.is_untrusted;
        Ok(GateDecision::Ask(if let Some(DirectCall::Edit(_)) = direct_call {
            "a person edited it"
        } else if let ApprovalPolicy::Always(_) = definition.approval_policy {
            "only a person can do this"
        } else if self.policy.get_access(definition, risk) == Access::Ask {
            "this agent must ask first"
        } else if risk == Risk::Live && is_untrusted {
            "it changes the live site, and this run has read untrusted text"
        } else if risk == Risk::Live && !self.is_publishing_task().await {
            "it changes the live site, which only a task that says it publishes may do by itself"
        } else if definition.sends_off_site && is_untrusted {
            "it sends data off the site, and this run has read untrusted text"
        } else if definition.approval_policy == ApprovalPolicy::ByPreview {
            return Ok(GateDecision::ByPreview);
        } else {
            return Ok(GateDecision::Run);
        }))
    }

    /// Whether the task had `publishes` set when the run was queued, and still has.
    async fn is_publishing_task(&self) -> bool {
        let Some(task) = self.cx.task.as_ref().filter(|task| task.publishes) else { return false };
        let current_task =
            self.cx.engine.repository.load::<Task>(&self.cx.scope.site, task.id.as_str()).await;
        matches!(current_task, Ok(Some((task, _))) if task.form.publishes)
    }

    fn check_enabled(&self, tool: &RegisteredTool, risk: Risk) -> Result<(), Denial> {
        let definition = tool.get_definition();
        let current_catalog = &self.policy.catalog;
        if !Arc::ptr_eq(current_catalog, &self.cx.catalog)
            && current_catalog.list_action_tools(&definition.action).next().is_none()
        {
            return Err(Denial::refusal(tool, "an admin has changed or removed its connection"));
        }
        let reason = get_disabled_reason(
            self.policy,
            &self.cx.scope.facts,
            self.cx.task.as_deref(),
            definition,
            risk,
        );
        reason.map_or(Ok(()), |reason| Err(Denial::refusal(tool, reason)))
    }

    fn check_url(&self, url: &str) -> Result<(), &'static str> {
        let parsed_url =
            url::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        if !parsed_url.is_some_and(|url| {
            url.host_str().is_some_and(|host| self.policy.is_web_host_allowed(host))
        }) {
            return Err("an admin has not listed that host for this agent");
        }
        let messages = self.state.transcript.messages();
        let run_outputs = Vec::from_iter(self.state.list_trusted_outputs());
        if self.get_direct_call().is_some()
            || self.state.url_provenance.has_trusted_source(
                url,
                messages,
                &run_outputs,
                &self.cx.catalog,
            )
        {
            return Ok(());
        }
        Err("neither a person nor the site supplied that address")
    }

    async fn check_permissions(
        &self,
        permission: &str,
        candidate: &Candidate<'_>,
    ) -> Result<(), Denial> {
        let authorization = pin!(self.find_unauthorized_user(permission, candidate));
        let reason = match self.cx.engine.host.call("Host::authorize", authorization).await {
            Ok(None) => return Ok(()),
            Ok(Some(user)) => {
                let is_person = self.cx.scope.people.contains(user);
                let subject = if is_person { "the person this run is for" } else { "this agent" };
                let target = candidate
                    .get_target()
                    .map(|target| format!(" on `{}`", truncate_chars(&target, 200)));
                format!(
                    "{subject} lacks the permission `{permission}`{}",
                    target.unwrap_or_default()
                )
            }
            Err(error) => {
                tracing::warn!(%error, permission, "`Host::authorize` failed, so the call is denied");
                format!("the permission `{permission}` could not be checked")
            }
        };
        Err(Denial::refusal(candidate.tool, &reason))
    }

    async fn find_unauthorized_user(
        &self,
        permission: &str,
        candidate: &Candidate<'_>,
    ) -> Result<Option<&UserId>, HostError> {
        let RunContext { engine, scope, .. } = self.cx;
        let targets = candidate.prepared.targets();
        // Built-in tools access no host data, and a service user is not expected to have
        // `agents.use`.
        let principal_count =
            if candidate.tool.builtin.is_some() { scope.people.len() } else { usize::MAX };
        for user in self.cx.list_principals().take(principal_count) {
            let allowed = match &targets {
                CallTargets::One(target) => {
                    engine.host.authorize(&scope.site, user, permission, target.as_deref()).await?
                }
                CallTargets::Many(targets) => {
                    let targets: Vec<&str> = targets.iter().map(String::as_str).collect();
                    let decisions =
                        engine.host.authorize_each(&scope.site, user, permission, &targets);
                    !decisions.await?.contains(&false)
                }
            };
            if !allowed {
                return Ok(Some(user));
            }
        }
        // A report names the run's drafts, so its readers need these permissions as well as those
        // of the reads.
        if candidate.risk < Risk::Live {
            self.cx.record_read_permissions(|permissions| {
                add_permissions(permissions, permission, &targets)
            });
        }
        Ok(None)
    }

    fn deny_unknown_tool(&self, name: &str) -> Denial {
        let names =
            list_available_tools(self.policy, self.cx).map(|tool| &*tool.name).collect::<Vec<_>>();
        let hint = if names.is_empty() {
            "There are no tools".into()
        } else {
            format!("The tools are: {}", names.join(", "))
        };
        Denial::invalid_call(format!("There is no tool `{}`. {hint}.", truncate_chars(name, 80)))
    }
}

/// Why a call does not run. `message` is returned to the model.
pub(crate) struct Denial {
    pub status: StepStatus,
    pub message: String,
}

impl Denial {
    /// An error that the model can correct.
    pub(crate) fn invalid_call(message: impl Into<String>) -> Self {
        Self { status: StepStatus::Failed, message: message.into() }
    }

    pub(crate) fn refusal(tool: &RegisteredTool, reason: &str) -> Self {
        Self {
            status: StepStatus::Refused,
            message: format!("`{}` was not run: {reason}.", tool.name),
        }
    }
}

/// How an authorized call proceeds.
#[derive(Clone, Copy)]
pub(crate) enum GateDecision {
    Run,
    /// The call becomes a proposal, for this reason.
    Ask(&'static str),
    /// The tool's preview decides whether approval is needed.
    ByPreview,
    /// A user has accepted the proposal. The call runs unless its preview is stale.
    Approved,
}

/// A parsed call to an existing tool, not yet [authorized](Gate::authorize_call).
pub(crate) struct Candidate<'e> {
    pub tool: &'e RegisteredTool,
    pub prepared: Box<dyn PreparedCall + 'e>,
    pub risk: Risk,
    pub label: Arc<str>,
}

impl Candidate<'_> {
    pub(crate) fn get_target(&self) -> Option<String> {
        catch_unwind(AssertUnwindSafe(|| format_targets(&*self.prepared))).unwrap_or_default()
    }

    /// Whether the call must run alone, after its intent is journalled.
    pub(crate) fn is_write(&self) -> bool {
        self.risk > Risk::Read || self.tool.builtin.is_some_and(Builtin::is_write)
    }

    /// Returns the permissions that running the call requires.
    pub(crate) fn get_required_permissions(&self) -> PermissionSet {
        let mut permissions = PermissionSet::default();
        add_permissions(
            &mut permissions,
            &self.tool.get_definition().permission,
            &self.prepared.targets(),
        );
        permissions
    }
}

/// Returns the label and target of a call that does not run, if `arguments` can be parsed.
pub(crate) fn describe_call(
    tool: &RegisteredTool,
    arguments: &str,
) -> (Option<String>, Option<String>) {
    let describe = || {
        let prepared = tool.prepare_call(arguments).ok()?;
        Some((prepared.label(), format_targets(&*prepared)))
    };
    catch_unwind(AssertUnwindSafe(describe)).unwrap_or_default().unwrap_or_default()
}

fn format_targets(prepared: &dyn PreparedCall) -> Option<String> {
    match prepared.targets() {
        CallTargets::One(target) => target.map(Into::into),
        CallTargets::Many(targets) => Some(targets.join(", ")),
    }
}
