//! Counts a stretch of rows, and keeps their scores.

use std::ops::Range;

use foldhash::HashMap;
use measurand_input::{Column, excerpt};
use measurand_metrics::classification::probability::softmax_odds;
use measurand_metrics::classification::summary::Answer;

use super::cells::{BAND, CLUSTER, Finder, GROUP, PREDICTED, TRUTH};
use super::encode::Encoder;
use super::numbers::{ABSENT, INCOMPLETE, Numbers};
use super::{Block, Counted, MISSING, Names, Shape, names};
use crate::classification::{Answers, Data, Matrix, Missing, Options};
use crate::{Error, Result};

/// The rows that are encoded at once, so that their codes stay in the first-level cache.
const CHUNK: usize = 1024;
/// The same for rows of indicators, which are many times as wide.
const INDICATOR_CHUNK: usize = 64;

/// The cell of a row that the options leave out.
const IGNORED: u32 = u32::MAX - 1;
/// The cell of a row that is left out for a missing value.
const DROPPED: u32 = u32::MAX - 2;

/// Counts `rows` of `data`. They are kept one by one if they have scores or are `for_items`.
pub fn read(
    data: &Data,
    rows: Range<usize>,
    shape: &Shape,
    options: &Options,
    for_items: bool,
) -> Result<Counted> {
    let mut counted = Counted {
        rows: rows.len() as u64,
        ..Counted::new(shape.clone())
    };
    let numbers = Numbers::read(data, rows.clone(), shape)?;
    let keeps_rows = for_items || shape.score_width > 0;
    let cells = Reader {
        data,
        options,
        rows: rows.clone(),
        numbers: &numbers,
        counted: &mut counted,
    }
    .count(keeps_rows)?;
    if keeps_rows {
        let item = |row: usize| {
            let id = data
                .keys
                .id
                .as_ref()
                .map(|ids| ids.text(row))
                .transpose()?
                .flatten();
            Ok(((row - rows.start) as u64 + 1, id.map(String::from)))
        };
        let items = rows
            .clone()
            .filter(|_| for_items)
            .map(item)
            .collect::<Result<_>>()?;
        keep(
            Block {
                cells,
                items,
                ..numbers.block
            },
            numbers.has_gaps,
            &mut counted,
            options,
        );
    }
    Ok(counted)
}

/// Adds the rows of `block` that are scored.
fn keep(mut block: Block, has_gaps: bool, counted: &mut Counted, options: &Options) {
    if block.cells.iter().fold(0, |all, cell| all | cell) >= DROPPED {
        let kept: Vec<_> = (0..)
            .zip(&block.cells)
            .filter(|&(_, &cell)| cell < DROPPED)
            .map(|(row, _)| (0, row))
            .collect();
        block = Block::gather(&[block], &kept);
    }
    let (rows, width) = (block.len(), counted.shape.score_width);
    if rows == 0 {
        return;
    }
    if has_gaps {
        for (at, score) in block
            .scores
            .iter_mut()
            .enumerate()
            .filter(|(_, score)| score.is_nan())
        {
            counted.missing_scores.push((0, at));
            *score = 0.0;
        }
    }
    if options.logits && width > 1 && !options.multilabel {
        block
            .scores
            .chunks_exact_mut(rows * width)
            .for_each(|columns| softmax_odds(columns, rows));
    }
    counted.blocks.push(block);
}

/// Encodes one column of answers.
enum AnswerEncoder<'c> {
    Labels(Encoder<'c>),
    /// With the label of each column.
    Indicators(&'c Matrix<'c>, Vec<String>),
}

impl<'c> AnswerEncoder<'c> {
    fn new(answers: &'c Answers<'c>, shape: &Shape, options: &Options) -> Self {
        match answers {
            Answers::Labels(column) => Self::Labels(Encoder::new(column)),
            Answers::Indicators(matrix) => {
                let names = if matrix.names.is_empty() {
                    &shape.indicators
                } else {
                    &matrix.names
                };
                Self::Indicators(matrix, names::of_columns(names, matrix.width, options))
            }
        }
    }

    fn encode(
        &mut self,
        rows: Range<usize>,
        codes: &mut Vec<u32>,
        names: &mut Names,
        options: &Options,
    ) -> Result<()> {
        let (matrix, labels) = match self {
            Self::Labels(encoder) => {
                return encoder.encode(rows, codes, |column, row| {
                    names.answer(column, row, options)
                });
            }
            Self::Indicators(matrix, labels) => (matrix, labels),
        };
        let labels = Vec::from_iter(labels.iter().map(|label| names.column_label(label)));
        codes.clear();
        rows.clone().step_by(INDICATOR_CHUNK).try_for_each(|start| {
            let rows = start..rows.end.min(start + INDICATOR_CHUNK);
            encode_indicators(matrix, &labels, rows, codes, names)
        })
    }
}

/// Appends the code of each row's list of the `labels` whose columns hold 1.
fn encode_indicators(
    matrix: &Matrix,
    labels: &[u32],
    rows: Range<usize>,
    codes: &mut Vec<u32>,
    names: &mut Names,
) -> Result<()> {
    let mut values = Vec::new();
    matrix.read(rows.clone(), &mut values)?;
    let is_indicator = |value: &f64| (*value == 0.0) | (*value == 1.0) | value.is_nan();
    // Unlike the search, the first test vectorizes.
    if !values
        .iter()
        .fold(true, |all, value| all & is_indicator(value))
        && let Some(at) = values.iter().position(|value| !is_indicator(value))
    {
        let problem = format!(
            "expected 0 or 1, found {}; columns of scores go under --class-scores",
            values[at]
        );
        return Err(matrix.error(rows.start + at % rows.len(), at / rows.len(), &problem));
    }
    // Each row has room for every label, so that keeping one takes no branch.
    let (mut lists, mut lengths) = (vec![0; values.len()], vec![0; rows.len()]);
    for (column, &label) in values.chunks_exact(rows.len()).zip(labels) {
        let lists = lists.chunks_exact_mut(labels.len()).zip(&mut lengths);
        for ((list, length), &value) in lists.zip(column) {
            list[*length] = if value.is_nan() { MISSING } else { label };
            *length += usize::from(value != 0.0);
        }
    }
    let lists = lists.chunks_exact(labels.len()).zip(lengths);
    codes.extend(lists.map(|(list, length)| names.add_list(&list[..length])));
    Ok(())
}

struct Reader<'a> {
    data: &'a Data<'a>,
    options: &'a Options,
    rows: Range<usize>,
    numbers: &'a Numbers,
    counted: &'a mut Counted,
}

impl Reader<'_> {
    /// Counts the rows, and returns each one's cell if `keeps_rows`.
    fn count(&mut self, keeps_rows: bool) -> Result<Vec<u32>> {
        let Self { data, options, .. } = *self;
        let predictions =
            (PREDICTED..).zip(data.systems.iter().flat_map(|system| &system.predictions));
        let answers = [(TRUTH, &data.truth)].into_iter().chain(predictions);
        let mut answers: Vec<_> = answers
            .map(|(place, answers)| {
                (
                    place,
                    AnswerEncoder::new(answers, &self.counted.shape, options),
                )
            })
            .collect();
        let mut groups = Groups {
            encoders: data.keys.by.iter().map(Encoder::new).collect(),
            crossed: HashMap::default(),
        };
        let mut clusters = data.keys.cluster.as_ref().map(Encoder::new);

        let mut finder = Finder::new(self.rows.len());
        let mut columns = vec![Vec::new(); self.counted.cells.width()];
        let mut cells = Vec::with_capacity(if keeps_rows { self.rows.len() } else { 0 });
        for start in self.rows.clone().step_by(CHUNK) {
            let rows = start..self.rows.end.min(start + CHUNK);
            let (offset, names) = (start - self.rows.start, &mut self.counted.names);
            for (place, encoder) in &mut answers {
                encoder.encode(rows.clone(), &mut columns[*place], names, options)?;
            }
            groups.encode(rows.clone(), &mut columns[GROUP], names)?;
            if let Some(encoder) = &mut clusters {
                encoder.encode(rows.clone(), &mut columns[CLUSTER], |column, row| {
                    names.cluster(column, row)
                })?;
            }
            columns[BAND].clear();
            columns[BAND].extend(self.numbers.bands.iter().skip(offset).take(rows.len()));

            let first = if keeps_rows { offset } else { 0 };
            cells.resize(first + rows.len(), 0);
            finder.find_all(&columns, &mut cells[first..], |row, key| {
                self.cell(start + row, key)
            })?;
            self.add(&cells[first..], offset);
        }
        Ok(cells)
    }

    fn add(&mut self, cells: &[u32], offset: usize) {
        let block = &self.numbers.block;
        self.counted.cells.add_rows(
            cells,
            block.weights.get(offset..).unwrap_or_default(),
            block.frequencies.get(offset..).unwrap_or_default(),
        );
        if self.options.missing == Some(Missing::Drop) {
            self.counted.dropped += cells.iter().filter(|&&cell| cell == DROPPED).count() as u64;
        }
    }

    /// The cell of the first row that has `key`, or why the row is not scored.
    #[inline]
    fn cell(&mut self, row: usize, key: &[u32]) -> Result<u32> {
        let (options, names) = (self.options, &self.counted.names);
        let is_ignored = options.answer() == Answer::Label
            && key[TRUTH] != MISSING
            && options.ignores(&names.labels[key[TRUTH] as usize]);
        if is_ignored || key[BAND] == ABSENT {
            return Ok(IGNORED);
        }
        let lacks_cluster = self.data.keys.cluster.is_some() && key[CLUSTER] == MISSING;
        if key[TRUTH] == MISSING
            || key[BAND] == INCOMPLETE
            || lacks_cluster
            || key[PREDICTED..].contains(&MISSING)
        {
            if options.missing == Some(Missing::Drop) {
                return Ok(DROPPED);
            }
            self.refuse_missing(row, key)?;
        }
        if options.spans {
            self.check_sentence(row, key)?;
        }
        Ok(self.counted.cells.find(key))
    }

    fn check_sentence(&self, row: usize, key: &[u32]) -> Result<()> {
        let tags = |code: u32| self.counted.names.lists[code as usize].len();
        let predictions = self
            .data
            .systems
            .iter()
            .flat_map(|system| &system.predictions)
            .zip(&key[PREDICTED..]);
        for (answers, &code) in predictions {
            if code != MISSING && tags(code) != tags(key[TRUTH]) {
                let problem = format!(
                    "the sentence has {} predicted tags and {} true ones",
                    tags(code),
                    tags(key[TRUTH])
                );
                return Err(answers.column().error(row, problem).into());
            }
        }
        Ok(())
    }

    /// Fails on a row's missing value, unless it is a system's and `--missing wrong` was given.
    #[cold]
    fn refuse_missing(&self, row: usize, key: &[u32]) -> Result<()> {
        const DROP: &str = "--missing drop leaves such rows out";
        const EITHER: &str =
            "--missing wrong counts such rows as mistakes, and --missing drop leaves them out";
        let data = self.data;
        if key[TRUTH] == MISSING {
            return Err(missing(data.truth.column(), row, "true label", DROP));
        }
        for (column, what) in [(&data.weight, "weight"), (&data.frequency, "frequency")] {
            if let Some(column) = column
                .as_ref()
                .filter(|column| matches!(column.number(row), Ok(None)))
            {
                return Err(column
                    .error(row, format!("the {what} is missing; {DROP}"))
                    .into());
            }
        }
        if let Some(column) = data
            .keys
            .cluster
            .as_ref()
            .filter(|_| key[CLUSTER] == MISSING)
        {
            return Err(missing(column, row, "cluster", DROP));
        }
        if self.options.missing == Some(Missing::Wrong) {
            return Ok(());
        }
        let mut predictions = data
            .systems
            .iter()
            .flat_map(|system| &system.predictions)
            .zip(&key[PREDICTED..]);
        if let Some((answers, _)) = predictions.find(|&(_, &code)| code == MISSING) {
            return Err(missing(answers.column(), row, "prediction", EITHER));
        }
        let width = self.counted.shape.score_width;
        let mut scores = self
            .numbers
            .block
            .scores
            .iter()
            .skip(row - self.rows.start)
            .step_by(self.rows.len());
        let at = scores.position(|score| score.is_nan());
        match at.and_then(|at| Some((data.systems[at / width].scores.as_ref()?, at % width))) {
            Some((matrix, column)) => {
                Err(matrix.error(row, column, &format!("the score is missing; {EITHER}")))
            }
            None => Ok(()),
        }
    }
}

fn missing(column: &Column, row: usize, what: &str, remedy: &str) -> Error {
    let written = column
        .text(row)
        .ok()
        .flatten()
        .filter(|text| !text.trim().is_empty() && column.is_missing(row));
    let class = written.map(|text| {
        format!(
            "; if {} is a class, list every class with --labels",
            excerpt(&text)
        )
    });
    column
        .error(
            row,
            format!(
                "the {what} is missing; {remedy}{}",
                class.unwrap_or_default()
            ),
        )
        .into()
}

/// Encodes the columns of `--by` as one.
struct Groups<'c> {
    encoders: Vec<Encoder<'c>>,
    crossed: HashMap<[u32; 2], u32>,
}

impl Groups<'_> {
    fn encode(
        &mut self,
        rows: Range<usize>,
        groups: &mut Vec<u32>,
        names: &mut Names,
    ) -> Result<()> {
        let Some((first, others)) = self.encoders.split_first_mut() else {
            return Ok(());
        };
        first.encode(rows.clone(), groups, |column, row| names.group(column, row))?;
        let mut codes = Vec::new();
        for encoder in others {
            encoder.encode(rows.clone(), &mut codes, |column, row| {
                names.group(column, row)
            })?;
            for (group, &code) in groups.iter_mut().zip(&codes) {
                *group = *self
                    .crossed
                    .entry([*group, code])
                    .or_insert_with_key(|&pair| names.crossed(pair));
            }
        }
        Ok(())
    }
}
