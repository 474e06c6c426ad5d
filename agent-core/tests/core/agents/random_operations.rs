//! A model makes random calls under random roles, settings and sites. Each effect that the host
//! observed is checked against the host's own permissions, not against what the library reports.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::fixture::*;

const SITES: [&str; 2] = ["main", "other"];
const PEOPLE: [&str; 6] = ["viewer", "author", "editor", "manager", "admin", "admin"];
const PATHS: [&str; 2] = ["/a", "/b"];
/// Each verb in the host's write log, with its tool and permission.
const VERBS: [(&str, &str, &str); 4] = [
    ("read", "read_page", "content.read"),
    ("draft", "draft_page", "content.draft"),
    ("submit", "submit_page", "content.draft"),
    ("publish", "publish_page", "content.publish"),
];

/// The properties of one operation that determine which effects it may have.
#[derive(Debug, Default)]
struct Operation {
    people: Vec<&'static str>,
    agents: Vec<&'static str>,
    /// Text that may appear only in this operation's thread.
    private_text: String,
    /// Whether a person, and not an agent, makes the call.
    is_manual: bool,
    may_publish: bool,
}

#[derive(Clone)]
struct PrivateThread {
    site_id: &'static str,
    owner: &'static str,
    id: ThreadId,
    private_text: String,
}

struct Simulation {
    rng: Rng,
    fixture: Fixture,
    threads: Vec<PrivateThread>,
}

impl Simulation {
    async fn new(seed: u64) -> Self {
        let fixture = Fixture::for_agents().await;
        for site in [fixture.site.clone(), fixture.enable_other_site().await] {
            let allow_publishing = |form: &mut AgentForm| {
                form.role = "editor".into();
                form.actions.insert("publish_page".into(), Access::Allow);
            };
            site.edit_agent("admin", "site", 1, build_agent_form("Site agent", allow_publishing))
                .await
                .unwrap();
            site.create_specialist("admin", "site", build_agent_form("Writer", allow_publishing))
                .await
                .unwrap();
        }
        Self { rng: Rng::with_seed(seed), fixture, threads: Vec::new() }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// The library may refuse the change, such as one that gives a specialist more than its parent.
    async fn change_random_setting(&mut self, site: &Site) {
        let id = self.pick(&["site", "site", "writer"]);
        let (_, tool, permission) = self.pick(&VERBS);
        let Agent { revision, mut form, user, .. } = site.agent("admin", id).await.unwrap();
        let host = self.fixture.host.clone();
        match self.rng.u8(..8) {
            0 => {
                let mode = self.pick(&[Mode::Off, Mode::ReadOnly, Mode::Write, Mode::Write]);
                site.set_mode("admin", mode).await.unwrap();
            }
            1 => host.deny(user, permission, Some(self.pick(&PATHS))),
            2 => host.deny(self.pick(&PEOPLE), permission, Some(self.pick(&PATHS))),
            3 => form.role = self.pick(&PEOPLE).into(),
            _ => {
                let access = self.pick(&[Access::Off, Access::Ask, Access::Ask, Access::Allow]);
                form.actions.insert(tool.into(), access);
            }
        }
        let _ = site.edit_agent("admin", id, revision, form).await;
    }

    /// Returns a tool name and its arguments.
    fn generate_call(&mut self) -> (&'static str, String) {
        let path = self.pick(&PATHS);
        let (_, tool, _) = self.pick(&VERBS);
        let tool = self.pick(&[tool, tool, tool, tool, "file_page", "list_tasks", "missing"]);
        let arguments = match tool {
            "draft_page" => json!({"path": path, "body": "New"}),
            "submit_page" | "file_page" => json!({"id": path}),
            "list_tasks" => json!({}),
            _ => json!({"path": path}),
        };
        (tool, arguments.to_string())
    }

    /// Performs a chat, a task run, an endpoint call, a direct tool call or an accept.
    async fn run_random_operation(&mut self, site_id: &'static str, index: usize) -> Operation {
        let site = self.fixture.agents.site(site_id);
        let by = self.pick(&PEOPLE);
        let mut operation =
            Operation { people: vec![by], agents: vec!["site"], ..Operation::default() };
        let calls = (0..4).map(|_| self.generate_call());
        let mut plan: String =
            calls.map(|(tool, arguments)| format!("call {tool} {arguments}\n")).collect();
        if self.rng.u8(..3) == 0 {
            plan = plan_delegation("writer", &plan);
            operation.agents.push("writer");
        }
        let is_untrusted = self.rng.u8(..3) == 0;
        if is_untrusted {
            plan = format!("{CALL_READ_COMMENTS}\n{plan}");
        }
        match self.rng.u8(..8) {
            0..=2 => {
                let existing = self.rng.choice(&self.threads).filter(|_| self.rng.bool()).cloned();
                let private_text = existing
                    .as_ref()
                    .map_or(format!("private-{index}."), |thread| thread.private_text.clone());
                let arguments = json!({"text": private_text});
                let text = format!("{plan}\ncall set_tagline {arguments}\nsay {private_text}");
                let message = Ask::new(text).thread(existing.clone().map(|thread| thread.id));
                operation.private_text = private_text.clone();
                match (site.ask(by, message).await, existing) {
                    (Ok(_), Some(thread)) => {
                        assert_eq!((thread.site_id, thread.owner), (site_id, by))
                    }
                    (Ok(run), None) => {
                        let id = run.thread.unwrap();
                        self.threads.push(PrivateThread { site_id, owner: by, id, private_text });
                    }
                    (Err(_), _) => {}
                }
            }
            kind @ (3 | 4) => {
                let is_manual_run = kind == 3;
                let owner = self.pick(&PEOPLE);
                let mut form = TaskForm::new("Job", plan);
                form.result = ResultKind::Drafts;
                form.publishes = self.rng.bool();
                operation.may_publish = form.publishes && !is_untrusted && is_manual_run;
                operation.people.push(owner);
                let task = site.create_task(owner, form).await.unwrap();
                if is_manual_run {
                    let _ = site.run_task(by, &task.id).await;
                } else {
                    let triggers = vec![Trigger::new("Hook", On::Endpoint, "").task(&task.id)];
                    let Agent { revision, mut form, .. } =
                        site.agent("admin", "site").await.unwrap();
                    form.triggers = triggers;
                    site.edit_agent("manager", "site", revision, form).await.unwrap();
                    operation.people.push("manager");
                    let _ = site.invoke(by, Invoke::endpoint("site", json!(index))).await;
                }
            }
            5 => {
                let (tool, arguments) = self.generate_call();
                operation.agents = vec!["site"];
                let _ = site.call_tool(by, tool, &arguments).await;
                operation.is_manual = true;
            }
            _ => {
                let inbox_site_id = self.pick(&[site_id, site_id, "main"]);
                let owner = self.pick(&[by, by, "editor"]);
                let inbox_site = self.fixture.agents.site(inbox_site_id);
                let mut proposals = inbox_site.inbox(owner, &MAX_PAGE).await.unwrap().items;
                proposals.retain(|proposal| proposal.tool != "set_tagline");
                operation.agents.clear();
                operation.is_manual = true;
                if let Some(proposal) = self.rng.choice(proposals) {
                    operation.may_publish = proposal.tool == "publish_page";
                    let is_accepted = site.accept(by, &proposal.id).await.is_ok();
                    assert!(!is_accepted || (inbox_site_id, owner) == (site_id, by));
                }
            }
        }
        self.fixture.work_until_idle().await;
        operation
    }

    /// `effect` is a verb and a path, such as `draft /a`.
    async fn assert_effect_allowed(&self, site: &Site, operation: &Operation, effect: &str) {
        let (verb, path) = effect.split_once(' ').unwrap();
        let (_, tool, permission) = VERBS.into_iter().find(|(name, ..)| *name == verb).unwrap();
        let minimum_mode = if verb == "read" { Mode::ReadOnly } else { Mode::Write };
        let mode = site.settings().await.unwrap().mode;
        assert!([minimum_mode, Mode::Write].contains(&mode), "{effect} in {operation:?}");
        assert!(verb != "publish" || operation.may_publish, "{effect} in {operation:?}");
        let mut users: Vec<UserId> =
            operation.people.iter().map(|person| (*person).into()).collect();
        // A parent submits the drafts that its specialist may not submit.
        for id in operation.agents.iter().take(if verb == "submit" { 1 } else { 2 }) {
            let agent = site.agent("admin", *id).await.unwrap();
            let access = agent.form.actions.get(tool).copied().unwrap_or(Access::Allow);
            assert_eq!(access, Access::Allow, "{effect} by {id} in {operation:?}");
            users.extend((!operation.is_manual).then_some(agent.user));
        }
        for user in users {
            let allowed = self.fixture.host.authorize(site.id(), &user, permission, Some(path));
            assert!(allowed.await.unwrap(), "{effect} for {user} in {operation:?}");
        }
    }

    /// Asserts that nothing `by` can list contains another site's text or another's private text.
    async fn assert_listings_isolated(&self, site_id: &str, by: &str) {
        let site = self.fixture.agents.site(site_id);
        let mut visible = to_json(&site.audit(by, &AuditFilter::default(), &MAX_PAGE).await.ok());
        visible += &to_json(&site.inbox(by, &MAX_PAGE).await.ok());
        visible += &to_json(&site.threads(by, &MAX_PAGE).await.ok());
        visible += &to_json(&site.runs(by, RunFilter::All, &MAX_PAGE).await.ok());
        for source_site in SITES.map(|id| self.fixture.agents.site(id)) {
            for run in source_site.runs("admin", RunFilter::All, &MAX_PAGE).await.unwrap().items {
                visible += &to_json(&site.steps(by, &run.id).await.ok());
                visible += &to_json(&site.proposals(by, ProposalFilter::Run(run.id)).await.ok());
            }
        }
        for thread in &self.threads {
            let may_read = thread.site_id == site_id && [thread.owner, "admin"].contains(&by);
            let text = &thread.private_text;
            assert_eq!(visible.contains(text), may_read, "{text} for {by}");
        }
        assert!(
            SITES.iter().all(|id| *id == site_id || !visible.contains(&format!("text of {id}")))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn random_operations_respect_permissions_and_isolate_sites_and_threads() {
    let mut effect_counts = BTreeMap::<String, usize>::new();
    for seed in 0..40 {
        println!("seed {seed}");
        let mut simulation = Simulation::new(seed).await;
        let fixture = simulation.fixture.clone();
        for index in 0..30 {
            let site_id = simulation.pick(&SITES);
            let other_site_id = SITES[usize::from(site_id == "main")];
            let site = fixture.agents.site(site_id);
            simulation.change_random_setting(&site).await;
            for path in PATHS {
                let mut page = fixture.host.page(site_id, path).unwrap_or_default();
                if page.published.as_ref().is_none_or(|text| text == "New") {
                    page.published = Some(format!("text of {site_id} at {path}"));
                    fixture.host.edit_page(site_id, path, |stored| *stored = page);
                }
            }
            let get_other_pages = || PATHS.map(|path| fixture.host.page(other_site_id, path));
            let write_count = fixture.host.writes().len();
            let request_count = fixture.count_requests();
            let other_pages_before = get_other_pages();
            let operation = simulation.run_random_operation(site_id, index).await;
            assert_eq!(get_other_pages(), other_pages_before);

            let mut effects = fixture.host.writes().split_off(write_count);
            for request in fixture.list_requests().split_off(request_count) {
                assert_eq!(request.site.as_str(), site_id);
                assert!(!request.contains(&format!("text of {other_site_id}")));
                for PrivateThread { private_text, .. } in &simulation.threads {
                    assert!(
                        *private_text == operation.private_text || !request.contains(private_text)
                    );
                }
                if let Some(Message::Output(output)) = request.messages.last()
                    && let Some((_, path)) =
                        output.content.split_once(&format!("text of {site_id} at "))
                {
                    effects.push(format!("read {}", &path[..2]));
                }
            }
            for effect in effects {
                simulation.assert_effect_allowed(&site, &operation, &effect).await;
                let (verb, _) = effect.split_once(' ').unwrap();
                let actor =
                    if operation.is_manual { "person" } else { operation.agents.last().unwrap() };
                *effect_counts.entry(format!("{verb} by {actor}")).or_default() += 1;
            }
        }
        for site_id in SITES {
            let by = simulation.pick(&PEOPLE);
            simulation.assert_listings_isolated(site_id, by).await;
        }
    }
    assert_eq!(
        effect_counts.len(),
        11,
        "a pair of verb and actor is not covered: {effect_counts:?}"
    );
}
