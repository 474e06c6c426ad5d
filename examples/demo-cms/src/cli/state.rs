//! The commands that show the CMS's own state.

use std::fmt::Write;

use anyhow::Result;
use demo_cms::{Cms, ImportReport, Page, PageSummary, Role};
use site_agent_admin::cli::{Output, one_line};
use site_agent_tools::cms::Status;

pub fn print_import_report(output: Output, report: &ImportReport) -> Result<()> {
    let ImportReport { added, updated, unchanged, skipped, media } = report;
    let skipped_count = skipped.len();
    output.note(format!(
        "Import: {added} new, {updated} updated, {unchanged} unchanged, {skipped_count} skipped."
    ))?;
    for file in media {
        output.note(format!("Media, not a page: {file}"))?;
    }
    for file in skipped {
        // A parser's error has several lines: the message, then the source excerpt.
        output.note(format!(
            "Skipped {}: {}",
            file.file,
            file.reason.lines().next().unwrap_or_default()
        ))?;
        file.reason.lines().skip(1).try_for_each(|line| output.note(format!("  {line}")))?;
    }
    Ok(())
}

pub async fn print_pages(output: Output, cms: &Cms, role: Role) -> Result<()> {
    Ok(output.list(&cms.list_pages(role).await?, "There are no pages.", format_summary)?)
}

pub async fn print_page(output: Output, cms: &Cms, role: Role, path: &str) -> Result<()> {
    let page = cms.get_page(role, path).await?;
    let mut text = one_line(format_summary(&page.summary));
    if !page.description.is_empty() {
        write!(text, "\nDescription: {}", one_line(&page.description))?;
    }
    for (name, value) in &page.fields {
        write!(text, "\n{}", one_line(format!("Field {name}: {value}")))?;
    }
    if let Some(source) = &page.translation_of {
        write!(text, "\nTranslation of {}, revision {}", one_line(&source.path), source.revision)?;
    }
    write!(text, "\n\n{}\n", page.body)?;
    for revision in &page.revisions {
        let byline = revision.author.as_ref().map(|name| format!(" by {name}")).unwrap_or_default();
        write!(
            text,
            "\n{}",
            one_line(format!("Revision {}{byline}: {}", revision.number, revision.note))
        )?;
    }
    for name in &page.workstreams {
        write!(text, "\nWorkstream: {}", one_line(name))?;
    }
    for comment in &page.comments {
        write!(text, "\n{}", one_line(format!("Comment by {}: {}", comment.author, comment.text)))?;
    }
    Ok(output.result(&page, text)?)
}

pub async fn print_review_queue(output: Output, cms: &Cms, role: Role) -> Result<()> {
    output.list(
        &cms.get_review_queue(role).await?,
        "The review queue is empty.",
        |page: &Page| {
            let author =
                page.get_current_revision().and_then(|revision| revision.author.as_deref());
            format!(
                "{}  “{}” by {}, revision {}, submitted by {}",
                page.summary.path,
                page.summary.title,
                author.unwrap_or("import"),
                page.revision,
                page.submitted_by.as_deref().unwrap_or("nobody"),
            )
        },
    )?;
    Ok(())
}

pub async fn print_notices(output: Output, cms: &Cms, role: Role) -> Result<()> {
    let notices = cms.list_notices(role).await?;
    output.list(&notices, "There are no notices.", |notice| {
        format!("{}: {}", notice.event, notice.text)
    })?;
    Ok(())
}

pub async fn print_settings(output: Output, cms: &Cms, role: Role) -> Result<()> {
    let settings = cms.get_settings(role).await?;
    Ok(output.list(&settings, "There are no settings.", |setting| {
        format!("{}: {}", setting.key, setting.value)
    })?)
}

pub async fn approve_page(
    output: Output,
    cms: &Cms,
    role: Role,
    path: &str,
    revision: Option<i64>,
) -> Result<()> {
    match revision {
        Some(revision) => cms.approve_revision(role, path, revision).await?,
        None => cms.approve(role, path).await?,
    }
    // A viewer reads the published revision, even if a newer draft has been saved since.
    let page = cms.get_page(Role::Viewer, path).await?;
    let text = format!("{}, revision {}", format_summary(&page.summary), page.revision);
    Ok(output.result(&page.summary, one_line(text))?)
}

fn format_summary(page: &PageSummary) -> String {
    let status = match page.status {
        Status::Published => "published",
        Status::Draft => "draft",
        Status::InReview => "in review",
    };
    let day = page.updated.map(|time| time.date_naive().to_string()).unwrap_or_default();
    format!("{status:9}  {day:10}  {}  “{}”", page.path, page.title)
}
