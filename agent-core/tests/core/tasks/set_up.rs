//! `Site::set_up`, which a host calls at every start.

use crate::fixture::*;

const STARTERS: &[&str] = &["quality_check"];

fn create_site() -> Site {
    let audit_tool = Tool::read("audit_site", async |_: Context<FakeHost>, _: NoArgs| Ok(()));
    let builder = Agents::builder(FakeHost::new(), MemoryStore::new()).tool(audit_tool);
    builder.provider(FnProvider::new(|_| Turn::say("Done."))).build().unwrap().site("main")
}

async fn list_tasks(site: &Site) -> Vec<Task> {
    site.tasks("admin", &Paging::default()).await.unwrap().items
}

#[tokio::test]
async fn concurrent_set_up_creates_one_starter_task() {
    let site = create_site();
    let set_up = || site.set_up("admin", Mode::Write, STARTERS);
    tokio::try_join!(set_up(), set_up()).unwrap();
    assert_eq!(site.settings().await.unwrap().mode, Mode::Write);
    let [task] = &list_tasks(&site).await[..] else { panic!("expected one task") };
    assert_eq!(task.id, "quality_check");
    assert_eq!((task.owner.as_str(), &task.form.recipients), ("admin", &None));
}

#[tokio::test]
async fn repeated_set_up_keeps_user_changes() {
    let site = create_site();
    site.set_up("admin", Mode::Write, STARTERS).await.unwrap();
    site.delete_task("admin", &"quality_check".into()).await.unwrap();
    site.set_mode("admin", Mode::Off).await.unwrap();
    site.set_up("an admin who has left", Mode::Write, STARTERS).await.unwrap();
    assert_eq!(site.settings().await.unwrap().mode, Mode::Off);
    assert!(list_tasks(&site).await.is_empty());
}

#[tokio::test]
async fn set_up_requires_admin_and_starter_tools() {
    let site = create_site();
    assert_forbidden(site.set_up("editor", Mode::Write, STARTERS).await, "agents.admin");
    assert_invalid_field(site.set_up("admin", Mode::Write, &["broken_links"]).await, "starters");
}
