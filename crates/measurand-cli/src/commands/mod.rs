//! The subcommands, a file each.

mod completions;

use clap::Subcommand;
use measurand::Result;

#[derive(Subcommand)]
pub(crate) enum Command {
    // classify

    // text

    // perplexity
    Completions(completions::Completions),
}

impl Command {
    /// Does the work and returns the exit status.
    pub(crate) fn run(self) -> Result<u8> {
        match self {
            // classify

            // text

            // perplexity
            Self::Completions(command) => command.run(),
        }
    }
}
