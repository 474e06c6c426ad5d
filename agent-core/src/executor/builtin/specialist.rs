//! The `propose_specialist` tool.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use site_agent_tools::{AnyTool, Context, Preview, Risk, Tool, ToolError, permission};

use crate::domain::agent::{Access, Agent, AgentForm};
use crate::domain::agent_revision::diff_fields;
use crate::executor::builtin::support::{
    CallerContext, SPECIALISTS_ACTION, get_caller_context, to_tool_error,
};
use crate::service::agent::access::list_agents;
use crate::service::agent::create::{create_agent, load_agent_batch, validate_new_agent};
use crate::util::text::truncate_chars;

/// Offer to set up a narrower agent for one kind of work.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProposeSpecialist {
    name: String,
    description: String,
    instructions: String,
    /// Names of those of your tools that it needs
    tools: Vec<String>,
}

pub(crate) fn create_propose_specialist_tool<H: Send + Sync + 'static>() -> AnyTool<H> {
    Tool::read("propose_specialist", apply_specialist_proposal::<H>)
        .action(SPECIALISTS_ACTION)
        .permission(permission::MANAGE)
        .proposes(permission::USE)
        .preview(preview_specialist::<H>)
        .label(|_| "Proposing a specialist".into())
        .idempotent()
        .vouches()
        .into()
}

async fn preview_specialist<H>(
    cx: Context<H>,
    args: ProposeSpecialist,
) -> Result<Preview, ToolError> {
    let caller @ CallerContext { run, site, person } = &get_caller_context(&cx)?;
    let (parent, _) =
        run.engine.repository.get_agent(&site.id, &run.agent).await.map_err(to_tool_error)?;
    let form = build_specialist_form(caller, &parent, args)?;
    let mut batch = load_agent_batch(site).await.map_err(to_tool_error)?;
    let form = validate_new_agent(site, person, &mut batch, Some(&parent), &form)
        .await
        .map_err(to_tool_error)?
        .form;
    let mut preview = Preview::new(format!("Create the specialist “{}”", form.name));
    preview.changes = diff_fields(Some(&AgentForm::new("")), Some(&form));
    let subject = format!("specialist:{}", form.name);
    Ok(preview
        .kind("specialist")
        .subject(subject)
        .details(json!({"parent": parent.id, "form": form})))
}

/// Disables every action that `args.tools` does not cover, except submitting drafts and sending
/// reports.
fn build_specialist_form(
    caller: &CallerContext<'_>,
    parent: &Agent,
    args: ProposeSpecialist,
) -> Result<AgentForm, ToolError> {
    let catalog = &caller.run.catalog;
    let mut form = AgentForm::new(args.name);
    form.description = args.description;
    form.instructions = args.instructions;
    form.role.clone_from(&parent.form.role);
    let tools = catalog
        .list_tools()
        .filter(|tool| tool.builtin.is_none())
        .map(|tool| tool.get_definition());
    for tool in tools.filter(|tool| tool.finalizer_role.is_none()) {
        form.actions.insert(tool.action.clone(), Access::Off);
    }
    for name in &args.tools {
        let tool = catalog.get(name).map(|tool| tool.get_definition());
        let access = tool.map_or(Access::Off, |tool| parent.get_access(tool, tool.risk));
        // Only an admin can enable a live tool, in the specialist's settings.
        let Some(tool) = tool.filter(|tool| access != Access::Off && tool.risk != Risk::Live)
        else {
            return Err(
                format!("You cannot give a specialist `{}`.", truncate_chars(name, 80)).into()
            );
        };
        if tool.third_party {
            form.actions.insert(tool.action.clone(), access);
        } else {
            form.actions.remove(&tool.action);
        }
    }
    Ok(form)
}

async fn apply_specialist_proposal<H>(
    cx: Context<H>,
    _: ProposeSpecialist,
) -> Result<Value, ToolError> {
    let CallerContext { run, site, person } = get_caller_context(&cx)?;
    let preview = cx.approved().ok_or("nobody accepted this")?;
    let form: AgentForm = serde_json::from_value(preview.details["form"].clone())?;
    let agents = list_agents(&site, person).await.map_err(to_tool_error)?;
    // Idempotent: a retry after a crash finds the existing specialist.
    let is_same_specialist =
        |agent: &Agent| agent.parent.as_ref() == Some(&run.agent) && agent.form == form;
    let specialist = match agents.into_iter().find(is_same_specialist) {
        Some(specialist) => specialist,
        None => {
            create_agent(&site, person, Some(&run.agent), &form).await.map_err(to_tool_error)?
        }
    };
    Ok(json!({"specialist": specialist.id}))
}
