//! Our own thread pool. Rayon's global one would hang in the child of a `fork`, which has no workers.

use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, ErrorKind, Result};

struct Shared {
    process: u32,
    threads: Option<usize>,
    pool: Arc<ThreadPool>,
}

static SHARED: Mutex<Option<Shared>> = Mutex::new(None);

/// A pool of `threads` workers, or of one a core, that is alive in this process.
pub(crate) fn pool(threads: Option<usize>) -> Result<Arc<ThreadPool>> {
    // Never wait: a thread that held the lock during a fork does not exist in the child.
    let Ok(mut shared) = SHARED.try_lock() else {
        return build(threads);
    };
    let process = std::process::id();
    match shared.as_ref() {
        Some(kept) if kept.process != process => {
            // Dropping it would signal workers that were left in the parent.
            std::mem::forget(shared.take());
        }
        Some(kept) if kept.threads == threads => return Ok(Arc::clone(&kept.pool)),
        _ => {}
    }
    let pool = build(threads)?;
    *shared = Some(Shared {
        process,
        threads,
        pool: Arc::clone(&pool),
    });
    Ok(pool)
}

fn build(threads: Option<usize>) -> Result<Arc<ThreadPool>> {
    ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(0))
        .thread_name(|index| format!("measurand-{index}"))
        .build()
        .map(Arc::new)
        .map_err(|error| Error::new(ErrorKind::Io, error).context("cannot start threads"))
}
