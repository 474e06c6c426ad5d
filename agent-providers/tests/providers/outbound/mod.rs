//! The outbound policy. Connections go only to the tests' own servers.

mod links;
mod read_web;

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use site_agent_core::Fetch;
use site_agent_providers::http::HttpError;
use site_agent_providers::outbound::{FetchError, Outbound, Resolver};

use crate::clock::{advance_seconds, pause_clock};
use crate::dns::{FakeResolver, build_default_outbound, build_loopback_outbound};
use crate::web::{LOOPBACK, TestServer, build_ok_response, build_raw_response, build_redirect};

const MAX_BODY_BYTES: usize = 1 << 20;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, FetchError>, expected_message: &str) {
    assert!(
        matches!(&result, Err(FetchError::Refused(reason)) if reason.contains(expected_message)),
        "{result:?}"
    );
}

#[test]
fn permits_accepts_only_public_unicast_addresses() {
    let permits = |address: &str| Outbound::new().permits(address.parse().unwrap());
    let special_addresses = "0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 100.100.100.200 127.0.0.1 127.9.9.9 \
        168.63.129.16 169.254.169.254 172.16.0.1 172.31.255.255 192.0.0.192 192.0.2.1 192.168.1.1 \
        198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 \
        ff02::1 2001::1 2001:db8::1 3fff::1 100::1";
    for address in special_addresses.split(' ') {
        assert!(!permits(address), "{address}");
    }
    for address in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1111"] {
        assert!(permits(address), "{address}");
    }
}

#[test]
fn permits_rejects_ipv6_forms_of_private_addresses() {
    let outbound = Outbound::new();
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..2_000 {
        let (start, bits) = [(10 << 24, 24), (127 << 24, 24), (0xa9fe << 16, 16)][rng.usize(..3)];
        let v4 = Ipv4Addr::from_bits(start + rng.u32(..1 << bits));
        let low = u128::from(v4.to_bits());
        let forms = [low, 0xffff << 32 | low, 0x64_ff9b << 96 | low, 0x2002 << 112 | low << 80];
        assert!(!outbound.permits(v4.into()), "{v4}");
        for form in forms {
            assert!(!outbound.permits(IpAddr::V6(form.into())), "{form:x}");
        }
    }
}

#[tokio::test]
async fn loopback_is_refused_in_every_notation_and_after_dns() {
    let web_server = TestServer::serve(|_| build_raw_response(200, "", "secret")).await;
    for host in ["127.0.0.1", "2130706433", "0x7f.1", "0177.0.0.1", "[::ffff:127.0.0.1]", "a.test"]
    {
        assert_refused(
            build_default_outbound().download(&web_server.url(host, "/"), MAX_BODY_BYTES).await,
            "public internet",
        );
        let error = build_default_outbound()
            .get(web_server.url(host, "/").as_str(), MAX_BODY_BYTES)
            .await
            .unwrap_err();
        assert!(error.to_string().contains("public internet"), "{error}");
    }
    let system_dns_result =
        Outbound::new().download(&web_server.url("localhost", "/"), MAX_BODY_BYTES).await;
    assert_refused(system_dns_result, "public internet");
    assert!(web_server.get_requests().is_empty());
}

#[tokio::test]
async fn download_checks_policy_on_each_redirect() {
    let private_server = TestServer::serve(|_| build_raw_response(200, "", "secret")).await;
    let web_server = TestServer::serve(|request| build_redirect(&request.path[1..])).await;
    let outbound = build_loopback_outbound().rule(|url| url.host_str() != Some("banned.test"));
    for (location, expected_message) in [
        (private_server.url("inside.test", "/").into(), "public internet"),
        (private_server.url("[::ffff:127.0.0.1]", "/").into(), "public internet"),
        (private_server.url("banned.test", "/").into(), "a rule"),
        (private_server.url("me:pw@a.test", "/").into(), "password"),
        ("http://gone.test:25/".to_owned(), "port"),
        ("ftp://gone.test/".to_owned(), "neither http"),
    ] {
        assert_refused(
            outbound
                .download(&web_server.url("a.test", &format!("/{location}")), MAX_BODY_BYTES)
                .await,
            expected_message,
        );
    }
    assert!(private_server.get_requests().is_empty());
}

#[tokio::test]
async fn get_resolves_host_once_and_keeps_host_header() {
    let web_server = TestServer::serve(|request| match &*request.path {
        "/old" => build_redirect("new?a=1"),
        _ => build_raw_response(404, "", "nothing"),
    });
    let web_server = web_server.await;
    let dns = FakeResolver::default();
    let outbound = build_loopback_outbound().resolver(dns.clone());
    let first =
        outbound.get(web_server.url("a.test", "/old").as_str(), MAX_BODY_BYTES).await.unwrap();
    assert_eq!(first.status, 302);
    assert!(first.headers.contains(&("location".into(), "new?a=1".into())));
    assert_eq!(*dns.0.lock().unwrap(), ["a.test"]);

    let page = outbound.download(&web_server.url("a.test", "/old"), MAX_BODY_BYTES).await.unwrap();
    assert_eq!((page.status.as_u16(), page.text()), (404, "nothing".into()));
    assert_eq!(page.url, web_server.url("a.test", "/new?a=1"));
    assert!(web_server.get_requests().iter().all(|request| request.head.contains("host: a.test:")));
}

#[tokio::test]
async fn outbound_ignores_proxy_environment_variables() {
    let proxy = TestServer::serve(|_| build_raw_response(200, "", "secret")).await;
    let mut test = std::process::Command::new(std::env::current_exe().unwrap());
    test.args(["--exact", "outbound::loopback_is_refused_in_every_notation_and_after_dns"]);
    test.env_remove("NO_PROXY").env_remove("no_proxy");
    test.envs(
        ["http_proxy", "HTTP_PROXY", "ALL_PROXY"]
            .map(|name| (name, proxy.url("127.0.0.1", "").to_string())),
    );
    let output = tokio::task::spawn_blocking(move || test.output()).await.unwrap().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    assert!(proxy.get_requests().is_empty());
}

#[tokio::test]
async fn download_enforces_size_timeout_and_redirect_limits() {
    let web_server = TestServer::serve(|request| match &*request.path {
        "/exact" => build_raw_response(200, "", [b'x'; 100]),
        "/announced" => b"HTTP/1.1 200 OK\r\ncontent-length: 101\r\n\r\n".into(),
        "/endless" => [&b"HTTP/1.1 200 OK\r\n\r\n"[..], &[b'x'; 101]].concat(),
        "/stalled" => b"HTTP/1.1 200 OK\r\n\r\nx".into(),
        _ => build_redirect("/loop"),
    });
    let web_server = web_server.await;
    let get = async |path| {
        build_loopback_outbound().download(&web_server.url("a.test", path), 100).await.map(drop)
    };
    assert_eq!(get("/exact").await, Ok(()));
    assert_eq!(get("/announced").await, Err(FetchError::TooLarge(100)));
    assert_eq!(get("/endless").await, Err(FetchError::TooLarge(100)));
    assert_eq!(get("/loop").await, Err(FetchError::TooManyRedirects));
    let truncated = build_loopback_outbound()
        .get(web_server.url("a.test", "/endless").as_str(), 100)
        .await
        .unwrap();
    assert_eq!(truncated.body.len(), 100);
    let short_timeout_outbound = build_loopback_outbound().timeout(Duration::from_millis(50));
    let stalled = short_timeout_outbound.download(&web_server.url("a.test", "/stalled"), 100).await;
    assert_eq!(stalled.unwrap_err(), FetchError::TimedOut);
}

#[tokio::test]
async fn download_text_uses_declared_charset() {
    let web_server = TestServer::serve(|request| match &*request.path {
        "/header" => build_ok_response("Text/HTML; Charset=\"ISO-8859-1\"", b"caf\xe9"),
        "/meta" => build_ok_response("text/html", b"<META CHARSET='windows-1252'>caf\xe9"),
        "/mark" => build_ok_response("text/html; charset=latin1", "\u{feff}café"),
        _ => build_ok_response("text/html", "café"),
    });
    let web_server = web_server.await;
    for path in ["/header", "/meta", "/mark", "/plain"] {
        let page = build_loopback_outbound()
            .download(&web_server.url("a.test", path), MAX_BODY_BYTES)
            .await
            .unwrap();
        assert!(page.text().ends_with("café") && page.media_type() == "text/html", "{path}");
    }
}

#[tokio::test]
async fn download_allows_10_redirects_and_url_of_8000_bytes() {
    let web_server = TestServer::serve(|request| match request.path[1..].parse::<usize>() {
        Ok(remaining @ 1..) => build_redirect(remaining - 1),
        _ => build_raw_response(200, "", ""),
    });
    let web_server = web_server.await;
    let get = async |path: &str| {
        build_loopback_outbound()
            .download(&web_server.url("a.test", path), MAX_BODY_BYTES)
            .await
            .map(drop)
    };
    assert_eq!((get("/10").await, get("/11").await), (Ok(()), Err(FetchError::TooManyRedirects)));
    let start = web_server.url("a.test", "/").as_str().len();
    let path = |bytes: usize| format!("/{}", "x".repeat(bytes - start));
    assert_eq!(get(&path(8_000)).await, Ok(()));
    for bytes in [8_001, 1 << 20] {
        assert_refused(get(&path(bytes)).await, "limit of 8000 bytes");
    }
}

#[tokio::test]
async fn download_times_out_after_15_seconds_per_request_and_30_in_total() {
    /// Delays each lookup by the number of seconds that the host name starts with.
    struct SlowResolver;
    #[async_trait::async_trait]
    impl Resolver for SlowResolver {
        async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, HttpError> {
            advance_seconds(host.split_once('-').unwrap().0.parse()?).await;
            Ok(vec![LOOPBACK])
        }
    }
    let web_server = TestServer::serve(|request| match request.path.strip_prefix("/to/") {
        Some(next) => build_redirect(format!("http://{next}")),
        None => build_raw_response(200, "", ""),
    });
    let web_server = web_server.await;
    pause_clock();
    for (hops, is_within_limit) in
        [(&[14][..], true), (&[16], false), (&[14, 14], true), (&[14; 9], false)]
    {
        let hosts = hops
            .iter()
            .zip(0..)
            .map(|(hop, index)| format!("{hop}-{index}.test:{}", web_server.port));
        let url = format!("http://{}/", Vec::from_iter(hosts).join("/to/")).parse().unwrap();
        let page =
            build_loopback_outbound().resolver(SlowResolver).download(&url, MAX_BODY_BYTES).await;
        assert_eq!(page.map(drop), is_within_limit.ok_or(FetchError::TimedOut), "{hops:?}");
    }
}

#[tokio::test]
async fn download_refuses_ports_below_1024_except_80_and_443() {
    // The name does not resolve, so nothing connects.
    let get = async |port: u16| {
        build_default_outbound()
            .download(&format!("http://gone.test:{port}/").parse().unwrap(), MAX_BODY_BYTES)
            .await
    };
    for port in [0, 22, 1_023] {
        assert_refused(get(port).await, "port");
    }
    for port in [80, 443, 1_024, u16::MAX] {
        assert_eq!(get(port).await.unwrap_err(), FetchError::NoSuchHost);
    }
}
