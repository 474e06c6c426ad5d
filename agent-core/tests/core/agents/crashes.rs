//! A crash or a failed query at every fault point of an accept, a delegation and a trigger chain.

use crate::fixture::*;

/// For each fault point of `operation` and each kind of fault: injects the fault, lets a healthy
/// process finish the work, and calls `check` with a description of the case.
async fn sweep_fault_points<T: Clone>(
    prepare: impl AsyncFn(&Fixture) -> T,
    operation: impl AsyncFn(Agents, T),
    check: impl AsyncFn(&Fixture, T, &str),
) {
    for fault in [Fault::Freeze, Fault::Fail] {
        for index in 0.. {
            let limit_concurrency = |limits: &mut Limits| {
                limits.chat_runs = 1;
                limits.background_runs = 1;
            };
            let fixture =
                Fixture::for_agents_with(move |builder| builder.limits(limit_concurrency)).await;
            let prepared = prepare(&fixture).await;
            let Node { agents, process, .. } = fixture.start_node();
            let injected_at = process.inject_nth_fault(index, fault, |_| true);
            tokio::select! {
                () = with_timeout(operation(agents, prepared.clone())) => {}
                () = process.wait_until_frozen() => {}
            }
            fixture.work_until_idle().await;
            // A delivery that the failed process claimed becomes due again.
            fixture.clock.advance(5 * MINUTE);
            fixture.work_until_idle().await;
            check(&fixture, prepared, &format!("{fault:?} at index {index}")).await;
            if injected_at.lock().is_none() {
                assert!(index > 20, "only {index} fault points were reached");
                break;
            }
        }
    }
}

async fn accept_proposal(agents: Agents, id: ProposalId) {
    let _ = agents.site("main").accept("admin", &id).await;
}

async fn accept_unless_applied(fixture: &Fixture, id: &ProposalId, case: &str) {
    if fixture.get_proposal_status(id).await == ProposalStatus::Pending {
        fixture.site.accept("admin", id).await.unwrap();
    }
    assert_eq!(fixture.get_proposal_status(id).await, ProposalStatus::Applied, "{case}");
    assert_eq!(fixture.list_audit_rows("proposal.accepted").await.len(), 1, "{case}");
}

#[tokio::test(start_paused = true)]
async fn accept_writes_draft_once_after_any_fault() {
    let prepare =
        async |fixture: &Fixture| fixture.create_proposal("admin", &plan_draft("/faq")).await.id;
    sweep_fault_points(prepare, accept_proposal, async |fixture, id, case| {
        accept_unless_applied(fixture, &id, case).await;
        assert_eq!(fixture.host.writes(), ["draft /faq", "submit /faq"], "{case}");
        assert_eq!(fixture.list_audit_rows("tool.called").await.len(), 2, "{case}");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn accept_never_repeats_non_idempotent_write_after_any_fault() {
    let prepare =
        async |fixture: &Fixture| fixture.create_proposal("admin", CALL_SET_TAGLINE).await.id;
    sweep_fault_points(prepare, accept_proposal, async |fixture, id, case| {
        let proposal = fixture.site.proposal("admin", &id).await.unwrap();
        let expected_writes = match proposal.status {
            ProposalStatus::Pending => 0..=0,
            ProposalStatus::Applied => 1..=1,
            _ => {
                assert_contains(proposal.problem.unwrap(), "may or may not");
                0..=1
            }
        };
        assert!(expected_writes.contains(&fixture.list_written_texts("tagline").len()), "{case}");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn accept_creates_task_or_specialist_once_after_any_fault() {
    let task = r#"call propose_task {"name":"Job","instruction":"Go"}"#;
    let specialist =
        r#"call propose_specialist {"name":"A","description":"","instructions":"","tools":[]}"#;
    for plan in [task, specialist] {
        let prepare = async |fixture: &Fixture| fixture.create_proposal("admin", plan).await.id;
        sweep_fault_points(prepare, accept_proposal, async |fixture, id, case| {
            accept_unless_applied(fixture, &id, case).await;
            let tasks = fixture.site.tasks("admin", &MAX_PAGE).await.unwrap().items;
            assert_eq!(
                tasks.len() + fixture.site.agents("admin").await.unwrap().len(),
                2,
                "{case}"
            );
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn edit_proposal_leaves_one_pending_proposal_after_any_fault() {
    let prepare =
        async |fixture: &Fixture| fixture.create_proposal("admin", CALL_SET_TAGLINE).await.id;
    let edit_proposal = async |agents: Agents, id| {
        let _ = agents.site("main").edit_proposal("admin", &id, r#"{"text":"Mine"}"#).await;
    };
    sweep_fault_points(prepare, edit_proposal, async |fixture, _, case| {
        assert_eq!(
            (fixture.list_inbox("admin").await.len(), fixture.list_written_texts("tagline").len()),
            (1, 0),
            "{case}"
        );
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn delegation_creates_and_charges_one_child_after_any_fault() {
    let plan = plan_delegation("writer", &plan_draft("/faq"));
    let prepare = async |fixture: &Fixture| {
        fixture.create_writer(|_| {}).await;
        fixture.create_task("editor", &plan, |form| form.result = ResultKind::Drafts).await.id
    };
    let run_task =
        async |agents: Agents, id| drop(agents.site("main").run_task("editor", &id).await);
    sweep_fault_points(prepare, run_task, async |fixture, _, case| {
        let [parent, child] = &fixture.list_runs().await[..] else {
            return assert_eq!(
                (fixture.list_runs().await, fixture.host.writes()),
                (vec![], vec![]),
                "{case}"
            );
        };
        assert_eq!(
            (parent.status, child.status),
            (RunStatus::Succeeded, RunStatus::Succeeded),
            "{case}"
        );
        assert_eq!(parent.result.children, std::slice::from_ref(&child.id), "{case}");
        assert_eq!(parent.result.effects, child.result.effects, "{case}");
        assert_eq!(fixture.host.writes(), ["draft /faq", "submit /faq"], "{case}");
        let usage = fixture.site.usage("admin", fixture.clock.now()).await.unwrap();
        let charged: Vec<_> =
            usage.iter().map(|agent_usage| (agent_usage.tokens, agent_usage.reserved)).collect();
        assert_eq!(charged, [(parent.usage.tokens(), 0), (child.usage.tokens(), 0)], "{case}");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn agent_result_trigger_fires_once_after_any_fault() {
    let prepare = async |fixture: &Fixture| {
        let trigger = Trigger::new("Next", On::AgentResult { agent: "site".into() }, "Go");
        fixture.create_agent("Next", |form| form.triggers = vec![trigger]).await;
        let triggers = vec![Trigger::new("Saved", On::event("page.saved"), "Go")];
        fixture.edit_agent("admin", "site", |form| form.triggers = triggers).await.unwrap();
        HostEvent::new("page.saved", json!({})).id(1)
    };
    let emit_event = async |agents: Agents, event: HostEvent| {
        let _ = agents.site("main").emit(event).await;
        let _ = agents.worker().until_idle().await;
    };
    sweep_fault_points(prepare, emit_event, async |fixture, event, case| {
        fixture.site.emit(event).await.unwrap();
        fixture.work_until_idle().await;
        let statuses: Vec<_> = fixture.list_runs().await.iter().map(|run| run.status).collect();
        assert_eq!(statuses, [RunStatus::Succeeded; 2], "{case}");
    })
    .await;
}
