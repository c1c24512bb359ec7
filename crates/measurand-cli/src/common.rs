//! The flags that every evaluating subcommand has, and the steps around its work.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use measurand::output::Outputs;
use measurand::progress::Progress;
use measurand::render::Format;
use measurand::{Error, Report, Result, Rows, Run, Statistics, Tally};

use crate::bar::Bar;
use crate::{DONE, REQUIREMENT_FAILED, complain};

/// How work is done, whether or not it ends in a report.
#[derive(Args)]
pub(crate) struct Work {
    /// Show no progress bar
    #[arg(short, long)]
    quiet: bool,
    /// The number of threads (default one a core)
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl Work {
    /// Does `work` in the thread pool, under a progress bar if a person is watching.
    pub(crate) fn run<T: Send>(
        &self,
        run: &mut Run,
        work: impl FnOnce(&Run) -> Result<T> + Send,
    ) -> Result<T> {
        run.threads = self.threads;
        let bar = (!self.quiet && io::stderr().is_terminal()).then(|| Arc::new(Bar::default()));
        if let Some(bar) = &bar {
            run.progress = Progress::new(bar.clone());
        }
        let run = &*run;
        let result = run.install(|| work(run));
        bar.inspect(|bar| bar.clear());
        result
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Common {
    /// How the report is written to standard output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Print only the score, a line a system
    #[arg(short = 'b', long, conflicts_with = "format")]
    score_only: bool,
    /// Show each formula with your numbers in it
    #[arg(long)]
    explain: bool,
    /// The systems' names, in order
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    names: Vec<String>,
    /// Write the report as one self-contained web page too
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write each item's scores: as CSV or TSV if FILE ends so, else as JSON Lines
    #[arg(long, value_name = "FILE")]
    items: Option<PathBuf>,
    /// Save the statistics, for `measurand merge` to add to other shards'
    #[arg(long, value_name = "FILE")]
    save_state: Option<PathBuf>,
    #[command(flatten)]
    work: Work,
    #[command(flatten)]
    statistics: Statistics,
}

impl Common {
    /// Gets a tally from `read`, reports on it, writes every output and returns the exit status.
    ///
    /// `outputs` knows every file and folder that `read` reads, so that none is overwritten.
    pub(crate) fn evaluate<T: Tally>(
        self,
        mut outputs: Outputs,
        read: impl FnOnce(&Run) -> Result<T> + Send,
    ) -> Result<u8> {
        let mut create = |path: Option<PathBuf>| path.map(|path| outputs.create(&path)).transpose();
        let (html, state) = (create(self.html)?, create(self.save_state)?);
        let mut run = Run {
            statistics: self.statistics,
            names: self.names,
            explain: self.explain,
            exhibits: html.is_some() || state.is_some(),
            sharded: state.is_some(),
            items: create(self.items)?.map(Rows::to_file),
            ..Run::default()
        };
        let (tally, report) = self.work.run(&mut run, |run| {
            let tally = read(run)?;
            let report = tally.report(run)?;
            Ok((tally, report))
        })?;

        // Each output is tried even if one fails, so that a full disk does not lose a long run's result.
        let text = if self.score_only {
            report.render_scores()
        } else {
            report.render(self.format)
        };
        let written = [
            state.map_or(Ok(()), |file| file.save(&tally.to_bytes()?)),
            run.items.map_or(Ok(()), |items| items.finish().map(drop)),
            html.map_or(Ok(()), |file| file.save(report.to_html().as_bytes())),
            print(text.as_bytes()),
        ];
        if self.score_only || self.format == Format::Csv {
            report
                .notes
                .iter()
                .for_each(|note| complain(&format!("note: {}", note.message)));
        }
        written.into_iter().collect::<Result<()>>()?;
        Ok(status(&report))
    }
}

fn status(report: &Report) -> u8 {
    for failed in report.requirements.iter().filter(|outcome| !outcome.holds) {
        complain(&format!(
            "{} fails {}: {}",
            failed.system, failed.requirement, failed.found
        ));
    }
    if report.passed() {
        DONE
    } else {
        REQUIREMENT_FAILED
    }
}

/// Writes to standard output. A reader that has had enough, like `head`, is no failure.
pub(crate) fn print(bytes: &[u8]) -> Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io(Path::new("standard output"), &error))
        }
        _ => Ok(()),
    }
}
