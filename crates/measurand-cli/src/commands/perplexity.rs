//! `measurand perplexity`

use clap::Args;
use measurand::Result;
use measurand::output::Outputs;
use measurand::perplexity::{Perplexity, PerplexityFiles, PerplexityOptions};

use crate::common::Common;

const EXAMPLES: &str = "\
Examples:
  measurand perplexity test.txt --model gpt2
  measurand perplexity test.txt --model gpt2 --model distilgpt2
  measurand perplexity chats.jsonl --model gpt2 --prompt question --text answer
  measurand perplexity test.txt --train corpus.txt --order 5
  measurand perplexity --string 'we like tea' --model model.arpa --explain
  measurand perplexity responses.jsonl --logprobs choices";

/// Score how well language models predict a text
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct PerplexityCommand {
    #[command(flatten)]
    options: PerplexityOptions,
    #[command(flatten)]
    files: PerplexityFiles,
    #[command(flatten)]
    common: Common,
}

impl PerplexityCommand {
    pub(crate) fn run(self) -> Result<u8> {
        let outputs = Outputs::new(self.files.all_paths(&self.options));
        (self.common).evaluate(outputs, |run| {
            Perplexity::from_files(&self.files, self.options, run)
        })
    }
}
