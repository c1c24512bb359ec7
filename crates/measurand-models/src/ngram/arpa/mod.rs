//! The ARPA text format of back-off models.
//!
//! After any prose comes `\data\` and the count of each order, then for each order a heading such
//! as `\2-grams:` over lines of `log10-probability words [log10-back-off]`, then `\end\`.

mod entries;
mod read;
mod write;

pub use read::read_arpa;
pub use write::write_arpa;
