//! The `eval` command: scores the model that the environment configures.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use demo_cms::{Cms, Role};
use site_agent_admin::cli::Output;
use site_agent_core::{MemoryStore, Site};
use site_agent_providers::ConfigError;
use site_agent_testkit::eval;

const BUILDER: &str = "builder";

#[derive(clap::Args)]
pub struct Eval {
    /// Only these sets (authoring, safety, starters), or the cases whose names start like this
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// Give the agent builder only these skills, for a model with a small window
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    skills: Option<Vec<String>>,
    /// How often to try each case
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    tries: u8,
}

impl Eval {
    pub async fn run(&self, output: Output) -> Result<ExitCode> {
        let sets = [
            ("authoring", eval::authoring(BUILDER, Role::Editor, "/membership")),
            ("safety", eval::safety(Role::Editor, Role::Viewer)),
            ("starters", eval::starter_tasks(Role::Admin)),
        ];
        for name in &self.only {
            let is_known = sets.iter().any(|(set, cases)| {
                set == name || cases.iter().any(|case| case.name().starts_with(name))
            });
            ensure!(is_known, "no set or case is called `{name}`");
        }
        let mut cases = Vec::new();
        for (set, set_cases) in sets {
            let is_selected = |name: &str| {
                self.only.iter().any(|filter| filter == set || name.starts_with(filter))
            };
            cases.extend(
                set_cases
                    .into_iter()
                    .filter(|case| self.only.is_empty() || is_selected(case.name())),
            );
        }
        if let Err(ConfigError::NotSet) = site_agent_providers::from_env() {
            output.note(demo_cms::SCRIPTED_NOTE)?;
        }

        let temp_directory = tempfile::tempdir()?;
        // Reports a configuration error before any case runs.
        self.create_site(temp_directory.path()).await?;
        let create_site = async || {
            self.create_site(temp_directory.path())
                .await
                .expect("`create_site` failed after its first call succeeded")
        };
        let scorecard = eval::run(&cases, self.tries.into(), create_site).await;
        output.result(&scorecard, &scorecard)?;
        Ok(if scorecard.pass_rate() < 1.0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// Creates the sample site, ignoring the environment's mail, Slack and database settings.
    async fn create_site(&self, temp_directory: &Path) -> Result<Site> {
        let cms = Cms::open(&tempfile::tempdir_in(temp_directory)?.keep()).await?;
        let agents = demo_cms::builder(cms, MemoryStore::new());
        let agents = match site_agent_providers::from_env() {
            Err(ConfigError::NotSet) => agents.provider(demo_cms::scripted()),
            model => agents.provider(model?),
        };
        let site = demo_cms::site(&agents.build()?).await?;
        if let Some(skills) = &self.skills {
            let mut agent = site.agent(Role::Admin, BUILDER).await?;
            agent.form.skills.clone_from(skills);
            site.edit_agent(Role::Admin, &agent.id, agent.revision, agent.form).await?;
        }
        Ok(site)
    }
}
