//! The score of unrelated sentences, by which `--rescale` spreads scores out.

use std::path::Path;

use measurand_models::bertscore::{Score, published};

use super::options::BertScoreOptions;
use crate::{Error, Result, Run};

/// A baseline, and its name in the signature.
pub(super) struct Baseline {
    pub score: Score,
    pub name: String,
}

impl Baseline {
    /// The one that `options` ask for, if any: from the user's table, or else bert_score's.
    pub fn choose(
        options: &BertScoreOptions,
        language: Option<&str>,
        layer: usize,
        run: &Run,
    ) -> Result<Option<Self>> {
        if let Some(path) = &options.rescale_baseline {
            let score = run.install(|| read(path, layer))?;
            let name = format!("{},{},{}", score.precision, score.recall, score.f1);
            return Ok(Some(Self { score, name }));
        }
        if !options.rescale {
            return Ok(None);
        }
        let model = options.model_name(language)?;
        let found = language.and_then(|language| {
            let score = published::baseline(model, language, layer)?;
            let name = language.into();
            Some(Self { score, name })
        });
        found.map(Some).ok_or_else(|| unpublished(model, language))
    }
}

fn unpublished(model: &str, language: Option<&str>) -> Error {
    let known = published::baseline_languages(model).join(", ");
    let problem = match language {
        _ if known.is_empty() => format!("bert_score has no baseline for {model}; give"),
        None => format!("the baseline depends on the language; give --lang ({known}) or"),
        Some(language) => {
            format!("bert_score has baselines for {model} in {known}, not in {language}; give")
        }
    };
    Error::input(format!(
        "--rescale: {problem} a table of your own with --rescale-baseline"
    ))
}

/// The row for `layer` in a table like bert_score's own.
#[cfg(feature = "files")]
fn read(path: &Path, layer: usize) -> Result<Score> {
    use measurand_input::{Content, InputOptions, Inputs};

    const COLUMNS: [&str; 4] = ["LAYER", "P", "R", "F"];
    let options = InputOptions::default();
    let mut inputs = Inputs::open(&[""; 0], &[path], &options, Content::Labels, &COLUMNS)?;
    let [layers, precision, recall, f1] = COLUMNS.map(|name| {
        inputs.column("--rescale-baseline", name).map_err(|_| {
            let problem = "--rescale-baseline needs a table with the columns LAYER,P,R,F";
            Error::input(problem).context(path.display())
        })
    });
    let [layers, precision, recall, f1] = [layers?, precision?, recall?, f1?];

    let mut found = None;
    for batch in inputs.stream(&Default::default())? {
        let batch = batch?;
        for row in 0..batch.len() {
            if batch[layers].number(row)? != Some(layer as f64) {
                continue;
            }
            let figure = |slot| {
                let column: &measurand_input::Column = &batch[slot];
                let figure = column.number(row)?.filter(|b| (-1.0..1.0).contains(b));
                figure.ok_or_else(|| column.error(row, "a baseline must be from -1 to below 1"))
            };
            let score = Score {
                precision: figure(precision)?,
                recall: figure(recall)?,
                f1: figure(f1)?,
            };
            if found.replace(score).is_some() {
                let problem = format!("a second row for layer {layer}");
                return Err(batch[layers].error(row, problem).into());
            }
        }
    }
    found.ok_or_else(|| Error::input(format!("no row for layer {layer}")).context(path.display()))
}

#[cfg(not(feature = "files"))]
fn read(_: &Path, _: usize) -> Result<Score> {
    Err(Error::input(
        "--rescale-baseline needs the Cargo feature `files`",
    ))
}
