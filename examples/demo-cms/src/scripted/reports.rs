//! Metric reports: performance, visits and the monthly report.

use chrono::{Datelike, Days, Months};
use serde_json::{Value, json};

use super::Step;
use super::checks::format_counts;
use super::request::{
    Request, as_slice, format_bullets, format_link, format_outline, format_value, get_items,
};

const MAX_ROWS: usize = 5;

/// Formats `rows`, each a name and a number in `unit`, as a list.
fn format_ranking(rows: &Value, unit: &str) -> String {
    format_bullets(
        as_slice(rows)
            .iter()
            .take(MAX_ROWS)
            .map(|row| format!("`{}`: {} {unit}", format_value(&row[0]), row[1])),
    )
}

pub(super) fn report_performance(request: &Request<'_>) -> Step {
    let paths = request.find_path().map_or(json!({}), |path| json!({"paths": [path]}));
    let measured = request.call("measure_pages", paths)?;
    let format_timing =
        |row: &Value| format!("`{}`: {} ms", format_value(&row["path"]), row["server_ms"]);
    let vitals = get_items(&measured).iter().filter_map(|row| {
        let metrics = [("lcp_ms", "LCP", " ms"), ("inp_ms", "INP", " ms"), ("cls", "CLS", "")];
        let metrics = metrics
            .iter()
            .filter_map(|(key, name, unit)| Some(format!("{name} {}{unit}", row.get(key)?)));
        let metrics = metrics.collect::<Vec<_>>().join(", ");
        (!metrics.is_empty()).then(|| format!("`{}`: {metrics}", format_value(&row["path"])))
    });
    let page_count = &measured["pages_measured"];
    let cache_miss_count = &measured["without_cache_hit"];
    Ok(format_outline([
        (
            "Slowest pages",
            format_bullets(get_items(&measured).iter().take(MAX_ROWS).map(format_timing)),
        ),
        ("Heaviest pages", format_ranking(&measured["heaviest_pages_kb"], "kB")),
        ("Largest images", format_ranking(&measured["largest_images_kb"], "kB")),
        ("Cache", format!("Pages measured: {page_count}. Not in the cache: {cache_miss_count}.")),
        ("Core Web Vitals", format_bullets(vitals)),
    ]))
}

fn format_traffic(stats: &Value) -> [(&'static str, String); 2] {
    let period = &stats["period"];
    let visits = &stats["visits"];
    let change = visits["change_percent"]
        .as_i64()
        .map(|percent| format!(" ({percent:+}%)"))
        .unwrap_or_default();
    let summary = format!(
        "From {} to {}: {} visits, against {} in the period before{change}, and {} page views.\n\nReferrers:\n\n{}",
        format_value(&period["first"]),
        format_value(&period["last"]),
        visits["now"],
        visits["before"],
        stats["views"]["now"],
        format_ranking(&stats["referrers"], "visits"),
    );
    [("Visits", summary), ("Top pages", format_ranking(&stats["top_pages"], "views"))]
}

pub(super) fn report_visits(request: &Request<'_>) -> Step {
    Ok(format_outline(format_traffic(&request.call("get_analytics", json!({}))?)))
}

pub(super) fn get_last_month_range(request: &Request<'_>) -> [String; 2] {
    let end = request.today - Days::new(request.today.day0().into());
    [end - Months::new(1), end].map(|day| day.to_string())
}

pub(super) fn report_month(request: &Request<'_>) -> Step {
    let [since, before] = get_last_month_range(request);
    let month = json!({"since": since, "before": before});
    let stats = request.call("get_analytics", month.clone())?;
    let published = request.call("list_entities", month)?;
    let forms = request
        .call("list_items", json!({"kind": "submission", "since": since, "before": before}))?;
    let in_review = request.call_nth(1, "list_entities", json!({"status": "in_review"}))?;
    let audit = request.call("audit_site", json!({}))?;
    let format_total = |result: &Value, lines: String| match result["total"].as_u64() {
        Some(total @ 1..) => format!("In all: {total}.\n\n{lines}"),
        _ => "None.".into(),
    };
    let format_pages = |result: &Value| {
        format_total(
            result,
            format_bullets(get_items(result).iter().take(MAX_ROWS).map(format_link)),
        )
    };
    Ok(format_outline(format_traffic(&stats).into_iter().chain([
        ("Published", format_pages(&published)),
        (
            "Forms received",
            format_total(&forms, format_ranking(&forms["largest_groups"], "received")),
        ),
        ("Waiting for review", format_pages(&in_review)),
        ("Problems found", format_total(&audit, format_counts(&audit["counts"]))),
    ])))
}
