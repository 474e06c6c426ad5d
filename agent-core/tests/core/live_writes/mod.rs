//! The standard tools on a host with no drafts, revisions or receipts.

mod proposals;
mod recovery;

use crate::fixture::*;

impl Fixture {
    /// Reads the revision of `/about` as a model would, and returns arguments with `edits`.
    async fn build_update_arguments(&self, edits: Value) -> Value {
        let (_, step) =
            self.site.call_tool("admin", "get_entity", r#"{"id": "/about"}"#).await.unwrap();
        let entity: Value = serde_json::from_str(&step.output).unwrap();
        json!({"id": "/about", "revision": entity["revision"], "edits": edits})
    }

    async fn plan_update(&self, edits: Value) -> String {
        format!("call update_entity {}", self.build_update_arguments(edits).await)
    }

    async fn propose(&self, by: &str, plan: &str) -> Proposal {
        self.get_only_proposal(&self.ask(by, plan).await).await
    }

    fn get_body(&self, path: &str) -> String {
        self.host.page("main", path).unwrap().published.unwrap()
    }
}

fn plan_creation(arguments: Value) -> String {
    format!("call create_entity {arguments}")
}

fn build_replacement(find: &str, replace: &str) -> Value {
    json!({"field": "body", "find": find, "replace": replace})
}
