//! The checks: quality, links and stale pages. In a task the library lists the findings itself.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};
use site_agent_testkit::Turn;

use super::Step;
use super::request::{
    Request, format_bullets, format_link, format_outline, format_value, get_items,
};

/// Each batch takes two of a run's 30 calls.
const MAX_BATCHES: usize = 14;
const MAX_LISTED: usize = 10;

fn get_scope(request: &Request<'_>) -> Value {
    request.find_path().map_or(json!({}), |section| json!({"section": section}))
}

pub(super) fn format_counts(counts: &Value) -> String {
    let counts = counts.as_object().into_iter().flatten();
    format_bullets(counts.map(|(check, count)| format!("{}: {count}", check.replace('_', " "))))
}

fn format_findings(result: &Value) -> String {
    let mut report = String::new();
    let counts = result["counts"].as_object().into_iter().flatten();
    for (check, count) in counts.filter(|(_, count)| **count != 0) {
        let _ = writeln!(report, "\n## {} ({count})", check.replace('_', " "));
        let listed: Vec<_> =
            get_items(result).iter().filter(|item| item["check"] == **check).collect();
        for item in &listed {
            let _ = writeln!(
                report,
                "- {}: {}",
                format_value(&item["path"]),
                format_value(&item["problem"])
            );
        }
        let omitted_count = count.as_u64().unwrap_or(0).saturating_sub(listed.len() as u64);
        if omitted_count > 0 {
            let _ = writeln!(report, "- and {omitted_count} more");
        }
    }
    report
}

pub(super) fn audit_site(request: &Request<'_>) -> Step {
    let audit = match request.find_page_id().filter(|_| request.contains_any("this")) {
        Some(id) => request.call("get_checks", json!({"id": id}))?,
        None => request.call("audit_site", get_scope(request))?,
    };
    let summary =
        format!("Pages checked: {}. Problems: {}.", audit["pages_checked"], audit["total"]);
    Ok(match request.is_task {
        true => {
            format_outline([("Summary", summary), ("By check", format_counts(&audit["counts"]))])
        }
        false => Turn::say(format!("# Quality check\n\n{summary}\n{}", format_findings(&audit))),
    })
}

pub(super) fn check_links(request: &Request<'_>) -> Step {
    let links = request.call("check_links", get_scope(request))?;
    let summary = format!(
        "Pages checked: {}. Broken links: {}. Addresses on other sites: {}, of which {} answered well.",
        links["pages_checked"], links["total"], links["outside_links"], links["outside_ok"]
    );
    let unchecked = match links["could_not_check"].as_u64() {
        Some(count @ 1..) => format!("Addresses: {count}.\n\n{}", format_counts(&links["why_not"])),
        _ => "None.".into(),
    };
    let summary =
        if request.is_task { summary } else { format!("{summary}\n{}", format_findings(&links)) };
    Ok(format_outline([("Summary", summary), ("Could not be checked", unchecked)]))
}

pub(super) fn find_stale_pages(request: &Request<'_>) -> Step {
    let adds_comments = request.contains_any("comment|comments");
    let mut pages = Vec::new();
    let mut next_offset = Some(0);
    let mut first_batch = Value::Null;
    for batch in 0..if adds_comments { MAX_BATCHES } else { 1 } {
        let Some(offset) = next_offset else { break };
        let result = request.call_nth(batch, "find_stale_pages", json!({"offset": offset}))?;
        if adds_comments && !get_items(&result).is_empty() {
            let comments: Vec<_> = get_items(&result).iter().map(create_comment).collect();
            let comment_result =
                request.call_nth(batch, "add_comment", json!({"comments": comments}))?;
            if let Some(reason) = comment_result["error"].as_str() {
                return Ok(Turn::say(format!("I stopped. {reason}")));
            }
        }
        pages.extend_from_slice(get_items(&result));
        next_offset = result["next_offset"].as_u64();
        first_batch = if batch == 0 { result } else { first_batch };
    }
    let mut summary = format!(
        "Pages checked: {}. Not updated since {}: {}. With no date: {}.",
        first_batch["pages_checked"],
        format_value(&first_batch["updated_before"]),
        first_batch["total"],
        first_batch["undated"]
    );
    if next_offset.is_some() {
        let _ = write!(summary, " I went through only the first {}.", pages.len());
    }
    if !request.is_task {
        let format_line =
            |page: &Value| format!("{}, {}", format_link(page), format_value(&page["updated"]));
        return Ok(Turn::say(format!(
            "{summary}\n\n{}",
            format_bullets(pages.iter().map(format_line))
        )));
    }
    let mut owners = BTreeMap::<_, usize>::new();
    pages.iter().for_each(|page| {
        *owners.entry(page["owner"].as_str().unwrap_or("Nobody")).or_default() += 1
    });
    let mut owners = Vec::from_iter(owners);
    owners.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let owners = owners.iter().take(MAX_LISTED).map(|(owner, count)| format!("{owner}: {count}"));
    Ok(format_outline([("Summary", summary), ("By owner", format_bullets(owners))]))
}

fn create_comment(page: &Value) -> Value {
    let addressee =
        page["owner"].as_str().map(|owner| format!("For {owner}: ")).unwrap_or_default();
    let text = format!(
        "{addressee}Please review this page. It was last updated on {}.",
        format_value(&page["updated"])
    );
    json!({"id": page["id"], "text": text, "topic": "stale"})
}
