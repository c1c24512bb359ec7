//! Everything in which one model's network differs from another's.

use super::relative::RelativePositions;
use super::rotary::Rotary;
use super::settings::{Checked, Settings};
use crate::backend::{Activation, Heads, Mask, NormKind};

/// The most layers that a config may declare.
const MOST_LAYERS: usize = 1024;

/// What most families call their width, layers, heads and positions.
const USUAL_NAMES: [&str; 4] = [
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "max_position_embeddings",
];

/// Whether a token sees both ways, or only what came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(super) enum Kind {
    #[strum(to_string = "an encoder")]
    Encoder,
    #[strum(to_string = "a decoder")]
    Decoder,
}

/// A family's tensors, named without `.weight` or `.bias`. Which norms there are, and so where
/// they stand, follows from which are named. A pair is for attention and then for feed-forward.
#[derive(Debug)]
pub(super) struct Names {
    /// What may stand before every name, depending on the class that saved the model.
    pub prefixes: &'static [&'static str],
    pub tokens: &'static str,
    pub positions: &'static str,
    pub token_types: &'static str,
    pub embedding_norm: Option<&'static str>,
    /// What stands before a layer's number.
    pub layers: &'static str,
    pub projections: Projections,
    /// Of each head's query and key.
    pub head_norms: Option<[&'static str; 2]>,
    pub attention_output: &'static str,
    pub expansion: Expansion,
    pub contraction: &'static str,
    /// Of what enters each branch.
    pub input_norms: Option<[&'static str; 2]>,
    /// Of what leaves each branch, before it is added.
    pub output_norms: Option<[&'static str; 2]>,
    /// Of the sum after each branch.
    pub sum_norms: Option<[&'static str; 2]>,
    pub final_norm: Option<&'static str>,
    /// Whether the layers' matrices have a row for each input.
    pub transposed: bool,
}

/// How the maps to queries, keys and values are stored.
#[derive(Debug)]
pub(super) enum Projections {
    Separate([&'static str; 3]),
    /// All queries, then all keys, then all values.
    Stacked(&'static str),
    /// The first head's query, key and value, then the second's.
    ByHead(&'static str),
    /// As `ByHead`, but with biases of their own for the queries and for the values.
    ByHeadWithBiases(&'static str, [&'static str; 2]),
}

/// How the first map of the feed-forward branch is stored. In a gated one (Shazeer, 2020), the
/// part with the activation comes first.
#[derive(Debug)]
pub(super) enum Expansion {
    Plain(&'static str),
    Gated([&'static str; 2]),
    GatedStacked(&'static str),
}

/// Which maps have a bias.
#[derive(Clone, Copy, Debug)]
pub(super) struct Biases {
    pub projections: bool,
    pub attention_output: bool,
    pub feed_forward: bool,
    pub norms: bool,
}

/// The learned position embeddings that are added to the tokens'.
#[derive(Clone, Copy, Debug)]
pub(super) enum Positions {
    None,
    FromZero,
    /// RoBERTa's: they count on from the id of the padding token, which itself is not counted.
    AfterPadding(u32),
}

/// A network's sizes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub vocabulary: usize,
    pub width: usize,
    /// The width inside the feed-forward branch.
    pub inner: usize,
    pub layers: usize,
    pub heads: Heads,
    pub positions: usize,
}

impl Sizes {
    /// Reads the sizes under transformers' usual names.
    pub fn read(settings: &Settings) -> Checked<Self> {
        Self::read_as(settings, USUAL_NAMES, settings.size("intermediate_size")?)
    }

    /// Reads the sizes, given a family's names for its width, layers, heads and positions.
    pub fn read_as(settings: &Settings, names: [&str; 4], inner: usize) -> Checked<Self> {
        let count = settings.size(names[2])?;
        let heads = Heads {
            queries: count,
            keys: count,
            width: divide(settings, names[0], names[2])?,
        };
        Self::with_heads(settings, names, inner, heads)
    }

    /// Reads the sizes of a family whose heads may share keys, and have a width of their own.
    pub fn read_grouped(settings: &Settings) -> Checked<Self> {
        const KEYS: &str = "num_key_value_heads";
        let [width, _, queries, _] = USUAL_NAMES;
        let group = match settings.value(KEYS) {
            Some(_) => divide(settings, queries, KEYS)?,
            None => 1,
        };
        let heads = Heads {
            queries: settings.size(queries)?,
            keys: settings.size(queries)? / group,
            width: match settings.optional_size("head_dim")? {
                Some(width) => width,
                None => divide(settings, width, queries)?,
            },
        };
        Self::with_heads(
            settings,
            USUAL_NAMES,
            settings.size("intermediate_size")?,
            heads,
        )
    }

    fn with_heads(
        settings: &Settings,
        names: [&str; 4],
        inner: usize,
        heads: Heads,
    ) -> Checked<Self> {
        let [width, layers, _, positions] = names;
        let count = settings.size(layers)?;
        if count > MOST_LAYERS {
            return Err(format!(
                "config.json sets {layers} to {count}, and the limit is {MOST_LAYERS}"
            ));
        }
        Ok(Self {
            vocabulary: settings.size("vocab_size")?,
            width: settings.size(width)?,
            inner,
            layers: count,
            heads,
            positions: settings.size(positions)?,
        })
    }
}

/// One size over another, which must divide it.
fn divide(settings: &Settings, whole: &str, parts: &str) -> Checked<usize> {
    let (size, count) = (settings.size(whole)?, settings.size(parts)?);
    if !size.is_multiple_of(count) {
        return Err(format!(
            "config.json sets {whole} to {size}, which is not a multiple of {parts} ({count})"
        ));
    }
    Ok(size / count)
}

/// One layer's attention.
#[derive(Clone, Copy, Debug)]
pub(super) struct LayerAttention {
    pub mask: Mask,
    pub scale: f64,
    /// An index into [`Description::rotaries`].
    pub rotary: usize,
}

/// DeBERTa's convolution of the embeddings, which is added to the first layer's output.
#[derive(Clone, Copy, Debug)]
pub(super) struct Convolution {
    pub taps: usize,
    pub activation: Activation,
}

/// One model's network.
#[derive(Clone, Debug)]
pub(super) struct Description {
    pub kind: Kind,
    pub names: &'static Names,
    pub sizes: Sizes,
    pub activation: Activation,
    pub biases: Biases,
    pub norm: NormKind,
    pub epsilon: f64,
    /// What is added to each norm's stored gain.
    pub gain_offset: f32,
    /// Whether the first layer takes the embeddings' norm for its own.
    pub skips_first_norm: bool,
    /// Whether both branches read the layer's input, and not the second the first one's sum.
    pub parallel_branches: bool,
    pub embedding_scale: f32,
    pub positions: Positions,
    pub token_types: Option<usize>,
    pub attention: Vec<LayerAttention>,
    pub rotaries: Vec<Rotary>,
    pub relative: Option<RelativePositions>,
    pub convolution: Option<Convolution>,
    pub score_cap: Option<f32>,
    pub logit_cap: Option<f32>,
    /// Whether the output layer is the table of token embeddings.
    pub tied: bool,
}

impl Description {
    /// The original transformer's choices, from which a family departs.
    pub fn plain(
        kind: Kind,
        names: &'static Names,
        sizes: Sizes,
        activation: Activation,
        epsilon: f64,
    ) -> Self {
        let attention = LayerAttention {
            mask: Mask {
                behind: None,
                ahead: (kind == Kind::Decoder).then_some(0),
            },
            scale: (sizes.heads.width as f64).sqrt().recip(),
            rotary: 0,
        };
        Self {
            kind,
            names,
            sizes,
            activation,
            biases: Biases {
                projections: true,
                attention_output: true,
                feed_forward: true,
                norms: true,
            },
            norm: NormKind::Layer,
            epsilon,
            gain_offset: 0.0,
            skips_first_norm: false,
            parallel_branches: false,
            embedding_scale: 1.0,
            positions: Positions::FromZero,
            token_types: None,
            attention: vec![attention; sizes.layers],
            rotaries: Vec::new(),
            relative: None,
            convolution: None,
            score_cap: None,
            logit_cap: None,
            tied: true,
        }
    }

    /// Lets the sliding layers see only `reach` tokens each way, and gives them the last rotary
    /// embedding. They are those that `layer_types` names, or else those that `slides` picks.
    pub fn slide(
        &mut self,
        settings: &Settings,
        reach: Option<usize>,
        slides: impl Fn(usize) -> bool,
    ) -> Checked<()> {
        let types: Option<Vec<String>> = settings.optional("layer_types")?;
        for (index, layer) in self.attention.iter_mut().enumerate() {
            let sliding = match types
                .as_ref()
                .map(|types| types.get(index).map(String::as_str))
            {
                None => slides(index),
                Some(Some("full_attention")) => false,
                Some(Some("sliding_attention")) => true,
                Some(_) => return Err(settings.unimplemented("layer_types")),
            };
            if sliding {
                layer.mask.behind = reach;
                layer.mask.ahead = layer.mask.ahead.or(reach);
                layer.rotary = self.rotaries.len() - 1;
            }
        }
        Ok(())
    }

    /// The longest sequence that has positions.
    pub fn max_tokens(&self) -> usize {
        match self.positions {
            Positions::AfterPadding(id) => self.sizes.positions.saturating_sub(id as usize + 1),
            Positions::None | Positions::FromZero => self.sizes.positions,
        }
    }

    /// About how many weights the embeddings, the first `layers` layers and the output layer have.
    pub fn parameters(&self, layers: usize) -> f64 {
        let Sizes {
            vocabulary,
            width,
            inner,
            heads,
            ..
        } = self.sizes;
        let [queries, keys, values] = heads.widths();
        let maps = if matches!(self.names.expansion, Expansion::Plain(_)) {
            2
        } else {
            3
        };
        let layer = (2 * queries + keys + values + maps * inner) as f64;
        let tables = if self.tied { 1.0 } else { 2.0 };
        width as f64 * (layers as f64 * layer + tables * vocabulary as f64)
    }
}
