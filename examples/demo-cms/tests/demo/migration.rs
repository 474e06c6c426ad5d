//! Opening a data directory of an earlier version.

use demo_cms::{Cms, Role, SITE, TranslationSource};
use site_agent_tools::cms::{Content, Drafts, NewEntity, Search};

use crate::create_directory;
use crate::host::create_write;
use crate::search::execute_sql;

const RELEASED_DATABASE: &str = include_str!("fixtures/cms-0.1.0.sql");

#[tokio::test]
async fn open_keeps_the_pages_of_a_custom_type_with_a_built_in_name() {
    let data_directory = create_directory(&[]);
    execute_sql(data_directory.path(), RELEASED_DATABASE).await;
    Cms::open(data_directory.path()).await.unwrap();
    let cms = Cms::open(data_directory.path()).await.unwrap();

    assert_eq!(cms.list_pages(Role::Admin).await.unwrap().len(), 3);
    let page = cms.get_page(Role::Admin, "/articles/oak").await.unwrap();
    assert_eq!((&*page.summary.kind, &*page.body), ("article_custom", "Oak is very hard."));
    assert_eq!(page.revisions.len(), 2);
    let html = cms.serve_page("/articles/oak", None).await.unwrap().unwrap();
    assert!(html.contains("Oak is <em>hard</em>."), "{html}");
    assert_eq!(cms.search(&SITE.into(), "oak", 5).await.unwrap(), ["3"]);
    assert!(cms.has_route(&SITE.into(), "/oak.png").await.unwrap());

    let mut new_entity = NewEntity::default();
    new_entity.title = "Elm".into();
    new_entity.kind = Some("article_custom".into());
    cms.create(&create_write("create"), &new_entity).await.unwrap();
    cms.get_page(Role::Admin, "/articles/elm").await.unwrap();
}

#[tokio::test]
async fn import_links_the_translations_of_a_released_database() {
    let data_directory = create_directory(&[]);
    execute_sql(data_directory.path(), RELEASED_DATABASE).await;
    let files = create_directory(&[("fees.md", "Loans are free."), ("de/fees.md", "Kostenlos.")]);
    let (cms, report) = Cms::import(data_directory.path(), files.path()).await.unwrap();
    assert_eq!(report.unchanged, 2);
    let page = cms.get_page(Role::Admin, "/de/fees").await.unwrap();
    assert_eq!(page.locale.as_deref(), Some("de"));
    assert_eq!(page.translation_of, Some(TranslationSource { path: "/fees".into(), revision: 1 }));
}

#[tokio::test]
async fn open_normalizes_the_decomposed_paths_of_a_released_database() {
    let data_directory = create_directory(&[]);
    execute_sql(data_directory.path(), RELEASED_DATABASE).await;
    let rename = "UPDATE pages SET path = '/cafe\u{301}' WHERE path = '/fees'";
    execute_sql(data_directory.path(), rename).await;
    let cms = Cms::open(data_directory.path()).await.unwrap();
    assert_eq!(cms.get_page(Role::Admin, "/café").await.unwrap().summary.path, "/café");
}
