//! Defining a tool.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::context::Context;
use crate::definition::{ApprovalPolicy, FinalizerRole, Risk, ToolDefinition};
use crate::error::ToolError;
use crate::handler::{Bind, Handler, Targets, ToolFn};
use crate::preview::Preview;
use crate::schema::generate_schema;

/// The arguments of a tool that takes none.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct NoArgs {}

/// Something an agent can do, with arguments of type `A`.
///
/// The model is told the doc comments of `A` and of its fields.
pub struct Tool<H, A> {
    definition: ToolDefinition,
    handler: Handler<H, A>,
}

impl<H, A: DeserializeOwned + JsonSchema> Tool<H, A> {
    /// A tool that changes nothing. Calls to it may run concurrently, and again after a crash.
    pub fn read(name: &str, run: impl ToolFn<H, A>) -> Self {
        Self::new(name, run).risk(Risk::Read)
    }

    /// A tool that changes nothing that a visitor sees.
    pub fn draft(name: &str, run: impl ToolFn<H, A>) -> Self {
        Self::new(name, run).risk(Risk::Draft)
    }

    /// A tool that may change what visitors see: its risk is [`Risk::Live`].
    pub fn new(name: &str, run: impl ToolFn<H, A>) -> Self {
        Self::with_schema(name, generate_schema::<A>(), run)
    }
}

impl<H> Tool<H, Value> {
    /// A tool whose arguments are known only at run time, as a JSON Schema. It is
    /// [`Risk::Live`] until you say otherwise.
    pub fn from_schema(name: &str, schema: Value, run: impl ToolFn<H, Value>) -> Self {
        Self::with_schema(name, schema, run)
    }
}

impl<H, A> Tool<H, A> {
    fn with_schema(name: &str, schema: Value, run: impl ToolFn<H, A>) -> Self {
        Self { definition: ToolDefinition::new(name, schema), handler: Handler::new(run) }
    }

    fn update_definition(mut self, update: impl FnOnce(&mut ToolDefinition)) -> Self {
        update(&mut self.definition);
        self
    }

    /// Replaces the description that came from the schema.
    pub fn description(self, text: impl Into<String>) -> Self {
        self.update_definition(|definition| definition.description = text.into())
    }

    /// Sets the risk of every call.
    pub fn risk(self, risk: Risk) -> Self {
        self.update_definition(|definition| definition.risk = risk)
    }

    /// Raises the risk of some calls, by their arguments. It never lowers it.
    pub fn risk_by(mut self, risk: impl Fn(&A) -> Risk + Send + Sync + 'static) -> Self {
        self.handler.risk = Some(Box::new(risk));
        self.update_definition(|definition| definition.can_raise_risk = true)
    }

    /// Names the action (`Off`, `Ask` or `Allow`) that governs this tool in an agent's settings.
    /// Several tools can share one. The default is the tool's name.
    ///
    /// Give `comment` to tools that leave comments: a task that produces comments gets only those.
    pub fn action(self, action: &str) -> Self {
        self.update_definition(|definition| definition.action = action.to_owned())
    }

    /// Names the host's permission that a call needs, with no target. The default is the tool's
    /// name, so a tool that says nothing is still authorized.
    pub fn permission(self, permission: &str) -> Self {
        self.update_definition(|definition| definition.permission = permission.to_owned())
    }

    /// Names the permission that a call needs, and its target.
    pub fn needs(
        mut self,
        permission: &str,
        target: impl Fn(&A) -> &str + Send + Sync + 'static,
    ) -> Self {
        self.handler.targets = Targets::One(Box::new(target));
        self.permission(permission)
    }

    /// Names a permission that a call needs on every one of several targets. With none, the host
    /// is asked without a target.
    pub fn needs_each(
        mut self,
        permission: &str,
        targets: impl Fn(&A) -> Vec<String> + Send + Sync + 'static,
    ) -> Self {
        self.handler.targets = Targets::Many(Box::new(targets));
        self.permission(permission)
    }

    /// What people see while the call runs. The default is the tool's name, humanized.
    pub fn label(mut self, label: impl Fn(&A) -> String + Send + Sync + 'static) -> Self {
        self.handler.label = Some(Box::new(label));
        self
    }

    /// Declares that results hold only text that the site's own staff approved, such as
    /// published pages, or no text at all.
    ///
    /// Any other result marks the run as untrusted. An untrusted run never publishes, or sends
    /// anything off the site, by itself.
    pub fn vouches(self) -> Self {
        self.update_definition(|definition| definition.vouches = true)
    }

    /// Declares that the arguments leave the site, as a web search's do. In an untrusted run, such
    /// a call needs a person's approval even if it is a read.
    pub fn sends_off_site(self) -> Self {
        self.update_definition(|definition| definition.sends_off_site = true)
    }

    /// Declares that the tool fetches the URL that `url` gives. A call runs only if an admin has
    /// listed that host for the agent, and a person or a vouched result supplied the URL. It also
    /// [sends off the site](Self::sends_off_site). Keep redirects within [`Context::web_hosts`].
    pub fn fetches(mut self, url: impl Fn(&A) -> &str + Send + Sync + 'static) -> Self {
        self.handler.url = Some(Box::new(url));
        self.sends_off_site()
    }

    /// Builds the preview of a call that needs approval, and checks that the call can work. It must
    /// change nothing. Without it, a preview shows the label and the arguments.
    ///
    /// It runs when a call is proposed or edited, where an error goes back to the model or the
    /// person, and again when the proposal is accepted, where another
    /// [revision](Preview::revision) or a [stale](ToolError::stale) error ends it.
    pub fn preview<F>(
        mut self,
        preview: impl Fn(Context<H>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Preview, ToolError>> + Send + 'static,
    {
        self.handler.preview = Some(Box::new(move |cx, args| Box::pin(preview(cx, args))));
        self
    }

    /// Makes every call a proposal: the agent never runs the tool, and a person who accepts does.
    /// So it is on by default whatever its risk, and the run needs only `permission`, such as
    /// that to read the target. The approver needs the tool's own.
    pub fn proposes(self, permission: &str) -> Self {
        self.update_definition(|definition| {
            definition.approval_policy = ApprovalPolicy::Always(permission.to_owned())
        })
    }

    /// Runs the [preview](Self::preview) before every call of this write, and lets its
    /// [`asks`](Preview::asks) make the call a proposal even where the action is `Allow`.
    pub fn may_ask(self) -> Self {
        self.update_definition(|definition| definition.approval_policy = ApprovalPolicy::ByPreview)
    }

    /// Runs `clean_up` when a run that called this tool has ended, and tells it whether the run
    /// succeeded or awaits approval. A crash can repeat it, and its error is only logged.
    pub fn after_run<F>(
        mut self,
        clean_up: impl Fn(Context<H>, bool) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), ToolError>> + Send + 'static,
    {
        self.handler.after_run =
            Some(Box::new(move |cx, succeeded| Box::pin(clean_up(cx, succeeded))));
        self.update_definition(|definition| definition.has_after_run = true)
    }

    /// Disables schema validation, for a tool that validates its arguments with more specific
    /// messages.
    #[cfg(feature = "authoring")]
    pub(crate) fn checks_arguments(self) -> Self {
        self.update_definition(|definition| definition.checks_arguments = true)
    }

    /// Declares that this write honours [`Context::idempotency`], so that it can safely run again
    /// after a crash. Without this, a crash in the middle of it fails the run.
    pub fn idempotent(self) -> Self {
        self.update_definition(|definition| definition.idempotent = true)
    }

    /// Declares that the tool comes from a module or an outside server. It is off for every agent
    /// until someone turns it on. Its schema may be recursive, or have alternatives at its root.
    pub fn third_party(self) -> Self {
        self.update_definition(|definition| definition.third_party = true)
    }

    /// Makes this the tool that sends a draft to review. When a run ends, the library calls it
    /// with `{"id": …}` for each draft that is not yet there. If the tool has an argument
    /// `revision`, that is the revision which the run saved: refuse any other as
    /// [stale](ToolError::stale), since it holds someone's later work.
    pub fn submits_drafts(self) -> Self {
        self.update_definition(|definition| definition.finalizer_role = Some(FinalizerRole::Submit))
    }

    /// Makes this the tool that adds a draft to a workstream, creating that if it is missing. The
    /// library calls it with `{"id": …, "workstream": …}` where a task says so, and with `revision`
    /// as for [`submits_drafts`](Self::submits_drafts). No model sees it.
    pub fn files_drafts(self) -> Self {
        self.update_definition(|definition| {
            definition.finalizer_role = Some(FinalizerRole::AddToWorkstream)
        })
    }
}

impl<H, A> std::fmt::Debug for Tool<H, A> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tool").field("name", &self.definition.name).finish_non_exhaustive()
    }
}

/// A [`Tool`] whose argument type is erased, so that tools can be stored in one list.
pub struct AnyTool<H> {
    pub(crate) definition: ToolDefinition,
    pub(crate) handler: Arc<dyn Bind<H>>,
}

impl<H> std::fmt::Debug for AnyTool<H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AnyTool").field("name", &self.definition.name).finish_non_exhaustive()
    }
}

impl<H> AnyTool<H> {
    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.definition.name
    }
}

impl<H, A> From<Tool<H, A>> for AnyTool<H>
where
    H: Send + Sync + 'static,
    A: DeserializeOwned + Send + Sync + 'static,
{
    fn from(tool: Tool<H, A>) -> Self {
        Self { definition: tool.definition, handler: Arc::new(tool.handler) }
    }
}
