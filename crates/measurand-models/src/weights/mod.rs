//! Weight files: safetensors and PyTorch's own, whole or in shards.
//!
//! Tensors are read a few rows at a time, straight to where they are packed. No file is mapped, so
//! loading needs little more memory than the weights, and a file may change once it is loaded.

mod checkpoint;
mod file;
mod matrix;
mod pickle;
mod pytorch;
mod safetensors;

pub(crate) use checkpoint::Checkpoint;
#[cfg(feature = "candle")]
pub(crate) use file::Format;
pub(crate) use matrix::{Affine, Matrix};
