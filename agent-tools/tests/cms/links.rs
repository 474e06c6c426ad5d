//! `check_links`, with a fake prober.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use site_agent_tools::cms::{self, LinkProber, Probe, check};
use site_agent_tools::permission::READ;
use site_agent_tools::{Effect, Finding, HostError, async_trait};

use crate::fake::{Fake, build_draft, build_page};

/// The last path segment of a URL selects its probe result.
#[derive(Clone, Default)]
struct FakeProber(Arc<Mutex<Vec<String>>>);

#[async_trait]
impl LinkProber for FakeProber {
    async fn probe(&self, urls: &[&str], _: Duration) -> Result<Vec<Probe>, HostError> {
        self.0.lock().unwrap().extend(urls.iter().map(|url| url.to_string()));
        let to_probe = |url: &&str| match url.rsplit('/').next().unwrap() {
            "dns" => Probe::NoSuchHost,
            "slow" => Probe::TimedOut,
            "private" => Probe::Refused,
            code => Probe::Status(code.parse().unwrap()),
        };
        Ok(urls.iter().map(to_probe).collect())
    }
}

impl FakeProber {
    fn register(cms: &Arc<Fake>) -> Self {
        let prober = Self::default();
        cms.add_tools(cms::links(prober.clone()));
        prober
    }

    fn list_probed_urls(&self) -> Vec<String> {
        let mut urls = self.0.lock().unwrap().clone();
        urls.sort();
        urls
    }
}

fn build_links(suffixes: &[&str]) -> String {
    suffixes.iter().map(|suffix| format!("[a link](https://other.example/{suffix}) ")).collect()
}

#[tokio::test]
async fn check_links_reports_only_404_410_and_unknown_host_as_broken() {
    let suffixes = ["200", "404", "410", "dns", "403", "405", "429", "503", "slow", "private"];
    let cms =
        Fake::with_revisions([build_page(1, "/a", &(build_links(&suffixes) + "[Lost](/nowhere)"))]);
    FakeProber::register(&cms);
    let outcome = cms.call("check_links", json!({})).await;
    let result = outcome.json();
    assert_eq!(result["counts"], json!({"broken_internal_link": 1, "broken_outside_link": 3}));
    assert_eq!((&result["outside_ok"], &result["could_not_check"]), (&json!(1), &json!(6)));
    let expected_reasons =
        json!({"403": 1, "405": 1, "429": 1, "503": 1, "not_allowed": 1, "timed_out": 1});
    assert_eq!(result["why_not"], expected_reasons);

    let Effect::Found(findings) = &outcome.effects[0] else { panic!() };
    assert_eq!(findings.check, check::BROKEN_OUTSIDE_LINK);
    let build_finding = |suffix| Finding {
        target: "/a".into(),
        key: format!("https://other.example/{suffix}"),
        message: "".into(),
    };
    let is_covered = findings.covered.includes();
    assert!(
        is_covered(&build_finding("200"))
            && is_covered(&build_finding("removed"))
            && !is_covered(&build_finding("429"))
    );
}

#[tokio::test]
async fn check_links_ignores_dns_failures_when_no_host_responds() {
    let cms = Fake::with_revisions([build_page(1, "/a", &build_links(&["dns", "slow"]))]);
    FakeProber::register(&cms);
    let result = cms.call("check_links", json!({})).await.json();
    assert_eq!((&result["total"], &result["could_not_check"]), (&json!(0), &json!(2)));
}

#[tokio::test]
async fn check_links_probes_each_url_of_readable_published_pages_once() {
    let not_links =
        "`https://other.example/201` [Mail](mailto:a@b.example) [Us](https://example.org/a)";
    let cms = Fake::with_revisions([
        build_page(1, "/a", &(build_links(&["200#top", "200#end"]) + not_links)),
        build_draft(1, "/a", &build_links(&["202"])),
        build_page(2, "/b", &build_links(&["200"])),
        build_page(3, "/staff", &build_links(&["203"])),
    ]);
    cms.state().denied.push((READ, "3"));
    let prober = FakeProber::register(&cms);
    assert_eq!(cms.call("check_links", json!({})).await.json()["outside_links"], 1);
    assert_eq!(prober.list_probed_urls(), ["https://other.example/200"]);
}

#[tokio::test]
async fn check_links_serves_later_pages_from_cache() {
    let cms = Fake::with_revisions((0..30).map(|index| {
        build_page(index, &format!("/{index}"), &build_links(&[&format!("{index}/404")]))
    }));
    let prober = FakeProber::register(&cms);
    let mut item_count = 0;
    let mut offset = json!(0);
    while !offset.is_null() {
        let result =
            cms.call_with_limit(900, "check_links", json!({"offset": offset})).await.json();
        item_count += result["items"].as_array().unwrap().len();
        offset = result["next_offset"].clone();
    }
    assert_eq!((item_count, prober.list_probed_urls().len()), (30, 30));
    cms.call("check_links", json!({})).await;
    assert_eq!(prober.list_probed_urls().len(), 60);
}

/// Records the timeout that it receives, and probes nothing.
#[derive(Clone, Default)]
struct TimeoutRecorder(Arc<Mutex<Duration>>);

#[async_trait]
impl LinkProber for TimeoutRecorder {
    async fn probe(&self, urls: &[&str], timeout: Duration) -> Result<Vec<Probe>, HostError> {
        *self.0.lock().unwrap() = timeout;
        Ok(vec![Probe::NotTried; urls.len()])
    }
}

#[tokio::test]
async fn check_links_timeout_is_30_seconds_in_chat_and_90_in_task() {
    let pages = || [build_page(1, "/a", &build_links(&["200"]))];
    for (cms, seconds) in
        [(Fake::with_revisions(pages()).in_chat(), 30), (Fake::with_revisions(pages()), 90)]
    {
        let recorder = TimeoutRecorder::default();
        cms.add_tools(cms::links(recorder.clone()));
        let result = cms.call("check_links", json!({})).await.json();
        assert_eq!(recorder.0.lock().unwrap().as_secs(), seconds);
        assert_eq!(result["why_not"], json!({"out_of_time": 1}));
    }
}
