//! The CMS's implementation of the toolkit's traits.

use chrono::Utc;
use demo_cms::{Cms, Role, SITE};
use futures_util::future::join_all;
use site_agent_tools::cms::{
    Comments, Content, Drafts, Entity, NewComment, NewEntity, Review, Search, Status, View,
    Workstreams, Write, WriteError,
};
use site_agent_tools::{AgentProfile, Audience, Host, Idempotency, Notice, Person, permission};

use crate::{assert_error_contains, create_directory, open_sample_cms};

pub fn create_write(key: &str) -> Write {
    let idempotency = Idempotency { key: key.into(), digest: "digest".into() };
    Write::new(SITE.into(), Role::Author.user(), Utc::now(), idempotency)
}

async fn get_latest(cms: &Cms, path: &str) -> Entity {
    cms.get(&SITE.into(), View::Latest, path).await.unwrap().unwrap()
}

async fn find_best_match(cms: &Cms, query: &str) -> Option<String> {
    let ids = cms.search(&SITE.into(), query, 5).await.unwrap();
    Some(get_latest(cms, ids.first()?).await.path)
}

#[tokio::test]
async fn concurrent_open_and_create_with_one_key_make_one_site_and_one_page() {
    let data_directory = create_directory(&[]);
    let mut new_entity = NewEntity::default();
    new_entity.title = "Visit".into();
    let receipts = join_all((0..6).map(|_| async {
        let cms = Cms::open(data_directory.path()).await.unwrap();
        cms.create(&create_write("key"), &new_entity).await.unwrap()
    }));
    let receipts = receipts.await;
    assert!(receipts.iter().all(|receipt| *receipt == receipts[0]));
    assert_eq!(receipts[0].entity().link.as_deref(), Some("/visit-2"));
    assert_eq!(
        Cms::open(data_directory.path())
            .await
            .unwrap()
            .list_pages(Role::Admin)
            .await
            .unwrap()
            .len(),
        12
    );
}

#[tokio::test]
async fn update_rejects_a_stale_or_locked_page() {
    let (cms, _data_directory) = open_sample_cms().await;
    let edited = get_latest(&cms, "/visit").await.field("body", "New");
    cms.set_locked(Role::Editor, "/visit", true).await.unwrap();
    assert!(matches!(cms.update(&create_write("1"), &edited).await, Err(WriteError::Locked)));
    cms.set_locked(Role::Editor, "/visit", false).await.unwrap();
    let first = cms.update(&create_write("1"), &edited).await.unwrap();
    assert!(matches!(cms.update(&create_write("2"), &edited).await, Err(WriteError::Stale)));
    assert_eq!(cms.update(&create_write("1"), &edited).await.unwrap(), first);
}

#[tokio::test]
async fn draft_is_hidden_from_viewers_and_search_until_approved() {
    let (cms, _data_directory) = open_sample_cms().await;
    let before = cms.get_page(Role::Viewer, "/visit").await.unwrap();
    cms.update(&create_write("1"), &get_latest(&cms, "/visit").await.field("body", "Zebras"))
        .await
        .unwrap();
    let draft = get_latest(&cms, "/visit").await;
    cms.submit(&create_write("2"), &draft).await.unwrap();
    cms.add_to_workstream(&create_write("3"), &draft, "Spring").await.unwrap();
    assert_eq!(cms.get_page(Role::Viewer, "/visit").await.unwrap(), before);
    assert_eq!(find_best_match(&cms, "zebra").await, None);
    assert_eq!(cms.get_review_queue(Role::Editor).await.unwrap()[0].workstreams, ["Spring"]);

    assert_error_contains(cms.approve(Role::Author, "/visit").await, "lacks `content.publish`");
    cms.approve(Role::Editor, "/visit").await.unwrap();
    let after = cms.get_page(Role::Viewer, "/visit").await.unwrap();
    assert_eq!((after.summary.status, &*after.body), (Status::Published, "Zebras"));
    assert_eq!(find_best_match(&cms, "zebra").await.as_deref(), Some("/visit"));
    assert_eq!(find_best_match(&cms, "Thursdays").await, None);
    assert_eq!(cms.get_review_queue(Role::Editor).await.unwrap(), []);
}

#[tokio::test]
async fn comment_is_deduplicated_by_topic() {
    let (cms, _data_directory) = open_sample_cms().await;
    let page = get_latest(&cms, "/contact").await;
    for (key, text) in [("1", "Empty"), ("2", "Empty"), ("3", "Old")] {
        let comment = NewComment { text: format!("{text} {key}"), topic: text.into() };
        cms.comment(&create_write(key), &page, &comment).await.unwrap();
    }
    assert_eq!(cms.get_page(Role::Editor, "/contact").await.unwrap().comments.len(), 2);
}

#[tokio::test]
async fn search_finds_the_expected_page_and_accepts_any_query() {
    let (cms, _data_directory) = open_sample_cms().await;
    for (question, path) in [
        ("How much does membership cost?", "/membership"),
        ("When are you open on Saturday?", "/visit"),
        ("what's the next repair CAFE", "/news/repair-cafe"),
    ] {
        assert_eq!(find_best_match(&cms, question).await.as_deref(), Some(path));
    }
    let fragments =
        ["\"", "'", "*", "(", " NEAR", " AND ", "title:", "^", "-", ".", "\0", "²", "語", "a"];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let query: String = (0..rng.usize(..8)).map(|_| rng.choice(fragments).unwrap()).collect();
        assert!(cms.search(&SITE.into(), &query, 5).await.is_ok(), "{query:?}");
    }
}

#[tokio::test]
async fn agent_user_gets_no_mail_and_cannot_manage_agents() {
    let (cms, _data_directory) = open_sample_cms().await;
    let site = SITE.into();
    let profile = AgentProfile::new("site", "Site agent", "admin");
    let user = cms.agent_user(&site, &profile).await.unwrap();
    assert_eq!(cms.agent_user(&site, &profile).await.unwrap(), user);
    assert!(cms.authorize(&site, &user, "content.publish", None).await.unwrap());
    assert!(!cms.authorize(&site, &user, permission::MANAGE, None).await.unwrap());
    let result = cms.authorize(&"other".into(), &user, permission::USE, None).await;
    assert_error_contains(result, "there is no site `other`");
    let admins = cms.people(&site, &Audience::Admins).await.unwrap();
    assert_eq!(admins, [Person::new("admin").email("admin@example.org")]);
}

#[tokio::test]
async fn notify_deduplicates_and_reaches_only_the_audience() {
    let (cms, _data_directory) = open_sample_cms().await;
    let notice = Notice::new("1", "agent.run_failed", Audience::Role("editor".into()), "Failed");
    for _ in 0..2 {
        cms.notify(&SITE.into(), &notice).await.unwrap();
    }
    assert_eq!(cms.list_notices(Role::Editor).await.unwrap(), [notice]);
    assert_eq!(cms.list_notices(Role::Viewer).await.unwrap(), []);
}

#[tokio::test]
async fn section_role_authorizes_only_its_section_by_id_or_path() {
    let (cms, _data_directory) = open_sample_cms().await;
    let site = SITE.into();
    let profile = AgentProfile::new("news", "News", "Editor: news/");
    let user = cms.agent_user(&site, &profile).await.unwrap();
    let inside = get_latest(&cms, "/news/seed-swap").await.id;
    let outside = get_latest(&cms, "/visit").await.id;
    let targets = [&*inside, "/news/new", &outside, "/news/../visit", "/newsletter"];
    let results = cms.authorize_each(&site, &user, "content.publish", &targets).await.unwrap();
    assert_eq!(results, [true, true, false, false, false]);
    assert!(cms.authorize(&site, &user, "content.read", None).await.unwrap());
    assert!(!cms.authorize(&site, &user, "analytics.read", None).await.unwrap());

    let mut write = create_write("1");
    let mut new_entity = NewEntity::default();
    write.actor = user;
    new_entity.title = "Open day".into();
    assert_eq!(
        cms.create(&write, &new_entity).await.unwrap().entity().link.as_deref(),
        Some("/news/open-day")
    );
}

#[tokio::test]
async fn grant_role_allows_only_lower_roles() {
    let (cms, _data_directory) = open_sample_cms().await;
    let roles = ["author:/news", "editor", "manager", "admin", "wizard"];
    for (assigner, allowed_count) in [(Role::Editor, 0), (Role::Manager, 2), (Role::Admin, 3)] {
        let results = cms
            .authorize_each(&SITE.into(), &assigner.user(), permission::GRANT_ROLE, &roles)
            .await;
        assert_eq!(results.unwrap(), Vec::from_iter((0..5).map(|rank| rank < allowed_count)));
    }
}

#[tokio::test]
async fn serve_page_strips_scripts_and_applies_settings() {
    let body = "<script>alert(1)</script>\n\n[A](JavaScript:alert(1)) <b onclick=alert(1)>B</b>\n## C {onclick=alert(1)}";
    let data_directory = create_directory(&[]);
    let files = create_directory(&[("a.md", &format!("# <i>\"A\"\n{body}"))]);
    let (cms, _) = Cms::import(data_directory.path(), files.path()).await.unwrap();
    let html = cms.serve_page("/a/", None).await.unwrap().unwrap();
    assert!(!html.contains("alert") && html.contains("<h1>&lt;i&gt;&quot;A&quot;</h1>"), "{html}");
    assert_error_contains(
        cms.set_setting(Role::Editor, "tagline", "Hoot").await,
        "the role `editor` lacks",
    );
    let result = cms.set_setting(Role::Manager, "logo", "//other.example/logo.png").await;
    assert_error_contains(result, "takes a path on this site");
    cms.set_setting(Role::Manager, "tagline", "<Hoot>").await.unwrap();
    assert!(cms.serve_page("/a", None).await.unwrap().unwrap().contains("&lt;Hoot&gt;"));
    assert_eq!(
        cms.serve_page("/a.md", None).await.unwrap(),
        cms.serve_page("/a", None).await.unwrap()
    );
    assert_eq!(cms.serve_page("/b", None).await.unwrap(), None);
}
