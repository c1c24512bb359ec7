//! Lists and dictionaries that Python has printed into a text cell.

use std::borrow::Cow;

use super::{Column, TextBuilder, Values};

/// What a list's items may be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Items {
    /// Words and numbers too, in any brackets.
    Any,
    /// Quoted strings in square brackets, which prose does not resemble.
    Quoted,
}

/// The items of a flat list, or `None` if `text` is not one.
pub(super) fn parse(text: &str, allowed: Items) -> Option<Column<'static>> {
    let mut rest = inside_brackets(text.trim(), allowed)?.trim();
    // NumPy separates items by spaces alone.
    let by_commas =
        rest.contains(',') || !rest.starts_with(|c: char| "+-.".contains(c) || c.is_ascii_digit());
    let mut items = TextBuilder::default();
    while !rest.is_empty() {
        if let Some((quoted, after)) = split_quoted(rest) {
            items.push(Some(&unescape(quoted)));
            rest = after;
        } else {
            let end = rest.find(|c: char| c == ',' || !by_commas && c.is_whitespace());
            let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
            let word = word.trim_end();
            let is_null = matches!(word, "None" | "null");
            let nests = word.starts_with(['[', '{', '\'', '"', ':']);
            if word.is_empty() || nests || allowed == Items::Quoted && !is_null {
                return None;
            }
            items.push((!is_null).then_some(word));
            rest = after;
        }
        rest = rest.trim_start();
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
    }
    Some(items.finish(Values::Text))
}

fn inside_brackets(text: &str, allowed: Items) -> Option<&str> {
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    match allowed {
        Items::Quoted => between("[", "]"),
        Items::Any => [("[", "]"), ("{", "}"), ("(", ")"), ("set(", ")")]
            .into_iter()
            .find_map(|(open, close)| between(open, close)),
    }
}

/// Splits text that starts with a quoted string into that string's inside and what follows it.
fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.bytes().next().filter(|byte| b"'\"".contains(byte))?;
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        if byte == quote {
            return Some((&text[1..at], &text[at + 1..]));
        } else if byte == b'\\' {
            bytes.next();
        }
    }
    None
}

/// Resolves the backslash escapes of Python and JSON.
pub(super) fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    // JSON escapes a character beyond U+FFFF as two halves, which UTF-16 puts together.
    let mut units = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        units.extend(before.encode_utf16());
        let (code, length) = escape(after).unwrap_or((u32::from('\\'), 0));
        match char::from_u32(code) {
            Some(c) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
            None => units.push(u16::try_from(code).unwrap_or(0xFFFD)),
        }
        rest = &after[length..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units).into()
}

/// The code and the length of the escape that `text` starts with, after its backslash.
fn escape(text: &str) -> Option<(u32, usize)> {
    let hex = |digits| {
        Some((
            u32::from_str_radix(text.get(1..=digits)?, 16).ok()?,
            digits + 1,
        ))
    };
    let byte = match text.bytes().next()? {
        b'x' => return hex(2),
        b'u' => return hex(4),
        b'U' => return hex(8),
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 8,
        b'f' => 12,
        byte @ (b'\\' | b'\'' | b'"' | b'/') => byte,
        _ => return None,
    };
    Some((byte.into(), 1))
}

/// Respells as JSON what Python prints: single quotes, `None`, `True`, and the `NaN` and
/// `Infinity` of its `json` module, which become strings.
pub(crate) fn to_json(text: &str) -> String {
    let in_word = |c: char| c.is_alphanumeric() || "+-.".contains(c);
    let mut json = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(|c| in_word(c) || c == '"' || c == '\'') {
        json.push_str(&rest[..start]);
        rest = &rest[start..];
        if let Some((quoted, after)) = split_quoted(rest) {
            json.push_str(&serde_json::json!(unescape(quoted)).to_string());
            rest = after;
            continue;
        }
        let (word, after) = rest.split_at(rest.find(|c| !in_word(c)).unwrap_or(rest.len()));
        json.push_str(match word {
            "" => break,
            "None" => "null",
            "True" => "true",
            "False" => "false",
            "NaN" | "nan" => "\"NaN\"",
            "Infinity" | "inf" => "\"inf\"",
            "-Infinity" | "-inf" => "\"-inf\"",
            word => word,
        });
        rest = after;
    }
    json + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn items(text: &str, allowed: Items) -> Option<Vec<String>> {
        let list = parse(text, allowed)?;
        let item = |i| {
            list.cell(i)
                .into_text()
                .map_or("∅".to_owned(), Cow::into_owned)
        };
        Some((0..list.len()).map(item).collect())
    }

    #[test]
    fn lists_as_json_python_and_numpy_print_them() {
        for text in [
            r#"["a b","c"]"#,
            "['a b', 'c']",
            "{'a b', 'c'}",
            "['a b'\n 'c']",
            "[a b, c]",
        ] {
            assert_eq!(items(text, Items::Any).unwrap(), ["a b", "c"], "{text}");
        }
        assert_eq!(items("[-0.5  1e-3]", Items::Any).unwrap(), ["-0.5", "1e-3"]);
        assert_eq!(items("(None, 2,)", Items::Any).unwrap(), ["∅", "2"]);
        assert_eq!(items("set()", Items::Any).unwrap().len(), 0);
        let escaped = r#"['it\'s\xa0\n', "\ud83d\ude00"]"#;
        assert_eq!(
            items(escaped, Items::Quoted).unwrap(),
            ["it's\u{a0}\n", "😀"]
        );
    }

    #[test]
    fn prose_in_brackets_is_not_a_list_of_texts() {
        for text in ["[noise]", "[1]", "('a')", "['a'] and ['b']", "['unclosed]"] {
            assert_eq!(items(text, Items::Quoted), None, "{text}");
        }
    }

    #[test]
    fn python_literals_become_json() {
        let json = to_json("{'a': [None, -Infinity, 1e-3], 'None': True}");
        assert_eq!(json, r#"{"a": [null, "-inf", 1e-3], "None": true}"#);
    }
}
