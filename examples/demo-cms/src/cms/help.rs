//! In-product help: the screen list, the manual and suggested requests.

use chrono::Utc;
use site_agent_tools::cms::{self, Manual, Screen, Screens};
use site_agent_tools::{Host, HostError, SiteId, UserId, async_trait, permission};

use super::records::{self, FORM};
use super::{Cms, settings};

macro_rules! help {
    ($($name:literal),*) => {
        [$((concat!("/cms/help/", $name), include_str!(concat!("../../manual/", $name, ".md")))),*]
    };
}

/// Each page of the manual, with its link.
pub(super) const MANUAL_PAGES: [(&str, &str); 3] = help!["content", "set-up", "agents"];

pub(crate) fn create_manual() -> Manual {
    Manual::new(MANUAL_PAGES)
}

#[async_trait]
impl Screens for Cms {
    async fn screens(&self, _: &SiteId) -> Result<Vec<Screen>, HostError> {
        let create_screen =
            |label, path, keywords| Screen::new(label, format!("/cms/{path}")).about(keywords);
        Ok(vec![
            create_screen("Pages", "pages", "content, posts, drafts, edit text")
                .filters(["status"]),
            create_screen(
                "Review queue",
                "pages?status=in_review",
                "approve or publish waiting drafts",
            ),
            create_screen(
                "Settings",
                "settings",
                "name, tagline, logo, brand voice, banned words, cookie consent banner, privacy, languages",
            ),
            create_screen("Media", "media", "images, pictures, photos, files"),
            create_screen("Menus", "menu", "navigation links"),
            create_screen("Forms", "form", "form fields"),
            create_screen("Form submissions", "submission", "messages received, inbox")
                .filters(["form", "since", "before"]),
            create_screen("Content types", "content_type", "kinds"),
            create_screen("Modules", "module", "installed themes, plugins"),
            Screen::new("Agents", "/admin/agents")
                .about("tasks, schedules, runs, reports, proposals, budgets"),
        ])
    }
}

pub(super) async fn list_suggestions(
    cms: &Cms,
    site: &SiteId,
    user: &UserId,
) -> Result<Vec<String>, HostError> {
    let mut requests = cms::suggestions(cms, site, user, Utc::now()).await?;
    if cms.authorize(site, user, permission::READ_SETTINGS, None).await? {
        let settings = settings::load_values(&cms.pool).await?;
        let candidates = [
            (
                records::get_record(&cms.pool, FORM, "contact").await?.is_null(),
                "Set up a contact form",
            ),
            (settings["consent_banner"] == false, "Turn on the cookie banner"),
            (settings["logo"] == "", "Where do I change the logo?"),
        ];
        requests.extend(
            candidates
                .into_iter()
                .filter(|(is_missing, _)| *is_missing)
                .map(|(_, text)| text.into()),
        );
    }
    Ok(requests)
}
