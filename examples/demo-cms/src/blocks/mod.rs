//! Pages made of blocks. They are revisions like any other, so they go through the same review.

mod agents;
mod images;
mod render;
mod writing;

use pulldown_cmark::{Event, Parser};
use serde_json::json;
use site_agent_tools::authoring::{
    Authoring, BlockPage, BlockType, Contract, Media, Owner, Plan, Scene, ThemeKit, TypeUsage,
    Wanted,
};
use site_agent_tools::cms::{Entity, Receipt, Write, WriteError, field};
use site_agent_tools::{Host, HostError, SiteId, async_trait};
use sqlx::SqliteExecutor;

pub(crate) use agents::{create_agents, register_tools};
pub(crate) use writing::reject_text_edit;

use crate::Cms;
use crate::cms::content_types::is_plain_markdown;
use crate::cms::records::parse_json;

pub(crate) const SCHEMA: &str = include_str!("schema.sql");

/// The id of the only owner: the site has no subdivisions.
const OWNER: &str = "main";

pub(crate) fn create_contract() -> Contract {
    let mut contract = Contract::default();
    contract.page_types = vec!["page".into(), "post".into()];
    contract.member_tokens = vec!["name".into()];
    contract
}

/// Returns the blocks of `page`'s revision, or `None` if it is plain Markdown.
async fn load_block_page(
    db: impl SqliteExecutor<'_>,
    page: &Entity,
) -> sqlx::Result<Option<BlockPage>> {
    let query =
        sqlx::query_scalar("SELECT value FROM block_revisions WHERE page = ? AND number = ?");
    let json: Option<String> = query.bind(&page.id).bind(&page.revision).fetch_optional(db).await?;
    json.as_deref().map(parse_json).transpose()
}

/// A `text` block renders no HTML, footnotes or heading ids.
fn is_valid_text_block(markdown: &str) -> bool {
    let is_html = |event| matches!(event, Event::Html(_) | Event::InlineHtml(_));
    !markdown.contains("[^") && !markdown.contains("{#") && !Parser::new(markdown).any(is_html)
}

/// Converts a Markdown page to blocks. The conversion is stored when an edit is applied.
fn convert_markdown_page(page: &Entity) -> serde_json::Result<BlockPage> {
    let modules = json!([
        {"id": "m1", "type": "hero", "content": {"heading": page.title}},
        {"id": "m2", "type": "text", "content": {"body": page.text(field::BODY)}},
    ]);
    let row = json!({"id": "r1", "columns": [{"id": "c1", "span": 12, "modules": modules}]});
    serde_json::from_value(json!({
        "owner": OWNER,
        "path": page.path,
        "title": page.title,
        "type": page.kind,
        "layout": {"sections": [{"id": "s1", "rows": [row]}]},
        "seo": {"title": page.title, "description": page.text(field::DESCRIPTION)},
    }))
}

async fn get_type_usage(db: impl SqliteExecutor<'_>, block_type: &str) -> sqlx::Result<TypeUsage> {
    let query = sqlx::query_as(
        "SELECT path, number IS published FROM pages
         JOIN block_revisions AS blocks ON page = pages.id AND number IN (latest, published)
         WHERE EXISTS (SELECT 1 FROM json_tree(blocks.value, '$.layout') AS part
                       WHERE part.key = 'type' AND part.atom = ?)",
    );
    let pages: Vec<(String, bool)> = query.bind(block_type).fetch_all(db).await?;
    let list_paths = |published| {
        let matching = pages.iter().filter(|(_, is_published)| *is_published == published);
        matching.map(|(path, _)| path.clone()).collect()
    };
    Ok(TypeUsage { published: list_paths(true), drafts: list_paths(false) })
}

#[async_trait]
impl Authoring for Cms {
    async fn contract(&self, _: &SiteId) -> Result<Contract, HostError> {
        Ok(create_contract())
    }

    async fn owners(&self, site: &SiteId) -> Result<Vec<Owner>, HostError> {
        Ok(vec![Owner { id: OWNER.into(), name: self.site(site).await?.name }])
    }

    async fn palette(&self, site: &SiteId, _: &str) -> Result<Vec<BlockType>, HostError> {
        let custom_types = sqlx::query_scalar::<_, String>("SELECT value FROM block_types");
        let mut palette: Vec<BlockType> = parse_json(include_str!("palette.json"))?;
        for json in custom_types.fetch_all(self.get_pool(site)?).await? {
            palette.push(parse_json(&json)?);
        }
        Ok(palette)
    }

    async fn block_page(
        &self,
        site: &SiteId,
        page: &Entity,
    ) -> Result<Option<BlockPage>, HostError> {
        Ok(match load_block_page(self.get_pool(site)?, page).await? {
            None if is_plain_markdown(&page.kind)
                && is_valid_text_block(page.text(field::BODY)) =>
            {
                Some(convert_markdown_page(page)?)
            }
            block_page => block_page,
        })
    }

    async fn block_usage(&self, site: &SiteId, block_type: &str) -> Result<TypeUsage, HostError> {
        Ok(get_type_usage(self.get_pool(site)?, block_type).await?)
    }

    async fn theme_kit(
        &self,
        site: &SiteId,
        _: &str,
        version: Option<&str>,
    ) -> Result<Option<ThemeKit>, HostError> {
        let query = sqlx::query_scalar(
            "SELECT json_set(value, '$.version', CAST(version AS TEXT)) FROM theme_kits
             WHERE ?1 IS NULL OR version = ?1 ORDER BY version DESC LIMIT 1",
        );
        let json: Option<String> = query.bind(version).fetch_optional(self.get_pool(site)?).await?;
        Ok(json.as_deref().map(parse_json).transpose()?)
    }

    async fn media(
        &self,
        site: &SiteId,
        _: &str,
        query: Wanted<'_>,
    ) -> Result<Vec<Media>, HostError> {
        images::find_media(self.get_pool(site)?, query).await
    }

    async fn validate(&self, site: &SiteId, plan: &Plan) -> Result<Vec<String>, HostError> {
        let Some(page) = &plan.page else { return Ok(Vec::new()) };
        let mut errors = Vec::new();
        if page.layout.modules().filter(|module| module.block_type == "hero").count() > 1 {
            errors.push("a page has at most one `hero`. Use `text` for other headings".into());
        }
        let is_route = sqlx::query_scalar("SELECT ? IN (SELECT path FROM routes)").bind(&page.path);
        if plan.base.is_none() && is_route.fetch_one(self.get_pool(site)?).await? {
            errors.push(format!("`{}` is a redirect or a file. Choose another slug", page.path));
        }
        Ok(errors)
    }

    async fn render(&self, _: &SiteId, scene: &Scene) -> Result<String, HostError> {
        Ok(self.render_scene(scene).await?)
    }

    async fn apply(&self, write: &Write, plan: &Plan) -> Result<Receipt, WriteError> {
        writing::apply_plan(self, write, plan).await
    }
}
