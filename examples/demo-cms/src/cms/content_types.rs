//! The content types: their fields, and the format of their bodies.

use std::sync::LazyLock;

use site_agent_tools::cms::field::{BODY, DESCRIPTION};
use site_agent_tools::cms::schema::{ContentType, Field, Schema};
use site_agent_tools::cms::segments::{JsonBlocks, Markdown, ProseMirror};
use sqlx::SqliteExecutor;

use super::{records, stream_field};

pub(crate) const EVENT: &str = "event";
pub(crate) const ARTICLE: &str = "article";
// A custom type's name is a slug, so it cannot equal a name with an underscore.
pub(crate) const HTML_PAGE: &str = "html_page";
pub(crate) const STREAM_FIELD_PAGE: &str = "stream_field_page";
pub(crate) const EDITOR_JS_PAGE: &str = "editorjs_page";
pub(crate) const PROSEMIRROR_PAGE: &str = "prosemirror_page";

pub(crate) const STARTS: &str = "starts";
pub(crate) const VENUE: &str = "venue";
/// The name of the field, and of its taxonomy.
pub(crate) const TAGS: &str = "tags";

/// The types that every site has. The first is the default for a new page.
pub(crate) static BUILT_IN_TYPES: LazyLock<Schema> = LazyLock::new(|| {
    let event_fields = [
        Field::date_time(STARTS).label("Date and time").required(),
        Field::line(VENUE).required().max(120),
        Field::terms(TAGS, TAGS),
        Field::rich_text(BODY, Markdown::new()),
    ];
    let article_fields =
        [Field::terms(TAGS, TAGS), Field::blocks(BODY, stream_field::list_block_types())];
    Schema::new([
        create_markdown_type("page"),
        create_markdown_type("post"),
        create_markdown_type("section"),
        create_type(EVENT, event_fields),
        create_type(ARTICLE, article_fields),
        create_type(HTML_PAGE, [Field::rich_text(BODY, stream_field::create_html_format())])
            .label("HTML page"),
        create_type(STREAM_FIELD_PAGE, [Field::rich_text(BODY, stream_field::create_format())])
            .label("StreamField page"),
        create_type(EDITOR_JS_PAGE, [Field::rich_text(BODY, JsonBlocks::editor_js())])
            .label("Editor.js page"),
        create_type(PROSEMIRROR_PAGE, [Field::rich_text(BODY, ProseMirror::new())])
            .label("ProseMirror page"),
    ])
});

/// How a page's body is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BodyFormat {
    Markdown,
    Html,
    StreamField,
    EditorJs,
    ProseMirror,
}

impl BodyFormat {
    pub fn from_kind(kind: &str) -> Self {
        match kind {
            HTML_PAGE => Self::Html,
            ARTICLE | STREAM_FIELD_PAGE => Self::StreamField,
            EDITOR_JS_PAGE => Self::EditorJs,
            PROSEMIRROR_PAGE => Self::ProseMirror,
            _ => Self::Markdown,
        }
    }

    pub fn is_json(self) -> bool {
        !matches!(self, Self::Markdown | Self::Html)
    }
}

/// Whether a page of `kind` has only a title, a description and a Markdown body.
pub(crate) fn is_plain_markdown(kind: &str) -> bool {
    kind != EVENT && BodyFormat::from_kind(kind) == BodyFormat::Markdown
}

/// Returns the built-in types, and then the site's custom ones.
pub(super) async fn load_schema(db: impl SqliteExecutor<'_>) -> sqlx::Result<Schema> {
    let custom_types = records::list_records(db, records::CONTENT_TYPE).await?;
    let custom_types = custom_types.iter().map(|record| {
        let label = record.value["title"].as_str().unwrap_or(&record.name);
        create_markdown_type(&record.name).label(label)
    });
    let built_in_types = BUILT_IN_TYPES.list_types().iter().map(|shared| (**shared).clone());
    Ok(Schema::new(built_in_types.chain(custom_types)))
}

fn create_type(name: &str, fields: impl IntoIterator<Item = Field>) -> ContentType {
    ContentType::new(name, [Field::text(DESCRIPTION)].into_iter().chain(fields))
}

fn create_markdown_type(name: &str) -> ContentType {
    create_type(name, [Field::rich_text(BODY, Markdown::new())])
}
