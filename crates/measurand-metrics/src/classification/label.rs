//! When two spellings are one label, how labels sort, and which is the positive one.

use std::borrow::Cow;
use std::cmp::Ordering;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The (negative, positive) pairs in which the positive class goes without saying.
const PAIRS: [(&str, &str); 4] = [
    ("0", "1"),
    ("-1", "1"),
    ("no", "yes"),
    ("negative", "positive"),
];

/// The one spelling of a label.
///
/// ```
/// use measurand_metrics::classification::label::canonical;
///
/// for one in ["1", " 1.0", "+1", "TRUE", "1.000000000000000000e+00"] {
///     assert_eq!(canonical(one), "1");
/// }
/// for code in ["007", "250.10", "1e3", "12345678901234567890123"] {
///     assert_eq!(canonical(code), code);
/// }
/// ```
pub fn canonical(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if let Some(truth) = boolean(text) {
        return Cow::Borrowed(if truth { "1" } else { "0" });
    }
    if let Some(whole) = whole_number(text) {
        return Cow::Borrowed(whole);
    }
    if let Some(number) = scientific(text) {
        // Adding zero turns -0 into 0.
        return Cow::Owned((number + 0.0).to_string());
    }
    if text.is_ascii() || is_nfc(text) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// The value of `true` or `false`, in any letter case.
pub fn boolean(text: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find_map(|(word, value)| text.eq_ignore_ascii_case(word).then_some(value))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A whole number without its plus sign or zero decimals. Leading zeros mark a code instead.
fn whole_number(text: &str) -> Option<&str> {
    let (signed, decimals) = text.split_once('.').unwrap_or((text, ""));
    let digits = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    if !is_digits(digits) || decimals.bytes().any(|byte| byte != b'0') {
        return None;
    }
    match digits.as_bytes() {
        b"0" => Some(digits),
        [b'0', ..] => None,
        _ if signed.starts_with('-') => Some(signed),
        _ => Some(digits),
    }
}

/// A number as C's `%e` writes it, which is what `numpy.savetxt` does to labels.
fn scientific(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['e', 'E'])?;
    let written_by_printf = mantissa.contains('.') && exponent.starts_with(['+', '-']);
    let number: f64 = written_by_printf.then(|| text.parse().ok())??;
    (number.abs() < 2f64.powi(53)).then_some(number)
}

/// The finite number that a label spells, if it does.
pub fn number(label: &str) -> Option<f64> {
    label.parse().ok().filter(|number: &f64| number.is_finite())
}

/// What labels are first ordered by.
pub fn rank(label: &str) -> f64 {
    number(label).unwrap_or(f64::INFINITY)
}

/// The order of labels: numbers by value, then text by code point.
pub fn compare(a: &str, b: &str) -> Ordering {
    rank(a).total_cmp(&rank(b)).then_with(|| a.cmp(b))
}

/// The (negative, positive) pair that holds all of these canonical labels, if a usual one does.
pub fn usual_pair<'a>(labels: impl Iterator<Item = &'a str> + Clone) -> Option<(&'a str, &'a str)> {
    PAIRS.into_iter().find_map(|(negative, positive)| {
        let spelling = |word| {
            labels
                .clone()
                .find(|label| label.eq_ignore_ascii_case(word))
        };
        let pair = (
            spelling(negative).unwrap_or(negative),
            spelling(positive).unwrap_or(positive),
        );
        labels
            .clone()
            .all(|label| label == pair.0 || label == pair.1)
            .then_some(pair)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_label_agree() {
        for (text, label) in [
            ("-1.00", "-1"),
            ("-0.0", "0"),
            ("False", "0"),
            (" cat\u{a0}", "cat"),
            ("cafe\u{301}", "caf\u{e9}"),
            ("2.", "2"),
        ] {
            assert_eq!(canonical(text), label);
        }
    }

    #[test]
    fn numbers_sort_by_value_before_text() {
        let mut labels = ["b", "10", "A", "9", "-1", "inf"];
        labels.sort_by(|a, b| compare(a, b));
        assert_eq!(labels, ["-1", "9", "10", "A", "b", "inf"]);
    }

    #[test]
    fn only_usual_pairs_have_a_positive_class() {
        let pair = |labels: &'static [&str]| usual_pair(labels.iter().copied());
        assert_eq!(pair(&["Yes", "No"]), Some(("No", "Yes")));
        assert_eq!(pair(&["0"]), Some(("0", "1")));
        assert_eq!(pair(&["1", "2"]), None);
        assert_eq!(pair(&["-1", "0", "1"]), None);
    }
}
