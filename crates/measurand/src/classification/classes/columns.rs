//! Which class a column of scores speaks of.

use measurand_input::excerpt;
use measurand_metrics::classification::label;

use super::seen::some_of;
use crate::classification::Options;
use crate::classification::count::Shape;
use crate::{Error, Result};

/// What parts a prefix from a class, as in `prob_cat` or `p(cat)`.
const SEPARATORS: [char; 8] = ['_', '.', ' ', '-', ':', '(', '[', '='];
/// Prefixes after which a number is a class. In `score_2` it is as likely a model's number.
const PROBABILITY: [&str; 8] = [
    "p",
    "pr",
    "prob",
    "proba",
    "probability",
    "pred",
    "class",
    "logit",
];

/// Each way to read a column's name as a prefix and a class, from the empty prefix on.
fn readings(name: &str) -> impl Iterator<Item = (&str, String)> {
    let name = name.trim();
    let starts = name.match_indices(SEPARATORS).map(|(at, _)| at + 1);
    [0].into_iter().chain(starts).map(move |start| {
        let (prefix, class) = name.split_at(start);
        let class = if prefix.ends_with(['(', '[']) {
            class.trim_end_matches([')', ']'])
        } else {
            class
        };
        (prefix, label::canonical(class).into_owned())
    })
}

/// The one of `classes` that is `name`, in this or else another letter case.
fn spelling<'a>(classes: &'a [String], name: &str) -> Option<&'a String> {
    let exact = classes
        .binary_search_by(|class| label::compare(class, name))
        .ok()
        .map(|at| &classes[at]);
    exact.or_else(|| {
        classes
            .iter()
            .find(|class| class.eq_ignore_ascii_case(name))
    })
}

/// The one of the sorted `classes` that every system's only column of scores is named after.
pub fn named_class(shape: &Shape, classes: &[String]) -> Option<String> {
    let class_of = |names: &Vec<String>| {
        readings(names.first()?).find_map(|(prefix, class)| {
            let prefix = prefix.trim_matches(SEPARATORS).to_lowercase();
            let is_sure = prefix.is_empty()
                || PROBABILITY.contains(&&*prefix)
                || prefix == "score" && label::number(&class).is_none();
            spelling(classes, &class).filter(|_| is_sure)
        })
    };
    let first = class_of(
        shape
            .score_names
            .first()
            .filter(|_| shape.score_width == 1)?,
    )?;
    shape
        .score_names
        .iter()
        .all(|names| class_of(names) == Some(first))
        .then(|| first.clone())
}

/// The class of each of `width` columns, which have these `names` or none. `truth` is sorted.
pub fn classes_of(
    names: &[String],
    width: usize,
    truth: &[String],
    options: &Options,
) -> Result<Vec<String>> {
    let without = |prefix: &str| -> Option<Vec<String>> {
        let class = |name: &String| {
            readings(name)
                .find(|reading| reading.0 == prefix)
                .map(|reading| reading.1)
        };
        let respell = |class: String| {
            spelling(truth, &class)
                .cloned()
                .unwrap_or_else(|| options.fold(&class).into_owned())
        };
        names.iter().map(|name| class(name).map(respell)).collect()
    };
    let mut candidates: Vec<Vec<String>> = names
        .iter()
        .take(1)
        .flat_map(|name| readings(name))
        .filter_map(|(prefix, _)| without(prefix))
        .collect();
    // PyTorch marks padding with -100. As the first class it would shift all the others.
    let is_padded = truth.first().is_some_and(|class| class == "-100");
    if options.labels.len() == width {
        candidates.push(options.labels.clone());
    } else if names.is_empty() {
        candidates.push((0..width).map(|column| column.to_string()).collect());
        if !is_padded {
            candidates.push(truth.to_vec());
        }
    }
    let covers_truth = |classes: &Vec<String>| {
        let distinct: foldhash::HashSet<&String> = classes.iter().collect();
        distinct.len() == width
            && truth
                .iter()
                .all(|class| distinct.contains(class) || options.ignores(class))
    };
    candidates.into_iter().find(covers_truth).ok_or_else(|| {
        let columns = match names {
            [] => format!("{width} columns"),
            _ => format!("the columns {}", some_of(names)),
        };
        let remedy = match is_padded {
            true => "if -100 is padding, pass --ignore -100, and if not, name the columns' classes with --labels",
            false => "give a column for every class, and name their classes in order with --labels",
        };
        Error::input(format!("the truth holds {}, and the scores have {columns}; {remedy}", some_of(truth)))
    })
}

/// The positive class: as given, as the scores' column is `named`, or as is `usual` for the truth.
pub fn positive(
    options: &Options,
    named: Option<String>,
    usual: Option<&str>,
) -> Result<Option<String>> {
    match (&options.positive, named) {
        (Some(given), Some(named)) if !given.eq_ignore_ascii_case(&named) => {
            Err(Error::input(format!(
                "--positive is {}, but the column of scores is named after {}; pass the positive class's column with --score",
                excerpt(given),
                excerpt(&named)
            )))
        }
        (given, named) => Ok(given.clone().or(named).or(usual.map(String::from))),
    }
}
