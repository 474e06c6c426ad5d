//! Seeded random chains of every operation, with unnormalized input as models write it.

use fastrand::Rng;
use serde_json::{Value, json};
use site_agent_tools::authoring::{Authoring, BlockPage, Scene};

use crate::run::{PROPOSE, Run};
use crate::{build_create_page, build_quote_type};

const SEED_COUNT: u64 = 40;
const CHAINS_PER_SEED: usize = 8;

fn choose_value(rng: &mut Rng, choices: Value) -> Value {
    rng.choice(choices.as_array().unwrap()).unwrap().clone()
}

fn generate_text(rng: &mut Rng) -> String {
    let fragments =
        ["Café", " ", "\r\n", "a & b", "\"", "1 < 2", "\u{0}", "* ", "日本", "\t", "{{x}}"];
    let rest = (0..rng.usize(..5)).map(|_| fragments[rng.usize(..fragments.len())]);
    format!(" A{}", String::from_iter(rest))
}

fn generate_content(rng: &mut Rng) -> Value {
    let mut content = json!({
        "heading": generate_text(rng),
        "body": generate_text(rng),
        "link": choose_value(rng, json!([" /rooms ", "#s1", "https://inn.test/?a=1&b=2", null])),
        "photo": choose_value(rng, json!(["lobby", " lobby", ""])),
        "tint": choose_value(rng, json!(["#ABC", "#a1b2c3", null])),
        "price": choose_value(rng, json!([3, 3.0, "4.50", -0.25, 1e3])),
        "wide": choose_value(rng, json!([true, "False"])),
        "size": choose_value(rng, json!(["small", "Large"])),
        "items": Vec::from_iter((0..rng.usize(..3)).map(|_| json!({"label": generate_text(rng)}))),
    });
    content.as_object_mut().unwrap().retain(|name, _| name == "heading" || rng.bool());
    content
}

fn generate_section(rng: &mut Rng, with_quotes: bool) -> Value {
    let spans = choose_value(rng, json!([[12], [6, 6], [8, 4], [4, 4, 4]]));
    let columns = spans.as_array().unwrap().iter().map(|span| {
        let modules = (0..rng.usize(..3)).map(|_| match with_quotes && rng.bool() {
            true => json!({"type": "quote", "content": {"text": generate_text(rng), "body": generate_text(rng)}}),
            false => json!({"type": " card", "content": generate_content(rng)}),
        });
        json!({"span": span, "modules": Vec::from_iter(modules)})
    });
    let columns = Vec::from_iter(columns);
    json!({"background": choose_value(rng, json!(["Surface", null])), "rows": [{"columns": columns}]})
}

fn generate_operations(rng: &mut Rng, page: Option<&BlockPage>) -> Value {
    let mut steps = vec![match page {
        None => build_create_page(" Our Rooms/"),
        Some(page) => json!({"op": "ensure_draft", "page": page.path}),
    }];
    let old = page.map(|page| page.layout.clone()).unwrap_or_default();
    let with_quotes = rng.bool();
    if with_quotes {
        steps.push(build_quote_type(
            "<P class=a>{{ text }} &amp; {</P><div>{{body}}</div>",
            "p { margin: 0 }\r\n",
        ));
    }
    let mut sections = Vec::from_iter(old.sections.iter().map(|old| json!({"id": old.id})));
    sections.push(generate_section(rng, with_quotes));
    rng.shuffle(&mut sections);
    let theme = json!({
        "colors": {"accent": choose_value(rng, json!(["#F80", null]))},
        "fonts": {"body": choose_value(rng, json!(["'Open Sans'", "Lato"]))},
        "typography": {"scale": choose_value(rng, json!([1.25, "1.333"]))},
    });
    let seo = json!({"title": generate_text(rng), "description": generate_text(rng), "social_image": choose_value(rng, json!(["lobby", ""]))});
    let mut optional = vec![
        json!({"op": "patch_theme", "theme": theme}),
        json!({"op": "replace_seo", "seo": seo}),
        json!({"op": "patch_page", "member_auth_required": rng.bool()}),
    ];
    for module in old.modules().filter(|module| module.block_type == "card").take(3) {
        optional.push(
            json!({"op": "update_block_content", "module": module.id, "content": generate_content(rng)}),
        );
    }
    optional.retain(|_| rng.bool());
    optional.push(json!({"op": "replace_layout", "layout": {"sections": sections}}));
    rng.shuffle(&mut optional);
    steps.into_iter().chain(optional).collect()
}

#[tokio::test]
async fn applied_page_equals_previewed_page() {
    let run = Run::new();
    let initial_data = run.host.data().clone();
    for seed in 0..SEED_COUNT {
        *run.host.data() = initial_data.clone();
        let mut rng = Rng::with_seed(seed);
        let mut page = None::<BlockPage>;
        for _ in 0..CHAINS_PER_SEED {
            let operations = generate_operations(&mut rng, page.as_ref());
            let before = run.host.data().clone();
            let first = run.next().preview(&operations).await.unwrap();
            assert_eq!(*run.host.data(), before, "seed {seed}: a preview stored something");
            let preview = run.apply(operations).await;
            assert_eq!(preview, first, "seed {seed}");

            let stored = run.host.last();
            let site = "main".into();
            assert_eq!(json!(stored), preview.details["page"], "seed {seed}");
            let scene = Scene::load(&run.host, &site, stored.clone()).await.unwrap();
            assert_eq!(
                json!(Vec::from_iter(scene.block_types.values())),
                preview.details["block_types"]
            );
            assert_eq!(
                run.host.render(&site, &scene).await.unwrap(),
                preview.details["html"],
                "seed {seed}"
            );
            let is_preserved = |old| stored.layout.modules().any(|module| module.id == old);
            assert!(
                page.iter()
                    .flat_map(|page| page.layout.modules())
                    .all(|old| is_preserved(&*old.id))
            );
            page = Some(stored);
        }

        // The canonical form is a fixed point: sent as a new page, it comes out the same.
        let page = page.unwrap();
        let copy =
            json!([build_create_page("copy"), {"op": "replace_layout", "layout": page.layout}]);
        let preview = run.next().preview(&copy).await.unwrap();
        assert_eq!(preview.details["page"]["layout"], json!(page.layout), "seed {seed}");
    }
}

fn corrupt_value(rng: &mut Rng, value: &mut Value) {
    let mut children: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if children.is_empty() || rng.u8(..8) == 0 {
        let invalid_values = json!([null, -1, 1e99, "", "é{{", "<script>", "m1", "{{#if text}}", [], [[]], {}, {"id": "s1"}]);
        *value = choose_value(rng, invalid_values);
    } else {
        let index = rng.usize(..children.len());
        corrupt_value(rng, children[index]);
    }
}

#[tokio::test]
async fn corrupted_operations_are_rejected_or_render_without_scripts() {
    let run = Run::new();
    let mut accepted_count = 0;
    for seed in 0..SEED_COUNT * 25 {
        let mut rng = Rng::with_seed(seed);
        let mut args = json!({"operations": generate_operations(&mut rng, None)});
        corrupt_value(&mut rng, &mut args);
        match run.next().card(PROPOSE, args).await {
            Ok(preview) => {
                accepted_count += 1;
                assert!(!preview.details["html"].to_string().contains("<script"), "seed {seed}");
            }
            Err(error) => assert!((20..6_000).contains(&error.len()), "seed {seed}: {error}"),
        }
    }
    assert!((1..SEED_COUNT * 20).contains(&accepted_count), "{accepted_count}");
}
