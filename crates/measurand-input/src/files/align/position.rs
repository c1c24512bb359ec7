//! Files read side by side, row for row.

use std::collections::VecDeque;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Job, Plan};
use crate::files::Content;
use crate::files::format::{Block, Part};
use crate::files::table::Feed;
use crate::{Error, Result};

pub(crate) struct ByPosition {
    files: Vec<Queue>,
    plan: Arc<Plan>,
}

/// A file's parts that are parsed and wait for those of the other files.
struct Queue {
    feed: Feed,
    parts: VecDeque<Result<Part>>,
    ended: bool,
    rows: u64,
}

impl Queue {
    /// Parses until `count` parts wait, or the file ends.
    fn fill(&mut self, count: usize) {
        while !self.ended && self.parts.len() < count {
            // A block of Parquet holds many parts, so few are taken at a time.
            let wanted = (count - self.parts.len()).min(rayon::current_num_threads());
            let blocks = self.feed.next_blocks(wanted);
            self.ended = blocks.len() < wanted;
            self.parts.extend(
                blocks
                    .into_par_iter()
                    .flat_map_iter(|block| block)
                    .collect::<Vec<_>>(),
            );
        }
    }

    /// The number of rows in the first part, if there is one.
    fn ready(&mut self) -> Result<Option<usize>> {
        let Some(part) = self.parts.pop_front().transpose()? else {
            return Ok(None);
        };
        let rows = part[0].len();
        self.parts.push_front(Ok(part));
        Ok(Some(rows))
    }

    fn take(&mut self, rows: usize) -> Result<Part> {
        let part = self.parts.pop_front().expect("a part is ready")?;
        self.rows += rows as u64;
        let length = part[0].len();
        if rows < length {
            self.parts.push_front(Ok(part
                .iter()
                .map(|column| column.slice(rows..length))
                .collect()));
        }
        Ok(part.iter().map(|column| column.slice(0..rows)).collect())
    }

    /// Reads to the end, and says whether the rows that were left are all blank.
    fn drain(&mut self) -> Result<bool> {
        let mut blank = true;
        self.fill(1);
        while let Some(rows) = self.ready()? {
            let part = self.take(rows)?;
            blank = blank
                && (0..rows)
                    .all(|row| part.iter().all(|column| super::key(column, row).is_empty()));
            self.fill(rayon::current_num_threads());
        }
        Ok(blank)
    }
}

impl ByPosition {
    pub fn new(feeds: Vec<Feed>, plan: Arc<Plan>) -> Self {
        let queue = |feed| Queue {
            feed,
            parts: VecDeque::new(),
            ended: false,
            rows: 0,
        };
        Self {
            files: feeds.into_iter().map(queue).collect(),
            plan,
        }
    }

    /// About `count` jobs; none at the end.
    pub fn next_jobs(&mut self, count: usize) -> Vec<Job> {
        if let [only] = &mut self.files[..] {
            // With nothing to align, a block is parsed by the thread that scores it.
            let job = |block: Block| -> Job {
                let plan = Arc::clone(&self.plan);
                Box::new(block.map(move |part| plan.batch(&[part?])))
            };
            return only.feed.next_blocks(count).into_iter().map(job).collect();
        }
        let each = count.div_ceil(self.files.len().max(1)).max(4);
        self.files.par_iter_mut().for_each(|file| file.fill(each));
        let mut jobs: Vec<Job> = Vec::new();
        loop {
            let plan = Arc::clone(&self.plan);
            match self.next_parts() {
                Ok(Some(parts)) => {
                    jobs.push(Box::new(std::iter::once_with(move || plan.batch(&parts))))
                }
                Ok(None) => return jobs,
                // Scoring the rows before it, perhaps with a model, would only delay the error.
                Err(error) => {
                    self.files.clear();
                    return vec![Box::new(std::iter::once(Err(error)))];
                }
            }
        }
    }

    /// As many rows of every file as their first parts allow; `None` if a file must be read on.
    fn next_parts(&mut self) -> Result<Option<Vec<Part>>> {
        if self
            .files
            .iter()
            .any(|file| file.parts.is_empty() && !file.ended)
        {
            return Ok(None);
        }
        let ready: Vec<_> = self
            .files
            .iter_mut()
            .map(Queue::ready)
            .collect::<Result<_>>()?;
        if ready.iter().all(Option::is_none) {
            return Ok(None);
        }
        match ready.into_iter().min().flatten() {
            Some(rows) => self
                .files
                .iter_mut()
                .map(|file| file.take(rows))
                .collect::<Result<_>>()
                .map(Some),
            None => Err(self.unequal_lengths()?),
        }
    }

    /// The error that gives each file's length, and the likeliest cause.
    fn unequal_lengths(&mut self) -> Result<Error> {
        let matched = self.files[0].rows;
        let (mut counts, mut hint) = (Vec::new(), String::new());
        for file in &mut self.files {
            let is_blank = file.drain()?;
            let (name, rows, extra) = (&file.feed.file.name, file.rows, file.rows - matched);
            let unit = if file.feed.is_lines { "line" } else { "row" };
            let plural = if rows == 1 { "" } else { "s" };
            counts.push(format!("{name} has {rows} {unit}{plural}"));
            if extra > 0 && is_blank {
                hint = format!(
                    "; {name} ends in {extra} blank {unit}(s), which count as items, so remove them if they are none"
                );
            } else if extra == 1 && file.feed.is_lines && self.plan.content != Content::Sentences {
                hint = format!("; if the first line of {name} is a header, remove it");
            }
        }
        if hint.is_empty() && !self.plan.unjoined.is_empty() {
            hint = "; pass --id to match rows by key".to_owned();
        }
        Ok(Error::Usage(format!(
            "the files differ in length: {}{hint}",
            counts.join(", ")
        )))
    }
}
