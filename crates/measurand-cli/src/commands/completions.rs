use clap::{Args, CommandFactory};
use clap_complete::Shell;
use measurand::Result;

use crate::common::print;
use crate::{Arguments, DONE};

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Example:\n  source <(measurand completions bash)")]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut Arguments::command(),
            "measurand",
            &mut script,
        );
        print(&script).map(|()| DONE)
    }
}
