//! A host outside the workspace, which `.ci/install` builds. It uses the crates' non-Rust
//! assets: the migrations, the skills and the admin's files.

use site_agent_admin::{api::Api, axum::router};
use site_agent_core::{Agents, Mode, ResultKind, RunStatus, TaskForm};
use site_agent_store_sqlx::SqlStore;
use site_agent_testkit::{FakeHost, Script};
use tower_service::Service;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    "ollama:qwen3".parse::<site_agent_providers::HttpModel>()?;
    let model = Script::new().call("draft_page", r#"{"path": "/faq", "body": "Hi"}"#).say("Done.");
    let agents = Agents::builder(FakeHost::new(), SqlStore::connect("sqlite://agents.db").await?)
        .provider(model)
        .tools(FakeHost::tools())
        .skills(site_agent_tools::authoring::skills())
        .build()?;
    let site = agents.site("main");
    site.set_mode("admin", Mode::Write).await?;

    let mut form = TaskForm::new("FAQ", "Draft an FAQ.");
    form.result = ResultKind::Drafts;
    let task = site.create_task("admin", form).await?;
    let run = site.run_task("admin", &task.id).await?;
    assert_eq!((run.status, run.result.drafts.len()), (RunStatus::Succeeded, 1));
    println!("{}", site.report("admin", &run.id).await?.summary);

    let mut api = router::<(), _, _>(Api::new(agents), async |_| Ok(None));
    for path in ["/agent-ui.js", "/agent-preview.html"] {
        let request = axum::http::Request::get(path).body(axum::body::Body::empty())?;
        assert_eq!(api.call(request).await?.status(), 200);
    }
    Ok(())
}
