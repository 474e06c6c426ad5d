//! Builds the sides, measures the scenarios and prints the metrics. `benches/run` starts it.

mod chart;
mod metric;
mod page;
mod scenarios;
mod sides;

use anyhow::{Context, Result, ensure};
use lexopt::prelude::*;

use metric::Metric;
use scenarios::MetricSpec;

const USAGE: &str = "usage: benches/run [SCENARIO...] [--json] [--side NAME]... [--build-only]
       benches/run --publish < FIGURES";

#[derive(Default)]
struct Options {
    scenarios: Vec<String>,
    sides: Vec<String>,
    json: bool,
    build_only: bool,
    publish: bool,
}

impl Options {
    fn from_args() -> Result<Self> {
        let mut options = Self::default();
        let mut parser = lexopt::Parser::from_env();
        while let Some(arg) = parser.next()? {
            match arg {
                Value(scenario) => options.scenarios.push(scenario.string()?),
                Long("side") => options.sides.push(parser.value()?.string()?),
                Long("json") => options.json = true,
                Long("build-only") => options.build_only = true,
                Long("publish") => options.publish = true,
                Long("help") | Short('h') => {
                    println!("{USAGE}");
                    std::process::exit(0);
                }
                _ => anyhow::bail!("{}\n{USAGE}", arg.unexpected()),
            }
        }
        Ok(options)
    }
}

/// Returns the `known` names that are in `requested`, deduplicated, or all if `requested` is empty.
fn select_names<'a>(
    kind: &str,
    known: impl Iterator<Item = &'a str>,
    requested: &[String],
) -> Result<Vec<&'a str>> {
    let mut names: Vec<_> = known.collect();
    names.sort_unstable();
    names.dedup();
    for name in requested {
        ensure!(
            names.contains(&&**name),
            "unknown {kind} `{name}`; choose from {}",
            names.join(" ")
        );
    }
    names
        .retain(|name| requested.is_empty() || requested.iter().any(|candidate| candidate == name));
    Ok(names)
}

/// Writes the metrics from stdin (JSON lines) into `docs/performance.md` and regenerates its chart.
fn publish_metrics() -> Result<()> {
    const PAGE_PATH: &str = "../docs/performance.md";
    let metrics = serde_json::Deserializer::from_reader(std::io::stdin().lock()).into_iter();
    let metrics: Vec<Metric> = metrics
        .collect::<Result<_, _>>()
        .context("cannot parse stdin as the output of `--json`")?;
    std::fs::write(PAGE_PATH, page::update_tables(&std::fs::read_to_string(PAGE_PATH)?, &metrics))?;
    match chart::render_svg(&metrics) {
        Some(svg) => std::fs::write("../docs/images/performance.svg", svg)?,
        None => eprintln!("the chart is left as it was, since some of its figures are missing"),
    }
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::from_args()?;
    if options.publish {
        return publish_metrics();
    }
    let all_scenarios = scenarios::list_scenarios();
    let names = select_names(
        "scenario",
        all_scenarios.iter().map(|scenario| &*scenario.name),
        &options.scenarios,
    )?;
    let mut scenarios =
        Vec::from_iter(all_scenarios.iter().filter(|scenario| names.contains(&&*scenario.name)));
    if options.scenarios.is_empty() {
        scenarios.retain(|scenario| {
            let unset =
                scenario.required_variable.filter(|variable| std::env::var_os(variable).is_none());
            unset
                .inspect(|variable| eprintln!("{} needs {variable}: left out", scenario.name))
                .is_none()
        });
    }
    let known = scenarios.iter().flat_map(|scenario| scenario.sides).copied();
    let selected_sides = select_names("side", known, &options.sides)?;
    sides::build_sides(&selected_sides)?;
    if options.build_only {
        return Ok(());
    }

    if !options.json {
        println!("{}", Metric::format_header());
    }
    for scenario in scenarios {
        let sides: Vec<_> =
            selected_sides.iter().copied().filter(|side| scenario.sides.contains(side)).collect();
        if sides.is_empty() {
            continue;
        }
        let measured = sides::measure_medians(scenario, &sides)?;
        for (MetricSpec { suffix, unit, .. }, medians) in scenario.metrics.iter().zip(measured) {
            let metric = Metric::new(format!("{}{suffix}", scenario.name), unit, medians);
            let line =
                if options.json { serde_json::to_string(&metric)? } else { metric.format_row() };
            println!("{line}");
        }
    }
    Ok(())
}
