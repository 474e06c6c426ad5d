//! The toolkit's traits for reading and checking content.

use chrono::DateTime;
use site_agent_tools::cms::schema::{Collection, Schema, Term};
use site_agent_tools::cms::{
    Checks, Comment, Content, DraftAuthor, Entity, EntityPage, Filter, LinkTarget, PageRequest,
    Rules, Status, View, field,
};
use site_agent_tools::{HostError, SiteId, async_trait};
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteExecutor};

use super::Cms;
use super::content_types::{self, BUILT_IN_TYPES};
use super::paths::{escape_path, normalize_path};
use super::records::parse_json;
use crate::render::PERMALINK_PREFIX;

/// Selects pages, each with its latest revision if `?1` and otherwise its published one.
macro_rules! select_entities {
    ($columns:expr, $rest:literal) => {
        concat!(
            "SELECT id, path, kind, locale, number, title, owner, locked_by IS NOT NULL AS locked,
                number IS published AS live, submitted_by IS NOT NULL AS submitted,
                iif(number IS published, published_at, saved_at) AS updated",
            $columns,
            " FROM pages JOIN revisions ON page = id AND number = iif(?1, latest, published) ",
            $rest
        )
    };
}

/// [`select_entities`] with the columns that [`decode_entity`] reads.
macro_rules! select_entities_with_fields {
    ($columns:literal, $rest:literal) => {
        select_entities!(
            concat!(
                ", description, body,
                 (SELECT json_group_object(name, value) FROM revision_fields AS fields
                  WHERE fields.page = pages.id AND fields.number = revisions.number) AS fields",
                $columns
            ),
            $rest
        )
    };
}

fn decode_summary(row: &SqliteRow) -> sqlx::Result<Entity> {
    let status = match (row.try_get("live")?, row.try_get("submitted")?) {
        (true, _) => Status::Published,
        (false, true) => Status::InReview,
        (false, false) => Status::Draft,
    };
    let get_text = |column| row.try_get::<String, _>(column);
    let get_integer = |column| row.try_get::<i64, _>(column);
    let mut entity = Entity::new(
        get_integer("id")?,
        get_text("path")?,
        get_text("title")?,
        status,
        get_integer("number")?,
    );
    entity.kind = get_text("kind")?;
    entity.locale = row.try_get("locale")?;
    entity.owner = row.try_get("owner")?;
    entity.locked = row.try_get("locked")?;
    entity.updated =
        row.try_get::<Option<i64>, _>("updated")?.and_then(DateTime::from_timestamp_secs);
    Ok(entity)
}

fn decode_entity(row: &SqliteRow) -> sqlx::Result<Entity> {
    let get_text = |column| row.try_get::<String, _>(column);
    let mut entity = decode_summary(row)?;
    entity.fields = parse_json(row.try_get("fields")?)?;
    // Search and the word count parse a page without the tools, which would attach the schema.
    entity.attach_schema(&BUILT_IN_TYPES);
    let entity = entity.field(field::BODY, get_text("body")?);
    Ok(entity.field(field::DESCRIPTION, get_text("description")?))
}

/// Returns the page whose id is `id_or_path`, or else the page with that path.
pub(crate) async fn find_entity(
    db: impl SqliteExecutor<'_>,
    view: View,
    id_or_path: &str,
) -> sqlx::Result<Option<Entity>> {
    let query = sqlx::query(select_entities_with_fields!(
        ", (SELECT json_group_array(DISTINCT json_array(earlier.author, users.name))
          FROM revisions AS earlier LEFT JOIN users ON users.id = earlier.author
          WHERE earlier.page = pages.id AND earlier.number > coalesce(published, 0)
            AND is_agent IS NOT 1) AS draft_authors",
        "WHERE id = coalesce((SELECT id FROM pages WHERE id = ?2),
                             (SELECT id FROM pages WHERE path = ?3))"
    ));
    let query = query
        .bind(view == View::Latest)
        .bind(id_or_path.parse::<i64>().ok())
        .bind(normalize_path(id_or_path));
    query.fetch_optional(db).await?.as_ref().map(decode_entity_with_authors).transpose()
}

fn decode_entity_with_authors(row: &SqliteRow) -> sqlx::Result<Entity> {
    let mut entity = decode_entity(row)?;
    if entity.status == Status::Draft {
        let authors: Vec<(Option<String>, Option<String>)> =
            parse_json(row.try_get("draft_authors")?)?;
        // An imported draft has no author, and then the whole list is unknown.
        entity.unsubmitted_by =
            authors.into_iter().map(|(id, name)| Some(DraftAuthor::new(id?, name?))).collect();
    }
    Ok(entity)
}

#[async_trait]
impl Content for Cms {
    async fn list(&self, site: &SiteId, view: View, _: &Filter) -> Result<Vec<Entity>, HostError> {
        let query = sqlx::query(select_entities!("", "ORDER BY path")).bind(view == View::Latest);
        let rows = query.fetch_all(self.get_pool(site)?).await?;
        Ok(rows.iter().map(decode_summary).collect::<Result<_, _>>()?)
    }

    async fn list_page(
        &self,
        site: &SiteId,
        view: View,
        filter: &Filter,
        request: &PageRequest,
    ) -> Result<EntityPage, HostError> {
        let query = sqlx::query(select_entities!(
            "",
            "WHERE path > coalesce(?2, '') AND (?3 IS NULL OR kind = ?3)
               AND (?4 IS NULL OR locale = ?4 COLLATE NOCASE)
               AND (?5 IS NULL OR instr(path || '/', rtrim(?5, '/') || '/') = 1)
             ORDER BY path LIMIT ?6"
        ));
        let query = query.bind(view == View::Latest).bind(&request.cursor).bind(&filter.kind);
        let query = query.bind(&filter.locale).bind(filter.section.as_deref().map(escape_path));
        let rows =
            query.bind(i64::try_from(request.limit)?).fetch_all(self.get_pool(site)?).await?;
        let entities: Vec<_> = rows.iter().map(decode_summary).collect::<Result<_, _>>()?;
        let last = entities.last().filter(|_| entities.len() == request.limit);
        let next_cursor = last.map(|entity| entity.path.clone());
        Ok(EntityPage::new(entities, next_cursor))
    }

    async fn get(&self, site: &SiteId, view: View, id: &str) -> Result<Option<Entity>, HostError> {
        Ok(find_entity(self.get_pool(site)?, view, id).await?)
    }

    async fn get_each(
        &self,
        site: &SiteId,
        view: View,
        ids: &[&str],
    ) -> Result<Vec<Entity>, HostError> {
        let query = sqlx::query(select_entities_with_fields!(
            "",
            "WHERE id IN (SELECT CAST(value AS INTEGER) FROM json_each(?2))"
        ));
        let query = query.bind(view == View::Latest).bind(serde_json::to_string(ids)?);
        let rows = query.fetch_all(self.get_pool(site)?).await?;
        Ok(rows.iter().map(decode_entity).collect::<Result<_, _>>()?)
    }

    async fn schema(&self, site: &SiteId) -> Result<Schema, HostError> {
        Ok(content_types::load_schema(self.get_pool(site)?).await?)
    }

    async fn terms(
        &self,
        site: &SiteId,
        collection: &Collection,
        keys: &[&str],
    ) -> Result<Vec<Term>, HostError> {
        super::terms::find_terms(self.get_pool(site)?, collection, keys).await
    }

    async fn has_route(&self, site: &SiteId, path: &str) -> Result<bool, HostError> {
        Ok(self.link_targets(site, &[path]).await? != [LinkTarget::Nowhere])
    }

    async fn comments(&self, site: &SiteId, id: &str) -> Result<Vec<Comment>, HostError> {
        let comments = super::pages::list_comments(self.get_pool(site)?, id).await?;
        Ok(comments.into_iter().map(|comment| Comment::new(comment.author, comment.text)).collect())
    }

    async fn commented_by(
        &self,
        site: &SiteId,
        author: &str,
        ids: &[&str],
    ) -> Result<Vec<String>, HostError> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT CAST(page AS TEXT) FROM comments LEFT JOIN users ON users.id = author
             WHERE coalesce(name, 'Visitor ' || quote(visitor)) = ?
               AND page IN (SELECT CAST(value AS INTEGER) FROM json_each(?))",
        );
        Ok(query
            .bind(author)
            .bind(serde_json::to_string(ids)?)
            .fetch_all(self.get_pool(site)?)
            .await?)
    }
}

#[async_trait]
impl Checks for Cms {
    async fn link_targets(
        &self,
        site: &SiteId,
        paths: &[&str],
    ) -> Result<Vec<LinkTarget>, HostError> {
        // Zola writes a link to another source file as `@/directory/file.md`.
        let paths = paths
            .iter()
            .map(|path| path.find("/@/").map_or(*path, |index| &path[index + 2..]))
            .map(escape_path);
        let routes: Vec<(bool, Option<String>)> = sqlx::query_as(
            "SELECT routes.path IS NOT NULL OR pictures.id IS NOT NULL, coalesce(target, pages.path)
             FROM json_each(?1) AS asked
             LEFT JOIN routes ON routes.path = asked.value
             LEFT JOIN pictures ON pictures.id = replace(asked.value, '/pictures/', '') AND in_library
             LEFT JOIN pages ON pages.id = replace(asked.value, ?2, '') AND published IS NOT NULL
             ORDER BY asked.key",
        )
        .bind(serde_json::to_string(&Vec::from_iter(paths))?)
        .bind(PERMALINK_PREFIX)
        .fetch_all(self.get_pool(site)?)
        .await?;
        let classify_route = |route| match route {
            (_, Some(target)) => LinkTarget::Redirect(target),
            (true, None) => LinkTarget::Exists,
            (false, None) => LinkTarget::Nowhere,
        };
        Ok(routes.into_iter().map(classify_route).collect())
    }

    /// Only pages of blocks. An imported Markdown page is written for a generator whose template
    /// tags, raw HTML and heading ids this CMS does not render.
    async fn render_pages(
        &self,
        site: &SiteId,
        pages: &[Entity],
    ) -> Result<Vec<Option<String>>, HostError> {
        Ok(self.render_block_revisions(self.get_pool(site)?, pages).await?)
    }

    async fn rules(&self, site: &SiteId) -> Result<Rules, HostError> {
        let settings = super::settings::load_values(self.get_pool(site)?).await?;
        let banned_words = settings.get("banned_words").and_then(|words| words.as_str());
        Ok(Rules::default()
            .require("page", field::BODY)
            .require("post", field::BODY)
            .ban(banned_words.unwrap_or_default().split([',', '\n'])))
    }
}
