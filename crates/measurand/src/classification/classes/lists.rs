//! Answers that are lists: sets of labels, and sentences of tags.

use measurand_input::excerpt;
use measurand_metrics::classification::spans::{Prefix, TagScheme, parse_tag, spans};

use super::seen::used_answers;
use crate::classification::Options;
use crate::classification::count::{Counted, MISSING, of_columns};
use crate::{Error, Result};

/// The multilabel answers that the scored rows have.
#[derive(Default)]
pub struct LabelSets {
    /// The labels that were written, and then those of any indicators.
    pub labels: Vec<String>,
    /// The number of indicators in a list such as `[0, 1, 0]`, or 0 if there is no such list.
    pub indicators: usize,
    /// Each answer, as indices into `labels`.
    pub sets: Vec<Vec<u32>>,
}

impl LabelSets {
    pub fn new(counted: &Counted, options: &Options) -> Result<Self> {
        let names = &counted.names;
        let [truth, predicted] = used_answers(counted, options);
        let written = names.lists.iter().enumerate().map(|(code, list)| {
            let is_used = code != MISSING as usize && (truth[code] || predicted[code]);
            is_used.then_some(list.as_slice())
        });
        let used = || written.clone().flatten();
        let [zero, one] = ["0", "1"].map(|digit| {
            let code = names.labels.get_index_of(digit);
            code.map_or(MISSING, |code| code as u32)
        });
        let is_binary = |list: &[u32]| list.iter().all(|&label| label == zero || label == one);
        // The labels 0 and 1 look like two indicators, so pairs are those only if all lists could be.
        let pairs_are_indicators = used().all(|list| list.len() == 2 && is_binary(list))
            && used().any(|list| list != [zero, one]);
        let is_indicators =
            |list: &[u32]| is_binary(list) && (list.len() > 2 || pairs_are_indicators);

        let mut widths = used().filter(|list| is_indicators(list)).map(<[_]>::len);
        let indicators = widths.next().unwrap_or(0);
        if let Some(other) = widths.find(|&other| other != indicators) {
            return Err(Error::input(format!(
                "some lists hold {indicators} indicators (0 or 1) and others {other}; each needs one for every label"
            )));
        }
        let set = |list: &[u32]| match is_indicators(list) {
            true => {
                let columns = (names.labels.len() as u32..).zip(list);
                columns
                    .filter(|(_, value)| **value == one)
                    .map(|(column, _)| column)
                    .collect()
            }
            false => list.to_vec(),
        };
        let labels = names.labels.iter().map(|label| options.fold(label).into());
        Ok(Self {
            labels: labels.chain(of_columns(&[], indicators, options)).collect(),
            indicators,
            sets: written.map(|list| set(list.unwrap_or_default())).collect(),
        })
    }

    /// The labels of the answers whose codes are `wanted`, each once.
    pub fn labels_of(&self, wanted: impl Fn(usize) -> bool) -> Vec<String> {
        let mut is_held = vec![false; self.labels.len()];
        for (_, set) in self.sets.iter().enumerate().filter(|set| wanted(set.0)) {
            set.iter().for_each(|&label| is_held[label as usize] = true);
        }
        let held = self.labels.iter().zip(is_held).filter(|label| label.1);
        held.map(|label| label.0.clone()).collect()
    }

    /// The labels of the indicators.
    pub fn columns(&self) -> &[String] {
        &self.labels[self.labels.len() - self.indicators..]
    }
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
