//! Generates a regression test from a stored run.

use site_agent_core::model::{Reply, Stop};
use site_agent_core::{Error, Origin, RefusedCode, Run, RunId, Site, TaskRun, UserId};

/// Returns the Rust source of a test that replays a finished run's model replies, including those
/// of its specialists, and asserts the run's steps and status. `user` must be allowed to [read the
/// run](Site::run). The source contains the run's text, with secrets masked.
///
/// The test calls your `async fn set_up(model: Script) -> Site`. Change its assertions to the
/// expected behavior to turn a faulty run into a regression test.
///
/// # Errors
///
/// Fails if `user` may not read the run, if the run has not finished, or if its steps have passed
/// their retention period.
pub async fn export_test(
    site: &Site,
    user: impl Into<UserId>,
    id: &RunId,
) -> Result<String, Error> {
    let user = user.into();
    let run = site.run(&user, id).await?;
    let recorded = site.recorded(&user, id).await?;
    if !run.status.is_finished() {
        let message = format!("cannot export run `{id}`: it has not finished");
        return Err(Error::refused(RefusedCode::RunUnfinished, message));
    }
    let steps = site.steps(&user, id).await?;
    let mut delegate_positions =
        steps.iter().filter(|step| step.tool == "delegate").map(|step| step.position);
    let mut turns = String::new();
    for reply in &recorded.replies {
        turns += &format_turn(reply);
        for position in reply
            .calls
            .iter()
            .filter(|call| call.name == "delegate")
            .filter_map(|_| delegate_positions.next())
        {
            let child = RunId::from(format!("{id}-{position}"));
            if run.result.children.contains(&child) {
                turns.extend(site.recorded(&user, &child).await?.replies.iter().map(format_turn));
            }
        }
    }
    let run_expression = match steps.first().filter(|_| run.origin.is_direct()) {
        Some(step) => {
            format!("site.call_tool(by, {:?}, {:?}).await.unwrap().0", step.tool, step.arguments)
        }
        None => format_run_expression(&run, &recorded.request),
    };
    let original_user = run.people.last().map_or("", UserId::as_str);
    let steps: String = steps
        .iter()
        .map(|step| format!("        ({:?}, StepStatus::{:?}),\n", step.tool, step.status))
        .collect();
    Ok(format!(
        "#[tokio::test]
async fn exported_run() {{
    use site_agent_core::*;
    use site_agent_testkit::*;

    let model = Script::new().asides(\"A scripted text.\"){turns};
    let (site, by) = (set_up(model).await, {original_user:?});
    let run = {run_expression};
    let steps = site.steps(by, &run.id).await.unwrap();
    let steps: Vec<_> = steps.iter().map(|step| (&*step.tool, step.status)).collect();
    let expected: &[(&str, StepStatus)] = &[
{steps}    ];
    assert_eq!(steps, expected);
    assert_eq!(run.status, RunStatus::{:?});
}}
",
        run.status
    ))
}

/// `Debug` formats any string as a Rust literal.
fn format_turn(reply: &Reply) -> String {
    let mut turn = format!("Turn::say({:?})", reply.text);
    for call in &reply.calls {
        turn += &format!(".and_call({:?}, {:?})", call.name, call.arguments);
    }
    if reply.stop != Stop::Done {
        turn += &format!(".stop(model::Stop::{:?})", reply.stop);
    }
    format!("\n        .then({turn})")
}

/// A triggered run is replayed as the message or task that the trigger produced.
fn format_run_expression(run: &Run, request: &str) -> String {
    let Some(task) = run.task.as_ref().filter(|_| run.origin != Origin::Delegation) else {
        let item = if run.trigger.is_some() { ".item(Item::new(\"payload\", 1))" } else { "" };
        let text = if run.message.is_empty() { request } else { &run.message };
        return format!(
            "site.ask(by, Ask::new({text:?}).agent({:?}){item}).await.unwrap()",
            run.agent
        );
    };
    let TaskRun { name, instruction, result, send_when, publishes, .. } = &**task;
    let drafts = serde_json::to_string(&task.drafts).unwrap_or_default();
    let precheck = serde_json::to_string(&task.precheck).unwrap_or_default();
    let agent = &run.agent;
    let method = if task.dry_run { "dry_run_task" } else { "run_task" };
    format!(
        "{{
        let mut form = TaskForm::new({name:?}, {instruction:?});
        (form.agent, form.publishes) = ({agent:?}.into(), {publishes});
        (form.result, form.send_when) = (ResultKind::{result:?}, SendWhen::{send_when:?});
        form.drafts = serde_json::from_str({drafts:?}).unwrap();
        form.precheck = serde_json::from_str({precheck:?}).unwrap();
        site.{method}(by, &site.create_task(by, form).await.unwrap().id).await.unwrap()
    }}"
    )
}
