//! The subcommands, a file each.

mod classify;
mod completions;
mod merge;
mod ngram;
mod perplexity;
mod text;

use clap::Subcommand;
use measurand::Result;

#[derive(Subcommand)]
pub(crate) enum Command {
    Classify(Box<classify::ClassifyCommand>),
    #[command(flatten)]
    Text(text::TextCommand),
    Perplexity(Box<perplexity::PerplexityCommand>),
    Ngram(Box<ngram::NgramCommand>),
    Merge(Box<merge::Merge>),
    Completions(completions::Completions),
}

impl Command {
    /// Does the work and returns the exit status.
    pub(crate) fn run(self) -> Result<u8> {
        match self {
            Self::Classify(command) => command.run(),
            Self::Text(command) => command.run(),
            Self::Perplexity(command) => command.run(),
            Self::Ngram(command) => command.run(),
            Self::Merge(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}
