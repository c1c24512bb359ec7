//! Which class a column of scores speaks of.

use measurand_input::excerpt;
use measurand_metrics::classification::label;

use super::seen::some_of;
use crate::classification::Options;
use crate::classification::count::Shape;
use crate::{Error, Result};

/// What parts a class from the rest of a name, as in `prob_cat`, `p(cat)` or `cat_prob`.
const SEPARATORS: [char; 8] = ['_', '.', ' ', '-', ':', '(', '[', '='];
/// Words beside which a number is a class. In `score_2` it is as likely a model's number.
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

/// A column's name, read as a class with text before or after it.
struct Reading<'n> {
    around: (&'n str, &'n str),
    class: String,
}

impl Reading<'_> {
    /// Whether the rest of the name says that the column holds the class's scores.
    fn is_sure(&self) -> bool {
        let rest = [self.around.0, self.around.1].concat().to_lowercase();
        match rest.trim_matches(SEPARATORS) {
            "" => true,
            "score" => label::number(&self.class).is_none(),
            // `pred0` and `pred1` are usually two models.
            "pred" => rest != "pred",
            word => PROBABILITY.contains(&word),
        }
    }
}

/// Each way to read a column's name: whole, then less a prefix, then less a suffix.
fn readings(name: &str) -> impl Iterator<Item = Reading<'_>> {
    let name = name.trim();
    let separators = move || name.match_indices(SEPARATORS).map(|(at, _)| at);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = (stem != name && stem.ends_with(char::is_alphabetic)).then_some(stem.len());
    let starts = [0]
        .into_iter()
        .chain(separators().map(|at| at + 1))
        .chain(number);
    let after_prefix = starts.map(move |start| match name.split_at(start) {
        (prefix, rest) if prefix.ends_with(['(', '[']) => {
            (prefix, rest.trim_end_matches([')', ']']), "")
        }
        (prefix, class) => (prefix, class, ""),
    });
    let before_suffix = separators().map(move |end| ("", &name[..end], &name[end..]));
    after_prefix
        .chain(before_suffix)
        .map(|(prefix, class, suffix)| Reading {
            around: (prefix, suffix),
            class: label::canonical(class).into_owned(),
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
        readings(names.first()?)
            .filter(Reading::is_sure)
            .find_map(|reading| spelling(classes, &reading.class))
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
    let without = |around: (&str, &str)| -> Option<Vec<String>> {
        let class = |name: &String| {
            readings(name)
                .find(|reading| reading.around == around)
                .map(|reading| reading.class)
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
        .filter_map(|reading| without(reading.around))
        .collect();
    // PyTorch marks padding with -100. As the first class it would shift all the others.
    let is_padded = truth.first().is_some_and(|class| class == "-100");
    if options.labels.len() == width {
        // Columns `s1,s2,s3` may be the classes 0, 1 and 2, even in rows that lack a 0.
        candidates.retain(|classes| options.labels.iter().all(|label| classes.contains(label)));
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
