//! Entities and chunks, read from a sentence's tags.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// The part of a tag that says where its token lies in a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    /// `O`: in no span.
    Outside,
    /// `B`: the first token.
    Begin,
    /// `I`: a token within.
    Inside,
    /// `E`, or `L`: the last token.
    End,
    /// `S`, or `U`: the only token.
    Single,
}

/// Splits a tag such as `B-PER` into its prefix and type. A bare prefix has seqeval's type, `_`.
pub fn parse_tag(tag: &str) -> Option<(Prefix, &str)> {
    let (prefix, kind) = tag.split_once('-').unwrap_or((tag, "_"));
    let prefix = match prefix {
        "O" if tag == "O" => Prefix::Outside,
        "B" => Prefix::Begin,
        "I" => Prefix::Inside,
        "E" | "L" => Prefix::End,
        "S" | "U" => Prefix::Single,
        _ => return None,
    };
    (!kind.is_empty()).then_some((prefix, kind))
}

/// A convention for tagging spans.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, Serialize, Deserialize,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum TagScheme {
    /// `B` only parts two neighbouring spans of one type.
    Iob1,
    /// Every span starts with `B`.
    Iob2,
    /// A span is `S` alone, or runs from `B` to `E`.
    Iobes,
}

impl TagScheme {
    /// Whether the scheme has this prefix.
    pub fn allows(self, prefix: Prefix) -> bool {
        self == Self::Iobes || !matches!(prefix, Prefix::End | Prefix::Single)
    }
}

/// A run of tokens with a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span<T> {
    /// Its first token.
    pub start: usize,
    /// The token after its last.
    pub end: usize,
    /// Its type.
    pub kind: T,
}

/// The spans of a sentence, in order.
///
/// With no scheme, as in conlleval (Tjong Kim Sang and Buchholz 2000), a tag that cannot continue a
/// span starts one. With one, spans that break it are left out.
pub fn spans<T: Copy + PartialEq>(tags: &[(Prefix, T)], strict: Option<TagScheme>) -> Vec<Span<T>> {
    use Prefix::{Begin, End, Inside, Outside, Single};
    let continues = |(last, kind): (Prefix, T), (next, next_kind): (Prefix, T)| {
        matches!((last, next), (Begin | Inside, Inside | End)) && kind == next_kind
    };
    let mut found = Vec::new();
    let mut start = 0;
    for run in tags.chunk_by(|&last, &next| continues(last, next)) {
        let ((first, kind), (last, _)) = (run[0], run[run.len() - 1]);
        let follows_its_type = tags[..start]
            .last()
            .is_some_and(|&(prefix, before)| prefix != Outside && before == kind);
        let is_well_formed = match strict {
            None => true,
            Some(TagScheme::Iob1) => first == Inside || follows_its_type,
            Some(TagScheme::Iob2) => first == Begin,
            Some(TagScheme::Iobes) => first == Single || (first, last) == (Begin, End),
        };
        if first != Outside && is_well_formed {
            found.push(Span {
                start,
                end: start + run.len(),
                kind,
            });
        }
        start += run.len();
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges(sentence: &str, strict: Option<TagScheme>) -> Vec<(usize, usize)> {
        let tags: Vec<_> = sentence
            .split(' ')
            .map(|tag| parse_tag(tag).unwrap())
            .collect();
        spans(&tags, strict)
            .iter()
            .map(|span| (span.start, span.end))
            .collect()
    }

    #[test]
    fn a_stray_inside_tag_starts_a_span_unless_strict() {
        let sentence = "I-A I-A B-A I-B O B-B";
        assert_eq!(ranges(sentence, None), [(0, 2), (2, 3), (3, 4), (5, 6)]);
        assert_eq!(ranges(sentence, Some(TagScheme::Iob2)), [(2, 3), (5, 6)]);
        assert_eq!(
            ranges(sentence, Some(TagScheme::Iob1)),
            [(0, 2), (2, 3), (3, 4)]
        );
    }

    #[test]
    fn strict_iobes_needs_both_ends() {
        let sentence = "B-A I-A O S-A B-A E-A E-A";
        assert_eq!(ranges(sentence, None), [(0, 2), (3, 4), (4, 6), (6, 7)]);
        assert_eq!(ranges(sentence, Some(TagScheme::Iobes)), [(3, 4), (4, 6)]);
    }

    #[test]
    fn other_tags_are_refused() {
        assert_eq!(
            parse_tag("B-WORK-OF-ART"),
            Some((Prefix::Begin, "WORK-OF-ART"))
        );
        assert!(
            ["PER", "0", "B-", "O-PER", "b-PER"]
                .iter()
                .all(|tag| parse_tag(tag).is_none())
        );
    }
}
