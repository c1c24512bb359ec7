//! The library's errors as Python's exceptions, which speak of keywords and not of flags.

use std::panic::{AssertUnwindSafe, catch_unwind};

use clap::{Arg, ArgAction, Args, Command};
use measurand::input::InputOptions;
use measurand::perplexity::PerplexityOptions;
use measurand::text::TextOptions;
use measurand::{Error, ErrorKind, Statistics, classification};
use pyo3::exceptions::{
    PyFileNotFoundError, PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyValueError,
};
use pyo3::prelude::*;

/// The exception for one of the library's errors.
pub fn exception(error: impl Into<Error>) -> PyErr {
    let error: Error = error.into();
    let message = with_keywords(&error.to_string());
    match error.kind() {
        ErrorKind::NotFound => PyFileNotFoundError::new_err(message),
        ErrorKind::Io => PyOSError::new_err(message),
        ErrorKind::Cancelled => PyKeyboardInterrupt::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// Turns a panic into a `RuntimeError`. PyO3's own exception for one escapes `except Exception`.
pub fn guard<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("no message");
        Err(PyRuntimeError::new_err(format!(
            "a bug in Measurand stopped this call: {cause}"
        )))
    })
}

/// Respells each flag of a message, so that `--missing drop` becomes `missing="drop"`.
fn with_keywords(message: &str) -> String {
    let mut respelled = String::new();
    let (mut rest, mut is_quoted) = (message, false);
    while let Some(next) = rest.chars().next() {
        let begins_word = respelled.is_empty() || respelled.ends_with([' ', '(']);
        let flag = rest
            .strip_prefix("--")
            .or(rest
                .strip_prefix('-')
                .filter(|rest| split_word(rest).0 == "r"))
            .filter(|_| begins_word && !is_quoted);
        if let Some((keyword, after)) = flag.and_then(keyword) {
            respelled += &format!("`{keyword}`");
            rest = after;
            continue;
        }
        // What is in quotes is the user's own text, in which a backslash escapes a quote.
        let is_escape = is_quoted && (rest.starts_with("\\\"") || rest.starts_with("\\\\"));
        is_quoted ^= next == '"';
        let (copied, after) = rest.split_at(if is_escape { 2 } else { next.len_utf8() });
        respelled += copied;
        rest = after;
    }
    respelled
}

/// The keyword for the flag whose name begins `text`, with any value, and what follows them.
fn keyword(text: &str) -> Option<(String, &str)> {
    let (flag, rest) = split_word(text);
    if !flag.starts_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    let name = flag.replace('-', "_");
    let (value, after) = split_word(rest.strip_prefix(' ').unwrap_or_default());
    let takes = |flag: &Arg| {
        flag.get_possible_values()
            .iter()
            .any(|v| v.get_name() == value)
    };
    Some(match definition(flag) {
        _ if flag == "r" => ("references".to_owned(), rest),
        _ if flag == "no-intervals" => ("intervals=False".to_owned(), rest),
        _ if flag == "items" => (
            "items=True".to_owned(),
            if value == "FILE" { after } else { rest },
        ),
        Some(flag) if matches!(flag.get_action(), ArgAction::SetTrue) && name != "logits" => {
            (format!("{name}=True"), rest)
        }
        Some(flag) if takes(&flag) => (format!("{name}={value:?}"), after),
        _ => (name, rest),
    })
}

fn split_word(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !(c.is_ascii_alphanumeric() || c == '-'));
    text.split_at(end.unwrap_or(text.len()))
}

/// Every task's definitions of `flag` as one, since two tasks may give it different values.
fn definition(flag: &str) -> Option<Arg> {
    let structs = [
        classification::Options::augment_args,
        TextOptions::augment_args,
        PerplexityOptions::augment_args,
        Statistics::augment_args,
        InputOptions::augment_args,
    ];
    let commands = structs.map(|add| add(Command::new("")));
    let found = || {
        (commands.iter().flat_map(Command::get_arguments))
            .filter(|arg| arg.get_long() == Some(flag))
    };
    let values: Vec<_> = found().flat_map(Arg::get_possible_values).collect();
    Some(found().next()?.clone().value_parser(values))
}
