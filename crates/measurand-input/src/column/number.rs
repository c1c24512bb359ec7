//! Numbers as people and spreadsheets write them.

/// Reads `0.5`, `5e-1`, `50%` and `0,5`. A lone separator before three digits could also group
/// thousands, so it is read only if it is the file's own decimal mark.
#[inline]
pub(crate) fn parse(text: &str, decimal_commas: bool) -> Option<f64> {
    if !decimal_commas && let Ok(number) = fast_float2::parse(text) {
        return Some(number);
    }
    parse_spelled(text.trim(), decimal_commas)
}

fn parse_spelled(text: &str, decimal_commas: bool) -> Option<f64> {
    let (text, exponent) = match text.strip_suffix('%') {
        Some(percentage) => (percentage.trim_end(), "e-2"),
        None => (text, ""),
    };
    if could_group_thousands(text, if decimal_commas { '.' } else { ',' }) {
        return None;
    }
    let plain = text.chars().map(|c| match c {
        ',' => '.',
        '\u{2212}' => '-',
        c => c,
    });
    fast_float2::parse(plain.chain(exponent.chars()).collect::<String>()).ok()
}

/// Reads a list of plain numbers between square brackets in one pass, as in `[-0.5, 2e-3]`.
pub(super) fn parse_list(text: &str) -> Option<Vec<f64>> {
    let (mut rest, mut numbers) = (text.as_bytes().strip_prefix(b"[")?, Vec::new());
    loop {
        rest = rest.trim_ascii_start();
        let (number, length) = fast_float2::parse_partial(rest).ok()?;
        numbers.push(number);
        match &rest[length..] {
            [b',', more @ ..] => rest = more,
            end => return (end == b"]").then_some(numbers),
        }
    }
}

/// Whether `text` is like `1,234`, with `mark` for the comma.
pub(crate) fn could_group_thousands(text: &str, mark: char) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.trim_start_matches(['-', '+', '\u{2212}']);
    unsigned.split_once(mark).is_some_and(|(head, tail)| {
        let groups = (1..=3).contains(&head.len()) && tail.len() == 3;
        groups && !head.starts_with('0') && digits(head) && digits(tail)
    })
}

#[cfg(test)]
mod tests {
    use super::{parse, parse_list};

    #[test]
    fn only_plain_lists_are_read_in_one_pass() {
        assert_eq!(parse_list("[-0.5, 2e-3,7]"), Some(vec![-0.5, 0.002, 7.0]));
        for text in ["[]", "[1, null]", "[1 2]", "[1]]", "[[1]]", "[1,", "1"] {
            assert_eq!(parse_list(text), None, "{text}");
        }
    }

    #[test]
    fn spellings_of_a_half() {
        for text in [
            "0.5", " .5 ", "5E-1", "+0.5", "50%", "50 %", "0,5", "0,500", "50,0%",
        ] {
            assert_eq!(parse(text, false), Some(0.5), "{text}");
            assert_eq!(parse(text, true), Some(0.5), "{text}");
        }
        assert_eq!(parse("\u{2212}2", false), Some(-2.0));
    }

    #[test]
    fn a_mark_that_could_group_thousands_must_be_the_files_own() {
        assert_eq!(parse("1,234", true), Some(1.234));
        assert_eq!(parse("1.234", false), Some(1.234));
        assert_eq!(parse("1,234", false), None);
        assert_eq!(parse("1.234", true), None);
        assert_eq!(parse("1.234,5", true), None);
    }
}
