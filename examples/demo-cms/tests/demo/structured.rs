//! Events, articles and imported JSON documents.

use demo_cms::{Cms, Role, SITE, scripted};
use serde_json::{Value, json};
use site_agent_core::{Ask, MemoryStore, Run, Undone};
use site_agent_testkit::Script;
use site_agent_tools::cms::{Drafts, NewEntity, Search};
use site_agent_tools::{AgentProfile, Host, permission};
use tempfile::TempDir;

use crate::binary::DemoCli;
use crate::host::create_write;
use crate::{create_directory, open_sample_cms, open_sample_site};

/// Its keys are not sorted, and its numbers would not survive a round trip through `f64`.
const WAGTAIL_BODY: &str = r#"[
  {"value": {"size": "h3", "heading_text": "Rye"}, "type": "heading_block", "id": "a"},
  {"type": "paragraph_block", "value": "<p>See <a linktype=\"page\" id=\"1\">the mill</a>.</p><embed embedtype=\"media\" url=\"https://video.example/1\"/>", "id": "b"},
  {"type": "typed_table_block", "value": {"columns": [{"type": "numeric", "heading": "Heat"}, {"type": "rich_text", "heading": "Time"}], "rows": [{"values": [350.0, "<p>45min</p>"]}]}, "id": "c"},
  {"type": "map", "value": {"zoom": 12345678901234567890123, "scale": 1.50}, "id": "d"}
]"#;
const RUSTANGO_BODY: &str = r#"[{"type": "columns", "id": "a", "value": {"left": [{"type": "paragraph", "id": "b", "value": {"body": "Bake *45min*."}}]}}, {"type": "raw_html", "id": "c", "value": {"html": "<b>Hot</b>"}}]"#;
const EDITOR_JS_BODY: &str = r#"{"time": 1, "blocks": [{"type": "list", "data": {"style": "ordered", "items": ["Bake <b>45min</b>"]}}]}"#;
const PROSEMIRROR_BODY: &str = r#"{"type":"doc","content":[{"type":"paragraph","content":[{"type":"text","marks":[{"type":"strong"}],"text":"45min"},{"type":"text","text":" <now>"}]}]}"#;

fn create_document_directory(format: &str, body: &str) -> TempDir {
    let text = format!(r#"{{"title": "Loaf", "format": "{format}", "body": {body}}}"#);
    create_directory(&[("loaf.json", &text)])
}

/// Imports one document as `/loaf`. The returned directory must outlive the CMS.
async fn import_document(format: &str, body: &str) -> (Cms, TempDir) {
    let data_directory = create_directory(&[]);
    let files = create_document_directory(format, body);
    (Cms::import(data_directory.path(), files.path()).await.unwrap().0, data_directory)
}

async fn call_tool(cms: &Cms, tool: &str, arguments: Value) -> Run {
    let script = Script::new().call(tool, arguments).say("Done.");
    let agents = demo_cms::builder(cms.clone(), MemoryStore::new()).provider(script);
    let site = demo_cms::site(&agents.build().unwrap()).await.unwrap();
    site.ask(Role::Editor, Ask::new("Edit it")).await.unwrap()
}

async fn serve_html(cms: &Cms, path: &str) -> String {
    cms.serve_page(path, None).await.unwrap().unwrap()
}

#[tokio::test]
async fn update_entity_changes_one_text_and_inserts_a_block_in_each_format() {
    let prosemirror_node =
        json!({"type": "paragraph", "content": [{"type": "text", "text": "Cool"}]});
    for (format, body, expected_kind, block, expected_html) in [
        (
            "stream_field",
            WAGTAIL_BODY,
            "article",
            json!({"markdown": "Cool"}),
            "<td><p>50min</p></td>",
        ),
        (
            "stream_field",
            RUSTANGO_BODY,
            "stream_field_page",
            json!({"type": "paragraph", "value": {"body": "Cool"}}),
            "<em>50min</em>",
        ),
        (
            "editorjs",
            EDITOR_JS_BODY,
            "editorjs_page",
            json!({"type": "paragraph", "data": {"text": "Cool"}}),
            "<ol><li>Bake <b>50min</b></li></ol>",
        ),
        (
            "prosemirror",
            PROSEMIRROR_BODY,
            "prosemirror_page",
            prosemirror_node,
            "<strong>50min</strong> &lt;now&gt;",
        ),
    ] {
        let (cms, _data_directory) = import_document(format, body).await;
        let edits = json!([{"find": "45min", "replace": "50min"}]);
        let arguments = json!({"id": "/loaf", "revision": "1", "edits": edits});
        let run = call_tool(&cms, "update_entity", arguments).await;
        let page = cms.get_page(Role::Editor, "/loaf").await.unwrap();
        assert_eq!(page.summary.kind, expected_kind);
        assert_eq!(page.body, body.replace("45min", "50min"), "{:?}", run.result.not_done);

        let edits = json!([{"op": "insert", "value": block}]);
        let arguments = json!({"id": "/loaf", "revision": "2", "edits": edits});
        let run = call_tool(&cms, "update_entity", arguments).await;
        assert_eq!(run.result.drafts.len(), 1, "{:?}", run.result.not_done);
        assert!(!serve_html(&cms, "/loaf").await.contains("50min"));
        cms.approve(Role::Editor, "/loaf").await.unwrap();
        let html = serve_html(&cms, "/loaf").await;
        assert!(html.contains(expected_html) && html.contains("<p>Cool</p>"), "{html}");
        assert_eq!(cms.search(&SITE.into(), "cool", 5).await.unwrap(), ["1"]);
    }
}

#[test]
fn show_command_prints_a_json_body_verbatim() {
    let files = create_document_directory("stream_field", &WAGTAIL_BODY.replace('\n', "\r\n"));
    let cli = DemoCli::new();
    let text =
        cli.run_for_text(&["--json", "--import", files.path().to_str().unwrap(), "show", "/loaf"]);
    assert!(text.contains(&format!("\"body\":{WAGTAIL_BODY},")), "{text}");
    assert_eq!(cli.run_for_json(&["show", "/loaf"])["body"][0]["id"], "a");
}

#[tokio::test]
async fn serve_page_resolves_wagtail_links_and_embeds() {
    let (cms, _data_directory) = import_document("stream_field", WAGTAIL_BODY).await;
    let html = serve_html(&cms, "/loaf").await;
    for expected in [
        "<h3>Rye</h3>",
        "<a href=\"/by-id/1\">the mill</a>",
        "<a href=\"https://video.example/1\">",
    ] {
        assert!(html.contains(expected), "{expected}: {html}");
    }
    assert_eq!(serve_html(&cms, "/by-id/1").await, html);
    assert_eq!(cms.serve_page("/by-id/2", None).await.unwrap(), None);
}

#[tokio::test]
async fn serve_page_sanitizes_imported_html() {
    for (html, expected) in [
        ("<script>if (a<b) x()</script><style>p {}</style>Text", "Text"),
        ("<a href=\"java\tscript:x()\" onclick=\"x()\">Go</a>", "<a>Go</a>"),
        ("<img src=/a.png alt='\"' onerror=x()>", "<img src=\"/a.png\" alt=\"&quot;\">"),
        ("<form action=/cms/publish><button>Go</button></form>", "Go"),
        ("<svg><a href=data:,x>1</a></svg></main><b>&lt;i>", "<a>1</a><b>&lt;i&gt;</b>"),
    ] {
        let body = json!([{"type": "paragraph_block", "value": html}]).to_string();
        let (cms, _data_directory) = import_document("stream_field", &body).await;
        let served = serve_html(&cms, "/loaf").await;
        assert!(served.contains(&format!("</h1>\n<div>{expected}</div></main>")), "{served}");
    }
}

#[tokio::test]
async fn scripted_model_creates_an_event_that_keeps_its_fields_when_published() {
    let (cms, site, _data_directory) = open_sample_site(scripted()).await;
    let request = "Create an event called Hands on glue on 10 April 2027 at 14:00 at the Old \
        Forge & Co, tagged Community and repair.";
    let run = site.ask(Role::Editor, Ask::new(request)).await.unwrap();
    assert_eq!(run.result.drafts.len(), 1, "{}", run.answer);
    cms.approve(Role::Editor, "/hands-on-glue").await.unwrap();
    let page = cms.get_page(Role::Viewer, "/hands-on-glue").await.unwrap();
    let expected = json!({
        "starts": "2027-04-10T14:00:00+00:00",
        "venue": "The Old Forge & Co",
        "tags": ["community", "repair"],
    });
    assert_eq!(json!(page)["fields"], expected);
    let html = serve_html(&cms, "/hands-on-glue").await;
    for expected in ["Saturday 10 April 2027, 14:00", "Forge &amp; Co", "Community, Repair"] {
        assert!(html.contains(expected), "{expected}: {html}");
    }
    assert_eq!(cms.search(&SITE.into(), "community", 5).await.unwrap(), [page.summary.id]);

    let run = site.ask(Role::Editor, Ask::new("Create an event called Glue")).await.unwrap();
    assert!(run.answer.contains("date, time and venue"), "{}", run.answer);
}

#[tokio::test]
async fn undo_restores_the_fields_of_an_event() {
    let edits =
        json!([{"field": "venue", "value": "The barn"}, {"field": "tags", "value": ["Guide"]}]);
    let script = Script::new()
        .call("update_entity", json!({"id": "/bird-box", "revision": "1", "edits": edits}))
        .say("Done.");
    let (cms, site, _data_directory) = open_sample_site(script).await;
    let get_fields = async |role| cms.get_page(role, "/bird-box").await.unwrap().fields;
    let original = get_fields(Role::Editor).await;
    let run = site.ask(Role::Editor, Ask::new("Move it")).await.unwrap();
    let mut expected = original.clone();
    expected.insert("venue".into(), "The barn".into());
    expected.insert("tags".into(), r#"["guide"]"#.into());
    assert_eq!(get_fields(Role::Editor).await, expected);
    assert_eq!(get_fields(Role::Viewer).await, original);

    assert_eq!(site.undo(Role::Admin, &run.id).await.unwrap()[0].outcome, Undone::Reversed);
    assert_eq!(get_fields(Role::Editor).await, original);
}

#[tokio::test]
async fn create_entity_refuses_missing_fields_terms_and_routes() {
    let (cms, _data_directory) = open_sample_cms().await;
    let image = |id| json!({"body": [{"image_block": {"image": id}}]});
    let link = |path| json!({"body": format!("[Terms]({path})")});
    for (kind, fields, expected_error) in [
        ("event", json!({"starts": "2027-04-10 14:00"}), Some("required")),
        ("article", json!({"tags": ["Jazz"]}), Some("has no term")),
        ("article", image("/images/absent.png"), Some("no media item")),
        ("article", image("map.png"), None),
        ("page", link("/files/absent.pdf"), Some("has the id or path")),
        ("page", link("/files/terms.pdf"), None),
    ] {
        let arguments = json!({"title": "New", "kind": kind, "fields": fields});
        let result = call_tool(&cms, "create_entity", arguments).await.result;
        assert_eq!(result.drafts.is_empty(), expected_error.is_some(), "{fields}: {result:?}");
        if let Some(expected) = expected_error {
            assert!(result.not_done[0].reason.contains(expected), "{fields}: {result:?}");
        }
    }
}

#[tokio::test]
async fn authorize_lets_a_section_role_read_terms_but_no_page_at_their_path() {
    let (cms, _data_directory) = open_sample_cms().await;
    let mut new_entity = NewEntity::default();
    new_entity.path = Some("/tags/guide".into());
    cms.create(&create_write("create"), &new_entity).await.unwrap();
    let profile = AgentProfile::new("news", "News", "author:/news");
    let user = cms.agent_user(&SITE.into(), &profile).await.unwrap();
    let targets = ["tags/repair", "media//images/map.png", "tags/guide", "tags/../visit"];
    let decisions = cms.authorize_each(&SITE.into(), &user, permission::READ, &targets).await;
    assert_eq!(decisions.unwrap(), [true, true, false, false]);
}

#[test]
fn json_output_of_one_run_has_its_findings() {
    let cli = DemoCli::new();
    for arguments in [&[][..], &["agents", "run", "Quality check"]] {
        let run = cli.run_for_json(arguments);
        let checks = run["result"]["findings"].as_array().unwrap();
        let check = checks.iter().find(|check| check["check"] == "missing_alt_text").unwrap();
        assert_eq!(check["count"], check["items"].as_array().unwrap().len());
        assert!(check["items"][0]["target"].is_string() && !check["covered"].is_null(), "{check}");
    }
}
