//! Exporting an agent as a template, and importing it on another site.

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn import_agent_creates_paused_copy_without_site_specific_data() {
    let fixture = Fixture::for_agents().await;
    fixture.create_agent("Desk", |form| form.instructions = "Use hunter2-key.".into()).await;
    fixture.site.create_specialist("admin", "desk", AgentForm::new("Aide")).await.unwrap();
    let editors = Audience::Role("editor".into());
    let task = fixture.create_task("editor", "say Hi", |form| {
        form.agent = "desk".into();
        form.result = ResultKind::Drafts;
        form.publishes = true;
        form.schedule = Some(schedule::Schedule::daily("8:00").unwrap());
        form.recipients = Some(Recipients::to([to_audience("viewer"), editors.clone()]));
    });
    let task = task.await;
    let edited = fixture.edit_agent("admin", "desk", |form| {
        form.triggers = vec![Trigger::new("Saved", On::event("page.saved"), "").task(&task.id)];
        form.web_hosts = vec!["docs.example".into()];
        form.actions =
            [("publish_page".into(), Access::Allow), ("echo".into(), Access::Off)].into();
    });
    edited.await.unwrap();
    fixture.agents.add_secret("hunter2-key").unwrap();

    let json = to_json(&fixture.site.export_agent("manager", "desk").await.unwrap());
    for private_text in
        ["hunter2", "viewer", "admin", "docs.example", "publish_page", task.id.as_str()]
    {
        assert!(!json.contains(private_text), "{private_text} in {json}");
    }
    let other_site = fixture.enable_other_site().await;
    let agent =
        other_site.import_agent("manager", serde_json::from_str(&json).unwrap()).await.unwrap();
    let task = other_site.tasks("manager", &MAX_PAGE).await.unwrap().items.remove(0);
    assert!(!agent.form.enabled && agent.form.triggers[0].paused && task.form.paused);
    assert_eq!((task.next_run, task.form.publishes, task.owner.as_str()), (None, false, "manager"));
    assert_eq!(task.form.recipients, Some(Recipients::to([editors])));
    assert_eq!(agent.form.triggers[0].task, Some(task.id));
    assert_eq!((agent.specialists.len(), agent.form.actions["echo"]), (1, Access::Off));
    assert_turned_off(other_site.ask("editor", Ask::new("Hi").agent("aide")).await, Switch::Agent);
}

#[tokio::test(start_paused = true)]
async fn import_agent_is_atomic_and_drops_privileged_settings() {
    let fixture = Fixture::for_agents().await;
    let import_template = async |by, template: Value| {
        fixture.site.import_agent(by, serde_json::from_value(template).unwrap()).await
    };
    let invalid_specialist =
        json!({"form": {"name": "B"}, "tasks": [{"name": "T", "instruction": " "}]});
    let partly_valid = json!({"form": {"name": "A"}, "specialists": [invalid_specialist]});
    assert_invalid(
        import_template("admin", partly_valid).await,
        "instruction",
        "`instruction` is empty",
    );
    let admin_template = json!({"form": {"name": "A", "role": "admin"}});
    assert_forbidden(import_template("manager", admin_template).await, permission::GRANT_ROLE);
    assert_eq!(fixture.site.agents("admin").await.unwrap().len(), 1);

    let privileged_template = json!({"form": {
        "name": "A",
        "actions": {"publish_page": "allow"},
        "web_hosts": ["kit.example"],
        "delivery": {"emails": ["someone@kit.example"]},
    }});
    let agent = import_template("admin", privileged_template).await.unwrap();
    assert_eq!(agent.form, build_agent_form("A", |form| form.enabled = false));
}
