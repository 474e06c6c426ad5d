//! The block types of StreamField documents, under the names that Wagtail's demo site uses.

use site_agent_tools::cms::schema::Field;
use site_agent_tools::cms::segments::SegmentKind::{
    AltText, Caption, Heading, ListItem, Paragraph, Quote, TableCell,
};
use site_agent_tools::cms::segments::{
    Html, JsonBlocks, LinkForm, Markdown, PlaceholderKind, PlainText, Url,
};

/// HTML with Wagtail's forms of link and embed.
pub(super) fn create_html_format() -> Html {
    let link = |kind| LinkForm::new(PlaceholderKind::Link, "a", "id").when("linktype", kind);
    let image = LinkForm::new(PlaceholderKind::Image, "embed", "id").when("embedtype", "image");
    Html::new()
        .link_form(link("page").prefix(LinkForm::ENTITY_PREFIX))
        .link_form(link("document").prefix(LinkForm::MEDIA_PREFIX))
        .link_form(image.prefix(LinkForm::MEDIA_PREFIX))
        .link_form(LinkForm::new(PlaceholderKind::Embed, "embed", "url").when("embedtype", "media"))
}

/// The blocks of an article. Each value has one type, so every write is validated.
pub(super) fn list_block_types() -> Vec<Field> {
    let html = |name| Field::rich_text(name, create_html_format());
    let heading = [
        Field::line("heading_text").label("Text").required().role(Heading),
        Field::choice("size", ["h2", "h3", "h4"]),
    ];
    let image = [
        Field::media("image").required(),
        Field::line("alt_text").role(AltText),
        Field::boolean("decorative"),
        Field::line("caption").role(Caption),
        Field::line("attribution"),
    ];
    let quote = [Field::text("text").role(Quote), Field::line("attribute_name").label("Author")];
    let details = [Field::line("summary"), html("content"), Field::boolean("open")];
    let table = [
        Field::list("data", Field::list("", Field::text("").role(TableCell))).label("Rows"),
        Field::line("table_caption").label("Caption").role(Caption),
        Field::boolean("first_row_is_table_header"),
        Field::boolean("first_col_is_header"),
    ];
    // The type of a cell depends on its column, which only a pattern can express.
    let typed_table = add_typed_table_fields(JsonBlocks::stream_field(), "");
    let step = [html("text").role(ListItem), Field::line("difficulty")];
    let link_targets = [
        Field::object("page", [Field::entity("page", &[])]),
        Field::object("document", [Field::media("document")]),
        Field::object("external_url", [Field::link("url")]),
    ];
    let link = Field::object("item", [Field::line("title"), Field::blocks("link", link_targets)]);
    let section = [Field::line("heading").role(Heading), Field::blocks("links", [link])];
    vec![
        Field::object("heading_block", heading).label("Heading"),
        html("paragraph_block").label("Paragraph"),
        Field::rich_text("markdown", Markdown::new()),
        Field::object("image_block", image).label("Image"),
        Field::object("block_quote", quote).label("Quote"),
        Field::link("embed_block").label("Embed"),
        Field::object("details_block", details).label("Details"),
        Field::object("table_block", table).label("Table"),
        Field::rich_text("typed_table_block", typed_table).label("Typed table"),
        Field::blocks("ingredients_list", [html("item").role(ListItem)]).label("List"),
        Field::blocks("steps_list", [Field::object("item", step).label("Step")]).label("Steps"),
        Field::object("section", section).label("Links"),
    ]
}

/// The format of a document from any other site. One block type can have several shapes there, at
/// any depth: `paragraph` is an HTML string in Wagtail, and `{"body": Markdown}` in rustango-cms.
pub(super) fn create_format() -> JsonBlocks {
    let html_patterns = [
        (Paragraph, "paragraph paragraph_block details_block/content html raw_html"),
        (Paragraph, "rich_text richtext rich_text/body richtext/body html/body"),
        (ListItem, "ingredients_list steps_list/text list"),
    ];
    let text_patterns = [
        (Heading, "heading heading/text heading_block/heading_text"),
        (Paragraph, "text/body details_block/summary section/title url/label"),
        (Quote, "quote quote/text block_quote/text"),
        (Caption, "quote/attribution block_quote/attribute_name image/caption image_block/caption"),
        (Caption, "table/caption table/table_caption table_block/table_caption"),
        (AltText, "image/alt image/alt_text image_block/alt_text"),
        (
            TableCell,
            "table/data table/tsv table_block/data typed_table_row/label typed_table_row/notes",
        ),
    ];
    let mut format = add_typed_table_fields(JsonBlocks::stream_field(), "typed_table_block/");
    for (kind, patterns) in html_patterns {
        for pattern in patterns.split(' ') {
            format = format.field(pattern, kind, create_html_format());
        }
    }
    for (kind, patterns) in text_patterns {
        for pattern in patterns.split(' ') {
            format = format.field(pattern, kind, PlainText);
        }
    }
    for pattern in ["markdown", "markdown/body", "paragraph/body"] {
        format = format.field(pattern, Paragraph, Markdown::new());
    }
    for pattern in ["embed", "embed/url", "embed_block", "url/value"] {
        format = format.field(pattern, Paragraph, Url(PlaceholderKind::Link));
    }
    format
}

fn add_typed_table_fields(format: JsonBlocks, prefix: &str) -> JsonBlocks {
    format
        .field(&format!("{prefix}caption"), Caption, PlainText)
        .field(&format!("{prefix}columns/heading"), TableCell, PlainText)
        .field(&format!("{prefix}text"), TableCell, PlainText)
        .field(&format!("{prefix}rich_text"), TableCell, create_html_format())
}
