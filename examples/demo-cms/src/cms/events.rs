//! The events that trigger agents. Each is inserted in the transaction of its change and relayed
//! afterwards (an outbox), so a save never blocks on the agents and a crash loses no event.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, Value, json};
use site_agent_core::{EventKind, HostEvent, Site};
use site_agent_tools::cms::{Entity, Write};
use site_agent_tools::permission;
use sqlx::SqliteConnection;

use super::role::READ_SUBMISSIONS;
use super::{Cms, Role};

const PAGE_PUBLISHED: &str = "page.published";
const COMMENT_ADDED: &str = "comment.added";
const FORM_SUBMITTED: &str = "form.submitted";
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) fn list_event_kinds() -> [EventKind; 3] {
    [
        EventKind::new(PAGE_PUBLISHED, "A page is published", permission::READ)
            .fields(["path", "kind"]),
        EventKind::new(COMMENT_ADDED, "A comment is left on a page", permission::READ_COMMENTS)
            .fields(["path", "by_visitor"]),
        EventKind::new(FORM_SUBMITTED, "A visitor sends a form", READ_SUBMISSIONS).fields(["form"]),
    ]
}

#[derive(Clone, Copy)]
pub(super) enum Actor<'a> {
    Visitor,
    Person(Role),
    Run(&'a Write),
}

pub(super) async fn record_publication(
    db: &mut SqliteConnection,
    page: &Entity,
    actor: Actor<'_>,
) -> sqlx::Result<()> {
    let payload = json!({"path": page.path, "kind": page.kind, "title": page.title});
    insert_event(db, PAGE_PUBLISHED, &page.id, payload, actor).await
}

pub(super) async fn record_comment(
    db: &mut SqliteConnection,
    page: &Entity,
    text: &str,
    actor: Actor<'_>,
) -> sqlx::Result<()> {
    let payload =
        json!({"path": page.path, "by_visitor": matches!(actor, Actor::Visitor), "text": text});
    insert_event(db, COMMENT_ADDED, &page.id, payload, actor).await
}

pub(super) async fn record_submission(
    db: &mut SqliteConnection,
    target: &str,
    form: &str,
    answers: Map<String, Value>,
) -> sqlx::Result<()> {
    insert_event(
        db,
        FORM_SUBMITTED,
        target,
        json!({"form": form, "answers": answers}),
        Actor::Visitor,
    )
    .await
}

async fn insert_event(
    db: &mut SqliteConnection,
    name: &str,
    target: &str,
    payload: Value,
    actor: Actor<'_>,
) -> sqlx::Result<()> {
    let (actor, run) = match actor {
        Actor::Visitor => (None, None),
        Actor::Person(role) => (Some(role.name()), None),
        Actor::Run(write) => (Some(write.actor.as_str()), Some(write.run.as_str())),
    };
    let insert = sqlx::query(
        "INSERT INTO events (name, target, payload, actor, run) VALUES (?, ?, ?, ?, ?)",
    );
    let insert = insert.bind(name).bind(target).bind(payload.to_string());
    insert.bind(actor).bind(run).execute(db).await.map(drop)
}

impl Cms {
    /// Emits the pending events to `site`. Concurrent calls are safe, because the library
    /// deduplicates events by id.
    ///
    /// # Errors
    ///
    /// If either database fails. The remaining events stay queued for the next call.
    pub async fn relay_events(&self, site: &Site) -> Result<()> {
        type Row = (i64, String, String, String, String, Option<String>, Option<String>);
        let query = sqlx::query_as("SELECT rowid, * FROM events ORDER BY rowid");
        let pending_rows: Vec<Row> = query.fetch_all(&self.pool).await?;
        for (row_id, id, name, target, payload, actor, run) in pending_rows {
            let event =
                HostEvent::new(name, serde_json::from_str(&payload)?).id(&id).target(target);
            let event = actor.into_iter().fold(event, HostEvent::actor);
            match site.emit(run.into_iter().fold(event, |event, run| event.run(&run.into()))).await
            {
                // The trigger's owner has been notified. Keeping the event would delay all later ones.
                Err(error @ site_agent_core::Error::TooMany { .. }) => {
                    tracing::warn!(%error, event = id, "a trigger rejected an event");
                }
                result => drop(result?),
            }
            let delete = sqlx::query("DELETE FROM events WHERE rowid = ? AND id = ?");
            delete.bind(row_id).bind(id).execute(&self.pool).await?;
        }
        Ok(())
    }

    pub(crate) async fn run_event_relay(self, site: Site) {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            if let Err(error) = self.relay_events(&site).await {
                tracing::warn!(%error, "the CMS's events could not be relayed");
            }
        }
    }
}
