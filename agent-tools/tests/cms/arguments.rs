//! Unknown arguments of the standard tools.

use serde_json::json;

use crate::fake::{Fake, build_page};

#[tokio::test]
async fn add_comment_rejects_unknown_arguments_at_every_level() {
    let cms = Fake::with_revisions([build_page(1, "/a", "Text")]);
    for arguments in [
        json!({"comments": [{"id": "1", "text": "A"}], "notify": true}),
        json!({"comments": [{"id": "1", "text": "A", "notify": true}]}),
    ] {
        assert!(cms.call("add_comment", arguments).await.error().contains("notify"));
    }
    assert!(cms.state().comments.is_empty());
}
