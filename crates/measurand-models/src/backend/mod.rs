//! The operations that transformers are written over, and the devices that implement them.

mod compute;

pub use compute::{Arithmetic, Compute, Device};
