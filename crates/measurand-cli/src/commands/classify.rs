//! `measurand classify`.

use std::path::PathBuf;

use clap::Args;
use measurand::classification::{Classification, ClassificationFiles, Options};
use measurand::output::Outputs;
use measurand::{Result, Rows};

use crate::common::Common;

const EXAMPLES: &str = "\
Examples:
  measurand classify predictions.csv                    finds the columns by their names
  measurand classify -r gold.txt old.txt new.txt        two systems, compared
  measurand classify --counts tp=43,fp=7,fn=8,tn=33 --explain
  measurand classify test.csv --score risk --positive fraud --by region
  measurand classify test.csv --score p --choose-threshold 'recall>=0.9' --choose-on dev.csv
  measurand classify test.parquet --class-scores cat,dog,fox --logits --top-k 2
  measurand classify --multilabel tags.jsonl --truth gold --pred tags
  measurand classify --spans --strict output.conll";

/// Score predicted labels, scores, sets of labels or spans against the truth
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct ClassifyCommand {
    #[command(flatten)]
    files: ClassificationFiles,
    #[command(flatten)]
    options: Options,
    /// Write the ROC, precision-recall and calibration curves: as CSV or TSV if FILE ends so, else as JSON Lines
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    curves: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl ClassifyCommand {
    pub(crate) fn run(self) -> Result<u8> {
        let mut outputs = Outputs::new(self.files.paths());
        let curves = self.curves.map(|path| outputs.create(&path)).transpose()?;
        self.common.evaluate(outputs, |run| {
            let tally = Classification::from_files(self.options, &self.files, run)?;
            if let Some(curves) = curves.map(Rows::to_file) {
                tally.write_curves(&curves, run)?;
                curves.finish()?;
            }
            Ok(tally)
        })
    }
}
