//! A tokenizer that the `tokenizers` crate runs.

use serde_json::Value;
use tokenizers::{EncodeOptions, Result};

pub(super) struct Pipeline {
    pub(super) inner: tokenizers::Tokenizer,
    /// Whether tokens are spelled in GPT-2's alphabet of one character a byte.
    byte_level: bool,
    /// The special tokens that it would put before a text, and after it.
    pub(super) before: Vec<u32>,
    pub(super) after: Vec<u32>,
}

impl Pipeline {
    pub(super) fn new(mut description: Value) -> Result<Self> {
        description["truncation"] = Value::Null;
        description["padding"] = Value::Null;
        // Dropout is for training: it would make ids random.
        description["model"]["dropout"] = Value::Null;
        tokenizers::canonicalize_value(&mut description)?;
        let byte_level = description["model"]["byte_level"] == true;

        let template = description["post_processor"]["single"].as_array();
        let mut sides = template
            .map_or(&[][..], Vec::as_slice)
            .split(|part| part.get("seq").is_some());
        let mut special_ids = || -> Vec<u32> {
            let parts = sides.next().into_iter().flatten();
            let ids = parts.filter_map(|part| part["ids"].as_array()).flatten();
            ids.filter_map(|id| id.as_u64()?.try_into().ok()).collect()
        };
        let (before, after) = (special_ids(), special_ids());

        let json = description.to_string();
        drop(description);
        Ok(Self {
            inner: tokenizers::from_json(&json)?,
            byte_level,
            before,
            after,
        })
    }

    /// Unlike the crate's `encode`, this never starts that crate's thread pool.
    pub(super) fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        self.inner
            .encode_into(text, &EncodeOptions::no_specials(), &mut tokens)?;
        Ok(tokens.into_iter().map(u32::from).collect())
    }

    pub(super) fn token_bytes(&self, id: u32) -> Vec<u8> {
        let token = self.inner.id_to_token(id).unwrap_or_default();
        if !self.byte_level {
            return piece_bytes(&token);
        }
        let bytes: Option<Vec<u8>> = token.chars().map(byte_of).collect();
        bytes.unwrap_or_else(|| token.into_bytes())
    }

    pub(super) fn same_as(&self, other: &Self) -> bool {
        self.vocabulary() == other.vocabulary() && self.rules() == other.rules()
    }

    fn vocabulary(&self) -> Vec<(String, u32)> {
        let mut tokens: Vec<_> = self.inner.get_vocab(true).collect();
        tokens.sort_unstable();
        tokens
    }

    /// All that decides how text is split, in the crate's canonical form.
    fn rules(&self) -> Option<[Option<Value>; 4]> {
        let json = tokenizers::to_json(&self.inner).ok()?;
        let mut json: Value = serde_json::from_str(&json).ok()?;
        let parts = [
            "/normalizer",
            "/piece_normalizer",
            "/pre_tokenizer",
            "/model/merges",
        ];
        Some(parts.map(|part| json.pointer_mut(part).map(Value::take)))
    }
}

/// The bytes of a token that is spelled as SentencePiece does: `▁` for a space, `<0x0A>` for a byte.
pub(super) fn piece_bytes(token: &str) -> Vec<u8> {
    let digits = token.strip_prefix("<0x").and_then(|t| t.strip_suffix('>'));
    match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
        Some(byte) => vec![byte],
        None => token.replace('▁', " ").into_bytes(),
    }
}

/// GPT-2 spells a visible byte as that character, and the others, in order, from U+0100 on.
fn byte_of(letter: char) -> Option<u8> {
    let is_visible = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..);
    match u8::try_from(letter) {
        Ok(byte) => Some(byte).filter(is_visible),
        Err(_) => (0..=255)
            .filter(|byte| !is_visible(byte))
            .nth(letter as usize - 0x100),
    }
}
