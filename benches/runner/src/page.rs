//! Writes saved metrics into the tables of `docs/performance.md`.
//!
//! A row is updated if its first cell is a saved metric's name in backticks. The column heading
//! selects the value of each other cell; a cell under an unknown heading is unchanged.

use crate::metric::{Metric, format_number};

fn split_cells(line: &str) -> impl Iterator<Item = &str> {
    line.trim().trim_matches('|').split('|').map(str::trim)
}

fn format_cell(heading: &str, name: &str, metrics: &[Metric]) -> Option<String> {
    let find_metric = |name: &str| metrics.iter().rfind(|metric| metric.scenario == name);
    let format_ours = |name: &str| find_metric(name)?.ours.map(format_number);
    let (scenario, suffix) = name.split_at(name.find('/').unwrap_or(name.len()));
    match heading {
        "site-agent" => format_ours(name),
        "Ten times" => format_ours(&format!("{scenario}-10x{suffix}")),
        "Memory" => {
            let [base, scaled] =
                ["", "-10x"].map(|size| format_ours(&format!("{scenario}{size}/memory")));
            Some(format!("{}, {}", base?, scaled?))
        }
        "Unit" => Some(find_metric(name)?.unit.clone()),
        "Floor" => find_metric(name)?.floor.map(format_number),
        "Best peer" => {
            let (name, peer) =
                find_metric(name).and_then(|metric| metric.peer_name.as_ref().zip(metric.peer))?;
            Some(format!("{} {}", name.trim_start_matches("build-"), format_number(peer)))
        }
        "Ratio" => find_metric(name)?.ratio.map(format_number),
        "Target" => {
            let scaled =
                find_metric(&format!("{scenario}-10x{suffix}")).and_then(Metric::evaluate_target);
            let (target, missed) = find_metric(name)?.evaluate_target()?;
            let missed = missed || scaled.is_some_and(|(_, missed)| missed);
            Some(if missed { format!("{target}, **missed**") } else { target })
        }
        // A heading such as `/cpu`, as code, names a metric suffix of the row's scenario.
        _ => format_ours(&format!("{name}{}", heading.split('`').nth(1)?)),
    }
}

pub fn update_tables(page: &str, metrics: &[Metric]) -> String {
    let mut headings = Vec::new();
    let mut updated = String::new();
    for line in page.lines() {
        let name =
            split_cells(line).next().and_then(|cell| cell.strip_prefix('`')?.strip_suffix('`'));
        match name {
            _ if !line.starts_with('|') => headings.clear(),
            _ if headings.is_empty() => headings.extend(split_cells(line)),
            Some(name) => {
                for (old_cell, heading) in split_cells(line).zip(&headings) {
                    let new = format_cell(heading, name, metrics);
                    updated += &format!("| {} ", new.as_deref().unwrap_or(old_cell));
                }
                updated += "|\n";
                continue;
            }
            None => {}
        }
        updated += &format!("{line}\n");
    }
    updated
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn update_tables_changes_only_cells_of_saved_metrics() {
        let page = |http: &str| {
            let heading =
                "| Scenario | Work | site-agent | Best peer | Target |\n|---|---|--:|---|---|";
            format!(
                "Text\n\n{heading}\n| `http-30` | Calls | {http} |\n| `parked` | Waits | 1 | x 2 | 3 |\n"
            )
        };
        let metric = Metric::new("http-30".into(), "µs", vec![("ours", 2000.0), ("rig", 8000.0)]);
        assert_eq!(
            update_tables(&page("1 | x 9 | 5"), &[metric]),
            page("2,000 | rig 8,000 | 5, **missed**")
        );
    }
}
