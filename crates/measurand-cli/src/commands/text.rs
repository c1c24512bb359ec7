//! `measurand text`, and a subcommand for each of its metrics.

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand};
use measurand::output::Outputs;
use measurand::text::{METRICS, Text, TextFiles, TextMetric, TextOptions};
use measurand::{Error, Result};

use crate::common::Common;

const NAME: &str = "text";
const ABOUT: &str = "Score generated text against references, with several metrics at once";
const EXAMPLES: &str = "\
Examples:
  measurand text -r ref.txt hyp.txt                      BLEU and chrF
  measurand text -r ref.txt old.txt new.txt -m bleu,ter  two systems, compared
  measurand text answers.jsonl -m exact_match,token_f1 --by topic
  measurand text -r ref.trn hyp.trn -m wer,cer --items errors.jsonl
  cat hyp.zh | measurand text -r ref.zh --lang en-zh -m bleu -b";

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    files: TextFiles,
    #[command(flatten)]
    options: TextOptions,
    #[command(flatten)]
    common: Common,
}

/// Any of these subcommands. It is written out, not derived, so that they follow the registry.
pub(crate) struct TextCommand(Box<Arguments>);

impl TextCommand {
    pub(crate) fn run(self) -> Result<u8> {
        let Arguments {
            files,
            options,
            common,
        } = *self.0;
        // sacrebleu takes `-m bleu chrf`.
        let mut absent = files.files.iter().filter(|file| !file.exists());
        if let Some(metric) = absent.find_map(|file| metric(file.to_str()?)) {
            return Err(Error::input(format!(
                "there is no file {:?}; join metrics with commas, as in `measurand text -m bleu,chrf`",
                metric.name
            )));
        }
        let inputs = [files.paths(), options.bertscore.paths()].concat();
        common.evaluate(Outputs::new(inputs), |run| {
            Text::from_files(options, &files, run)
        })
    }
}

fn metric(name: &str) -> Option<&'static TextMetric> {
    METRICS.iter().find(|metric| metric.name == name)
}

/// Adds the flags. A metric's own subcommand keeps the other metrics' flags out of its help.
fn with_flags(command: Command) -> Command {
    let command = Arguments::augment_args(command);
    let Some(TextMetric {
        name,
        family,
        about,
        ..
    }) = metric(command.get_name())
    else {
        return command.about(ABOUT).long_about(None).after_help(EXAMPLES);
    };
    let lang = if *name == "bertscore" {
        " --lang en"
    } else {
        ""
    };
    let examples = format!(
        "Examples:\n  measurand {name} -r ref.txt hyp.txt{lang}\n  \
         measurand {name} -r ref.txt old.txt new.txt{lang}\n  \
         measurand {name} --ref-text 'a cat sat down' --pred-text 'a cat sat up'{lang} --explain"
    );
    let is_foreign =
        |heading: &str| heading != *family && METRICS.iter().any(|other| other.family == heading);
    let command = command.mut_args(|flag| {
        let is_hidden =
            flag.get_id() == "metrics" || flag.get_help_heading().is_some_and(is_foreign);
        if is_hidden { flag.hide(true) } else { flag }
    });
    command.about(*about).long_about(None).after_help(examples)
}

impl Subcommand for TextCommand {
    fn augment_subcommands(command: Command) -> Command {
        let metrics = METRICS.iter().map(|metric| (metric.name, metric.about));
        // Deferred, so that starting up builds only the flags of the one that is run.
        let subcommand = |(name, about)| Command::new(name).about(about).defer(with_flags);
        command.subcommands([(NAME, ABOUT)].into_iter().chain(metrics).map(subcommand))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        name == NAME || metric(name).is_some()
    }
}

impl FromArgMatches for TextCommand {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (name, matches) = matches
            .subcommand()
            .ok_or(clap::Error::new(ErrorKind::MissingSubcommand))?;
        let mut arguments = Arguments::from_arg_matches(matches)?;
        if name != NAME {
            if arguments
                .options
                .metrics
                .iter()
                .any(|metric| metric != name)
            {
                let message = format!(
                    "`measurand {name}` computes that metric alone; --metrics belongs to `measurand text`"
                );
                return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
            }
            arguments.options.metrics = vec![name.to_owned()];
        }
        Ok(Self(Box::new(arguments)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|command| *self = command)
    }
}
