//! Scripted behaviour of the `builder` and `brand` agents.

use serde_json::{Value, json};
use site_agent_testkit::Turn;

use super::Step;
use super::request::{Request, as_slice, capitalize, format_bullets, format_value, get_items};

const PROPOSE_TOOL: &str = "propose_page_changes";
const PLANNED_PAGE_PREFIX: &str = "Build the page ";

pub(super) fn build_pages(request: &Request<'_>) -> Step {
    if let Some(path) =
        request.find_path().filter(|_| request.text.starts_with(PLANNED_PAGE_PREFIX))
    {
        let plan = request.text.lines().last().and_then(|json| serde_json::from_str(json).ok());
        return build_landing_page(
            request,
            path,
            &format_value(&plan.unwrap_or(Value::Null)["page"]["title"]),
        );
    }
    let topic = request.get_text_after(&[" about ", " for ", " titled ", " called ", ": "]);
    match (request.find_path(), topic) {
        (Some(path), _) if !request.contains_any("build|create") => edit_page(request, path),
        (_, Some(topics)) if request.contains_any("pages") => plan_pages(request, topics),
        (path, Some(topic)) => {
            build_landing_page(request, path.unwrap_or(topic), &capitalize(topic))
        }
        _ => Ok(Turn::say(
            "Ask for a landing page about something, or for a change to a page by its path.",
        )),
    }
}

fn create_section(background: Option<&str>, columns: &[(u8, Value)]) -> Value {
    let columns = columns.iter().map(|(span, module)| json!({"span": span, "modules": [module]}));
    json!({"background": background, "rows": [{"columns": Vec::from_iter(columns)}]})
}

fn build_landing_page(request: &Request<'_>, slug: &str, title: &str) -> Step {
    request.call("get_palette", json!({"new_pages": 1}))?;
    let result = request.call("search_site", json!({"query": title}))?;
    let mut links = Vec::from_iter(get_items(&result).iter().take(3).map(|hit| {
        let snippet = format_value(&hit["snippet"]);
        let first_line = snippet.lines().next();
        json!({"title": hit["title"], "text": first_line, "link": hit["path"]})
    }));
    if links.is_empty() {
        links.push(json!({"title": "Home", "link": "/"}));
    }
    let tiles = json!({
        "op": "create_block_schema",
        "alias": "link_tiles",
        "fields": [
            {"name": "heading", "kind": "line", "required": true},
            {"name": "tiles", "kind": "list", "required": true, "fields": [
                {"name": "text", "kind": "text"},
                {"name": "title", "kind": "line", "required": true},
                {"name": "link", "kind": "link", "required": true},
            ]},
        ],
        "html": "<h2>{{heading}}</h2><ul>{{#each tiles}}<li><h3><a href=\"{{link}}\">{{title}}</a></h3>\
                 <p>{{text}}</p></li>{{/each}}</ul>",
        "css": "ul { display: grid; gap: 1em; padding: 0; list-style: none; \
                grid-template-columns: repeat(auto-fit, minmax(14em, 1fr)) }\n\
                li { padding: 1em; background: var(--colors-surface); \
                border-top: 4px solid var(--colors-accent) }",
    });
    let title = String::from_iter(title.chars().take(60));
    let summary = format!("{title}: what there is to know, and where to go next.");
    let hero = json!({"heading": title, "text": summary, "button": "Read on", "link": "#s2"});
    let tiles_content = json!({"heading": "On this site", "tiles": links});
    let sections = [
        create_section(Some("primary"), &[(12, json!({"type": "hero", "content": hero}))]),
        create_section(None, &[(12, json!({"type": "link_tiles", "content": tiles_content}))]),
    ];
    let seo = json!({
        "title": title, "description": summary, "social_title": title, "social_description": summary,
    });
    let operations = json!([
        {"op": "create_page", "slug": slug, "title": title},
        tiles,
        {"op": "replace_layout", "layout": {"sections": sections}},
        {"op": "replace_seo", "seo": seo},
    ]);
    propose_operations(request, operations)
}

fn edit_page(request: &Request<'_>, path: &str) -> Step {
    let page = request.call("get_page_layout", json!({"page": path}))?;
    let quoted = request.text.split(['"', '“', '”']).nth(1);
    let phrase = quoted.or_else(|| request.get_text_after(&[" about ", " saying "]));
    let operation = if request.contains_any("publish|unpublish|archive|delete|remove") {
        return Ok(Turn::say("Only a person can publish, take down or remove anything."));
    } else if request.contains_any("add") {
        let phrase = phrase.unwrap_or("More").trim_end_matches(path).trim_end_matches(" to ");
        let heading = capitalize(phrase);
        let content = json!({"heading": heading, "body": "Ask us to hear more."});
        let existing_sections = get_items(&page).iter().map(|section| json!({"id": section["id"]}));
        let new_section =
            create_section(Some("surface"), &[(12, json!({"type": "text", "content": content}))]);
        json!({"op": "replace_layout", "layout": {"sections": Vec::from_iter(existing_sections.chain([new_section]))}})
    } else {
        let Some(phrase) = phrase.or_else(|| request.get_text_after(&[" to "])) else {
            return Ok(Turn::say("Give the new heading in quotes."));
        };
        let rows = get_items(&page).iter().flat_map(|section| as_slice(&section["rows"]));
        let columns = rows.flat_map(|row| as_slice(&row["columns"]));
        let first_module = columns.flat_map(|column| as_slice(&column["modules"])).next();
        let module = first_module.map(|module| &module["id"]);
        json!({"op": "update_block_content", "module": module, "content": {"heading": phrase}})
    };
    propose_operations(request, json!([{"op": "ensure_draft", "page": path}, operation]))
}

fn propose_operations(request: &Request<'_>, operations: Value) -> Step {
    let saved = request.write(PROPOSE_TOOL, json!({"operations": operations}))?;
    Ok(Turn::say(format!(
        "I saved a draft with the id {}. It is not live.",
        format_value(&saved["draft"])
    )))
}

fn plan_pages(request: &Request<'_>, topics: &str) -> Step {
    let topics = topics.split(',').flat_map(|part| part.split(" and ")).map(str::trim);
    let pages = topics.filter(|topic| !topic.is_empty()).map(|topic| {
        json!({"slug": topic, "title": capitalize(topic), "purpose": format!("To introduce {topic}")})
    });
    let plan = json!({"brief": request.text, "pages": Vec::from_iter(pages)});
    let planned = request.write("plan_pages", plan)?;
    let paths = format_bullets(as_slice(&planned["pages"]).iter().map(format_value));
    Ok(Turn::say(format!("These pages are planned, and each is built next:\n\n{paths}")))
}

pub(super) fn research_brand(request: &Request<'_>) -> Step {
    let Some(url) = request.text.split_whitespace().find(|word| word.starts_with("http")) else {
        return Ok(Turn::say("Give the address of the official site."));
    };
    let result =
        request.write("research_brand", json!({"url": url.trim_end_matches(['.', ','])}))?;
    let kit = json!({"theme": result["theme"], "logo": result["logo"], "source": result["source"]});
    request.write("propose_theme_kit", kit)?;
    Ok(Turn::say("The kit waits for approval."))
}
