//! Secrets reach neither the model nor the journal.

use crate::fixture::*;

const SECRET: &str = "sk-live-4f9a71";
const MASK: &str = "[secret masked]";

/// Runs `message`, and returns all text that reached the model, the store or the API.
async fn collect_exposed_text(
    fixture: &Fixture,
    model: &Script,
    site: &Site,
    message: &str,
) -> String {
    let run = site.ask("editor", message).await.unwrap();
    assert_succeeded(&run);
    let paging = Paging::default();
    format!(
        "{} {run:?} {:?} {:?} {:?} {:?}",
        String::from_utf8(fixture.dump_journal(&run).await.concat()).unwrap(),
        model.seen(),
        site.steps("editor", &run.id).await.unwrap(),
        site.threads("editor", &paging).await.unwrap(),
        site.audit("admin", &AuditFilter::default(), &paging).await.unwrap(),
    )
}

async fn mask_tool_result(result: Value, secret: &str) -> String {
    let builder =
        create_builder(script_call("get", "{}")).tool(create_constant_tool("get", result));
    run_script(builder.secret(secret)).await.1.remove(0).output
}

#[tokio::test(start_paused = true)]
async fn registered_secret_is_masked_everywhere() {
    let leaking_tool = create_read_tool("leaky", |cx: ToolContext, args: Value| async move {
        assert_eq!(args["id"], SECRET, "the tool must receive unmasked arguments");
        cx.label(format!("Used {SECRET}"));
        cx.report(Effect::Changed(EntityRef::new(1, SECRET).link(format!("/?k={SECRET}"))));
        if args["fail"] == true { Err(format!("{SECRET} is wrong").into()) } else { Ok([SECRET]) }
    });
    let leaking_tool = leaking_tool
        .risk(Risk::Draft)
        .label(|args| format!("Using {}", args["id"]))
        .needs("content.read", |args| args["id"].as_str().unwrap());
    let calls = Turn::say(format!("Trying {SECRET}."))
        .and_call("leaky", json!({"id": SECRET}))
        .and_call("leaky", json!({"id": SECRET, "fail": true}))
        .and_call("read_page", json!({"path": format!("/{SECRET}")}))
        .and_call("leaky", format!("{{{SECRET}"));
    let fixture = Fixture::new();
    let model = script_turn(calls);
    fixture.host.set_facts(SiteFacts::new("A").brand_voice(SECRET));
    fixture.host.deny(AGENT_USER, "content.read", Some(&format!("/{SECRET}")));
    let site =
        enable_site(fixture.create_builder(model.clone()).tool(leaking_tool).secret(SECRET)).await;

    let exposed = collect_exposed_text(&fixture, &model, &site, &format!("Try {SECRET}")).await;
    assert!(!exposed.contains(SECRET), "{exposed}");
    for prefix in ["Try ", "Trying ", "Using \\\"", "Used ", "/?k=", "Brand voice: ", "on `/"] {
        assert_contains(&exposed, &format!("{prefix}{MASK}"));
    }
    assert_contains(&exposed, &format!("{MASK} is wrong"));
}

#[tokio::test(start_paused = true)]
async fn secret_named_fields_are_masked_in_results_errors_and_arguments() {
    let failing_tool = create_read_tool("fail", |_: ToolContext, args: Value| async move {
        assert_eq!(args["password"], "hidden-1");
        Err::<(), _>(r#"the server said {"access_token": "hidden-2", "code": 7}"#.into())
    });
    let calls = Turn::call("fail", json!({"password": "hidden-1"}))
        .and_call("get", "{}")
        .and_call("get", r#"{"apiKey": "hidden-3"#);
    let settings = json!({"smtp": [{"SMTP_PASSWORD": "hidden-4", "X-Api-Key": {"a": "hidden-5"}}]});
    let fixture = Fixture::new();
    let model = script_turn(calls);
    let site = enable_site(
        fixture
            .create_builder(model.clone())
            .tools([failing_tool, create_constant_tool("get", settings)]),
    )
    .await;

    let exposed = collect_exposed_text(&fixture, &model, &site, "Go").await;
    assert!(!exposed.contains("hidden-"), "{exposed}");
    assert_contains(exposed, r#"{"access_token":"[secret masked]", "code": 7}"#);
}

#[tokio::test(start_paused = true)]
async fn non_secret_fields_are_not_masked() {
    let result = json!({
        "next_page_token": "abc", "input_tokens": 5, "has_password": true, "secret": null,
        "secretary": "Ann", "body": "Type your \"password\": it is on the card.",
    });
    assert_eq!(mask_tool_result(result.clone(), SECRET).await, result.to_string());
}

#[tokio::test(start_paused = true)]
async fn secret_is_masked_in_json_and_url_encodings() {
    let secret = "p\"a ss/wörd";
    let inner = json!([secret]).to_string();
    let result = json!([secret, inner, "p%22a+ss%2Fw%C3%B6rd", "p%22a%20ss%2Fw%C3%B6rd"]);
    let masked = json!([MASK, json!([MASK]).to_string(), MASK, MASK]);
    assert_eq!(mask_tool_result(result, secret).await, masked.to_string());
}

#[tokio::test(start_paused = true)]
async fn truncation_never_exposes_secret_prefix() {
    let output = mask_tool_result(json!(SECRET.repeat(5_000)), SECRET).await;
    assert!(output.contains("[result cut") && !output.contains("sk-"));
}

#[tokio::test(start_paused = true)]
async fn write_with_mask_or_truncation_marker_is_rejected() {
    for body in ["The key is [secret masked].", "The start\n[result cut: this is only"] {
        let fixture = Fixture::new();
        let arguments = json!({"path": "/about", "body": body});
        let (_, steps) =
            run_script(fixture.create_builder(script_call("draft_page", arguments))).await;
        assert_step(&steps[0], StepStatus::Failed, "cut or masked");
        assert!(fixture.host.writes().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn add_secret_masks_existing_thread_history() {
    let model =
        Script::new().call("get", json!({"id": SECRET})).say(SECRET).say("Yes.").say("Done.");
    let agents = create_builder(model.clone())
        .tool(create_constant_tool("get", json!(SECRET)))
        .build()
        .unwrap();
    let site = agents.site("main");
    site.set_mode("admin", Mode::Write).await.unwrap();
    let first = site.ask("editor", SECRET).await.unwrap();
    site.ask("editor", Ask::new("Sure?").thread(first.thread.clone())).await.unwrap();
    assert_invalid(agents.add_secret("short"), "secret", "at least 6");
    agents.add_secret(SECRET).unwrap();
    site.ask("editor", Ask::new("Again").thread(first.thread)).await.unwrap();

    let requests = model.seen();
    assert!(requests[2].contains(SECRET) && !requests[3].contains(SECRET));
    assert_eq!(requests[3].messages.len(), 7);
}

#[tokio::test(start_paused = true)]
async fn provider_error_is_masked() {
    let failing_turn = Turn::default().then_fail(ProviderError::new(ErrorKind::BadKey, SECRET));
    let site = enable_site(
        create_builder(Script::new().then(failing_turn.clone()).then(failing_turn)).secret(SECRET),
    )
    .await;
    assert_ended(&run_chat(&site).await.0, RunStatus::Failed, Cause::Model, MASK);
    assert_model_error(site.check_model("admin", None).await, MASK);
}

#[tokio::test(start_paused = true)]
async fn host_error_is_masked_in_run_reason() {
    let (run, _) = run_script(
        FaultyHost::SiteFails(SECRET)
            .create_builder(Script::new(), &CallLog::default())
            .secret(SECRET),
    )
    .await;
    assert_ended(&run, RunStatus::Failed, Cause::CannotStart, MASK);
}

/// Returns a random JSON value and its expected masked form.
fn generate_json(rng: &mut fastrand::Rng, depth: u32) -> (Value, Value) {
    if depth == 0 || rng.u8(..4) == 0 {
        let fragments = [SECRET, "\"", "\\", ":", "\"token\":", "é", "\n", "}", "sk-live", " "];
        let text: String = (0..4).map(|_| rng.choice(fragments).unwrap()).collect();
        return (json!(text), json!(text.replace(SECRET, MASK)));
    }
    let mut plain = json!({});
    let mut masked = json!({});
    for _ in 0..rng.usize(..4) {
        let names = ["client_secret", "authToken", "Password", "title", "tokens", "a:b", ""];
        let index = rng.usize(..names.len());
        let (value, masked_value) = generate_json(rng, depth - 1);
        plain[names[index]] = json!([value, 1]);
        masked[names[index]] = if index < 3 { json!(MASK) } else { json!([masked_value, 1]) };
    }
    (plain, masked)
}

#[tokio::test(start_paused = true)]
async fn random_json_results_lose_secrets_and_nothing_else() {
    let mut rng = fastrand::Rng::with_seed(6);
    let (plain, masked): (Vec<_>, Vec<_>) = (0..600).map(|_| generate_json(&mut rng, 4)).unzip();
    for (plain, masked) in plain.chunks(10).zip(masked.chunks(10)) {
        assert_eq!(mask_tool_result(json!(plain), SECRET).await, json!(masked).to_string());
    }
}

#[tokio::test]
async fn json_nested_in_string_is_masked_but_sample_in_prose_is_not() {
    let build_settings = |key: &str| {
        let nested = json!([{"smtp_password": key, "port": 25}]).to_string();
        let mail = json!({"apiKey": key, "from": "a \"b\"", "token": "", "inner": nested});
        let sample = "Send {\"api_key\": \"YOUR_KEY\"} with each request.";
        json!({"a": sample, "mail": mail.to_string(), "pretty": format!("{mail:#}"), "z": sample})
    };
    for key in ["hunter2", "a\"b\\", "\\\"é"] {
        let output = mask_tool_result(build_settings(key), "unrelated").await;
        assert_eq!(output, build_settings("[secret masked]").to_string());
    }
}
