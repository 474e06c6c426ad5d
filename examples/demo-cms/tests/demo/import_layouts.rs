//! Importing sites as static site generators keep them.

use std::fs;

use demo_cms::{Cms, ImportReport, Role, SITE};
use site_agent_tools::Host;
use site_agent_tools::cms::schema::{Collection, Term};
use site_agent_tools::cms::{Checks, Content, LinkTarget};
use tempfile::TempDir;

use crate::binary::DemoCli;
use crate::create_directory;

/// Imports `files` into `data_directory`.
pub async fn import_files(data_directory: &TempDir, files: &[(&str, &str)]) -> (Cms, ImportReport) {
    Cms::import(data_directory.path(), create_directory(files).path()).await.unwrap()
}

#[tokio::test]
async fn import_redirects_the_addresses_that_generators_serve() {
    let files = [
        ("fees.md", "Free."),
        ("map.html", "---\ntitle: Map\n---\n<p onclick=\"x()\">Upstairs</p>"),
        ("static.html", "<p>Copied as it is</p>"),
        ("_docs/start.mdx", "Start."),
        ("_posts/2024-03-01-hello.md", "Hello."),
    ];
    let data_directory = create_directory(&[]);
    let (cms, report) = import_files(&data_directory, &files).await;
    assert_eq!((report.added, report.media), (4, vec!["static.html".to_owned()]));
    for (path, expected) in [
        ("/fees.html", "/fees"),
        ("/fees/index.html", "/fees"),
        ("/map.html", "/map"),
        ("/static", "/static.html"),
        ("/docs/start", "/_docs/start"),
        ("/2024/03/01/hello.html", "/_posts/hello"),
    ] {
        let targets = cms.link_targets(&SITE.into(), &[path]).await.unwrap();
        assert_eq!(targets, [LinkTarget::Redirect(expected.into())], "{path}");
    }
    assert!(!cms.has_route(&SITE.into(), "/other.html").await.unwrap());
    assert!(cms.serve_page("/map", None).await.unwrap().unwrap().contains("<p>Upstairs</p>"));
}

#[tokio::test]
async fn import_takes_the_title_from_the_opening_heading() {
    let cases = [
        ("# Borrow {#how}\n\nText", "Borrow", "<span id=\"how\"></span>\n\nText"),
        ("# Borrow { #how .wide }\nText", "Borrow", "<span id=\"how\"></span>\n\nText"),
        ("# Use {braces}\n\nText", "Use {braces}", "Text"),
        (
            "<script>\n\n# no\n</script>\n\n# Yes\n\nText",
            "Yes",
            "<script>\n\n# no\n</script>\n\nText",
        ),
        ("import A from './a'\n\n# Yes\n\nText", "Yes", "import A from './a'\n\nText"),
        ("Text\n\n# Later", "a", "Text\n\n# Later"),
    ];
    let data_directory = create_directory(&[]);
    for (text, expected_title, expected_body) in cases {
        let (cms, _) = import_files(&data_directory, &[("a.md", text)]).await;
        let page = cms.get_page(Role::Viewer, "/a").await.unwrap();
        assert_eq!((&*page.summary.title, &*page.body), (expected_title, expected_body));
    }
}

#[tokio::test]
async fn import_keeps_dated_posts_with_one_slug_at_stable_paths() {
    let files = [
        ("2023-03-01-report.md", "Oldest"),
        ("2024-03-01-report.md", "First"),
        ("2025-03-01-report.md", "Second"),
    ];
    let data_directory = create_directory(&[]);
    import_files(&data_directory, &files[1..]).await;
    let (cms, report) = import_files(&data_directory, &files).await;
    assert_eq!(report, ImportReport { added: 1, unchanged: 2, ..ImportReport::default() });
    for (path, expected) in
        [("/report", "First"), ("/2025-03-01-report", "Second"), ("/2023-03-01-report", "Oldest")]
    {
        assert_eq!(cms.get_page(Role::Viewer, path).await.unwrap().body, expected);
    }
}

#[tokio::test]
async fn import_records_the_source_revision_of_a_changed_translation() {
    let data_directory = create_directory(&[]);
    for (source, translation, expected_revision) in
        [("One", "Ichi", 1), ("Two", "Ichi", 1), ("Three", "San", 3)]
    {
        let files = [("news.md", source), ("ja/news.md", translation), ("it/printers.md", "IT")];
        let (cms, _) = import_files(&data_directory, &files).await;
        let page = cms.get_page(Role::Viewer, "/ja/news").await.unwrap();
        let source = page.translation_of.unwrap();
        assert_eq!((&*source.path, source.revision), ("/news", expected_revision));
        assert_eq!(page.locale.as_deref(), Some("ja"));
        assert_eq!(cms.site(&SITE.into()).await.unwrap().locales, ["en", "fr", "de", "ja"]);
    }
}

#[tokio::test]
async fn import_stores_images_as_media_and_reports_oversized_ones() {
    let files = create_directory(&[("a.md", "A"), ("images/Loaf.PNG", "abc")]);
    fs::File::create(files.path().join("big.jpg")).unwrap().set_len(20_000_001).unwrap();
    let data_directory = create_directory(&[]);
    let (cms, report) = Cms::import(data_directory.path(), files.path()).await.unwrap();
    assert_eq!(report.skipped[0].reason, "it is larger than 20000000 bytes");
    let digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(cms.get_image(digest).await.unwrap(), Some(("image/png".into(), b"abc".into())));
    for key in ["/images/Loaf.PNG", "loaf.png"] {
        let terms = cms.terms(&SITE.into(), &Collection::Media, &[key]).await.unwrap();
        assert_eq!(terms, [Term::new("/images/Loaf.PNG", "Loaf.PNG")]);
    }
}

#[test]
fn import_command_names_each_file_that_is_not_a_page() {
    let files = create_directory(&[
        ("a.md", "A"),
        ("data.json", "[1]"),
        ("App.vue", ""),
        ("_layouts/post.html", "---\nlayout: default\n---"),
        ("broken.json", "{"),
        ("format.json", r#"{"format": "quill", "body": {}}"#),
        ("shape.json", r#"{"format": "editorjs", "body": []}"#),
    ]);
    let text = DemoCli::new().run_for_text(&["--import", files.path().to_str().unwrap(), "pages"]);
    for expected in [
        "1 new",
        "Media, not a page: data.json",
        "Media, not a page: App.vue",
        "Skipped _layouts: the directory holds templates",
        "Skipped broken.json: its JSON is not valid",
        "Skipped format.json: its `format` is `quill`",
        "Skipped shape.json: its `body` is not a JSON document of the format `editorjs`",
    ] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
}
