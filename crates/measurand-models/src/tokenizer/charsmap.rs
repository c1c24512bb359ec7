//! SentencePiece's normalization: replace the longest match at each place.
//!
//! The `tokenizers` crate applies these rules to one grapheme at a time and takes the shortest match,
//! which drops accents from decomposed Vietnamese and leaves decomposed Korean in pieces.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

/// The rules: a double-array trie (darts-clone) whose values point into `replacements`.
#[derive(Default, PartialEq)]
pub(super) struct Charsmap {
    trie: Vec<u32>,
    /// Strings that each end in a NUL.
    replacements: String,
}

impl Charsmap {
    /// The rules in the description of a normalizer, which may have none, unless they are damaged.
    pub(super) fn of(normalizer: &Value) -> Option<Self> {
        Self::rules_in(normalizer).map_or(Some(Self::default()), Self::decode)
    }

    /// Those rules in base 64, if there are any.
    pub(super) fn rules_in(normalizer: &Value) -> Option<&str> {
        let steps = normalizer["normalizers"].as_array().into_iter().flatten();
        let mut steps = steps.chain([normalizer]);
        let rules = steps.find_map(|step| step["precompiled_charsmap"].as_str());
        rules.filter(|rules| !rules.is_empty())
    }

    /// Reads the size of the trie in bytes, the trie and the replacements.
    fn decode(base64: &str) -> Option<Self> {
        let bytes = STANDARD.decode(base64).ok()?;
        let (size, rest) = bytes.split_first_chunk()?;
        let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
        Some(Self {
            trie: (trie.as_chunks().0.iter().copied().map(u32::from_le_bytes)).collect(),
            replacements: str::from_utf8(replacements).ok()?.into(),
        })
    }

    pub(super) fn normalize<'a>(&'a self, mut text: &'a str) -> String {
        let mut replaced = String::with_capacity(text.len());
        while let Some(next) = text.chars().next() {
            let unchanged = text.split_at(next.len_utf8());
            let (output, rest) = self.longest_match(text).unwrap_or(unchanged);
            replaced.push_str(output);
            text = rest;
        }
        replaced
    }

    /// The replacement for the longest rule that matches at the start, and the text after it.
    fn longest_match<'a>(&'a self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let offset = |unit: u32| ((unit >> 10) << ((unit & (1 << 9)) >> 6)) as usize;
        let label = |unit: u32| unit & (1 << 31 | 0xff);
        let has_leaf = |unit: u32| unit & (1 << 8) != 0;

        let mut node = offset(*self.trie.first()?);
        let mut longest = None;
        for (index, byte) in text.bytes().enumerate() {
            node ^= usize::from(byte);
            let unit = self.trie.get(node).copied();
            let Some(unit) = unit.filter(|&unit| label(unit) == u32::from(byte)) else {
                break;
            };
            node ^= offset(unit);
            if has_leaf(unit) {
                longest = Some((self.trie.get(node)? & !(1 << 31), index + 1));
            }
        }
        let (start, length) = longest?;
        let (replacement, _) = self.replacements.get(start as usize..)?.split_once('\0')?;
        Some((replacement, text.get(length..)?))
    }
}
