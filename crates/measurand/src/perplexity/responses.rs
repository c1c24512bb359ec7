//! Finding log-probabilities in what servers answer.
//!
//! A cell may hold a whole response, or any part of it that holds the tokens:
//! - OpenAI chat: `choices[].logprobs.content[]` of `{token, logprob, bytes}`
//! - OpenAI completions: `choices[].logprobs` of `{tokens, token_logprobs}`
//! - OpenAI responses: `output[].content[].logprobs[]` of `{token, logprob, bytes}`
//! - vLLM: those, and `prompt_logprobs[]` of null or `{id: {logprob, rank, decoded_token}}`

use measurand_input::excerpt;
use serde_json::{Map, Value};

/// The fields that lead towards the tokens, in the order tried.
const CONTAINERS: [&str; 8] = [
    "choices", "output", "outputs", "logprobs", "content", "refusal", "body", "response",
];

const ASKED: &str = "was the server asked for them?";

/// A token as a server gave it.
#[derive(Debug, Default)]
pub(super) struct Saved {
    /// NaN if it was not scored.
    pub log_probability: f64,
    pub spelling: Vec<u8>,
}

/// The tokens of one cell.
#[derive(Debug, Default)]
pub(super) struct Response {
    pub tokens: Vec<Saved>,
    /// The text that the server gave with those tokens.
    pub text: Option<String>,
}

type Outcome<T = ()> = Result<T, String>;

impl Response {
    pub fn parse(value: &Value) -> Outcome<Self> {
        let mut response = Self::default();
        response.add(value)?;
        // The responses API gives an empty list unless it is asked for the values.
        if response.tokens.is_empty() && response.text.as_ref().is_some_and(|t| !t.is_empty()) {
            return Err(format!(
                "the response has a text and no log-probabilities; {ASKED}"
            ));
        }
        Ok(response)
    }

    fn add(&mut self, value: &Value) -> Outcome {
        match value {
            Value::Array(items) if is_matrix(items) => Err(
                "expected one log-probability for each token, found a list of lists; \
                 give each document a row, and leave out a token's alternatives"
                    .to_owned(),
            ),
            Value::Array(items) => items.iter().try_for_each(|item| self.add(item)),
            Value::Object(fields) => self.add_object(fields),
            _ => self.push(value, &Value::Null),
        }
    }

    fn add_object(&mut self, fields: &Map<String, Value>) -> Outcome {
        let field = |name: &str| fields.get(name).filter(|value| !value.is_null());
        let or_null = |name| field(name).unwrap_or(&Value::Null);
        // A request for the prompt's log-probabilities must generate a token too, which nobody wants.
        if let Some(Value::Array(positions)) = field("prompt_logprobs")
            && !only_echoes(or_null("logprobs"), positions.len())
        {
            return self.add_positions(positions, or_null("prompt_token_ids"));
        }
        if let Some(Value::Array(values)) = field("token_logprobs") {
            let mut numbered = values.iter().enumerate();
            return numbered.try_for_each(|(at, value)| self.push(value, &or_null("tokens")[at]));
        }
        if let Some(value) = fields.get("logprob") {
            let spelling = ["bytes", "token", "decoded_token"]
                .into_iter()
                .find_map(field);
            return self.push(value, spelling.unwrap_or(&Value::Null));
        }
        if !fields.is_empty() && fields.keys().all(|id| id.parse::<u32>().is_ok()) {
            return self.add_candidate(first_candidate(fields)?);
        }
        // The other items of the responses API, such as reasoning and tool calls, have no tokens.
        if or_null("type")
            .as_str()
            .is_some_and(|kind| kind == "reasoning" || kind.ends_with("_call"))
        {
            return Ok(());
        }
        let message = &or_null("message")["content"];
        if let Some(text) = or_null("text").as_str().or(message.as_str()) {
            self.text.get_or_insert_default().push_str(text);
        }
        let mut containers = CONTAINERS.into_iter().filter_map(field);
        match containers.find(|value| value.is_array() || value.is_object()) {
            Some(inner) => self.add(inner),
            None => Err(format!(
                "found no log-probabilities among the fields {}; {ASKED}",
                excerpt(&Vec::from_iter(fields.keys().cloned()).join(", "))
            )),
        }
    }

    fn add_positions(&mut self, positions: &[Value], ids: &Value) -> Outcome {
        positions.iter().enumerate().try_for_each(|(at, position)| {
            match position.get(ids[at].to_string()) {
                Some(candidate) => self.add_candidate(candidate),
                None => self.add(position),
            }
        })
    }

    /// Early versions of vLLM give a bare number.
    fn add_candidate(&mut self, candidate: &Value) -> Outcome {
        let value = candidate.get("logprob").unwrap_or(candidate);
        self.push(value, &candidate["decoded_token"])
    }

    fn push(&mut self, value: &Value, spelling: &Value) -> Outcome {
        let number = match value {
            Value::Null => Some(f64::NAN),
            // JSON has no infinity, so it arrives as text.
            Value::String(text) => text.parse().ok(),
            _ => value.as_f64(),
        };
        let not_one = || format!("expected a log-probability, found {}", shown(value));
        let byte = |byte: &Value| u8::try_from(byte.as_u64()?).ok();
        self.tokens.push(Saved {
            log_probability: number.ok_or_else(not_one)?,
            spelling: match spelling {
                Value::Array(bytes) => bytes.iter().filter_map(byte).collect(),
                _ => spelling.as_str().unwrap_or_default().into(),
            },
        });
        Ok(())
    }
}

/// The start of `value`, in quotes, for a message.
pub(super) fn shown(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| excerpt(&value.to_string()), excerpt)
}

/// Whether `items` are several lists of several values, which could be documents or alternatives.
fn is_matrix(items: &[Value]) -> bool {
    items.len() > 1 && items.iter().any(|item| item.get(1).is_some())
}

/// Whether a completion's `logprobs` are just its prompt's, as with `echo` and no new token.
/// They are then the better source, since the text comes with them.
fn only_echoes(logprobs: &Value, prompt_tokens: usize) -> bool {
    let values = logprobs["token_logprobs"].as_array();
    values
        .is_some_and(|values| values.len() == prompt_tokens && values.first() == Some(&Value::Null))
}

/// vLLM lists the actual token first, and then its likeliest rivals by rank.
fn first_candidate(candidates: &Map<String, Value>) -> Outcome<&Value> {
    let ranks: Vec<_> = candidates
        .values()
        .map(|candidate| candidate["rank"].as_u64())
        .collect();
    // The rivals are the top k, less the actual token if it is among them.
    let as_sent = ranks[1..].is_sorted()
        && ranks[1..]
            .iter()
            .all(|rank| *rank <= Some(ranks.len() as u64));
    match candidates.values().next() {
        Some(first) if as_sent => Ok(first),
        _ => Err("a position's candidates are no longer in vLLM's order, so the actual token is not known; \
                  save the response with its prompt_token_ids, or ask for prompt_logprobs=0"
            .to_owned()),
    }
}
