//! Site modes, and the instance, site and agent switches.

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn site_is_off_until_admin_sets_mode_which_creates_site_agent() {
    let site = create_builder(Script::new().say("Hi.")).build().unwrap().site("main");
    assert_eq!(site.settings().await.unwrap().mode, Mode::Off);
    assert_turned_off(site.ask("admin", "Go").await, Switch::Site);
    assert_forbidden(site.set_mode("manager", Mode::Write).await, "agents.admin");
    assert_eq!(site.agents("admin").await.unwrap(), []);

    for mode in [Mode::ReadOnly, Mode::Off, Mode::Write] {
        site.set_mode("admin", mode).await.unwrap();
    }
    let [agent] = &site.agents("viewer").await.unwrap()[..] else { panic!("expected one agent") };
    assert_eq!(
        [&agent.form.name, agent.user.as_str(), &agent.form.role],
        ["Site agent", AGENT_USER, "author"]
    );
    assert_succeeded(&run_chat(&site).await.0);
}

#[tokio::test(start_paused = true)]
async fn read_only_mode_hides_and_refuses_writes_with_reason() {
    let fixture = Fixture::new();
    let model = script_call("draft_page", FAQ_ARGUMENTS);
    let site = fixture.enable_site(model.clone()).await;
    site.set_access("admin", "site", "publish_page", Access::Allow).await.unwrap();
    site.set_mode("admin", Mode::ReadOnly).await.unwrap();
    let (_, steps) = run_chat(&site).await;

    assert_eq!(
        model.seen()[0].tools[..4],
        ["read_page", "read_comments", "check_pages", "propose_task"]
    );
    assert_contains(&model.seen()[0].system, "read-only");
    assert_step(&steps[0], StepStatus::Refused, "read-only");
    assert!(fixture.host.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn read_only_mode_set_mid_run_refuses_writes_and_keeps_prompt_prefix() {
    let fixture = Fixture::new();
    let model = script_turn(Turn::call("draft_page", FAQ_ARGUMENTS).delay(SECOND));
    let first_instance = fixture.enable_site(model.clone()).await;
    let second_instance = fixture.open_second_instance().await;
    let id = start_run(&first_instance).await;
    second_instance.set_mode("admin", Mode::ReadOnly).await.unwrap();
    assert_step(&wait_for_run(&first_instance, &id).await.1[0], StepStatus::Refused, "read-only");
    let requests = model.seen();
    assert_eq!(
        (&requests[0].system, &requests[0].tools),
        (&requests[1].system, &requests[1].tools)
    );
}

async fn set_switch(agents: &Agents, switch: Switch, is_enabled: bool) {
    let site = agents.site("main");
    match switch {
        Switch::Instance => agents.set_enabled("operator", is_enabled).await,
        Switch::Site => {
            site.set_mode("admin", if is_enabled { Mode::Write } else { Mode::Off }).await
        }
        Switch::Agent => {
            edit_agent(&site, "manager", "site", |form| form.enabled = is_enabled).await.map(drop)
        }
    }
    .unwrap();
}

#[tokio::test(start_paused = true)]
async fn each_switch_stops_runs_in_any_process_and_keeps_data() {
    let switches = [Switch::Instance, Switch::Site, Switch::Agent];
    for (switch, same_process) in
        switches.into_iter().flat_map(|switch| [(switch, true), (switch, false)])
    {
        let fixture = Fixture::new();
        // The reply arrives before the first poll, so only the check between steps stops the run.
        let next = Turn::call("draft_page", json!({"path": "/b", "body": ""}));
        let model = Script::new()
            .call("draft_page", FAQ_ARGUMENTS)
            .then(next.delay(Duration::from_secs(3) / 4))
            .say("Back.");
        let first_instance = fixture.create_builder(model).build().unwrap();
        let second_instance = fixture.create_builder(Script::new()).build().unwrap();
        let site = first_instance.site("main");
        site.set_mode("admin", Mode::Write).await.unwrap();
        let id = start_run(&site).await;
        set_switch(if same_process { &first_instance } else { &second_instance }, switch, false)
            .await;

        let (run, _) = wait_for_run(&site, &id).await;
        assert_ended(&run, RunStatus::Stopped, Cause::TurnedOff, &switch.to_string());
        assert_eq!(run.result.drafts[0].place, DraftPlace::Drafts);
        assert_eq!(fixture.host.writes(), ["draft /faq"]);
        assert_contains(&run.result.refusals.last().unwrap().reason, "`submit_page` was not run");
        assert_turned_off(site.ask("editor", "Go").await, switch);
        set_switch(&second_instance, switch, true).await;
        assert_succeeded(&site.ask("editor", Ask::new("Go").thread(run.thread)).await.unwrap());
    }
}
