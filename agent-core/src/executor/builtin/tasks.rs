//! The `propose_task` and `list_tasks` tools.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use site_agent_schedule::Schedule;
use site_agent_tools::{AnyTool, Audience, Context, Preview, TaskId, Tool, ToolError, permission};

use crate::domain::agent_revision::diff_fields;
use crate::domain::error::Error;
use crate::domain::page::Paging;
use crate::domain::recipients::Recipients;
use crate::domain::task::Task;
use crate::domain::task_form::{ResultKind, SendWhen, TaskForm};
use crate::executor::builtin::support::{
    CallerContext, MANAGE_TASKS_ACTION, get_caller_context, to_tool_error,
};
use crate::executor::context::DirectCall;
use crate::service::task::access::{get_task, list_tasks};
use crate::service::task::edit::{create_task_with_id, delete_task, edit_task};
use crate::service::task::validate::validate_task;
use crate::util::text::{humanize_identifier, truncate_chars};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    Change,
    Pause,
    Resume,
    Delete,
}

/// Offer the person a scheduled task. Only for work that repeats or is for later.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
// The schema leaves `form` out, so only deserialization can reject unknown fields.
#[schemars(!deny_unknown_fields)]
struct ProposeTask {
    /// Default: create
    action: Option<Action>,
    /// Its id from list_tasks, unless it is new
    task: Option<String>,
    name: Option<String>,
    instruction: Option<String>,
    schedule: Option<Schedule>,
    // The variants' doc comments are for developers, and would cost tokens in every chat.
    #[schemars(with = "Option<String>", extend("enum" = ["report", "drafts", "comments", "answer", null]))]
    result: Option<ResultKind>,
    /// A specialist's id
    agent: Option<String>,
    /// Default: true
    send_to_me: Option<bool>,
    only_if_news: Option<bool>,
    /// The whole form, which only a person who edits the card can give. A model picks no recipient.
    #[schemars(skip)]
    #[serde(default, deserialize_with = "deserialize_strict_form")]
    form: Option<TaskForm>,
}

/// `TaskForm` is also a stored format, so it ignores unknown fields by itself.
fn deserialize_strict_form<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<TaskForm>, D::Error> {
    let mut unknown_field = None;
    let form = serde_ignored::deserialize(deserializer, |path| {
        unknown_field.get_or_insert_with(|| path.to_string().replace("?.", ""));
    })?;
    unknown_field
        .map_or(Ok(form), |field| Err(serde::de::Error::custom(format!("unknown field `{field}`"))))
}

/// The details of a task proposal: shown in its preview, and saved on approval.
#[derive(Serialize, Deserialize)]
struct TaskProposalDetails {
    action: Action,
    task: Option<TaskId>,
    form: TaskForm,
    /// The human-readable schedule.
    #[serde(rename = "when")]
    schedule_text: Option<String>,
}

/// List the person's saved tasks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListTasks {
    cursor: Option<String>,
}

pub(crate) fn create_propose_task_tool<H: Send + Sync + 'static>() -> AnyTool<H> {
    Tool::read("propose_task", apply_task_proposal::<H>)
        .action(MANAGE_TASKS_ACTION)
        .permission(permission::USE)
        .proposes(permission::USE)
        .preview(preview_task::<H>)
        .label(|_| "Proposing a task".into())
        .idempotent()
        .vouches()
        .into()
}

pub(crate) fn create_list_tasks_tool<H: Send + Sync + 'static>() -> AnyTool<H> {
    Tool::read("list_tasks", list_task_summaries::<H>)
        .action(MANAGE_TASKS_ACTION)
        .permission(permission::USE)
        .into()
}

async fn preview_task<H>(cx: Context<H>, args: ProposeTask) -> Result<Preview, ToolError> {
    let caller @ CallerContext { run, person, .. } = &get_caller_context(&cx)?;
    let action = args.action.unwrap_or(Action::Create);
    let existing_task = match (action, &args.task) {
        (Action::Create, Some(id)) if !id.trim().is_empty() => {
            return Err(
                "To create a task leave `task` out. To change one, set `action` to `change`."
                    .into(),
            );
        }
        (Action::Create, _) => None,
        (_, None) => return Err("Give the `task`, by its id from list_tasks.".into()),
        (_, Some(id)) => {
            // The user who sees the proposal must be allowed to read the task.
            let owner = run.scope.people.first().unwrap_or(person);
            Some(get_task(&caller.site, owner, &id.trim().into()).await.map_err(to_tool_error)?)
        }
    };
    let id = existing_task.as_ref().map(|task| task.id.clone());
    let mut form = build_task_form(caller, args, existing_task.as_ref())?;
    if let (Action::Pause | Action::Resume | Action::Delete, Some(existing_task)) =
        (action, &existing_task)
    {
        if (TaskForm { paused: existing_task.form.paused, ..form }) != existing_task.form {
            return Err(
                "This action changes no other field. Leave the others out, or use `change`.".into(),
            );
        }
        form = existing_task.form.clone();
        if action != Action::Delete {
            form.paused = action == Action::Pause;
        }
    }
    if action != Action::Delete {
        let id = id.clone().unwrap_or_else(|| "".into());
        form = validate_task(&caller.site, person, id, existing_task.clone(), form)
            .await
            .map_err(to_tool_error)?
            .form;
    }

    let before = existing_task.as_ref().map(|task| &task.form);
    let after = (action != Action::Delete).then_some(&form);
    if before == after {
        return Err("That would change nothing.".into());
    }
    let verb = humanize_identifier(json!(action).as_str().unwrap_or_default());
    let mut preview = Preview::new(format!("{verb} the task “{}”", form.name)).kind("task");
    preview.changes = diff_fields(before, after);
    preview.revision = existing_task.map(|task| task.revision.to_string());
    preview.subject = Some(format!("task:{}", id.as_ref().map_or(&*form.name, TaskId::as_str)));
    let schedule_text = form.schedule.as_ref().map(Schedule::to_string);
    Ok(preview.details(json!(TaskProposalDetails { action, task: id, form, schedule_text })))
}

fn build_task_form(
    CallerContext { run, person, .. }: &CallerContext<'_>,
    args: ProposeTask,
    existing_task: Option<&Task>,
) -> Result<TaskForm, ToolError> {
    let is_blank_form = existing_task.is_none() && args.form.is_none();
    let mut form = match args.form {
        Some(form) if run.direct_call.is_some() => form,
        Some(_) => return Err("There is no argument `form`.".into()),
        None => existing_task.map_or_else(|| TaskForm::new("", ""), |task| task.form.clone()),
    };
    let filter_blank = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    form.name = filter_blank(args.name).unwrap_or(form.name);
    form.instruction = filter_blank(args.instruction).unwrap_or(form.instruction);
    form.schedule = args.schedule.or(form.schedule);
    form.result = args.result.unwrap_or(form.result);
    let default_agent = is_blank_form.then(|| run.agent.clone());
    form.agent = filter_blank(args.agent).map(Into::into).or(default_agent).unwrap_or(form.agent);
    if let Some(only_if_news) = args.only_if_news {
        form.send_when = if only_if_news { SendWhen::SomethingToReport } else { SendWhen::Always };
    }
    let requester = run
        .direct_call
        .as_ref()
        .and_then(DirectCall::get_proposal)
        .map_or(*person, |proposal| &proposal.owner);
    if let Some(should_send) = args.send_to_me.or(is_blank_form.then_some(true)) {
        let requester_audience = Audience::Person(requester.clone());
        let recipients = form.recipients.get_or_insert_with(Recipients::default);
        recipients.people.retain(|audience| *audience != requester_audience);
        recipients.people.extend(should_send.then_some(requester_audience));
    }
    Ok(form)
}

/// Idempotent: a retry after a crash finds the change applied, and does nothing.
async fn apply_task_proposal<H>(cx: Context<H>, _: ProposeTask) -> Result<Value, ToolError> {
    let CallerContext { run, site, person } = get_caller_context(&cx)?;
    let Some(DirectCall::Approval(proposal)) = &run.direct_call else {
        return Err("nobody accepted this".into());
    };
    let TaskProposalDetails { action, task, form, .. } =
        serde_json::from_value(proposal.preview.details.clone())?;
    let id = task.unwrap_or_else(|| proposal.id.as_str().into());
    let revision = proposal
        .preview
        .revision
        .as_deref()
        .and_then(|revision| revision.parse().ok())
        .unwrap_or(0);
    let result = match (action, get_task(&site, person, &id).await) {
        (Action::Create, Err(Error::NotFound { .. })) => {
            create_task_with_id(&site, person, id.clone(), form).await.map(drop)
        }
        (Action::Delete, Err(Error::NotFound { .. })) | (Action::Create, Ok(_)) => Ok(()),
        (_, Err(error)) => Err(error),
        (Action::Delete, Ok(_)) => delete_task(&site, person, &id).await,
        (_, Ok(task)) if task.form == form => Ok(()),
        (_, Ok(_)) => edit_task(&site, person, &id, revision, form).await.map(drop),
    };
    result.map(|()| json!({"task": id})).map_err(to_tool_error)
}

async fn list_task_summaries<H>(cx: Context<H>, args: ListTasks) -> Result<Value, ToolError> {
    let CallerContext { site, person, .. } = get_caller_context(&cx)?;
    let cursor = args.cursor.filter(|cursor| !cursor.is_empty());
    let paging = Paging { cursor, limit: Some((cx.result_limit() / 800).clamp(1, 50)) };
    let page = list_tasks(&site, person, &paging).await.map_err(to_tool_error)?;
    let summarize_task = |Task { id, form, .. }: &Task| {
        json!({
            "id": id,
            "name": form.name,
            "instruction": truncate_chars(&form.instruction, 200),
            "when": form.schedule.as_ref().map(Schedule::to_string),
            "paused": form.paused,
        })
    };
    let tasks: Vec<_> = page.items.iter().map(summarize_task).collect();
    Ok(json!({"tasks": tasks, "next_cursor": page.next}))
}
