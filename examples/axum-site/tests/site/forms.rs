//! The demo admin's forms, submitted after what they show has changed.

use std::collections::BTreeMap;

use demo_cms::{Cms, Role};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::server::{Server, read_until};

type Fields = BTreeMap<String, String>;

struct Fixture {
    server: Server,
    cms: Cms,
    _data_directory: TempDir,
}

impl Fixture {
    async fn start() -> Self {
        let data_directory = tempdir().unwrap();
        let server = Server::start(data_directory.path(), &[]).await;
        let cms = Cms::open(data_directory.path()).await.unwrap();
        Self { server, cms, _data_directory: data_directory }
    }

    async fn get_html(&self, path: &str) -> String {
        let response = self.server.build_request(&format!("GET {path}")).send().await.unwrap();
        response.error_for_status().unwrap().text().await.unwrap()
    }

    /// Returns the status and the HTML, after any redirect.
    async fn post_form(&self, path: &str, fields: &Fields) -> (u16, String) {
        let mut encoder = reqwest::Url::parse(&self.server.url).unwrap();
        encoder.query_pairs_mut().extend_pairs(fields);
        let request = self.server.build_anonymous_request(&format!("POST {path}"));
        let request = request
            .bearer_auth(&self.server.token)
            .header("sec-fetch-site", "same-origin")
            .body(encoder.query().unwrap().to_owned());
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    /// Saves revision 2 of `/van` as the admin.
    async fn edit_draft(&self, title: &str) {
        let arguments =
            json!({"id": "/van", "revision": "1", "edits": [{"field": "title", "replace": title}]});
        self.call_and_accept(Role::Admin, "update_entity", arguments).await;
    }

    /// Calls `tool` through MCP. The imported draft `/van` may hold a person's work, so the call
    /// becomes a proposal, which `role` then accepts.
    async fn call_and_accept(&self, role: Role, tool: &str, arguments: serde_json::Value) {
        let token = self.cms.issue_token(role).await.unwrap();
        let send = async |route: &str, body: serde_json::Value| {
            let request = self.server.build_anonymous_request(route).bearer_auth(&token);
            let request = request
                .header("content-type", "application/json")
                .header("accept", "application/json, text/event-stream");
            let response = request.body(body.to_string()).send().await.unwrap();
            response.error_for_status().unwrap().text().await.unwrap()
        };
        let params = json!({"name": tool, "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let response = send("POST /mcp", call).await;
        let (_, rest) = response.split_once("It is proposal ").expect(&response);
        let (id, _) = rest.split_once(' ').unwrap();
        send(&format!("POST /api/agent-proposals/{id}/accept"), json!({})).await;
    }

    async fn get_published_title(&self) -> Option<String> {
        self.cms.get_page(Role::Viewer, "/van").await.ok().map(|page| page.summary.title)
    }

    async fn get_setting(&self, key: &str) -> serde_json::Value {
        let settings = self.cms.get_settings(Role::Admin).await.unwrap();
        settings.into_iter().find(|setting| setting.key == key).unwrap().value
    }
}

/// The fields that a browser would submit for the first form in `html`.
fn parse_form(html: &str) -> Fields {
    let (_, form) = html.split_once("<form").unwrap();
    let (form, _) = form.split_once("</form>").unwrap();
    let mut fields = Fields::new();
    for tag in form.split('<') {
        let get_attribute = |name: &str| {
            let (_, rest) = tag.split_once(&format!(" {name}=\""))?;
            Some(rest.split('"').next()?.replace("&quot;", "\"").replace("&#x2f;", "/"))
        };
        let checkbox_value = tag.contains(" checked").then(|| "on".to_owned());
        fields.extend(get_attribute("name").zip(get_attribute("value").or(checkbox_value)));
    }
    fields
}

#[tokio::test]
async fn publish_form_refuses_a_revision_newer_than_the_one_read() {
    let fixture = Fixture::start().await;
    let stale_form = parse_form(&fixture.get_html("/cms/page?id=/van").await);
    fixture.edit_draft("Unread title").await;

    let (status, html) = fixture.post_form("/cms/publish", &stale_form).await;
    assert_eq!(status, 409);
    assert!(html.contains("you approved revision 1") && html.contains("newest is revision 2"));
    assert!(html.contains("<h1>Unread title</h1>"), "{html}");
    assert_eq!(fixture.get_published_title().await, None);

    assert_eq!(fixture.post_form("/cms/publish", &parse_form(&html)).await.0, 200);
    assert_eq!(fixture.get_published_title().await.as_deref(), Some("Unread title"));
}

#[tokio::test]
async fn settings_form_keeps_an_applied_proposal_and_the_typed_values() {
    let fixture = Fixture::start().await;
    let mut stale_form = parse_form(&fixture.get_html("/cms/settings").await);
    stale_form.insert("site_name".into(), "Typed name".into());
    let initial_name = fixture.get_setting("site_name").await;
    read_until(
        &mut fixture.server.send_chat("Change the tagline to Applied").await,
        "RUN_FINISHED",
    )
    .await;
    let inbox = fixture.server.send_json("GET /api/agent-proposals", json!(null)).await;
    let proposal_id = inbox["items"][0]["id"].as_str().unwrap();
    let route = format!("POST /api/agent-proposals/{proposal_id}/accept");
    assert_eq!(fixture.server.send_json(&route, json!(null)).await["status"], "applied");

    let (status, html) = fixture.post_form("/cms/settings", &stale_form).await;
    assert_eq!(status, 409);
    assert!(html.contains("the settings were changed after you opened this form"), "{html}");
    assert!(html.contains("Changed meanwhile to “Applied”"), "{html}");
    assert_eq!(fixture.get_setting("site_name").await, initial_name);

    assert_eq!(fixture.post_form("/cms/settings", &parse_form(&html)).await.0, 200);
    assert_eq!(fixture.get_setting("site_name").await, "Typed name");
    assert_eq!(fixture.get_setting("tagline").await, "Applied");
}

#[tokio::test]
async fn settings_form_shows_both_values_of_a_field_that_two_people_changed() {
    let fixture = Fixture::start().await;
    let mut stale_form = parse_form(&fixture.get_html("/cms/settings").await);
    stale_form.insert("tagline".into(), "Mine".into());
    fixture.cms.set_setting(Role::Manager, "tagline", "Theirs").await.unwrap();
    fixture.cms.set_setting(Role::Manager, "consent_banner", true).await.unwrap();

    let (status, html) = fixture.post_form("/cms/settings", &stale_form).await;
    assert_eq!(status, 409);
    assert!(html.contains("Changed meanwhile to “Theirs”"), "{html}");
    assert_eq!(parse_form(&html)["tagline"], "Mine");
    assert_eq!(parse_form(&html)["consent_banner"], "on");
}

#[tokio::test]
async fn settings_form_with_an_invalid_value_saves_nothing_and_keeps_the_typed_values() {
    let fixture = Fixture::start().await;
    let mut form = parse_form(&fixture.get_html("/cms/settings").await);
    form.insert("brand_voice".into(), "Typed voice".into());
    form.insert("site_name".into(), String::new());

    let (status, html) = fixture.post_form("/cms/settings", &form).await;
    assert_eq!(status, 400);
    assert!(html.contains("takes one line of 1 to 80 characters"), "{html}");
    assert_eq!(parse_form(&html), form);
    assert_ne!(fixture.get_setting("brand_voice").await, "Typed voice");
}

#[tokio::test]
async fn forms_without_a_revision_are_refused() {
    let fixture = Fixture::start().await;
    let publish_form = parse_form(&fixture.get_html("/cms/page?id=/van").await);
    let settings_form = Fields::from([("tagline".into(), "Typed".into())]);
    for (path, mut form) in [("/cms/publish", publish_form), ("/cms/settings", settings_form)] {
        form.remove("revision");
        let (status, html) = fixture.post_form(path, &form).await;
        assert_eq!(status, 400);
        assert!(html.contains("the form did not say which revision you had read"), "{html}");
    }
    assert_eq!(fixture.get_published_title().await, None);
    assert_ne!(fixture.get_setting("tagline").await, "Typed");
}

#[tokio::test]
async fn review_queue_names_the_author_and_the_submitter() {
    let fixture = Fixture::start().await;
    fixture.edit_draft("Van hire").await;
    fixture.call_and_accept(Role::Author, "submit_for_review", json!({"id": "/van"})).await;

    let html = fixture.get_html("/cms/pages?status=in_review").await;
    assert!(html.contains("Revision 2, written by Demo admin"), "{html}");
    assert!(html.contains("Submitted by Demo author"), "{html}");
    assert_eq!(parse_form(&html)["revision"], "2");
}

#[tokio::test]
async fn page_screen_shows_the_fields_of_an_event_and_the_blocks_of_an_article() {
    let fixture = Fixture::start().await;
    for (path, expected) in [
        ("/bird-box", "<dt>Where</dt><dd>Wrenfold village hall</dd>"),
        ("/choosing-a-saw", "<tr><td>Hacksaw</td><td>Metal</td>"),
    ] {
        let html = fixture.get_html(&format!("/cms/page?id={path}")).await;
        assert!(html.contains(expected), "{html}");
    }
}
