//! Which columns of the tables hold what.

use measurand_input::{Batch, Inputs, Role, Slot, excerpt, names_from_paths};

use super::ClassificationFiles;
use crate::classification::{Answers, Data, Matrix, Options, System};
use crate::keys::KeySlots;
use crate::{Error, Result};

/// One column, or several with the names of their classes, if the file gives any.
struct Columns {
    slots: Vec<Slot>,
    names: Vec<String>,
    are_indicators: bool,
}

/// Some columns, and the name of the system that they would make.
type Candidate = (String, Columns);

impl Columns {
    fn new(inputs: &Inputs, slots: Vec<Slot>, are_indicators: bool) -> Self {
        let origins = slots.iter().map(|&slot| inputs.origin(slot));
        let names = origins
            .filter(|&(table, _)| inputs.tables()[table].has_header())
            .map(|(_, name)| name.to_owned())
            .collect();
        Self {
            slots,
            names,
            are_indicators,
        }
    }

    fn matrix(&self, batch: &Batch) -> Result<Matrix<'static>> {
        if let ([slot], false) = (&self.slots[..], self.are_indicators) {
            let matrix = Matrix::from(&batch[*slot]);
            return Ok(self
                .names
                .iter()
                .fold(matrix, |matrix, name| matrix.called(name)));
        }
        let mut matrix = Matrix::columns(
            self.slots
                .iter()
                .map(|&slot| (String::new(), batch[slot].clone())),
        )?;
        matrix.names.clone_from(&self.names);
        Ok(matrix)
    }

    fn answers(&self, batch: &Batch) -> Result<Answers<'static>> {
        Ok(if self.are_indicators {
            Answers::Indicators(self.matrix(batch)?)
        } else {
            Answers::Labels(batch[self.slots[0]].clone())
        })
    }
}

pub struct Layout {
    truth: Columns,
    predictions: Vec<Candidate>,
    scores: Vec<Candidate>,
    weight: Option<Slot>,
    frequency: Option<Slot>,
    keys: KeySlots,
}

impl Layout {
    pub fn choose(
        inputs: &mut Inputs,
        files: &ClassificationFiles,
        options: &Options,
    ) -> Result<Self> {
        let truth = truth(inputs, files, options)?;
        let (predictions, scores) = outputs(inputs, files, options, &truth)?;
        if !predictions.is_empty() && !scores.is_empty() && predictions.len() != scores.len() {
            return Err(Error::input(format!(
                "there are {} columns of predictions and scores for {}; give each system both, or only one kind",
                predictions.len(),
                crate::render::counted(scores.len() as u64, "system")
            )));
        }
        let mut column = |flag, name: &Option<String>| {
            name.as_ref()
                .map(|name| inputs.column(flag, name))
                .transpose()
        };
        let (weight, frequency) = (
            column("--weight", &files.weight)?,
            column("--frequency", &files.frequency)?,
        );
        Ok(Self {
            truth,
            predictions,
            scores,
            weight,
            frequency,
            keys: files.keys.choose(inputs)?,
        })
    }

    pub fn system_names(&self) -> Vec<String> {
        let systems = if self.predictions.is_empty() {
            &self.scores
        } else {
            &self.predictions
        };
        systems.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn data(&self, batch: &Batch) -> Result<Data<'static>> {
        let system = |at: usize| {
            Ok(System {
                name: String::new(),
                predictions: self
                    .predictions
                    .get(at)
                    .map(|(_, columns)| columns.answers(batch))
                    .transpose()?,
                scores: self
                    .scores
                    .get(at)
                    .map(|(_, columns)| columns.matrix(batch))
                    .transpose()?,
            })
        };
        Ok(Data {
            truth: self.truth.answers(batch)?,
            systems: (0..self.predictions.len().max(self.scores.len()))
                .map(system)
                .collect::<Result<_>>()?,
            weight: self.weight.map(|slot| batch[slot].clone()),
            frequency: self.frequency.map(|slot| batch[slot].clone()),
            keys: self.keys.of(batch),
        })
    }
}

fn truth(inputs: &mut Inputs, files: &ClassificationFiles, options: &Options) -> Result<Columns> {
    let find_all = |inputs: &mut Inputs, flag, names: &[&str]| {
        names
            .iter()
            .map(|name| inputs.find_in(0, flag, name))
            .collect::<Result<Vec<_>, _>>()
    };
    if let Some(names) = files
        .truth
        .as_ref()
        .filter(|names| options.multilabel && names.contains(','))
    {
        let slots = find_all(inputs, "--truth", &names.split(',').collect::<Vec<_>>())?;
        return Ok(Columns::new(inputs, slots, true));
    }
    let outputs = [&files.pred[..], &files.score].concat();
    let choose = |inputs: &mut Inputs| Ok(inputs.truth_beside(&outputs, files.truth.as_slice())?);
    let slots = match or_among_keys(inputs, files, choose) {
        Ok(slots) => return Ok(Columns::new(inputs, slots, false)),
        Err(error)
            if !options.multilabel || files.truth.is_some() || files.references.is_none() =>
        {
            return Err(error);
        }
        Err(_) if !options.labels.is_empty() => find_all(
            inputs,
            "--labels",
            &options
                .labels
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>(),
        )?,
        Err(_) => {
            let mut columns = inputs.unused(0);
            // Columns of scores usually have the very names of the truth's, which makes those look taken.
            let scored = files.class_scores.iter().flat_map(|names| names.split(','));
            columns.extend(scored.filter_map(|name| {
                inputs.tables()[0]
                    .names()
                    .iter()
                    .position(|ours| ours.eq_ignore_ascii_case(name))
            }));
            columns.sort_unstable();
            columns.dedup();
            columns
                .into_iter()
                .map(|column| inputs.select(0, column))
                .collect()
        }
    };
    Ok(Columns::new(inputs, slots, true))
}

/// Runs `choose`, and if that fails, lets it take a column of groups or clusters: `--by label`.
fn or_among_keys<T>(
    inputs: &mut Inputs,
    files: &ClassificationFiles,
    choose: impl Fn(&mut Inputs) -> Result<T>,
) -> Result<T> {
    let keys = Vec::from_iter(files.keys.names().cloned());
    choose(inputs).or_else(|error| inputs.guessing_among(&keys, choose).map_err(|_| error))
}

/// Each system's (predictions, scores).
fn outputs(
    inputs: &mut Inputs,
    files: &ClassificationFiles,
    options: &Options,
    truth: &Columns,
) -> Result<(Vec<Candidate>, Vec<Candidate>)> {
    let decides = options.threshold.is_some() || options.choose_threshold.is_some();
    let scores = if !files.class_scores.is_empty() {
        in_each_file(inputs, "--class-scores", &files.class_scores, false)?
    } else if !files.score.is_empty() || (decides || options.logits) && files.pred.is_empty() {
        by_role(inputs, &Role::SCORE, &files.score, true)?
    } else {
        Vec::new()
    };
    let is_one_a_file = scores.len() == inputs.tables().len() - inputs.reference_count();
    if !scores.is_empty() && files.pred.is_empty() {
        let may_have_predictions = is_one_a_file && !decides && !truth.are_indicators;
        let predictions = if may_have_predictions {
            by_role(inputs, &Role::PREDICTION, &[], false)?
        } else {
            Vec::new()
        };
        return Ok((predictions, scores));
    }
    if truth.are_indicators {
        return Ok((indicators(inputs, files, options, truth)?, scores));
    }
    let predictions = by_role(inputs, &Role::PREDICTION, &files.pred, false)?;
    if !predictions.is_empty() {
        // Beside predictions, a column called `score` is as often the confidence in them, so it is not guessed.
        return Ok((predictions, scores));
    }
    match by_role(inputs, &Role::SCORE, &[], false)? {
        scores if scores.is_empty() => {
            let hint = |error| {
                Error::input(format!(
                    "{error}; for scores, pass --score or --class-scores"
                ))
            };
            let choose = |inputs: &mut Inputs| by_role(inputs, &Role::PREDICTION, &[], true);
            Ok((or_among_keys(inputs, files, choose).map_err(hint)?, scores))
        }
        scores => Ok((Vec::new(), scores)),
    }
}

fn by_role(
    inputs: &mut Inputs,
    role: &Role,
    names: &[String],
    required: bool,
) -> Result<Vec<Candidate>> {
    let systems = if required {
        inputs.systems(role, names)?
    } else {
        inputs.find_systems(role, names)?
    };
    Ok(systems
        .into_iter()
        .map(|system| (system.name, Columns::new(inputs, vec![system.slot], false)))
        .collect())
}

/// Each file of output, with the name of its system.
fn output_files(inputs: &Inputs) -> Vec<(usize, String)> {
    let paths: Vec<&str> = inputs.tables()[inputs.reference_count()..]
        .iter()
        .map(|table| table.name())
        .collect();
    (inputs.reference_count()..)
        .zip(names_from_paths(&paths))
        .collect()
}

/// A system for each of `lists` of columns, written as `A,B,C`, in each file of output.
fn in_each_file(
    inputs: &mut Inputs,
    flag: &str,
    lists: &[String],
    are_indicators: bool,
) -> Result<Vec<Candidate>> {
    let files = output_files(inputs);
    let mut systems = Vec::new();
    for (table, file) in &files {
        for list in lists {
            let slots = list
                .split(',')
                .map(|name| inputs.find_in(*table, flag, name))
                .collect::<Result<_, _>>()?;
            let name = match (files.len(), lists.len()) {
                (_, 1) => file.clone(),
                (1, _) => list.clone(),
                _ => format!("{file}:{list}"),
            };
            systems.push((name, Columns::new(inputs, slots, are_indicators)));
        }
    }
    Ok(systems)
}

/// Each system's indicator columns, in the order of the truth's: as named, or by their headers.
fn indicators(
    inputs: &mut Inputs,
    files: &ClassificationFiles,
    options: &Options,
    truth: &Columns,
) -> Result<Vec<Candidate>> {
    let mut systems = in_each_file(inputs, "--pred", &files.pred, true)?;
    if files.pred.is_empty() && files.references.is_none() {
        return Err(Error::input(
            "name the predictions' indicator columns with --pred A,B,C, in the order of --truth",
        ));
    }
    for (table, name) in output_files(inputs)
        .into_iter()
        .filter(|_| files.pred.is_empty())
    {
        let hint = |error| {
            Error::from(error).context("the files' labels must be the same, or named with --labels")
        };
        let headers: Vec<String> = truth
            .slots
            .iter()
            .map(|&slot| inputs.origin(slot).1.to_owned())
            .collect();
        let slots = headers
            .iter()
            .map(|header| inputs.find_in(table, "--multilabel", header).map_err(hint))
            .collect::<Result<_>>()?;
        if let Some(&extra) = inputs
            .unused(table)
            .first()
            .filter(|_| options.labels.is_empty() && files.truth.is_none())
        {
            let table = &inputs.tables()[table];
            let column = excerpt(&table.names()[extra]);
            return Err(Error::input(format!(
                "{}: the truth has no column {column}; name the labels with --labels",
                table.name()
            )));
        }
        systems.push((name, Columns::new(inputs, slots, true)));
    }
    for (_, columns) in &mut systems {
        let has_same_names = columns.names.iter().all(|name| truth.names.contains(name));
        if !has_same_names || columns.names.is_empty() {
            columns.names = if columns.slots.len() == truth.slots.len() {
                truth.names.clone()
            } else {
                Vec::new()
            };
        }
    }
    Ok(systems)
}
