//! Seeded plans, each executed once for every fault point that it reaches.

use std::collections::HashSet;

use site_agent_core::schedule::Schedule;

use crate::fixture::*;

const SEED_COUNT: u64 = 12;

struct Plan {
    text: String,
    /// Each call, such as `draft 3`, followed by the `submit` calls that the library makes.
    calls: Vec<String>,
}

fn generate_plan(seed: u64, tools: &[&str]) -> Plan {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut rounds = Vec::new();
    let mut calls = Vec::new();
    for _ in 0..rng.usize(1..=4) {
        let first_index = calls.len();
        for id in first_index..first_index + rng.usize(1..=3) {
            calls.push(format!("{} {id}", rng.choice(tools).unwrap()));
        }
        rounds.push(calls[first_index..].join(", "));
    }
    let drafts = calls.iter().filter_map(|call| call.strip_prefix("draft "));
    calls.extend(drafts.map(|id| format!("submit {id}")).collect::<Vec<_>>());
    Plan { text: rounds.join("; "), calls }
}

fn is_write(point: &str) -> bool {
    ["before commit", "before claim", "before renew"].contains(&point)
}

/// Whether `point` is a `before …` or `after …` point.
fn is_effect(point: &str) -> bool {
    point.contains(' ')
}

/// One execution of a plan, with one injected fault.
struct Trial {
    fixture: Fixture,
    node: Node,
    point: String,
    /// Whether `Site::start` returned `Ok`.
    was_started: bool,
}

/// Returns `None` if the run reaches no more than `index` fault points that `filter` accepts.
async fn run_trial(
    plan: &Plan,
    index: usize,
    fault: Fault,
    filter: fn(&str) -> bool,
) -> Option<Trial> {
    let fixture = Fixture::for_durability().await;
    let node = fixture.start_metered_node();
    let injected_at = node.process.inject_nth_fault(index, fault, filter);
    let was_started = tokio::select! {
        started = node.site.start("editor", &plan.text) => started.is_ok(),
        () = sleep(10 * SECOND) => false,
    };
    sleep(10 * SECOND).await;
    let point = injected_at.lock().take()?;
    Some(Trial { fixture, node, point, was_started })
}

impl Trial {
    async fn recover(&self) {
        self.fixture.start_metered_node().work_until_idle().await;
    }

    /// Checks the invariants that hold after any fault, and returns the run if it was stored.
    async fn check(&self, plan: &Plan) -> Option<Run> {
        let Self { fixture, point, was_started, .. } = self;
        let case = format!("`{}`, fault at `{point}`", plan.text);
        let mut runs = fixture.list_runs().await;
        assert!((usize::from(*was_started)..=1).contains(&runs.len()), "{case}: {runs:?}");
        let run = runs.pop()?;

        let expected_writes: Vec<_> =
            plan.calls.iter().filter(|call| !call.starts_with("look")).collect();
        let writes = fixture.list_writes();
        let site = fixture.open_site();
        let steps = site.steps("admin", &run.id).await.unwrap();
        if run.status == RunStatus::Succeeded {
            assert_eq!(writes.iter().collect::<Vec<_>>(), expected_writes, "{case}");
            assert_eq!((steps.len(), &*run.answer), (plan.calls.len(), "All done."), "{case}");
            assert!(steps.iter().all(|step| step.status == StepStatus::Done), "{case}");
            let audit =
                site.audit("admin", &AuditFilter::run(&run.id), &Paging::default()).await.unwrap();
            assert_eq!(
                audit.items.len(),
                steps.len() + 1,
                "expected a row for each step and one for the run: {case}"
            );
        } else {
            assert_eq!(run.reason.as_ref().unwrap().cause, Cause::OutcomeUnknown, "{case}");
            let unknown = steps.iter().filter(|step| step.status == StepStatus::Unknown);
            assert_eq!(unknown.map(|step| &*step.tool).collect::<Vec<_>>(), ["mail"], "{case}");
            assert_eq!(writes.iter().collect::<HashSet<_>>().len(), writes.len(), "{case}");
        }
        let count_writes = |verb| writes.iter().filter(|write| write.starts_with(verb)).count();
        let in_review = run.result.drafts.iter().filter(|draft| draft.place == DraftPlace::Review);
        assert_eq!(
            [in_review.count(), count_writes("submit")],
            [count_writes("draft"); 2],
            "{case}"
        );

        let usage = fixture.get_usage().await;
        let expected_usage = (0, run.usage.tokens(), run.cost);
        assert_eq!((usage.reserved, usage.tokens, usage.cost), expected_usage, "{case}");
        assert!(usage.tokens >= fixture.count_requests() as u64 * REPLY_TOKENS, "{case}");

        let next = site.ask("editor", Ask::new("hello").thread(run.thread.clone())).await.unwrap();
        assert_eq!(next.status, RunStatus::Succeeded, "{case}");
        assert!(fixture.get_last_request().contains(&plan.text), "{case}");
        fixture.list_requests().iter().for_each(assert_valid_transcript);
        Some(run)
    }
}

/// Calls `check_trial` for every seed and fault point, and returns the names of those points.
async fn sweep_fault_points(
    tools: &[&str],
    fault: Fault,
    filter: fn(&str) -> bool,
    mut check_trial: impl AsyncFnMut(&Plan, &Trial),
) -> HashSet<String> {
    let mut points = HashSet::new();
    let mut trial_count = 0;
    for plan in (0..SEED_COUNT).map(|seed| generate_plan(seed, tools)) {
        for index in 0.. {
            let Some(trial) = run_trial(&plan, index, fault, filter).await else { break };
            check_trial(&plan, &trial).await;
            points.insert(trial.point);
            trial_count += 1;
        }
    }
    println!("{trial_count} trials");
    points
}

#[tokio::test(start_paused = true)]
async fn crash_at_any_point_loses_and_duplicates_nothing() {
    let points =
        sweep_fault_points(&["look", "draft"], Fault::Freeze, is_effect, async |plan, trial| {
            trial.recover().await;
            let run = trial.check(plan).await;
            assert_eq!(run.is_none(), trial.point == "before enqueue");
            assert!(run.is_none_or(|run| run.status == RunStatus::Succeeded));
        });
    let points = points.await;
    for effect in ["enqueue", "claim", "commit", "draft", "submit"] {
        assert!(
            ["before", "after"].iter().all(|side| points.contains(&format!("{side} {effect}")))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn non_idempotent_write_happens_at_most_once_after_any_crash() {
    let mut unknown_count = 0;
    sweep_fault_points(
        &["look", "draft", "mail"],
        Fault::Freeze,
        is_effect,
        async |plan, trial| {
            trial.recover().await;
            let failed = trial.check(plan).await.is_some_and(|run| run.status == RunStatus::Failed);
            assert!(failed || !trial.point.ends_with("mail"));
            unknown_count += usize::from(failed);
        },
    )
    .await;
    assert!(unknown_count > 0);
}

#[tokio::test(start_paused = true)]
async fn process_resumed_after_takeover_changes_nothing() {
    sweep_fault_points(
        &["look", "draft", "mail"],
        Fault::Freeze,
        is_effect,
        async |plan, trial| {
            trial.recover().await;
            let runs_before = trial.fixture.list_runs().await;
            trial.node.process.unfreeze();
            sleep(MINUTE).await;
            let run = trial.check(plan).await;
            assert!(runs_before.is_empty() || run.as_ref() == runs_before.first());
        },
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn run_survives_second_crash_during_recovery() {
    let mut rng = fastrand::Rng::with_seed(1);
    sweep_fault_points(&["look", "draft"], Fault::Freeze, is_effect, async |plan, trial| {
        sleep(MINUTE).await;
        let second_node = trial.fixture.start_node();
        second_node.process.inject_nth_fault(rng.usize(..12), Fault::Freeze, is_effect);
        tokio::select! {
            () = second_node.work_until_idle() => {}
            () = second_node.process.wait_until_frozen() => {}
        }
        trial.recover().await;
        assert!(trial.check(plan).await.is_none_or(|run| run.status == RunStatus::Succeeded));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn task_fires_writes_and_reports_once_after_any_fault() {
    let mut form = TaskForm::new("Daily", "draft a");
    form.schedule = Some(Schedule::daily("8:00").unwrap());
    form.result = ResultKind::Drafts;
    form.recipients = Some(Recipients::to([Audience::Role("editor".into())]));
    for fault in [Fault::Freeze, Fault::Fail] {
        for index in 0.. {
            let fixture = Fixture::for_durability().await;
            let task = fixture.open_site().create_task("editor", form.clone()).await.unwrap();
            fixture.clock.advance(DAY);
            let node = fixture.start_node();
            let injected_at = node.process.inject_nth_fault(index, fault, is_effect);
            let _ = timeout(10 * SECOND, node.agents.worker().until_idle()).await;
            let Some(point) = injected_at.lock().take() else {
                assert!(index > 20);
                break;
            };
            fixture.start_node().agents.worker().run(sleep(10 * MINUTE)).await;

            let case = format!("{fault:?} {point}");
            let [run] = &fixture.list_runs().await[..] else { panic!("{case}: expected one run") };
            assert_eq!(run.status, RunStatus::Succeeded, "{case}");
            assert_eq!(fixture.list_writes(), ["draft a", "submit a"], "{case}");
            let task = fixture.open_site().task("editor", &task.id).await.unwrap();
            assert_eq!(task.last_run.unwrap().id, run.id, "{case}");
            // A notice may be delivered twice, with the same id.
            let notices: HashSet<_> =
                fixture.host.notices().into_iter().map(|notice| notice.id).collect();
            assert_eq!(notices.len(), 1, "{case}");
        }
    }
}

/// Checks that the faulty process finished the run alone, in its first attempt.
async fn assert_no_extra_attempt(plan: &Plan, trial: &Trial) {
    let run = trial.check(plan).await;
    assert_eq!(run.is_some(), trial.was_started, "{}", trial.point);
    let Some(run) = run else { return };
    assert_eq!((run.status, run.attempts), (RunStatus::Succeeded, 1), "{}", trial.point);
    let rounds = plan.text.split(';').count() as u64;
    assert_eq!(run.usage.tokens(), (rounds + 1) * REPLY_TOKENS);
}

#[tokio::test(start_paused = true)]
async fn failed_or_unacknowledged_commit_costs_no_attempt() {
    let is_commit = |point: &str| point.ends_with("commit") || point.ends_with("enqueue");
    sweep_fault_points(&["look", "draft", "mail"], Fault::Fail, is_commit, assert_no_extra_attempt)
        .await;
}

#[tokio::test(start_paused = true)]
async fn single_failed_query_costs_no_attempt() {
    let is_read =
        |point: &str| ["get", "list", "journal", "revisions", "before claim"].contains(&point);
    sweep_fault_points(&["look", "draft", "mail"], Fault::Fail, is_read, assert_no_extra_attempt)
        .await;
}

#[tokio::test(start_paused = true)]
async fn meter_settles_every_reservation_after_any_crash() {
    sweep_fault_points(&["look", "draft"], Fault::Freeze, is_effect, async |_, trial| {
        trial.recover().await;
        let observations = trial.fixture.observations.lock();
        let mut ids = HashSet::new();
        for (id, _) in &observations.reservations {
            assert!(ids.insert(id), "{id} was reserved twice after a crash {}", trial.point);
            assert!(
                observations.settlements.contains_key(id),
                "{id} is unsettled after a crash {}",
                trial.point
            );
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn store_outage_under_eight_seconds_costs_no_attempt() {
    for (outage_seconds, attempts) in [(7, 1), (10, 2)] {
        let fixture = Fixture::for_durability().await;
        let node = fixture.start_node();
        let id = node.start_run("think 1; draft a").await;
        sleep(SECOND - SECOND / 100).await;
        node.process.set_fault_injector(|_| Some(Fault::Fail));
        sleep(outage_seconds * SECOND).await;
        node.process.set_fault_injector(|_| None);
        let run = fixture.finish_run(&id).await;
        assert_eq!(
            (run.status, run.attempts),
            (RunStatus::Succeeded, attempts),
            "{outage_seconds}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn ask_fails_after_ten_minutes_of_failed_writes_and_worker_finishes_run() {
    let fixture = Fixture::for_durability().await;
    let node = fixture.start_node();
    let fail_writes = async {
        sleep(SECOND).await;
        node.process.set_fault_injector(move |point| is_write(point).then_some(Fault::Fail));
    };
    let (result, ()) =
        tokio::join!(with_timeout(node.site.ask("editor", "think 5; draft a")), fail_writes);
    assert_store_unavailable(result, "database failed");
    assert_eq!(fixture.clock.elapsed().as_secs() / 60, 10);
    let run = fixture.finish_run(&fixture.list_runs().await[0].id).await;
    assert_eq!(run.status, RunStatus::Succeeded);
    assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
}

#[tokio::test(start_paused = true)]
async fn wait_returns_store_error_after_ten_minutes_of_failed_writes() {
    let fixture = Fixture::for_durability().await;
    let node = fixture.start_node();
    let id = node.start_run("think 5; draft a").await;
    sleep(SECOND).await;
    node.process.set_fault_injector(move |point| is_write(point).then_some(Fault::Fail));
    let error = with_timeout(node.site.wait("editor", &id)).await.unwrap_err();
    std::assert_matches!(error, Error::Store(store::StoreError::Unavailable(_)));
    assert_eq!(error.to_string(), "the agents' database failed: connection reset");
    assert_eq!(fixture.clock.elapsed().as_secs() / 60, 10);

    node.process.set_fault_injector(|_| None);
    let (run, ()) = tokio::join!(node.site.wait("editor", &id), node.work_until_idle());
    assert_eq!(run.unwrap().status, RunStatus::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn run_survives_store_outage_of_three_minutes() {
    let fixture = Fixture::for_durability().await;
    let node = fixture.start_node();
    let id = node.start_run("draft a; think 5").await;
    sleep(SECOND).await;
    node.process.set_fault_injector(|_| Some(Fault::Fail));
    sleep(3 * MINUTE).await;
    node.process.set_fault_injector(|_| None);
    let run = with_timeout(fixture.open_site().wait("editor", &id)).await.unwrap();
    assert_eq!((run.status, run.attempts), (RunStatus::Succeeded, 2));
    assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
}
