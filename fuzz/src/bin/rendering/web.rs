//! Page parsing: external pages for brand research, and the site's own for content checks.

use std::sync::LazyLock;

use serde_json::json;
use site_agent_fuzz::run::Run;
use site_agent_tools::Fetched;
use site_agent_tools::cms::{Document, Entity, Format, Status};

/// The same text is served as the pages, the stylesheet and the sitemap.
pub async fn check_brand_research(text: &str) {
    static RUN: LazyLock<Run> = LazyLock::new(Run::new);
    let response = Fetched { status: 200, headers: Vec::new(), body: text.into() };
    let urls = ["", "about", "a.css", "robots.txt", "map.xml"];
    RUN.host.data().web =
        urls.map(|path| (format!("https://inn.test/{path}"), response.clone())).into();
    let brand = RUN.next().call("research_brand", json!({"url": "https://inn.test"})).await;

    let requests = std::mem::take(&mut RUN.host.data().requests);
    assert!(requests.len() <= 20);
    for url in requests.iter().map(|url| url::Url::parse(url).unwrap()) {
        let hosts = ["inn.test", "www.inn.test", "cdn.inn.test"];
        assert!(hosts.contains(&url.host_str().unwrap()), "{url}");
    }
    // The extracted theme is a valid proposal, except possibly for contrast.
    if let Ok(brand) = brand {
        let kit = json!({"owner": "inn", "theme": brand["theme"], "voice": "Warm"});
        let error = RUN.card("propose_theme_kit", kit).await.err();
        assert!(error.as_ref().is_none_or(|reason| reason.contains("contrast")), "{error:?}");
    }
}

pub fn check_page_body(text: &str) {
    for format in [Format::Markdown, Format::Html] {
        let mut page = Entity::new(1, "/", "A", Status::Published, 1).field("body", text);
        page.format = format;
        let document = Document::of(&page);
        assert!(document.headings.iter().all(|heading| document.text.contains(&heading.text)));
    }
}
