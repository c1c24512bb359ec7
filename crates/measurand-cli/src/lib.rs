//! The `measurand` command: arguments in, report out.

mod bar;
mod commands;
mod common;

use std::ffi::OsString;
use std::io::Write;

use clap::Parser;
use measurand::render::printable;

pub use bar::Bar;
use commands::Command;

const DONE: u8 = 0;
const REQUIREMENT_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  measurand classify predictions.csv
  measurand bleu -r ref.txt hyp.txt
  measurand bertscore -r ref.txt hyp.txt --lang en
  measurand perplexity test.txt --model gpt2

Exit status: 0 done, 1 a --require failed, 2 bad input or usage.";

/// Score a model's output: classification metrics, BLEU and its relatives, perplexity and BERTScore
#[derive(Parser)]
#[command(name = "measurand", bin_name = "measurand", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command line `arguments`, the program's name first, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command,
        Err(message) => {
            // With standard error closed, there is nowhere left to complain.
            let _ = message.print();
            return if message.use_stderr() {
                BAD_INPUT
            } else {
                DONE
            };
        }
    };
    command.run().unwrap_or_else(|error| {
        complain(&format!("error: {error}"));
        BAD_INPUT
    })
}

/// Writes to standard error. The message may quote the user's files, so it is made printable.
fn complain(message: &str) {
    for line in message.lines() {
        let _ = writeln!(std::io::stderr(), "{}", printable(line));
    }
}
