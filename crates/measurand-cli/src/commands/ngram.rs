//! `measurand ngram`

use std::path::{Path, PathBuf};

use clap::Args;
use measurand::output::Outputs;
use measurand::perplexity::NgramFiles;
use measurand::{Result, Run};

use crate::common::Work;
use crate::{DONE, complain};

const EXAMPLES: &str = "\
Examples:
  measurand ngram corpus.txt --order 5 --output model.arpa
  measurand ngram part*.txt.gz --output model.arpa.gz";

/// Estimate an n-gram model and write it as an ARPA file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct NgramCommand {
    /// Where the model goes, gzipped if FILE ends in .gz (default standard output)
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    work: Work,
    #[command(flatten)]
    corpus: NgramFiles,
}

impl NgramCommand {
    pub(crate) fn run(self) -> Result<u8> {
        let standard_input = PathBuf::from("-");
        let mut outputs = Outputs::new(self.corpus.files.iter().chain([&standard_input]));
        let path = self.output.filter(|path| path != "-");
        let file = path.map(|path| outputs.create(&path)).transpose()?;
        let note = self.work.run(&mut Run::default(), |run| {
            let model = self.corpus.estimate(run)?;
            match file {
                Some(file) => model.save(file, run)?,
                None => model.write(std::io::stdout(), Path::new("standard output"), run)?,
            }
            Ok(model.note())
        })?;
        note.inspect(|note| complain(&format!("note: {}", note.message)));
        Ok(DONE)
    }
}
