//! Exports all stored data about one person.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use site_agent_tools::{Findings, RunId, UserId, permission};

use crate::domain::agent::Agent;
use crate::domain::audit::AuditRow;
use crate::domain::checklist::Checklist;
use crate::domain::data_subject::DataSubject;
use crate::domain::dismissal::Dismissal;
use crate::domain::error::Error;
use crate::domain::journal::EntryKind;
use crate::domain::proposal::Proposal;
use crate::domain::run::Run;
use crate::domain::task::Task;
use crate::domain::thread::Thread;
use crate::domain::trigger::Trigger;
use crate::repository::pagination::drop_revisions;
use crate::repository::records::audit::AuditRecord;
use crate::service::chat::checklist::get_checklist;
use crate::service::context::SiteContext;
use crate::service::privacy::scan::scan_records;

/// The data that one site stores about one person. Lists are newest first.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PersonData {
    /// Their threads.
    pub threads: Vec<Thread>,
    /// Those threads' checklists, by thread.
    pub checklists: BTreeMap<String, Checklist>,
    /// The runs that were for them, with their messages and the answers. An admin also gets the
    /// runs of events by or [about](crate::HostEvent::about) them, which they may not be allowed to
    /// read.
    pub runs: Vec<Run>,
    /// The findings of those runs, by run.
    pub findings: BTreeMap<RunId, Vec<Findings>>,
    /// The images that they sent, as `data:` URLs, by run.
    pub images: BTreeMap<RunId, Vec<String>>,
    /// The full request text, by run, where it had more than their message, such as a selection or
    /// a payload.
    pub requests: BTreeMap<RunId, String>,
    /// Their proposals.
    pub proposals: Vec<Proposal>,
    /// The tasks that they own.
    pub tasks: Vec<Task>,
    /// The triggers that they own.
    pub triggers: Vec<Trigger>,
    /// The findings that they dismissed.
    pub dismissals: Vec<Dismissal>,
    /// The audit rows that name them.
    pub audit: Vec<AuditRow>,
}

/// Implements [`Site::export_person`](crate::Site::export_person).
pub(crate) async fn export_person(
    site: &SiteContext,
    by: &UserId,
    person: &UserId,
) -> Result<PersonData, Error> {
    site.require_permission(by, if *by == *person { permission::USE } else { permission::ADMIN })
        .await?;
    let subject = DataSubject::from_user(person);
    let is_admin = site.has_permission(by, permission::ADMIN).await?;
    let is_about_person = |run: &Run| run.internal.data_subjects.contains(&subject);
    let is_exported = |run: &Run| run.people.contains(person) || is_admin && is_about_person(run);
    let audit_records =
        scan_records(site, |record: &AuditRecord| record.row.involves_user(person)).await?;
    let mut data = PersonData {
        threads: drop_revisions(
            scan_records(site, |thread: &Thread| thread.owner == *person).await?,
        ),
        proposals: drop_revisions(
            scan_records(site, |proposal: &Proposal| proposal.owner == *person).await?,
        ),
        tasks: drop_revisions(scan_records(site, |task: &Task| task.owner == *person).await?),
        dismissals: drop_revisions(
            scan_records(site, |dismissal: &Dismissal| dismissal.by == *person).await?,
        ),
        audit: audit_records
            .into_iter()
            .flat_map(|(record, _)| record.into_rows().into_iter().rev())
            .collect(),
        ..PersonData::default()
    };
    for (run, _) in scan_records(site, is_exported).await? {
        let run = site.engine.repository.expand_run(&site.id, run).await?;
        let findings = site.engine.repository.load_run_findings(&site.id, &run).await?;
        if !findings.is_empty() {
            data.findings.insert(run.id.clone(), findings);
        }
        data.runs.push(run);
    }
    for thread in &data.threads {
        let checklist = get_checklist(site, by, &thread.id).await?;
        data.checklists.extend(checklist.map(|checklist| (thread.id.to_string(), checklist)));
    }
    for agent in site.engine.repository.list_all::<Agent>(&site.id, None).await? {
        let triggers = agent.form.triggers.into_iter();
        data.triggers.extend(triggers.filter(|trigger| trigger.owner.as_ref() == Some(person)));
    }
    for run in &data.runs {
        for image in site.engine.repository.load_run_images(&site.id, run).await? {
            let data_url = format!("data:{};base64,{}", image.media_type(), image.base64());
            data.images.entry(run.id.clone()).or_default().push(data_url);
        }
        if run.untrusted && !run.message.is_empty() || is_about_person(run) {
            let entries = site.engine.repository.read_journal(&site.id, &run.id, 0).await?;
            if let Some(EntryKind::Request(request)) = entries.first().map(|entry| &entry.kind) {
                data.requests.insert(run.id.clone(), request.text.clone());
            }
        }
    }
    site.engine
        .repository
        .save(&[site.build_audit_change(by, "person.exported", person.as_str())])
        .await?;
    Ok(data)
}
