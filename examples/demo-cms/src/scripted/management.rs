//! Tasks, specialists and the launch checklist.

use chrono::Weekday;
use serde_json::{Value, json};
use site_agent_core::schedule::Schedule;
use site_agent_testkit::Turn;

use super::Step;
use super::request::{Request, as_slice, capitalize, format_bullets, format_value, get_items};
use super::setup::propose_change;

/// Phrases that request a recurring task.
pub(super) const RECURRENCE_PHRASES: &str = "every monday|every tuesday|every wednesday|every thursday\
    |every friday|every saturday|every sunday|every weekday|every day|every week|every month\
    |daily task|weekly task|monthly task";

const CHECK_INSTRUCTION: &str = "Check the site for problems";

pub(super) fn propose_task(request: &Request<'_>) -> Step {
    let words: Vec<_> =
        request.text.split_whitespace().map(|word| word.trim_end_matches([',', '.'])).collect();
    let is_word = |word: &str, expected: &str| word.eq_ignore_ascii_case(expected);
    let is_time =
        |pair: &[&str]| is_word(pair[0], "at") && pair[1].starts_with(|c: char| c.is_ascii_digit());
    let time = words.windows(2).find(|pair| is_time(pair)).map_or("8:00", |pair| pair[1]);
    let day = words.iter().find_map(|word| word.parse::<Weekday>().ok());
    let schedule = match () {
        _ if request.contains_any("every month|monthly task") => Schedule::monthly(1, time),
        _ if request.contains_any("every weekday") => Schedule::weekdays(time),
        _ if request.contains_any("every day|daily task") => Schedule::daily(time),
        _ => Schedule::weekly([day.unwrap_or(Weekday::Mon)], time),
    };
    let schedule =
        schedule.map_err(|error| Turn::say(format!("I cannot read the time: {error}")))?;

    // The instruction is the request without "make a weekly task to", "every Friday" and "at 9:00".
    let start = words.iter().position(|word| is_word(word, "task")).map_or(0, |index| index + 2);
    let mut instruction_words = Vec::new();
    let mut rest = words.get(start..).unwrap_or_default();
    while let [word, after @ ..] = rest {
        let pair = rest.get(..2).filter(|pair| {
            is_time(pair) || request.with_text(&pair.join(" ")).contains_any(RECURRENCE_PHRASES)
        });
        instruction_words.extend(pair.is_none().then_some(*word));
        rest = if pair.is_some() { &after[1..] } else { after };
    }
    if instruction_words.is_empty() {
        return Ok(Turn::say("What should the task do?"));
    }
    let name = capitalize(&instruction_words[..instruction_words.len().min(8)].join(" "));
    let instruction = format!("{}.", capitalize(&instruction_words.join(" ")));
    let result = match request.with_text(&instruction) {
        task if task.contains_any("draft|write") => "drafts",
        task if task.contains_any("comment|comments") => "comments",
        _ => "report",
    };
    let task =
        json!({"name": name, "instruction": instruction, "schedule": schedule, "result": result});
    propose_change(request, "propose_task", task)
}

pub(super) fn manage_tasks(request: &Request<'_>) -> Step {
    let result = request.call("list_tasks", json!({}))?;
    let lowercase_text = request.text.to_lowercase();
    let named_task = as_slice(&result["tasks"])
        .iter()
        .find(|task| lowercase_text.contains(&format_value(&task["name"]).to_lowercase()));
    if let Some((task, action)) = named_task
        .zip(["pause", "resume", "delete"].into_iter().find(|action| request.contains_any(action)))
    {
        return propose_change(
            request,
            "propose_task",
            json!({"action": action, "task": task["id"]}),
        );
    }
    let format_line = |task: &Value| {
        format!("{}: {}", format_value(&task["name"]), task["when"].as_str().unwrap_or("by hand"))
    };
    Ok(Turn::say(format!(
        "These are the tasks.\n\n{}",
        format_bullets(as_slice(&result["tasks"]).iter().map(format_line))
    )))
}

pub(super) fn use_specialist(request: &Request<'_>) -> Step {
    if request.contains_any("ask|have") {
        let id =
            request.get_specialist_id().ok_or_else(|| Turn::say("I have no specialist yet."))?;
        let instruction =
            capitalize(request.get_text_after(&[" to "]).unwrap_or(CHECK_INSTRUCTION));
        let result =
            request.call("delegate", json!({"specialist": id, "instruction": instruction}))?;
        return Ok(Turn::say(format!(
            "The specialist says:\n\n{}",
            format_value(&result["answer"])
        )));
    }
    let specialist = json!({
        "name": "Accessibility reviewer",
        "description": "Checks pages for problems that an editor can fix.",
        "instructions": "Check the pages that you are given, and report each problem with its fix.",
        "tools": ["audit_site", "get_entity"],
    });
    propose_change(request, "propose_specialist", specialist)
}

/// Creates the launch checklist, or works on its next open item.
pub(super) fn advance_launch_checklist(request: &Request<'_>) -> Step {
    let mut checklist = request.get_context_data("The checklist");
    if checklist.is_null() {
        let settings = request.call("get_site_settings", json!({}))?;
        let forms = request.call("list_items", json!({"kind": "form"}))?;
        let has_banner =
            |setting: &Value| setting["key"] == "consent_banner" && setting["value"] == true;
        let candidates = [
            (get_items(&forms).iter().any(|form| form["id"] == "contact"), "Set up a contact form"),
            (get_items(&settings).iter().any(has_banner), "Turn on the cookie banner"),
            (false, CHECK_INSTRUCTION),
        ];
        let open_items: Vec<_> =
            candidates.iter().filter(|(is_done, _)| !is_done).map(|(_, text)| text).collect();
        checklist = request
            .call("keep_checklist", json!({"goal": "Launch the site", "items": open_items}))?;
    }
    let call_index = usize::from(request.get_context_data("The checklist").is_null());
    let next = get_items(&checklist)
        .iter()
        .find(|item| item["status"] == "open" || item["status"] == "waiting");
    let Some(item) = next.filter(|item| item["status"] == "open") else {
        return Ok(Turn::say("Decide on the card that is waiting, and then say “next”."));
    };
    let instruction = format_value(&item["text"]);
    let status_key = if instruction == CHECK_INSTRUCTION { "done" } else { "work_on" };
    if instruction == CHECK_INSTRUCTION {
        request.call("audit_site", json!({}))?;
    }
    request.call_nth(call_index, "keep_checklist", json!({status_key: item["number"]}))?;
    super::route_request(&request.with_text(&instruction))
}
