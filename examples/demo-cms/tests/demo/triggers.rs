//! The CMS's events, from the change to the agent's run.

use demo_cms::{Role, scripted};
use site_agent_core::{AgentForm, MemoryStore, On, Origin, Paging, RunFilter, Trigger};

use crate::open_sample_cms;

#[tokio::test]
async fn relay_events_triggers_one_run_per_event_and_ignores_the_agents_own_writes() {
    let (cms, _data_directory) = open_sample_cms().await;
    let agents =
        demo_cms::builder(cms.clone(), MemoryStore::new()).provider(scripted()).build().unwrap();
    let site = demo_cms::site(&agents).await.unwrap();
    let mut form = AgentForm::new("Watcher");
    form.triggers = vec![
        Trigger::new(
            "Published",
            On::event("page.published").only("path", "/van"),
            "Check this page.",
        ),
        Trigger::new("Comment", On::event("comment.added"), "Comment on the stale pages."),
        Trigger::new(
            "Form",
            On::event("form.submitted").only("form", "volunteer"),
            "When is it open?",
        ),
    ];
    let watcher = site.create_agent(Role::Admin, form).await.unwrap();

    cms.approve(Role::Editor, "/van").await.unwrap();
    cms.add_visitor_comment("/visit", "A member", "Is this still right?").await.unwrap();
    cms.submit_form("volunteer", &[("name", "Ada")]).await.unwrap();
    for _ in 0..2 {
        let (first_result, second_result) =
            tokio::join!(cms.relay_events(&site), cms.relay_events(&site));
        first_result.and(second_result).unwrap();
        agents.worker().until_idle().await.unwrap();
    }

    let runs = site
        .runs(Role::Admin, RunFilter::Agent(watcher.id), &Paging::default())
        .await
        .unwrap()
        .items;
    let find_run_for_event =
        |name: &str| runs.iter().find(|run| run.origin == Origin::Event(name.into())).unwrap();
    assert_eq!(runs.len(), 3);
    assert!(
        find_run_for_event("page.published").answer.contains("/van: The description is missing")
    );
    assert!(find_run_for_event("comment.added").result.comments().count() > 0);
    assert!(find_run_for_event("form.submitted").untrusted);
}
