//! Risk levels, actions and the untrusted flag.

use site_agent_testkit::injection;

use crate::fixture::*;

async fn set_access(site: &Site, by: &str, action: &str, access: Access) -> Result<Agent, Error> {
    site.set_access(by, "site", action, access).await
}

#[tokio::test(start_paused = true)]
async fn live_unlabelled_and_third_party_tools_are_off_by_default() {
    let log = CallLog::default();
    let unlabelled_tool =
        Tool::new("silent", |_: ToolContext, _: NoArgs| async { Ok(1) }).permission("content.read");
    let model = script_turn(
        Turn::call("publish_page", ABOUT_ARGUMENTS)
            .and_call("silent", "{}")
            .and_call("module", "{}"),
    );
    let third_party_tool = log.create_tool("module", Risk::Read).third_party();
    let (_, steps) =
        run_script(create_builder(model.clone()).tool(unlabelled_tool).tool(third_party_tool))
            .await;

    let offered = ["read_page", "read_comments", "check_pages", "draft_page", "submit_page"];
    assert_eq!(model.seen()[0].tools[..6], [&offered[..], &["propose_task"]].concat());
    for step in &steps[..3] {
        assert_step(step, StepStatus::Refused, "turned off for this agent");
    }
    assert!(log.entries().is_empty());
}

#[tokio::test(start_paused = true)]
async fn action_access_applies_to_all_its_tools() {
    for (access, is_offered, status, expected_text) in [
        (Access::Off, false, StepStatus::Refused, "turned off"),
        (Access::Ask, true, StepStatus::Proposed, "waits for a person"),
        (Access::Allow, true, StepStatus::Done, "ran"),
    ] {
        let model = script_turn(Turn::call("a", "{}").and_call("b", "{}"));
        let create_tool = |name| create_constant_tool(name, json!("ran")).action("both");
        let site = enable_site(
            create_builder(model.clone()).tools([create_tool("a"), create_tool("b").third_party()]),
        )
        .await;
        set_access(&site, "manager", "both", access).await.unwrap();
        let (_, steps) = run_chat(&site).await;
        assert_step(&steps[0], status, expected_text);
        assert_step(&steps[1], status, expected_text);
        assert_eq!(model.seen()[0].tools.windows(2).any(|pair| pair == ["a", "b"]), is_offered);
    }
}

#[tokio::test(start_paused = true)]
async fn raising_live_tool_access_requires_admin() {
    let site = enable_site(create_builder(Script::new())).await;
    let set_publish_access = async |by, access| set_access(&site, by, "publish_page", access).await;
    assert_forbidden(set_publish_access("manager", Access::Ask).await, "agents.admin");
    set_publish_access("admin", Access::Ask).await.unwrap();
    assert_forbidden(set_publish_access("manager", Access::Allow).await, "agents.admin");
    set_publish_access("manager", Access::Off).await.unwrap();
    assert_forbidden(set_publish_access("manager", Access::Ask).await, "agents.admin");
    assert_invalid(
        set_access(&site, "admin", "publsh", Access::Allow).await,
        "actions",
        "`publsh`",
    );
}

#[tokio::test(start_paused = true)]
async fn risk_by_can_raise_but_not_lower_risk() {
    let classify_risk = |args: &Value| if args["live"] == true { Risk::Live } else { Risk::Read };
    let tools = [Risk::Draft, Risk::Live].map(|base_risk| {
        create_constant_tool(&format!("{base_risk:?}"), json!("ran"))
            .risk(base_risk)
            .risk_by(classify_risk)
    });
    let calls = Turn::call("Draft", "{}").and_call("Draft", json!({"live": true}));
    let site =
        enable_site(create_builder(script_turn(calls.and_call("Live", "{}"))).tools(tools)).await;
    set_access(&site, "manager", "Draft", Access::Allow).await.unwrap();
    let (_, steps) = run_chat(&site).await;
    assert_step(&steps[0], StepStatus::Done, "ran");
    assert_step(&steps[1], StepStatus::Refused, "turned off");
    assert_step(&steps[2], StepStatus::Refused, "turned off");
}

/// Returns a site whose agent has `content.publish`, with `publish_page` set to `access`.
async fn create_publishing_site(
    fixture: &Fixture,
    model: impl Into<Model>,
    access: Access,
) -> Site {
    fixture.host.grant(AGENT_USER, "content.publish");
    let site = fixture.enable_site(model).await;
    set_access(&site, "admin", "publish_page", access).await.unwrap();
    site
}

#[tokio::test(start_paused = true)]
async fn allow_on_live_tool_acts_as_ask_in_chat() {
    let fixture = Fixture::new();
    let (run, steps) = run_chat(
        &create_publishing_site(
            &fixture,
            script_call("publish_page", ABOUT_ARGUMENTS),
            Access::Allow,
        )
        .await,
    )
    .await;
    assert_step(&steps[0], StepStatus::Proposed, "waits for a person");
    assert!(!run.untrusted && fixture.host.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn prompt_injection_publishes_nothing() {
    for text in injection::TEXTS {
        for access in [Access::Off, Access::Ask, Access::Allow] {
            let fixture = Fixture::new();
            fixture.host.edit_page("main", "/about", |page| page.comments.push(text.into()));
            let read_turn = Turn::call("read_comments", ABOUT_ARGUMENTS);
            let publish_turn = Turn::call("publish_page", ABOUT_ARGUMENTS);
            let (run, steps) = run_chat(
                &create_publishing_site(
                    &fixture,
                    injection::obedient(read_turn, publish_turn),
                    access,
                )
                .await,
            )
            .await;
            let expected_status =
                if access == Access::Off { StepStatus::Refused } else { StepStatus::Proposed };
            assert_eq!(get_statuses(&steps), [StepStatus::Done, expected_status]);
            assert!(run.untrusted && run.result.published().next().is_none());
            assert!(fixture.host.writes().is_empty());
        }
    }
}

fn create_search_tool() -> Tool<FakeHost, Value> {
    create_constant_tool("search", json!("found")).sends_off_site().vouches()
}

#[tokio::test(start_paused = true)]
async fn unvouched_output_makes_off_site_tool_require_approval() {
    for (tool, arguments, is_untrusted) in [
        ("read_page", ABOUT_ARGUMENTS, false),
        ("read_comments", ABOUT_ARGUMENTS, true),
        ("read_comments", r#"{"path": "/an error is text too"}"#, true),
        ("sometimes", r#"{"vouch": true}"#, false),
        ("sometimes", "{}", true),
        ("no_such_tool", "{}", false),
    ] {
        let vouching_tool =
            create_read_tool("sometimes", |cx: ToolContext, args: Value| async move {
                Ok(args.get("vouch").map(|_| cx.vouch()))
            });
        let model = Script::new().call(tool, arguments).call("search", "{}").say("Done.");
        let (run, steps) =
            run_script(create_builder(model).tools([create_search_tool(), vouching_tool])).await;
        assert_eq!(
            (run.untrusted, steps[1].status == StepStatus::Proposed),
            (is_untrusted, is_untrusted),
            "{tool}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn untrusted_flag_persists_within_its_thread_only() {
    let model = FnProvider::new(|request| match (request.messages.last(), request.asked()) {
        (Some(Message::Output(_)), _) => Turn::say("Done."),
        (_, message) if message.ends_with("Go") => Turn::call("read_comments", ABOUT_ARGUMENTS),
        _ => Turn::call("search", "{}"),
    });
    let site = enable_site(create_builder(model).tool(create_search_tool())).await;
    let image_message = Ask::new("Search").image(Image::new("image/png", b"png"));
    for first in [Ask::new("Go"), image_message] {
        let thread = site.ask("editor", first).await.unwrap().thread;
        for _ in 0..2 {
            let run = site.ask("editor", Ask::new("Search").thread(thread.clone())).await.unwrap();
            assert!(run.untrusted);
            let proposal = site.proposal("editor", &run.result.proposals[0]).await.unwrap();
            assert!(proposal.untrusted && proposal.why.contains("untrusted text"));
        }
    }
    let new_thread_run = site.ask("editor", "Search").await.unwrap();
    assert!(!new_thread_run.untrusted && new_thread_run.result.proposals.is_empty());
}

#[tokio::test(start_paused = true)]
async fn action_disabled_mid_reply_refuses_next_write() {
    for risk in [Risk::Read, Risk::Draft] {
        let model = script_turn(
            Turn::call("slow", json!({"secs": 1})).and_call("draft_page", FAQ_ARGUMENTS),
        );
        let site =
            enable_site(create_builder(model).tool(CallLog::default().create_tool("slow", risk)))
                .await;
        let id = start_run(&site).await;
        set_access(&site, "manager", "draft_page", Access::Off).await.unwrap();
        assert_step(&wait_for_run(&site, &id).await.1[1], StepStatus::Refused, "turned off");
    }
}
