//! Scoring documents of any length with causal transformers.

mod protocol;

#[cfg(feature = "neural")]
mod pieces;
#[cfg(feature = "neural")]
mod scorer;
#[cfg(feature = "neural")]
mod windows;

pub use protocol::{Bos, Choices, Protocol};
#[cfg(feature = "neural")]
pub use scorer::{CausalModel, Prediction, Scorer};
#[cfg(feature = "neural")]
pub use windows::Windowing;
