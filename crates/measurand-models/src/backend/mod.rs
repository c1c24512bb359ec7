//! The operations that transformers are written over, and the devices that implement them.

#[cfg(feature = "candle")]
mod candle;
mod compute;
pub(crate) mod cpu;
mod opened;
mod operands;

use std::ops::Range;

use measurand_metrics::progress::Progress;

pub use compute::{Arithmetic, Compute, Device};
pub(crate) use opened::Opened;
pub use operands::Matches;
pub(crate) use operands::{
    Activation, Attention, Head, Heads, LinearWeights, Mask, NormKind, NormWeights, Prediction,
    Rotations,
};

use crate::Result;
use crate::weights::Matrix;

/// A device, with the few coarse operations from which every architecture is built.
///
/// The tokens of a batch lie end to end, without padding, a row each. They are held as *chunks*:
/// tensors that all have the same number of rows, but for a shorter last one. On the CPU, no
/// operation lets a row's result depend on its chunk, or on other sequences. On a GPU they can
/// change its rounding.
pub(crate) trait Backend: Sized + Send + Sync + 'static {
    /// Rows of activations.
    type Tensor: Send + Sync;
    /// A weight matrix with its bias, activation and gate; also a table of embeddings.
    type Linear: Send + Sync;
    /// The weights of a norm.
    type Norm: Send + Sync;
    /// Vectors for relative positions, split by attention head.
    type Relative: Send + Sync;
    /// A sentence's unit vectors, which outlive the call that made them.
    type Vectors: Send + Sync;

    /// What really runs, which can differ from what was asked for.
    fn compute(&self) -> Compute;

    /// The bytes that the device has for weights, if that is known.
    fn memory(&self) -> Option<u64>;

    /// How many tokens keep the device busy, given the bytes of activations that each one needs.
    fn batch_rows(&self, row_bytes: usize) -> usize;

    /// The rows in each chunk of a batch of `rows`.
    fn chunk_rows(&self, rows: usize) -> usize;

    /// How many chunks to work on at once, if each row needs `row_bytes` meanwhile.
    fn chunks_at_once(&self, row_bytes: usize) -> usize;

    /// After an allocation has failed, makes batches smaller, or says that it cannot.
    fn shrink(&self) -> bool {
        false
    }

    /// This device for one call: it heeds `progress`, and frees its scratch memory when dropped.
    fn session(&self, progress: &Progress) -> Self;

    /// Loads a linear layer in the device's arithmetic.
    fn load_linear(&self, weights: LinearWeights) -> Result<Self::Linear>;

    /// Loads a table of embeddings in full precision.
    fn load_table(&self, table: Matrix) -> Result<Self::Linear>;

    /// Loads a norm.
    fn load_norm(&self, weights: NormWeights) -> Result<Self::Norm>;

    /// Keeps `vectors`, a row for each relative position, for [`Backend::attend`].
    fn load_relative(&self, vectors: &Self::Tensor, heads: Heads) -> Result<Self::Relative>;

    /// The rows `ids` of `table`, times `scale`.
    fn embed(&self, table: &Self::Linear, ids: &[u32], scale: f32) -> Result<Self::Tensor>;

    /// Copies `rows` of a batch, `abreast` of them side by side in each new row. `None` is zeros.
    fn gather(
        &self,
        chunks: &[Self::Tensor],
        rows: &[Option<usize>],
        abreast: usize,
    ) -> Result<Self::Tensor>;

    /// `sum += term`.
    fn add(&self, term: &Self::Tensor, sum: &mut Self::Tensor) -> Result<()>;

    /// Normalizes each row.
    fn normalize(&self, input: &Self::Tensor, norm: &Self::Norm) -> Result<Self::Tensor>;

    /// Applies a linear layer with its bias, activation and gate.
    fn linear(&self, input: &Self::Tensor, layer: &Self::Linear) -> Result<Self::Tensor>;

    /// `sum += linear(input, layer)`.
    fn add_linear(
        &self,
        input: &Self::Tensor,
        layer: &Self::Linear,
        sum: &mut Self::Tensor,
    ) -> Result<()>;

    /// Replaces rows of queries, keys and values by what the queries find in their own sequence.
    fn attend(
        &self,
        chunks: &mut [Self::Tensor],
        lengths: &[usize],
        attention: &Attention<'_, Self>,
    ) -> Result<()>;

    /// For each of `heads`, its prediction of each of `targets`, beside that of the first head.
    fn predict(&self, heads: &[Head<'_, Self>], targets: &[u32]) -> Result<Vec<Vec<Prediction>>>;

    /// Each of `spans` of a batch's rows at unit length, or `None` if a row is not finite.
    fn unit_vectors(
        &self,
        chunks: &[Self::Tensor],
        spans: &[Range<usize>],
    ) -> Result<Option<Vec<Self::Vectors>>>;

    /// The given rows of each part, end to end.
    fn join(parts: &[(&Self::Vectors, Range<usize>)]) -> Self::Vectors;

    /// For each candidate and reference, each vector's greatest dot product with one on the other side.
    fn best_matches(&self, pairs: &[[&Self::Vectors; 2]]) -> Result<Vec<Matches>>;

    /// Every dot product, a row for each of the candidate's vectors.
    fn similarities(
        &self,
        candidate: &Self::Vectors,
        reference: &Self::Vectors,
    ) -> Result<Vec<f32>>;
}
