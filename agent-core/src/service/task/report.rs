//! Renders a task run's report as Markdown.
//!
//! Its metrics and lists come from the run's effects; only the last section is model-generated.

use std::fmt::Write;

use site_agent_tools::{EntityRef, Figures, SiteFacts};
use url::Url;

use crate::domain::comparison::Comparison;
use crate::domain::finding_list::{NEW_PROBLEMS_TITLE, format_pages};
use crate::domain::report::{MAX_REPORT_ITEMS, MAX_STILL_OPEN_ITEMS, Report};
use crate::domain::run::Run;
use crate::domain::run_result::{Draft, DraftPlace, NotDone};
use crate::domain::task_form::{ResultKind, TaskRun};
use crate::util::markdown::{
    demote_headings, escape_markdown, format_code_span, format_link, sanitize_markdown,
};
use crate::util::text::truncate_chars;

/// `model_text` is the model-generated section, already sanitized.
pub(crate) fn render_report(
    run: &Run,
    task: &TaskRun,
    comparison: &Comparison<'_>,
    model_text: &str,
    facts: &SiteFacts,
) -> Report {
    let result = &run.result;
    let summary = format_report_summary(run, task, comparison);
    let day = run.created_at.with_timezone(&facts.zone).format("%-d %B %Y");
    let mut text =
        format!("# {}\n\n{day}: {}.\n", escape_markdown(&task.name), escape_markdown(&summary));

    if !result.findings.is_empty() {
        let Comparison { new, fixed, still_open, undisclosed_count } = comparison;
        let disclosed = &fixed[..fixed.len() - undisclosed_count];
        for (title, problems, max_count, total) in [
            (NEW_PROBLEMS_TITLE, &new[..], MAX_REPORT_ITEMS, new.len()),
            ("Fixed", disclosed, MAX_REPORT_ITEMS, fixed.len()),
            ("Still open", &still_open[..], MAX_STILL_OPEN_ITEMS, still_open.len()),
        ] {
            let pages = format_pages(problems, max_count, facts);
            write_list(&mut text, title, pages.into_iter(), problems.len().min(max_count), total);
        }
    }
    if task.result == ResultKind::Report {
        result.figures.iter().for_each(|table| write_table(&mut text, table));
        if let omitted_count @ 1.. = result.omitted_figure_count {
            let _ =
                writeln!(text, "\nTables left out, past the limit of a report: {omitted_count}.");
        }
    }
    if task.dry_run {
        write_section(
            &mut text,
            "Would be written",
            result.planned.iter().map(|call| escape_markdown(&call.label)),
        );
    } else if task.result == ResultKind::Drafts {
        let drafts = result.drafts.iter().map(format_draft);
        write_section(&mut text, "Drafts", drafts);
    } else if task.result == ResultKind::Comments {
        write_section(
            &mut text,
            "Comments",
            result.comments().collect::<Vec<_>>().into_iter().map(format_entity),
        );
    }
    if task.publishes && !task.dry_run {
        write_section(
            &mut text,
            "Published",
            result.published().collect::<Vec<_>>().into_iter().map(format_entity),
        );
    }
    let run_reason = run.reason.as_ref().map(|reason| reason.message.as_str());
    let calls = result.not_done.iter().filter(|call| Some(call.reason.as_str()) != run_reason);
    let not_done: Vec<_> =
        run_reason.map(escape_reason).into_iter().chain(calls.map(format_not_done)).collect();
    if !not_done.is_empty() {
        write_section(&mut text, "Not done", not_done.into_iter());
    }
    // Written last, so that model output cannot hide or spoof the sections above.
    if !model_text.is_empty() {
        let title = if task.result == ResultKind::Answer { "Answer" } else { "From the agent" };
        let _ = write!(text, "\n## {title}\n\n{}\n", demote_headings(model_text));
    }
    let new = comparison.new.len();
    let fixed = comparison.fixed.len();
    let still_open = comparison.still_open.len();
    let markdown = sanitize_markdown(&text, &allow_edit_host(facts));
    Report { summary, markdown, new, fixed, still_open }
}

/// Copies `facts`, and allows links to the host name of `edit_url`, which can differ from the site's.
fn allow_edit_host(facts: &SiteFacts) -> SiteFacts {
    let edit_url = facts.edit_url.as_deref().map(|template| template.replace("{path}", "/"));
    let edit_url = edit_url.and_then(|url| Url::parse(&url).ok());
    let mut facts = facts.clone();
    facts.link_hosts.extend(edit_url.as_ref().and_then(Url::host_str).map(str::to_owned));
    facts
}

fn format_report_summary(run: &Run, task: &TaskRun, comparison: &Comparison<'_>) -> String {
    let format_count =
        |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let result = &run.result;
    let mut parts = Vec::new();
    if !result.findings.is_empty() {
        parts.push(format!(
            "{}, {} fixed",
            format_count(comparison.new.len(), "new problem"),
            comparison.fixed.len()
        ));
    }
    match task.result {
        _ if task.dry_run => parts
            .push(format!("dry run with {}", format_count(result.planned.len(), "planned change"))),
        ResultKind::Drafts => parts.push(format_count(result.drafts.len(), "draft")),
        ResultKind::Comments => parts.push(format_count(result.comments().count(), "comment")),
        ResultKind::Report | ResultKind::Answer => {}
    }
    if let published_count @ 1.. = result.published().count() {
        parts.push(format!("{published_count} published"));
    }
    if let proposal_count @ 1.. = result.proposals.len() {
        parts.push(format!("{} to approve", format_count(proposal_count, "proposal")));
    }
    if let not_done_count @ 1.. = result.not_done.len() {
        parts.push(format!("{} not done", format_count(not_done_count, "step")));
    }
    if run.reason.is_some() {
        parts.push("not finished".into());
    }
    if parts.is_empty() { "finished".into() } else { parts.join("; ") }
}

fn write_section(text: &mut String, title: &str, items: impl ExactSizeIterator<Item = String>) {
    let total = items.len();
    write_list(text, title, items.take(MAX_REPORT_ITEMS), total.min(MAX_REPORT_ITEMS), total);
}

/// Writes `items`, which represent `listed_count` of `total` elements.
fn write_list(
    text: &mut String,
    title: &str,
    items: impl Iterator<Item = String>,
    listed_count: usize,
    total: usize,
) {
    let _ = write!(text, "\n## {title}\n\n{}", if total == 0 { "None.\n" } else { "" });
    items.for_each(|item| text.extend(["- ", &item, "\n"]));
    let _ = match total - listed_count {
        0 => Ok(()),
        _ if listed_count == 0 => writeln!(text, "- {total} that cannot be named here"),
        omitted_count => writeln!(text, "- and {omitted_count} more"),
    };
}

fn write_table(text: &mut String, table: &Figures) {
    let Figures { title, columns, rows, .. } = table;
    let format_cell = |value: &str| escape_markdown(&truncate_chars(value, 200));
    if rows.is_empty() || columns.is_empty() {
        return write_section(text, &format_cell(title), std::iter::empty());
    }
    let format_row = |row: &Vec<String>| {
        let cells =
            (0..columns.len()).map(|index| format_cell(row.get(index).map_or("", String::as_str)));
        format!("| {} |\n", Vec::from_iter(cells).join(" | "))
    };
    let separator = "--:|".repeat(columns.len() - 1);
    let _ =
        write!(text, "\n## {}\n\n{}|---|{separator}\n", format_cell(title), format_row(columns));
    text.extend(rows.iter().take(MAX_REPORT_ITEMS).map(format_row));
    if let omitted_count @ 1.. = rows.len().saturating_sub(MAX_REPORT_ITEMS) {
        let _ = writeln!(text, "\nAnd {omitted_count} more.");
    }
}

fn format_entity(entity: &EntityRef) -> String {
    format_link(escape_markdown(&truncate_chars(&entity.title, 200)), entity.link.as_deref())
}

fn escape_reason(reason: &str) -> String {
    escape_markdown(&reason.replace('`', ""))
}

fn format_not_done(call: &NotDone) -> String {
    let target = call.target.as_ref().map(|target| format!(" {}", format_code_span(target)));
    format!(
        "{}{}: {}",
        escape_markdown(&call.label),
        target.unwrap_or_default(),
        escape_reason(&call.reason)
    )
}

fn format_draft(draft: &Draft) -> String {
    let reason = draft.left_because.as_ref().map(|reason| format!(". {}", escape_reason(reason)));
    format!(
        "{}: {}{}",
        format_entity(&draft.entity),
        describe_draft_place(&draft.place),
        reason.unwrap_or_default()
    )
}

fn describe_draft_place(place: &DraftPlace) -> String {
    match place {
        DraftPlace::Drafts => "left as a draft".into(),
        DraftPlace::Review => "waiting for review".into(),
        DraftPlace::Workstream(name) => format!("in the workstream {}", escape_markdown(name)),
        DraftPlace::Published => "published".into(),
    }
}
