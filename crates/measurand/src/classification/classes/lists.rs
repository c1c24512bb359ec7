//! Answers that are lists: sets of labels, and sentences of tags.

use measurand_input::excerpt;
use measurand_metrics::classification::spans::{Prefix, TagScheme, parse_tag, spans};

use super::seen::used_answers;
use crate::classification::Options;
use crate::classification::count::{Counted, MISSING};
use crate::{Error, Result};

/// Each multilabel answer as its labels, and the labels of any indicators.
///
/// A list such as `[0, 1, 0]` is a row of indicators.
pub fn label_sets(counted: &Counted, options: &Options) -> Result<(Vec<Vec<String>>, Vec<String>)> {
    let names = &counted.names;
    let [truth, predicted] = used_answers(counted, options);
    let written = names.lists.iter().enumerate().map(|(code, list)| {
        let is_used = code != MISSING as usize && (truth[code] || predicted[code]);
        is_used.then(|| {
            list.iter()
                .map(|&label| names.labels[label as usize].as_str())
                .collect::<Vec<_>>()
        })
    });
    let written: Vec<Option<Vec<&str>>> = written.collect();
    let used = || written.iter().flatten();
    let is_binary = |list: &[&str]| list.iter().all(|&label| label == "0" || label == "1");
    // The labels 0 and 1 look like two indicators, so pairs are those only if all lists could be.
    let pairs_are_indicators = used().all(|list| list.len() == 2 && is_binary(list))
        && used().any(|list| *list != ["0", "1"]);
    let is_indicators = |list: &[&str]| is_binary(list) && (list.len() > 2 || pairs_are_indicators);

    let mut widths = used().filter(|list| is_indicators(list)).map(Vec::len);
    let width = widths.next();
    if let (Some(width), Some(other)) = (width, widths.find(|&other| Some(other) != width)) {
        return Err(Error::input(format!(
            "some lists hold {width} indicators (0 or 1) and others {other}; each needs one for every label"
        )));
    }
    let columns = width.map(|width| crate::classification::count::of_columns(&[], width, options));
    let labels = |list: &Option<Vec<&str>>| match (list, &columns) {
        (Some(list), Some(columns)) if is_indicators(list) => list
            .iter()
            .zip(columns)
            .filter(|set| *set.0 == "1")
            .map(|set| set.1.clone())
            .collect(),
        (list, _) => list
            .iter()
            .flatten()
            .map(|label| options.fold(label).into_owned())
            .collect(),
    };
    Ok((
        written.iter().map(labels).collect(),
        columns.unwrap_or_default(),
    ))
}

/// The type of a tag's span, if it has one.
pub fn span_type(tag: &str) -> Option<&str> {
    parse_tag(tag)
        .filter(|tag| tag.0 != Prefix::Outside)
        .map(|tag| tag.1)
}

/// Refuses rows that are tokens, which would each be scored as a sentence.
pub fn refuse_single_tokens(counted: &Counted, true_tags: &[&str]) -> Result<()> {
    let continues = |tag: &&str| {
        parse_tag(tag).is_some_and(|tag| matches!(tag.0, Prefix::Inside | Prefix::End))
    };
    if counted.names.lists.iter().all(|list| list.len() <= 1) && true_tags.iter().any(continues) {
        return Err(Error::input(
            "each row holds one tag, but --spans needs sentences: a list of tags a row, or a CoNLL file",
        ));
    }
    Ok(())
}

/// The scheme of `--strict`: as given, or else the truth's. Every tag in `tags` must be in it.
pub fn tag_scheme<'a>(
    counted: &Counted,
    options: &Options,
    tags: impl IntoIterator<Item = &'a &'a str>,
) -> Result<TagScheme> {
    let scheme = options
        .scheme
        .unwrap_or_else(|| scheme_of_truth(counted, options));
    match tags
        .into_iter()
        .find(|tag| parse_tag(tag).is_some_and(|tag| !scheme.allows(tag.0)))
    {
        Some(tag) => Err(Error::input(format!(
            "the tag {} is not in the scheme {scheme}; name another with --scheme, or leave out --strict",
            excerpt(tag)
        ))),
        None => Ok(scheme),
    }
}

/// IOBES if the truth has its tags, and otherwise the scheme under which more of its spans are well formed.
fn scheme_of_truth(counted: &Counted, options: &Options) -> TagScheme {
    let [is_true, _] = used_answers(counted, options);
    let (mut iob1, mut iob2) = (0, 0);
    for (list, _) in counted
        .names
        .lists
        .iter()
        .zip(is_true)
        .filter(|list| list.1)
    {
        let tags: Vec<_> = list
            .iter()
            .filter_map(|&code| parse_tag(&counted.names.labels[code as usize]))
            .collect();
        if tags.iter().any(|tag| !TagScheme::Iob2.allows(tag.0)) {
            return TagScheme::Iobes;
        }
        iob1 += spans(&tags, Some(TagScheme::Iob1)).len();
        iob2 += spans(&tags, Some(TagScheme::Iob2)).len();
    }
    if iob1 > iob2 {
        TagScheme::Iob1
    } else {
        TagScheme::Iob2
    }
}
