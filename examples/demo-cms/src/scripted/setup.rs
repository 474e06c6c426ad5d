//! Navigation help, and proposals that change the site's configuration.

use serde_json::{Value, json};
use site_agent_testkit::Turn;

use super::Step;
use super::request::{Request, format_bullets, format_value, get_items};

/// Keywords that refer to a screen of the CMS, and keywords that refer to its manual.
pub(super) const SCREEN_KEYWORDS: &str =
    "logo|tagline|settings|submissions|media|menu|menus|modules|forms|review queue";
pub(super) const MANUAL_KEYWORDS: &str = "publish|workstream|workstreams|import|translate|translation|role|roles\
    |undo|task|tasks|proposal|proposals|module|modules|logo|tagline|menu|cookie";

const SETTINGS: [(&str, &str); 7] = [
    ("tagline", "tagline"),
    ("site name|rename the site|name of the site", "site_name"),
    ("cookie banner|consent banner", "consent_banner"),
    ("brand voice", "brand_voice"),
    ("banned words", "banned_words"),
    ("privacy", "privacy_path"),
    ("logo", "logo"),
];

pub(super) fn find_setting_key(request: &Request<'_>) -> Option<&'static str> {
    SETTINGS.iter().find(|(words, _)| request.contains_any(words)).map(|(_, key)| *key)
}

pub(super) fn open_screen(request: &Request<'_>) -> Step {
    let mut arguments = json!({"screen": request.text});
    if request.contains_any("submissions") && request.contains_any("last month") {
        let [since, before] = super::reports::get_last_month_range(request);
        arguments["filters"] = format!("since={since}&before={before}").into();
    }
    let screen = request.call("open_screen", arguments)?;
    Ok(Turn::say(format!(
        "Open [{}](<{}>).",
        format_value(&screen["label"]),
        format_value(&screen["link"])
    )))
}

pub(super) fn search_manual(request: &Request<'_>) -> Step {
    let result = request.call("search_manual", json!({"query": request.text}))?;
    let Some(best_match) = get_items(&result).first() else {
        return Ok(Turn::say("The manual does not say."));
    };
    let quote = format_value(&best_match["text"]).replace('\n', " ");
    Ok(Turn::say(format!(
        "> {quote}\n\nFrom [{}](<{}>).",
        format_value(&best_match["heading"]),
        format_value(&best_match["link"])
    )))
}

pub(super) fn list_versions(request: &Request<'_>) -> Step {
    let info = request.call("get_site_info", json!({}))?;
    let software = info["software"].as_object().into_iter().flatten();
    let software =
        format_bullets(software.map(|(name, version)| format!("{name} {}", format_value(version))));
    Ok(Turn::say(format!("{} runs on:\n\n{software}", format_value(&info["name"]))))
}

pub(super) fn list_settings(request: &Request<'_>) -> Step {
    let result = request.call("get_site_settings", json!({}))?;
    let matching = get_items(&result)
        .iter()
        .filter(|setting| find_setting_key(request).is_none_or(|key| setting["key"] == key));
    Ok(Turn::say(format_bullets(
        matching
            .map(|setting| format!("{}: {}", format_value(&setting["label"]), setting["value"])),
    )))
}

pub(super) fn change_setting(request: &Request<'_>) -> Step {
    let value = match find_setting_key(request) {
        Some("consent_banner") => {
            Some(if request.contains_any("off|disable") { "off" } else { "on" })
        }
        _ => request.get_text_after(&[" to "]),
    };
    let value =
        value.ok_or_else(|| Turn::say("What should it be? End with “to” and the new value."))?;
    let changes = json!([{"key": find_setting_key(request), "value": value}]);
    propose_change(request, "propose_settings_change", json!({"changes": changes}))
}

pub(super) fn install_module(request: &Request<'_>) -> Step {
    let name = request.get_text_after(&["install "]).unwrap_or_default();
    propose_change(request, "propose_install", json!({"name": name}))
}

pub(super) fn change_structure(request: &Request<'_>) -> Step {
    // "Add a booking form" has the name directly before the kind.
    let find_word_before = |kind: &str| {
        let words: Vec<_> = request.text.split_whitespace().collect();
        let index = words.iter().position(|word| word.to_lowercase().starts_with(kind))?;
        words[..index].last().copied().filter(|word| !matches!(*word, "a" | "the" | "new"))
    };
    let explicit_name = request.get_text_after(&[" called ", " named "]);
    let (kind, name, key, value) = if request.contains_any("form") {
        let fields = request.get_text_after(&[" with "]).unwrap_or("name, email, message");
        (
            "form",
            find_word_before("form").or(explicit_name),
            "fields",
            fields.replace(" and ", ", "),
        )
    } else if request.contains_any("menu") {
        let path = request.find_path().unwrap_or_default();
        let name = request.get_text_after(&[" as "]).or(explicit_name).or(path.rsplit('/').next());
        ("menu_item", name, "path", path.to_owned())
    } else {
        ("content_type", find_word_before("content").or(explicit_name), "section", String::new())
    };
    let name = name.ok_or_else(|| Turn::say("What should it be called?"))?;
    let change = json!({"kind": kind, "name": name, "values": [{"key": key, "value": value}]});
    propose_change(request, "propose_structure_change", change)
}

pub(super) fn propose_change(request: &Request<'_>, tool: &str, arguments: Value) -> Step {
    if !request.has_tool(tool) {
        return Ok(Turn::say(
            "I cannot propose that: the site is read-only, or it is turned off for me.",
        ));
    }
    Ok(Turn::say(format!("I was told: {}", request.write(tool, arguments)?)))
}
