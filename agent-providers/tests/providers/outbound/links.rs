//! The link prober.

use std::net::IpAddr;
use std::time::Duration;

use site_agent_core::cms::{LinkProber, Probe};
use site_agent_providers::http::HttpError;
use site_agent_providers::outbound::{Outbound, Resolver};

use crate::clock::{advance_seconds, pause_clock};
use crate::dns::{FakeResolver, build_loopback_outbound};
use crate::web::{TestServer, build_raw_response, build_redirect};

const LONG_TIMEOUT: Duration = Duration::from_secs(600);

/// Starts a server that responds to `/404` with status 404, and so on.
async fn start_status_server() -> TestServer {
    TestServer::serve(|request| match request.path[1..].split_once('/') {
        Some(("to", next)) => build_redirect(next),
        Some(("pause", seconds)) => {
            build_raw_response(429, &format!("retry-after: {seconds}\r\n"), "")
        }
        Some(("loop", _)) => build_redirect(&request.path),
        Some(("garbage", _)) => b"SSH-2.0\r\n\r\n".into(),
        Some(_) => Vec::new(),
        None => build_raw_response(request.path[1..].parse().unwrap(), "", ""),
    })
    .await
}

async fn probe_links(
    outbound: &Outbound,
    web_server: &TestServer,
    links: &[&str],
    timeout: Duration,
) -> Vec<Probe> {
    let urls = links.iter().map(|link| link.split_at(link.find('/').unwrap()));
    let urls: Vec<_> = urls.map(|(host, path)| web_server.url(host, path).to_string()).collect();
    outbound.probe(&Vec::from_iter(urls.iter().map(|url| &**url)), timeout).await.unwrap()
}

#[tokio::test]
async fn probe_returns_status_or_failure_for_each_link() {
    let web_server = start_status_server().await;
    let (links, expected): (Vec<_>, Vec<_>) = [
        ("a.test/200", Probe::Status(200)),
        ("gone.test/200", Probe::NoSuchHost),
        ("a.test/404", Probe::Status(404)),
        ("b.test/403", Probe::Status(403)),
        ("b.test/405", Probe::Status(405)),
        ("a.test/301", Probe::Status(301)),
        ("a.test/to//410", Probe::Status(410)),
        ("a.test/loop/", Probe::TooManyRedirects),
        ("a.test/garbage/", Probe::Unreachable),
        ("flaky.test/200", Probe::Unreachable),
        ("inside.test/500", Probe::Refused),
        (&*format!("a.test/to/{}", web_server.url("inside.test", "/500")), Probe::Refused),
    ]
    .map(|(link, probe)| (link.to_owned(), probe))
    .into_iter()
    .unzip();
    let links = Vec::from_iter(links.iter().map(|link| &**link));
    assert_eq!(
        probe_links(&build_loopback_outbound(), &web_server, &links, LONG_TIMEOUT).await,
        expected
    );
    assert!(web_server.get_requests().iter().all(|request| request.path != "/500"));

    let short_timeout_outbound = build_loopback_outbound().timeout(Duration::from_millis(50));
    assert_eq!(
        probe_links(&short_timeout_outbound, &web_server, &["a.test/hang/"], LONG_TIMEOUT).await,
        [Probe::TimedOut]
    );
}

#[tokio::test]
async fn probe_confirms_a_failed_head_with_a_get_without_reading_the_body() {
    let web_server = TestServer::serve(|request| match (&*request.method, &*request.path) {
        ("HEAD", "/head-404") => build_raw_response(404, "", ""),
        ("HEAD", "/head-405") => build_raw_response(405, "", ""),
        // The body never arrives, so reading it would time out.
        ("GET", "/head-404") => b"HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\n".into(),
        ("GET", "/head-405") => build_raw_response(410, "", ""),
        (_, path) => build_raw_response(path[1..].parse().unwrap(), "", ""),
    })
    .await;
    let links = ["a.test/200", "a.test/head-404", "a.test/head-405", "a.test/404", "a.test/429"];
    let expected = [200, 200, 410, 404, 429].map(Probe::Status);
    assert_eq!(
        probe_links(&build_loopback_outbound(), &web_server, &links, LONG_TIMEOUT).await,
        expected
    );
    let get_requests =
        web_server.get_requests().into_iter().filter(|request| request.method == "GET");
    let paths: Vec<_> = get_requests.map(|request| request.path).collect();
    assert_eq!(paths, ["/head-404", "/head-405", "/404"]);
}

#[tokio::test]
async fn probe_skips_host_after_429_without_short_retry_after() {
    let web_server = start_status_server().await;
    let links = [
        "a.test/429",
        "a.test/200",
        "b.test/pause/0",
        "b.test/201",
        "c.test/pause/11",
        "c.test/202",
    ];
    let rate_limited = Probe::Status(429);
    let expected = [
        rate_limited,
        Probe::NotTried,
        rate_limited,
        Probe::Status(201),
        rate_limited,
        Probe::NotTried,
    ];
    assert_eq!(
        probe_links(&build_loopback_outbound(), &web_server, &links, LONG_TIMEOUT).await,
        expected
    );
}

/// No look-up here succeeds, so the clock can be paused.
#[tokio::test(start_paused = true)]
async fn probe_rate_limits_each_host_and_skips_links_after_timeout() {
    let dns = FakeResolver::default();
    let outbound = Outbound::new().resolver(dns.clone());
    let urls = (0..100).map(|page| format!("http://flaky{}.test/{page}", page % 2));
    let urls = Vec::from_iter(urls);
    let urls = Vec::from_iter(urls.iter().map(|url| &**url));
    let timeout = Duration::from_millis(1_100);
    let probes = outbound.probe(&urls, timeout).await.unwrap();
    assert_eq!(probes, [vec![Probe::Unreachable; 10], vec![Probe::NotTried; 90]].concat());

    // Clones share the rate limit, and cancelled probes do not delay later ones.
    tokio::time::sleep(LONG_TIMEOUT).await;
    dns.0.lock().unwrap().clear();
    let clone = outbound.clone();
    let _ = tokio::join!(outbound.probe(&urls, timeout), clone.probe(&urls, timeout));
    assert_eq!(dns.0.lock().unwrap().len(), 10);
}

/// No look-up here ends, so the clock can be paused.
#[tokio::test(start_paused = true)]
async fn probe_runs_32_requests_concurrently_with_15_second_timeout() {
    struct PendingResolver;
    #[async_trait::async_trait]
    impl Resolver for PendingResolver {
        async fn resolve(&self, _: &str) -> Result<Vec<IpAddr>, HttpError> {
            std::future::pending().await
        }
    }
    let urls = Vec::from_iter((0..5_000).map(|host| format!("http://host{host}.test/")));
    let urls = Vec::from_iter(urls.iter().map(|url| &**url));
    let outbound = Outbound::new().resolver(PendingResolver);
    for (seconds, expected) in [(14, 0), (16, 32), (31, 64)] {
        let probes = outbound.probe(&urls, Duration::from_secs(seconds)).await.unwrap();
        assert_eq!(probes.iter().filter(|probe| **probe == Probe::TimedOut).count(), expected);
    }
}

#[tokio::test]
async fn probe_honors_retry_after_up_to_10_seconds() {
    let web_server = start_status_server().await;
    let outbound = build_loopback_outbound().timeout(LONG_TIMEOUT);
    pause_clock();
    for (seconds, expected_probe) in [(10, Probe::Status(200)), (86_400, Probe::NotTried)] {
        let start_time = tokio::time::Instant::now();
        let rate_limited_link = format!("a.test/pause/{seconds}");
        let links = [&*rate_limited_link, "a.test/200"];
        let probes = tokio::select! {
            probes = probe_links(&outbound, &web_server, &links, 100 * LONG_TIMEOUT) => probes,
            () = advance_seconds(u64::MAX) => unreachable!(),
        };
        assert_eq!(probes, [Probe::Status(429), expected_probe]);
        assert!(expected_probe == Probe::NotTried || start_time.elapsed().as_secs() >= 10);
    }
}
