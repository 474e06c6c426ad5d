//! AI agents for a CMS: the run loop, its gate and journal, tasks and budgets.
//!
//! A host implements [`Host`], defines [`Tool`]s, and builds one [`Agents`]. Everything that a
//! person does goes through a [`Site`].
//!
//! ```
//! use site_agent_core::{Agents, MemoryStore, Mode, RunStatus};
//! use site_agent_testkit::{FakeHost, Script};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), site_agent_core::Error> {
//! let model = Script::new().call("read_page", r#"{"path": "/about"}"#).say("It is up to date.");
//! let agents = Agents::builder(FakeHost::new(), MemoryStore::new())
//!     .provider(model)
//!     .tools(FakeHost::tools())
//!     .build()?;
//!
//! let site = agents.site("main");
//! site.set_mode("admin", Mode::Write).await?;
//! let run = site.ask("editor", "Is the about page up to date?").await?;
//! assert_eq!((run.status, run.answer.as_str()), (RunStatus::Succeeded, "It is up to date."));
//! # Ok(())
//! # }
//! ```

#![deny(unreachable_pub, missing_debug_implementations)]

mod api;
pub mod channel;
pub mod connection;
mod domain;
mod executor;
pub mod model;
mod repository;
mod runtime;
mod service;
pub mod store;
mod util;
mod worker;

pub use api::agents_handle::Agents;
pub use api::builder::Builder;
pub use api::site::Site;
pub use api::worker::Worker;
pub use domain::agent::{Access, Agent, AgentForm, Budget, ChatAccess};
pub use domain::agent_revision::AgentRevision;
pub use domain::agent_template::AgentTemplate;
pub use domain::audit::{AuditFilter, AuditRow};
pub use domain::chat_message::{Ask, Item};
pub use domain::checklist::{Checklist, ChecklistItem, ChecklistItemStatus};
pub use domain::delivery::{Delivery, DeliveryStatus, Destination};
pub use domain::dismissal::Dismissal;
pub use domain::error::{Error, RefusedCode, RefusedError, Switch};
pub use domain::event_kind::EventKind;
pub use domain::findings::{CheckSummary, RunFinding};
pub use domain::limits::Limits;
pub use domain::listener::{AgentChange, Listener};
pub use domain::origin::Origin;
pub use domain::page::{Page, Paging};
pub use domain::proposal::{Proposal, ProposalEnding};
pub use domain::reason::{Cause, Reason};
pub use domain::recipients::Recipients;
pub use domain::report::Report;
pub use domain::run::{Run, Versions};
pub use domain::run_event::Event;
pub use domain::run_result::{
    Draft, DraftPlace, NotDone, PlannedCall, Refusal, RunResult, UndoItem,
};
pub use domain::run_status::RunStatus;
pub use domain::settings::{Mode, SettingsForm, SiteSettings};
pub use domain::step::{Step, StepStatus};
pub use domain::task::{LastRun, Task};
pub use domain::task_form::{DraftTarget, Precheck, ResultKind, SendWhen, TaskForm, TaskRun};
pub use domain::thread::Thread;
pub use domain::trigger::{Gesture, On, Trigger};
pub use domain::usage::{Meter, ModelCall, Prices};
pub use runtime::encryption::Sealer;
pub use runtime::model_registry::Model;
pub use runtime::tool_catalog::ToolInfo;
pub use service::fleet::{FailedRun, SiteStatus};
pub use service::outbox::webhook::Webhook;
pub use service::privacy::export::PersonData;
pub use service::proposal::access::ProposalFilter;
pub use service::run::access::RunFilter;
pub use service::run::events::Events;
pub use service::run::recording::Recorded;
pub use service::session::{ModelChoice, Session, SkillChoice};
pub use service::task::schedule::SchedulePreview;
pub use service::task::templates::TaskTemplate;
pub use service::trigger::events::HostEvent;
pub use service::trigger::manual::{Invoke, SendTarget};
pub use service::usage::{AgentUsage, InstanceUsage};
pub use site_agent_schedule as schedule;
#[cfg(feature = "cms")]
pub use site_agent_tools::cms;
pub use site_agent_tools::{
    AgentId, AgentProfile, AnyTool, Audience, Context, Coverage, Effect, EntityRef, Fetch, Fetched,
    FieldChange, Figures, Finding, Findings, Host, HostError, Idempotency, Image, NoArgs, Notice,
    Person, Preview, ProposalId, ProposalStatus, Proposed, Risk, RunId, SchemaError, SiteFacts,
    SiteId, Skill, SkillError, TaskId, ThreadId, Tool, ToolError, ToolFn, Undo, Undone, UserId,
    Zone, action, async_trait, permission, portable_schema,
};
pub use store::MemoryStore;
pub use util::clock::Clock;
pub use util::markdown::markdown_to_html;
pub use worker::health::{Health, StalledWork};
