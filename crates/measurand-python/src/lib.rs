//! The native half of the Python package: it turns Python's values into the library's, and calls it.
//!
//! The public API is in `python/measurand`, whose `_native.pyi` describes this module.

mod arrow;
mod batch;
mod column;
mod error;
mod items;
mod keywords;
mod memory;
mod model;
mod report;
mod tally;
mod task;
mod work;

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

/// Runs the `measurand` command, and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = measurand_cli::run(arguments);
        // Only a Rust program's own exit does this.
        let _ = std::io::stdout().flush();
        status
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        batch::Batch,
        column::{Column, Matrix},
        command,
        model::Model,
        report::Report,
        tally::Tally,
    };

    #[pymodule_export]
    const VERSION: &str = measurand::VERSION;
}
