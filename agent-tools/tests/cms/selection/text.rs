//! The condition `contains`.

use serde_json::json;
use site_agent_tools::cms::schema::{ContentType, Field, Schema};
use site_agent_tools::cms::segments::{Html, Markdown, RichTextFormat, Segment, SegmentError};

use super::host::{ListHost, PagedHost, Site, build_entity};

#[tokio::test]
async fn contains_matches_text_as_a_reader_sees_it() {
    for (body, phrase, expected_count) in [
        ("Try Ac**me** [Cloud](/a), or ACME\ncloud.", "acme cloud", 2),
        ("Acme<br>Cloud, Acme&nbsp; Cloud, &#65;cme Clo\u{ad}ud", "Acme Cloud", 3),
        ("It’s “new” – wait…", "it's \"new\" - wait...", 1),
        ("Wait...", "wait.", 1),
        ("Straße ΟΔΟΣ İzmir", "STRASSE οδος izmir", 1),
        ("Run `cargo test`.\n\n```sh\nrun cargo test\n```", "run cargo test", 2),
        ("Use <code>a &lt; b</code>", "use a < b", 1),
        ("![A rye loaf](/a.png)", "rye loaf", 1),
        ("See https://acme.example/a now", "see https://acme.example", 1),
        ("[Text](/acme) <!-- acme --> {{< acme >}} <b class=acme>a</b>", "acme", 0),
        ("Acme\n\nCloud, Acme ![](/a.png) Cloud", "acme cloud", 0),
        (&format!("{} Acme", ">".repeat(200)), "acme", 1),
    ] {
        let site = Site::with_revisions([build_entity(1, "page", "/1").field("body", body)]);
        let result = site.list(json!({"contains": phrase})).await.json();
        assert_eq!(result["items"][0]["matches"].as_u64().unwrap_or(0), expected_count, "{body}");
    }
    let invisible = Site::with_revisions([]).list(json!({"contains": "\u{200b}"})).await;
    assert!(invisible.error().contains("only invisible characters"));
}

#[tokio::test]
async fn contains_reads_every_field_and_names_the_first_match() {
    let text = json!([
        {"type": "text", "text": "Fami"},
        {"type": "text", "text": "lies", "marks": [{"type": "code"}]},
    ]);
    let notes = json!({"type": "doc", "content": [{"type": "paragraph", "content": text}]});
    let mut titled = build_entity(4, "event", "/4").field("venue", "Families’ hall");
    titled.title = "For families".into();
    let site = Site::with_revisions([
        build_entity(1, "event", "/1").field("audience", "Families"),
        build_entity(2, "article", "/2").json_field("notes", &notes),
        build_entity(3, "article", "/3")
            .json_field("body", &json!([{"type": "card", "value": {"caption": "All families"}}])),
        titled,
    ]);
    let result = site.list(json!({"contains": "families"})).await.json();
    let rows = result["items"].as_array().unwrap().iter();
    let rows = rows.map(|row| json!([row["field"], row["matches"], row["snippet"]]));
    let expected = [
        json!(["audience", 1, "Families"]),
        json!(["notes", 1, "Families"]),
        json!(["body/0/caption", 1, "All families"]),
        json!(["title", 2, "For families"]),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}

#[tokio::test]
async fn contains_snippet_has_whole_words_around_the_match() {
    let body = format!("{}**Rye** bread{}", "Größe… ".repeat(40), " afterwards".repeat(40));
    let site = Site::with_revisions([build_entity(1, "page", "/1").field("body", body)]);
    let result = site.list(json!({"contains": "rye bread"})).await.json();
    let expected = format!("…{}Rye bread{}…", "Größe… ".repeat(5), " afterwards".repeat(5));
    assert_eq!(result["items"][0]["snippet"], expected);
}

#[tokio::test]
async fn contains_reveals_no_value_that_is_named_like_a_secret() {
    let site = Site::with_revisions([
        build_entity(1, "article", "/1").field("seo", r#"{"api_key": "key-123"}"#),
        build_entity(2, "page", "/2").field("password", "key-123"),
        build_entity(3, "page", "/3").field("body", r#"A sample: {"token": "key-123"}"#),
        build_entity(4, "page", "/4").field("body", r#"{"token": "key-123"}"#),
    ]);
    let result = site.list(json!({"contains": "key-"})).await.json();
    let expected =
        json!({"id": "3", "path": "/3", "title": "Title", "matches": 1, "field": "body"});
    assert_eq!(result["items"], json!([expected]));
}

/// A built-in format under another name, whose values are therefore always parsed.
struct Renamed<F>(F);

impl<F: RichTextFormat> RichTextFormat for Renamed<F> {
    fn read_segments(&self, source: &str) -> Result<Vec<Segment>, SegmentError> {
        self.0.read_segments(source)
    }

    fn write_segments(&self, source: &str, changed: &[Segment]) -> Result<String, SegmentError> {
        self.0.write_segments(source, changed)
    }
}

#[tokio::test]
async fn contains_prefilter_changes_no_result_for_random_markup() {
    let letters = ["a", "b", "A", "ß", "s", "É"];
    let markup = [
        "*",
        "**",
        "_",
        "~~",
        "`",
        "``",
        "[",
        "](/x)",
        "][]",
        "![",
        "<b>",
        "</b>",
        "<code>",
        "</code>",
        "<span\nid=x>",
        "</span>",
        "<!--x-->",
        "<wbr>",
        "&#97;",
        "&amp;",
        "&shy;",
        "\u{ad}",
        "\\",
        " ",
        "\n",
        "\n\n",
        "> ",
        "|",
        "{{ x }}",
        "\0",
        "<p>",
        "</p>",
        "</i>",
    ];
    let mut rng = fastrand::Rng::with_seed(21);
    let mut host = ListHost::new((0..1_000).map(|id| {
        let fragments = (0..rng.usize(2..12))
            .map(|_| if rng.bool() { rng.choice(letters) } else { rng.choice(markup) }.unwrap());
        let source = String::from_iter(fragments);
        build_entity(id, "page", "/").field("markdown", &source).field("html", source)
    }));
    let mut build_site = |fields: [Field; 2]| {
        host.schema = Schema::new([ContentType::new("page", fields)]);
        Site::new(host.clone())
    };
    let filtered = build_site([
        Field::rich_text("markdown", Markdown::new()),
        Field::rich_text("html", Html::new()),
    ]);
    let unfiltered = build_site([
        Field::rich_text("markdown", Renamed(Markdown::new())),
        Field::rich_text("html", Renamed(Html::new())),
    ]);
    for phrase in ["ab", "aa", "ssa", "éa", "bs", "a b"] {
        let expected = unfiltered.list(json!({"contains": phrase})).await.json();
        assert_ne!(expected["total"], 0, "{phrase}");
        assert_eq!(filtered.list(json!({"contains": phrase})).await.json(), expected, "{phrase}");
    }
}

/// Prints its timings with `--nocapture`.
#[tokio::test]
#[ignore = "takes several seconds in a debug build"]
async fn contains_counts_exactly_on_5000_pages() {
    let paragraph = "The **mill** lends [ladders](/tools) for a week, and it’s _free_ to join. ";
    let body = format!("## Hours\n\n{}\n\n", paragraph.repeat(4)).repeat(10);
    let inner = ListHost::new((0..5_000).map(|id| {
        let suffix = if id % 50 == 0 { "Try Acme **Cloud**." } else { "" };
        build_entity(id, "page", &format!("/{id}")).field("body", format!("{body}{suffix}"))
    }));
    let site = Site::new(PagedHost { inner, page_size: 500, ignores_cursor: false });
    for (phrase, expected_total) in [("acme cloud", 100), ("ladders", 5_000)] {
        let start = std::time::Instant::now();
        assert_eq!(site.list(json!({"contains": phrase})).await.json()["total"], expected_total);
        println!("`{phrase}` in pages of {} bytes: {:?}", body.len(), start.elapsed());
    }
}

#[tokio::test]
async fn contains_snippet_has_no_part_of_a_long_word() {
    let body = format!("Use sk-{} here", "x".repeat(400));
    let site = Site::with_revisions([build_entity(1, "page", "/1").field("body", body)]);
    assert_eq!(site.list(json!({"contains": "sk-"})).await.json()["items"][0]["snippet"], "Use…");
}
