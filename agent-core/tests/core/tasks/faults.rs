//! Tasks and deliveries when a query, the host or a stored record fails.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use site_agent_core::store::{Batch, Change, Expect, Key, Store};

use crate::fixture::*;

async fn corrupt_record(fixture: &Fixture, kind: &'static str, id: &str) {
    let key = Key { site: "main".into(), kind, id: id.into() };
    let mut record = fixture.store.get(&key).await.unwrap().unwrap();
    record.body = "{".into();
    let changes = &[Change::Put(record, Expect::Any)];
    fixture.store.commit(Batch { changes, ..Batch::default() }).await.unwrap();
}

async fn create_precheck_task(fixture: &Fixture) -> Task {
    fixture.set_published_text("/a", "lorem");
    let task = fixture.create_task("editor", "Sum it up.", |form| {
        form.schedule = Some(schedule::Schedule::daily("8:00").unwrap());
        form.precheck = Some(Precheck::new("check_pages"));
        form.send_when = SendWhen::SomethingToReport;
        form.recipients = to_recipients(&["author"]);
    });
    task.await
}

#[tokio::test(start_paused = true)]
async fn single_failed_query_neither_loses_nor_duplicates_run_or_delivery() {
    for fault_index in 0.. {
        let fixture = Fixture::for_tasks().await;
        let task = create_precheck_task(&fixture).await;
        let Node { agents, process, .. } = fixture.start_node();
        // A failure after a claim is applied would count an attempt that no worker makes.
        let injected_at =
            process.inject_nth_fault(fault_index, Fault::Fail, |point| point != "after claim");
        for delay in [20 * HOUR, HOUR, HOUR] {
            fixture.clock.advance(delay);
            while agents.worker().until_idle().await.is_err() {}
        }
        let attempts: Vec<_> =
            fixture.list_task_runs(&task).await.iter().map(|run| run.attempts).collect();
        assert_eq!(
            (
                attempts,
                fixture.list_email_recipients().len(),
                fixture.list_notices("agent.report").len()
            ),
            (vec![1], 1, 1),
            "at point {fault_index}"
        );
        if injected_at.lock().is_none() {
            return assert!(fault_index > 40);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn until_idle_fails_when_outbox_commit_fails() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture
        .create_task("editor", "say Hi", |form| form.recipients = to_recipients(&["author"]))
        .await;
    fixture.channels.lock().failures.push_back(channel::SendError::temporary("down"));
    fixture.run_task(&task).await;
    fixture.clock.advance(HOUR);

    let Node { agents, process, .. } = fixture.start_node();
    let mut commit_count = 0;
    // The first 999 commits fail, so a loop that retried without a limit would return `Ok`.
    process.set_fault_injector(move |point| {
        commit_count += usize::from(point == "before commit");
        (point == "before commit" && commit_count < 1_000).then_some(Fault::Fail)
    });
    assert_store_unavailable(agents.worker().until_idle().await, "connection reset");
}

#[tokio::test(start_paused = true)]
async fn corrupt_task_does_not_block_other_tasks() {
    let fixture = Fixture::for_tasks().await;
    let corrupt_task = fixture.create_daily_task("say Hi").await;
    let valid_task = fixture.create_daily_task("say Hi").await;
    corrupt_record(&fixture, "task", corrupt_task.id.as_str()).await;
    fixture.advance_and_work(DAY).await;
    assert_eq!(fixture.list_task_runs(&valid_task).await[0].status, RunStatus::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn run_finishes_despite_corrupt_task_or_baseline() {
    let fixture = Fixture::for_tasks().await;
    let task = create_precheck_task(&fixture).await;
    fixture.run_task(&task).await;
    corrupt_record(&fixture, "findings", task.id.as_str()).await;
    let run = timeout(HOUR, fixture.run_task(&task)).await.unwrap();
    assert_eq!(run.result.report.unwrap().new, 1);

    let slow_task = fixture.create_task("editor", "wait", |_| {}).await;
    let started_at = Instant::now();
    let id = fixture.site.start_task("editor", &slow_task.id).await.unwrap();
    tokio::time::sleep_until(started_at + 10 * SECOND).await;
    corrupt_record(&fixture, "task", slow_task.id.as_str()).await;
    tokio::time::sleep_until(started_at + HOUR).await;
    assert_eq!(fixture.site.run("editor", &id).await.unwrap().status, RunStatus::Succeeded);
}

/// A host with 1,000 people in the role `staff`. Listing any other role fails while `is_down`.
#[derive(Clone)]
struct DirectoryHost {
    host: FakeHost,
    is_down: Arc<std::sync::atomic::AtomicBool>,
}

#[async_trait]
impl Host for DirectoryHost {
    async fn site(&self, site: &SiteId) -> Result<SiteFacts, HostError> {
        self.host.site(site).await
    }

    async fn agent_user(&self, site: &SiteId, agent: &AgentProfile) -> Result<UserId, HostError> {
        self.host.agent_user(site, agent).await
    }

    async fn authorize(
        &self,
        _: &SiteId,
        _: &UserId,
        _: &str,
        _: Option<&str>,
    ) -> Result<bool, HostError> {
        Ok(true)
    }

    async fn people(&self, _: &SiteId, audience: &Audience) -> Result<Vec<Person>, HostError> {
        match audience {
            Audience::Person(id) => Ok(vec![Person::new(id)]),
            Audience::Role(role) if role == "staff" => {
                Ok((0..1_000).map(|index| Person::new(index.to_string())).collect())
            }
            _ if self.is_down.load(Relaxed) => Err("there is no such role".into()),
            _ => Ok(vec![Person::new("author"), Person::new("editor")]),
        }
    }

    async fn notify(&self, site: &SiteId, notice: &Notice) -> Result<(), HostError> {
        self.host.notify(site, notice).await
    }
}

fn build_with_directory_host(fixture: &Fixture, store: impl Store) -> (DirectoryHost, Agents) {
    let host = DirectoryHost { host: fixture.host.clone(), is_down: Arc::new(true.into()) };
    let builder = Agents::builder(host.clone(), store).clock(fixture.clock.clone());
    (host, builder.provider(FnProvider::new(|_| Turn::say("Hi"))).build().unwrap())
}

#[tokio::test(start_paused = true)]
async fn host_people_error_does_not_block_other_recipients() {
    let fixture = Fixture::for_tasks().await;
    let (host, agents) = build_with_directory_host(&fixture, fixture.store.clone());
    let people = [Audience::Role("writer".into()), Audience::Person("author".into())];
    let task =
        fixture.create_task("editor", "x", |form| form.recipients = Some(Recipients::to(people)));
    let run = agents.site("main").run_task("editor", &task.await.id).await.unwrap();
    let list_audiences = || {
        fixture.list_notices("agent.report").into_iter().map(|notice| notice.to).collect::<Vec<_>>()
    };
    assert_eq!(list_audiences(), [Audience::Person("author".into())]);
    let deliveries = fixture.site.deliveries("admin", &run.id).await.unwrap();
    assert!(
        deliveries
            .iter()
            .any(|delivery| delivery.problem.as_deref() == Some("there is no such role"))
    );

    host.is_down.store(false, Relaxed);
    fixture.clock.advance(HOUR);
    agents.worker().until_idle().await.unwrap();
    assert_eq!(
        list_audiences(),
        ["author", "editor"].map(|person| Audience::Person(person.into()))
    );
}

#[tokio::test(start_paused = true)]
async fn run_is_not_reloaded_for_each_of_1000_recipients() {
    let fixture = Fixture::for_tasks().await;
    let process = fixture.create_process();
    let get_count = Arc::new(AtomicUsize::new(0));
    let counter = get_count.clone();
    process.set_fault_injector(move |point| {
        counter.fetch_add(usize::from(point == "get"), Relaxed);
        None
    });
    let staff = Some(Recipients::to([Audience::Role("staff".into())]));
    let task = fixture.create_task("editor", "x", |form| form.recipients = staff).await;
    build_with_directory_host(&fixture, process)
        .1
        .site("main")
        .run_task("editor", &task.id)
        .await
        .unwrap();
    assert_eq!(fixture.list_notices("agent.report").len(), 1_000);
    assert!(get_count.load(Relaxed) < 1_200, "{get_count:?}");
}
