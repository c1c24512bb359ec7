//! Running the library without the GIL, while Ctrl-C still works.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use measurand::progress::Progress;
use measurand::{Result, Rows, Run, Statistics};
use measurand_cli::Bar;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{exception, guard};

/// Work on fewer cells and bytes than this ends before anyone could interrupt it.
pub const SMALL: usize = 1 << 14;
/// The size of work that reads files or runs a model.
pub const LARGE: usize = usize::MAX;
/// How often Python's signal handlers get their turn.
const PATIENCE: Duration = Duration::from_millis(50);

/// The keywords of any call that works.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub threads: Option<usize>,
    quiet: bool,
}

/// The keywords that every task shares.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    intervals: Option<bool>,
    #[serde(flatten)]
    statistics: Statistics,
    names: Vec<String>,
    explain: bool,
    pub items: bool,
    pub curves: bool,
    #[serde(flatten)]
    pub work: Work,
}

impl Settings {
    /// A run that gathers exhibits and, if asked, items.
    pub fn run(&self) -> Run {
        let mut statistics = self.statistics.clone();
        statistics.no_intervals |= self.intervals == Some(false);
        Run {
            statistics,
            names: self.names.clone(),
            explain: self.explain,
            exhibits: true,
            items: self.items.then(Rows::in_memory),
            threads: self.work.threads,
            ..Run::default()
        }
    }

    /// The size of a report on data of `size`. Resampling makes much work of little data.
    pub fn report_size(&self, size: usize) -> usize {
        let resamples = self.intervals != Some(false) && !self.statistics.no_intervals;
        if resamples { LARGE } else { size }
    }
}

impl Work {
    /// Does `job`, on `size` cells and bytes, without the GIL.
    pub fn run<T: Send>(
        self,
        py: Python,
        size: usize,
        mut run: Run,
        job: impl FnOnce(Run) -> Result<T> + Send,
    ) -> PyResult<T> {
        run.threads = self.threads;
        let job = |run| guard(|| job(run).map_err(exception));
        if size < SMALL {
            return py.detach(|| job(run));
        }
        let bar = (!self.quiet && io::stderr().is_terminal()).then(|| Arc::new(Bar::default()));
        if let Some(bar) = &bar {
            run.progress = Progress::new(bar.clone());
        }
        let result = interruptibly(py, &run.progress.clone(), || job(run));
        bar.inspect(|bar| bar.clear());
        result
    }
}

/// Does `job` in another thread, since only this one can run Python's signal handlers.
fn interruptibly<T: Send>(
    py: Python,
    progress: &Progress,
    job: impl FnOnce() -> PyResult<T> + Send,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, move || drop(sender.send(job())))?;
        let mut interruption = None;
        loop {
            let receiver = &mut receiver;
            match py.detach(move || receiver.recv_timeout(PATIENCE)) {
                Ok(result) => return interruption.map_or(result, Err),
                Err(RecvTimeoutError::Disconnected) => unreachable!("the job's panics are caught"),
                Err(RecvTimeoutError::Timeout) => {}
            }
            // The job borrows from its caller, so it must end before the exception is raised.
            if let Err(raised) = py.check_signals() {
                interruption = Some(raised);
                progress.cancel();
            }
        }
    })
}
