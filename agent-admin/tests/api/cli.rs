//! The `agents` subcommand. `examples/demo-cms/tests` covers its output.

use std::process::ExitCode;

use clap::Parser;
use site_agent_admin::cli::{Command, Error, Output};
use site_agent_core::AgentForm;

use crate::support::TestServer;

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    command: Command,
}

async fn list_agent_runs(server: &TestServer, user: &str, agent: &str) -> Result<ExitCode, Error> {
    let Arguments { command } = Arguments::parse_from(["agents", "runs", "--agent", agent]);
    command.run(&server.agents, &server.site, user, Output::default()).await
}

#[tokio::test]
async fn runs_command_names_an_unknown_agent() {
    let server = TestServer::new().await;
    for user in ["author", "manager"] {
        let error = list_agent_runs(&server, user, "stie").await.unwrap_err();
        assert_eq!(error.to_string(), "there is no agent `stie` on this site", "{user}");
        assert_eq!(list_agent_runs(&server, user, "site").await.unwrap(), ExitCode::SUCCESS);
    }
}

#[tokio::test]
async fn runs_command_accepts_a_deleted_agent() {
    let server = TestServer::new().await;
    for name in ["Used", "Unused"] {
        server.site.create_agent("admin", AgentForm::new(name)).await.unwrap();
    }
    server.build_chat_with("used", "author", "thread", "Hi").collect_frames().await;
    for (agent, user) in [("used", "author"), ("unused", "manager")] {
        server.site.delete_agent("admin", agent).await.unwrap();
        assert_eq!(list_agent_runs(&server, user, agent).await.unwrap(), ExitCode::SUCCESS);
    }
}
