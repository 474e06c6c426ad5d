//! The table of scenarios.

use Target::{Over, Ratio, Under};

#[derive(Clone, Copy)]
pub enum Target {
    /// The minimum of the best peer's value divided by ours.
    Ratio(f64),
    /// Exclusive upper and lower bounds on our value, for scenarios without a peer.
    Under(f64),
    Over(f64),
}

/// Describes one line that a side prints. Metrics that share a slow setup belong to one scenario.
#[derive(Clone, Copy)]
pub struct MetricSpec {
    /// Appended to the scenario name to form the metric name.
    pub suffix: &'static str,
    pub unit: &'static str,
    pub target: Option<Target>,
}

impl MetricSpec {
    fn new(suffix: &'static str, unit: &'static str, target: Option<Target>) -> Self {
        Self { suffix, unit, target }
    }
}

pub struct Scenario {
    pub name: String,
    pub metrics: Vec<MetricSpec>,
    /// If this environment variable is unset, the scenario runs only when named explicitly.
    pub required_variable: Option<&'static str>,
    /// Samples per side. Odd, so that the median is one of them.
    pub sample_count: usize,
    /// Entries of `sides/`: a crate directory or a Python script. A name that ends in `ours` or
    /// `floor` has that role; the others are peers.
    pub sides: Sides,
}

type Sides = &'static [&'static str];

const LOOP: Sides = &["ours", "floor", "rig", "autoagents"];
const HTTP: Sides = &["ours", "floor", "rig", "autoagents", "genai"];
const NO_FLOOR: Sides = &["ours", "rig", "autoagents", "genai"];
const ANY_API: Sides = &["ours", "rig", "genai"];
const PARKED: Sides = &["ours", "floor", "rig", "genai"];
const SCHEDULE: Sides = &["schedule-ours", "schedule-floor", "cron", "croner"];
const DURABLE: Sides = &["system-ours", "durable-floor", "dbos", "langgraph"];

fn build_scenario(
    name: &str,
    metrics: &[MetricSpec],
    sample_count: usize,
    sides: Sides,
) -> Scenario {
    let uses_postgres = name.contains("postgres") || name.starts_with("workers");
    let required_variable = uses_postgres.then_some("TEST_DATABASE_URL");
    Scenario { name: name.into(), metrics: metrics.into(), required_variable, sample_count, sides }
}

fn build_comparison(
    name: &str,
    unit: &'static str,
    ratio: f64,
    sample_count: usize,
    sides: Sides,
) -> Scenario {
    build_scenario(name, &[MetricSpec::new("", unit, Some(Ratio(ratio)))], sample_count, sides)
}

/// A scenario without peers. Its one sample is itself a percentile or a mean of many timings.
fn build_standalone(name: &str, metrics: &[MetricSpec]) -> Scenario {
    build_scenario(name, metrics, 1, &["system-ours"])
}

/// A scenario and its `-10x` variant. `limit_ms` applies to the variant only if `limit_10x` is set.
fn build_scaled(
    name: &str,
    suffixes: &[&'static str],
    limit_ms: f64,
    limit_10x: bool,
) -> [Scenario; 2] {
    [("", true), ("-10x", limit_10x)].map(|(size, has_limit)| {
        let time_metrics = suffixes
            .iter()
            .map(|suffix| MetricSpec::new(suffix, "ms", has_limit.then_some(Under(limit_ms))));
        build_standalone(
            &format!("{name}{size}"),
            &Vec::from_iter(time_metrics.chain([MetricSpec::new("/memory", "MiB", None)])),
        )
    })
}

pub fn list_scenarios() -> Vec<Scenario> {
    let mut scenarios = vec![
        build_comparison("loop-1", "µs", 2.0, 7, LOOP),
        build_comparison("loop-30", "µs", 10.0, 7, LOOP),
        build_comparison("loop-300", "µs", 10.0, 5, LOOP),
        build_comparison("http-1", "µs", 2.0, 7, HTTP),
        build_comparison("http-30", "µs", 5.0, 9, HTTP),
        build_comparison("http-300", "µs", 10.0, 3, HTTP),
        build_comparison("stream-30", "ms", 3.0, 7, HTTP),
        // A sample takes seconds and is a mean over 1,000 runs, which hardly varies.
        build_comparison("parked", "KiB", 3.0, 1, PARKED),
        build_comparison("http-30,api=responses", "µs", 1.0, 5, NO_FLOOR),
        build_comparison("http-30,api=anthropic", "µs", 1.0, 5, ANY_API),
        build_comparison("http-30,api=gemini", "µs", 1.0, 5, ANY_API),
        build_comparison("http-30,tools=2", "µs", 1.0, 5, HTTP),
        build_comparison("http-30,tools=200", "µs", 1.0, 5, HTTP),
        build_comparison("http-30,result=50", "µs", 1.0, 5, HTTP),
        build_comparison("http-3,result=1000000", "µs", 1.0, 5, HTTP),
        build_comparison("http-30,text=unicode", "µs", 1.0, 5, HTTP),
        build_comparison("http-30,text=escapes", "µs", 1.0, 5, HTTP),
        build_comparison("http-32,parallel=8", "µs", 1.0, 5, NO_FLOOR),
        build_comparison("http-30,schemas=dynamic", "µs", 1.0, 5, NO_FLOOR),
        build_comparison("http-30,secrets=100", "µs", 1.0, 5, NO_FLOOR),
        build_comparison("http-1,turns=100", "µs", 1.0, 3, NO_FLOOR),
        build_comparison("http-30,sites=1000", "µs", 1.0, 5, NO_FLOOR),
        build_comparison("http-30,threads=2,at-once=16", "µs", 1.0, 3, HTTP),
        build_comparison("schedule-daily", "ns", 3.0, 7, SCHEDULE),
        build_comparison("schedule-weekly", "ns", 3.0, 7, SCHEDULE),
        build_comparison("schedule-day-31", "ns", 2.0, 7, SCHEDULE),
        build_comparison("schedule-first-monday", "ns", 2.0, 7, SCHEDULE),
        build_comparison("durable-step", "ms", 2.0, 7, DURABLE),
        build_comparison("durable-size", "KiB", 1.3, 1, DURABLE),
    ];
    for api in ["", ",api=responses", ",api=anthropic", ",api=gemini"] {
        let shared_prefix = MetricSpec::new("", "%", Some(Over(90.0)));
        scenarios.push(build_scenario(&format!("prefix-30{api}"), &[shared_prefix], 1, &["ours"]));
    }
    scenarios.push(build_scenario("prefix-300", &[MetricSpec::new("", "%", None)], 1, &["ours"]));
    scenarios.extend(build_scaled("queue-sqlite", &["/tick", "/claim"], 10.0, true));
    scenarios.extend(build_scaled("queue-postgres", &["/tick", "/claim"], 10.0, true));
    scenarios.extend(build_scaled("pages", &["/runs", "/tasks", "/threads", "/audit"], 20.0, true));
    scenarios.extend(build_scaled("thread", &[""], 10.0, false));
    scenarios.extend(build_scaled("deltas", &[""], 20.0, false));
    scenarios.extend(build_scaled("audit", &[""], 2000.0, false));
    scenarios.extend(build_scaled("search", &[""], 10.0, false));

    let build_untargeted = |unit, suffixes: &[&'static str]| -> Vec<_> {
        suffixes.iter().map(|suffix| MetricSpec::new(suffix, unit, None)).collect()
    };
    scenarios.extend([
        build_standalone("stack-axum", &build_untargeted("ms", &["/cpu", "/elapsed"])),
        build_standalone("stack-actix", &build_untargeted("ms", &["/cpu", "/elapsed"])),
        build_standalone("chats-waves", &build_untargeted("MiB", &["/first", "/tenth"])),
        build_standalone("chats-queued", &build_untargeted("s", &["/elapsed", "/least"])),
        build_standalone("tokens-cache", &build_untargeted("tokens", &["/input", "/uncached"])),
        build_standalone(
            "tokens-precheck",
            &build_untargeted("tokens", &["/without", "/news", "/no-news"]),
        ),
    ]);
    let worker_metrics = [
        build_untargeted("runs/s", &[""]),
        build_untargeted("ms", &["/worker-cpu", "/database-cpu", "/database-time"]),
        build_untargeted("transactions", &["/transactions"]),
        build_untargeted("KiB", &["/log"]),
    ];
    scenarios.extend(
        ["1", "2", "4", "4-full", "4-full-direct"].map(|variant| {
            build_standalone(&format!("workers-{variant}"), &worker_metrics.concat())
        }),
    );
    let parity = Some(Ratio(1.0));
    let build_metrics =
        [MetricSpec::new("/crates", "crates", parity), MetricSpec::new("/cpu", "s", parity)];
    scenarios.push(build_scenario("build", &build_metrics, 1, &["build-ours", "build-rig"]));
    scenarios
}

/// Returns the target of the metric named `metric_name`.
pub fn find_target(metric_name: &str) -> Option<Target> {
    list_scenarios().iter().find_map(|scenario| {
        let suffix = metric_name.strip_prefix(&scenario.name)?;
        scenario.metrics.iter().find(|spec| spec.suffix == suffix)?.target
    })
}
