use serde_json::json;
use site_agent_tools::cms::LinkTarget;

use super::site::*;
use crate::fake::{Fake, build_draft, build_page};

#[tokio::test]
async fn update_entity_refuses_each_invalid_value_with_its_cause() {
    let set = |field: &str, value| json!({"field": field, "value": value});
    assert_refused(
        "/event",
        vec![
            (set("starts", json!("2027-03-14")), "is not a date and time"),
            (set("starts", json!("2027-03-14 02:30")), "the clocks skip"),
            (set("starts", json!("2027-11-07 01:30")), "occurs twice in America/New_York"),
            (set("starts", json!("")), "starts: it is required"),
            (set("deadline", json!("03/04/2027")), "Write it as YYYY-MM-DD"),
            (set("deadline", json!("2027-02-30")), "is not a date"),
            (set("deadline", json!("14.03.27")), "is not a date"),
            (set("doors", json!("25:00")), "is not a time"),
            (set("venue", json!("x".repeat(21))), "it has 21 characters; the most is 20"),
            (set("venue", json!("A\nB")), "one line"),
            (set("capacity", json!(1.5)), "a whole number"),
            (set("price", json!("1,5")), "such as 1.5"),
            (set("is_free", json!("maybe")), "true or false"),
            (set("audience", json!("Dogs")), "one of `Adults`, `Children`"),
            (set("tickets", json!("javascript:x()")), "scripts are not allowed"),
            (set("tickets", json!("/tickets")), "has the id or path `/tickets`"),
            (set("recipe", json!("/mill")), "is not of the type `recipe`"),
            (set("recipe", json!(99)), "has the id or path `99`"),
            (set("tags", json!(["Wheat"])), "has no term `Wheat`. It has `Rye`, `Sourdough`."),
            (set("tags", json!(["Staff only"])), "has no term"),
            (set("tags", json!([9])), "has no term"),
            (set("tags", json!([7, 8, 7])), "it has 3 items; the most is 2"),
            (set("tags", json!([7, "Rye"])), "the same term or entity twice"),
            (set("tags", json!("Rye,")), "tags/1: it is required"),
            (
                json!({"field": "starts", "find": "19:30", "replace": "20:00"}),
                "Set it with `value`",
            ),
            (set("code", json!("")), "read-only"),
            (set("color", json!("red")), "There is no field `color`"),
        ],
    )
    .await;
}

#[tokio::test]
async fn update_entity_refuses_new_broken_markup_and_dead_links() {
    let replace = |find: &str, replace: &str| json!({"find": find, "replace": replace});
    assert_refused(
        "/recipe",
        vec![
            (replace("</a>", ""), "body/1: `<a>` is not closed"),
            (replace("<b>", ""), "`</b>` has no start tag"),
            (replace("id=\"2\"", "id=\"99\""), "has the id or path `99`"),
            (replace("id=\"2\"", "id=\"/mill\""), "link to the id `2`"),
            (replace("id=\"2\">", "id=\"2>"), "does not end"),
            (replace("<b>", "<b onclick=\"x()\">"), "only a person can add or change a script"),
            (json!({"op": "insert", "value": {"image": {"file": "m2"}}}), "no media item"),
        ],
    )
    .await;
    assert_refused(
        "/mill",
        vec![
            (replace("The mill.", "[Mill](/a b)"), "a link is broken"),
            (replace("The mill.", "[Mill](/nowhere#top)"), "has the id or path `/nowhere`"),
            (replace("The mill.", "[Mill](nowhere)"), "has the id or path `/nowhere`"),
            (replace("The mill.", "[Mill][undefined]"), "no target or definition"),
            (replace("The mill.", "Mill {% endif %}"), "the template tag `if` needs both"),
            (replace("The mill.", "**Mill"), "`**` has no pair"),
            (replace("The mill.", "{{< map"), "`{{` is not closed"),
            (replace("The mill.", "```\ncode"), "fence is not closed"),
            (replace("The mill.", "<div>Mill"), "`<div>` is not closed"),
            (replace("The mill.", "{% raw %}<script>x()</script>{% endraw %}"), "a script"),
            (replace("The mill.", "[Mill](javascript:x)"), "script"),
        ],
    )
    .await;
}

#[tokio::test]
async fn update_entity_accepts_sound_markup_and_known_routes() {
    let cms = create_site();
    cms.state().routes.push(("/feed.xml", LinkTarget::Exists));
    let body = "[Feed](/feed.xml) [Bake](/recipe) [Up](../event) 2 ** 3 ![A](/a.png) `Vec<T> **` 2 \\*\\* 3 <br> a < b\n\n\
                ```\n<div> {{\n```\n\n<details>\n\n{{< map >}}\n\n</details>\n";
    update_entity(&cms, "/mill", json!([{"value": body}])).await.json();
    assert_eq!(cms.state().revisions.pop().unwrap().text("body"), body);
}

#[tokio::test]
async fn update_entity_keeps_problems_that_a_person_saved() {
    let cms = create_site();
    let body = "<div>Old **text [dead](/nowhere) <script>x()</script>";
    cms.state().revisions.push(build_entity(3, "event", body).field("price", "free"));
    update_entity(&cms, "/event", json!([{"find": "Old", "replace": "New"}])).await.json();
    assert_eq!(cms.state().revisions.pop().unwrap().text("body"), body.replace("Old", "New"));
}

#[tokio::test]
async fn update_entity_gives_the_same_error_for_unreadable_and_missing_referents() {
    let mut errors = Vec::new();
    for has_hidden_draft in [false, true] {
        let cms = create_site();
        cms.state().revisions.extend(has_hidden_draft.then(|| build_draft(6, "/plan", "Secret")));
        cms.state().denied.push(("content.read_drafts", "6"));
        let edits = json!([{"field": "recipe", "value": "/plan"}]);
        errors.push(update_entity(&cms, "/event", edits).await.error().to_owned());
    }
    assert_eq!(errors[0], errors[1]);
}

#[tokio::test]
async fn update_entity_refuses_to_break_json_in_an_undeclared_field() {
    let cms = Fake::with_revisions([build_page(1, "/a", r#"[{"text": "Hello"}]"#)]);
    let outcome = update_entity(&cms, "/a", json!([{"find": "Hello", "replace": "A \"B\""}])).await;
    assert!(outcome.error().contains("it holds JSON"), "{}", outcome.error());
    let link = r#"<a href=\"/x\">Hi</a>"#;
    update_entity(&cms, "/a", json!([{"find": "Hello", "replace": link}])).await.json();
}

#[tokio::test]
async fn create_entity_lists_every_problem_at_once() {
    let cms = create_site();
    let args = json!({"title": "T", "kind": "event", "fields": {"audience": "Dogs"}});
    let expected = "Nothing was saved or proposed. Fix this and call again:\n\
        - starts: it is required, and takes \"YYYY-MM-DD HH:MM, local time\".\n\
        - venue: it is required.\n\
        - audience: it takes one of `Adults`, `Children`.";
    assert_eq!(cms.call("create_entity", args).await.error(), expected);
}

#[tokio::test]
async fn create_entity_refuses_values_that_the_host_would_drop() {
    let typed = json!({"title": "T", "kind": "recipe", "description": "D"});
    assert!(
        create_site().call("create_entity", typed).await.error().contains("no field `description`")
    );
    let untyped = json!({"title": "T", "fields": {"venue": "Hall"}});
    assert!(
        Fake::with_revisions([])
            .call("create_entity", untyped)
            .await
            .error()
            .contains("no field `venue`")
    );
}

#[tokio::test]
async fn update_entity_does_not_let_an_old_problem_excuse_a_new_one() {
    let cms = create_site();
    let event = build_entity(3, "event", "<script>x()</script>");
    cms.state().revisions.push(event.field("price", "free").field("venue", "v".repeat(30)));
    for (edit, expected) in [
        (json!({"field": "price", "value": "cheap"}), "it takes a number"),
        (json!({"find": "x()", "replace": "y()"}), "add or change a script"),
        (json!({"field": "venue", "value": "v".repeat(31)}), "it has 31 characters"),
    ] {
        let outcome = update_entity(&cms, "/event", json!([edit])).await;
        assert!(outcome.error().contains(expected), "{}", outcome.error());
    }
    update_entity(&cms, "/event", json!([{"field": "venue", "value": "v".repeat(29)}]))
        .await
        .json();
}

#[tokio::test]
async fn update_entity_refuses_replacements_that_grow_without_bound() {
    let cms = Fake::with_revisions([build_page(1, "/a", "`q`")]);
    let edit = json!({"find": "q", "replace": "q".repeat(200), "all": true});
    let outcome = update_entity(&cms, "/a", json!([edit, edit, edit])).await;
    assert!(
        outcome.error().contains("Edit 3: The replacements add more than"),
        "{}",
        outcome.error()
    );
}

#[tokio::test]
async fn secret_values_are_not_shown_by_path_or_on_a_card() {
    let page = build_page(1, "/a", "Text").field("api_key", "abc123");
    let cms = Fake::with_revisions([page, build_draft(1, "/a", "Text").field("api_key", "def456")]);
    let outcome = cms.call("get_entity", json!({"id": "1", "field": "api_key"})).await;
    assert!(outcome.error().contains("named like a secret"));
    let preview =
        cms.preview("publish_entity", &json!({"id": "1", "revision": "2"})).await.unwrap();
    let card = json!(preview).to_string();
    assert!(
        card.contains("Api key") && !card.contains("abc123") && !card.contains("def456"),
        "{card}"
    );
}

#[tokio::test]
async fn create_entity_refuses_a_value_that_is_given_twice() {
    for fields in [json!({"Body": "B"}), json!({"title": "Other"})] {
        let args = json!({"title": "T", "body": "A", "fields": fields});
        assert!(create_site().call("create_entity", args).await.error().contains("given twice"));
    }
}

#[tokio::test]
async fn update_entity_refuses_to_remove_only_the_end_of_a_shortcode() {
    let cms = Fake::with_revisions([build_page(1, "/a", "{{% alert %}} Note {{% /alert %}}")]);
    let outcome =
        update_entity(&cms, "/a", json!([{"find": " {{% /alert %}}", "replace": ""}])).await;
    assert!(outcome.error().contains("the template tag `alert` needs both"), "{}", outcome.error());
}
