//! Contextual embeddings of tokens, and their greedy matching.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use measurand_metrics::progress::Progress;

use super::batch::{self, Batch};
use super::resident::{Model, Resident, not_finite, settle};
use super::{Config, Matches};
use crate::backend::cpu::Cpu;
use crate::backend::{Arithmetic, Backend, Compute};
use crate::{Error, ModelFiles, Result};

/// An encoder such as BERT, up to one of its layers.
pub struct Encoder {
    config: Config,
    model: Box<dyn Model>,
}

/// A unit vector for each token of a text. They stay on the device that made them.
#[derive(Clone)]
pub struct Embeddings {
    /// The [`Backend::Vectors`] of that device.
    vectors: Arc<dyn Any + Send + Sync>,
    tokens: usize,
    width: usize,
}

impl Embeddings {
    /// Vectors from elsewhere, `width` values each, scaled to unit length. Zeros stay zeros.
    ///
    /// # Panics
    /// If `width` is 0.
    pub fn from_rows(values: &[f32], width: usize) -> Self {
        Self {
            vectors: Arc::new(<Cpu as Backend>::Vectors::new(
                values.chunks_exact(width),
                width,
            )),
            tokens: values.len() / width,
            width,
        }
    }

    /// The number of tokens.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// The memory that the vectors take.
    pub fn bytes(&self) -> usize {
        self.tokens * self.width * size_of::<f32>()
    }

    fn on<B: Backend>(&self) -> Result<&B::Vectors> {
        let elsewhere =
            || Error::Input("embeddings can be used only on the device that made them".into());
        self.vectors.downcast_ref().ok_or_else(elsewhere)
    }
}

impl Encoder {
    /// Loads the embeddings and the first `layers` layers, and reads no others.
    pub fn load(
        files: &dyn ModelFiles,
        layers: usize,
        compute: Compute,
        progress: &Progress,
    ) -> Result<Self> {
        let config = Config::read(files)?;
        config.require_encoder()?;
        if layers > config.layers() {
            return Err(Error::Input(format!(
                "{} has {} layers, so --layer cannot be {layers}",
                files.name(),
                config.layers()
            )));
        }
        let model = settle(files, &config, layers, compute, progress)?;
        Ok(Self { config, model })
    }

    /// The model's config.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The device and arithmetic that really run.
    pub fn compute(&self) -> Compute {
        self.model.compute()
    }

    /// Embeds each sequence of token ids, and advances `progress` by their tokens.
    ///
    /// On the CPU, a result does not depend on the other sequences, nor on the number of threads.
    pub fn encode(&self, sequences: &[&[u32]], progress: &Progress) -> Result<Vec<Embeddings>> {
        sequences
            .iter()
            .try_for_each(|tokens| self.config.check_sequence(tokens))?;
        self.model.encode(&self.config, sequences, progress)
    }

    /// The given tokens of each part, end to end: a long text from its windows.
    ///
    /// # Panics
    /// If a range reaches beyond its part.
    pub fn join(&self, parts: &[(&Embeddings, Range<usize>)]) -> Result<Embeddings> {
        self.model.join(parts)
    }

    /// Each token's best cosine similarity on the other side; minus infinity if that is empty.
    pub fn best_matches(
        &self,
        candidate: &Embeddings,
        reference: &Embeddings,
        progress: &Progress,
    ) -> Result<Matches> {
        Ok(self
            .match_pairs(&[[candidate, reference]], progress)?
            .remove(0))
    }

    /// [`Self::best_matches`] for many candidates and references, which is far quicker on a GPU.
    pub fn match_pairs(
        &self,
        pairs: &[[&Embeddings; 2]],
        progress: &Progress,
    ) -> Result<Vec<Matches>> {
        self.model.match_pairs(pairs, progress)
    }

    /// Every cosine similarity, with a row for each token of the candidate.
    pub fn similarities(&self, candidate: &Embeddings, reference: &Embeddings) -> Result<Vec<f32>> {
        self.model.similarities(candidate, reference)
    }
}

/// The work of [`Encoder`]'s methods of the same names, whatever its back end.
pub(super) trait Encode {
    fn encode(
        &self,
        config: &Config,
        sequences: &[&[u32]],
        progress: &Progress,
    ) -> Result<Vec<Embeddings>>;
    fn join(&self, parts: &[(&Embeddings, Range<usize>)]) -> Result<Embeddings>;
    fn match_pairs(&self, pairs: &[[&Embeddings; 2]], progress: &Progress) -> Result<Vec<Matches>>;
    fn similarities(&self, candidate: &Embeddings, reference: &Embeddings) -> Result<Vec<f32>>;
}

impl<B: Backend> Encode for Resident<B> {
    fn encode(
        &self,
        config: &Config,
        sequences: &[&[u32]],
        progress: &Progress,
    ) -> Result<Vec<Embeddings>> {
        let (device, network) = (&self.device.session(progress), &self.loaded.network);
        let work = |sequences: &[&[u32]]| {
            let states =
                network.forward(device, &Batch::new(sequences.iter().copied()), progress)?;
            let spans: Vec<_> = batch::spans(sequences.iter().map(|tokens| tokens.len())).collect();
            let vectors = device.unit_vectors(&states, &spans)?;
            vectors.ok_or_else(|| not_finite(config, device.compute()))
        };
        let rows = || network.batch_rows(device);
        let batches = batch::each_batch(device, sequences, |tokens| tokens.len(), rows, work)?;
        let all = batches.into_iter().flatten().zip(sequences);
        Ok(all
            .map(|(vectors, tokens)| self.embeddings(vectors, tokens.len()))
            .collect())
    }

    fn join(&self, parts: &[(&Embeddings, Range<usize>)]) -> Result<Embeddings> {
        let vectors = parts
            .iter()
            .map(|(part, tokens)| Ok((part.on::<B>()?, tokens.clone())));
        let vectors = B::join(&vectors.collect::<Result<Vec<_>>>()?);
        Ok(self.embeddings(vectors, parts.iter().map(|(_, tokens)| tokens.len()).sum()))
    }

    fn match_pairs(&self, pairs: &[[&Embeddings; 2]], progress: &Progress) -> Result<Vec<Matches>> {
        let pairs = pairs
            .iter()
            .map(|[candidate, reference]| Ok([candidate.on::<B>()?, reference.on::<B>()?]));
        let (device, pairs) = (
            self.device.session(progress),
            pairs.collect::<Result<Vec<_>>>()?,
        );
        loop {
            match device.best_matches(&pairs) {
                Err(Error::Memory(_)) if device.shrink() => {}
                result => return result,
            }
        }
    }

    fn similarities(&self, candidate: &Embeddings, reference: &Embeddings) -> Result<Vec<f32>> {
        let device = self.device.session(&Progress::default());
        device.similarities(candidate.on::<B>()?, reference.on::<B>()?)
    }
}

impl<B: Backend> Resident<B> {
    fn embeddings(&self, vectors: B::Vectors, tokens: usize) -> Embeddings {
        Embeddings {
            vectors: Arc::new(vectors),
            tokens,
            width: self.loaded.network.description.sizes.width,
        }
    }
}

/// [`Encoder::best_matches`] for embeddings that no encoder made.
pub fn best_matches(
    candidate: &Embeddings,
    reference: &Embeddings,
    progress: &Progress,
) -> Result<Matches> {
    if candidate.width != reference.width {
        return Err(Error::Input(format!(
            "embeddings of {} and of {} values cannot be compared",
            candidate.width, reference.width
        )));
    }
    let device = Cpu::new(Arithmetic::Exact).session(progress);
    let pair = [candidate.on::<Cpu>()?, reference.on::<Cpu>()?];
    Ok(device.best_matches(&[pair])?.remove(0))
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Encoder({})", self.config.name())
    }
}

impl fmt::Debug for Embeddings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Embeddings({} x {})", self.tokens, self.width)
    }
}
