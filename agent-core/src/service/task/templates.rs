//! Lists the starter task templates and the host's chat suggestions.

use chrono::Weekday;
use schemars::JsonSchema;
use serde::Serialize;
use site_agent_schedule::{Schedule, ScheduleError};
use site_agent_tools::{Audience, UserId, permission};

use crate::domain::error::Error;
use crate::domain::recipients::Recipients;
use crate::domain::task_form::{Precheck, ResultKind, SendWhen, TaskForm};
use crate::service::context::SiteContext;

const METRICS_NOTE: &str =
    "The tools' figures are tabled for you. Say what they mean, and what could not be checked.";
/// The role that gets the monthly report, where the host has it.
const MANAGER_ROLE: &str = "manager";

/// A task that is ready to save. Change its form as you like, and pass it to
/// [`Site::create_task`](crate::Site::create_task).
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TaskTemplate {
    /// Its stable name, such as `broken_links`.
    pub key: String,
    /// What it does, in a line.
    pub description: String,
    /// The headings of the agent's part of its report. They are in the instruction too.
    pub outline: Vec<String>,
    /// The task.
    pub form: TaskForm,
}

struct Starter {
    key: &'static str,
    name: &'static str,
    description: &'static str,
    instruction: &'static str,
    /// The weekday of a weekly task. With `None`, the task runs on the first of the month.
    weekday: Option<Weekday>,
    result: ResultKind,
    send_when: SendWhen,
    precheck: Option<&'static str>,
    /// The tools without which it is not offered, besides its precheck.
    required_tools: &'static [&'static str],
    /// Each heading, with the tool that it needs.
    outline: &'static [(&'static str, Option<&'static str>)],
}

const STARTERS: [Starter; 6] = [
    Starter {
        key: "weekly_draft",
        name: "Weekly content draft",
        description: "Drafts a news post from what changed on the site, for a person to review.",
        instruction: "Draft one news post from the pages that changed in the last seven days, or \
            else from the latest ones, and from any topics that follow. Read each page before you \
            write about it, link to it, and state only what the site says.",
        weekday: Some(Weekday::Thu),
        result: ResultKind::Drafts,
        send_when: SendWhen::Always,
        precheck: None,
        required_tools: &["list_entities", "get_entity", "create_entity"],
        outline: &[("The draft", None), ("Sources", None)],
    },
    Starter {
        key: "quality_check",
        name: "Accessibility and quality check",
        description: "Checks every published page, and reports new and fixed problems.",
        instruction: "Check the whole site for accessibility and quality problems.",
        weekday: Some(Weekday::Mon),
        result: ResultKind::Report,
        send_when: SendWhen::SomethingToReport,
        precheck: Some("audit_site"),
        required_tools: &[],
        outline: &[("Summary", None), ("By check", None)],
    },
    Starter {
        key: "broken_links",
        name: "Broken links",
        description: "Follows the links of every published page, on the site and off it.",
        instruction: "Find the site's broken links. A link that could not be checked is not broken.",
        weekday: Some(Weekday::Tue),
        result: ResultKind::Report,
        send_when: SendWhen::Always,
        precheck: Some("check_links"),
        required_tools: &[],
        outline: &[("Summary", None), ("Could not be checked", None)],
    },
    Starter {
        key: "performance_review",
        name: "Performance review",
        description: "Measures the most visited pages for speed and weight.",
        instruction: "Review the performance of the most visited pages.",
        weekday: None,
        result: ResultKind::Report,
        send_when: SendWhen::Always,
        precheck: Some("measure_pages"),
        required_tools: &[],
        outline: &[
            ("Slowest pages", None),
            ("Heaviest pages", None),
            ("Largest images", None),
            ("Cache", None),
            ("Core Web Vitals", None),
        ],
    },
    Starter {
        key: "monthly_report",
        name: "Monthly site report",
        description: "Sums up last month: visits, what was published, and what is still open.",
        instruction: "Write the site report for the last calendar month.",
        weekday: None,
        result: ResultKind::Report,
        send_when: SendWhen::Always,
        precheck: None,
        required_tools: &["get_analytics", "list_entities"],
        outline: &[
            ("Visits", None),
            ("Top pages", None),
            ("Published", None),
            ("Forms received", Some("list_items")),
            ("Waiting for review", None),
            ("Problems found", Some("audit_site")),
        ],
    },
    Starter {
        key: "stale_content",
        name: "Stale content",
        description: "Lists the pages not updated in 12 months, and leaves a comment on each.",
        instruction: "Go through all the stale pages. Leave a comment with the topic `stale` on \
            each, that asks its owner to review it. Send the comments in batches.",
        weekday: None,
        result: ResultKind::Comments,
        send_when: SendWhen::Always,
        precheck: Some("find_stale_pages"),
        required_tools: &["add_comment"],
        outline: &[("Summary", None), ("By owner", None)],
    },
];

impl Starter {
    fn to_template(&self, has_tool: impl Fn(&str) -> bool) -> Result<TaskTemplate, ScheduleError> {
        let headings = self.outline.iter().filter(|(_, tool)| tool.is_none_or(&has_tool));
        let outline: Vec<_> = headings.map(|(heading, _)| (*heading).to_owned()).collect();
        let base_instruction = self.instruction;
        let headings = outline.join("; ");
        let instruction =
            format!("{base_instruction}\nReport under these headings: {headings}.\n{METRICS_NOTE}");
        let schedule = match self.weekday {
            Some(day) => Schedule::weekly([day], "8:00"),
            None => Schedule::monthly(1, "8:00"),
        };
        let form = TaskForm {
            schedule: Some(schedule?),
            result: self.result,
            send_when: self.send_when,
            precheck: self.precheck.map(Precheck::new),
            ..TaskForm::new(self.name, instruction)
        };
        Ok(TaskTemplate {
            key: self.key.into(),
            description: self.description.into(),
            outline,
            form,
        })
    }
}

/// Implements [`Site::task_templates`](crate::Site::task_templates).
pub(crate) async fn list_task_templates(
    site: &SiteContext,
    by: &UserId,
) -> Result<Vec<TaskTemplate>, Error> {
    site.require_permission(by, permission::USE).await?;
    let missing_actions = site.engine.host.get_site_facts(&site.id).await?.missing_actions;
    let has_tool = |tool: &str| {
        site.engine
            .catalog
            .get(tool)
            .is_some_and(|tool| !missing_actions.contains(&tool.get_definition().action))
    };
    let mut templates = Vec::new();
    for starter in STARTERS.iter().filter(|starter| {
        starter.required_tools.iter().chain(&starter.precheck).all(|tool| has_tool(tool))
    }) {
        let mut template =
            starter.to_template(has_tool).map_err(|error| Error::Setup(error.to_string()))?;
        if starter.key == "monthly_report" {
            let managers = Audience::Role(MANAGER_ROLE.into());
            let people = site
                .engine
                .host
                .query("Host::people", site.engine.host.people(&site.id, &managers))
                .await;
            if people.is_ok_and(|people| !people.is_empty()) {
                template.form.recipients = Some(Recipients::to([managers]));
            }
        }
        templates.push(template);
    }
    Ok(templates)
}

/// Implements [`Site::suggestions`](crate::Site::suggestions).
pub(crate) async fn list_suggestions(
    site: &SiteContext,
    by: &UserId,
) -> Result<Vec<String>, Error> {
    site.require_permission(by, permission::USE).await?;
    site.engine
        .host
        .query("Host::suggestions", site.engine.host.suggestions(&site.id, by))
        .await
        .map_err(Error::Host)
}
