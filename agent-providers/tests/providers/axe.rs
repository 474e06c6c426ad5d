//! The axe-core check.

use std::time::Duration;

use site_agent_core::SiteId;
use site_agent_core::cms::{PageCheck, Verdict};
use site_agent_providers::Axe;
use tokio::time::sleep;

use crate::dns::build_loopback_outbound;
use crate::web::{TestServer, build_ok_response, build_raw_response, build_redirect};

fn build_axe(script: &str, web_server: &TestServer) -> Axe {
    let base = web_server.url("site.test", "/en/");
    Axe::new(script, build_loopback_outbound(), move |_| std::future::ready(Ok(base.clone())))
}

fn build_page(head: &str, body: &str) -> Vec<u8> {
    let head = format!("<!doctype html><html lang=en><title>Page</title>{head}");
    build_ok_response("text/html", format!("{head}<main><h1>Page</h1>{body}</main></html>"))
}

fn read_axe_script() -> String {
    std::fs::read_to_string(std::env::var("AXE_SCRIPT").expect("AXE_SCRIPT names axe.min.js"))
        .unwrap()
}

fn get_finding_keys(verdict: &Verdict) -> Option<Vec<&str>> {
    let Verdict::Checked(findings) = verdict else { return None };
    Some(findings.iter().map(|(key, _)| &**key).collect())
}

#[tokio::test]
async fn axe_check_fails_for_missing_or_broken_browser() {
    let web_server = TestServer::serve(|_| build_page("", "")).await;
    for (program, expected_message) in
        [("/no/such/browser", "no browser was found"), ("false", "stopped")]
    {
        let error = build_axe("", &web_server)
            .browser(program)
            .check(&"main".into(), &["/"])
            .await
            .unwrap_err();
        assert!(error.to_string().contains(expected_message), "{error}");
    }
}

#[tokio::test]
#[ignore = "needs Chromium, and axe.min.js in AXE_SCRIPT"]
async fn axe_check_finds_violations_that_need_styles_and_scripts() {
    const STYLE: &str = "<link rel=stylesheet href=/site.css>";
    let web_server = TestServer::serve(|request| match &*request.path {
        "/site.css" => build_ok_response("text/css", "#pale { color: #ddd }"),
        "/site.js" => build_ok_response(
            "text/javascript",
            "document.querySelector('main').innerHTML += '<button></button>'",
        ),
        "/down.css" => build_raw_response(503, "", ""),
        "/en/sound" => build_page(STYLE, "<p>Plain</p>"),
        "/en/pale" => build_page(STYLE, "<p id=pale>Faint</p>"),
        "/en/old" => build_redirect("/en/pale"),
        "/en/scripted" => build_page(
            "",
            "<script src=/site.js></script><script>alert(1); axe = 0; Array.prototype.map = 0</script>",
        ),
        "/en/unstyled" => build_page("<link rel=stylesheet href=/down.css>", ""),
        _ => build_raw_response(404, "", ""),
    });
    let web_server = web_server.await;
    let paths = ["/sound", "/gone", "/pale", "/old", "/scripted", "/unstyled"];
    let verdicts =
        build_axe(&read_axe_script(), &web_server).check(&"main".into(), &paths).await.unwrap();
    let pale = Some(vec!["color-contrast #pale"]);
    let expected = [Some(vec![]), None, pale.clone(), pale, Some(vec!["button-name button"]), None];
    assert_eq!(Vec::from_iter(verdicts.iter().map(get_finding_keys)), expected);
    assert_eq!(
        web_server.get_request_lines().iter().filter(|line| *line == "GET /site.css").count(),
        1
    );

    let error = build_axe("not a script", &web_server)
        .check(&"main".into(), &["/sound"])
        .await
        .unwrap_err();
    assert!(error.to_string().contains("SyntaxError"), "{error}");
}

#[tokio::test]
#[ignore = "needs Chromium, and axe.min.js in AXE_SCRIPT"]
async fn axe_check_blocks_denied_hosts_and_beacons() {
    let private_server = TestServer::serve(|_| build_ok_response("text/javascript", "")).await;
    let hostname_url = private_server.url("inside.test", "/");
    let ip_url = private_server.url("127.0.0.1", "/");
    let body = format!(
        "<script src={hostname_url}></script><img alt='' src={ip_url}><iframe title=F src={ip_url}></iframe>
        <script>
          new WebSocket('ws://127.0.0.1:{}/'); fetch('{ip_url}'); navigator.sendBeacon('/count');
          new Worker(URL.createObjectURL(new Blob([`fetch('{ip_url}')`]))); open('{ip_url}');
        </script><script src=/last.js></script>",
        private_server.port
    );
    let web_server = TestServer::serve(move |_| build_page("", &body)).await;
    let verdicts = build_axe(&read_axe_script(), &web_server)
        .check(&"main".into(), &["/", "/"])
        .await
        .unwrap();
    assert!(verdicts.iter().all(|verdict| get_finding_keys(verdict).is_some()), "{verdicts:?}");
    assert_eq!(web_server.get_request_lines(), ["GET /en/", "GET /last.js", "GET /en/"]);
    assert!(private_server.get_requests().is_empty(), "{:?}", private_server.get_request_lines());
}

#[tokio::test]
#[ignore = "needs Chromium, and axe.min.js in AXE_SCRIPT"]
async fn axe_check_continues_after_page_timeout() {
    let web_server = TestServer::serve(|request| {
        build_page("", if request.path == "/en/busy" { "<script>for(;;);</script>" } else { "" })
    });
    let verdicts = build_axe(&read_axe_script(), &web_server.await)
        .check(&"main".into(), &["/busy", "/"])
        .await;
    assert_eq!(verdicts.unwrap(), [Verdict::NotChecked, Verdict::Checked(vec![])]);
}

#[tokio::test]
#[ignore = "needs Chromium, and axe.min.js in AXE_SCRIPT"]
async fn axe_check_limits_page_to_100_resources_of_5_mib() {
    let web_server = TestServer::serve(|request| {
        let (kind, number) = request.path.rsplit_once('/').unwrap();
        let number = number.parse().unwrap();
        let sheet = |href: String| format!("<link rel=stylesheet href={href}>");
        match kind {
            "/en/files" => build_page(
                &String::from_iter((0..number).map(|index| sheet(format!("/css/{index}")))),
                "",
            ),
            "/en/bytes" => build_page(&sheet(format!("/css/{number}")), ""),
            _ => build_ok_response("text/css", " ".repeat(number)),
        }
    });
    let web_server = web_server.await;
    let script = read_axe_script();
    for (path, is_within_limit, requests) in [
        ("/files/100", true, 101),
        ("/files/1000", false, 101),
        ("/bytes/5242880", true, 2),
        ("/bytes/50000000", false, 2),
    ] {
        let previous_count = web_server.get_requests().len();
        let verdicts = build_axe(&script, &web_server).check(&"main".into(), &[path]).await;
        assert_eq!(verdicts.is_ok(), is_within_limit, "{path}: {verdicts:?}");
        assert_eq!(web_server.get_requests().len() - previous_count, requests, "{path}");
    }
}

#[tokio::test]
#[ignore = "needs Chromium, and axe.min.js in AXE_SCRIPT"]
async fn axe_check_uses_one_browser_and_returns_partial_results_on_timeout() {
    let web_server = TestServer::serve(|request| {
        build_page("", if request.path == "/en/busy" { "<script>for(;;);</script>" } else { "" })
    });
    let web_server = web_server.await;
    assert_eq!(build_axe("", &web_server).max_pages(), 25);
    // The second audit's timeout starts first, so that it expires while the first audit holds the
    // browser.
    let base = web_server.url("site.test", "/en/");
    let get_site_url = move |site: SiteId| {
        let base = base.clone();
        async move {
            sleep(Duration::from_secs(if site.as_str() == "second" { 4 } else { 0 })).await;
            Ok(base)
        }
    };
    let axe = Axe::new(read_axe_script(), build_loopback_outbound(), get_site_url)
        .limits(25, Duration::from_secs(20));
    let first = async {
        sleep(Duration::from_secs(2)).await;
        axe.check(&"first".into(), &["/", "/busy", "/late"]).await
    };
    let second = async { axe.check(&"second".into(), &["/other"]).await };
    let (first, second) = tokio::join!(first, second);
    let expected = [Verdict::Checked(vec![]), Verdict::NotChecked, Verdict::NotChecked];
    assert_eq!(first.unwrap(), expected);
    assert!(second.unwrap_err().to_string().contains("busy"));
    assert_eq!(web_server.get_request_lines(), ["GET /en/", "GET /en/busy"]);
}
