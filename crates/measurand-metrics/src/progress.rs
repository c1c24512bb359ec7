//! The handle through which a long call reports its progress and learns that it should stop.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// What a stage of work is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Bytes read or downloaded.
    Bytes,
    /// Rows, segments or documents.
    Items,
    /// A model's tokens.
    Tokens,
}

/// Shows progress, for example as a bar. It is called from worker threads.
pub trait Observer: Send + Sync {
    /// A stage begins and replaces the one before it.
    fn start(&self, stage: &str, total: Option<u64>, unit: Unit);
    /// The current stage has done `steps` more.
    fn advance(&self, steps: u64);
}

/// A cheaply cloned handle on one piece of work. The default shows nothing.
#[derive(Clone, Default)]
pub struct Progress {
    cancelled: Arc<AtomicBool>,
    observer: Option<Arc<dyn Observer>>,
}

impl Progress {
    /// A handle that reports to `observer`.
    pub fn new(observer: Arc<dyn Observer>) -> Self {
        Self {
            cancelled: Arc::default(),
            observer: Some(observer),
        }
    }

    /// A handle that is cancelled with this one but shows nothing, for work inside another stage.
    pub fn silent(&self) -> Self {
        Self {
            cancelled: Arc::clone(&self.cancelled),
            observer: None,
        }
    }

    /// A handle on part of the current stage, which moves by `steps` for every `per` of its own.
    pub fn scaled(&self, steps: u64, per: u64) -> Self {
        let scale = |outer| -> Arc<dyn Observer> {
            Arc::new(Scaled {
                outer,
                ratio: steps as f64 / per.max(1) as f64,
                done: AtomicU64::new(0),
            })
        };
        Self {
            cancelled: Arc::clone(&self.cancelled),
            observer: self.observer.clone().map(scale),
        }
    }

    /// Begins a stage of `total` steps, if that is known.
    pub fn start(&self, stage: &str, total: Option<u64>, unit: Unit) {
        if let Some(observer) = &self.observer {
            observer.start(stage, total, unit);
        }
    }

    /// Records `steps` more of the current stage, and fails if the work should stop.
    pub fn advance(&self, steps: u64) -> Result<(), Cancelled> {
        if let Some(observer) = &self.observer {
            observer.advance(steps);
        }
        self.check()
    }

    /// Fails if the work should stop. Long loops call this several times a second.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Cancelled);
        }
        Ok(())
    }

    /// Asks the work to stop.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}

struct Scaled {
    outer: Arc<dyn Observer>,
    ratio: f64,
    done: AtomicU64,
}

impl Observer for Scaled {
    fn start(&self, _: &str, _: Option<u64>, _: Unit) {}

    fn advance(&self, steps: u64) {
        let before = self.done.fetch_add(steps, Ordering::Relaxed);
        let scale = |done: u64| (done as f64 * self.ratio).round() as u64;
        self.outer.advance(scale(before + steps) - scale(before));
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}

/// The work was stopped through [`Progress::cancel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Cancelled {}
