//! Building a network from its description and its checkpoint.

use super::Config;
use super::description::{Convolution, Description, Expansion, Kind, Positions, Projections};
use super::network::{Branch, Layer, Network, Opening, normalize_if};
use super::relative::{RelativeMap, RelativePositions};
use crate::backend::{Arithmetic, Backend, Compute, Device, LinearWeights, NormWeights};
use crate::weights::{Affine, Checkpoint, Matrix};
use crate::{Error, ModelFiles, Result};

/// The names of a language model's output layer. They stand outside the network's prefix.
const OUTPUT_LAYERS: [&str; 3] = [
    "lm_head.weight",
    "embed_out.weight",
    "language_model.lm_head.weight",
];

/// What a model's files hold.
pub(super) struct Loaded<B: Backend> {
    pub network: Network<B>,
    /// A decoder's output layer, unless that is the table of token embeddings.
    pub output_layer: Option<B::Linear>,
}

/// Loads the embeddings, the first `layers` layers and, for a decoder, the output layer.
pub(super) fn load<B: Backend>(
    device: &B,
    files: &dyn ModelFiles,
    config: &Config,
    layers: usize,
) -> Result<Loaded<B>> {
    check_memory(device, config, layers)?;
    let model = &config.description;
    let checkpoint = Checkpoint::open(files)?;
    let mut prefixes = model.names.prefixes.iter();
    let prefix =
        prefixes.find(|prefix| checkpoint.has_prefix(&format!("{prefix}{}.", model.names.layers)));
    let mut loader = Loader {
        device,
        model,
        checkpoint,
        prefix: prefix.copied().unwrap_or_default(),
    };

    let table = loader.token_table()?;
    let output_layer = loader.output_layer(&table)?;
    let tokens = match (model.kind, &output_layer) {
        (Kind::Decoder, None) => device.load_linear(Affine::from(table).into())?,
        _ => device.load_table(table)?,
    };
    Ok(Loaded {
        network: loader.network(tokens, layers)?,
        output_layer,
    })
}

/// Refuses a model that cannot fit, before any of its weights are fetched.
fn check_memory(device: &impl Backend, config: &Config, layers: usize) -> Result<()> {
    let Compute {
        arithmetic,
        device: processor,
    } = device.compute();
    let (bytes_each, other_way) = match arithmetic {
        // A GPU keeps weights of 16 bits as they are.
        _ if processor != Device::Cpu => (2.0, "--device cpu may have more, and "),
        Arithmetic::Exact => (
            4.0,
            "--arithmetic fast needs about half as much on x86-64, and ",
        ),
        Arithmetic::Fast => (2.0, ""),
    };
    let needed = config.description.parameters(layers) * bytes_each;
    match device.memory() {
        Some(memory) if needed > memory as f64 => Err(Error::Memory(format!(
            "{} is too large for memory: its weights need {:.1} GB, and there are {:.1} GB; \
             {other_way}a language model that runs elsewhere can be scored with --logprobs",
            config.name(),
            needed / 1e9,
            memory as f64 / 1e9,
        ))),
        _ => Ok(()),
    }
}

struct Loader<'a, B> {
    device: &'a B,
    model: &'a Description,
    checkpoint: Checkpoint<'a>,
    prefix: &'static str,
}

impl<B: Backend> Loader<'_, B> {
    fn network(&mut self, tokens: B::Linear, layers: usize) -> Result<Network<B>> {
        let (model, names) = (self.model, self.model.names);
        let mut table = |name, rows: Option<usize>| {
            rows.map(|rows| self.device.load_table(self.table(name, rows)?))
                .transpose()
        };
        let learned = !matches!(model.positions, Positions::None);
        let positions = table(names.positions, learned.then_some(model.sizes.positions))?;
        let token_types = table(names.token_types, model.token_types)?;
        let relative = model
            .relative
            .map(|relative| self.relative_table(relative))
            .transpose()?;
        let layers = (0..layers).map(|index| self.layer(index, relative.as_ref()));
        Ok(Network {
            description: model.clone(),
            tokens,
            positions,
            token_types,
            layers: layers.collect::<Result<_>>()?,
            embedding_norm: self.optional_norm("", names.embedding_norm)?,
            convolution: model
                .convolution
                .map(|shape| self.convolution(shape))
                .transpose()?,
            final_norm: self.optional_norm("", names.final_norm)?,
        })
    }

    fn saved_output_layer(&self) -> Option<&'static str> {
        let mut names = OUTPUT_LAYERS.into_iter();
        names.find(|name| self.checkpoint.contains(name))
    }

    /// Of tied weights, safetensors' `save_model` keeps only the output layer.
    fn token_table(&mut self) -> Result<Matrix> {
        let (model, sizes) = (self.model, self.model.sizes);
        let own = format!("{}{}.weight", self.prefix, model.names.tokens);
        let name = match self.saved_output_layer() {
            Some(twin) if model.tied && !self.checkpoint.contains(&own) => twin,
            _ => &own,
        };
        self.checkpoint
            .matrix(name, &[sizes.vocabulary, sizes.width])
    }

    /// As in transformers, a saved output layer that differs from the embeddings is used even
    /// where the config calls them tied.
    fn output_layer(&mut self, tokens: &Matrix) -> Result<Option<B::Linear>> {
        let saved = self.saved_output_layer();
        if self.model.kind == Kind::Encoder || (self.model.tied && saved.is_none()) {
            return Ok(None);
        }
        let shape = [tokens.rows(), tokens.columns()];
        let weight = self
            .checkpoint
            .matrix(saved.unwrap_or(OUTPUT_LAYERS[0]), &shape)?;
        if self.model.tied && weight.equals(tokens)? {
            return Ok(None);
        }
        self.device
            .load_linear(Affine::from(weight).into())
            .map(Some)
    }

    fn layer(&mut self, index: usize, relative: Option<&B::Tensor>) -> Result<Layer<B>> {
        let (model, names, sizes) = (self.model, self.model.names, self.model.sizes);
        let at = &format!("{}.{index}.", names.layers);
        let first_norm = names
            .input_norms
            .filter(|_| index > 0 || !model.skips_first_norm);
        let mut head_norm = |name| self.norm(&format!("{at}{name}"), sizes.heads.width);
        let head_norms = match names.head_norms {
            Some([query, key]) => Some([head_norm(query)?, head_norm(key)?]),
            None => None,
        };
        let attended = [sizes.width, sizes.heads.widths()[0]];
        let output = self.affine(
            at,
            names.attention_output,
            attended,
            model.biases.attention_output,
        )?;
        let contraction = self.affine(
            at,
            names.contraction,
            [sizes.width, sizes.inner],
            model.biases.feed_forward,
        )?;
        Ok(Layer {
            projections: Opening {
                norm: self.optional_norm(at, first_norm.map(|pair| pair[0]))?,
                linear: self.device.load_linear(self.projections(at)?.into())?,
            },
            head_norms,
            relative_keys: self.relative(at, relative, model.relative.and_then(|all| all.keys))?,
            relative_queries: self.relative(
                at,
                relative,
                model.relative.and_then(|all| all.queries),
            )?,
            attention_output: self.branch(at, output, 0)?,
            expansion: Opening {
                norm: self.optional_norm(at, names.input_norms.map(|pair| pair[1]))?,
                linear: self.device.load_linear(self.expansion(at)?)?,
            },
            contraction: self.branch(at, contraction, 1)?,
        })
    }

    /// The end of a layer's first or second branch.
    fn branch(&mut self, at: &str, affine: Affine, which: usize) -> Result<Branch<B>> {
        let names = self.model.names;
        Ok(Branch {
            linear: self.device.load_linear(affine.into())?,
            output_norm: self.optional_norm(at, names.output_norms.map(|pair| pair[which]))?,
            sum_norm: self.optional_norm(at, names.sum_norms.map(|pair| pair[which]))?,
        })
    }

    /// The one map to all queries, then all keys, then all values.
    fn projections(&mut self, at: &str) -> Result<Affine> {
        let (sizes, bias) = (self.model.sizes, self.model.biases.projections);
        let (heads, widths) = (sizes.heads, sizes.heads.widths());
        let whole = [widths.iter().sum(), sizes.width];
        let regroup = |by_head: Affine| {
            let parts = (0..3).flat_map(|part| (0..heads.queries).map(move |head| 3 * head + part));
            Affine::stack(
                parts.map(|part| by_head.select(part * heads.width..(part + 1) * heads.width)),
            )
        };
        match self.model.names.projections {
            Projections::Separate(names) => {
                let parts = names.into_iter().zip(widths);
                let parts =
                    parts.map(|(name, width)| self.affine(at, name, [width, sizes.width], bias));
                parts.collect::<Result<Vec<_>>>().map(Affine::stack)
            }
            Projections::Stacked(name) => self.affine(at, name, whole, bias),
            Projections::ByHead(name) => self.affine(at, name, whole, bias).map(regroup),
            Projections::ByHeadWithBiases(name, [queries, values]) => Ok(Affine {
                weight: regroup(self.affine(at, name, whole, false)?).weight,
                bias: Matrix::stack([
                    self.tensor(&format!("{at}{queries}"), &[widths[0]])?,
                    Matrix::zeros(widths[1]),
                    self.tensor(&format!("{at}{values}"), &[widths[2]])?,
                ]),
            }),
        }
    }

    fn expansion(&mut self, at: &str) -> Result<LinearWeights> {
        let (model, inner) = (self.model, self.model.sizes.inner);
        let mut affine = |name, outputs| {
            self.affine(
                at,
                name,
                [outputs, model.sizes.width],
                model.biases.feed_forward,
            )
        };
        let (affine, multiplier) = match model.names.expansion {
            Expansion::Plain(name) => (affine(name, inner)?, None),
            Expansion::Gated([gate, up]) => (affine(gate, inner)?, Some(affine(up, inner)?)),
            Expansion::GatedStacked(name) => {
                let both = affine(name, 2 * inner)?;
                (both.select(0..inner), Some(both.select(inner..2 * inner)))
            }
        };
        Ok(LinearWeights {
            affine,
            activation: model.activation,
            multiplier,
        })
    }

    /// The embeddings of relative positions, which all layers share.
    fn relative_table(&mut self, relative: RelativePositions) -> Result<B::Tensor> {
        let table = self
            .device
            .load_table(self.table("encoder.rel_embeddings", relative.count())?)?;
        let all: Vec<_> = (0..relative.count() as u32).collect();
        let mut vectors = self.device.embed(&table, &all, 1.0)?;
        let norm = self.optional_norm("", relative.normalized.then_some("encoder.LayerNorm"))?;
        normalize_if(self.device, &mut vectors, norm.as_ref())?;
        Ok(vectors)
    }

    /// A layer's relative keys or queries. They depend on no text, so they are computed once.
    fn relative(
        &mut self,
        at: &str,
        table: Option<&B::Tensor>,
        map: Option<RelativeMap>,
    ) -> Result<Option<B::Relative>> {
        let Some((table, map)) = table.zip(map) else {
            return Ok(None);
        };
        let sizes = self.model.sizes;
        let affine = self.affine(
            at,
            map.name,
            [sizes.heads.widths()[0], sizes.width],
            map.bias,
        )?;
        let vectors = self
            .device
            .linear(table, &self.device.load_linear(affine.into())?)?;
        self.device.load_relative(&vectors, sizes.heads).map(Some)
    }

    fn convolution(&mut self, Convolution { taps, activation }: Convolution) -> Result<Branch<B>> {
        let width = self.model.sizes.width;
        // It is stored with an input's taps together, and applied to one neighbour after another.
        let stored = self
            .tensor("encoder.conv.conv.weight", &[width, width, taps])?
            .values()?;
        let by_tap = stored.chunks(width * taps).flat_map(|row| {
            (0..taps).flat_map(move |tap| row[tap..].iter().step_by(taps).copied())
        });
        let affine = Affine {
            weight: Matrix::from_values(by_tap.collect(), width * taps),
            bias: self.tensor("encoder.conv.conv.bias", &[width])?,
        };
        Ok(Branch {
            linear: self.device.load_linear(LinearWeights {
                activation,
                ..affine.into()
            })?,
            output_norm: None,
            sum_norm: Some(self.norm("encoder.conv.LayerNorm", width)?),
        })
    }

    /// The map `name` of the layer `at`, of `shape[0]` outputs and `shape[1]` inputs.
    fn affine(&mut self, at: &str, name: &str, shape: [usize; 2], bias: bool) -> Result<Affine> {
        let weight = format!("{}{at}{name}.weight", self.prefix);
        let mut affine = Affine::from(if self.model.names.transposed {
            self.checkpoint.transposed(&weight, shape)?
        } else {
            self.checkpoint.matrix(&weight, &shape)?
        });
        if bias {
            affine.bias = self.tensor(&format!("{at}{name}.bias"), &shape[..1])?;
        }
        Ok(affine)
    }

    fn optional_norm(&mut self, at: &str, name: Option<&str>) -> Result<Option<B::Norm>> {
        let width = self.model.sizes.width;
        name.map(|name| self.norm(&format!("{at}{name}"), width))
            .transpose()
    }

    fn norm(&mut self, name: &str, width: usize) -> Result<B::Norm> {
        let model = self.model;
        // The first BERT checkpoints keep TensorFlow's names.
        let old = self
            .checkpoint
            .contains(&format!("{}{name}.gamma", self.prefix));
        let [gain, bias] = if old {
            ["gamma", "beta"]
        } else {
            ["weight", "bias"]
        };
        let mut vector = |part| self.tensor(&format!("{name}.{part}"), &[width])?.values();
        let weights = NormWeights {
            kind: model.norm,
            epsilon: model.epsilon as f32,
            gain: vector(gain)?
                .iter()
                .map(|gain| gain + model.gain_offset)
                .collect(),
            bias: if model.biases.norms {
                vector(bias)?
            } else {
                vec![0.0; width]
            },
        };
        self.device.load_norm(weights)
    }

    fn table(&mut self, name: &str, rows: usize) -> Result<Matrix> {
        self.tensor(&format!("{name}.weight"), &[rows, self.model.sizes.width])
    }

    fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Matrix> {
        self.checkpoint
            .matrix(&format!("{}{name}", self.prefix), shape)
    }
}
