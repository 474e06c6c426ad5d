//! Renders the chart in `docs/performance.md`, with a transparent background and colours that suit
//! light and dark themes.

use crate::metric::{Metric, format_number};

const ROWS: [(&str, &str); 6] = [
    ("http-30", "30 calls over HTTP"),
    ("http-300", "300 calls over HTTP"),
    ("stream-30", "30 calls, streamed"),
    ("loop-30", "30 calls, no network"),
    ("loop-1", "1 call, no network"),
    ("parked", "Memory while waiting"),
];
const TEXT_COLOUR: &str = "#757e89";
const OURS_COLOUR: &str = "#2f81f7";
const BAR_X: f64 = 190.0;
const MAX_BAR_WIDTH: f64 = 380.0;
const ROW_HEIGHT: usize = 56;

/// Returns `None` if any row's metric is missing or has no peer value.
pub fn render_svg(metrics: &[Metric]) -> Option<String> {
    let height = 40 + ROWS.len() * ROW_HEIGHT;
    let title = "The cost of a run, beside the best peer. Shorter is better, and each pair has its own scale.";
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {height}" width="760" role="img" font-family="Helvetica, Arial, sans-serif" font-size="14" fill="{TEXT_COLOUR}">
<title>{title}</title>
<text x="0" y="18">{title}</text>
"#
    );
    for (row_index, (name, label)) in ROWS.into_iter().enumerate() {
        let metric = metrics.iter().rfind(|metric| metric.scenario == name)?;
        let ours = metric.ours?;
        let peer = metric.peer?;
        let top = 40 + row_index * ROW_HEIGHT;
        svg += &format!(r#"<text x="0" y="{}" font-weight="bold">{label}</text>"#, top + 14);
        svg += &format!(
            r#"<text x="0" y="{}">{name}, ratio {}</text>"#,
            top + 35,
            format_number(peer / ours)
        );
        let bars = [
            ("site-agent", ours, OURS_COLOUR, top),
            (metric.peer_name.as_deref()?, peer, TEXT_COLOUR, top + 21),
        ];
        for (side, value, colour, y) in bars {
            let width = MAX_BAR_WIDTH * value / ours.max(peer);
            let x = BAR_X + width + 8.0;
            let text = format!("{side} {} {}", format_number(value), metric.unit);
            svg += &format!(
                r#"<g fill="{colour}"><rect x="{BAR_X}" y="{y}" width="{width:.1}" height="18"/><text x="{x:.1}" y="{}">{text}</text></g>"#,
                y + 14
            );
        }
        svg.push('\n');
    }
    Some(svg + "</svg>\n")
}
