//! The agent `builder`, through the engine and on the CMS's own tables.

use demo_cms::{Cms, Role, scripted};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use site_agent_core::model::{ErrorKind, Provider};
use site_agent_core::{
    Access, Ask, Image, MemoryStore, Proposal, ProposalFilter, ProposalStatus, Run, RunStatus, Site,
};
use site_agent_testkit::{Script, Turn};
use site_agent_tools::action;
use site_agent_tools::cms::Status;

use crate::{assert_error_contains, assert_proposal_closed, open_sample_cms};

const PROPOSE_TOOL: &str = "propose_page_changes";
const EDITOR: Role = Role::Editor;

async fn create_site(cms: &Cms, model: impl Provider) -> Site {
    let agents = demo_cms::builder(cms.clone(), MemoryStore::new()).provider(model);
    demo_cms::site(&agents.build().unwrap()).await.unwrap()
}

async fn ask_builder(site: &Site, text: &str) -> Run {
    site.ask(EDITOR, Ask::new(text).agent("builder")).await.unwrap()
}

async fn list_proposals(site: &Site, run: &Run) -> Vec<Proposal> {
    let mut proposals = site.proposals(EDITOR, ProposalFilter::Run(run.id.clone())).await.unwrap();
    proposals.sort_by(|left, right| left.id.cmp(&right.id));
    proposals
}

async fn list_statuses(site: &Site, run: &Run) -> Vec<ProposalStatus> {
    list_proposals(site, run).await.iter().map(|proposal| proposal.status).collect()
}

fn create_arguments(operations: Value) -> Value {
    json!({"operations": operations})
}

fn create_heading_edit(page: &str, text: &str) -> Value {
    let content = json!({"heading": text});
    create_arguments(
        json!([{"op": "update_block_content", "page": page, "module": "m1", "content": content}]),
    )
}

fn create_page_arguments(slug: &str, module: Value) -> Value {
    let sections = json!([{"rows": [{"columns": [{"span": 12, "modules": [module]}]}]}]);
    create_arguments(json!([
        {"op": "create_page", "slug": slug, "title": "New"},
        {"op": "replace_layout", "layout": {"sections": sections}},
    ]))
}

fn create_hero_block() -> Value {
    json!({"type": "hero", "content": {"heading": "Hello"}})
}

#[tokio::test]
async fn builder_creates_a_draft_with_a_custom_block_type_and_seo() {
    let (cms, _data_directory) = open_sample_cms().await;
    let run = ask_builder(
        &create_site(&cms, scripted()).await,
        "Build a landing page about the repair café",
    )
    .await;
    assert_eq!((run.status, run.result.drafts.len()), (RunStatus::Succeeded, 1), "{}", run.answer);

    let path = "/the-repair-cafe";
    assert_eq!(cms.get_page(EDITOR, path).await.unwrap().summary.status, Status::InReview);
    assert_eq!(cms.serve_page(path, None).await.unwrap(), None);
    let html = cms.render_blocks(EDITOR, path).await.unwrap();
    let menu = "<nav><a href=";
    for part in ["<h1>The repair café</h1>", "@scope (.block-link_tiles_", "og:description", menu]
    {
        assert!(html.contains(part), "{part}: {html}");
    }
    cms.approve(EDITOR, path).await.unwrap();
    assert_eq!(cms.serve_page(path, None).await.unwrap(), Some(html));
}

#[tokio::test]
async fn audit_site_checks_a_block_page_against_its_section_anchors() {
    let (cms, _data_directory) = open_sample_cms().await;
    let module = json!({"type": "text", "content": {"body": "[Start](#s1) and [prices](#s9)"}});
    let script = Script::new()
        .call(PROPOSE_TOOL, create_page_arguments("new", module))
        .say("Done.")
        .call("audit_site", json!({"paths": ["/new"]}))
        .say("Done.");
    let site = create_site(&cms, script).await;
    ask_builder(&site, "Build a page").await;
    cms.approve(EDITOR, "/new").await.unwrap();
    let run = site.ask(EDITOR, Ask::new("Check /new")).await.unwrap();
    let paging = Default::default();
    let page = site.findings(EDITOR, &run.id, Some("broken_internal_link"), &paging).await.unwrap();
    assert_eq!(Vec::from_iter(page.items.iter().map(|item| &*item.finding.key)), ["#s9"]);
}

#[tokio::test]
async fn section_proposal_is_applied_to_a_draft_as_previewed() {
    let (cms, _data_directory) = open_sample_cms().await;
    let site = create_site(&cms, scripted()).await;
    let before = cms.get_page(EDITOR, "/membership").await.unwrap();
    let published_html = cms.serve_page("/membership", None).await.unwrap();
    let run = ask_builder(&site, "Add a section about gift cards to /membership").await;
    assert_eq!((run.status, run.result.drafts.len()), (RunStatus::NeedsApproval, 0));
    assert_eq!(cms.get_page(EDITOR, "/membership").await.unwrap(), before);

    let proposal = list_proposals(&site, &run).await.remove(0);
    site.accept(EDITOR, &proposal.id).await.unwrap();
    let html = cms.render_blocks(EDITOR, "/membership").await.unwrap();
    assert!(
        html == proposal.preview.details["html"] && html.contains("<h2>Gift cards</h2>"),
        "{html}"
    );
    assert!(cms.get_page(EDITOR, "/membership").await.unwrap().body.contains(before.body.trim()));
    assert_eq!(cms.serve_page("/membership", None).await.unwrap(), published_html);
    assert_proposal_closed(site.accept(EDITOR, &proposal.id).await);

    let with_html = ask_builder(&site, "Add a section about badges to /").await;
    assert!(with_html.answer.contains("not made of blocks"), "{}", with_html.answer);
}

#[tokio::test]
async fn theme_and_member_gate_take_effect_only_on_publish() {
    let (cms, _data_directory) = open_sample_cms().await;
    let change = create_arguments(json!([
        {"op": "patch_page", "page": "/new", "member_auth_required": true},
        {"op": "patch_theme", "theme": {"colors": {"primary": "#123456"}}},
        {"op": "update_block_content", "module": "m1", "content": {"text": "Hi {{member.name}}"}},
    ]));
    let script = Script::new()
        .call(PROPOSE_TOOL, create_page_arguments("new", create_hero_block()))
        .say("Made.");
    let site = create_site(&cms, script.call(PROPOSE_TOOL, change).say("Proposed.")).await;
    ask_builder(&site, "Build").await;
    cms.approve(EDITOR, "/new").await.unwrap();
    let published_html = cms.serve_page("/new", None).await.unwrap();

    let run = ask_builder(&site, "Change").await;
    site.accept(EDITOR, &list_proposals(&site, &run).await[0].id).await.unwrap();
    assert_eq!(cms.serve_page("/new", None).await.unwrap(), published_html);
    cms.approve(EDITOR, "/new").await.unwrap();
    assert!(cms.serve_page("/new", None).await.unwrap().unwrap().contains("Sign in as a member"));
    let html = cms.render_blocks(Role::Viewer, "/new").await.unwrap();
    assert!(html.contains("Hi Demo viewer") && html.contains("--colors-primary: #123456"));
}

#[tokio::test]
async fn dependent_proposals_follow_the_decision_on_a_new_page() {
    use ProposalStatus::{Applied, Cancelled, Declined, Superseded};
    for (is_accepted, expected) in
        [(true, [Applied, Superseded, Applied]), (false, [Declined, Superseded, Cancelled])]
    {
        let (cms, _data_directory) = open_sample_cms().await;
        let turn = Turn::call(PROPOSE_TOOL, create_page_arguments("new", create_hero_block()));
        let turn = turn.and_call(PROPOSE_TOOL, create_heading_edit("/new", "First"));
        let script =
            Script::new().then(turn).call(PROPOSE_TOOL, create_heading_edit("/new", "Second"));
        let site = create_site(&cms, script.say("Proposed.")).await;
        site.set_access(Role::Admin, "builder", action::BUILD_PAGES, Access::Ask).await.unwrap();
        let run = ask_builder(&site, "Build").await;
        let proposals = list_proposals(&site, &run).await;
        assert_error_contains(cms.get_page(EDITOR, "/new").await, "there is no page");
        let error = site.accept(EDITOR, &proposals[2].id).await.unwrap_err();
        assert!(error.to_string().contains("applied first"), "{error}");

        if is_accepted {
            site.accept(EDITOR, &proposals[0].id).await.unwrap();
            site.accept(EDITOR, &proposals[2].id).await.unwrap();
            let html = cms.render_blocks(EDITOR, "/new").await.unwrap();
            assert!(html == proposals[2].preview.details["html"] && html.contains("Second"));
        } else {
            site.decline(EDITOR, &proposals[0].id).await.unwrap();
        }
        assert_eq!(list_statuses(&site, &run).await, expected);
    }
}

#[tokio::test]
async fn stale_proposal_cancels_its_dependents() {
    let (cms, _data_directory) = open_sample_cms().await;
    let member_gate = create_arguments(
        json!([{"op": "patch_page", "page": "/visit", "member_auth_required": true}]),
    );
    let script = Script::new()
        .call(PROPOSE_TOOL, create_heading_edit("/visit", "Mine"))
        .call(PROPOSE_TOOL, member_gate)
        .say("Asked.");
    let site = create_site(
        &cms,
        script.call(PROPOSE_TOOL, create_heading_edit("/visit", "Theirs")).say("Asked."),
    )
    .await;
    let first_run = ask_builder(&site, "One").await;
    let second_run = ask_builder(&site, "Other").await;
    site.accept(EDITOR, &list_proposals(&site, &second_run).await[0].id).await.unwrap();
    assert_proposal_closed(
        site.accept(EDITOR, &list_proposals(&site, &first_run).await[0].id).await,
    );
    assert_eq!(
        list_statuses(&site, &first_run).await,
        [ProposalStatus::Stale, ProposalStatus::Cancelled]
    );
    assert!(cms.render_blocks(EDITOR, "/visit").await.unwrap().contains("<h1>Theirs</h1>"));
}

#[tokio::test]
async fn builder_rejects_publish_operations_and_viewers() {
    let (cms, _data_directory) = open_sample_cms().await;
    let mut with_publish = create_page_arguments("new", create_hero_block());
    with_publish["operations"].as_array_mut().unwrap().push(json!({"op": "publish"}));
    let script = Script::new().call(PROPOSE_TOOL, with_publish).say("No.");
    let script =
        script.call(PROPOSE_TOOL, create_page_arguments("new", create_hero_block())).say("No.");
    let site = create_site(&cms, script.clone()).await;
    ask_builder(&site, "Build").await;
    site.ask(Role::Viewer, Ask::new("Build").agent("builder")).await.unwrap();
    let model_requests = script.seen();
    assert!(
        model_requests[1].contains("`publish` is forbidden")
            && model_requests[3].contains("`pages.author`")
    );
    assert_error_contains(cms.get_page(EDITOR, "/new").await, "there is no page");
}

#[tokio::test]
async fn site_agent_has_no_authoring_tools_and_cannot_overwrite_a_layout() {
    let (cms, _data_directory) = open_sample_cms().await;
    let edit =
        json!({"id": "/new", "revision": "1", "edits": [{"find": "Hello", "replace": "Bye"}]});
    let script = Script::new()
        .call(PROPOSE_TOOL, create_page_arguments("new", create_hero_block()))
        .say("Made.");
    let script = script.call("update_entity", edit).say("No.");
    let site = create_site(&cms, script.clone()).await;
    ask_builder(&site, "Build").await;
    site.ask(EDITOR, "Edit").await.unwrap();
    let last_request = script.seen().remove(3);
    assert!(
        last_request.contains("made of blocks")
            && !last_request.tools.contains(&PROPOSE_TOOL.to_owned())
    );
}

#[tokio::test]
async fn builder_prompt_has_skill_facts_and_the_run_records_skills_and_theme_kit() {
    let (cms, _data_directory) = open_sample_cms().await;
    let script =
        Script::new().call(PROPOSE_TOOL, create_page_arguments("one", create_hero_block()));
    let script = script
        .call(PROPOSE_TOOL, create_page_arguments("two", create_hero_block()))
        .say("Made one.");
    let run = ask_builder(&create_site(&cms, script.clone()).await, "Build").await;
    let model_requests = script.seen();
    assert!(
        model_requests[0].system.contains("tokens: `{{member.name}}`")
            && model_requests[0].system == model_requests[2].system
    );
    assert_eq!((run.versions.skills.len(), &run.notes["theme_kit:main"]), (11, &json!("1")));
    assert!(
        model_requests[2].contains("One run builds one new page") && run.result.drafts.len() == 1
    );
}

#[tokio::test]
async fn plan_pages_builds_one_page_per_run_and_rejects_more_than_five() {
    let (cms, _data_directory) = open_sample_cms().await;
    let site = create_site(&cms, scripted()).await;
    let mut run = ask_builder(&site, "Build pages: owls, bats and moths").await;
    assert!(run.result.drafts.is_empty() && run.notes.contains_key("site_plan"));
    let mut built_titles = Vec::new();
    while let Some(next) = &run.result.follow_up {
        run = site.wait(EDITOR, next).await.unwrap();
        built_titles
            .push(Vec::from_iter(run.result.drafts.iter().map(|draft| draft.entity.title.clone())));
    }
    assert_eq!(built_titles, [["Owls"], ["Bats"], ["Moths"]]);

    let run = ask_builder(&site, "Build pages: a, b, c, d, e and f").await;
    assert!(run.answer.contains("a set of up to 5"), "{}", run.answer);
    assert_eq!((run.rounds, run.result.follow_up, run.result.drafts.len()), (1, None, 0));
}

#[tokio::test]
async fn failed_build_discards_unused_staged_images() {
    let (cms, _data_directory) = open_sample_cms().await;
    let files = [b"\x89PNG\r\n\x1a\nused", b"\x89PNG\r\n\x1a\nidle"];
    let [used_id, unused_id] = files.map(|file| {
        String::from_iter(Sha256::digest(file).iter().map(|byte| format!("{byte:02x}")))
    });
    let create_stage_arguments = |image| json!({"image": image, "alt": "A saw"});
    let staging = Turn::call("stage_image", create_stage_arguments(1))
        .and_call("stage_image", create_stage_arguments(2));
    let script = Script::new().then(staging.and_call("stage_image", create_stage_arguments(1)));
    let page =
        create_page_arguments("new", json!({"type": "picture", "content": {"photo": used_id}}));
    let script = script.call(PROPOSE_TOOL, page).then(Turn::fail(ErrorKind::BadRequest));
    let site = create_site(&cms, script.clone()).await;
    let images = files.map(|file| Image::new("image/png", file));
    let message = images.into_iter().fold(Ask::new("Use these").agent("builder"), Ask::image);

    assert_eq!(site.ask(EDITOR, message).await.unwrap().status, RunStatus::Failed);
    assert!(script.seen()[1].contains(&unused_id));
    assert_eq!(cms.get_image(&unused_id).await.unwrap(), None);
    assert_eq!(cms.get_image(&used_id).await.unwrap(), Some(("image/png".into(), files[0].into())));
    let html = cms.render_blocks(EDITOR, "/new").await.unwrap();
    assert!(html.contains(&format!("alt=\"A saw\" src=\"/pictures/{used_id}\"")), "{html}");
}

#[test]
fn ask_command_follows_a_page_plan_and_eval_passes_the_authoring_cases() {
    let demo = crate::binary::DemoCli::new();
    let text = demo.run_for_text(&["ask", "--agent", "builder", "Build pages: owls and bats"]);
    assert!(text.contains("at /owls") && text.contains("at /bats"), "{text}");
    assert!(demo.run_for_text(&["eval", "--only", "authoring"]).contains("Passed 5 of 5"));
}

#[tokio::test]
async fn chain_near_the_size_limit_is_proposed_and_applied() {
    let (cms, _data_directory) = open_sample_cms().await;
    let text = json!({"type": "text", "content": {"body": "Q & A. ".repeat(2_750)}});
    let section = json!({"rows": [{"columns": [{"span": 12, "modules": vec![text; 27]}]}]});
    let layout = json!({"sections": [{"id": "s1"}, section]});
    let chain =
        create_arguments(json!([{"op": "replace_layout", "page": "/contact", "layout": layout}]));
    assert!(chain.to_string().len() > 500 << 10);
    let model = Script::new().call(PROPOSE_TOOL, chain).say("Proposed.").context_window(1_000_000);
    let site = create_site(&cms, model).await;
    let run = ask_builder(&site, "Add a lot").await;
    site.accept(EDITOR, &list_proposals(&site, &run).await[0].id).await.unwrap();
    assert_eq!(list_statuses(&site, &run).await, [ProposalStatus::Applied]);
}
