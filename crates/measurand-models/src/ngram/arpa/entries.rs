//! The lines that list n-grams.

use crate::ngram::index::{Entry, Key};
use crate::ngram::sentence::{Word, words};
use crate::ngram::tables::Weights;
use crate::ngram::vocabulary::WordId;

/// The n-gram of `length` words on `line`, unless that is blank, or what is wrong with it.
pub(super) fn parse_entry(
    line: &[u8],
    length: usize,
    mut word_id: impl FnMut(Word) -> Option<WordId>,
) -> Result<Option<Entry>, String> {
    let mut fields = words(line);
    let Some(Word {
        bytes: probability, ..
    }) = fields.next()
    else {
        return Ok(None);
    };
    let log10_probability = match fast_float2::parse::<f32, _>(probability) {
        Ok(value) if value <= 0.0 => value,
        _ => return Err(expected("a log10 probability, at most 0", probability)),
    };
    let wrong_length = || expected(&format!("a probability and a {length}-gram"), line);
    let mut key = Key::default();
    for _ in 0..length {
        let word = fields.next().ok_or_else(wrong_length)?;
        let unlisted = || format!("the word {} is not among the 1-grams", quote(word.bytes));
        key = key.then(word_id(word).ok_or_else(unlisted)?);
    }
    let log10_backoff = match fields
        .next()
        .map(|field| fast_float2::parse::<f32, _>(field.bytes))
    {
        None => 0.0,
        Some(Ok(value)) if value < f32::INFINITY && fields.next().is_none() => value,
        Some(_) => return Err(wrong_length()),
    };
    let weights = Weights {
        log10_probability,
        log10_backoff,
    };
    Ok(Some(Entry { key, weights }))
}

pub(super) fn expected(what: &str, found: &[u8]) -> String {
    format!("expected {what}, found {}", quote(found))
}

/// The start of `text`, with control characters escaped.
fn quote(text: &[u8]) -> String {
    let text = text.trim_ascii();
    format!("{:?}", String::from_utf8_lossy(&text[..text.len().min(80)]))
}
