//! Formatting of values that several commands print.

use chrono::{DateTime, Utc};
use serde::Serialize;

/// `cost` is in millionths, and 0 for a model without prices.
pub(super) fn format_usage(tokens: u64, cost: u64) -> String {
    match cost {
        0 => format!("{tokens} tokens"),
        _ => format!("{tokens} tokens, cost {:.4}", cost as f64 / 1e6),
    }
}

pub(super) fn format_time(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

/// Returns the JSON name of `variant`, so that text and JSON output agree.
pub(super) fn format_variant(variant: &impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}
