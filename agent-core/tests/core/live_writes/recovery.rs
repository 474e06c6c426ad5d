//! Accepting a live write, with a fault at each point that it reaches.

use std::collections::HashSet;

use site_agent_tools::cms::schema::{ContentType, Field, Schema};
use site_agent_tools::cms::segments::Markdown;

use super::{build_replacement, plan_creation};
use crate::fixture::*;

/// Each change adds the word `globes` once, so a repeated write would add it twice.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Scenario {
    Update,
    /// The host stores other markup than it receives.
    NormalizedUpdate,
    /// The host reformats the JSON and reorders its keys.
    BlockInsertion,
    Creation,
    NormalizedCreation,
}

const SCENARIOS: [Scenario; 5] = [
    Scenario::Update,
    Scenario::NormalizedUpdate,
    Scenario::BlockInsertion,
    Scenario::Creation,
    Scenario::NormalizedCreation,
];

impl Scenario {
    fn is_creation(self) -> bool {
        matches!(self, Self::Creation | Self::NormalizedCreation)
    }

    fn get_path(self) -> &'static str {
        if self.is_creation() { "/shop" } else { "/about" }
    }

    async fn propose(self, fixture: &Fixture) -> ProposalId {
        let edit = match self {
            Self::Update => build_replacement("maps", "maps and globes"),
            Self::NormalizedUpdate => json!({"field": "body", "value": "We make **globes**."}),
            Self::BlockInsertion => {
                let quote = Field::object("quote", [Field::line("text"), Field::line("author")]);
                let blocks = Field::blocks("body", [quote]);
                let fields = [blocks, Field::rich_text("summary", Markdown::new())];
                fixture.host.set_schema(Schema::new([ContentType::new("page", fields)]));
                fixture.set_published_text("/about", "[]");
                let block = json!({"type": "quote", "value": {"text": "globes", "author": "Ann"}});
                json!({"field": "body", "op": "insert", "value": block})
            }
            Self::Creation => json!({"title": "Shop", "body": "Buy globes."}),
            Self::NormalizedCreation => json!({"title": "Shop", "body": "Buy **globes**."}),
        };
        let plan = if self.is_creation() {
            plan_creation(edit)
        } else {
            fixture.plan_update(json!([edit])).await
        };
        fixture.propose("editor", &plan).await.id
    }
}

/// One call of `Site::accept`, with one injected fault.
struct Trial {
    fixture: Fixture,
    node: Node,
    scenario: Scenario,
    proposal_id: ProposalId,
    point: String,
}

impl Trial {
    /// Lets another process take over, and accepts again if the proposal is still pending.
    async fn recover(&self) -> ProposalStatus {
        let Self { fixture, proposal_id, .. } = self;
        fixture.start_node().work_until_idle().await;
        if fixture.get_proposal_status(proposal_id).await == ProposalStatus::Pending
            && let Err(error) = fixture.site.accept("editor", proposal_id).await
        {
            assert_refused(Err::<(), _>(error), RefusedCode::ProposalClosed, "");
        }
        fixture.get_proposal_status(proposal_id).await
    }

    fn describe(&self) -> String {
        format!("{:?}, fault at `{}`", self.scenario, self.point)
    }

    async fn assert_applied_once(&self) {
        let case = self.describe();
        let path = self.scenario.get_path();
        let proposal = self.fixture.site.proposal("editor", &self.proposal_id).await.unwrap();
        assert_eq!(proposal.status, ProposalStatus::Applied, "{case}: {:?}", proposal.problem);
        let effects = proposal.ending.unwrap().effects;
        assert!(matches!(&effects[..], [Effect::Published(entity)] if entity.id == path), "{case}");
        assert_eq!(self.fixture.host.writes().len(), 1, "{case}");
        assert_eq!(self.fixture.get_body(path).matches("globes").count(), 1, "{case}");
    }
}

/// Calls `check_trial` for every scenario and every `before …` or `after …` fault point.
async fn sweep_fault_points(fault: Fault, mut check_trial: impl AsyncFnMut(&Trial)) {
    for scenario in SCENARIOS {
        let mut points = HashSet::new();
        for index in 0.. {
            let fixture = Fixture::for_live_writes().await;
            let proposal_id = scenario.propose(&fixture).await;
            let node = fixture.start_node();
            let injected_at =
                node.process.inject_nth_fault(index, fault, |point| point.contains(' '));
            let _ = timeout(10 * SECOND, node.site.accept("editor", &proposal_id)).await;
            let Some(point) = injected_at.lock().take() else {
                println!("{scenario:?}: {index} trials");
                break;
            };
            points.insert(point.clone());
            check_trial(&Trial { fixture, node, scenario, proposal_id, point }).await;
        }
        for effect in ["enqueue", "claim", "commit", "load", "save"] {
            for side in ["before", "after"] {
                assert!(points.contains(&format!("{side} {effect}")), "{scenario:?}: {points:?}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn crash_at_any_point_saves_once_even_if_the_process_resumes() {
    sweep_fault_points(Fault::Freeze, async |trial| {
        trial.recover().await;
        trial.assert_applied_once().await;
        trial.node.process.unfreeze();
        sleep(MINUTE).await;
        trial.assert_applied_once().await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn failed_call_or_lost_reply_at_any_point_saves_once() {
    sweep_fault_points(Fault::Fail, async |trial| {
        trial.recover().await;
        trial.assert_applied_once().await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn persons_edit_of_the_changed_field_after_a_crash_is_never_overwritten() {
    sweep_fault_points(Fault::Freeze, async |trial| {
        let Trial { fixture, scenario, proposal_id, .. } = trial;
        let writes_before = fixture.host.writes();
        let was_applied = fixture.get_proposal_status(proposal_id).await == ProposalStatus::Applied;
        fixture.set_published_text(scenario.get_path(), "A person's maps.");
        let expected = if was_applied { ProposalStatus::Applied } else { ProposalStatus::Stale };
        assert_eq!(trial.recover().await, expected, "{}", trial.describe());
        trial.node.process.unfreeze();
        sleep(MINUTE).await;
        assert_eq!(fixture.get_body(scenario.get_path()), "A person's maps.");
        assert_eq!(fixture.host.writes(), writes_before, "{}", trial.describe());
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn persons_edit_of_another_field_after_a_crash_is_kept() {
    sweep_fault_points(Fault::Freeze, async |trial| {
        let Trial { fixture, scenario, point, .. } = trial;
        let path = scenario.get_path();
        if fixture.host.page("main", path).is_none() {
            return;
        }
        let was_saved = !fixture.host.writes().is_empty();
        fixture.host.edit_page("main", path, |page| {
            page.fields.insert("summary".into(), "A person's summary.".into());
        });
        let status = trial.recover().await;
        if was_saved || point == "before save" || status == ProposalStatus::Applied {
            trial.assert_applied_once().await;
        } else {
            // The crash preceded the journalled intent, so the revision was checked again.
            assert_eq!((status, fixture.host.writes().len()), (ProposalStatus::Stale, 0));
        }
        let summary = &fixture.host.page("main", path).unwrap().fields["summary"];
        assert_eq!(summary, "A person's summary.", "{}", trial.describe());
    })
    .await;
}
