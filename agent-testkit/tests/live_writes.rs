//! The conformance rules of `LiveWrites` pass the fake host, and name a faulty host's violations.

#![cfg(feature = "cms")]
#![allow(clippy::unwrap_used)]

use async_trait::async_trait;
use site_agent_core::{AgentProfile, Host, HostError, SiteFacts, SiteId, UserId};
use site_agent_testkit::FakeHost;
use site_agent_testkit::conformance::{self, Fixture};
use site_agent_tools::cms::schema::{ContentType, Field, Schema};
use site_agent_tools::cms::{Content, Entity, Filter, LiveWrites, View, Write, WriteError};

#[derive(Debug, Clone, Copy)]
enum Defect {
    DiscardsUpdates,
    IgnoresBefore,
    OverwritesPath,
    DropsField,
}

struct FaultyHost(FakeHost, Defect);

#[async_trait]
impl Host for FaultyHost {
    async fn site(&self, site: &SiteId) -> Result<SiteFacts, HostError> {
        self.0.site(site).await
    }

    async fn agent_user(&self, site: &SiteId, agent: &AgentProfile) -> Result<UserId, HostError> {
        self.0.agent_user(site, agent).await
    }

    async fn authorize(
        &self,
        site: &SiteId,
        user: &UserId,
        permission: &str,
        target: Option<&str>,
    ) -> Result<bool, HostError> {
        self.0.authorize(site, user, permission, target).await
    }
}

#[async_trait]
impl Content for FaultyHost {
    async fn list(
        &self,
        site: &SiteId,
        view: View,
        filter: &Filter,
    ) -> Result<Vec<Entity>, HostError> {
        self.0.list(site, view, filter).await
    }

    async fn get(&self, site: &SiteId, view: View, id: &str) -> Result<Option<Entity>, HostError> {
        self.0.get(site, view, id).await
    }

    async fn schema(&self, site: &SiteId) -> Result<Schema, HostError> {
        self.0.schema(site).await
    }
}

#[async_trait]
impl LiveWrites for FaultyHost {
    async fn save_entity(
        &self,
        write: &Write,
        before: Option<&Entity>,
        after: &Entity,
    ) -> Result<Entity, WriteError> {
        let stored = self.get(&write.site, View::Latest, &after.path).await?;
        let mut after = after.clone();
        match (self.1, before) {
            (Defect::DiscardsUpdates, Some(_)) => Ok(after),
            (Defect::IgnoresBefore, Some(_)) | (Defect::OverwritesPath, None) => {
                self.0.save_entity(write, stored.as_ref(), &after).await
            }
            (Defect::DropsField, _) => {
                after.fields.remove("venue");
                self.0.save_entity(write, before, &after).await
            }
            _ => self.0.save_entity(write, before, &after).await,
        }
    }
}

fn create_typed_host() -> FakeHost {
    let quote = Field::object("quote", [Field::line("text").max(5), Field::entity("source", &[])]);
    let event = [
        Field::date_time("starts"),
        Field::line("venue"),
        Field::boolean("is_free"),
        Field::list("prices", Field::number("")),
        Field::blocks("body", [quote]),
    ];
    let host = FakeHost::without_drafts();
    let page = ContentType::new("page", [Field::text("body")]);
    host.set_schema(Schema::new([page, ContentType::new("event", event)]));
    host
}

async fn list_problems(host: impl Host + LiveWrites) -> Vec<String> {
    let fixture = Fixture {
        site: "main".into(),
        admin: "admin".into(),
        reader: "viewer".into(),
        page: "/about".into(),
        locked_page: None,
        secrets: Vec::new(),
    };
    let kit = conformance::host(host, fixture, |_| async { false });
    let mut problems = kit.live_writes().problems().await;
    // The fake host has no sign-in and lets agents grant roles, so the identity rules do not apply.
    problems.retain(|problem| problem.starts_with("`save_entity_"));
    problems
}

#[tokio::test]
async fn fake_host_passes_the_live_write_rules() {
    for host in [FakeHost::without_drafts(), create_typed_host()] {
        assert_eq!(list_problems(host).await, [""; 0]);
    }
}

#[tokio::test]
async fn live_write_rules_name_each_defect() {
    for (defect, expected) in [
        (Defect::DiscardsUpdates, "`get` returns other values: `title`"),
        (Defect::IgnoresBefore, "`save_entity_rejects_a_stale_entity`: two saves"),
        (Defect::OverwritesPath, "`save_entity_rejects_a_taken_path`: two saves"),
        (Defect::DropsField, "returns other values: `venue`"),
    ] {
        let problems = list_problems(FaultyHost(create_typed_host(), defect)).await;
        assert!(problems.join("\n").contains(expected), "{defect:?}: {problems:#?}");
    }
}
