//! One measured metric, formatted as a JSON line or a table row.

use serde::{Deserialize, Serialize};

use crate::scenarios::{self, Target};

/// The value of a side that did not run is `None`.
#[derive(Serialize, Deserialize)]
pub struct Metric {
    pub scenario: String,
    pub unit: String,
    pub ours: Option<f64>,
    pub floor: Option<f64>,
    pub peer: Option<f64>,
    pub peer_name: Option<String>,
    pub ratio: Option<f64>,
    /// The formatted medians of all peers, best first.
    #[serde(skip)]
    peers: String,
}

impl Metric {
    pub fn new(scenario: String, unit: &str, mut medians: Vec<(&str, f64)>) -> Self {
        let mut take_median =
            |role| medians.extract_if(.., |(side, _)| side.ends_with(role)).next();
        let [ours, floor] =
            ["ours", "floor"].map(|role| take_median(role).map(|(_, median)| median));
        medians.sort_by(|(_, left), (_, right)| left.total_cmp(right));
        let (peer_name, peer) = medians.first().map(|&(side, peer)| (side.into(), peer)).unzip();
        let ratio = peer.zip(ours).map(|(peer, ours)| peer / ours);
        let peers =
            medians.iter().map(|(side, median)| format!("{side} {}", format_number(*median)));
        let peers = peers.collect::<Vec<_>>().join(", ");
        Self { scenario, unit: unit.into(), ours, floor, peer, peer_name, ratio, peers }
    }

    /// Returns the formatted target, and whether the metric misses it.
    pub fn evaluate_target(&self) -> Option<(String, bool)> {
        Some(match scenarios::find_target(&self.scenario)? {
            Target::Ratio(threshold) => (threshold.to_string(), self.ratio? < threshold),
            Target::Under(threshold) => (format!("under {threshold}"), self.ours? >= threshold),
            Target::Over(threshold) => (format!("over {threshold}"), self.ours? < threshold),
        })
    }

    pub fn format_header() -> String {
        format_columns([
            "scenario",
            "unit",
            "ours",
            "floor",
            "ratio",
            "target",
            "peers, best first",
        ])
    }

    pub fn format_row(&self) -> String {
        let [ours, floor, ratio] = [self.ours, self.floor, self.ratio]
            .map(|value| value.map_or("-".into(), format_number));
        let (target, missed) = self.evaluate_target().unwrap_or_default();
        let target = format!("{}{target}", if missed { "missed " } else { "" });
        format_columns([&self.scenario, &self.unit, &ours, &floor, &ratio, &target, &self.peers])
    }
}

fn format_columns([scenario, unit, ours, floor, ratio, target, peers]: [&str; 7]) -> String {
    format!("{scenario:<30} {unit:<12} {ours:>8} {floor:>8} {ratio:>6} {target:>15}  {peers}")
}

/// Formats `value` with at least three digits and with thousands separators.
pub fn format_number(value: f64) -> String {
    match value.round() as u64 {
        integer @ 1000.. => format!("{},{:03}", format_integer(integer / 1000), integer % 1000),
        integer @ 100.. => integer.to_string(),
        _ if value == 0.0 => "0".into(),
        _ => format!("{value:.*}", if value < 10.0 { 2 } else { 1 }),
    }
}

fn format_integer(integer: u64) -> String {
    if integer < 1000 { integer.to_string() } else { format_number(integer as f64) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metric_ratio_is_best_peer_divided_by_ours() -> serde_json::Result<()> {
        let medians = vec![("slow", 9.0), ("floor", 1.0), ("quick", 6.0), ("x-ours", 2.0)];
        let metric = Metric::new("http-30".into(), "ms", medians);
        assert_eq!(
            serde_json::to_string(&metric)?,
            r#"{"scenario":"http-30","unit":"ms","ours":2.0,"floor":1.0,"peer":6.0,"peer_name":"quick","ratio":3.0}"#
        );
        assert!(metric.format_row().ends_with("missed 5  quick 6.00, slow 9.00"));
        Ok(())
    }
}
