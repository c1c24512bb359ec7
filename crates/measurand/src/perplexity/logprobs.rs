//! Log-probabilities that were computed elsewhere.

use measurand_input::{Cell, Column, Values};
use rayon::prelude::*;
use serde_json::Value;

use super::document::Origin;
use super::options::{LogBase, PerplexityOptions};
use super::record::{Record, Token};
use super::responses::{Response, Saved, shown};
use super::totals::{System, Totals};
use crate::keys::{Keys, check_lengths};
use crate::{Error, Result, Run};

/// OpenAI's and vLLM's stand-in for a log-probability that they do not give.
const WITHHELD: f64 = -9999.0;
/// A certain token's log-probability can round to a little above 0.
const ROUNDING: f64 = 1e-5;
/// The usual length of a token, by which a document without text is cut into stretches.
pub(super) const TOKEN_BYTES: u64 = 4;
/// The documents whose records are held at once.
const ROUND: usize = 1024;

/// Each system's log-probabilities of the same documents.
#[derive(Clone, Debug, Default)]
pub struct LogProbabilities<'a> {
    /// Each system's name and column. A cell is a list, in which null or NaN is an unscored token,
    /// or a response of OpenAI or vLLM as JSON.
    pub systems: Vec<(String, Column<'a>)>,
    /// The scored text, for word and byte figures, where the responses do not hold it.
    pub text: Option<Column<'a>>,
    /// Where each document belongs.
    pub keys: Keys<'a>,
}

impl<'a> LogProbabilities<'a> {
    /// One system's log-probabilities: a cell for each document, or plain floats for one document.
    pub fn new(column: impl Into<Column<'a>>) -> Self {
        Self::default().and("logprobs", column)
    }

    /// The same, with one more system.
    pub fn and(mut self, name: &str, column: impl Into<Column<'a>>) -> Self {
        let mut column: Column = column.into();
        if matches!(column.values(), Values::F32(_) | Values::F64(_)) {
            column = Column::lists(&column, [column.len()]);
        }
        self.systems.push((name.to_owned(), column.named(name)));
        self
    }

    pub(super) fn totals(names: Vec<String>, options: &PerplexityOptions) -> Totals {
        let system = System {
            settings: format!(
                "model:logprobs|base:{}",
                options.log_base.unwrap_or_default()
            ),
            ..System::default()
        };
        let systems = vec![system; names.len()];
        Totals::new(names, systems)
    }

    /// Adds the documents, which follow `last`.
    pub(super) fn score(
        &self,
        last: &Origin,
        totals: &mut Totals,
        options: &PerplexityOptions,
        run: &Run,
    ) -> Result<()> {
        let columns = || self.systems.iter().map(|(_, column)| column);
        let first = columns().next();
        let first =
            first.ok_or_else(|| Error::input("no system's log-probabilities were given"))?;
        check_lengths(
            first,
            columns().chain(&self.text).chain(self.keys.columns()),
        )?;
        for start in (0..first.len()).step_by(ROUND) {
            run.progress.check()?;
            let rows = start..first.len().min(start + ROUND);
            let document = |row: usize| {
                let text = self.text.as_ref().map(|texts| texts.text(row));
                let text = text.transpose()?.flatten();
                let mut records = totals.records(row - start, options.tokens, run);
                for (column, record) in columns().zip(&mut records) {
                    let response = read(column, row, options.log_base.unwrap_or_default())?;
                    fill(record, &response, text.as_deref());
                }
                Ok(records)
            };
            let documents: Vec<Result<_>> = rows.clone().into_par_iter().map(document).collect();
            for (row, records) in rows.zip(documents) {
                totals.add(
                    &last.following(&self.keys, row)?,
                    records?,
                    options.tokens,
                    run,
                )?;
            }
        }
        Ok(())
    }
}

/// A cell's tokens, in nats.
fn read(column: &Column, row: usize, base: LogBase) -> Result<Response> {
    let fault = |problem: String| Error::from(column.error(row, problem));
    let mut response = match plain_list(column, row) {
        Some(response) => response,
        None => match column.json(row)? {
            value @ (Value::Array(_) | Value::Object(_)) => {
                Response::parse(&value).map_err(fault)?
            }
            // A number a row could be one token's or a whole document's.
            other => {
                let found = shown(&other);
                return Err(fault(format!(
                    "expected a list with a log-probability for each token, found {found}; \
                     give each document a row, and its tokens as one list such as [-2.3, -0.1]"
                )));
            }
        },
    };
    for token in &mut response.tokens {
        let value = token.log_probability;
        if value > ROUNDING {
            return Err(fault(format!(
                "{value} is not a log-probability, which is at most 0; is it a probability or a loss?"
            )));
        }
        if value == WITHHELD {
            return Err(fault(format!(
                "{value} stands for a log-probability that the server did not give; \
                 put null in its place to leave that token unscored"
            )));
        }
        token.log_probability = if value > 0.0 {
            0.0
        } else {
            value * base.to_nats()
        };
    }
    Ok(response)
}

/// A list of bare numbers, read without a tree of JSON values.
fn plain_list(column: &Column, row: usize) -> Option<Response> {
    if matches!(column.cell(row), Cell::Json(json) if json.contains('{')) {
        return None;
    }
    let saved = |&log_probability: &f64| Saved {
        log_probability,
        ..Saved::default()
    };
    let tokens = column
        .list_of_numbers(row)
        .ok()??
        .iter()
        .map(saved)
        .collect();
    Some(Response { tokens, text: None })
}

fn fill(record: &mut Record, response: &Response, text: Option<&str>) {
    let scored = || {
        response
            .tokens
            .iter()
            .filter(|token| !token.log_probability.is_nan())
    };
    let count = scored().count() as u64;
    let spelled: Vec<u8> = scored()
        .flat_map(|token| &token.spelling)
        .copied()
        .collect();
    let text = response.text.as_deref().or(text);
    let text = text.filter(|text| !has_preamble(&spelled, text));

    // Where a token lies is known only from its share of the tokens' length.
    let length = |token: &Saved| token.spelling.len().max(1) as f64;
    let bytes = text.map_or(count * TOKEN_BYTES, |text| text.len() as u64);
    let scale = bytes as f64 / scored().map(length).sum::<f64>();
    let mut before = 0.0;
    for token in scored() {
        record.add_token(Token {
            offset: (before * scale) as u64,
            spelling: &token.spelling,
            log_probability: token.log_probability,
            ..Token::default()
        });
        before += length(token);
    }
    let Some(text) = text else {
        return record.mark_textless();
    };
    record.add_text(text);
    // An unscored start token is no part of the text.
    if spelled != text.as_bytes() {
        let unscored = response.tokens.len() as u64 - count;
        record.add_unscored(unscored.max(u64::from(count == 0)));
    }
}

/// Whether the scored tokens spell something before `text`, such as a model's reasoning or an
/// echoed prompt, whose surprisal would then be charged to the bytes of `text`.
fn has_preamble(spelled: &[u8], text: &str) -> bool {
    let spelled = String::from_utf8_lossy(spelled);
    let start = spelled.trim_start().find(text.trim());
    start.is_some_and(|start| start > 0)
}
