//! Answering from the site's pages, and writing new ones.

use chrono::Days;
use serde_json::{Value, json};
use site_agent_core::model::Stop;
use site_agent_testkit::{Seen, Turn};

use super::Step;
use super::request::{
    Request, capitalize, format_bullets, format_link, format_outline, format_value, get_items,
};

const MAX_SOURCES: usize = 3;

pub(super) fn answer_question(request: &Request<'_>) -> Step {
    let result = request.call("search_site", json!({"query": request.text}))?;
    Ok(Turn::say(match get_items(&result) {
        [] => "No published page mentions that.".into(),
        _ => format!("This is what the site says.\n\n{}", format_quotes(&result)),
    }))
}

fn format_quotes(result: &Value) -> String {
    let format_quote = |hit: &Value| {
        format!("{}: {}", format_link(hit), format_value(&hit["snippet"]).replace('\n', " "))
    };
    format_bullets(get_items(result).iter().take(MAX_SOURCES).map(format_quote))
}

pub(super) fn create_draft(request: &Request<'_>) -> Step {
    let saved = if let Some(brief) = request.get_text_after(&["brief:"]) {
        request.write("draft_page_from_brief", json!({"brief": brief}))?
    } else {
        let topic = request.get_text_after(&[" titled ", " called ", " about ", "draft a "]);
        let topic = topic.unwrap_or(request.text).trim_end_matches(['.', '!', '?']);
        let result = request.call("search_site", json!({"query": topic}))?;
        let body = match get_items(&result) {
            [] => format!("The site has nothing yet on {topic}."),
            _ => format!("What the site already says on {topic}:\n\n{}", format_quotes(&result)),
        };
        let kind = if request.contains_any("post") { "post" } else { "page" };
        request.write(
            "create_entity",
            json!({"title": capitalize(topic), "body": body, "kind": kind}),
        )?
    };
    Ok(Turn::say(format!("I saved a draft with the id {}.", format_value(&saved["id"]))))
}

/// Drafts a post that links to the pages changed in the last week, or else to the latest ones.
pub(super) fn draft_news_post(request: &Request<'_>) -> Step {
    let mut pages =
        request.call("list_entities", json!({"since": request.today - Days::new(7)}))?;
    let mut introduction = "These pages changed in the last week.";
    if get_items(&pages).is_empty() {
        pages = request.call_nth(1, "list_entities", json!({}))?;
        introduction = "No page changed in the last week. These are the latest.";
    }
    let mut sources = Vec::new();
    for (index, row) in get_items(&pages).iter().take(MAX_SOURCES).enumerate() {
        sources.push(request.call_nth(
            index,
            "get_entity",
            json!({"id": row["id"], "published": true}),
        )?);
    }
    if sources.is_empty() {
        return Ok(Turn::say("The site has no published page to write about."));
    }
    let format_summary = |page: &Value| {
        let description =
            Some(format_value(&page["fields"]["description"])).filter(|text| !text.is_empty());
        format!(
            "{}: {}",
            format_link(page),
            description.unwrap_or_else(|| get_first_sentence(&format_value(&page["text"])))
        )
    };
    let title = format!("What is new on {}", request.today.format("%-d %B %Y"));
    let body = format!("{introduction}\n\n{}", format_bullets(sources.iter().map(format_summary)));
    let saved =
        request.write("create_entity", json!({"title": title, "body": body, "kind": "post"}))?;
    Ok(format_outline([
        ("The draft", format!("“{title}” has the id {}.", format_value(&saved["id"]))),
        ("Sources", format_bullets(sources.iter().map(format_link))),
    ]))
}

fn get_first_sentence(markdown: &str) -> String {
    let mut paragraphs = markdown.split("\n\n").map(str::trim);
    let prose = paragraphs
        .find(|paragraph| paragraph.starts_with(char::is_alphanumeric))
        .unwrap_or_default();
    let prose = prose.replace('\n', " ");
    prose.split_inclusive(". ").next().unwrap_or_default().trim().to_owned()
}

pub(super) fn list_drafts(request: &Request<'_>) -> Step {
    let status = if request.contains_any("review") { "in_review" } else { "draft" };
    let drafts = request.call("list_entities", json!({"status": status}))?;
    let format_line = |row: &Value| {
        format!("“{}” at {}", format_value(&row["title"]), format_value(&row["path"]))
    };
    Ok(Turn::say(format!(
        "Drafts: {}.\n\n{}",
        drafts["total"],
        format_bullets(get_items(&drafts).iter().map(format_line))
    )))
}

pub(super) fn publish_draft(request: &Request<'_>) -> Step {
    let drafts = request.call("list_entities", json!({"status": "draft"}))?;
    let is_named = |draft: &&Value| {
        request
            .find_path()
            .is_some_and(|path| path.eq_ignore_ascii_case(&format_value(&draft["path"])))
            || request.text.to_lowercase().contains(&format_value(&draft["title"]).to_lowercase())
    };
    let Some(draft) = get_items(&drafts).iter().find(is_named) else {
        let paths: Vec<_> =
            get_items(&drafts).iter().map(|draft| format_value(&draft["path"])).collect();
        return Ok(Turn::say(match paths[..] {
            [] => "I can see no draft to publish.".into(),
            _ => format!("Name the draft to publish: {}", paths.join(", ")),
        }));
    };
    let draft = request.call("get_entity", json!({"id": draft["id"]}))?;
    let result = request
        .write("publish_entity", json!({"id": draft["id"], "revision": draft["revision"]}))?;
    Ok(Turn::say(format!(
        "{} is now {}.",
        format_value(&draft["path"]),
        format_value(&result["status"])
    )))
}

/// Truncates a page's first multi-sentence paragraph to its first sentence.
pub(super) fn shorten_page(request: &Request<'_>) -> Step {
    let path = request
        .find_page_id()
        .ok_or_else(|| Turn::say("Name the page by its path, such as /visit."))?;
    let page = request.call("get_entity", json!({"id": path}))?;
    let body = format_value(&page["text"]);
    let is_long =
        |paragraph: &&str| paragraph.starts_with(char::is_alphabetic) && paragraph.contains(". ");
    let paragraph =
        body.split("\n\n").find(is_long).ok_or_else(|| Turn::say("It is short already."))?;
    let shorter = request.call("assist_text", json!({"job": "shorten", "text": paragraph}))?;
    let edits = json!([{"find": paragraph, "replace": shorter["text"]}]);
    request.write(
        "update_entity",
        json!({"id": page["id"], "revision": page["revision"], "edits": edits}),
    )?;
    Ok(Turn::say(format!("I saved a draft of {} with a shorter opening.", format_link(&page))))
}

/// Answers a tool's auxiliary completion. It can only truncate or copy text, and refuses the rest.
pub(super) fn reply_without_tools(model_request: &Seen) -> Turn {
    let input = model_request.asked();
    let sentence = get_first_sentence(model_request.asked());
    if model_request.system.starts_with("Write a web page") {
        let title: Vec<_> = sentence.trim_end_matches('.').split(' ').take(8).collect();
        let title = capitalize(&title.join(" "));
        Turn::say(json!({"title": title, "description": sentence, "body": input}).to_string())
    } else if model_request.system.starts_with("Shorten") {
        Turn::say(sentence)
    } else if model_request.system.starts_with("You are an agent") {
        Turn::say("I have no tools, so I can do nothing here.")
    } else {
        Turn::say("A scripted model cannot do that.").stop(Stop::Refused)
    }
}
