//! Runs metrics over a batch, on all cores.

use std::cell::Cell;

use rayon::prelude::*;

use super::batch::Batch;
use super::metric::{Failure, Metric, Workspace};
use crate::progress::Progress;

/// The longest text of any metric.
const MOST_BYTES: usize = 1 << 26;
/// The text that makes one task: some tens of microseconds of the fastest metric.
const TASK_BYTES: usize = 1 << 14;
/// A workspace that has held more text than this is not kept.
const KEPT_BYTES: usize = 1 << 20;

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

/// Whether [`measure`] does this batch on the calling thread, so that it needs no thread pool.
pub fn is_quick(batch: &Batch) -> bool {
    bytes(batch.texts()) <= TASK_BYTES
}

fn bytes(texts: &[&str]) -> usize {
    texts.iter().map(|text| text.len() + 1).sum()
}

/// Fills `rows`, which has a row of equal width for each segment and, within it, each system.
///
/// Each metric comes with the column at which its statistics start. A failure comes with the index
/// of the first segment that failed.
pub fn measure(
    metrics: &[(usize, &dyn Metric)],
    batch: &Batch,
    rows: &mut [f64],
    progress: &Progress,
) -> Result<(), (usize, Failure)> {
    if batch.is_empty() {
        return Ok(());
    }
    let width = rows.len() / batch.len();
    let task = |first: usize, rows: &mut [f64]| {
        let mut work = WORKSPACE
            .take()
            .unwrap_or_else(|| Box::new(Workspace::new(progress)));
        work.progress = progress.silent();
        let mut most_bytes = 0;
        for (segment, rows) in (first..).zip(rows.chunks_exact_mut(width)) {
            let texts = [batch.references(segment), batch.hypotheses(segment)];
            most_bytes = most_bytes.max(bytes(texts[0]) + bytes(texts[1]));
            measure_segment(metrics, texts, rows, &mut work).map_err(|cause| (segment, cause))?;
        }
        WORKSPACE.set(Some(work).filter(|_| most_bytes <= KEPT_BYTES));
        Ok(())
    };
    let tasks = bytes(batch.texts()).div_ceil(TASK_BYTES);
    if tasks == 1 {
        return task(0, rows);
    }
    let segments = batch.len().div_ceil(tasks);
    let parts = rows
        .par_chunks_mut(segments * width)
        .with_max_len(1)
        .enumerate();
    let results: Vec<_> = parts
        .map(|(index, rows)| task(index * segments, rows))
        .collect();
    results.into_iter().collect()
}

fn measure_segment(
    metrics: &[(usize, &dyn Metric)],
    [references, hypotheses]: [&[&str]; 2],
    rows: &mut [f64],
    work: &mut Workspace,
) -> Result<(), Failure> {
    work.progress.check()?;
    for text in references.iter().chain(hypotheses) {
        Failure::unless_within("text metrics", "bytes", text.len(), MOST_BYTES)?;
    }
    let width = rows.len() / hypotheses.len();
    for &(column, metric) in metrics {
        metric.prepare(references, work);
        for (system, hypothesis) in hypotheses.iter().enumerate() {
            let row = &mut rows[system * width + column..][..metric.width()];
            metric.compare(references, hypothesis, work, row)?;
        }
    }
    Ok(())
}
