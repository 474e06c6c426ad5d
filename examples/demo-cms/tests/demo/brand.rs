//! The agent `brand`, with the real client and an official site on loopback.

use demo_cms::{Role, scripted};
use site_agent_core::{Agents, Ask, MemoryStore, RunStatus};
use site_agent_providers::outbound::Outbound;
use site_agent_tools::{authoring, cms};
use tiny_http::{Header, Response, Server};

use crate::open_sample_cms;

const HOME_HTML: &str =
    "<title>Library</title><link rel=stylesheet href=/a.css><img src=/logo.svg>";
const CSS: &str = ":root { --brand: #7c2d12 } h1 { font-family: Lora, serif }";

fn start_brand_site() -> String {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let body = if request.url() == "/a.css" { CSS } else { HOME_HTML };
            let html: Header = "content-type: text/html".parse().unwrap();
            request.respond(Response::from_string(body).with_header(html)).unwrap();
        }
    });
    url
}

#[tokio::test]
async fn theme_kit_from_an_allowed_host_applies_to_new_pages_after_approval() {
    let (host, _data_directory) = open_sample_cms().await;
    let outbound = Outbound::new().allow_network("127.0.0.1/32".parse().unwrap());
    let agents = Agents::builder(host.clone(), MemoryStore::new())
        .tools(cms::search())
        .tools(authoring::pages())
        .tools(authoring::brand(outbound));
    let site = demo_cms::site(&agents.provider(scripted()).build().unwrap()).await.unwrap();
    let ask_agent = |agent, text: String| site.ask(Role::Editor, Ask::new(text).agent(agent));
    let request = format!("Make a kit from {}", start_brand_site());
    let refused = ask_agent("brand", request.clone()).await.unwrap();
    assert!(refused.result.proposals.is_empty() && refused.answer.contains("not done"));

    let mut brand = site.agent(Role::Admin, "brand").await.unwrap();
    brand.form.web_hosts = vec!["127.0.0.1".into()];
    site.edit_agent(Role::Admin, &brand.id, brand.revision, brand.form).await.unwrap();
    let run = ask_agent("brand", request).await.unwrap();
    assert_eq!(run.status, RunStatus::NeedsApproval, "{}", run.answer);
    ask_agent("builder", "Build a page about owls".into()).await.unwrap();
    site.accept(Role::Editor, &run.result.proposals[0]).await.unwrap();
    ask_agent("builder", "Build a page about bats".into()).await.unwrap();

    for (path, has_new_kit) in [("/owls", false), ("/bats", true)] {
        let html = host.render_blocks(Role::Editor, path).await.unwrap();
        let parts = ["--colors-primary: #7c2d12", "--fonts-heading: \"Lora\""];
        assert_eq!(parts.map(|part| html.contains(part)), [has_new_kit; 2], "{path}");
    }
}
