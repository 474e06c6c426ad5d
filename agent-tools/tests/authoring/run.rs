//! A minimal run, for previewing and calling the tools.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use site_agent_tools::engine::{BoundTool, Call, CallOutput, RunScope, ToolServices};
use site_agent_tools::{
    Idempotency, Image, Preview, ProposalStatus, Proposed, SiteFacts, ThreadId, ToolError,
    async_trait, authoring,
};

use crate::fake::Fake;

pub const PROPOSE: &str = "propose_page_changes";

#[derive(Default)]
pub struct ThreadState {
    pub notes: BTreeMap<String, Value>,
    /// Oldest first.
    pub proposals: Vec<Proposed>,
    pub images: Vec<Image>,
    pub denied: Vec<(&'static str, &'static str)>,
    pub result_limit: Option<usize>,
    /// What the last call reported.
    pub report: CallOutput,
}

struct FakeServices {
    scope: RunScope,
    id: ThreadId,
    thread: Mutex<ThreadState>,
}

pub struct Run {
    pub host: Fake,
    pub tools: Vec<BoundTool>,
    services: Arc<FakeServices>,
}

impl Run {
    pub fn new() -> Self {
        let host = Fake::new();
        let tools = [authoring::pages(), authoring::inspiration(), authoring::brand(host.clone())];
        let bind = |tool| BoundTool::new(tool, Arc::new(host.clone())).unwrap();
        let scope = RunScope {
            site: "main".into(),
            run: "run".into(),
            actor: "agent".into(),
            people: vec!["editor".into()],
            agent_name: "Builder".into(),
            task_name: None,
            web_hosts: vec!["inn.test".into(), "www.inn.test".into(), "cdn.inn.test".into()],
            facts: SiteFacts::new("Test"),
        };
        let services =
            Arc::new(FakeServices { scope, id: "thread".into(), thread: Mutex::default() });
        Self { tools: tools.into_iter().flatten().map(bind).collect(), host, services }
    }

    pub fn thread(&self) -> MutexGuard<'_, ThreadState> {
        self.services.thread.lock().unwrap()
    }

    /// Starts the thread's next run, which clears the notes.
    pub fn next(&self) -> &Self {
        self.thread().notes.clear();
        self
    }

    fn find_tool(&self, name: &str) -> &BoundTool {
        self.tools.iter().find(|tool| tool.definition.name == name).unwrap()
    }

    fn start_call(&self, key: Option<&str>, approved: Option<&Preview>) -> Arc<Call> {
        static NEXT_KEY: LazyLock<AtomicUsize> = LazyLock::new(AtomicUsize::default);
        let key =
            key.map_or_else(|| NEXT_KEY.fetch_add(1, Ordering::Relaxed).to_string(), Into::into);
        Arc::new(Call {
            run_drafts: Vec::new(),
            services: self.services.clone(),
            idempotency: Some(Idempotency { key, digest: "digest".into() }),
            result_limit: self.thread().result_limit.unwrap_or(16_000),
            approved: approved.cloned().map(Arc::new),
            report: Mutex::default(),
        })
    }

    fn finish_call<T>(&self, call: &Call, result: Result<T, ToolError>) -> Result<T, String> {
        let mut thread = self.thread();
        let report = std::mem::take(&mut *call.report());
        thread.notes.extend(report.notes.clone());
        thread.report = report;
        result.map_err(|error| error.message().to_owned())
    }

    pub async fn call(&self, tool: &str, args: Value) -> Result<Value, String> {
        self.call_as(None, None, tool, args).await
    }

    pub async fn call_as(
        &self,
        key: Option<&str>,
        approved: Option<&Preview>,
        tool: &str,
        args: Value,
    ) -> Result<Value, String> {
        let call = self.start_call(key, approved);
        let result = self.find_tool(tool).prepare(&args.to_string())?.run(call.clone()).await;
        let text = self.finish_call(&call, result)?;
        assert!(text.len() <= call.result_limit, "{text}");
        Ok(serde_json::from_str(&text).unwrap())
    }

    pub async fn card(&self, tool: &str, args: Value) -> Result<Preview, String> {
        let call = self.start_call(None, None);
        let preview =
            self.find_tool(tool).prepare(&args.to_string())?.preview(call.clone()).unwrap().await;
        self.finish_call(&call, preview)
    }

    pub async fn preview(&self, operations: &Value) -> Result<Preview, String> {
        self.card(PROPOSE, json!({"operations": operations})).await
    }

    /// Previews `operations` in a new run, and returns the error. Asserts that the host's data is
    /// unchanged.
    pub async fn expect_rejection(&self, operations: Value) -> String {
        let before = self.host.data().clone();
        let error = self.next().preview(&operations).await.unwrap_err();
        assert_eq!(*self.host.data(), before);
        error
    }

    /// Previews `operations` in a run of their own, and applies them as if they were accepted.
    pub async fn apply(&self, operations: Value) -> Preview {
        let preview = self.next().preview(&operations).await.unwrap();
        let approved = preview.asks.then_some(&preview);
        let args = json!({"operations": operations});
        self.call_as(None, approved, PROPOSE, args).await.unwrap();
        preview
    }

    /// Leaves `operations` pending.
    pub async fn propose(&self, operations: Value) -> Preview {
        let preview = self.next().preview(&operations).await.unwrap();
        let proposals = &mut self.thread().proposals;
        proposals.push(Proposed {
            id: format!("p{}", proposals.len() + 1).into(),
            tool: PROPOSE.into(),
            arguments: json!({"operations": operations}).to_string(),
            preview: preview.clone(),
            status: ProposalStatus::Pending,
        });
        preview
    }

    pub async fn finish_run(&self, succeeded: bool) {
        let call = self.start_call(None, None);
        self.find_tool("stage_image").after_run(call, succeeded).unwrap().await.unwrap();
    }
}

#[async_trait]
impl ToolServices for FakeServices {
    fn scope(&self) -> &RunScope {
        &self.scope
    }

    fn now(&self) -> DateTime<Utc> {
        DateTime::UNIX_EPOCH
    }

    async fn allowed(&self, permission: &str, targets: &[&str]) -> Result<Vec<bool>, ToolError> {
        let denied = self.thread.lock().unwrap().denied.clone();
        Ok(targets.iter().map(|id| !denied.contains(&(permission, id))).collect())
    }

    async fn proposals(&self) -> Result<Vec<Proposed>, ToolError> {
        Ok(self.thread.lock().unwrap().proposals.iter().rev().cloned().collect())
    }

    fn thread(&self) -> Option<&ThreadId> {
        Some(&self.id)
    }

    fn noted(&self, key: &str) -> Option<Value> {
        self.thread.lock().unwrap().notes.get(key).cloned()
    }

    async fn images(&self) -> Result<Vec<Image>, ToolError> {
        Ok(self.thread.lock().unwrap().images.clone())
    }

    async fn complete(&self, _: &str, _: &str, _: Option<Value>) -> Result<String, ToolError> {
        Err("there is no model".into())
    }
}
