//! The conformance suite passes the CMS, and reports each injected fault.

use demo_cms::{Cms, Role, SITE};
use site_agent_testkit::conformance::{self, Fixture};
use site_agent_tools::UserId;
use site_agent_tools::cms::StructureChange;

use crate::faulty::{Fault, FaultyCms};
use crate::open_sample_cms;

async fn create_fixture(cms: &Cms) -> Fixture {
    cms.set_locked(Role::Editor, "/contact", true).await.unwrap();
    let get_page_id = async |path| cms.get_page(Role::Admin, path).await.unwrap().summary.id;
    Fixture {
        site: SITE.into(),
        admin: Role::Admin.user(),
        reader: Role::Viewer.user(),
        page: get_page_id("/visit").await,
        locked_page: Some(get_page_id("/contact").await),
        secrets: vec![cms.issue_token(Role::Admin).await.unwrap(), "hunter22".into()],
    }
}

async fn can_sign_in(cms: Cms, user: UserId) -> bool {
    match cms.issue_token(&user).await {
        Ok(token) => cms.sign_in(&token).await.unwrap() == Some(user),
        Err(_) => false,
    }
}

fn create_menu_item() -> StructureChange {
    let values = [("menu".into(), "main".into()), ("path".into(), "/visit".into())].into();
    StructureChange { kind: "menu_item".into(), name: "Find us".into(), values }
}

#[tokio::test]
async fn cms_passes_the_conformance_suite() {
    let (cms, _data_directory) = open_sample_cms().await;
    let suite = conformance::host(cms.clone(), create_fixture(&cms).await, move |user| {
        can_sign_in(cms.clone(), user)
    });
    let suite = suite.drafts().search().review().comments().publishing().undo();
    let suite = suite.authoring().live_authoring();
    suite.settings().installs("reading-time").structure(create_menu_item()).assert().await;
}

#[tokio::test]
async fn conformance_reports_each_draft_and_settings_fault() {
    for (fault, expected) in [
        (Fault::DraftGoesLive, "a draft changed the published page"),
        (Fault::IgnoresKey, "`create` ignored the idempotency key, and made 3 pages"),
        (Fault::IgnoresRevision, "`update` ignored the revision"),
        (Fault::NamesOnlyTheLastAuthor, "not recognizable after an agent saved the draft"),
        (Fault::ReceiptLacksRevision, "the receipt of `update` has the revision None"),
        (Fault::SecretInSettings, "agents can read a secret in: mail_server"),
        (Fault::ReaderMayPublish, "the reader holds `content.publish`"),
        (Fault::AgentSignsIn, "the agent's user `agent:conformance` can sign in"),
    ] {
        let (cms, _data_directory) = open_sample_cms().await;
        let host = FaultyCms { cms: cms.clone(), fault };
        let fixture = create_fixture(&cms).await;
        let sign_in = move |user| {
            let cms = cms.clone();
            async move { fault == Fault::AgentSignsIn || can_sign_in(cms, user).await }
        };
        let problems =
            conformance::host(host, fixture, sign_in).drafts().settings().problems().await;
        assert!(
            matches!(&problems[..], [problem] if problem.contains(expected)),
            "{fault:?}: {problems:?}"
        );
    }
}

#[tokio::test]
async fn conformance_reports_each_undo_install_structure_and_authoring_fault() {
    for (fault, expected) in [
        (Fault::UndoDoesNothing, "the text is not back"),
        (Fault::UndoHidesLaterEdit, "`undo` gave Reversed, not `ChangedSince`"),
        (Fault::InstallIgnoresKey, "`install` ignored the idempotency key"),
        (Fault::StructureIgnoresKey, "`change_structure` ignored the idempotency key"),
        (Fault::StructureIgnoresPlan, "for a plan that no longer holds"),
        (Fault::ApplyIgnoresKey, "`apply` ignored the idempotency key"),
        (Fault::ApplyIgnoresRevision, "`apply` ignored the revision"),
        (Fault::ApplySavesTypesFirst, "`apply` saved a block type of a plan that it refused"),
        (Fault::ApplyGoesLive, "`apply` changed the published page"),
    ] {
        let (cms, _data_directory) = open_sample_cms().await;
        let host = FaultyCms { cms: cms.clone(), fault };
        let fixture = create_fixture(&cms).await;
        let suite = conformance::host(host, fixture, move |user| can_sign_in(cms.clone(), user));
        let suite = suite.undo().installs("reading-time").structure(create_menu_item());
        let problems = suite.authoring().live_authoring().problems().await;
        assert!(
            matches!(&problems[..], [problem] if problem.contains(expected)),
            "{fault:?}: {problems:?}"
        );
    }
}
