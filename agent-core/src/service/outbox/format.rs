//! Formats a report as a notice, an e-mail or a Slack message.

use site_agent_tools::{Audience, Notice, SiteFacts, SiteId, UserId};
use url::Url;

use crate::channel::{Email, SlackMessage};
use crate::domain::finding_list::parse_new_problems;
use crate::domain::page_link::resolve_site_url;
use crate::domain::report::Report;
use crate::domain::run::Run;
use crate::util::markdown::{markdown_to_html, markdown_to_text};

const MAX_SLACK_PAGES: usize = 10;
const MAX_SLACK_PROBLEMS_PER_PAGE: usize = 5;

/// A report, with the context needed to format it for a channel.
pub(crate) struct ReportMessage<'a> {
    /// The delivery's id.
    pub id: &'a str,
    pub site: &'a SiteId,
    pub facts: &'a SiteFacts,
    pub run: &'a Run,
    pub report: &'a Report,
}

impl ReportMessage<'_> {
    pub(crate) fn to_notice(&self, to: &UserId) -> Notice {
        let text = format!("{}: {}.", self.get_task_name(), self.report.summary);
        let mut notice = Notice::new(self.id, "agent.report", Audience::Person(to.clone()), text);
        notice.run = Some(self.run.id.clone());
        notice
    }

    pub(crate) fn to_email(&self, to: String) -> Email {
        let subject =
            format!("[{}] {}: {}", self.facts.name, self.get_task_name(), self.report.summary);
        // The link precedes the report, so model-generated text cannot hide or alter it.
        let text = self.get_run_link().map_or(String::new(), |link| format!("<{link}>\n\n"))
            + &self.report.markdown;
        Email {
            id: self.id.to_owned(),
            site: self.site.clone(),
            to,
            subject: subject.replace(char::is_control, " "),
            html: format!(
                "<!doctype html>\n<meta charset=\"utf-8\">\n{}",
                self.make_links_absolute(markdown_to_html(&text))
            ),
            text: markdown_to_text(&text, |link| {
                resolve_site_url(self.facts, link).unwrap_or_else(|| link.into())
            }),
        }
    }

    pub(crate) fn to_slack_message(&self) -> SlackMessage {
        let title = format!("{}: {}", self.facts.name, self.get_task_name());
        let mut pages = parse_new_problems(&self.report.markdown);
        pages.truncate(MAX_SLACK_PAGES);
        for page in &mut pages {
            page.link = page.link.as_deref().and_then(|link| resolve_site_url(self.facts, link));
            page.problems.truncate(MAX_SLACK_PROBLEMS_PER_PAGE);
        }
        let listed_count = pages.iter().map(|page| page.problems.len()).sum();
        SlackMessage {
            title,
            summary: self.report.summary.clone(),
            link: self.get_run_link(),
            pages,
            omitted_problem_count: self.report.new.saturating_sub(listed_count),
        }
    }

    fn get_task_name(&self) -> &str {
        self.run.task.as_ref().map_or("", |task| &task.name)
    }

    fn get_run_link(&self) -> Option<String> {
        let run_url = self.facts.runs_url.as_ref().map(|prefix| format!("{prefix}{}", self.run.id));
        resolve_site_url(self.facts, &run_url.or_else(|| self.facts.url.clone())?)
    }

    /// Relative URLs do not resolve in an e-mail. String replacement is safe because every `<` in
    /// `html` starts a tag that the renderer emitted.
    fn make_links_absolute(&self, mut html: String) -> String {
        let Some(site_url) = self.facts.url.as_deref().and_then(|url| Url::parse(url).ok()) else {
            return html;
        };
        for tag in ["<a href=\"", "<img src=\""] {
            html = html.replace(&format!("{tag}//"), &format!("{tag}{}://", site_url.scheme()));
            html = html.replace(
                &format!("{tag}/"),
                &format!("{tag}{}/", site_url.origin().ascii_serialization()),
            );
        }
        html
    }
}
