use std::sync::Arc;

use serde_json::{Value, json};
use site_agent_tools::cms::{Document, Entity, Format, LinkTarget, Rules, check};
use site_agent_tools::permission::READ;
use site_agent_tools::{Coverage, Effect, Findings};

use crate::fake::{Fake, build_draft, build_page};

pub async fn run_audit(cms: &Arc<Fake>, args: Value) -> Vec<Findings> {
    let outcome = cms.call("audit_site", args).await;
    outcome.json();
    let findings =
        |effect| if let Effect::Found(findings) = effect { Some(findings) } else { None };
    outcome.effects.into_iter().filter_map(findings).collect()
}

/// Each finding on `entity` as "check key", with a few other things on the site.
async fn list_finding_keys(entity: Entity) -> Vec<String> {
    let other = build_page(2, "/docs/other", "## Opening hours\n\n<a name=\"Old\"></a>");
    let cms = Fake::with_revisions([entity, other, build_draft(3, "/soon", "")]);
    cms.state().rules = Some(|| Rules::default().ban(["Best in class", "très"]).anchor("main"));
    cms.state().routes = vec![
        ("/moved", LinkTarget::Redirect("/moved-again".into())),
        ("/moved-again", LinkTarget::Redirect("https://example.org/docs/other/".into())),
        ("/away", LinkTarget::Redirect("https://example.com/".into())),
        ("/dead", LinkTarget::Redirect("/gone".into())),
        ("/loop", LinkTarget::Redirect("/loop".into())),
        ("/a b.pdf", LinkTarget::Exists),
    ];
    let all_findings = run_audit(&cms, json!({"paths": ["1"]})).await;
    let lines = all_findings.iter().flat_map(|findings| {
        findings.items.iter().map(|item| format!("{} {}", findings.check, item.key))
    });
    lines.collect()
}

fn build_markdown_page(body: &str) -> Entity {
    build_page(1, "/docs/page", body)
}

fn build_html_page(body: &str) -> Entity {
    let mut entity = build_markdown_page(body);
    entity.format = Format::Html;
    entity
}

#[tokio::test]
async fn audit_site_reports_each_problem_once() {
    for (entity, expected) in [
        (build_markdown_page("![](a.png) ![](a.png)"), "missing_alt_text a.png"),
        (build_markdown_page("![ ][i]\n\n[i]: a.png \"Title\""), "missing_alt_text a.png"),
        (build_markdown_page("<div>\n<IMG SRC=a.png>\n</div>"), "missing_alt_text a.png"),
        (build_html_page("<p hidden>x</p><img src=a.png alt=' '>"), "missing_alt_text a.png"),
        (build_html_page("<ul><li hidden>x<li><img src=a.png></ul>"), "missing_alt_text a.png"),
        (
            build_html_page("<ul><li hidden><ol><li><img src=b></ol></ul><img src=a.png>"),
            "missing_alt_text a.png",
        ),
        (
            build_html_page("<p hidden><b>x</b><img src=b><div><img src=a.png></div>"),
            "missing_alt_text a.png",
        ),
        (build_markdown_page("## A\n\n#### B `c`"), "skipped_heading_level B c"),
        (build_html_page("<h3>A &amp; B</h3>"), "skipped_heading_level A & B"),
        (build_markdown_page("[Prices](/prices)"), "broken_internal_link /prices"),
        (
            build_markdown_page("[Prices](https://example.org/x)"),
            "broken_internal_link https://example.org/x",
        ),
        (build_markdown_page("[A draft](/soon)"), "broken_internal_link /soon"),
        (build_markdown_page("[Dead end](/dead)"), "broken_internal_link /dead"),
        (build_markdown_page("[Circle](/loop)"), "broken_internal_link /loop"),
        (build_markdown_page("[Hours](/moved#closing)"), "broken_internal_link /moved#closing"),
        (build_html_page("<h2>A</h2><a href='#a'>Part A</a>"), "broken_internal_link #a"),
        (build_markdown_page("[Click\n*here*!](other)"), "vague_link_text other"),
        (build_html_page("<a href=other><img src=a.png alt=''></a>"), "vague_link_text other"),
        (build_markdown_page("The best\nin **class**."), "banned_word best in class"),
        (build_markdown_page("İİİ `a` TRÈS"), "banned_word très"),
        (build_markdown_page("").field("description", " "), "seo_description missing"),
        (build_markdown_page("").field("seo_title", "é".repeat(61)), "seo_title length"),
    ] {
        assert_eq!(list_finding_keys(entity.clone()).await, [expected], "{}", entity.text("body"));
    }
}

#[tokio::test]
async fn audit_site_reports_no_false_positives() {
    for entity in [
        build_markdown_page("```html\n<img src=a.png>\n#### B\n[here](/x) best in class\n```"),
        build_markdown_page("`![](a.png)` and `très`\n\n    [here](/x)\n\n[`this`](other)"),
        build_markdown_page(
            "<!--\n\n![](a.png)\n\n-->\n<script>\nlet a = '<img src=a.png>';\n</script>",
        ),
        build_html_page(
            "<pre>&lt;img src=a.png&gt; très</pre><textarea><img src=b.png></textarea>",
        ),
        build_html_page(
            "<img src=a.png alt><img src=b role=presentation><img src=c aria-hidden=true>",
        ),
        build_html_page("<div aria-hidden=true><div></div><img src=a.png><h5>x</h5></div>"),
        build_html_page(
            "<a href=other aria-label='Opening hours'>More</a><a href=other><img alt=Home></a>",
        ),
        build_markdown_page("[![](icon.png) Opening hours](other)"),
        build_markdown_page(
            "[A](/moved#opening-hours) [B](/away#x) [C](/a%20b.pdf#page=2) [D](other/?q#Old)",
        ),
        build_markdown_page(
            "[A](../other) [B](mailto:a@example.org) [C](//example.com/x) [D]({{base}}/x)",
        ),
        build_markdown_page(
            "## What's new?\n## A\n## A\n[A](#what-s-new) [B](#whats-new) [C](#a-1)",
        ),
        build_markdown_page(
            "## Café\n## B {#own}\n[A](#cafe) [B](#café) [C](#own) [D](#main) [E](#top) [F](#)",
        ),
        build_markdown_page("A note[^1].\n\n[^1]: The best in classes.\n\n## A\n### B\n## C\n# D"),
        build_markdown_page("").field("seo_title", "é".repeat(60)),
    ] {
        assert_eq!(list_finding_keys(entity.clone()).await, [""; 0], "{}", entity.text("body"));
    }
}

#[tokio::test]
async fn rules_require_fields_skip_checks_and_add_custom_checks() {
    let cms = Fake::with_revisions([
        build_html_page("<p> </p>"),
        build_page(2, "/b", "![A map](map.png)"),
    ]);
    cms.state().rules = Some(|| {
        let rules = Rules::default().require("page", "body").require("event", "venue");
        rules.skip(check::SEO_TITLE).check("png", |_, document| {
            document.images.iter().map(|image| (image.src.clone(), "Use WebP".into())).collect()
        })
    });
    let checks = run_audit(&cms, json!({})).await;
    let with_items = checks
        .iter()
        .flat_map(|findings| findings.items.iter().map(|item| (&*findings.check, &*item.target)));
    assert_eq!(Vec::from_iter(with_items), [("empty_required_field", "/docs/page"), ("png", "/b")]);
    assert!(checks.iter().all(|findings| findings.check != check::SEO_TITLE));
}

#[tokio::test]
async fn audit_site_effects_include_findings_beyond_the_first_page() {
    let cms =
        Fake::with_revisions((0..150).map(|id| build_page(id, &format!("/{id}"), "![](a.png)")));
    let outcome = cms.call_with_limit(1_000, "audit_site", json!({})).await;
    let result = outcome.json();
    assert_eq!(result["counts"]["missing_alt_text"], 150);
    assert!(result["next_offset"].as_u64().unwrap() < 20);
    assert_eq!(outcome.label.as_deref(), Some("Checking 150 published pages"));
    let sizes = outcome.effects.iter().map(|effect| match effect {
        Effect::Found(findings) => findings.items.len(),
        _ => 0,
    });
    assert_eq!((sizes.sum::<usize>(), outcome.effects.len()), (150, check::BUILT_IN.len()));
}

#[tokio::test]
async fn audit_site_coverage_includes_only_pages_that_were_read() {
    let cms = Fake::with_revisions([
        build_page(1, "/a/b", "[Staff](/c#x)"),
        build_page(2, "/c", "![](a.png)"),
    ]);
    let only_first = Coverage::Only(vec!["/a/b".into()]);
    assert_eq!(run_audit(&cms, json!({"section": "/"})).await[0].covered, Coverage::Everything);
    assert_eq!(run_audit(&cms, json!({"section": "a"})).await[0].covered, only_first);
    cms.state().denied.push((READ, "2"));
    let narrowed = run_audit(&cms, json!({})).await;
    for findings in narrowed {
        let mut expected = only_first.clone();
        if findings.check == check::BROKEN_INTERNAL_LINK {
            expected = Coverage::Except { within: expected.into(), keys: vec!["/c#x".into()] };
        }
        assert_eq!((findings.covered, findings.items), (expected, Vec::new()));
    }
    for args in [json!({"paths": ["/c"]}), json!({"section": "/nothing"})] {
        let refused = cms.call("audit_site", args).await;
        assert!(refused.error().starts_with("No published page") && refused.effects.is_empty());
    }
}

#[test]
fn document_of_random_markup_has_headings_within_its_text() {
    let fragments =
        ["<a href=x>", "</a>", "<h2>", "</h3>", "<code>", "</pre>", "<p hidden>", "</p>"];
    let more_fragments =
        ["![", "](", ")", "\n\n", "# ", "`", "é語", " ", "&#0;", "<!--", "<script>", "<", "\0"];
    let template_fragments = [
        "{{< a b=\"",
        " >}}",
        "{% raw %}",
        "{% endraw %}",
        "{{",
        "}}",
        "{% ",
        "%}",
        "{#a",
        "{:",
        "}",
        "!!! a\n\n    ",
        "xq7tag7qx0",
    ];
    let fragments = [&fragments[..], &more_fragments[..], &template_fragments[..]].concat();
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..1_000 {
        let body: String = (0..30).map(|_| *rng.choice(&fragments).unwrap()).collect();
        for document in
            [Document::of(&build_markdown_page(&body)), Document::of(&build_html_page(&body))]
        {
            assert!(
                document.headings.iter().all(|heading| document.text.contains(&heading.text)),
                "{body}"
            );
        }
    }
}
