//! The command line.

mod eval;
mod state;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};
use demo_cms::{Cms, Demo, QUALITY_CHECK, Role};
use site_agent_admin::cli::{self, Output};
use site_agent_core::{AgentId, Ask, Zone};
use site_agent_tools::permission;

/// A small CMS with agents. With no command, it runs the quality check and prints the report.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    /// The directory for the site's databases
    #[arg(long, global = true, value_name = "DIR", default_value = "demo-data")]
    data: PathBuf,
    /// First import this directory of Markdown, HTML and JSON pages, and their files
    #[arg(long, global = true, value_name = "DIR")]
    import: Option<PathBuf>,
    /// Act as the person with this role
    #[arg(
        long = "as",
        global = true,
        value_name = "ROLE",
        default_value = "admin",
        ignore_case = true
    )]
    role: Role,
    #[command(flatten)]
    output: Output,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Ask an agent a question, or for some work
    Ask {
        /// The agent to ask
        #[arg(long, value_name = "KEY", default_value_t = AgentId::site_agent().to_string())]
        agent: String,
        /// The request
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// List the pages
    Pages,
    /// Show a page with its revisions and comments
    Show {
        /// The page's path or id
        path: String,
    },
    /// Print the newest revision of a page as HTML, by the renderer for blocks
    Render {
        /// The page's path or id
        path: String,
    },
    /// List the drafts that wait for review
    Review,
    /// Publish a page's draft
    Approve {
        /// The page's path or id
        path: String,
        /// The revision that you read, which must still be the newest [default: the newest]
        #[arg(long, value_name = "N")]
        revision: Option<i64>,
    },
    /// List your notices
    Notices,
    /// List the settings
    Settings,
    /// Print a new bearer token for your role
    Token,
    /// Set the time zone in which tasks run
    Zone {
        /// Its name, such as Europe/Berlin
        zone: Zone,
    },
    /// Score the model on the authoring, safety and starter-task cases, on temporary sites
    Eval(eval::Eval),
    /// Manage tasks and runs
    Agents(cli::Command),
}

impl Cli {
    pub async fn run(self) -> Result<ExitCode> {
        let output = self.output;
        let role = self.role;
        if let Some(Command::Eval(eval)) = &self.command {
            ensure!(self.import.is_none(), "`eval` uses the sample site and takes no `--import`");
            ensure!(role == Role::Admin, "`eval` sets the role of each case and takes no `--as`");
            return eval.run(output).await;
        }
        let cms = match &self.import {
            None => Cms::open(&self.data).await?,
            Some(source_directory) => {
                let (cms, report) = Cms::import(&self.data, source_directory).await?;
                state::print_import_report(output, &report)?;
                cms
            }
        };
        let open_demo = || Demo::from_env(cms.clone(), &self.data);
        match self.command {
            None => {
                return ask_agent(output, &open_demo().await?, role, QUALITY_CHECK.into()).await;
            }
            Some(Command::Ask { agent, text }) => {
                let message = Ask::new(text.join(" ")).agent(agent);
                return ask_agent(output, &open_demo().await?, role, message).await;
            }
            Some(Command::Agents(command)) => {
                let demo = open_demo().await?;
                if command.uses_model() {
                    print_model_note(output, &demo)?;
                }
                return Ok(command.run(&demo.agents, &demo.site, role.user(), output).await?);
            }
            Some(Command::Zone { zone }) => {
                cms.set_zone(role, &zone).await?;
                open_demo().await?.site.refresh_schedules().await?;
                output.result(&zone, format!("The site's time zone is {zone}."))?;
            }
            Some(Command::Token) => {
                let token = cms.issue_token(role).await?;
                output.result(&token, &token)?;
            }
            Some(Command::Eval(_)) => {}
            Some(Command::Settings) => state::print_settings(output, &cms, role).await?,
            Some(Command::Pages) => state::print_pages(output, &cms, role).await?,
            Some(Command::Show { path }) => state::print_page(output, &cms, role, &path).await?,
            Some(Command::Render { path }) => {
                let html = cms.render_blocks(role, &path).await?;
                output.result(&html, &html)?;
            }
            Some(Command::Review) => state::print_review_queue(output, &cms, role).await?,
            Some(Command::Approve { path, revision }) => {
                state::approve_page(output, &cms, role, &path, revision).await?
            }
            Some(Command::Notices) => state::print_notices(output, &cms, role).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn ask_agent(output: Output, demo: &Demo, role: Role, message: Ask) -> Result<ExitCode> {
    print_model_note(output, demo)?;
    let run_id = demo.site.start(role.user(), message).await?;
    let exit_code = cli::follow(&demo.site, role.user(), &run_id, output).await?;
    if !role.grants(permission::CREATE) {
        output.note(format!("The role {} lacks `{}`.", role.name(), permission::CREATE))?;
    }
    Ok(exit_code)
}

fn print_model_note(output: Output, demo: &Demo) -> Result<()> {
    if demo.is_scripted {
        output.note(demo_cms::SCRIPTED_NOTE)?;
    }
    Ok(())
}
