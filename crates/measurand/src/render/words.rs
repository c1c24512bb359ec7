//! Numbers and names as a reader sees them.

use std::borrow::Cow;

use serde_json::Value;

use crate::definition;
use crate::report::Metric;

/// What stands in a table where there is no value.
pub(super) const UNDEFINED: &str = "n/a";
/// From here up, decimals are noise and digits are hard to count.
const HUGE: f64 = 1e9;

/// `1 row`, `2 rows`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number in a sentence or formula: up to four decimals, with no trailing zeros.
pub(crate) fn figure(number: f64) -> String {
    if number.fract() == 0.0 && number.abs() < 1e16 {
        return number.to_string();
    }
    if !(1e-3..HUGE).contains(&number.abs()) {
        return format!("{number:.3e}");
    }
    let digits = format!("{number:.4}");
    digits
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}

/// The first `limit` characters of `text`, marked where it was cut.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

pub(super) fn label(metric: &str) -> &str {
    definition::find(metric).map_or(metric, |definition| definition.label)
}

/// A value of the metric called `metric`, rounded as is usual for it.
pub(super) fn rounded(metric: &str, value: Option<f64>) -> String {
    let decimals = definition::find(metric).map_or(4, |definition| definition.decimals);
    match value {
        None => UNDEFINED.to_owned(),
        Some(value) if value.abs() >= HUGE => format!("{value:.3e}"),
        // A rounded threshold would decide some rows differently when it is used again.
        Some(value) if metric == "threshold" => value.to_string(),
        Some(value) => format!("{value:.decimals$}"),
    }
}

pub(super) fn bracketed(metric: &str, interval: Option<[f64; 2]>) -> String {
    let ends = interval.map(|ends| ends.map(|end| rounded(metric, Some(end))));
    ends.map_or_else(String::new, |[low, high]| format!("[{low}, {high}]"))
}

pub(super) fn with_interval(name: &str, metric: Option<&Metric>) -> String {
    let value = rounded(name, metric.and_then(|metric| metric.value));
    let interval = bracketed(name, metric.and_then(|metric| metric.interval));
    format!("{value} {interval}").trim_end().to_owned()
}

pub(super) fn detail(value: &Value) -> String {
    let parts = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let is_large = |part: &Value| part.as_f64().is_some_and(|number| number.abs() >= 10.0);
    let decimals = if parts.iter().any(is_large) { 2 } else { 4 };
    let part = |part: &Value| match (part, part.as_f64()) {
        (Value::Null, _) => UNDEFINED.to_owned(),
        (Value::String(text), _) => text.clone(),
        (_, Some(number)) if part.is_f64() => format!("{number:.decimals$}"),
        _ => part.to_string(),
    };
    parts.iter().map(part).collect::<Vec<_>>().join(" / ")
}
