//! Renders published pages for visitors, through a cache.

use std::fmt::Write;
use std::time::Instant;

use anyhow::Result;
use chrono::Utc;
use site_agent_tools::authoring::escape;
use site_agent_tools::cms::{CacheStatus, Document, Entity, Measurement, Performance, View, field};
use site_agent_tools::{HostError, SiteId, async_trait};
use sqlx::{SqliteConnection, SqliteExecutor};
use url::Url;

use super::modules::{self, DARK_THEME, READING_TIME};
use super::paths::normalize_path;
use super::records::{self, MENU};
use super::settings::{self, LOCALES};
use super::{Cms, analytics, reading};
use crate::render::{PERMALINK_PREFIX, render_content};

const WORDS_PER_MINUTE: usize = 200;

impl Cms {
    /// Returns the published page at `path`, following redirects, as script-free HTML. Also counts
    /// the view.
    ///
    /// # Errors
    ///
    /// When the database fails.
    pub async fn serve_page(&self, path: &str, referrer: Option<&str>) -> Result<Option<String>> {
        // `UNION` discards a repeated path, so a redirect loop terminates.
        let redirect_query = sqlx::query_scalar(
            "WITH RECURSIVE chain(path) AS (SELECT ?1 UNION SELECT target FROM chain
                JOIN routes USING (path) WHERE path NOT IN (SELECT path FROM pages))
             SELECT coalesce((SELECT path FROM chain JOIN pages USING (path)),
                (SELECT path FROM pages WHERE id = ?2), ?1)",
        );
        let redirect_query =
            redirect_query.bind(normalize_path(path)).bind(path.strip_prefix(PERMALINK_PREFIX));
        let path: &String = &redirect_query.fetch_one(&self.pool).await?;
        if let Some((id, html)) = self.render_published_blocks(path).await? {
            self.count_view(&id, referrer, Utc::now()).await?;
            return Ok(Some(html));
        }
        // One transaction, so that a concurrent publish cannot leave stale HTML in the cache.
        let mut tx = self.begin().await?;
        let Some(page) = reading::find_entity(&mut *tx, View::Published, path).await? else {
            return Ok(None);
        };
        let html = match get_cached_html(&mut *tx, &page).await? {
            Some(html) => html,
            None => {
                let html = render_page(&mut tx, &page).await?;
                let insert = sqlx::query("INSERT INTO page_cache VALUES (?, ?)");
                insert.bind(&page.id).bind(&html).execute(&mut *tx).await?;
                html
            }
        };
        tx.commit().await?;
        self.count_view(&page.id, referrer, Utc::now()).await?;
        Ok(Some(html))
    }
}

async fn get_cached_html(
    db: impl SqliteExecutor<'_>,
    page: &Entity,
) -> sqlx::Result<Option<String>> {
    let query = sqlx::query_scalar("SELECT html FROM page_cache WHERE page = ?");
    query.bind(&page.id).fetch_optional(db).await
}

pub(crate) async fn render_page(db: &mut SqliteConnection, page: &Entity) -> sqlx::Result<String> {
    let layout = PageLayout::load(db).await?;
    let installed = modules::list_installed(&mut *db).await?;
    let is_installed = |module| installed.iter().any(|name| name == module);
    let PageLayout { name, header, footer } = layout;
    let title = escape(&page.title);
    let mut html = format!(
        "<!doctype html>\n<html lang=\"{}\"><meta charset=\"utf-8\"><title>{title} | {name}</title>\n\
         <meta name=\"viewport\" content=\"width=device-width\">\
         <meta name=\"description\" content=\"{}\">\n\
         <style>body {{ font: 1.1rem/1.5 system-ui; max-width: 44rem; margin: auto; padding: 1rem }}\
         :root {{ color-scheme: {} }}</style>\n{header}\n<main><h1>{title}</h1>\n",
        escape(page.locale.as_deref().unwrap_or(LOCALES[0])),
        escape(page.text(field::DESCRIPTION)),
        if is_installed(DARK_THEME) { "dark" } else { "light" },
    );
    if is_installed(READING_TIME) {
        let _ = writeln!(
            html,
            "<p>{} min read</p>",
            modules::get_word_count(page).div_ceil(WORDS_PER_MINUTE)
        );
    }
    html += &render_content(db, page).await?;
    Ok(format!("{html}</main>\n{footer}</html>\n"))
}

/// The site name, header and footer of every page, as HTML.
pub(crate) struct PageLayout {
    pub name: String,
    pub header: String,
    pub footer: String,
}

impl PageLayout {
    pub async fn load(db: &mut SqliteConnection) -> sqlx::Result<Self> {
        let settings = settings::load_values(&mut *db).await?;
        let escape_value = |value: &serde_json::Value| escape(value.as_str().unwrap_or_default());
        let name = escape_value(&settings["site_name"]);
        let mut header = String::from("<header>");
        let mut footer = String::from("<footer>");
        if settings["logo"] != "" {
            let _ = write!(header, "<img src=\"{}\" alt=\"\"> ", escape_value(&settings["logo"]));
        }
        let _ =
            write!(header, "<a href=\"/\">{name}</a> {}<nav>", escape_value(&settings["tagline"]));
        for entry in records::get_record(db, MENU, "main").await?.as_array().into_iter().flatten() {
            let path = escape_value(&entry["path"]);
            let label = escape_value(&entry["label"]);
            let _ = write!(header, "<a href=\"{path}\">{label}</a> ");
        }
        if settings["consent_banner"] == true {
            footer.push_str("<p>This site counts visits without cookies.</p>");
        }
        if settings["privacy_path"] != "" {
            let _ = write!(
                footer,
                "<a href=\"{}\">Privacy</a>",
                escape_value(&settings["privacy_path"])
            );
        }
        Ok(Self { name, header: header + "</nav></header>", footer: footer + "</footer>" })
    }
}

const PLACEHOLDER_HOST: &str = "site.invalid";

pub(crate) fn resolve_url(page: &str, reference: &str) -> Option<Url> {
    Url::parse(&format!("https://{PLACEHOLDER_HOST}{}/", page.trim_end_matches('/')))
        .ok()?
        .join(reference)
        .ok()
}

#[async_trait]
impl Performance for Cms {
    async fn measure(&self, site: &SiteId, page: &Entity) -> Result<Measurement, HostError> {
        let pool = self.get_pool(site)?;
        let cache = if get_cached_html(pool, page).await?.is_some() {
            CacheStatus::Hit
        } else {
            CacheStatus::Miss
        };
        let vitals = analytics::load_vitals(pool, &page.path).await?;
        let mut db = pool.acquire().await?;
        let start = Instant::now();
        let page = reading::find_entity(&mut *db, View::Published, &page.id).await?;
        let page = page.ok_or("the page is no longer published")?;
        let html_bytes = render_page(&mut db, &page).await?.len() as u64;
        let server_time = start.elapsed();

        let mut images = Vec::new();
        for image in Document::of(&page).images {
            let url = resolve_url(&page.path, &image.src)
                .filter(|url| url.host_str() == Some(PLACEHOLDER_HOST));
            let size =
                sqlx::query_scalar("SELECT bytes FROM routes WHERE path = ? AND target IS NULL");
            let size = size
                .bind(url.map(|url| normalize_path(url.path())))
                .fetch_optional(&mut *db)
                .await?;
            images.push((image.src, size));
        }
        Ok(Measurement { server_time, html_bytes, images, cache: Some(cache), vitals })
    }

    async fn most_visited(&self, site: &SiteId, limit: usize) -> Result<Vec<String>, HostError> {
        let query = sqlx::query_scalar(
            "SELECT path FROM visits WHERE day > (SELECT date(max(day), '-30 days') FROM visits)
             GROUP BY path ORDER BY sum(views) DESC LIMIT ?",
        );
        Ok(query.bind(i64::try_from(limit)?).fetch_all(self.get_pool(site)?).await?)
    }
}
