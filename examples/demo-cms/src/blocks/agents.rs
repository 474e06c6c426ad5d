//! The agents `builder` and `brand`, and their tools.

use anyhow::Result;
use site_agent_core::{Access, AgentForm, Agents, Builder, Site};
use site_agent_providers::outbound::Outbound;
use site_agent_tools::action;
use site_agent_tools::authoring;

use crate::{Cms, Role};

const BUILDER_ACTIONS: [&str; 6] = [
    action::READ_LAYOUTS,
    action::BUILD_PAGES,
    action::PLAN_PAGES,
    action::STAGE_IMAGES,
    action::READ_CONTENT,
    action::SUBMIT_FOR_REVIEW,
];

pub(crate) fn register_tools(builder: Builder<Cms>) -> Builder<Cms> {
    builder
        .tools(authoring::pages())
        .tools(authoring::inspiration())
        .tools(authoring::brand(Outbound::new()))
        .skills(authoring::skills())
}

/// Creates the `builder` and `brand` agents, unless they exist.
pub(crate) async fn create_agents(agents: &Agents, site: &Site) -> Result<()> {
    let create_form = |name: &str, allowed_actions: &[&str]| {
        let mut form = AgentForm::new(name);
        for tool in agents.tools() {
            let access =
                if allowed_actions.contains(&&*tool.action) { Access::Allow } else { Access::Off };
            form.actions.insert(tool.action, access);
        }
        form
    };
    let mut builder = create_form("Builder", &BUILDER_ACTIONS);
    builder.description = "Builds pages from blocks, and proposes changes to them.".into();
    builder.instructions = "You build and edit pages. Take facts from the request and from the \
                            site's own pages."
        .into();
    builder.skills = agents.skills().iter().map(|skill| skill.name().to_owned()).collect();
    builder.budget.rounds = Some(24);
    builder.budget.chat_seconds = Some(4 * 60);
    builder.budget.background_seconds = Some(25 * 60);
    let mut brand = create_form("Brand", &[action::RESEARCH_BRAND]);
    brand.description = "Turns an official site into a theme kit.".into();
    brand.instructions = "Research the official site that the person names, and propose a theme \
                          kit from what you found. Say what could not be read."
        .into();

    let admin = Role::Admin.user();
    let existing_agents = site.agents(&admin).await?;
    for form in [builder, brand] {
        if existing_agents.iter().all(|agent| agent.form.name != form.name) {
            site.create_agent(&admin, form).await?;
        }
    }
    Ok(())
}
