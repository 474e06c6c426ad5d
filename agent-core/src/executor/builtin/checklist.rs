//! The `keep_checklist` tool.

use schemars::JsonSchema;
use serde::Deserialize;
use site_agent_tools::{AnyTool, Context, Tool, ToolError, permission};

use crate::domain::checklist::{Checklist, ChecklistItemStatus, StoredChecklist};
use crate::domain::error::{Error, check_text};
use crate::executor::builtin::support::{CallerContext, get_caller_context, to_tool_error};
use crate::repository::retry::retry_on_conflict;
use crate::repository::stored_record::StoredRecord;
use crate::service::proposal::resolve::load_scope_proposals;

const MAX_ITEMS: usize = 20;
const MAX_TEXT_CHARS: usize = 200;

/// Keep a checklist for a goal of several steps. Work on one item at a time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct KeepChecklist {
    /// With items, starts a new list
    goal: Option<String>,
    items: Option<Vec<String>>,
    /// The item that your next proposal is for
    work_on: Option<u8>,
    /// An item that needed no proposal
    done: Option<u8>,
    skip: Option<u8>,
}

pub(crate) fn create_checklist_tool<H: Send + Sync + 'static>() -> AnyTool<H> {
    Tool::read("keep_checklist", update_checklist::<H>)
        .action("checklists")
        .permission(permission::USE)
        .label(|_| "Updating the checklist".into())
        .idempotent()
        .vouches()
        .into()
}

async fn update_checklist<H>(cx: Context<H>, args: KeepChecklist) -> Result<Checklist, ToolError> {
    let CallerContext { run, site, .. } = get_caller_context(&cx)?;
    let engine = &run.engine;
    let thread = run.thread.as_ref().ok_or("only a chat has a checklist")?;
    let idempotency_key = &cx.idempotency().ok_or("a write needs an idempotency key")?.key;
    let update = retry_on_conflict(|| async {
        let (mut checklist, revision) =
            engine.repository.load(&site.id, thread.as_str()).await?.unzip();
        if let Some(items) = args.items.as_ref().filter(|items| !items.is_empty()) {
            let goal = args.goal.clone().unwrap_or_default();
            check_text("goal", &goal, MAX_TEXT_CHARS)?;
            if items.len() > MAX_ITEMS {
                return Err(Error::invalid(
                    "items",
                    format!("are more than the limit of {MAX_ITEMS}"),
                ));
            }
            items.iter().try_for_each(|item| check_text("items", item, MAX_TEXT_CHARS))?;
            let items = items.iter().map(|item| (engine.secrets.to_masked(item), None)).collect();
            let thread = thread.clone();
            let id = idempotency_key.as_str().into();
            let goal = engine.secrets.to_masked(goal);
            checklist = Some(StoredChecklist { thread, id, goal, items, active_item: None });
        }
        let mut checklist =
            checklist.ok_or_else(|| Error::invalid("items", "are needed to start a list"))?;
        let goal = args.goal.as_ref().filter(|goal| !goal.trim().is_empty());
        if goal.is_some_and(|goal| engine.secrets.to_masked(goal) != checklist.goal) {
            return Err(Error::invalid("goal", "can change only with new `items`"));
        }
        let proposals = load_scope_proposals(engine, &site.id, thread.into()).await?;
        for (field, number, status) in [
            ("done", args.done, ChecklistItemStatus::Ticked),
            ("skip", args.skip, ChecklistItemStatus::Skipped),
            ("work_on", args.work_on, ChecklistItemStatus::Open),
        ] {
            if let Some(number) = number.map(usize::from) {
                checklist
                    .set_item_status(number, status, &proposals)
                    .map_err(|problem| Error::invalid(field, problem))?;
                checklist.active_item =
                    (status == ChecklistItemStatus::Open).then(|| (cx.run().clone(), number - 1));
            }
        }
        engine.repository.save(&[checklist.replace(&site.id, revision.unwrap_or(0))]).await?;
        Ok(checklist.to_checklist(&proposals))
    });
    update.await.map_err(to_tool_error)
}
