//! Tables for a task's report, so that it does not depend on the model copying numbers.

use std::fmt::Display;

use super::arguments::non_empty;
use crate::context::Context;
use crate::effect::{Effect, Figures};

/// Reports `tables` in a task's run. A chat has no report, so they are not computed for it.
pub(super) fn report_for_task<H, I: IntoIterator<Item = Figures>>(
    cx: &Context<H>,
    tables: impl FnOnce() -> I,
) {
    if cx.task_name().is_some() {
        tables().into_iter().for_each(|table| cx.report(Effect::Measured(table)));
    }
}

pub(super) fn build_ranking_table(
    title: impl Into<String>,
    columns: [&str; 2],
    rows: &[(String, u64)],
) -> Figures {
    rows.iter().fold(Figures::new(title, columns), |table, (name, value)| table.row(name, [value]))
}

/// Builds one row of the totals table that all list tools share. `since` and `before` are already
/// validated.
pub(super) fn build_count_table(
    subject: impl Display,
    [since, before]: [&Option<String>; 2],
    count: usize,
) -> [Figures; 1] {
    let format_bound =
        |keyword, day| non_empty(day).map(|day| format!(", {keyword} {day}")).unwrap_or_default();
    let name =
        format!("{subject}{}{}", format_bound("since", since), format_bound("before", before));
    [Figures::new("Totals", ["What", "Count"]).row(name, [count])]
}

/// Formats `value`, or a dash if it is `None`.
pub(super) fn format_or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "–".into(), |value| value.to_string())
}
