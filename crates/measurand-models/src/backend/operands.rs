//! What a back end's operations take and give, whatever the device.

use std::ops::Range;

use super::Backend;
use crate::weights::Affine;

/// The nonlinearity that follows a linear layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activation {
    Identity,
    Gelu,
    /// GELU with `tanh` in place of the error function.
    GeluTanh,
    Relu,
    Silu,
    Tanh,
}

/// The layer `activation(affine(x))`, times `multiplier(x)` in a gated layer.
pub(crate) struct LinearWeights {
    pub affine: Affine,
    pub activation: Activation,
    pub multiplier: Option<Affine>,
}

impl From<Affine> for LinearWeights {
    fn from(affine: Affine) -> Self {
        Self {
            affine,
            activation: Activation::Identity,
            multiplier: None,
        }
    }
}

/// Whether a norm subtracts the mean (Ba et al., 2016) or not (Zhang and Sennrich, 2019).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NormKind {
    Layer,
    RootMeanSquare,
}

/// A norm with its learned gain and bias.
pub(crate) struct NormWeights {
    pub kind: NormKind,
    pub epsilon: f32,
    pub gain: Vec<f32>,
    pub bias: Vec<f32>,
}

/// The heads of an attention layer. A row holds all queries, then all keys, then all values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heads {
    pub queries: usize,
    /// Heads of keys, and of values. Each serves an equal run of the query heads.
    pub keys: usize,
    pub width: usize,
}

impl Heads {
    /// The widths of a row's queries, keys and values.
    pub fn widths(self) -> [usize; 3] {
        [self.queries, self.keys, self.keys].map(|heads| heads * self.width)
    }
}

/// How far a token sees to each side, where that is limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mask {
    pub behind: Option<usize>,
    pub ahead: Option<usize>,
}

impl Mask {
    /// The keys that the query at `position` sees in a sequence of `length`.
    pub fn visible(self, position: usize, length: usize) -> Range<usize> {
        let start = self.behind.map_or(0, |far| position.saturating_sub(far));
        let end = self.ahead.map_or(length, |far| position + far + 1);
        start..end.min(length)
    }
}

/// Rotary position embeddings (Su et al., 2021), which turn the pairs `(x[i], x[i + pairs])`.
pub(crate) struct Rotations {
    pub pairs: usize,
    /// For each position, the cosine of each pair's angle and then the sines.
    pub table: Vec<f32>,
    /// A length, and the table that sequences longer than it use instead.
    pub long: Option<(usize, Vec<f32>)>,
}

impl Rotations {
    /// The cosines and sines at `position` in a sequence of `length`.
    pub fn at(&self, position: usize, length: usize) -> (&[f32], &[f32]) {
        let table = match &self.long {
            Some((limit, table)) if length > *limit => table,
            _ => &self.table,
        };
        table[position * 2 * self.pairs..][..2 * self.pairs].split_at(self.pairs)
    }
}

/// One layer's attention.
pub(crate) struct Attention<'a, B: Backend> {
    pub heads: Heads,
    pub mask: Mask,
    /// What the scores are multiplied by.
    pub scale: f32,
    /// Scaled scores become `cap * tanh(score / cap)`.
    pub cap: Option<f32>,
    /// Applied to each head's query and key, before the rotation.
    pub norms: Option<&'a [B::Norm; 2]>,
    pub rotations: Option<&'a Rotations>,
    /// The positions that queries meet in disentangled attention (He et al., 2021).
    pub relative_keys: Option<&'a B::Relative>,
    /// The positions that keys meet there.
    pub relative_queries: Option<&'a B::Relative>,
    /// The relative vector for each distance from query to key, with distance 0 in the middle.
    /// The indices never rise.
    pub relative_indices: &'a [u32],
}

/// A language model's output layer, with the final states to which it is applied.
pub(crate) struct Head<'a, B: Backend> {
    pub states: &'a B::Tensor,
    pub layer: &'a B::Linear,
    /// Logits become `cap * tanh(logit / cap)`.
    pub cap: Option<f32>,
}

/// What one model makes of one position.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prediction {
    /// The target's log-probability, in nats.
    pub log_prob: f64,
    /// KL(first model ‖ this one), in nats.
    pub divergence: f64,
    /// Whether its likeliest token is the first model's.
    pub agrees: bool,
}

/// The greedy matching of two sentences: each token's best cosine similarity on the other side.
#[derive(Clone, Debug, PartialEq)]
pub struct Matches {
    /// For each token of the candidate.
    pub candidate: Vec<f32>,
    /// For each token of the reference.
    pub reference: Vec<f32>,
}
