//! Seeds a store through the `Store` trait.

use std::time::Duration;

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use site_agent_core::store::{
    Batch, Change, Enqueue, Expect, Key, Lane, Record, Store, Tags, Version,
};
use site_agent_core::{RunId, SiteId};

const RUN_COUNT: usize = 100_000;
const TASK_COUNT: usize = 10_000;
const SITE_COUNT: usize = 100;
const BATCH_SIZE: usize = 1000;
/// A tick reads only the bodies of records that are due, so only the length matters.
const BODY: &[u8] = &[b' '; 600];

fn format_site_id(index: usize) -> SiteId {
    format!("site-{:03}", index % SITE_COUNT).into()
}

fn format_id(index: usize) -> String {
    format!("{index:032x}")
}

/// Stores runs from the last 300 days and tasks for next month: none is expired or due.
pub async fn insert_history(store: &impl Store, scale: usize) -> Result<()> {
    for (kind, count, days) in
        [("run", RUN_COUNT * scale, -300..0), ("task", TASK_COUNT * scale, 30..60)]
    {
        let start_time = Utc::now() + TimeDelta::days(days.start);
        let interval = TimeDelta::days(days.end - days.start) / i32::try_from(count)?;
        let build_put = |index: usize| {
            let tags = Tags {
                agent: Some("site".into()),
                parent: (kind == "run").then(|| format_id(index % (TASK_COUNT * scale)).into()),
                owner: Some(format!("user-{}", index % 1000).into()),
            };
            let key = Key { site: format_site_id(index), kind, id: format_id(index).into() };
            let at = Some((start_time + interval * index as i32).timestamp_millis());
            Change::Put(Record { key, revision: 0, tags, at, body: BODY.into() }, Expect::Any)
        };
        // Site by site, so that a commit touches few pages.
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by_key(|index| index % SITE_COUNT);
        for batch in order.chunks(BATCH_SIZE) {
            let changes: Vec<_> = batch.iter().copied().map(build_put).collect();
            store.commit(Batch { changes: &changes, ..Batch::default() }).await?;
        }
    }
    Ok(())
}

/// Queues `count` background runs that are due, each of a different task.
pub async fn enqueue_runs(store: &impl Store, count: usize) -> Result<()> {
    let runs: Vec<(SiteId, RunId)> =
        (0..count).map(|index| (format_site_id(index), format_id(index).into())).collect();
    for batch in runs.chunks(SITE_COUNT) {
        let enqueue = batch.iter().map(|(site, run)| Enqueue {
            site,
            run,
            lane: Lane::Background,
            slot: run.into(),
            delay: Duration::ZERO,
            version: Version::default(),
            entries: &[],
        });
        store.commit(Batch { enqueue: &enqueue.collect::<Vec<_>>(), ..Batch::default() }).await?;
    }
    Ok(())
}
