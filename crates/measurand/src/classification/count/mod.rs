//! What is kept of the rows: the joint counts of truth and all systems' answers, and any scores.

pub(super) mod cells;
mod encode;
pub(super) mod integers;
mod names;
mod numbers;
mod read;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::classes::{Seen, some_of};
use super::data::{Answers, Data};
use super::options::{Options, refuse};
use crate::{Error, Result};
use cells::{CLUSTER, Cells, GROUP, PREDICTED, TRUTH};
pub(super) use names::{MISSING, Names, of_columns};
#[cfg(feature = "files")]
pub(super) use names::{is_tag, not_a_tag};
pub(super) use read::read;

type Set<T> = IndexSet<T, RandomState>;

/// The most distinct labels, which is more than a language model has tokens.
const MOST_LABELS: usize = 300_000;
/// With more labels than this, scores that were passed as predictions are refused before all are read.
const FEW_LABELS: usize = 2_000;

/// Which columns the rows have. It is the same for every batch and shard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub systems: usize,
    pub has_predictions: bool,
    /// The number of scores that a system gives a row.
    pub score_width: usize,
    /// For each system, the names of its columns of scores, if they have any.
    pub score_names: Vec<Vec<String>>,
    /// The labels of the truth's indicator columns.
    pub indicators: Vec<String>,
    pub has_weights: bool,
    pub has_frequencies: bool,
    pub has_clusters: bool,
    pub has_groups: bool,
}

impl Shape {
    pub fn of(data: &Data, options: &Options) -> Result<Self> {
        let parts = |system: &super::System| {
            (
                system.predictions.is_some(),
                system.scores.as_ref().map_or(0, |scores| scores.width),
            )
        };
        let (has_predictions, score_width) = data.systems.first().map(parts).unwrap_or_default();
        let answers = || {
            data.systems
                .iter()
                .flat_map(|system| &system.predictions)
                .chain([&data.truth])
        };
        let widths = || {
            answers().filter_map(|answers| match answers {
                Answers::Indicators(matrix) => Some(matrix.width),
                Answers::Labels(_) => None,
            })
        };
        refuse(&[
            (
                !has_predictions && score_width == 0,
                "there are neither predictions nor scores",
            ),
            (
                data.systems
                    .iter()
                    .any(|system| parts(system) != (has_predictions, score_width)),
                "every system must have the same columns: predictions, as many scores, or both",
            ),
            (
                !options.multilabel && widths().next().is_some(),
                "several columns of labels need --multilabel",
            ),
            (
                widths().min() != widths().max(),
                "the truth and the predictions have different numbers of labels",
            ),
        ])?;
        let shape = Self {
            systems: data.systems.len(),
            has_predictions,
            score_width,
            score_names: data
                .systems
                .iter()
                .flat_map(|system| &system.scores)
                .map(|scores| scores.names.clone())
                .collect(),
            indicators: match &data.truth {
                Answers::Indicators(matrix) => {
                    names::of_columns(&matrix.names, matrix.width, options)
                }
                Answers::Labels(_) => Vec::new(),
            },
            has_weights: data.weight.is_some(),
            has_frequencies: data.frequency.is_some(),
            has_clusters: data.keys.cluster.is_some(),
            has_groups: !data.keys.by.is_empty(),
        };
        for answers in answers() {
            if let Answers::Indicators(matrix) = answers {
                shape.check_indicators(&names::of_columns(
                    &matrix.names,
                    matrix.names.len(),
                    options,
                ))?;
            }
        }
        options.check_against(&shape)?;
        Ok(shape)
    }

    /// Refuses indicator columns whose `labels`, if they have any, are not the truth's.
    fn check_indicators(&self, labels: &[String]) -> Result<()> {
        let (ours, theirs): (Set<_>, Set<_>) =
            (self.indicators.iter().collect(), labels.iter().collect());
        if theirs.len() < labels.len() || !ours.is_empty() && !theirs.is_subset(&ours) {
            return Err(Error::input(format!(
                "the columns {} are not the truth's labels, {}, once each",
                some_of(labels),
                some_of(&self.indicators)
            )));
        }
        Ok(())
    }

    /// Whether each item counts once and apart from the others, as closed-form intervals assume.
    pub fn is_plain(&self) -> bool {
        !self.has_weights && !self.has_clusters
    }

    fn predictions(&self) -> usize {
        if self.has_predictions {
            self.systems
        } else {
            0
        }
    }

    fn check_same(&self, other: &Self) -> Result<()> {
        let differences = [
            (self.systems != other.systems, "the number of systems"),
            (
                self.has_predictions != other.has_predictions,
                "whether there are predictions",
            ),
            (
                self.score_width != other.score_width,
                "the number of scores a row",
            ),
            (
                self.score_names != other.score_names,
                "the names of the columns of scores",
            ),
            (self.indicators != other.indicators, "the columns of labels"),
            (self.has_weights != other.has_weights, "--weight"),
            (self.has_frequencies != other.has_frequencies, "--frequency"),
            (self.has_clusters != other.has_clusters, "--cluster"),
            (self.has_groups != other.has_groups, "--by"),
        ];
        match differences.iter().find(|(differs, _)| *differs) {
            Some((_, what)) => Err(Error::input(format!(
                "these rows and the earlier ones differ in {what}"
            ))),
            None => Ok(()),
        }
    }
}

/// Consecutive rows, which are kept only for scores and for per-item output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Block {
    /// Each row's cell.
    pub cells: Vec<u32>,
    /// Each system's columns of scores, one column after another. A softmax has made logits odds.
    pub scores: Vec<f64>,
    /// Each row's weight times its frequency, if there is either.
    pub weights: Vec<f64>,
    /// Each row's frequency, if there are any.
    pub frequencies: Vec<u64>,
    /// For per-item output, each row's number from 1 among all that were read, and any id.
    #[serde(skip)]
    pub items: Vec<(u64, Option<String>)>,
}

impl Block {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// The `width` columns of scores of one system.
    pub fn scores_of(&self, system: usize, width: usize) -> &[f64] {
        &self.scores[system * width * self.len()..][..width * self.len()]
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    pub fn frequency(&self, row: usize) -> u64 {
        self.frequencies.get(row).copied().unwrap_or(1)
    }

    /// The block of the rows at `places`, each a block and a row in it.
    pub fn gather(blocks: &[Self], places: &[(u32, u32)]) -> Self {
        let rows = || {
            places
                .iter()
                .map(|&(block, row)| (&blocks[block as usize], row as usize))
        };
        let columns = blocks
            .first()
            .map_or(0, |block| block.scores.len() / block.len());
        let mut scores = Vec::with_capacity(columns * places.len());
        for column in 0..columns {
            scores.extend(rows().map(|(block, row)| block.scores[column * block.len() + row]));
        }
        Self {
            cells: rows().map(|(block, row)| block.cells[row]).collect(),
            scores,
            weights: rows()
                .filter_map(|(block, row)| block.weights.get(row).copied())
                .collect(),
            frequencies: rows()
                .filter_map(|(block, row)| block.frequencies.get(row).copied())
                .collect(),
            items: rows()
                .filter_map(|(block, row)| block.items.get(row).cloned())
                .collect(),
        }
    }

    fn is_valid(&self, shape: &Shape, cells: usize) -> bool {
        let rows_if = |has_column: bool| if has_column { self.len() } else { 0 };
        !self.cells.is_empty()
            && self.cells.iter().all(|&cell| (cell as usize) < cells)
            && shape
                .systems
                .checked_mul(shape.score_width)
                .and_then(|columns| columns.checked_mul(self.len()))
                == Some(self.scores.len())
            && self.weights.len() == rows_if(shape.has_weights || shape.has_frequencies)
            && self.frequencies.len() == rows_if(shape.has_frequencies)
            && self.weights.iter().all(|&weight| weight >= 0.0)
            && !self.frequencies.contains(&0)
            && !self.scores.iter().any(|score| score.is_nan())
    }
}

/// All that is known of some rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Counted {
    pub shape: Shape,
    pub names: Names,
    pub cells: Cells,
    pub blocks: Vec<Block>,
    /// The number of rows read, scored or not.
    pub rows: u64,
    /// The number of rows left out for a missing value.
    pub dropped: u64,
    /// The rows with a missing score, which count as wrong: the block, and the index in its scores.
    pub missing_scores: Vec<(usize, usize)>,
}

impl Counted {
    pub fn new(shape: Shape) -> Self {
        Self {
            cells: Cells::new(shape.predictions()),
            shape,
            names: Names::default(),
            blocks: Vec::new(),
            rows: 0,
            dropped: 0,
            missing_scores: Vec::new(),
        }
    }

    /// The number of items scored.
    pub fn count(&self) -> u64 {
        self.cells
            .counts
            .iter()
            .fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// Adds later rows. Nothing changes if they have another shape.
    pub fn merge(&mut self, later: Self, options: &Options) -> Result<()> {
        self.shape.check_same(&later.shape)?;
        let known_labels = self.names.labels.len();
        let recoding = self.names.merge(later.names, options);
        let mut key = vec![0; self.cells.width()];
        let mut cells = Vec::with_capacity(later.cells.len());
        for (theirs, (&count, &weight)) in later
            .cells
            .keys()
            .zip(later.cells.counts.iter().zip(&later.cells.weights))
        {
            key.copy_from_slice(theirs);
            key[TRUTH] = recoding.answers[key[TRUTH] as usize];
            key[GROUP] = recoding.groups[key[GROUP] as usize];
            key[CLUSTER] = recoding.clusters[key[CLUSTER] as usize];
            key[PREDICTED..]
                .iter_mut()
                .for_each(|code| *code = recoding.answers[*code as usize]);
            cells.push(self.cells.add(&key, count, weight));
        }
        let earlier = self.blocks.len();
        self.missing_scores.extend(
            later
                .missing_scores
                .iter()
                .map(|&(block, at)| (earlier + block, at)),
        );
        for mut block in later.blocks {
            block
                .cells
                .iter_mut()
                .for_each(|cell| *cell = cells[*cell as usize]);
            block
                .items
                .iter_mut()
                .for_each(|(number, _)| *number += self.rows);
            self.blocks.push(block);
        }
        self.rows = self.rows.saturating_add(later.rows);
        self.dropped = self.dropped.saturating_add(later.dropped);
        if self.names.labels.len() > FEW_LABELS
            && self.names.labels.len().ilog2() > known_labels.ilog2()
        {
            Seen::of(self, options).refuse_scores_as_labels(options)?;
        }
        self.check_labels(options)
    }

    pub fn check_labels(&self, options: &Options) -> Result<()> {
        if self.names.labels.len() > MOST_LABELS + 1 {
            Seen::of(self, options).refuse_scores_as_labels(options)?;
            return Err(Error::input(format!(
                "there are more than {MOST_LABELS} distinct labels, which is the limit; are these the columns of labels?"
            )));
        }
        Ok(())
    }

    pub fn is_valid(&self, options: &Options) -> bool {
        let shape = &self.shape;
        let answers = self.names.answers(options);
        let is_known = |key: &[u32]| {
            key[TRUTH] != MISSING
                && key[PREDICTED..]
                    .iter()
                    .chain([&key[TRUTH]])
                    .all(|&code| (code as usize) < answers)
                && (key[GROUP] as usize) < self.names.groups.len()
                && (key[CLUSTER] as usize) < self.names.clusters.len()
        };
        let names_fit = |names: &Vec<String>| names.is_empty() || names.len() == shape.score_width;
        let is_in_block = |&(block, at): &(usize, usize)| {
            self.blocks
                .get(block)
                .is_some_and(|block| at < block.scores.len())
        };
        self.names.is_valid(options)
            && options.check_against(shape).is_ok()
            && (shape.has_predictions || shape.score_width > 0)
            && shape.score_names.len()
                == if shape.score_width > 0 {
                    shape.systems
                } else {
                    0
                }
            && shape.score_names.iter().all(names_fit)
            && self.cells.is_valid(shape.predictions())
            && self.cells.keys().all(is_known)
            && self
                .blocks
                .iter()
                .all(|block| block.is_valid(shape, self.cells.len()))
            && self.missing_scores.iter().all(is_in_block)
            && (shape.score_width == 0 || self.counts_in_blocks() == self.cells.counts)
    }

    /// The number of items that the blocks hold of each cell.
    fn counts_in_blocks(&self) -> Vec<u64> {
        let mut counts = vec![0_u64; self.cells.len()];
        for block in &self.blocks {
            for (row, &cell) in block.cells.iter().enumerate() {
                counts[cell as usize] = counts[cell as usize].saturating_add(block.frequency(row));
            }
        }
        counts
    }
}
