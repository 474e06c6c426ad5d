//! The host conformance suite passes correct hosts, and names the cause of each injected fault.

#![allow(clippy::unwrap_used)]

mod host;
mod reading;
mod site;
mod writing;

use site_agent_testkit::conformance::{self, Fixture, HostKit};
use site_agent_tools::UserId;

use host::TypedHost;

fn build_kit(host: TypedHost) -> HostKit<TypedHost> {
    let fixture = Fixture {
        site: "main".into(),
        admin: "admin".into(),
        reader: "reader".into(),
        page: "1".into(),
        locked_page: None,
        secrets: Vec::new(),
    };
    conformance::host(host, fixture, async |user: UserId| user.as_str() == "admin")
}

/// Asserts that `kit` reports a violation of `rule` whose message contains `expected`.
async fn assert_violation(kit: HostKit<TypedHost>, rule: &str, expected: &str) {
    let problems = kit.problems().await;
    let prefix = format!("`{rule}`: ");
    assert!(
        problems.iter().any(|problem| problem.starts_with(&prefix) && problem.contains(expected)),
        "expected {prefix}{expected} in {problems:#?}"
    );
}
