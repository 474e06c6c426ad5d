//! Builds the template context of each admin screen.

use anyhow::Result;
use serde_json::{Value, json};
use site_agent_core::RunId;
use site_agent_tools::cms::Status;
use site_agent_tools::permission;

use super::settings_form::SettingsForm;
use super::{Screen, parse_fields};
use crate::web::Web;
use crate::{Page, PageSummary, Role};

fn create_screen(template: &'static str, title: &str, values: Value) -> Screen {
    Screen { template, title: title.into(), values }
}

pub(super) fn build_error_screen(error: &anyhow::Error) -> Screen {
    create_screen("other.html", "That did not work", json!({"problem": error.to_string()}))
}

pub(super) async fn build_screen(
    web: &Web,
    role: Role,
    path: &str,
    query: &str,
) -> Result<Option<Screen>> {
    let cms = &web.cms;
    let parameters = parse_fields(query.as_bytes());
    let status = parameters.get("status").map(String::as_str);
    Ok(Some(match path {
        "/admin" | "/admin/" => {
            let pages = cms.list_pages(role).await?;
            let count_pages = |status| pages.iter().filter(|page| page.status == status).count();
            let counts = [Status::Published, Status::InReview, Status::Draft].map(count_pages);
            create_screen("dashboard.html", "Dashboard", json!({"counts": counts}))
        }
        "/admin/agents" => create_screen("agents.html", "Agents", json!({})),
        "/cms/pages" if status == Some("in_review") => {
            let mut drafts = Vec::new();
            for page in cms.get_review_queue(role).await? {
                drafts.push(build_page_details(web, role, &page).await?);
            }
            create_screen("review.html", "Review queue", json!({"pages": drafts}))
        }
        "/cms/pages" => {
            let mut pages = cms.list_pages(role).await?;
            pages.retain(|page| status.is_none_or(|status| json!(page.status) == status));
            let build_row = |page| json!({"page": page, "item": encode_item(page)});
            create_screen(
                "pages.html",
                "Pages",
                json!({"rows": Vec::from_iter(pages.iter().map(build_row))}),
            )
        }
        "/cms/page" => {
            build_page_screen(web, role, parameters.get("id").map_or("", String::as_str)).await?
        }
        "/cms/settings" => {
            SettingsForm::default().build_screen(role, &cms.get_settings(role).await?)
        }
        _ => {
            let Some(html) = cms.render_screen(&role.user(), path, query).await? else {
                return Ok(None);
            };
            let name = path.split('/').nth(2).unwrap_or_default().replace('_', " ");
            create_screen("other.html", &name, json!({"html": html}))
        }
    }))
}

pub(super) async fn build_page_screen(web: &Web, role: Role, page_id: &str) -> Result<Screen> {
    let page = web.cms.get_page(role, page_id).await?;
    Ok(create_screen("page.html", &page.summary.title, build_page_details(web, role, &page).await?))
}

/// Encodes `page` as the JSON `item` attribute of the library's elements.
fn encode_item(page: &PageSummary) -> String {
    json!({"kind": "page", "id": page.path, "title": page.title}).to_string()
}

async fn build_page_details(web: &Web, role: Role, page: &Page) -> Result<Value> {
    let is_draft = page.summary.status != Status::Published;
    Ok(json!({
        "page": page,
        "item": encode_item(&page.summary),
        "body": page.html,
        "revision": page.get_current_revision(),
        "credit": if is_draft { get_agent_attribution(web, page).await? } else { Value::Null },
        "may_publish": is_draft && role.grants(permission::PUBLISH),
    }))
}

/// Returns the agent and task that wrote a draft. Anyone who may read the draft may see them.
async fn get_agent_attribution(web: &Web, page: &Page) -> Result<Value> {
    let query = sqlx::query_as(
        "SELECT users.name, (SELECT run FROM changes WHERE kind = 'page' AND entity = ?1
                             AND before ->> 'latest' IS NOT after ->> 'latest' ORDER BY rowid DESC)
         FROM pages JOIN revisions ON page = pages.id AND number = latest
         JOIN users ON users.id = author AND is_agent WHERE pages.id = ?1",
    );
    let row: Option<(String, Option<String>)> =
        query.bind(&page.summary.id).fetch_optional(&web.cms.pool).await?;
    let Some((name, run)) = row else { return Ok(Value::Null) };
    // A draft can outlive its run.
    let run = web.demo.site.run(Role::Admin, &RunId::from(run.unwrap_or_default())).await.ok();
    Ok(json!({"name": name, "task": run.and_then(|run| run.task)}))
}
