//! The progress bar, drawn on standard error once a run has proved slow.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use measurand::progress::{Observer, Unit};
use measurand::render::printable;

/// A quicker run should not flash a bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// A progress bar for a terminal.
pub struct Bar {
    began: Instant,
    stage: Mutex<ProgressBar>,
}

impl Default for Bar {
    fn default() -> Self {
        Self {
            began: Instant::now(),
            stage: Mutex::new(ProgressBar::hidden()),
        }
    }
}

impl Bar {
    fn stage(&self) -> MutexGuard<'_, ProgressBar> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the bar off the screen.
    pub fn clear(&self) {
        self.stage().finish_and_clear();
    }
}

impl Observer for Bar {
    fn start(&self, stage: &str, total: Option<u64>, unit: Unit) {
        let (done, whole) = match unit {
            Unit::Bytes => ("{bytes}", "{total_bytes}"),
            Unit::Items => ("{human_pos}", "{human_len}"),
            Unit::Tokens => ("{human_pos} tokens", "{human_len}"),
        };
        let template = match total {
            Some(_) => format!("{{msg}} {{wide_bar}} {done} of {whole}, {{eta}} left"),
            None => format!("{{msg}} {{spinner}} {done}, {{elapsed}} so far"),
        };
        let style = ProgressStyle::with_template(&template)
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        self.clear();
        *self.stage() = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
            .with_style(style)
            .with_message(printable(stage).into_owned());
        self.advance(0);
    }

    fn advance(&self, steps: u64) {
        let stage = self.stage();
        if stage.is_hidden() && self.began.elapsed() > PATIENCE {
            stage.set_draw_target(ProgressDrawTarget::stderr());
        }
        stage.inc(steps);
    }
}
