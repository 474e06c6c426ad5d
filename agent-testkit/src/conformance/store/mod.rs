//! The contract of [`Store`], as rules that each start from an empty store.

// A rule reports by panicking.
#![allow(clippy::unwrap_used)]

mod commits;
mod queue;
mod races;
mod random;
mod records;
mod support;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use site_agent_core::store::Store;

use support::TestStore;

/// A rule that exceeds this timeout is assumed to be deadlocked.
const RULE_TIMEOUT: Duration = Duration::from_secs(120);

type Rule = (&'static str, fn(TestStore) -> BoxFuture<'static, ()>);

macro_rules! rules {
    ($($rule:ident),* $(,)?) => {
        pub(super) const RULES: &[super::Rule] =
            &[$((stringify!($rule), |store| Box::pin($rule(store)))),*];
    };
}
use rules;

/// Checks a [`Store`] against its whole contract. `make_store` is called once for each rule, and
/// must return an empty store each time.
///
/// It takes several seconds, since leases expire in real time. If the store has its own clock, do
/// not pause Tokio's clock. A multi-threaded runtime exposes more races.
///
/// ```no_run
/// # async fn my_store_conforms() {
/// site_agent_testkit::conformance::store(|| async { site_agent_core::MemoryStore::new() }).await;
/// # }
/// ```
///
/// # Panics
///
/// If the store violates any rule. The message names each one and the reason.
pub async fn store<S: Store, F: Future<Output = S>>(mut make_store: impl FnMut() -> F) {
    let mut violations = Vec::new();
    for (name, rule) in
        [records::RULES, commits::RULES, queue::RULES, races::RULES, random::RULES].concat()
    {
        let mut task = tokio::spawn(rule(TestStore(Arc::new(make_store().await))));
        match tokio::time::timeout(RULE_TIMEOUT, &mut task).await {
            Ok(Ok(())) => {}
            Ok(Err(panic)) => violations.push(format!("`{name}`: {panic}")),
            Err(_) => violations.push(format!("`{name}`: timed out after {RULE_TIMEOUT:?}")),
        }
        task.abort();
    }
    assert!(violations.is_empty(), "the store breaks these rules:\n{}", violations.join("\n"));
}
