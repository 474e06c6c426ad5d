//! Brand research, on a web that is held in memory.

use serde_json::{Value, json};
use site_agent_tools::Fetched;

use crate::run::Run;
use crate::{assert_contains, build_create_page};

const HOME: &str = r##"<!doctype html><title>The Inn</title><meta name=description content="Rooms by the sea">
<link rel=stylesheet href="https://cdn.inn.test/site.css"><link rel=stylesheet href="https://other.test/a.css">
<link rel=stylesheet href="https://fonts.googleapis.com/css2?family=Fira+Code:wght@400"><link rel=icon href=/icon.png>
<script>document.write("<a href='/brand-in-script'>")</script><style>h1, h2 { font: 700 2rem/1.1 Playfair Display, serif }</style>
<header><img class=Logo src="/img/inn.svg"><nav><a href="/rooms#top">Rooms</a> <a href="/about.pdf">About</a></nav></header>
<a href="https://other.test/brand">Brand</a> <a href="https://cdn.inn.test/brand">Brand</a> <a href="/terms">Terms</a>"##;

const CSS: &str = r#"/* a */ :root { --brand: hsl(210 100% 40%); --ink: #222; --font: "Source Sans 3", sans-serif }
@media (prefers-color-scheme: dark) { body { background: black } }
body { color: var(--ink); background: url(a.png) rgb(255, 253, 247) !important; font-family: var(--font) }
.icon { font-family: "Font Awesome 6"; color: rgba(0, 255, 0, .5) } .sale { color: tomato } .tag { border-color: #FF6347 }"#;

fn serve_response(run: &Run, url: &str, status: u16, header: (&str, &str), body: &str) {
    let headers = vec![(header.0.to_owned(), header.1.to_owned())];
    run.host.data().web.insert(url.into(), Fetched { status, headers, body: body.into() });
}

fn serve_html(run: &Run, url: &str, body: &str) {
    serve_response(run, url, 200, ("Content-Type", "text/html; charset=utf-8"), body);
}

async fn research_brand(run: &Run) -> Result<Value, String> {
    run.host.data().requests.clear();
    run.call("research_brand", json!({"url": "https://inn.test"})).await
}

#[tokio::test]
async fn research_brand_extracts_kit_from_linked_pages_and_proposal_needs_approval() {
    let run = Run::new();
    serve_response(&run, "https://inn.test/", 301, ("Location", "https://www.inn.test/"), "");
    serve_html(&run, "https://www.inn.test/", HOME);
    serve_html(&run, "https://cdn.inn.test/site.css", CSS);
    serve_html(
        &run,
        "https://www.inn.test/robots.txt",
        "User-agent: *\r\nSITEMAP: https://www.inn.test/map.xml\r\n",
    );
    serve_html(
        &run,
        "https://www.inn.test/map.xml",
        "<urlset><url><loc><![CDATA[https://www.inn.test/press]]></loc></url></urlset>",
    );
    serve_html(&run, "https://www.inn.test/press", "<title>Press</title>");
    serve_response(
        &run,
        "https://www.inn.test/rooms",
        302,
        ("location", "https://cdn.inn.test/rooms"),
        "",
    );
    serve_html(&run, "https://www.inn.test/our-brand", "<title>Brand</title>");
    run.host.data().search_hits =
        vec!["https://www.inn.test/our-brand".into(), "https://other.test/logo".into()];

    let result = research_brand(&run).await.unwrap();
    let colors = json!({"background": "#fffdf7", "text": "#222222", "primary": "#0066cc", "accent": "#ff6347"});
    let fonts = json!({"heading": "Playfair Display", "body": "Source Sans 3"});
    assert_eq!(result["theme"], json!({"colors": colors, "fonts": fonts}));
    assert_eq!(
        (&result["logo"], &result["other_fonts"]),
        (&json!("https://www.inn.test/img/inn.svg"), &json!(["Fira Code"]))
    );
    assert_eq!(result["pages_read"], json!(["/", "/our-brand", "/press"]));
    assert_contains(&result["not_read"].to_string(), "/rooms: it leads off the site");
    let requests = run.host.data().requests.join(" ").replace("https://www.inn.test", "");
    assert_eq!(
        requests,
        "https://inn.test/ / /robots.txt /map.xml /our-brand /press /rooms https://cdn.inn.test/site.css"
    );

    let kit = json!({"owner": "inn", "theme": result["theme"], "logo": result["logo"], "source": result["source"]});
    let preview = run.card("propose_theme_kit", kit.clone()).await.unwrap();
    assert!(
        preview
            .changes
            .iter()
            .any(|change| change.field == "colors.primary" && change.before == "#aa0000")
    );
    assert_eq!(run.host.data().kits.len(), 1);
    let accept = || run.call_as(None, Some(&preview), "propose_theme_kit", kit.clone());
    assert_eq!(accept().await.unwrap()["version"], "2");
    assert_eq!(json!(run.host.data().kits[1].theme), result["theme"]);
    assert_contains(&accept().await.unwrap_err(), "approved meanwhile");

    let unlisted_logo = json!({"owner": "inn", "theme": {}, "logo": "https://other.test/a.png"});
    assert_contains(
        &run.card("propose_theme_kit", unlisted_logo).await.unwrap_err(),
        "not listed `other.test`",
    );
}

#[tokio::test]
async fn research_brand_reports_challenges_and_does_not_follow_unlisted_redirects() {
    let run = Run::new();
    let html = ("content-type", "text/html");
    for (status, header, body, expected) in [
        (403, ("cf-mitigated", "challenge"), "", "a challenge"),
        (200, html, "<title>Just a moment...</title>", "a challenge"),
        (302, ("location", "https://other.test/"), "", "has not listed `other.test`"),
        (
            200,
            html,
            "<meta http-equiv=Refresh content='0; URL=https://other.test/'>",
            "has not listed",
        ),
        (302, ("location", "http://inn.test/"), "", "from https to http"),
        (302, ("location", "/"), "", "more than 5 times"),
        (500, html, "", "the status 500"),
        (200, ("content-type", "application/pdf"), "", "not a web page"),
    ] {
        serve_response(&run, "https://inn.test/", status, header, body);
        assert_contains(&research_brand(&run).await.unwrap_err(), expected);
        assert!(run.host.data().requests.iter().all(|url| url == "https://inn.test/"));
    }
}

#[tokio::test]
async fn research_brand_bounds_request_count_on_large_site() {
    let run = Run::new();
    let links = (0..5_000).map(|index| {
        format!("<a href=/about/{index}>a</a><link rel=stylesheet href=/{index}.css>")
    });
    let css = format!(
        "<style>:root {{ --a: var(--a) var(--a) }} a {{ color: var(--a) }} {}</style>",
        "{".repeat(9_000)
    );
    serve_html(&run, "https://inn.test/", &(css + &String::from_iter(links)));
    assert_eq!(research_brand(&run).await.unwrap()["theme"], json!({}));
    assert_eq!(run.host.data().requests.len(), 1 + 1 + 3 + 6);
}

#[tokio::test]
async fn research_brand_and_page_building_are_exclusive_within_a_run() {
    let run = Run::new();
    serve_html(&run, "https://inn.test/", HOME);
    run.apply(json!([build_create_page("a")])).await;
    assert_contains(&research_brand(&run).await.unwrap_err(), "never both");
    assert!(run.host.data().requests.is_empty());
    research_brand(run.next()).await.unwrap();
    assert_contains(
        &run.preview(&json!([build_create_page("b")])).await.unwrap_err(),
        "never both",
    );
}

/// At this size, a copy of the base for each URL would take gigabytes.
#[tokio::test]
async fn research_brand_ignores_oversized_base_url() {
    let run = Run::new();
    let base = format!("<base href=/{}/>", "x".repeat(500_000));
    serve_html(
        &run,
        "https://inn.test/",
        &(base + &"<link rel=stylesheet href=a.css>".repeat(15_000)),
    );
    serve_html(&run, "https://inn.test/a.css", "\u{feff}body { color: navy }");
    assert_eq!(research_brand(&run).await.unwrap()["theme"]["colors"]["text"], "#000080");
}

#[tokio::test]
async fn research_brand_limits_redirects_to_5_and_requests_to_20() {
    let run = Run::new();
    let serve_redirects = |prefix: &str, count| {
        for hop in 0..count {
            let url = format!("https://inn.test/{prefix}{}", "x".repeat(hop));
            serve_response(&run, &url, 302, ("location", &format!("{url}x")), "");
        }
    };
    serve_redirects("", 5);
    serve_html(&run, "https://inn.test/xxxxx", "<a href=/about><a href=/brand><a href=/press>");
    ["about", "brand", "press"].into_iter().for_each(|path| serve_redirects(path, 5));
    assert_contains(
        &research_brand(&run).await.unwrap()["not_read"].to_string(),
        "limit of 20 requests",
    );
    assert_eq!(run.host.data().requests.len(), 20);
    serve_redirects("", 6);
    assert_contains(&research_brand(&run).await.unwrap_err(), "more than 5 times");
}

#[tokio::test]
async fn research_brand_truncates_responses_at_1_mib_and_reports_it() {
    const END: &str = "*/ h1 { font-family: Late }";
    let run = Run::new();
    serve_html(&run, "https://inn.test/", "<link rel=stylesheet href=/a.css>");
    for (bytes, is_complete) in [((1 << 20) - 1, true), (20 << 20, false)] {
        let start = "body { font-family: Early } /*";
        let css = [start, &" ".repeat(bytes - start.len() - END.len()), END].concat();
        serve_html(&run, "https://inn.test/a.css", &css);
        let result = research_brand(&run).await.unwrap();
        let fonts = &result["theme"]["fonts"];
        assert_eq!((&fonts["body"], fonts["heading"] == "Late"), (&json!("Early"), is_complete));
        assert_eq!(
            result["not_read"].to_string().contains("a.css: all but"),
            !is_complete,
            "{result}"
        );
    }
}
