//! From the labels that were seen to the classes of a report. This waits until all rows are in, so
//! that no batch or shard can change it.

mod columns;
mod lists;
mod seen;

use foldhash::HashMap;
use measurand_input::excerpt;
use measurand_metrics::classification::label;
use measurand_metrics::classification::spans::{Prefix, TagScheme, parse_tag};
use measurand_metrics::classification::summary::{Answer, Scheme};

use super::Options;
use super::count::{Counted, MISSING, Shape};
use crate::{Error, Result};
use lists::LabelSets;
pub(super) use seen::{Seen, case_twins, some_of};

/// The classes, and what each code of the counts means in their terms.
pub(super) struct Classes {
    /// The scored classes in their order, then other labels, then one for missing predictions.
    pub names: Vec<String>,
    pub scheme: Scheme,
    /// The class of each label; for a tag, that of its type.
    pub of_label: Vec<u32>,
    /// The sorted classes of each multilabel answer.
    pub sets: Vec<Vec<u32>>,
    /// The prefix of each tag, unless its tokens are ignored.
    pub prefixes: Vec<Option<Prefix>>,
    pub strict: Option<TagScheme>,
    pub positive: Option<u32>,
    /// What a score below the threshold predicts.
    pub negative: Option<u32>,
    /// For each system, the class of each column of scores.
    pub of_column: Vec<Vec<u32>>,
    /// Whether the distance between two classes means something.
    pub is_ordered: bool,
    /// The labels that `--labels` leaves out.
    pub unlisted: Vec<String>,
}

/// The labels by name, before they have an order.
#[derive(Default)]
struct Draft {
    /// What each label's class is called.
    of_label: Vec<String>,
    sets: LabelSets,
    /// The truth's classes, sorted.
    truth: Vec<String>,
    /// Every class, sorted.
    all: Vec<String>,
    of_column: Vec<Vec<String>>,
    /// Whether multilabel data declares its labels, by a column or a place in a list for each.
    has_label_columns: bool,
    positive: Option<String>,
    negative: Option<String>,
}

fn sorted(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut names: Vec<(f64, String)> = names
        .into_iter()
        .map(|name| (label::rank(&name), name))
        .collect();
    names.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
    names.dedup();
    names.into_iter().map(|(_, name)| name).collect()
}

impl Draft {
    fn new(counted: &Counted, seen: &Seen, options: &Options) -> Result<Self> {
        let class_of = |label: &str| {
            let name = if options.spans {
                lists::span_type(label)
            } else {
                Some(label)
            };
            name.map(|name| options.fold(name).into_owned())
        };
        let classes = |labels: &[&str]| sorted(labels.iter().filter_map(|label| class_of(label)));
        let mut draft = Self {
            truth: classes(&seen.truth),
            all: classes(&seen.predicted),
            ..Self::default()
        };
        if options.multilabel {
            let sets = LabelSets::new(counted, options)?;
            let [is_true, _] = seen::used_answers(counted, options);
            draft.truth = sorted(sets.labels_of(|answer| is_true[answer]));
            draft.all = [&sets.labels_of(|_| true), sets.columns()].concat();
            draft.all.extend(
                counted
                    .shape
                    .indicators
                    .iter()
                    .filter_map(|label| class_of(label)),
            );
            draft.sets = sets;
            draft.has_label_columns = draft.sets.indicators > 0
                || !counted.shape.indicators.is_empty()
                || counted.shape.score_width > 0;
        } else {
            draft.of_label = counted
                .names
                .labels
                .iter()
                .map(|label| class_of(label).unwrap_or_default())
                .collect();
        }
        let shape = &counted.shape;
        if shape.score_width > 1 || options.multilabel {
            let classes = |names: &Vec<String>| {
                let names = if names.is_empty() && shape.indicators.len() == shape.score_width {
                    &shape.indicators
                } else {
                    names
                };
                columns::classes_of(names, shape.score_width, &draft.truth, options)
            };
            draft.of_column = shape
                .score_names
                .iter()
                .map(classes)
                .collect::<Result<_>>()?;
        }
        let others = draft
            .truth
            .iter()
            .chain(&options.labels)
            .chain(draft.of_column.iter().flatten())
            .cloned();
        draft.all = sorted(std::mem::take(&mut draft.all).into_iter().chain(others));
        if options.label_case.is_none() {
            seen::refuse_case_twins(&draft.all)?;
        }
        if options.answer() == Answer::Label {
            draft.find_positive(shape, options)?;
        }
        Ok(draft)
    }

    fn find_positive(&mut self, shape: &Shape, options: &Options) -> Result<()> {
        let truth = if shape.score_width > 2 {
            &self.all
        } else {
            &self.truth
        };
        // The predictions say how a pair is spelled where the truth holds only half of it.
        let pair_of = |classes: &[String]| {
            label::usual_pair(classes.iter().map(String::as_str))
                .map(|(a, b)| [a.to_owned(), b.to_owned()])
        };
        let pair = pair_of(&self.all).or_else(|| pair_of(truth).filter(|_| truth.len() > 1));
        let usual = pair
            .as_ref()
            .map(|[_, positive]| positive.as_str())
            .filter(|positive| !options.ignores(positive));
        let Some(positive) =
            columns::positive(options, columns::named_class(shape, &self.all), usual)?
        else {
            let decides = options.threshold.is_some() || options.choose_threshold.is_some();
            if shape.score_width == 1 || decides {
                return Err(Error::input(format!(
                    "which class do high scores stand for? Name one of {} with --positive",
                    some_of(&self.all)
                )));
            }
            return Ok(());
        };
        if !self.all.contains(&positive)
            && (self.all.len() > 1 || self.all[0].eq_ignore_ascii_case(&positive))
        {
            return Err(Error::input(format!(
                "--positive {} is not a class; the classes are {} (if these rows merely lack it, list every class with --labels)",
                excerpt(&positive),
                some_of(&self.all)
            )));
        }
        let is_other = |class: &&String| **class != positive;
        let others: Vec<&String> = self
            .all
            .iter()
            .filter(is_other)
            .filter(|class| !options.ignores(class))
            .collect();
        let partner = pair.iter().flatten().find(is_other);
        let negative = match (&others[..], partner) {
            ([only], _) => (*only).clone(),
            ([], Some(partner)) => partner.clone(),
            _ => format!("not {positive}"),
        };
        if shape.score_width == 1 {
            self.of_column = vec![vec![positive.clone()]; shape.systems];
        }
        if shape.score_width == 1 && !shape.has_predictions {
            // One score can only tell its class from the rest.
            self.of_label
                .iter_mut()
                .filter(|class| **class != positive)
                .for_each(|class| class.clone_from(&negative));
            self.all = vec![negative.clone()];
        }
        if !self.all.contains(&positive) {
            self.all = sorted(self.all.drain(..).chain([positive.clone()]));
        }
        (self.positive, self.negative) = (Some(positive), Some(negative));
        Ok(())
    }

    /// Every class in the report's order, how many of them are scored, and those that are unlisted.
    fn order(&self, shape: &Shape, options: &Options) -> (Vec<String>, usize, Vec<String>) {
        let (mut names, ignored): (Vec<_>, Vec<_>) = self
            .all
            .iter()
            .cloned()
            .partition(|class| !options.ignores(class));
        let mut unlisted = Vec::new();
        let is_one_against_rest =
            shape.score_width == 1 && !shape.has_predictions && !options.multilabel;
        if !options.labels.is_empty() && !is_one_against_rest {
            let listed: foldhash::HashSet<&String> = options.labels.iter().collect();
            unlisted = names
                .into_iter()
                .filter(|class| !listed.contains(class))
                .collect();
            names = options
                .labels
                .iter()
                .filter(|class| !options.ignores(class))
                .cloned()
                .collect();
        }
        let scored = names.len();
        names.extend(unlisted.iter().cloned().chain(ignored));
        (names, scored, unlisted)
    }
}

impl Classes {
    pub fn new(counted: &Counted, seen: &Seen, options: &Options) -> Result<Self> {
        let answer = options.answer();
        seen.refuse_scores_as_labels(options)?;
        if answer == Answer::Label && options.labels.is_empty() {
            seen.refuse_two_vocabularies()?;
        }
        if options.spans {
            lists::refuse_single_tokens(counted, &seen.truth)?;
        }
        let draft = Draft::new(counted, seen, options)?;
        let (mut names, scored, unlisted) = draft.order(&counted.shape, options);
        let index: HashMap<&String, u32> = names.iter().zip(0..).collect();
        let find = |name: &String| index.get(name).copied();
        let codes = |classes: &Vec<String>| -> Vec<u32> {
            classes.iter().map(|name| find(name).unwrap_or(0)).collect()
        };
        let of_member = Vec::from_iter(draft.sets.labels.iter().map(find));
        let set = |labels: &Vec<u32>| {
            let mut set: Vec<u32> = labels
                .iter()
                .filter_map(|&label| of_member[label as usize])
                .filter(|&class| (class as usize) < scored)
                .collect();
            set.sort_unstable();
            set.dedup();
            set
        };
        let prefix = |tag: &String| {
            parse_tag(tag)
                .filter(|_| !options.ignores(tag))
                .map(|tag| tag.0)
        };
        let tags = seen.truth.iter().chain(&seen.predicted);
        let mut classes = Self {
            names: Vec::new(),
            scheme: Scheme {
                answer,
                labels: 0,
                scored,
                averages_absent: draft.has_label_columns || !options.labels.is_empty(),
                beta: options.beta.unwrap_or(1.0),
            },
            of_label: codes(&draft.of_label),
            sets: draft.sets.sets.iter().map(set).collect(),
            prefixes: counted
                .names
                .labels
                .iter()
                .filter(|_| options.spans)
                .map(prefix)
                .collect(),
            strict: options
                .strict
                .then(|| lists::tag_scheme(counted, options, tags))
                .transpose()?,
            positive: draft.positive.as_ref().and_then(find),
            negative: draft.negative.as_ref().and_then(find),
            of_column: draft.of_column.iter().map(codes).collect(),
            is_ordered: false,
            unlisted,
        };
        if !counted.names.has_digits && answer == Answer::Label {
            respell_as_booleans(&mut names);
        }
        if answer == Answer::Label && seen.has_missing {
            classes.of_label[MISSING as usize] = names.len() as u32;
            names.push("(missing)".to_owned());
        }
        classes.is_ordered = scored == names.len()
            && (!options.labels.is_empty()
                || names.iter().all(|name| label::number(name).is_some()));
        classes.scheme.labels = names.len();
        Ok(Self { names, ..classes })
    }

    /// Whether the true answer with this code is, or holds, `class`.
    pub fn holds(&self, answer: u32, class: u32) -> bool {
        match self.scheme.answer {
            Answer::Label => self.of_label[answer as usize] == class,
            _ => self.sets[answer as usize].contains(&class),
        }
    }
}

/// Gives 0 and 1 the names that the data had for them. Numbered columns of scores keep theirs.
fn respell_as_booleans(names: &mut [String]) {
    if names
        .iter()
        .any(|name| label::number(name).is_some_and(|number| number > 1.0))
    {
        return;
    }
    for name in names {
        match name.as_str() {
            "0" => "false".clone_into(name),
            "1" => "true".clone_into(name),
            _ => {}
        }
    }
}
