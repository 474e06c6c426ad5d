//! A differential test: the same seeded calls on the store under test and on [`MemoryStore`].

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use site_agent_core::MemoryStore;
use site_agent_core::store::{
    Append, Batch, Change, Charge, Claim, Enqueue, Expect, Key, Lane, Lease, Pick, Query, Record,
    Tag, Tags, Then, Totals, Version,
};

use super::support::*;

super::rules![random_calls_match_memory_store];

const STEP_COUNT: u64 = 1200;

struct Generator(Rng);

impl Generator {
    fn choose<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())].clone()
    }

    fn pick_optional<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.0.bool().then(|| make(self))
    }

    fn pick_site(&mut self) -> &'static str {
        self.choose(&["", "a", "B"])
    }

    fn pick_name(&mut self) -> &'static str {
        self.choose(&["x", "Y", "é", "x-", ""])
    }

    fn pick_key(&mut self) -> Key {
        Key { kind: self.choose(&["run", "task"]), ..build_key(self.pick_site(), self.pick_name()) }
    }

    fn pick_lane(&mut self) -> Lane {
        self.choose(&[Lane::Chat, Lane::Background])
    }

    /// Either expires immediately or outlasts the test, so that results do not depend on timing.
    fn pick_duration(&mut self) -> Duration {
        self.choose(&[Duration::ZERO, LONG_DURATION])
    }

    fn pick_version(&mut self, likely_value: u32) -> Version {
        let mut number = || self.choose(&[likely_value, likely_value, likely_value, 1, 2]);
        Version { format: number(), worker: number() }
    }

    fn pick_change(&mut self, step: u64) -> Change {
        let expect = self
            .pick_optional(|generator| Expect::Revision(generator.0.u64(..3)))
            .unwrap_or(Expect::Any);
        if self.0.u8(..4) == 0 {
            return Change::Delete(self.pick_key(), expect);
        }
        let mut tag = || self.pick_optional(|generator| generator.pick_name().into());
        let tags = Tags { agent: tag(), parent: tag(), owner: tag() };
        // No two are equal, since the contract does not order ties.
        let at = self.pick_optional(|generator| (generator.0.u64(..10) * STEP_COUNT + step) as i64);
        Change::Put(Record { tags, at, ..build_record(self.pick_key(), &step.to_string()) }, expect)
    }

    fn pick_charge(&mut self) -> Charge {
        let [reserved, tokens, cost] = [(); 3].map(|()| self.0.i64(-5..9));
        let limit = self.pick_optional(|generator| generator.0.i64(0..100));
        Charge {
            add: Totals { reserved, tokens, cost },
            ..build_charge(self.pick_site(), self.pick_name(), 0, limit)
        }
    }

    fn pick_query(&mut self) -> Query {
        let Key { site, kind, id } = self.pick_key();
        let name = Arc::<str>::from(self.pick_name());
        let tags = [Tag::Agent(name.clone()), Tag::Parent(name.clone()), Tag::Owner(name)];
        let tag = self.pick_optional(|generator| generator.choose(&tags));
        let before = self.pick_optional(|_| id);
        Query { site, kind, tag, before, limit: self.0.usize(..5) }
    }

    fn pick_claim(&mut self) -> Claim {
        let by_id = self.pick_optional(|generator| {
            Pick::Run(generator.pick_site().into(), generator.pick_name().into())
        });
        let pick =
            by_id.unwrap_or(Pick::Next { lane: self.pick_lane(), after: self.pick_site().into() });
        Claim { pick, duration: self.pick_duration(), version: self.pick_version(2) }
    }
}

async fn random_calls_match_memory_store(store: TestStore) {
    let reference = TestStore(Arc::new(MemoryStore::new()));
    let mut generator = Generator(Rng::with_seed(7));
    // Every lease that may still be valid, and some that are not.
    let mut leases: Vec<Lease> = Vec::new();
    for step in 0..STEP_COUNT {
        macro_rules! compare_stores {
            ($input:expr, |$subject:ident| $call:expr) => {{
                let $subject = &store;
                let actual = $call;
                let $subject = &reference;
                assert_eq!(actual, $call, "call {step}, with {:?}", $input);
                actual
            }};
        }
        let run = build_run_ids(generator.pick_site(), generator.pick_name());
        let lease = (!leases.is_empty()).then(|| generator.choose(&leases));
        match generator.0.u8(..10) {
            0..4 => {
                let entries = build_entries(&vec![&*step.to_string(); generator.0.usize(..3)]);
                let mut append = None;
                if let Some(lease) = lease.as_ref().filter(|_| generator.0.bool()) {
                    let length = reference.journal(&lease.site, &lease.run, 0).await.unwrap().len();
                    let after = length as u64 + u64::from(generator.0.u8(..10) == 0);
                    let then = generator.choose(&[Then::Keep, Then::Release, Then::End, Then::End]);
                    append = Some(Append { lease, after, entries: &entries, then });
                }
                let enqueue = generator.pick_optional(|generator| Enqueue {
                    lane: generator.pick_lane(),
                    version: generator.pick_version(1),
                    entries: &entries,
                    ..build_enqueue(&run, generator.choose(&["s", "t"]))
                });
                // Two runs that become due in one commit would have no defined order.
                let enqueue = enqueue.filter(|_| {
                    append.is_none_or(|append| {
                        append.then != Then::Release && append.lease.run != run.1
                    })
                });
                let change = generator.pick_optional(|generator| generator.pick_change(step));
                let charge = generator.pick_optional(Generator::pick_charge);
                let batch = Batch {
                    append,
                    changes: change.as_slice(),
                    enqueue: enqueue.as_slice(),
                    drop_journals: &[],
                    drop_counters: None,
                    charges: charge.as_slice(),
                };
                _ = compare_stores!(batch, |store| store.try_commit(batch).await);
                advance_clock().await;
            }
            4 | 5 => {
                let claim = generator.pick_claim();
                leases.extend(compare_stores!(claim, |store| store.try_claim(claim.clone()).await));
                advance_clock().await;
            }
            6 => {
                let duration = generator.pick_duration();
                let Some(lease) = lease else { continue };
                if !compare_stores!(lease, |store| store.renew(&lease, duration).await.unwrap()) {
                    leases.retain(|other| *other != lease);
                }
                advance_clock().await;
            }
            7 => {
                let query = generator.pick_query();
                let key = generator.pick_key();
                compare_stores!(query, |store| store.list(&query).await.unwrap());
                compare_stores!(key, |store| store.get(&key).await.unwrap());
            }
            8 => {
                let until = generator.0.u64(..10 * STEP_COUNT) as i64;
                let limit = generator.0.usize(..8);
                compare_stores!(until, |store| store.due("task", until, limit).await.unwrap());
                compare_stores!(run.0, |store| store.get_totals(run.0.as_str()).await);
            }
            _ => {
                let after = generator.0.u64(..3);
                let version = generator.pick_version(1);
                compare_stores!(run, |store| encode_entries(
                    &store.journal(&run.0, &run.1, after).await.unwrap()
                ));
                compare_stores!(version, |store| store.queued(version).await.unwrap());
            }
        }
    }
}
