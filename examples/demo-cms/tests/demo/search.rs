//! The full-text index: its languages, and its migration.

use std::path::Path;

use demo_cms::{Cms, Role, SITE};
use site_agent_tools::cms::{Content, Drafts, NewEntity, Search, View};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};
use tempfile::TempDir;

use crate::create_directory;
use crate::host::create_write;

const FILES: [(&str, &str); 6] = [
    ("classes.md", "Evening classes at the café. ![A workbench](a.png) <!-- secret -->"),
    ("drill.md", "会員は電動ドリルを一週間借りられます。"),
    ("ladder.md", "会员可以免费借用梯子一个星期。"),
    ("loan.md", "สมาชิกสามารถยืมสว่านไฟฟ้าได้"),
    ("project.md", "ساهم في المشروع الآن"),
    ("other.md", "子供 梯 リド ไฟ"),
];

const EXPECTED_PATHS: [(&str, &[&str]); 9] = [
    ("class", &["/classes"]),
    ("CAFE", &["/classes"]),
    ("workbench", &["/classes"]),
    ("secret", &[]),
    ("ドリルはありますか", &["/drill"]),
    ("梯子", &["/ladder"]),
    ("สว่าน", &["/loan"]),
    ("مشروع", &["/project"]),
    ("zebra", &[]),
];

/// Replaces the index with that of version 0.1.0.
const RELEASED_INDEX: &str = "
    DROP TABLE search; DROP TABLE search_locales; DROP TABLE search_version;
    CREATE VIRTUAL TABLE search USING fts5(
        title, description, body, tokenize = 'porter unicode61 remove_diacritics 2'
    );
    INSERT INTO search (rowid, title, description, body)
    SELECT id, title, description, body FROM pages JOIN revisions ON page = id AND number = published";

/// Imports [`FILES`], and saves a draft of one page. The returned directory must outlive the CMS.
async fn import_site() -> (Cms, TempDir) {
    let data_directory = create_directory(&[]);
    let source_directory = create_directory(&FILES);
    let (cms, _) = Cms::import(data_directory.path(), source_directory.path()).await.unwrap();
    let page = cms.get(&SITE.into(), View::Latest, "/classes").await.unwrap().unwrap();
    cms.update(&create_write("draft"), &page.field("body", "Zebras")).await.unwrap();
    (cms, data_directory)
}

async fn search_paths(cms: &Cms, query: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for id in cms.search(&SITE.into(), query, 10).await.unwrap() {
        paths.push(cms.get_page(Role::Viewer, &id).await.unwrap().summary.path);
    }
    paths
}

async fn assert_expected_paths(cms: &Cms) {
    for (query, expected) in EXPECTED_PATHS {
        assert_eq!(search_paths(cms, query).await, expected, "{query}");
    }
}

pub async fn execute_sql(data_directory: &Path, sql: &'static str) {
    let options =
        SqliteConnectOptions::new().filename(data_directory.join("cms.db")).create_if_missing(true);
    let mut db = SqliteConnection::connect_with(&options).await.unwrap();
    sqlx::raw_sql(sql).execute(&mut db).await.unwrap();
}

#[tokio::test]
async fn search_finds_published_words_in_any_script_without_a_locale() {
    let (cms, _data_directory) = import_site().await;
    assert_expected_paths(&cms).await;
}

#[tokio::test]
async fn search_stems_the_query_in_the_locale_of_each_page() {
    let (cms, _data_directory) = import_site().await;
    let mut new_entity = NewEntity::default();
    new_entity.title = "Alte Häuser".into();
    new_entity.path = Some("/altbau".into());
    new_entity.locale = Some("de".into());
    cms.create(&create_write("create"), &new_entity).await.unwrap();
    cms.approve(Role::Editor, "/altbau").await.unwrap();
    for query in ["Haus", "Häusern"] {
        assert_eq!(search_paths(&cms, query).await, ["/altbau"], "{query}");
    }
    assert_expected_paths(&cms).await;
}

#[tokio::test]
async fn open_rebuilds_the_released_index_and_keeps_the_pages() {
    let (cms, data_directory) = import_site().await;
    let pages = cms.list_pages(Role::Editor).await.unwrap();
    execute_sql(data_directory.path(), RELEASED_INDEX).await;

    let cms = Cms::open(data_directory.path()).await.unwrap();
    assert_expected_paths(&cms).await;
    assert_eq!(cms.list_pages(Role::Editor).await.unwrap(), pages);
    cms.approve(Role::Editor, "/classes").await.unwrap();
    assert_eq!(search_paths(&cms, "zebra").await, ["/classes"]);
    assert_eq!(search_paths(&cms, "workbench").await, [""; 0]);
}

#[tokio::test]
async fn open_rebuilds_the_index_only_if_its_version_differs() {
    let (_, data_directory) = import_site().await;
    execute_sql(data_directory.path(), "INSERT INTO search (search) VALUES ('delete-all')").await;
    let cms = Cms::open(data_directory.path()).await.unwrap();
    assert_eq!(search_paths(&cms, "class").await, [""; 0]);

    execute_sql(data_directory.path(), "UPDATE search_version SET version = 0").await;
    assert_expected_paths(&Cms::open(data_directory.path()).await.unwrap()).await;
}
