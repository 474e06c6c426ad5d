//! The rules of `HostKit::drafts` that compare stored values.

use chrono::DateTime;
use serde_json::{Value, json};
use site_agent_tools::cms::schema::{ContentType, Field, Schema};
use site_agent_tools::cms::segments::{Html, JsonBlocks, SegmentKind};
use site_agent_tools::cms::{Entity, Format};

use crate::host::{Fault, SaveHook, TypedHost};
use crate::site::{build_entity, build_person_type, build_schema};
use crate::{assert_violation, build_kit};

const STORE_RULE: &str = "create_and_update_store_every_field";
const PRESERVE_RULE: &str = "update_preserves_unchanged_values";

fn remove_field(entity: &mut Entity, name: &str) {
    entity.fields.remove(name);
}

/// Calls `edit` for each object in the JSON fields of `entity`, and pretty-prints those fields.
fn edit_objects(entity: &mut Entity, edit: fn(&mut Value)) {
    fn visit_value(value: &mut Value, edit: fn(&mut Value)) {
        if value.is_object() {
            edit(value);
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| visit_value(item, edit)),
            Value::Object(object) => object.values_mut().for_each(|item| visit_value(item, edit)),
            _ => {}
        }
    }
    for text in entity.fields.values_mut() {
        if let Ok(mut value) = serde_json::from_str(text) {
            visit_value(&mut value, edit);
            *text = format!("{value:#}");
        }
    }
}

fn remove_key(object: &mut Value, key: &str) {
    object.as_object_mut().unwrap().remove(key);
}

fn replace_in_field(entity: &mut Entity, name: &str, from: &str, to: &str) {
    entity.fields.entry(name.into()).and_modify(|text| *text = text.replace(from, to));
}

fn normalize_harmlessly(entity: &mut Entity) {
    edit_objects(entity, |object| {
        if object.get("value").or(object.get("data")).is_some() {
            object["id"] = json!(fastrand::u32(..));
        }
        if object.get("blocks").is_some() {
            object["time"] = json!(fastrand::u32(..));
        }
    });
    for (name, text) in &mut entity.fields {
        if let Ok(time) = DateTime::parse_from_rfc3339(text) {
            *text = time.to_utc().to_rfc3339();
        } else if name == "price" {
            *text += "0";
        } else if let Ok(ids) = serde_json::from_str::<Vec<u32>>(text) {
            *text = json!(Vec::from_iter(ids.iter().rev().map(u32::to_string))).to_string();
        }
    }
}

fn is_valid_event(entity: &Entity) -> bool {
    let parse_time = |name| DateTime::parse_from_rfc3339(entity.text(name)).ok();
    let has_valid_period =
        parse_time("starts").is_some_and(|start| parse_time("ends").is_none_or(|end| start < end));
    has_valid_period && entity.title.len() <= 12 && (1..=5).contains(&entity.text("venue").len())
}

#[tokio::test]
async fn typed_host_passes_with_harmless_normalization() {
    for seed in 0..10 {
        fastrand::seed(seed);
        let mut host = TypedHost::with_sample_site();
        host.is_valid = |entity| entity.kind != "event" || is_valid_event(entity);
        if seed % 2 == 1 {
            host.before_create = normalize_harmlessly;
            host.before_update = normalize_harmlessly;
        }
        build_kit(host).drafts().publishing().assert().await;
    }
}

#[tokio::test]
async fn drafts_reports_each_field_that_create_or_update_drops() {
    for content_type in build_schema().list_types() {
        for field in content_type.fields.iter().filter(|field| !field.is_read_only) {
            for method in ["create", "update"] {
                let mut host = TypedHost::with_sample_site();
                host.dropped_field = Some((method, field.name.clone()));
                let expected = format!("`{}` is empty, expected", field.name);
                let problems = build_kit(host).drafts().problems().await;
                let context = format!("`{method}` of the `{}`", content_type.name);
                assert!(
                    problems.iter().any(|problem| problem.contains(STORE_RULE)
                        && problem.contains(&context)
                        && problem.contains(&expected)),
                    "{context}, {expected}: {problems:#?}"
                );
            }
        }
    }
}

#[tokio::test]
async fn drafts_reports_values_that_are_stored_incorrectly() {
    let cases: [(SaveHook, &str); 6] = [
        (
            |entity| edit_objects(entity, |object| remove_key(object, "caption")),
            "`body/1:image/caption` is empty",
        ),
        // This block type is in the second group of a list in the second group of another.
        (
            |entity| replace_in_field(entity, "body", "aside", "label"),
            r#"`body/0:columns` has the blocks ["label"], expected ["aside"]"#,
        ),
        (|entity| replace_in_field(entity, "starts", "+01:00", "Z"), "`starts` is \"2100"),
        (|entity| replace_in_field(entity, "price", ".5", ""), "`price` is"),
        (|entity| replace_in_field(entity, "tags", ",8", ""), "`tags` is [7], expected [7,8]"),
        (|entity| entity.kind = "event".into(), "its kind is `event`"),
    ];
    for (hook, expected) in cases {
        let mut host = TypedHost::with_sample_site();
        host.before_create = hook;
        assert_violation(build_kit(host).drafts(), STORE_RULE, expected).await;
    }
}

#[tokio::test]
async fn drafts_reports_existing_values_that_update_loses() {
    let cases: [(SaveHook, &str); 6] = [
        (|entity| remove_field(entity, "legacy_key"), "`legacy_key` is empty"),
        (|entity| remove_field(entity, "code"), "`code` is empty"),
        (
            |entity| edit_objects(entity, |object| remove_key(object, "focus")),
            "`body/1:image/focus` is empty",
        ),
        (
            |entity| edit_objects(entity, |object| remove_key(object, "width")),
            "`body/0:paragraph/width` is empty",
        ),
        (
            |entity| edit_objects(entity, |object| remove_key(object, "marks")),
            "`prose/content/0/content/0/marks` is empty",
        ),
        (|entity| replace_in_field(entity, "body", "map", "unknown"), "`body` has the blocks"),
    ];
    for (hook, expected) in cases {
        let mut host = TypedHost::with_sample_site();
        host.before_update = hook;
        assert_violation(build_kit(host).drafts(), PRESERVE_RULE, expected).await;
    }
}

#[tokio::test]
async fn drafts_reports_a_write_that_is_not_stored() {
    for (fault, expected) in [
        (Fault::CreateStoresNothing, "succeeded, `get` does not find it"),
        (Fault::UpdateStoresNothing, "after `update` of the `event`"),
        (Fault::GetEachOmitsField, "`get_each` returns other values: `notes` is empty"),
        (Fault::TermsAreEmpty, "cannot generate a value for `event/tags`"),
    ] {
        let kit = build_kit(TypedHost::with_fault(fault)).drafts();
        assert_violation(kit, STORE_RULE, expected).await;
    }
}

#[tokio::test]
async fn publishing_reports_a_dropped_field() {
    let mut host = TypedHost::with_sample_site();
    host.before_publish = |entity| remove_field(entity, "venue");
    let rule = "publish_applies_only_the_given_revision";
    assert_violation(build_kit(host).publishing(), rule, "`venue` is empty").await;
}

#[tokio::test]
async fn uncreatable_type_is_checked_on_an_existing_entity() {
    let build_host = || {
        let mut host = TypedHost::with_sample_site();
        host.uncreatable_kind = Some("event");
        host
    };
    build_kit(build_host()).drafts().publishing().assert().await;

    let mut host = build_host();
    host.before_update = |entity| remove_field(entity, "doors");
    assert_violation(build_kit(host).drafts(), STORE_RULE, "`doors` is empty").await;

    let host = build_host();
    host.revisions.lock().retain(|entity| entity.kind != "event");
    let expected = "`create` rejected the type `event` (only one is allowed), and the site has no";
    assert_violation(build_kit(host).drafts(), STORE_RULE, expected).await;
}

#[tokio::test]
async fn host_with_a_read_only_title_passes() {
    let person = build_entity(1, "person").field("name", "Rye bread");
    let host = TypedHost::new(Schema::new([build_person_type()]), vec![person]);
    build_kit(host).drafts().publishing().assert().await;
}

#[tokio::test]
async fn stream_field_without_an_existing_document_needs_a_common_block_type() {
    let build_stream_kit = |block_type| {
        let format =
            JsonBlocks::stream_field().field(block_type, SegmentKind::Paragraph, Html::new());
        let schema = Schema::new([ContentType::new("page", [Field::rich_text("body", format)])]);
        build_kit(TypedHost::new(schema, vec![build_entity(1, "page")])).drafts()
    };
    build_stream_kit("paragraph").assert().await;
    let expected = "cannot generate a value for `page/body`";
    assert_violation(build_stream_kit("intro"), STORE_RULE, expected).await;
}

#[tokio::test]
async fn sample_values_satisfy_a_host_that_is_stricter_than_its_schema() {
    let build_host = || {
        let mut host = TypedHost::with_sample_site();
        host.is_valid = |entity| entity.kind != "person" || entity.text("name").contains(' ');
        host
    };
    let expected = "`update` failed for valid values of the type `person`: invalid value";
    assert_violation(build_kit(build_host()).drafts(), STORE_RULE, expected).await;
    let kit = build_kit(build_host()).drafts();
    kit.sample_values("person/name", ["Ada King", "Alan Turing"]).assert().await;
}

#[tokio::test]
async fn host_without_a_schema_may_convert_and_derive_fields_but_not_drop_them() {
    let build_host = || {
        let page = build_entity(1, "page").field("body", "Hi").field("description", "A page");
        let mut host = TypedHost::new(Schema::default(), vec![page.field("slug", "rye-bread")]);
        host.before_create = |entity| {
            entity.format = Format::Html;
            entity.fields.entry("body".into()).and_modify(|body| *body = format!("<p>{body}</p>"));
        };
        host.before_update =
            |entity| drop(entity.fields.insert("slug".into(), entity.title.clone()));
        host
    };
    build_kit(build_host()).drafts().publishing().assert().await;

    for (name, rule) in [("body", STORE_RULE), ("description", PRESERVE_RULE)] {
        let mut host = build_host();
        host.dropped_field = Some(("update", name.into()));
        assert_violation(build_kit(host).drafts(), rule, &format!("`{name}` is empty")).await;
    }
}
