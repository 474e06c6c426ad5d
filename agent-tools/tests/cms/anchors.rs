//! Links and anchors in the sources of site generators, and in served pages.

use std::sync::Arc;

use serde_json::json;
use site_agent_tools::Coverage;
use site_agent_tools::cms::{Document, Format, LinkTarget, Rules};

use crate::audit::run_audit;
use crate::fake::{Fake, build_page};

/// Returns each finding on page 1 as "check key", and each undecided link as "undecided key".
pub async fn list_results(cms: &Arc<Fake>) -> Vec<String> {
    let mut results = Vec::new();
    for findings in run_audit(cms, json!({"paths": ["1"]})).await {
        results
            .extend(findings.items.iter().map(|item| format!("{} {}", findings.check, item.key)));
        if let Coverage::Except { keys, .. } = findings.covered {
            results.extend(keys.iter().map(|key| format!("undecided {key}")));
        }
    }
    results
}

async fn assert_results(cases: &[(&str, &[&str])]) {
    for (body, expected) in cases {
        let cms = Fake::with_revisions([build_page(1, "/page", body)]);
        cms.state().rules = Some(|| Rules::default().ban(["synergy"]));
        assert_eq!(list_results(&cms).await, *expected, "{body}");
    }
}

#[tokio::test]
async fn audit_site_skips_code_and_comments_in_template_tags() {
    assert_results(&[
        ("{{< highlight html >}}\n<img src=a.png> <a href=/x>synergy</a>\n{{< /highlight >}}", &[]),
        ("{% highlight html %}\n\n<img src=a.png>\n\n#### A\n{% endhighlight %}", &[]),
        ("{% comment %}\n[Old](/x) synergy\n{% endcomment %} {# [Old](/x) #}", &[]),
        ("{{< chart synergy >}} [{{ page.title }}](/page)", &[]),
        ("<img {% if a %}alt=\"A map\"{% endif %} src=a.png>", &[]),
        ("{% raw %}[Old](/x){% endraw %}", &["broken_internal_link /x"]),
        ("{{% note %}}\n[Old](/x)\n{{% /note %}}", &["broken_internal_link /x"]),
        ("`{% comment %}` [Old](/x) `{% endcomment %}`", &["broken_internal_link /x"]),
        (
            "!!! note\n\n    === \"A\"\n\n        [Old](/x)\n\n    ```\n    [B](/y)\n    ```",
            &["broken_internal_link /x"],
        ),
    ])
    .await;
}

#[tokio::test]
async fn audit_site_finds_the_ids_that_renderers_define() {
    assert_results(&[
        ("## 4.1\n{: #v4-one}\n\n[A](#v4-one)", &[]),
        ("{: .wide #a_b_c }\n## B\n\n[A](#a_b_c)", &[]),
        ("## B\n{#x_y}\n\n{ .wide #z }\n\n(myst)=\n## C\n[A](#x_y) [B](#z) [C](#myst)", &[]),
        ("A[^n]\n\n[^n]: B\n\n[A](#fn:1) [B](#fnref:n) [C](#fn1) [D](#user-content-fn-n)", &[]),
        ("## 1. Start\n## 安装 Vue\n## :tada: News\n[A](#start) [B](#vue) [C](#news)", &[]),
        ("## B { id=\"9.7\" }\n``` { .sh #sample }\nls\n```\n[A](#9.7) [B](#sample)", &[]),
        ("[A](#a-title-of-a-fair-length)", &[]),
        ("## Old {#new}\n\n[A](#new) [B](#old)", &["broken_internal_link #old"]),
        ("A[^n]\n\n[^n]: B\n\n[A](#fn:2)", &["broken_internal_link #fn:2"]),
        ("`{#a}` `{: #a}`\n```\n{#a}\n```\n[A](#a)", &["broken_internal_link #a"]),
    ])
    .await;
}

#[tokio::test]
async fn audit_site_leaves_undecided_only_what_a_template_can_define() {
    assert_results(&[
        (
            "[A](#def-loan) [B](#def-lone)\n\n{{% def id=\"loan\" %}}\nA tool.\n{{% /def %}}",
            &["broken_internal_link #def-lone", "undecided #def-loan"],
        ),
        ("{% include faq.html %}\n\n#### A\n[A](#b)", &["undecided #b", "undecided A"]),
        ("[A](#b)\n\n<ApiIndex />", &["undecided #b"]),
        ("=== \":icon: Image\"\n\n[A](#logo-image)", &["undecided #logo-image"]),
        ("<!--@include: a.md-->\n\n[A](#b)", &["undecided #b"]),
        (
            "## <!-- md:setting a.b -->\n[A](#a.b) [B](#c)",
            &["broken_internal_link #c", "undecided #a.b"],
        ),
        (
            "## Step {{ n }}\n[A](#step-1) [B](#c)",
            &["broken_internal_link #c", "undecided #step-1"],
        ),
        ("<p id=\"row-{{ n }}\">A</p>\n\n[A](#row-1)", &["undecided #row-1"]),
        ("[A]({{< ref \"a.md\" >}})", &["undecided {{< ref \"a.md\" >}}"]),
        ("{{< youtube abc >}}\n\nBy {{ site.name }}. [A](#b)", &["broken_internal_link #b"]),
    ])
    .await;
}

#[tokio::test]
async fn finding_keys_keep_template_tags_as_commonmark_renders_them() {
    assert_results(&[
        ("![]({{base}}/a.png)", &["missing_alt_text %7B%7Bbase%7D%7D/a.png"]),
        ("<img src='{{ base }}/a.png'>", &["missing_alt_text {{ base }}/a.png"]),
        ("### A {{ b }} c", &["skipped_heading_level A {{ b }} c"]),
        ("<h3>A {% b %}</h3>", &["skipped_heading_level A {% b %}"]),
        ("### A {%- include b.html -%}", &["skipped_heading_level A"]),
    ])
    .await;
}

#[tokio::test]
async fn audit_site_compares_paths_and_anchors_in_any_encoding() {
    let body = "[A](/café#thé) [B](/cafe%CC%81#the\u{301}) [C](/が#が) [D](/c%23/intro) [E](/é.pdf) \
                [F](/a%23b.pdf) [G](/café#%C3%A0) [H](/c) [I](/why%3F)";
    let cms = Fake::with_revisions([
        build_page(1, "/page", body),
        build_page(2, "/cafe\u{301}", "<a id='the\u{301}'></a><a id='%C3%A0'></a>"),
        build_page(3, "/%E3%81%8B%E3%82%99", "## か\u{3099}"),
        build_page(4, "/c#/intro", "[Next](next)"),
        build_page(5, "/c#/next", ""),
        build_page(6, "/why?", ""),
    ]);
    cms.state().routes =
        vec![("/e\u{301}.pdf", LinkTarget::Exists), ("/a#b.pdf", LinkTarget::Exists)];
    let result = cms.call("audit_site", json!({})).await.json();
    assert_eq!(result["total"], 1, "{result}");
    assert_eq!(list_results(&cms).await, ["broken_internal_link /c"]);
}

#[tokio::test]
async fn audit_site_takes_links_and_anchors_from_a_served_page() {
    let cms = Fake::with_revisions([
        build_page(1, "/page", "[A]({{ url }}) [B](/né) [C](/dropped) [D](entity:9)"),
        build_page(2, "/other", "## Hours\n\n{% include faq.html %}"),
    ]);
    cms.state().served_pages = vec![
        (
            "1",
            "<nav id=menu><a href=/old>Old</a></nav><main><a href=/gone>A</a><a href=/né>B</a>\
             <a href=#menu>C</a><a href=/other#faq>D</a><a href=/other#hours>E</a></main>",
        ),
        ("2", "<h2>Hours</h2><section id=faq></section>"),
    ];
    let expected = ["/gone", "/n%C3%A9", "/other#hours", "entity:9"];
    assert_eq!(list_results(&cms).await, expected.map(|key| format!("broken_internal_link {key}")));
    let result = cms.call("get_checks", json!({"id": "1"})).await.json();
    assert_eq!(result["total"], expected.len());
}

#[tokio::test]
async fn audit_site_and_get_checks_count_undecided_links() {
    let cms = Fake::with_revisions([build_page(1, "/page", "[A]({{ a }}) [B]({% link b.md %})")]);
    for (tool, args) in [("audit_site", json!({})), ("get_checks", json!({"id": "1"}))] {
        let result = cms.call(tool, args).await.json();
        assert_eq!(
            (&result["total"], &result["internal_links_not_checked"]),
            (&json!(0), &json!(2))
        );
    }
}

#[test]
fn document_text_has_template_tags_only_in_code_and_served_html() {
    let html = "<p>A {{ b }} c</p><pre>{{ d }}</pre>";
    let mut page = build_page(1, "/page", html);
    page.format = Format::Html;
    assert_eq!(Document::of(&page).text, "A c\n{{ d }}\n");
    assert_eq!(Document::from_html(html).text, "A {{ b }} c\n{{ d }}\n");
}

#[tokio::test]
async fn audit_site_compares_only_the_first_heading_with_title_level() {
    let cases: [(&str, &[&str]); 3] = [
        ("### A", &[]),
        ("#### A", &["skipped_heading_level A"]),
        ("# A\n\n### B", &["skipped_heading_level B"]),
    ];
    for (body, expected) in cases {
        let cms = Fake::with_revisions([build_page(1, "/page", body)]);
        cms.state().rules = Some(|| Rules::default().title_level(2));
        assert_eq!(list_results(&cms).await, expected, "{body}");
    }
    assert_results(&[("### A", &["skipped_heading_level A"])]).await;
}
