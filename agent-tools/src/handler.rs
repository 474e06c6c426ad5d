//! A tool's callbacks, and the traits that erase their host and argument types.

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::call::Call;
use crate::context::Context;
use crate::definition::Risk;
use crate::error::ToolError;
use crate::preview::Preview;

/// An async fn that can serve as a tool.
///
/// ```compile_fail,E0277
/// # use site_agent_tools::{NoArgs, Tool};
/// fn not_async(_: site_agent_tools::Context<()>, _: NoArgs) -> u32 { 1 }
/// Tool::read("count", not_async);
/// ```
#[diagnostic::on_unimplemented(
    message = "this function cannot be a tool",
    note = "a tool is `async fn(Context<YourHost>, Args) -> Result<T, ToolError>`",
    note = "`Args` derives `Deserialize` and `JsonSchema`, `T` is `Serialize`, and the future is `Send`",
    note = "in a closure, write out both parameters' types"
)]
pub trait ToolFn<H, A>: Send + Sync + 'static {
    #[doc(hidden)]
    fn call(&self, cx: Context<H>, args: A) -> BoxFuture<'static, Result<String, ToolError>>;
}

#[diagnostic::do_not_recommend]
impl<H, A, F, Fut, T> ToolFn<H, A> for F
where
    F: Fn(Context<H>, A) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
    T: Serialize,
{
    fn call(&self, cx: Context<H>, args: A) -> BoxFuture<'static, Result<String, ToolError>> {
        let output = self(cx, args);
        Box::pin(async move {
            // The tool has already run, so a serialization error must not report a write as failed.
            serde_json::to_string(&output.await?).map_err(|error| {
                ToolError::outcome_unknown(format!("the tool's result is not JSON: {error}"))
            })
        })
    }
}

/// A call whose arguments are validated, and which has not run.
#[doc(hidden)]
pub trait PreparedCall: Send + Sync {
    fn raised_risk(&self) -> Option<Risk>;
    fn targets(&self) -> CallTargets<'_>;
    fn label(&self) -> Option<String>;
    fn url(&self) -> Option<&str>;
    fn preview(self: Box<Self>, call: Arc<Call>) -> Option<PreviewFuture>;
    fn run(self: Box<Self>, call: Arc<Call>) -> BoxFuture<'static, Result<String, ToolError>>;
}

#[doc(hidden)]
pub type CleanupFuture = BoxFuture<'static, Result<(), ToolError>>;

#[doc(hidden)]
pub type PreviewFuture = BoxFuture<'static, Result<Preview, ToolError>>;

#[doc(hidden)]
#[derive(Debug)]
pub enum CallTargets<'a> {
    One(Option<Cow<'a, str>>),
    Many(Vec<String>),
}

type ArgumentFn<A, T> = Box<dyn Fn(&A) -> T + Send + Sync>;

type ArgumentTextFn<A> = Box<dyn Fn(&A) -> &str + Send + Sync>;

type AfterRunFn<H> = Box<dyn Fn(Context<H>, bool) -> CleanupFuture + Send + Sync>;

type PreviewFn<H, A> = Box<dyn Fn(Context<H>, A) -> PreviewFuture + Send + Sync>;

pub(crate) enum Targets<A> {
    None,
    One(ArgumentTextFn<A>),
    Many(ArgumentFn<A, Vec<String>>),
}

/// A tool's callbacks.
pub(crate) struct Handler<H, A> {
    run: Box<dyn ToolFn<H, A>>,
    pub risk: Option<ArgumentFn<A, Risk>>,
    pub targets: Targets<A>,
    pub label: Option<ArgumentFn<A, String>>,
    pub url: Option<ArgumentTextFn<A>>,
    pub preview: Option<PreviewFn<H, A>>,
    pub after_run: Option<AfterRunFn<H>>,
}

impl<H, A> Handler<H, A> {
    pub(crate) fn new(run: impl ToolFn<H, A>) -> Self {
        let run = Box::new(run);
        let targets = Targets::None;
        Self { run, risk: None, targets, label: None, url: None, preview: None, after_run: None }
    }
}

pub(crate) trait Bind<H>: Send + Sync {
    fn bind(self: Arc<Self>, host: Arc<H>) -> Box<dyn Parse>;
}

pub(crate) trait Parse: Send + Sync {
    fn parse(&self, arguments: &str) -> Result<Box<dyn PreparedCall + '_>, String>;
    fn after_run(&self, call: Arc<Call>, succeeded: bool) -> Option<CleanupFuture>;
}

struct BoundHandler<H, A> {
    handler: Arc<Handler<H, A>>,
    host: Arc<H>,
}

struct ParsedCall<'a, H, A> {
    tool: &'a BoundHandler<H, A>,
    args: A,
}

impl<H, A> Bind<H> for Handler<H, A>
where
    H: Send + Sync + 'static,
    A: DeserializeOwned + Send + Sync + 'static,
{
    fn bind(self: Arc<Self>, host: Arc<H>) -> Box<dyn Parse> {
        Box::new(BoundHandler { handler: self, host })
    }
}

impl<H, A> Parse for BoundHandler<H, A>
where
    H: Send + Sync + 'static,
    A: DeserializeOwned + Send + Sync + 'static,
{
    fn parse(&self, arguments: &str) -> Result<Box<dyn PreparedCall + '_>, String> {
        // Tracking the path costs time, so it is done only to explain a failure.
        let args = serde_json::from_str(arguments).or_else(|_| {
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(arguments))
                .map_err(|error| format!("The arguments do not fit the schema: {error}."))
        })?;
        Ok(Box::new(ParsedCall { tool: self, args }))
    }

    fn after_run(&self, call: Arc<Call>, succeeded: bool) -> Option<CleanupFuture> {
        let clean_up = self.handler.after_run.as_ref()?;
        Some(clean_up(Context { host: self.host.clone(), call }, succeeded))
    }
}

impl<H: Send + Sync + 'static, A: Send + Sync + 'static> PreparedCall for ParsedCall<'_, H, A> {
    fn raised_risk(&self) -> Option<Risk> {
        self.tool.handler.risk.as_ref().map(|risk| risk(&self.args))
    }

    fn targets(&self) -> CallTargets<'_> {
        match &self.tool.handler.targets {
            Targets::None => CallTargets::One(None),
            Targets::One(target) => CallTargets::One(Some(target(&self.args).into())),
            Targets::Many(get_targets) => match get_targets(&self.args) {
                mut targets if targets.len() < 2 => CallTargets::One(targets.pop().map(Cow::Owned)),
                targets => CallTargets::Many(targets),
            },
        }
    }

    fn label(&self) -> Option<String> {
        self.tool.handler.label.as_ref().map(|label| label(&self.args))
    }

    fn url(&self) -> Option<&str> {
        self.tool.handler.url.as_ref().map(|url| url(&self.args))
    }

    fn preview(self: Box<Self>, call: Arc<Call>) -> Option<PreviewFuture> {
        let preview = self.tool.handler.preview.as_ref()?;
        Some(preview(Context { host: self.tool.host.clone(), call }, self.args))
    }

    fn run(self: Box<Self>, call: Arc<Call>) -> BoxFuture<'static, Result<String, ToolError>> {
        self.tool.handler.run.call(Context { host: self.tool.host.clone(), call }, self.args)
    }
}
