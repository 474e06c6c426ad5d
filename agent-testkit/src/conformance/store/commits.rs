//! Journals, counters, and commits as a whole.

use site_agent_core::store::{
    Append, Batch, Change, Charge, Counter, Enqueue, Expect, Lease, Then, Totals,
};

use super::support::*;

super::rules![
    journal_reads_from_any_offset,
    journal_entries_preserve_nul_and_five_megabytes,
    append_requires_the_current_epoch_and_length,
    journals_are_isolated_by_site_and_persist_until_dropped,
    counters_accumulate_per_site_month_and_name_and_drop_per_site,
    counters_saturate,
    charge_limit_bounds_reserved_plus_used_tokens,
    rejected_commit_changes_nothing_and_errors_have_precedence,
    commit_accepts_empty_and_large_batches,
];

async fn journal_reads_from_any_offset(store: TestStore) {
    let texts = ["1", "", "3", "4", "5", "6", "7"];
    store.assert_journal(("a", "r"), 0, &[]).await;
    let run = build_run_ids("a", "r");
    let entries = build_entries(&texts[..2]);
    assert_eq!(
        store.enqueue_run(Enqueue { entries: &entries, ..build_enqueue(&run, "s") }).await,
        COMMITTED
    );
    let lease = store.expect_lease(claim_by_id("a", "r")).await;
    assert_eq!(store.append_entries(&lease, 2, &texts[2..5], Then::Keep).await, COMMITTED);
    assert_eq!(store.append_entries(&lease, 5, &[], Then::Keep).await, COMMITTED);
    assert_eq!(store.append_entries(&lease, 5, &texts[5..6], Then::Release).await, COMMITTED);
    let lease = store.expect_lease(claim_by_id("a", "r")).await;
    assert_eq!(store.append_entries(&lease, 6, &texts[6..], Then::End).await, COMMITTED);
    for after in 0..=texts.len() {
        store.assert_journal(("a", "r"), after as u64, &texts[after..]).await;
    }
    store.assert_journal(("a", "r"), u64::MAX, &[]).await;
}

async fn journal_entries_preserve_nul_and_five_megabytes(store: TestStore) {
    let large = "ab\0é".repeat(1 << 20);
    let texts = ["\0", &large, "\\u0000 '\"\n😀"];
    let lease = store.start_run("a", "r", LONG_DURATION).await;
    assert_eq!(store.append_entries(&lease, 0, &texts, Then::Keep).await, COMMITTED);
    store.assert_journal(("a", "r"), 0, &texts).await;
}

async fn append_requires_the_current_epoch_and_length(store: TestStore) {
    let lease = store.start_run("a", "r", LONG_DURATION).await;
    store.add_run("b", "r", "r").await;
    assert_eq!(store.append_entries(&lease, 0, &["1", "2"], Then::Keep).await, COMMITTED);
    let unclaimed = |epoch| Lease { site: "b".into(), epoch, ..lease.clone() };
    for (lease, after) in [
        (lease.clone(), 0),
        (lease.clone(), 1),
        (lease.clone(), 3),
        (Lease { epoch: 0, ..lease.clone() }, 2),
        (Lease { epoch: 2, ..lease.clone() }, 2),
        (Lease { run: "none".into(), ..lease.clone() }, 0),
        (unclaimed(0), 0),
        (unclaimed(1), 0),
    ] {
        for then in [Then::Keep, Then::Release, Then::End] {
            for texts in [&[][..], &["x"]] {
                let outcome = store.append_entries(&lease, after, texts, then).await;
                assert_eq!(outcome, Err(Rejection::Fenced), "{lease:?} after {after}, {then:?}");
            }
        }
    }
    assert_eq!(store.append_entries(&lease, 2, &["3"], Then::Keep).await, COMMITTED);
    store.assert_journal(("a", "r"), 0, &["1", "2", "3"]).await;
    store.assert_journal(("b", "r"), 0, &[]).await;
}

async fn journals_are_isolated_by_site_and_persist_until_dropped(store: TestStore) {
    for (site, run) in [("a", "1"), ("a", "2"), ("b", "1")] {
        let lease = store.start_run(site, run, LONG_DURATION).await;
        assert_eq!(store.append_entries(&lease, 0, &[site, run], Then::End).await, COMMITTED);
    }
    let drop_journals = &[build_run_ids("a", "1"), build_run_ids("a", "none")];
    assert_eq!(store.try_commit(Batch { drop_journals, ..Batch::default() }).await, COMMITTED);
    store.assert_journal(("a", "1"), 0, &[]).await;
    store.assert_journal(("a", "2"), 0, &["a", "2"]).await;
    store.assert_journal(("b", "1"), 0, &["b", "1"]).await;
}

async fn counters_accumulate_per_site_month_and_name_and_drop_per_site(store: TestStore) {
    let add = Totals { reserved: 1 << 40, tokens: 2, cost: 3 };
    let next_month = Counter { month: MONTH + 1, ..build_charge("a", "b", 0, None).counter };
    let charges = [
        build_charge("", "b", 5, None),
        build_charge("a", "C", 6, None),
        Charge { add, ..build_charge("a", "b", 0, None) },
        Charge { counter: next_month, add: build_totals(7), limit: None },
    ];
    assert_eq!(
        store.commit_charges(&charges).await,
        Ok(vec![build_totals(5), build_totals(6), add, build_totals(7)])
    );
    let refund = Totals { reserved: -(1 << 40), tokens: -3, cost: 4 };
    let sum = Totals { reserved: 0, tokens: -1, cost: 7 };
    assert_eq!(
        store.commit_charges(&[Charge { add: refund, ..charges[2].clone() }]).await,
        Ok(vec![sum])
    );
    assert_eq!(store.get_totals("a").await, [("C".into(), build_totals(6)), ("b".into(), sum)]);
    assert_eq!(store.get_totals("").await, [("b".into(), build_totals(5))]);
    assert_eq!(store.get_totals("b").await, []);

    let drop_counters = Some(&"a".into());
    assert_eq!(store.try_commit(Batch { drop_counters, ..Batch::default() }).await, COMMITTED);
    assert_eq!(store.get_totals("").await, [("b".into(), build_totals(5))]);
    assert_eq!(store.commit_charges(&charges[2..]).await, Ok(vec![add, build_totals(7)]));
}

async fn counters_saturate(store: TestStore) {
    let add = Totals { reserved: i64::MAX - 1, tokens: i64::MAX - 1, cost: i64::MIN + 1 };
    let build_huge_charge = |limit| [Charge { add, ..build_charge("a", "x", 0, limit) }];
    assert_eq!(
        store.commit_charges(&build_huge_charge(Some(100))).await,
        Err(Rejection::OverLimit(0))
    );
    assert_eq!(store.commit_charges(&build_huge_charge(None)).await, Ok(vec![add]));
    let saturated = Totals { reserved: i64::MAX, tokens: i64::MAX, cost: i64::MIN };
    assert_eq!(store.commit_charges(&build_huge_charge(None)).await, Ok(vec![saturated]));
}

async fn charge_limit_bounds_reserved_plus_used_tokens(store: TestStore) {
    let over_limit_error = |index| Err(Rejection::OverLimit(index));
    assert_eq!(
        store.commit_charges(&[build_charge("a", "x", 11, Some(10))]).await,
        over_limit_error(0)
    );
    assert_eq!(store.get_totals("a").await, []);
    let add = Totals { reserved: 6, tokens: 0, cost: 1000 };
    assert!(
        store
            .commit_charges(&[Charge { add, ..build_charge("a", "x", 0, Some(10)) }])
            .await
            .is_ok()
    );
    assert_eq!(
        store.commit_charges(&[build_charge("a", "x", 5, Some(10))]).await,
        over_limit_error(0)
    );
    assert!(store.commit_charges(&[build_charge("a", "x", 4, Some(10))]).await.is_ok());
    assert_eq!(
        store.commit_charges(&[build_charge("a", "x", 0, Some(9))]).await,
        over_limit_error(0)
    );
    let charges = [
        build_charge("", "x", 1, Some(1)),
        build_charge("a", "x", 1, Some(10)),
        build_charge("b", "x", 1, Some(0)),
    ];
    assert_eq!(store.commit_charges(&charges).await, over_limit_error(1));
    assert_eq!(store.get_totals("a").await, [("x".into(), Totals { tokens: 4, ..add })]);
}

async fn rejected_commit_changes_nothing_and_errors_have_precedence(store: TestStore) {
    let ended = store.start_run("a", "ended", LONG_DURATION).await;
    assert_eq!(store.append_entries(&ended, 0, &["old"], Then::End).await, COMMITTED);
    let lease = store.start_run("a", "live", LONG_DURATION).await;
    store.add_run("a", "twice", "twice").await;
    store.save_records([build_record(build_key("a", "old"), "")]).await;
    let new = build_run_ids("a", "new");
    let other = build_run_ids("a", "other");
    let duplicate = build_run_ids("a", "twice");
    let entries = build_entries(&["entry"]);
    // Each bit of `faults` enables one failure cause.
    for faults in (0..16).rev() {
        let [is_fenced, is_stale, is_duplicate, is_over_limit] =
            [8, 4, 2, 1].map(|bit| faults & bit != 0);
        let after = u64::from(is_fenced);
        let batch = Batch {
            append: Some(Append { lease: &lease, after, entries: &entries, then: Then::End }),
            changes: &[
                build_put("a", "new", Expect::Any),
                Change::Delete(build_key("a", "old"), Expect::Any),
                build_put("a", "second", Expect::Revision(u64::from(is_stale))),
            ],
            enqueue: &[
                Enqueue { entries: &entries, ..build_enqueue(&new, "live") },
                build_enqueue(if is_duplicate { &duplicate } else { &other }, "other"),
            ],
            drop_journals: &[build_run_ids("a", "ended")],
            drop_counters: None,
            charges: &[
                build_charge("", "x", 1, None),
                build_charge("a", "x", 1, Some(i64::from(!is_over_limit))),
            ],
        };
        let expected = match faults {
            8.. => Err(Rejection::Fenced),
            2.. => Err(Rejection::Conflict),
            1 => Err(Rejection::OverLimit(1)),
            _ => Ok(vec![build_totals(1); 2]),
        };
        assert_eq!(store.try_commit(batch).await, expected, "with faults {faults:04b}");

        let applied = usize::from(faults == 0);
        let records = [&["old"][..], &["second", "new"]][applied];
        assert_eq!(store.list_ids(build_query("a")).await, records, "with faults {faults:04b}");
        store.assert_journal(("a", "live"), 0, &["entry"][..applied]).await;
        store.assert_journal(("a", "new"), 0, &["entry"][..applied]).await;
        store.assert_journal(("a", "ended"), 0, &["old"][applied..]).await;
        assert_eq!(
            [store.get_totals("").await.len(), store.get_totals("a").await.len()],
            [applied; 2]
        );
        assert_eq!(store.queued(V1).await.unwrap(), 2 + applied as u64);
        assert_eq!(store.renew(&lease, LONG_DURATION).await.unwrap(), applied == 0);
    }
    store.expect_lease(claim_by_id("a", "new")).await;
}

async fn commit_accepts_empty_and_large_batches(store: TestStore) {
    assert_eq!(store.try_commit(Batch::default()).await, COMMITTED);
    let runs: Vec<_> = (0..250).map(|index| build_run_ids("a", &index.to_string())).collect();
    let enqueue: Vec<_> = runs.iter().map(|run| build_enqueue(run, run.1.as_str())).collect();
    let keys: Vec<_> = runs.iter().map(|run| build_key("a", run.1.as_str())).collect();
    let changes: Vec<_> =
        keys.iter().map(|key| build_put("a", &key.id, Expect::Revision(0))).collect();
    let batch = Batch { changes: &changes, enqueue: &enqueue, ..Batch::default() };
    let over_limit_batch = Batch { charges: &[build_charge("a", "x", 1, Some(0))], ..batch };
    assert_eq!(store.try_commit(over_limit_batch).await, Err(Rejection::OverLimit(0)));
    assert_eq!(store.try_commit(batch).await, COMMITTED);
    assert_eq!(store.revisions(&keys).await.unwrap(), [1; 250]);
    assert_eq!(store.queued(V1).await.unwrap(), 250);
}
