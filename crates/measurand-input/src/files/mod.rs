//! Files as aligned batches of columns.
//!
//! A [`TextStream`] turns bytes into text, a reader in `format` cuts a file into blocks that parse
//! on any thread, a [`Table`] finds columns, [`Inputs`] gives them their roles, and [`Batches`]
//! aligns the files.

mod align;
mod batches;
mod bytes;
mod encoding;
mod format;
mod inputs;
mod naming;
mod nested;
mod role;
mod table;
mod text;

pub use batches::{Batch, Batches, Slot};
pub use inputs::{Inputs, System};
pub use naming::names_from_paths;
pub use role::{Content, Role};
pub use table::Table;
pub use text::{TextBlock, TextStream};
