//! Counts, stale pages, analytics and performance measurements.

use std::time::Duration;

use serde_json::{Value, json};
use site_agent_tools::cms::{self, *};
use site_agent_tools::permission::READ;
use site_agent_tools::{Coverage, Effect, HostError, SiteId, async_trait};

use crate::fake::{CallResult, Fake, build_page};

fn build_dated_page(id: usize, timestamp: &str, owner: &str) -> Entity {
    let mut page = build_page(id, &format!("/{id}"), "");
    (page.updated, page.owner) = (timestamp.parse().ok(), Some(owner.into()));
    page
}

fn build_site_pages() -> [Entity; 4] {
    [
        build_dated_page(1, "2026-03-15T12:00:00Z", "Ada"),
        // Still the 14th in the site's zone.
        build_dated_page(2, "2026-03-15T02:00:00Z", "Ada"),
        build_dated_page(3, "2020-01-01T12:00:00Z", "Bo"),
        build_dated_page(4, "", "Cy"),
    ]
}

#[tokio::test]
async fn list_entities_counts_by_month_and_owner() {
    let cms = Fake::with_revisions(build_site_pages());
    cms.state().denied.push((READ, "4"));
    let count = async |key| {
        cms.call("list_entities", json!({"count_by": key})).await.json()["items"].take()
    };
    assert_eq!(count("month").await, json!([["2026-03", 2], ["2020-01", 1]]));
    assert_eq!(count("owner").await, json!([["Ada", 2], ["Bo", 1]]));
}

#[tokio::test]
async fn find_stale_pages_uses_12_months_in_site_time_zone() {
    let outcome =
        Fake::with_revisions(build_site_pages()).call("find_stale_pages", json!({})).await;
    let result = outcome.json();
    assert_eq!((&result["updated_before"], &result["undated"]), (&json!("2026-03-15"), &json!(1)));
    let [Effect::Found(findings)] = &outcome.effects[..] else { panic!() };
    let stale: Vec<_> = findings.items.iter().map(|item| (&*item.target, &*item.message)).collect();
    let expected = [
        ("/2", "Last updated on 2026-03-14; owned by Ada"),
        ("/3", "Last updated on 2020-01-01; owned by Bo"),
    ];
    assert_eq!((stale, &findings.covered), (expected.into(), &Coverage::Everything));
    let overflow = Fake::with_revisions(build_site_pages())
        .call("find_stale_pages", json!({"months": u32::MAX}))
        .await;
    assert!(overflow.error().contains("too large"));
}

#[tokio::test]
async fn find_stale_pages_lists_pages_commented_by_the_agent_last() {
    let cms = Fake::with_revisions(build_site_pages());
    let comments = [("2", "Site agent"), ("3", "Ada")];
    cms.state().comments = comments.map(|(id, key)| (id.into(), Comment::new(key, "Old"))).into();
    let result = cms.call("find_stale_pages", json!({})).await.json();
    assert_eq!([&result["items"][0]["id"], &result["items"][1]["id"]], ["3", "2"]);
}

/// Ten visits a day.
struct TrafficSource;

#[async_trait]
impl Analytics for TrafficSource {
    async fn stats(&self, _: &SiteId, period: Period, top: usize) -> Result<Stats, HostError> {
        let days: Vec<_> = period
            .first
            .iter_days()
            .take_while(|day| *day <= period.last)
            .map(|day| (day, 10))
            .collect();
        let visits = 10 * days.len() as u64;
        let pages = vec![("/2/".into(), 9), ("/1".into(), 5)];
        let referrers =
            (0..top).map(|index| (format!("{}.example", "x".repeat(100 + index)), 1)).collect();
        Ok(Stats {
            traffic: Some(Traffic { visits, views: visits, days, pages, referrers }),
            searches: None,
        })
    }
}

struct SearchSource;

#[async_trait]
impl Analytics for SearchSource {
    async fn stats(&self, _: &SiteId, _: Period, _: usize) -> Result<Stats, HostError> {
        Ok(Stats { traffic: None, searches: Some(Searches { clicks: 7, ..Searches::default() }) })
    }
}

#[tokio::test]
async fn get_analytics_compares_calendar_month_with_previous_month() {
    let cms = Fake::with_revisions(build_site_pages());
    cms.add_tools(cms::analytics((TrafficSource, SearchSource)));
    cms.state().denied.push((READ, "2"));
    let february = json!({"since": "2027-02-01", "before": "2027-03-01"});
    let outcome = cms.call_with_limit(1_000, "get_analytics", february).await;
    let result = outcome.json();
    assert_eq!(result["compared_with"], json!({"first": "2027-01-01", "last": "2027-01-31"}));
    assert_eq!(result["visits"], json!({"now": 280, "before": 310, "change_percent": -10}));
    assert_eq!(result["trend"][3], json!(["2027-02-22", 70]));
    assert_eq!(
        (&result["top_pages"], &result["search"]["clicks"]["now"]),
        (&json!([["/1", 5]]), &json!(7))
    );
    assert!(!outcome.vouched, "visitors choose the referrers");

    let default_result = cms.call("get_analytics", json!({})).await.json();
    assert_eq!(default_result["period"], json!({"first": "2027-02-13", "last": "2027-03-14"}));
    for since in ["2027-03-16", "2001-01-01"] {
        assert!(
            cms.call("get_analytics", json!({"since": since}))
                .await
                .error()
                .contains("1 to 731 days")
        );
    }
}

#[tokio::test]
async fn get_analytics_trend_sums_to_total_visits() {
    let cms = Fake::with_revisions([]);
    let mut rng = fastrand::Rng::with_seed(5);
    cms.add_tools(cms::analytics(TrafficSource));
    for _ in 0..50 {
        let since = chrono::NaiveDate::from_ymd_opt(2027, 3, 15).unwrap()
            - chrono::Days::new(rng.u64(..731));
        let result = cms.call("get_analytics", json!({"since": since})).await.json();
        let trend = result["trend"].as_array().unwrap();
        let sum: u64 = trend.iter().map(|point| point[1].as_u64().unwrap()).sum();
        assert!(trend.len() <= 14 && result["visits"]["now"] == sum, "{result}");
    }
}

/// A page's server time is 20 ms times its id, and page 0 exceeds every other threshold. Other
/// pages may set their metrics in fields.
#[async_trait]
impl Performance for Fake {
    async fn measure(&self, _: &SiteId, page: &Entity) -> Result<Measurement, HostError> {
        let get_float = |name: &str| page.fields.get(name).map(|text| text.parse::<f64>().unwrap());
        let get_integer = |name| get_float(name).map(|value| value as u64);
        let server_time =
            Duration::from_millis(get_integer("ms").unwrap_or(page.id.parse::<u64>()? * 20));
        let vitals =
            WebVitals { lcp_ms: get_float("lcp"), inp_ms: get_float("inp"), cls: get_float("cls") };
        let baseline = Measurement {
            server_time,
            html_bytes: get_integer("html").unwrap_or(9_500),
            images: Vec::from_iter(
                get_integer("image").map(|bytes| ("/a.png".into(), Some(bytes))),
            ),
            vitals: Some(vitals),
            cache: Some(CacheStatus::Hit),
        };
        let big = ("/big.png".to_owned(), Some(3_000_000));
        Ok(match &*page.id {
            "0" => Measurement {
                images: vec![big.clone(), big, ("https://cdn.example/a.png".into(), None)],
                cache: Some(CacheStatus::Bypassed),
                vitals: Some(WebVitals { lcp_ms: Some(2_501.0), inp_ms: Some(200.0), cls: None }),
                ..baseline
            },
            _ => baseline,
        })
    }

    async fn most_visited(&self, _: &SiteId, _: usize) -> Result<Vec<String>, HostError> {
        Ok(vec!["/99/".into(), "/98".into(), "/gone".into(), "/0".into()])
    }
}

#[tokio::test]
async fn measure_pages_checks_most_visited_readable_pages() {
    let cms =
        Fake::with_revisions((0..100).map(|index| build_page(index, &format!("/{index}"), "")));
    cms.add_tools(cms::performance());
    cms.state().denied.push((READ, "98"));
    let result = cms.call("measure_pages", json!({})).await.json();
    assert_eq!(
        (&result["pages_measured"], &result["items"][0]["path"]),
        (&json!(50), &json!("/99"))
    );
    assert_eq!(result["pages_not_measured"], 49);
    assert!(!result.to_string().contains("/98"));
    assert_eq!(result["heaviest_pages_kb"].as_array().unwrap().len(), 3);

    let outcome = cms.call("measure_pages", json!({"paths": ["/0", "/40", "/41"]})).await;
    let problems = &outcome.json()["problems"];
    assert_eq!(*problems, Value::from_iter(check::PERFORMANCE.map(|check| (check, 1))));
    let first = &outcome.json()["items"][2];
    assert_eq!((&first["image_kb"], &first["images_of_unknown_size"]), (&json!(3_000), &json!(1)));
}

#[async_trait]
impl Inventory for Fake {
    const KINDS: &'static [InventoryKind] = &[
        InventoryKind::new("menu", "menus.read").vouched(),
        InventoryKind::new("submission", "forms.read"),
    ];

    async fn items(
        &self,
        _: &SiteId,
        _: &str,
        _: &Filter,
    ) -> Result<Vec<InventoryItem>, HostError> {
        let item = |page: Entity| {
            let mut item = InventoryItem::new(page.id, "An item");
            (item.updated, item.group, item.details) = (page.updated, page.owner, json!("Inside"));
            item
        };
        Ok(self.state().revisions.iter().cloned().map(item).collect())
    }
}

#[tokio::test]
async fn list_items_and_get_item_filter_by_period_and_permission() {
    let cms = Fake::with_revisions(build_site_pages());
    cms.add_tools(cms::inventory());
    cms.state().denied.push(("forms.read", "submission/1"));
    let listed =
        cms.call("list_items", json!({"kind": "Submissions", "since": "2021-01-01"})).await;
    assert_eq!(
        (&listed.json()["total"], &listed.json()["largest_groups"]),
        (&json!(1), &json!([["Ada", 1]]))
    );
    assert!(!listed.vouched && cms.call("list_items", json!({"kind": "menu"})).await.vouched);
    let get = async |id| cms.call("get_item", json!({"kind": "submission", "id": id})).await;
    assert_eq!(get("2").await.json()["details"], "Inside");
    assert_eq!(get("1").await.error().replace('1', "9"), get("9").await.error());

    cms.state().denied.push(("forms.read", "submission"));
    assert!(get("2").await.error().contains("lack the permission `forms.read`"));
    assert!(
        cms.call("list_items", json!({"kind": "users"})).await.error().contains("menu, submission")
    );
}

/// Each table as its title, its headings and its rows.
fn format_tables(outcome: CallResult) -> Vec<String> {
    let lines = |effect| match effect {
        Effect::Measured(table) => {
            let rows = [table.columns].into_iter().chain(table.rows).map(|row| row.join(" | "));
            Vec::from_iter([format!("# {}", table.title)].into_iter().chain(rows))
        }
        _ => Vec::new(),
    };
    outcome.effects.into_iter().flat_map(lines).collect()
}

#[tokio::test]
async fn report_totals_count_only_readable_items() {
    let cms = Fake::with_revisions(build_site_pages());
    cms.add_tools(cms::inventory());
    cms.state().denied.extend([(READ, "1"), ("forms.read", "submission/3")]);
    let period = json!({"since": "2020-01-01", "before": "2027-01-01"});
    let pages = "Published pages, since 2020-01-01, before 2027-01-01 | 2";
    assert_eq!(
        format_tables(cms.call("list_entities", period).await),
        ["# Totals", "What | Count", pages]
    );
    let items = format_tables(cms.call("list_items", json!({"kind": "submission"})).await);
    assert_eq!(items[2..], ["Items of the kind submission | 3"]);
}

#[tokio::test]
async fn get_analytics_report_tables_ignore_result_limit() {
    let cms = Fake::with_revisions(build_site_pages());
    cms.add_tools(cms::analytics((TrafficSource, SearchSource)));
    cms.state().denied.push((READ, "2"));
    let february = json!({"since": "2027-02-01", "before": "2027-03-01"});
    let mut lines = format_tables(cms.call_with_limit(1_000, "get_analytics", february).await);
    let referrers = lines.extract_if(.., |line| line.starts_with("xxx") && line.ends_with(" | 1"));
    assert_eq!(referrers.count(), 10);
    let expected = [
        "# Traffic, 2027-02-01 to 2027-02-28",
        "What | 2027-02-01 to 2027-02-28 | 2027-01-01 to 2027-01-31 | Change",
        "Visits | 280 | 310 | -10%",
        "Page views | 280 | 310 | -10%",
        "Search clicks | 7 | 7 | +0%",
        "Search impressions | 0 | 0 | –",
        "# Top pages, 2027-02-01 to 2027-02-28",
        "Page | Views",
        "/1 | 5",
        "# Referrers, 2027-02-01 to 2027-02-28",
        "From | Visits",
        "# Searches, 2027-02-01 to 2027-02-28",
        "Words | Clicks",
    ];
    assert_eq!(lines, expected);
}

#[tokio::test]
async fn measure_pages_report_tables_contain_host_measurements() {
    let cms =
        Fake::with_revisions([0, 41].map(|index| build_page(index, &format!("/{index}"), "")));
    cms.add_tools(cms::performance());
    let expected = [
        "# Pages measured",
        "Page | Server ms | HTML kB | Images kB | Cache | LCP ms | INP ms | CLS",
        "/41 | 820 | 10 | 0 | Hit | – | – | –",
        "/0 | 0 | 10 | 3000 | Bypassed | 2501 | 200 | –",
        "# Largest images",
        "Image | kB",
        "/big.png | 3000",
    ];
    assert_eq!(format_tables(cms.call("measure_pages", json!({})).await), expected);
}

#[tokio::test]
async fn get_analytics_limits_period_to_731_days() {
    let cms = Fake::with_revisions([]);
    cms.add_tools(cms::analytics(TrafficSource));
    let since =
        async |day| cms.call("get_analytics", json!({"since": day, "before": "2026-01-01"})).await;
    assert_eq!(since("2024-01-01").await.json()["visits"]["now"], 7_310);
    assert!(since("2023-12-31").await.error().contains("1 to 731 days"));
}

/// Returns 1,000 rows per ranking, whatever `top` is.
struct OversizedSource;

#[async_trait]
impl Analytics for OversizedSource {
    async fn stats(&self, site: &SiteId, period: Period, top: usize) -> Result<Stats, HostError> {
        let mut stats = TrafficSource.stats(site, period, top).await?;
        let traffic = stats.traffic.as_mut().unwrap();
        traffic.pages = (0..1_000).map(|index| (format!("/{index}"), 1_000 - index)).collect();
        traffic.referrers =
            (0..1_000).map(|index| (format!("r{index}.example"), 1_000 - index)).collect();
        Ok(stats)
    }
}

#[tokio::test]
async fn get_analytics_limits_rankings_to_10_rows() {
    let cms =
        Fake::with_revisions((0..1_000).map(|index| build_page(index, &format!("/{index}"), "")));
    cms.add_tools(cms::analytics(OversizedSource));
    let result = cms.call("get_analytics", json!({})).await.json();
    assert_eq!(
        ["top_pages", "referrers"].map(|key| result[key].as_array().unwrap().len()),
        [10; 2]
    );
}

#[tokio::test]
async fn list_items_returns_at_most_50_rows_and_10_groups() {
    for count in [50, 51, 5_000] {
        let pages = (0..count).map(|index| {
            build_dated_page(index, "2026-01-01T12:00:00Z", &format!("Group {index}"))
        });
        let cms = Fake::with_revisions(pages);
        cms.add_tools(cms::inventory());
        let result = cms.call("list_items", json!({"kind": "menu"})).await.json();
        let lengths = ["items", "largest_groups"].map(|key| result[key].as_array().unwrap().len());
        assert_eq!((lengths, &result["total"]), ([50, 10], &json!(count)));
    }
}

#[tokio::test]
async fn measure_pages_reports_findings_only_above_thresholds() {
    for (field, limit, check) in [
        ("ms", 800.0, "slow_page"),
        ("html", 2_000_000.0, "heavy_page"),
        ("image", 500_000.0, "large_image"),
        ("lcp", 2_500.0, "web_vitals"),
        ("inp", 200.0, "web_vitals"),
        ("cls", 0.1, "web_vitals"),
    ] {
        for factor in [1.0, 1.002, 1e6] {
            let cms = Fake::with_revisions([
                build_page(1, "/a", "").field(field, (limit * factor).to_string())
            ]);
            cms.add_tools(cms::performance());
            let problems = cms.call("measure_pages", json!({})).await.json()["problems"].take();
            assert_eq!(problems[check] == 1, factor > 1.0, "{field} at {factor}: {problems}");
        }
    }
}
