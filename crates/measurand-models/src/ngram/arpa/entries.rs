//! The lines that list n-grams.

use crate::ngram::sentence::{Word, words};
use crate::ngram::tables::{Table, Weights};
use crate::ngram::vocabulary::WordId;

/// Appends the n-gram on `line`, unless that is blank, or says what is wrong with it.
pub(super) fn parse_entry(
    line: &[u8],
    table: &mut Table,
    mut word_id: impl FnMut(Word) -> Option<WordId>,
) -> Result<(), String> {
    let mut fields = words(line);
    let Some(Word {
        bytes: probability, ..
    }) = fields.next()
    else {
        return Ok(());
    };
    let log10_probability = match fast_float2::parse::<f32, _>(probability) {
        Ok(value) if value <= 0.0 => value,
        _ => return Err(expected("a log10 probability, at most 0", probability)),
    };
    let length = table.length;
    let wrong_length = || expected(&format!("a probability and a {length}-gram"), line);
    for _ in 0..length {
        let word = fields.next().ok_or_else(wrong_length)?;
        let unlisted = || format!("the word {} is not among the 1-grams", quote(word.bytes));
        table.words.push(word_id(word).ok_or_else(unlisted)?);
    }
    let log10_backoff = match fields
        .next()
        .map(|field| fast_float2::parse::<f32, _>(field.bytes))
    {
        None => 0.0,
        Some(Ok(value)) if value < f32::INFINITY && fields.next().is_none() => value,
        Some(_) => return Err(wrong_length()),
    };
    table.weights.push(Weights {
        log10_probability,
        log10_backoff,
    });
    Ok(())
}

pub(super) fn expected(what: &str, found: &[u8]) -> String {
    format!("expected {what}, found {}", quote(found))
}

/// The start of `text`, with control characters escaped.
fn quote(text: &[u8]) -> String {
    let text = text.trim_ascii();
    format!("{:?}", String::from_utf8_lossy(&text[..text.len().min(80)]))
}
