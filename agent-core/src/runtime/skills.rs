//! Validation and rendering of an agent's skills.

use std::collections::BTreeMap;

use site_agent_tools::{SiteId, Skill};

use crate::domain::agent::Agent;
use crate::domain::error::Error;
use crate::runtime::engine::Engine;
use crate::util::text::truncate_chars;

/// Trims, lowercases and deduplicates `names`. Each name not in `previous_names` must be
/// registered.
pub(crate) fn normalize_skills(
    engine: &Engine,
    names: &mut Vec<String>,
    previous_names: &[String],
) -> Result<(), Error> {
    let mut normalized_names = Vec::new();
    for name in names.iter().map(|name| name.trim().to_lowercase()) {
        if !previous_names.contains(&name) {
            get_skill(engine, &name)?;
        }
        if !normalized_names.contains(&name) {
            normalized_names.push(name);
        }
    }
    *names = normalized_names;
    Ok(())
}

/// Returns the prompt text of an agent's skills, and their versions by name.
pub(crate) async fn render_skills(
    engine: &Engine,
    site: &SiteId,
    agent: &Agent,
) -> Result<(String, BTreeMap<String, String>), Error> {
    let facts = engine
        .host
        .call("Host::skill_facts", engine.host.skill_facts(site))
        .await
        .map_err(Error::Host)?;
    let mut text = String::new();
    let mut versions = BTreeMap::new();
    for name in &agent.form.skills {
        let skill = get_skill(engine, name)?;
        let body = skill.fill(&facts).map_err(|error| Error::Setup(error.to_string()))?;
        text.extend(["\n<skill name=\"", name, "\">\n", &body, "\n</skill>\n"]);
        versions.insert(name.clone(), skill.version().to_owned());
    }
    Ok((text, versions))
}

fn get_skill<'e>(engine: &'e Engine, name: &str) -> Result<&'e Skill, Error> {
    engine.skills.iter().find(|skill| skill.name() == name).ok_or_else(|| {
        Error::invalid(
            "skills",
            format!("name `{}`, which is not registered", truncate_chars(name, 80)),
        )
    })
}
