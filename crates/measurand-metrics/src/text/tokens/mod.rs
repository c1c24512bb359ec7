//! From text to sequences of small integers, with no string made for a token.

pub(super) mod characters;
pub(super) mod interner;
pub(super) mod mteval;
pub(super) mod porter;
pub(super) mod splitter;
pub(super) mod vocabulary;
