//! The one renderer for previews, drafts and published pages of blocks.

use std::fmt::Write;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use site_agent_tools::authoring::{Authoring, BlockPage, Scene, contrast, escape};
use site_agent_tools::cms::{Entity, View};
use sqlx::SqlitePool;

use super::load_block_page;
use crate::cms::content_types::is_plain_markdown;
use crate::cms::serving::{PageLayout, render_page};
use crate::cms::{find_page, get_view_for_role, reading};
use crate::{Cms, Role, SITE};

const MEMBERS_ONLY: &str = "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\
    <meta name=\"robots\" content=\"noindex\"><title>Members only</title>\
    <p>Sign in as a member to see this page.</p></html>\n";

impl Cms {
    /// Renders the newest revision of `path` that `member` may read, as an HTML document.
    ///
    /// # Errors
    ///
    /// If there is no such revision, or it cannot be converted to blocks.
    pub async fn render_blocks(&self, member: Role, path: &str) -> Result<String> {
        let entity = find_page(&self.pool, get_view_for_role(member), path).await?;
        if !is_plain_markdown(&entity.kind) {
            return Ok(render_page(&mut *self.pool.acquire().await?, &entity).await?);
        }
        let page = self.block_page(&SITE.into(), &entity).await.map_err(|error| anyhow!(error))?;
        let html = self
            .render_block_page(page.with_context(|| format!("`{path}` cannot be shown as blocks"))?)
            .await?;
        Ok(html.replace("{{member.name}}", &format!("Demo {}", member.name())))
    }

    /// Returns the id and public HTML of the published page at `path`, if it is made of blocks.
    pub(crate) async fn render_published_blocks(
        &self,
        path: &str,
    ) -> Result<Option<(String, String)>> {
        let entity = reading::find_entity(&self.pool, View::Published, path).await?;
        let Some(entity) = entity else { return Ok(None) };
        Ok(match load_block_page(&self.pool, &entity).await? {
            Some(page) if page.member_auth_required => Some((entity.id, MEMBERS_ONLY.into())),
            Some(page) => Some((entity.id, self.render_block_page(page).await?)),
            None => None,
        })
    }

    /// Renders each of `revisions` that is made of blocks.
    pub(crate) async fn render_block_revisions(
        &self,
        pool: &SqlitePool,
        revisions: &[Entity],
    ) -> Result<Vec<Option<String>>> {
        let ids = Vec::from_iter(revisions.iter().map(|revision| &revision.id));
        let query = sqlx::query_scalar(
            "SELECT DISTINCT CAST(page AS TEXT) FROM block_revisions
             WHERE page IN (SELECT CAST(value AS INTEGER) FROM json_each(?))",
        );
        let block_page_ids: Vec<String> =
            query.bind(serde_json::to_string(&ids)?).fetch_all(pool).await?;
        let mut rendered_pages = vec![None; revisions.len()];
        for (revision, html) in revisions.iter().zip(&mut rendered_pages) {
            if block_page_ids.contains(&revision.id)
                && let Some(page) = load_block_page(pool, revision).await?
            {
                *html = Some(self.render_block_page(page).await?);
            }
        }
        Ok(rendered_pages)
    }

    async fn render_block_page(&self, page: BlockPage) -> Result<String> {
        let scene = Scene::load(self, &SITE.into(), page).await.map_err(|error| anyhow!(error))?;
        Ok(self.render_scene(&scene).await?)
    }

    pub(super) async fn render_scene(&self, scene: &Scene) -> sqlx::Result<String> {
        Ok(render_document(scene, &PageLayout::load(&mut *self.pool.acquire().await?).await?))
    }
}

fn render_document(scene: &Scene, PageLayout { header, footer, .. }: &PageLayout) -> String {
    let seo = &scene.page.seo;
    let title = if seo.title.is_empty() { &scene.page.title } else { &seo.title };
    let mut html = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>{}</title>\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n",
        escape(title)
    );
    let image = seo.social_image.as_ref().and_then(|id| scene.media.get(id));
    for (tag, value) in [
        ("meta name=\"description\" content", Some(&*seo.description)),
        ("meta name=\"robots\" content", seo.noindex.then_some("noindex")),
        ("meta property=\"og:title\" content", seo.social_title.as_deref()),
        ("meta property=\"og:description\" content", seo.social_description.as_deref()),
        ("meta property=\"og:image\" content", image.map(|image| &*image.url)),
        ("link rel=\"canonical\" href", seo.canonical_url.as_deref()),
    ] {
        html.extend(value.map(|value| format!("<{tag}=\"{}\">\n", escape(value))));
    }
    let button_style = scene.theme.buttons.get("style").and_then(Value::as_str).unwrap_or("solid");
    let _ = writeln!(
        html,
        "<style>{}{}</style>\n{}{header}\n<main class=\"{}\">\n{}</main>\n{footer}</html>",
        render_theme_css(scene),
        include_str!("page.css"),
        scene.styles(),
        escape(button_style),
        scene.sections_html(Scene::module_html)
    );
    html
}

/// Emits a CSS variable for each setting, such as `--colors-primary`, and a foreground colour with
/// sufficient contrast for each background.
fn render_theme_css(scene: &Scene) -> String {
    let mut css = String::new();
    for (name, value) in scene.theme.settings() {
        let value = match value.as_str() {
            Some(color) if color.starts_with('#') => color.to_owned(),
            _ => value.to_string(),
        };
        let _ = writeln!(css, ":root {{ --{}: {value} }}", name.replace('.', "-"));
    }
    let text = scene.theme.colors.get("text").and_then(Value::as_str).unwrap_or_default();
    for (name, background) in &scene.theme.colors {
        let background = background.as_str().unwrap_or_default();
        let is_readable =
            |foreground: &&str| contrast(foreground, background).is_some_and(|ratio| ratio >= 4.5);
        let foreground = [text, "#ffffff"].into_iter().find(is_readable).unwrap_or("#000000");
        let _ = writeln!(
            css,
            ":root {{ --on-{name}: {foreground} }} [data-background={name}] {{ --paper: {background}; --ink: {foreground} }}"
        );
    }
    css
}
