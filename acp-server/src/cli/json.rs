//! What the commands' JSON has in common. docs/command-line.md promises the shapes.

use std::time::{Duration, SystemTime};

use event_converter::Usage;
use serde_json::{Value, json};

use super::terminal::text::printable_json;

/// On one line, and safe for a terminal.
pub(super) fn text(value: &Value) -> String {
    printable_json(&value.to_string())
}

pub(super) fn time(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

pub(super) fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

/// `null` if nothing was reported.
pub(super) fn usage(usage: &Usage) -> Value {
    if usage.summary().is_none() {
        return Value::Null;
    }
    let cost = usage.cost.as_ref();
    json!({
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cached_tokens": usage.cached_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
        "cost": cost.map(|cost| {
            json!({"amount": cost.amount, "currency": cost.currency, "complete": !usage.is_incomplete})
        }),
    })
}
