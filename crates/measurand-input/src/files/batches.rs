//! The aligned rows of a run's files, in batches that are parsed and consumed in parallel.

use std::collections::VecDeque;
use std::ops::Index;
use std::sync::Arc;

use measurand_metrics::progress::{Progress, Unit};
use rayon::prelude::*;

use super::align::{ByPosition, Job, Join, Plan};
use super::bytes::FileInfo;
use super::table::Feed;
use crate::{Column, Error, Result};

/// Where a chosen column is in every [`Batch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub(crate) usize);

/// One or more rows of every chosen column, indexed by [`Slot`].
#[derive(Clone, Debug)]
pub struct Batch {
    pub(crate) columns: Vec<Column<'static>>,
    pub(crate) ids: Option<Column<'static>>,
}

impl Batch {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }

    /// Whether there are no rows, which a stream never gives.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each row's key, with `--id` or transcripts.
    pub fn ids(&self) -> Option<&Column<'static>> {
        self.ids.as_ref()
    }
}

impl Index<Slot> for Batch {
    type Output = Column<'static>;

    fn index(&self, slot: Slot) -> &Self::Output {
        &self.columns[slot.0]
    }
}

enum Alignment {
    Position(ByPosition),
    Key(Join),
}

/// A run's rows in order, as an iterator or through [`fold_parallel`](Self::fold_parallel).
///
/// Where batches end depends on the files alone, never on the number of threads. Input without
/// rows is an error.
pub struct Batches {
    alignment: Alignment,
    files: Vec<FileInfo>,
    progress: Progress,
    reported: u64,
    /// Batches that are parsed and not yet given out.
    ready: VecDeque<Batch>,
    /// Jobs that are cut from the files and not yet parsed.
    waiting: VecDeque<Job>,
    failure: Option<Error>,
}

impl Batches {
    pub(crate) fn new(feeds: Vec<Feed>, plan: Plan, progress: &Progress) -> Result<Self> {
        let files: Vec<_> = feeds.iter().map(|feed| feed.file.clone()).collect();
        progress.start(
            "reading",
            files.iter().map(|file| file.size).sum(),
            Unit::Bytes,
        );
        keep_freed_blocks();
        let alignment = match plan.keys.is_empty() {
            true => Alignment::Position(ByPosition::new(feeds, Arc::new(plan))),
            false => Alignment::Key(Join::new(feeds, Arc::new(plan), progress)?),
        };
        let (ready, waiting) = Default::default();
        let mut batches = Self {
            alignment,
            files,
            progress: progress.clone(),
            reported: 0,
            ready,
            waiting,
            failure: None,
        };
        if batches.peek(1)?.is_empty() {
            let last = batches.files.last().expect("a run has a file");
            return Err(last.error("the file has no rows to score"));
        }
        Ok(batches)
    }

    /// What was done with keys that some files lack, a sentence for each file.
    pub fn notes(&self) -> &[String] {
        match &self.alignment {
            Alignment::Key(join) => &join.notes,
            Alignment::Position(_) => &[],
        }
    }

    /// The next batches, as few as hold `rows` rows or as many as there are. They stay unread.
    pub fn peek(&mut self, rows: usize) -> Result<Vec<Batch>> {
        let (mut batches, mut seen) = (Vec::new(), 0);
        while seen < rows {
            if let Some(batch) = self.ready.get(batches.len()) {
                seen += batch.len();
                batches.push(batch.clone());
            } else if !self.parse(1) {
                return self.failure.take().map_or(Ok(batches), Err);
            }
        }
        Ok(batches)
    }

    /// Calls `map` on every batch, in parallel and on the thread that parsed it, and `fold` on the
    /// results in the order of the rows. The error returned is the first in that order.
    ///
    /// Both may use rayon themselves. A few batches a thread are in memory at any time.
    pub fn fold_parallel<T: Send, E: From<Error> + Send>(
        &mut self,
        map: impl Fn(Batch) -> Result<T, E> + Sync,
        mut fold: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let parsed = self
            .ready
            .drain(..)
            .map(Ok)
            .chain(self.failure.take().map(Err));
        let mut jobs: Vec<Job> = parsed
            .map(|batch| Box::new(std::iter::once(batch)) as Job)
            .collect();
        jobs.extend(self.waiting.drain(..));
        let progress = self.progress.clone();
        let run = |job: Job| {
            job.map(|batch| {
                progress.check().map_err(Error::from)?;
                map(batch?)
            })
        };
        let mut results: Vec<Result<T, E>> = Vec::new();
        let mut fold_all =
            |results: Vec<Result<T, E>>| results.into_iter().try_for_each(|result| fold(result?));
        loop {
            // One thread folds the last wave and cuts the next, and then helps with this one.
            let (next, mapped) = rayon::join(
                || fold_all(results).map(|()| self.next_jobs()),
                || {
                    jobs.into_par_iter()
                        .with_max_len(1)
                        .flat_map_iter(&run)
                        .collect()
                },
            );
            (jobs, results) = (next?, mapped);
            if jobs.is_empty() {
                return fold_all(results);
            }
        }
    }

    fn next_jobs(&mut self) -> Vec<Job> {
        let count = (8 * rayon::current_num_threads()).min(64);
        let jobs = match &mut self.alignment {
            Alignment::Position(files) => files.next_jobs(count),
            Alignment::Key(join) => join.next_jobs(count),
        };
        let consumed = self.files.iter().map(FileInfo::consumed).sum();
        match self
            .progress
            .advance(consumed - std::mem::replace(&mut self.reported, consumed))
        {
            Ok(()) => jobs,
            Err(cancelled) => vec![Box::new(std::iter::once(Err(cancelled.into())))],
        }
    }

    /// Parses up to `count` jobs into `ready`. False at the end and after a failure.
    fn parse(&mut self, count: usize) -> bool {
        if self.waiting.is_empty() && self.failure.is_none() {
            self.waiting = self.next_jobs().into();
        }
        if self.waiting.is_empty() || self.failure.is_some() {
            return false;
        }
        let jobs: Vec<_> = self
            .waiting
            .drain(..count.min(self.waiting.len()))
            .collect();
        let batches: Vec<_> = jobs.into_par_iter().flat_map_iter(|job| job).collect();
        self.failure = (batches.into_iter())
            .try_for_each(|batch| batch.map(|batch| self.ready.push_back(batch)))
            .err();
        true
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        while self.ready.is_empty() && self.parse(rayon::current_num_threads()) {}
        self.ready
            .pop_front()
            .map(Ok)
            .or_else(|| self.failure.take().map(Err))
    }
}

/// glibc hands freed memory back to the system above a threshold, and faulting it in again for each
/// block doubles the time of a large CSV file. Freeing one untouched allocation raises the threshold
/// to twice its size (mallopt(3), "dynamic mmap threshold").
fn keep_freed_blocks() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
}
