//! Measurand's input: typed [`Column`]s over memory that the caller owns, and, with the feature
//! `files`, every file format read as aligned batches of such columns.
//!
//! ```
//! use measurand_input::Column;
//!
//! let scores = Column::from(&["0.25", "NA", "high"]).named("score");
//! assert_eq!(scores.number(0)?, Some(0.25));
//! assert_eq!(scores.number(1)?, None);
//! assert_eq!(
//!     scores.number(2).unwrap_err().to_string(),
//!     "score[2]: expected a number, found \"high\""
//! );
//! # Ok::<(), measurand_input::Error>(())
//! ```

mod column;
mod error;
#[cfg(feature = "files")]
mod files;
mod options;

pub use column::{Buffer, Cell, Column, TextCodes, Texts, Values, is_missing_text};
pub use error::{Error, Result, excerpt, listing};
#[cfg(feature = "files")]
pub use files::{
    Batch, Batches, Content, Inputs, Role, Slot, System, Table, TextBlock, TextStream,
    names_from_paths,
};
pub use options::{Format, Header, InputOptions, Unmatched};
