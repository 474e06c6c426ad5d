//! A fake language model, so that the demo runs without an API key. It selects tools by keyword,
//! and builds its answers only from their results.
#![allow(clippy::result_large_err, reason = "either side of a `Step` is a `Turn`")]

mod builder;
mod checks;
mod content;
mod event;
mod management;
mod reports;
mod request;
mod setup;

use site_agent_core::model::Provider;
use site_agent_testkit::{FnProvider, Turn};

use request::Request;

/// `Ok` is the final answer. `Err` returns early with a pending tool call or a failure message.
type Step = Result<Turn, Turn>;

/// The scripted model. `docs/demo-cms.md` lists the requests that it understands.
pub fn scripted() -> impl Provider {
    FnProvider::new(|seen| match seen.tools[..] {
        [] => content::reply_without_tools(seen),
        // The library's model health check.
        [ref tool] if tool == "echo" => Turn::call("echo", r#"{"word": "ready"}"#),
        _ => route_request(&Request::parse(seen)).unwrap_or_else(|answer| answer),
    })
}

fn route_request(request: &Request<'_>) -> Step {
    let contains_any = |phrases: &str| request.contains_any(phrases);
    let is_command = |phrases: &str| contains_any(phrases) && !request.is_question();
    let is_change_command = is_command("change|set|turn|switch|enable|disable|rename");
    match () {
        _ if request.has_tool("get_palette") => builder::build_pages(request),
        _ if request.has_tool("research_brand") => builder::research_brand(request),
        _ if request.is_task && contains_any("draft one news post") => {
            content::draft_news_post(request)
        }
        _ if is_command("create an event|add an event|draft an event|create the event") => {
            event::create_event(request)
        }
        _ if request.has_tool("propose_task") && is_command(management::RECURRENCE_PHRASES) => {
            management::propose_task(request)
        }
        _ if contains_any("task|tasks")
            && (is_command("pause|resume|delete|list") || contains_any("my tasks|which tasks")) =>
        {
            management::manage_tasks(request)
        }
        _ if is_command("specialist|reviewer") => management::use_specialist(request),
        _ if contains_any("launch the site|before going live")
            || is_command("next|go on|continue")
                && !request.get_context_data("The checklist").is_null() =>
        {
            management::advance_launch_checklist(request)
        }
        _ if contains_any(
            "where do i|where can i change|where can i edit|where can i see|take me to",
        ) || contains_any("where|open|show") && contains_any(setup::SCREEN_KEYWORDS) =>
        {
            setup::open_screen(request)
        }
        _ if is_command("set up|add|create|make")
            && contains_any("form|menu|content type")
            && !contains_any("draft") =>
        {
            setup::change_structure(request)
        }
        _ if is_command("draft|write|create") && contains_any("what is new|what s new") => {
            content::draft_news_post(request)
        }
        _ if is_command("draft|write|create") && !contains_any("site report") => {
            content::create_draft(request)
        }
        _ if is_command("install") => setup::install_module(request),
        _ if is_change_command && setup::find_setting_key(request).is_some() => {
            setup::change_setting(request)
        }
        _ if is_command("publish") => content::publish_draft(request),
        _ if is_command("shorten|shorter") => content::shorten_page(request),
        _ if contains_any("site report|monthly report") => reports::report_month(request),
        _ if contains_any("stale|out of date|outdated|not been updated") => {
            checks::find_stale_pages(request)
        }
        _ if contains_any("link|links") && contains_any("broken|dead|check") => {
            checks::check_links(request)
        }
        _ if contains_any("performance|slow|slowest|speed") => reports::report_performance(request),
        _ if is_command("check|audit") || contains_any("broken|faults|problems") => {
            checks::audit_site(request)
        }
        _ if contains_any("visits|analytics|traffic|top pages") => reports::report_visits(request),
        _ if contains_any("drafts") || contains_any("waiting") && contains_any("review") => {
            content::list_drafts(request)
        }
        _ if contains_any("version") && contains_any("cms|sqlite|software|running") => {
            setup::list_versions(request)
        }
        _ if contains_any("settings")
            || setup::find_setting_key(request).is_some() && contains_any("what") =>
        {
            setup::list_settings(request)
        }
        _ if contains_any("how|why|what") && contains_any(setup::MANUAL_KEYWORDS) => {
            setup::search_manual(request)
        }
        _ => content::answer_question(request),
    }
}
