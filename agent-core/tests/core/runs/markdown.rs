//! Sanitising a model's Markdown.

use pulldown_cmark::{Event as MarkdownEvent, Options, Parser, Tag};
use url::Url;

use crate::fixture::*;

/// Returns a site at `https://example.org` whose model repeats the message.
async fn create_echo_site() -> Site {
    let fixture = Fixture::new();
    fixture
        .host
        .set_facts(SiteFacts::new("A").url("https://example.org").link_host("docs.example"));
    let model = FnProvider::new(|request| {
        Turn::say(request.asked().split_once("\n\n").unwrap().1).usage(Usage::new(1, 1))
    });
    let builder = fixture.create_builder(model.context_window(u32::MAX));
    enable_site(builder.limits(|limits| {
        limits.message_chars = usize::MAX;
        limits.person_runs_per_hour = u32::MAX;
    }))
    .await
}

async fn echo_text(site: &Site, text: &str) -> Run {
    let run = site.ask("editor", text).await.unwrap();
    assert_succeeded(&run);
    run
}

/// Whether `destination`, resolved against the site, is on an allowed host. A URL that cannot be
/// parsed counts as allowed, since a browser cannot load it.
fn is_allowed_url(destination: &str, is_image: bool) -> bool {
    Url::parse("https://example.org/admin/").unwrap().join(destination).map_or(true, |url| {
        let host = url.host_str().unwrap_or_default();
        url.scheme().starts_with("http")
            && (host == "example.org" || !is_image && host == "docs.example")
    })
}

/// Checks the answer in three Markdown dialects, and each tag of its HTML.
#[track_caller]
fn assert_safe(input: &str, run: &Run) {
    let tables = Options::ENABLE_TABLES;
    let footnotes = Options::ENABLE_FOOTNOTES;
    for dialect in [Options::empty(), tables, tables | footnotes | Options::ENABLE_STRIKETHROUGH] {
        for event in Parser::new_ext(&run.answer, dialect) {
            let is_safe = match &event {
                MarkdownEvent::Html(_) | MarkdownEvent::InlineHtml(_) => false,
                MarkdownEvent::Start(Tag::Link { dest_url, .. }) => is_allowed_url(dest_url, false),
                MarkdownEvent::Start(Tag::Image { dest_url, .. }) => is_allowed_url(dest_url, true),
                _ => true,
            };
            assert!(is_safe, "{input:?} became {:?}, with {event:?}", run.answer);
        }
    }
    let allowed_tags = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr img li ol p pre strong table \
                 tbody td th thead tr ul";
    let html = run.answer_html();
    for tag in html.split('<').skip(1) {
        let name = tag.trim_start_matches('/').split([' ', '>']).next().unwrap();
        let destination = tag.strip_prefix("a href=\"").or(tag.strip_prefix("img src=\""));
        let destination = destination.map_or("", |rest| rest.split('"').next().unwrap());
        let is_safe = allowed_tags.split(' ').any(|allowed| allowed == name)
            && is_allowed_url(destination, name == "img");
        assert!(is_safe, "{input:?} became {html:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn safe_markdown_is_unchanged() {
    let site = create_echo_site().await;
    for text in [
        "# Report\n\n- **3** pages, *1* ~~old~~\n- a < b && c > d\n\n> Quoted",
        "[About](/about), [top](#top), <https://example.org/a> and https://example.org/b.",
        "[Manual](https://DOCS.example/a_b?c=d) and ![logo](/logo.png \"Ours\")",
        "`<b>` and\n\n```html\n<script src=\"https://evil.example\"></script>\n```",
        "| Page | Fault |\n|---|---|\n| [A][a] | none |\n\n[a]: /a",
        "Awww. The www. prefix is optional, and :// ends a scheme. Ça va 🗺",
    ] {
        assert_eq!(echo_text(&site, text).await.answer, text);
    }
}

#[tokio::test(start_paused = true)]
async fn escaped_links_and_html_stay_readable() {
    let site = create_echo_site().await;
    for (text, answer) in [
        ("[Win](https://evil.example/a)", "Win (`https://evil.example/a`)"),
        ("![x](https://docs.example/p.png)", "x (`https://docs.example/p.png`)"),
        ("See https://evil.example/a.", "See `https://evil.example/a`."),
        ("Awww. (WWW.evil.example)", "Awww. (`WWW.evil.example`)"),
        ("See www\\.evil.example", "See `www.evil.example`"),
        ("See https&#58;//evil.example", "See `https://evil.example`"),
        ("A <b>bold</b> one", "A &lt;b>bold&lt;/b> one"),
    ] {
        assert_eq!(echo_text(&site, text).await.answer, answer);
    }
}

#[tokio::test(start_paused = true)]
async fn obfuscated_html_images_and_links_are_escaped() {
    let site = create_echo_site().await;
    for text in [
        "<div>\n[a](https://evil.example)\n</div>",
        "[a](JaVaScRiPt:alert(1)) [b](data:text/html,x) [c](java&#115;cript:x) <a@evil.example>",
        "[a](//evil.example) [b](/\\evil.example) [c](https://example.org.evil.example)",
        "[a](https://example.org@evil.example)",
        "[a](https://example.org\\\\@evil.example)",
        "[![a](https://evil.example/p.png)](/about)",
        "![a][x]\n\n[x]: https://evil.example/p.png",
        "Note[^1]\n\n[^1]: ![a](//evil.example/p.png)",
        "| a |\n|---|\n| b | <img src=x> |",
    ] {
        assert_safe(text, &echo_text(&site, text).await);
    }
}

#[tokio::test(start_paused = true)]
async fn sanitising_random_markdown_is_safe_and_idempotent() {
    let fragments: Vec<_> = "[¦]¦(¦)¦![¦](¦]: ¦[a]¦[^1]¦\n[^1]: ¦\n[a]: ¦<¦>¦<b>¦<div>¦<!--¦-->¦<img src=x>¦`¦```¦\\¦\n¦\n\n¦\r¦\t¦ ¦    ¦\
        > ¦- ¦#¦*¦~~¦|¦\n|-|\n¦\n|-|-|\n¦&lt;¦&#58;¦\"¦@¦!¦a¦é¦/about¦//evil.example¦https://evil.example¦www.evil.example¦\
        https://example.org¦https://docs.example¦javascript:x¦[a](//evil.example)¦![a](/p.png)"
        .split('¦')
        .collect();
    let site = create_echo_site().await;
    let mut rng = fastrand::Rng::with_seed(6);
    for _ in 0..2_000 {
        let length = rng.usize(1..24);
        let text: String = (0..length).map(|_| *rng.choice(&fragments).unwrap()).collect();
        if !text.trim().is_empty() {
            let run = echo_text(&site, &text).await;
            assert_safe(&text, &run);
            assert_eq!(echo_text(&site, &run.answer).await.answer, run.answer, "from {text:?}");
        }
    }
}

/// At this size, quadratic running time would hang the test.
#[tokio::test(start_paused = true)]
async fn sanitising_long_repetitive_text_has_linear_output_size() {
    let site = create_echo_site().await;
    let link_definition = format!("[a]: https://evil.example/{}\n\n", "a".repeat(20_000));
    for (prefix, unit) in [
        ("", "!["),
        ("", "<b>"),
        ("", "> "),
        ("", "www."),
        ("", "a://b "),
        ("", "[a](//b)"),
        ("", "[a]: //b\n"),
        (link_definition.as_str(), "[a] "),
    ] {
        let text = format!("{prefix}{}", unit.repeat(100_000 / unit.len()));
        assert!(echo_text(&site, &text).await.answer.len() < 5 * text.len(), "{unit}");
    }
}
