//! `measurand merge`.

use std::path::PathBuf;

use clap::Args;
use measurand::classification::Classification;
use measurand::output::Outputs;
use measurand::perplexity::Perplexity;
use measurand::report::Task;
use measurand::text::Text;
use measurand::{Result, Shards};

use crate::common::Common;

const EXAMPLES: &str = "\
Example:
  measurand bleu -r ref1.txt hyp1.txt --save-state 1.state
  measurand bleu -r ref2.txt hyp2.txt --save-state 2.state
  measurand merge 1.state 2.state";

/// Report on shards that were scored apart, as on one run
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Merge {
    /// The files that --save-state wrote
    #[arg(required = true, value_name = "STATE")]
    states: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl Merge {
    pub(crate) fn run(self) -> Result<u8> {
        let Self { states, common } = self;
        let (outputs, shards) = (Outputs::new(&states), Shards::open(&states)?);
        match shards.task() {
            Task::Classify => common.evaluate(outputs, |run| shards.merge::<Classification>(run)),
            Task::Text => common.evaluate(outputs, |run| shards.merge::<Text>(run)),
            Task::Perplexity => common.evaluate(outputs, |run| shards.merge::<Perplexity>(run)),
        }
    }
}
