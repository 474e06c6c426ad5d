use std::fs;

use demo_cms::{Cms, ImportReport, Page, Role, SITE};
use site_agent_tools::cms::{Checks, LinkTarget, Status};

use crate::{assert_error_contains, create_directory};

/// Imports one file, and returns its page or the error message.
async fn import_page(name: &str, text: &str) -> Result<Page, String> {
    let data_directory = create_directory(&[]);
    let files = create_directory(&[(name, text)]);
    let (cms, _) = Cms::import(data_directory.path(), files.path())
        .await
        .map_err(|error| error.to_string())?;
    let pages = cms.list_pages(Role::Admin).await.unwrap();
    assert_eq!(pages.len(), 1);
    Ok(cms.get_page(Role::Admin, &pages[0].id).await.unwrap())
}

#[tokio::test]
async fn import_ignores_line_endings_bom_and_front_matter_format() {
    let toml = "+++\ntitle = \"1.10\"\ndate = 2026-03-14\n+++\n\nOne\n\nTwo\n";
    let expected = import_page("a.md", toml).await.unwrap();
    assert_eq!((&*expected.summary.title, &*expected.body), ("1.10", "One\n\nTwo"));
    for text in [
        &toml.replace('\n', "\r\n"),
        &toml.replace('\n', "\r"),
        &format!("\u{feff}\n{toml}"),
        &toml.replace("title", "Title").replace("date", "DATE").replace("+++", "+++ "),
        "---\nTitle: 1.10\ndate: 2026-03-14\ntags: [a, {b: c}]\nauthor:\n---\nOne\n\nTwo",
        "---\ndate: 2026-03-14\n...\n# 1.10\n\nOne\n\nTwo",
    ] {
        assert_eq!(import_page("a.MD", text).await.as_ref(), Ok(&expected), "{text:?}");
    }
}

#[tokio::test]
async fn import_reads_dates_from_front_matter_file_name_or_path() {
    let date_formats = [
        "2026-3-14",
        "2026/03/14",
        "14.03.2026",
        "14/03/2026",
        "3/14/2026",
        "14 March 2026",
        "Mar 14, 2026",
        "14-Mar-2026",
        "2026-03-14T00:00:00Z",
        "2026-03-14 01:00:00 +0100",
        "2026-03-14 12:00 AM",
        "Sat, 14 Mar 2026 00:00:00 GMT",
    ];
    let dated = date_formats
        .iter()
        .enumerate()
        .map(|(index, date)| (format!("{index}.md"), format!("date: {date}")));
    let others = [
        ("2026-03-14-a.md", ""),
        ("2026-03-14-b/index.md", ""),
        ("2026/03/14/c.md", ""),
        ("d.md", "path: 2026/03/14/d"),
        ("2020-01-01-e.md", "updated: 2026-03-14"),
    ];
    let files =
        dated.chain(others.map(|(name, front_matter)| (name.to_owned(), front_matter.to_owned())));
    let files: Vec<_> = files
        .map(|(name, front_matter)| (name, format!("---\n{front_matter}\n---\nText")))
        .collect();
    let files =
        create_directory(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text))));
    let data_directory = create_directory(&[]);
    let (cms, report) = Cms::import(data_directory.path(), files.path()).await.unwrap();
    assert_eq!(
        report,
        ImportReport { added: date_formats.len() + others.len(), ..ImportReport::default() }
    );
    for page in cms.list_pages(Role::Admin).await.unwrap() {
        assert_eq!(page.updated, "2026-03-14T00:00:00Z".parse().ok(), "{}", page.path);
    }
}

#[tokio::test]
async fn import_reports_invalid_files_and_imports_the_rest() {
    let files = create_directory(&[
        ("a.md", "No front matter"),
        ("b.md", "---\ndate: 01/02/2026\n---"),
        ("c.md", "+++\ntitle = \n+++"),
        ("d.md", "---\ntitle: Open"),
        ("e.md", "---\npath: /a/\n---"),
        ("f.md", "---\ndate: 2026-02-30\n---"),
        ("h.md", "\n"),
        (".git/x.md", ""),
    ]);
    fs::write(files.path().join("g.md"), b"caf\xe9").unwrap();
    let data_directory = create_directory(&[]);
    let (_, report) = Cms::import(data_directory.path(), files.path()).await.unwrap();
    assert_eq!((report.added, report.skipped.len()), (1, 7));
    for (file, expected_reason) in [
        ("b.md", "the day or the month first"),
        ("c.md", "line 2"),
        ("d.md", "no closing `---`"),
        ("e.md", "a.md also has the path /a"),
        ("f.md", "is not a date"),
        ("g.md", "UTF-8"),
        ("h.md", "empty"),
    ] {
        let is_reported = report
            .skipped
            .iter()
            .any(|skipped| skipped.file == file && skipped.reason.contains(expected_reason));
        assert!(is_reported, "{file} in {:?}", report.skipped);
    }
}

#[tokio::test]
async fn second_import_duplicates_nothing_and_keeps_cms_changes() {
    let files = create_directory(&[
        ("a.md", "A"),
        ("b.md", "B"),
        ("c.md", "C"),
        ("d.md", "---\ndraft: yes\n---"),
    ]);
    let data_directory = create_directory(&[]);
    let (cms, _) = Cms::import(data_directory.path(), files.path()).await.unwrap();
    cms.set_locked(Role::Editor, "/c", true).await.unwrap();
    for name in ["b.md", "c.md"] {
        fs::write(files.path().join(name), "Changed").unwrap();
    }
    let (cms, report) = Cms::import(data_directory.path(), files.path()).await.unwrap();
    assert_eq!((report.added, report.updated, report.unchanged), (0, 1, 2));
    assert_eq!(report.skipped[0].file, "c.md");
    for (path, body) in [("/b", "Changed"), ("/c", "C")] {
        assert_eq!(cms.get_page(Role::Viewer, path).await.unwrap().body, body);
    }
    let reopened =
        Cms::open(data_directory.path()).await.unwrap().list_pages(Role::Admin).await.unwrap();
    assert_eq!((reopened.len(), reopened[3].status), (4, Status::Draft));
}

#[tokio::test]
async fn import_creates_routes_for_aliases_source_files_and_assets() {
    let index = "+++\npath = \"new\"\naliases = [\"old.html\"]\n+++";
    let data_directory = create_directory(&[]);
    let files = create_directory(&[("a/index.md", index), ("a/b.pdf", "")]);
    let (cms, _) = Cms::import(data_directory.path(), files.path()).await.unwrap();
    let paths = ["/old.html", "/x/@/a/index.md", "/new/b.pdf", "/b.pdf"];
    let redirect = LinkTarget::Redirect("/new".into());
    let targets = cms.link_targets(&SITE.into(), &paths).await.unwrap();
    assert_eq!(targets, [redirect.clone(), redirect, LinkTarget::Exists, LinkTarget::Nowhere]);
}

#[tokio::test]
async fn import_without_markdown_creates_no_site() {
    let files = create_directory(&[("a.txt", "")]);
    let data_directory = files.path().join("data");
    for (source_directory, expected) in
        [(files.path(), "has no Markdown file"), (&files.path().join("absent"), "cannot read")]
    {
        assert_error_contains(Cms::import(&data_directory, source_directory).await, expected);
    }
    assert!(!data_directory.exists());
}

#[tokio::test]
async fn import_limits_files_to_five_megabytes() {
    let text = "word ".repeat(1_000_000);
    assert_eq!(import_page("a.md", &text).await.unwrap().body.len(), 4_999_999);
    for bytes in [5_000_001, 200_000_000] {
        let data_directory = create_directory(&[]);
        let files = create_directory(&[("a.md", "Small")]);
        fs::File::create(files.path().join("b.md")).unwrap().set_len(bytes).unwrap();
        let (_, report) = Cms::import(data_directory.path(), files.path()).await.unwrap();
        assert!(format!("{report:?}").contains("larger than 5000000 bytes"), "{report:?}");
    }
}

#[tokio::test]
async fn import_uses_file_name_date_when_front_matter_date_is_invalid() {
    let page = import_page("2026-03-14-a.md", "---\ndate: 2026-03-14 18:52:x\n---\nText").await;
    assert_eq!(page.unwrap().summary.updated, "2026-03-14T00:00:00Z".parse().ok());
}

#[tokio::test]
async fn import_uses_excerpt_as_last_description_fallback() {
    for (front_matter, expected) in
        [("excerpt: A", "A"), ("excerpt: A\nsummary: B", "B"), ("excerpt: false", "")]
    {
        let page = import_page("a.md", &format!("---\n{front_matter}\n---\nText")).await.unwrap();
        assert_eq!(page.description, expected, "{front_matter}");
    }
}
