//! The subcommand's arguments and dispatch.

use std::process::ExitCode;

use chrono::{DateTime, Utc};
use clap::{Args, Subcommand};
use site_agent_core::{Agents, RunFilter, Site, UserId};

use super::error::Error;
use super::format::format_usage;
use super::output::Output;
use super::{doctor, findings, proposals, runs, tasks, work};

/// Manage the site's tasks, runs and proposals
#[derive(Debug, Args)]
pub struct Command {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// List tasks, with their next and last runs
    Tasks,
    /// Run a task now, and send its report
    Run {
        /// The task's name or id
        task: String,
        /// Show what it would write and send, and do neither
        #[arg(long)]
        dry_run: bool,
    },
    /// Hold a task's schedule
    Pause {
        /// The task's name or id
        task: String,
    },
    /// Put a paused task back on its schedule, and become its owner
    Resume {
        /// The task's name or id
        task: String,
    },
    /// List runs, newest first
    Runs {
        /// Only this agent's
        #[arg(long, value_name = "KEY")]
        agent: Option<String>,
        /// Only this task's, by its name or id
        #[arg(long, conflicts_with = "agent")]
        task: Option<String>,
        /// The maximum number to list
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Show a run with its steps, result, report and deliveries
    Show {
        /// The run's id
        run: String,
    },
    /// List the problems that a run found, by page
    Findings {
        /// The run's id
        run: String,
        /// Only this check's
        #[arg(long, value_name = "NAME")]
        check: Option<String>,
        /// The maximum number to list
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Dismiss a finding as intended, for all later runs
    Dismiss {
        /// The run's id
        run: String,
        /// The finding's id, as `findings` lists it
        finding: usize,
    },
    /// List dismissed findings, newest first
    Dismissals,
    /// Have later runs report a dismissed finding again
    Restore {
        /// The dismissal's id
        dismissal: String,
    },
    /// Stop a run, in whichever process it is
    Stop {
        /// The run's id
        run: String,
    },
    /// List the proposals that wait for you, each with its call
    Proposals,
    /// Run a proposal's call, as yourself
    Accept {
        /// The proposal's id
        proposal: String,
    },
    /// Say no to a proposal
    Decline {
        /// The proposal's id
        proposal: String,
    },
    /// Check the store, its migrations, the model, time zone data and the worker
    Doctor,
    /// Serve MCP on standard input and output, with your rights
    #[cfg(feature = "mcp")]
    Mcp,
    /// Do every site's background work, until Ctrl-C or SIGTERM
    Work {
        /// Also end when nothing is left to do
        #[arg(long)]
        until_idle: bool,
    },
    /// Show what each agent used in a month
    Usage {
        /// The month, in UTC [default: this one]
        #[arg(long, value_name = "YYYY-MM", value_parser = crate::month::parse_month)]
        month: Option<DateTime<Utc>>,
    },
}

impl Command {
    /// Executes the command on `site`, with the permissions of `user`. `work` and most of `doctor`
    /// require no permission: they concern all sites of `agents`.
    ///
    /// The exit code is a failure if a run that the command started did not complete, or if a check
    /// of `doctor` fails.
    ///
    /// # Errors
    ///
    /// Any error from the library, such as a missing permission or an unknown run.
    pub async fn run(
        self,
        agents: &Agents,
        site: &Site,
        user: impl Into<UserId>,
        output: Output,
    ) -> Result<ExitCode, Error> {
        let user = &user.into();
        match self.action {
            Action::Tasks => tasks::list_tasks(site, user, output).await?,
            Action::Run { task, dry_run } => {
                return tasks::run_task(agents, site, user, &task, dry_run, output).await;
            }
            Action::Pause { task } => tasks::set_paused(site, user, &task, true, output).await?,
            Action::Resume { task } => tasks::set_paused(site, user, &task, false, output).await?,
            Action::Runs { agent, task, limit } => {
                let filter = match (agent, task) {
                    (Some(agent), _) => RunFilter::Agent(agent.into()),
                    (_, Some(task)) => {
                        RunFilter::Task(tasks::find_task(site, user, &task).await?.id)
                    }
                    _ => RunFilter::All,
                };
                runs::list_runs(site, user, filter, limit, output).await?;
            }
            Action::Show { run } => {
                runs::show_run(site, user, &parse_id(&run), true, output).await?
            }
            Action::Findings { run, check, limit } => {
                findings::list_findings(
                    site,
                    user,
                    &parse_id(&run),
                    check.as_deref(),
                    limit,
                    output,
                )
                .await?
            }
            Action::Dismiss { run, finding } => {
                findings::dismiss_finding(site, user, &parse_id(&run), finding, output).await?
            }
            Action::Dismissals => findings::list_dismissals(site, user, output).await?,
            Action::Restore { dismissal } => {
                findings::restore_finding(site, user, &parse_id::<String>(&dismissal), output)
                    .await?
            }
            Action::Stop { run } => runs::stop_run(site, user, &parse_id(&run), output).await?,
            Action::Proposals => proposals::list_proposals(site, user, output).await?,
            Action::Accept { proposal } => {
                proposals::decide_proposal(site, user, &parse_id(&proposal), true, output).await?
            }
            Action::Decline { proposal } => {
                proposals::decide_proposal(site, user, &parse_id(&proposal), false, output).await?
            }
            Action::Doctor => return doctor::run_checks(agents, site, user, output).await,
            #[cfg(feature = "mcp")]
            Action::Mcp => {
                crate::mcp::server::serve_stdio(site.clone(), user).await?;
                agents.flush_deliveries().await;
            }
            Action::Work { until_idle } => {
                return work::run_worker(agents, until_idle, output).await;
            }
            Action::Usage { month } => {
                let usage = site.usage(user, month.unwrap_or_else(Utc::now)).await?;
                output.list(&usage, "Nothing was used in this month.", |agent_usage| {
                    format!(
                        "{}: {}",
                        agent_usage.agent,
                        format_usage(agent_usage.tokens, agent_usage.cost)
                    )
                })?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Whether the command may call a model.
    pub fn uses_model(&self) -> bool {
        matches!(self.action, Action::Run { .. } | Action::Work { .. } | Action::Doctor)
    }
}

fn parse_id<T: From<String>>(text: &str) -> T {
    text.trim().to_ascii_lowercase().into()
}
