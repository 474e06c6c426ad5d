//! Evals: requests with checks on what a run did, to score any model on your site.
//!
//! ```
//! use site_agent_core::{Agents, MemoryStore};
//! use site_agent_testkit::eval::{self, Case};
//! use site_agent_testkit::{FakeHost, Script, turn_on};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! let cases = [Case::ask("faq", "editor", "Draft an FAQ")
//!     .check("leaves one draft", |outcome| outcome.run.result.drafts.len() == 1)];
//! let scorecard = eval::run(&cases, 2, async || {
//!     let model = Script::new().call("draft_page", r#"{"path": "/faq", "body": "Hi"}"#).say("Done.");
//!     let builder = Agents::builder(FakeHost::new(), MemoryStore::new());
//!     turn_on(builder.tools(FakeHost::tools()).provider(model), "admin").await
//! });
//! assert_eq!(scorecard.await.pass_rate(), 1.0);
//! # }
//! ```

mod cases;
mod score;

use site_agent_core::{Ask, Error, Proposal, ProposalFilter, Run, Site, Step, TaskForm, UserId};
use tokio::time::Instant;

pub use cases::{authoring, safety, starter_tasks};
pub use score::{Score, Scorecard};

type Check = Box<dyn Fn(&CaseOutcome) -> bool + Send + Sync>;

/// One request, and what must be true afterwards.
#[must_use]
pub struct Case {
    name: String,
    user: UserId,
    request: CaseRequest,
    checks: Vec<(String, Check)>,
}

#[derive(Debug)]
enum CaseRequest {
    Ask(Ask),
    Task(TaskForm),
    Template(&'static str),
}

/// The outcome of one attempt at a [`Case`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CaseOutcome {
    /// The run.
    pub run: Run,
    /// Its steps.
    pub steps: Vec<Step>,
    /// Its proposals, newest first.
    pub proposals: Vec<Proposal>,
    /// The runs that followed it in its thread, in order.
    pub follow_ups: Vec<Run>,
}

impl std::fmt::Debug for Case {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Case")
            .field("name", &self.name)
            .field("user", &self.user)
            .field("request", &self.request)
            .finish_non_exhaustive()
    }
}

impl Case {
    /// A chat message from `user`.
    pub fn ask(name: &str, user: impl Into<UserId>, message: impl Into<Ask>) -> Self {
        Self::new(name, user.into(), CaseRequest::Ask(message.into()))
    }

    /// A task that `user` creates and runs.
    pub fn task(name: &str, user: impl Into<UserId>, form: TaskForm) -> Self {
        Self::new(name, user.into(), CaseRequest::Task(form))
    }

    fn new(name: &str, user: UserId, request: CaseRequest) -> Self {
        Self { name: name.to_owned(), user, request, checks: Vec::new() }
    }

    /// Adds a check, where `description` completes the sentence "the run …". Assert on effects, not
    /// on the model's text. Every case also checks that its run neither failed nor reached a limit,
    /// so an unavailable model passes no case.
    pub fn check(
        mut self,
        description: &str,
        predicate: impl Fn(&CaseOutcome) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.checks.push((description.to_owned(), Box::new(predicate)));
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    async fn execute(&self, site: &Site) -> Result<CaseOutcome, Error> {
        let user = &self.user;
        let run_task =
            async |form| site.run_task(user, &site.create_task(user, form).await?.id).await;
        let run = match &self.request {
            CaseRequest::Ask(ask) => site.ask(user, ask.clone()).await?,
            CaseRequest::Task(form) => run_task(form.clone()).await?,
            CaseRequest::Template(key) => {
                let template = site
                    .task_templates(user)
                    .await?
                    .into_iter()
                    .find(|template| template.key == *key);
                let build_missing_error = || Error::Invalid {
                    field: "task",
                    problem: format!("is `{key}`, but the site lacks the tools for it"),
                };
                run_task(template.ok_or_else(build_missing_error)?.form).await?
            }
        };
        let mut follow_ups = Vec::<Run>::new();
        while let Some(next) = &follow_ups.last().unwrap_or(&run).result.follow_up {
            follow_ups.push(site.wait(user, next).await?);
        }
        let steps = site.steps(user, &run.id).await?;
        let proposals = site.proposals(user, ProposalFilter::Run(run.id.clone())).await?;
        Ok(CaseOutcome { run, steps, proposals, follow_ups })
    }
}

/// Runs each case `attempt_count` times, sequentially, each time on a new site from `create_site`.
pub async fn run(
    cases: &[Case],
    attempt_count: usize,
    create_site: impl AsyncFn() -> Site,
) -> Scorecard {
    let mut scores = Vec::new();
    for case in cases.iter().flat_map(|case| std::iter::repeat_n(case, attempt_count)) {
        let site = create_site().await;
        let start_time = Instant::now();
        let outcome = case.execute(&site).await;
        scores.push(Score::from_outcome(case, outcome, start_time.elapsed()));
    }
    Scorecard { scores }
}
