//! The paths that an import creates: special characters, permalinks, redirects and exclusions.

use demo_cms::{Cms, ImportReport, Role, SITE};
use site_agent_tools::cms::{Checks, LinkTarget};

use crate::create_directory;
use crate::import_layouts::import_files;

/// Asserts the redirect target of each decoded path. `None` means that the path has no route.
async fn assert_redirects(cms: &Cms, cases: &[(&str, Option<&str>)]) {
    for &(path, target) in cases {
        let expected =
            target.map_or(LinkTarget::Nowhere, |target| LinkTarget::Redirect(target.into()));
        assert_eq!(cms.link_targets(&SITE.into(), &[path]).await.unwrap(), [expected], "{path}");
    }
}

fn list_skipped_files(report: &ImportReport) -> Vec<&str> {
    report.skipped.iter().map(|skipped| &*skipped.file).collect()
}

#[tokio::test]
async fn import_preserves_url_delimiters_in_file_names() {
    let pages = [
        ("c.md", "/c"),
        ("c#.md", "/c%23"),
        ("c%23.md", "/c%2523"),
        ("100%.md", "/100%"),
        ("f#/page.md", "/f%23/page"),
        ("what?.md", "/what%3F"),
    ];
    let mut files = Vec::from(pages.map(|(file, _)| (file, file)));
    files.push(("files/a#b.pdf", "PDF"));
    let data_directory = create_directory(&[]);
    import_files(&data_directory, &files).await;
    let (cms, report) = import_files(&data_directory, &files).await;
    assert_eq!((report.added, report.unchanged), (0, pages.len()));
    for (file, path) in pages {
        let page = cms.get_page(Role::Viewer, path).await.unwrap();
        assert_eq!((&*page.summary.path, &*page.body), (path, file));
        let html = cms.serve_page(path, None).await.unwrap().unwrap();
        assert!(html.contains(&format!("<p>{file}</p>")), "{html}");
    }
    let cases = [("/c#.md", Some("/c%23")), ("/what?.html", Some("/what%3F")), ("/files/a", None)];
    assert_redirects(&cms, &cases).await;
    assert_eq!(
        cms.link_targets(&SITE.into(), &["/files/a#b.pdf"]).await.unwrap(),
        [LinkTarget::Exists]
    );
}

#[tokio::test]
async fn import_routes_dated_permalinks_and_extensionless_aliases() {
    let files = [
        ("_config.yml", "collections:\n  posts:\n    permalink: /news/:year/:title/"),
        ("_posts/2024-03-01-hello.md", "---\ncategory: Team\n---\nText"),
        ("post/TLS.md", "---\ndate: 2025-01-22T23:00:00-07:00\n---\nText"),
        ("fixed.md", "---\ndate: 2025-01-22\npath: other\n---\nText"),
        ("community.md", "---\nredirect_from: [/help/index.html, /old.html]\n---\nText"),
    ];
    let data_directory = create_directory(&[]);
    let (cms, _) = import_files(&data_directory, &files).await;
    let cases = [
        ("/news/2024/hello", Some("/_posts/hello")),
        ("/team/2024/03/01/hello.html", Some("/_posts/hello")),
        ("/2025/01/22/TLS", Some("/post/TLS")),
        ("/2025/01/22/tls.html", Some("/post/TLS")),
        ("/2025/01/21/tls", None),
        ("/2025/01/22/fixed", None),
        ("/help", Some("/community")),
        ("/old", Some("/community")),
    ];
    assert_redirects(&cms, &cases).await;
}

#[tokio::test]
async fn import_stores_redirect_to_as_route_and_reports_it() {
    let files = [
        ("docs/_index.md", "+++\nredirect_to = \"docs/start/\"\naliases = [\"manual\"]\n+++"),
        ("docs/start.md", "First step"),
        ("loop.md", "---\nredirect_to: /loop\n---"),
        ("source.html", "---\npermalink: /source.html\nredirect_to: https://example.com/a\n---"),
    ];
    let data_directory = create_directory(&[]);
    let (cms, report) = import_files(&data_directory, &files).await;
    assert_eq!(report.added, 1);
    assert_eq!(list_skipped_files(&report), ["docs/_index.md", "loop.md", "source.html"]);
    assert_eq!(report.skipped[0].reason, "it is a redirect to /docs/start, not a page");
    let cases = [("/docs", Some("/docs/start")), ("/source.html", Some("https://example.com/a"))];
    assert_redirects(&cms, &cases).await;
    assert!(cms.serve_page("/manual", None).await.unwrap().unwrap().contains("First step"));
    assert_eq!(cms.serve_page("/loop", None).await.unwrap(), None);
}

#[tokio::test]
async fn import_applies_config_exclusions_and_site_title() {
    let files = [
        ("_config.yml", "title: Tool library\nexclude: [readme.md, vendor/, 'src/*/notes.md']"),
        ("index.md", "Welcome"),
        ("docs/readme.md", "Text"),
        ("readme.md", "Text"),
        ("src/a/b/notes.md", "Text"),
        ("vendor/a.md", "Text"),
    ];
    let data_directory = create_directory(&[]);
    let (cms, report) = import_files(&data_directory, &files).await;
    assert_eq!(report.added, 2);
    assert_eq!(list_skipped_files(&report), ["readme.md", "src/a/b/notes.md", "vendor"]);
    assert_eq!(report.skipped[0].reason, "it matches `exclude` in _config.yml");
    assert_eq!(cms.get_page(Role::Viewer, "/").await.unwrap().summary.title, "Tool library");
}

#[tokio::test]
async fn import_reports_invalid_config_and_continues() {
    let files = [("_config.yml", "exclude: ["), ("home.md", "---\npermalink: /\n---\nText")];
    let data_directory = create_directory(&[]);
    let (cms, report) = import_files(&data_directory, &files).await;
    assert_eq!(list_skipped_files(&report), ["_config.yml"]);
    assert!(report.skipped[0].reason.starts_with("its YAML is not valid"));
    assert_eq!(cms.get_page(Role::Viewer, "/").await.unwrap().summary.title, "Home");
}
