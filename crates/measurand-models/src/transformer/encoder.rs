//! Contextual embeddings of tokens, and their greedy matching.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use measurand_metrics::progress::Progress;
use rayon::prelude::*;

use super::batch::{self, Batch};
use super::load::{Loaded, load};
use super::{Config, Matches};
use crate::backend::cpu::Cpu;
use crate::backend::{Backend, Compute};
use crate::{Error, ModelFiles, Result};

/// An encoder such as BERT, up to one of its layers.
pub struct Encoder {
    config: Config,
    device: Cpu,
    loaded: Loaded<Cpu>,
}

/// A unit vector for each token of a text.
#[derive(Clone)]
pub struct Embeddings {
    vectors: <Cpu as Backend>::Vectors,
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
            vectors: <Cpu as Backend>::Vectors::new(values.chunks_exact(width), width),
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

    /// The given tokens of each part, end to end: a long text from its windows.
    ///
    /// # Panics
    /// If a range reaches beyond its part.
    pub fn join(parts: &[(&Self, Range<usize>)]) -> Self {
        let vectors = parts
            .iter()
            .map(|(part, tokens)| (&part.vectors, tokens.clone()));
        Self {
            vectors: Cpu::join(&vectors.collect::<Vec<_>>()),
            tokens: parts.iter().map(|(_, tokens)| tokens.len()).sum(),
            width: parts.first().map_or(0, |(part, _)| part.width),
        }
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
        let device = Cpu::new(compute)?;
        let loaded = load(&device.session(progress), files, &config, layers)?;
        Ok(Self {
            config,
            device,
            loaded,
        })
    }

    /// The model's config.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The device and arithmetic that really run.
    pub fn compute(&self) -> Compute {
        self.device.compute()
    }

    /// The files from which the weights were read.
    pub fn weight_files(&self) -> &[PathBuf] {
        &self.loaded.files
    }

    /// Embeds each sequence of token ids, and advances `progress` by their tokens.
    ///
    /// A sequence's result does not depend on the others, nor on the number of threads.
    pub fn encode(&self, sequences: &[&[u32]], progress: &Progress) -> Result<Vec<Embeddings>> {
        sequences
            .iter()
            .try_for_each(|tokens| self.config.check_sequence(tokens))?;
        let (device, network) = (&self.device.session(progress), &self.loaded.network);
        let mut all = Vec::with_capacity(sequences.len());
        for sequences in batch::split(sequences, |tokens| tokens.len(), network.batch_rows(device))
        {
            let states =
                network.forward(device, &Batch::new(sequences.iter().copied()), progress)?;
            let spans: Vec<_> = batch::spans(sequences.iter().map(|tokens| tokens.len())).collect();
            let embeddings = spans.into_par_iter().map(|rows| {
                let tokens = rows.len();
                let vectors = device.unit_vectors(&states, rows)?;
                Ok(Embeddings {
                    vectors: vectors.ok_or_else(|| self.config.not_finite())?,
                    tokens,
                    width: network.description.sizes.width,
                })
            });
            all.extend(embeddings.collect::<Result<Vec<_>>>()?);
        }
        Ok(all)
    }

    /// Each token's best cosine similarity on the other side; minus infinity if that is empty.
    pub fn best_matches(
        &self,
        candidate: &Embeddings,
        reference: &Embeddings,
        progress: &Progress,
    ) -> Result<Matches> {
        self.device
            .session(progress)
            .best_matches(&candidate.vectors, &reference.vectors)
    }

    /// Every cosine similarity, with a row for each token of the candidate.
    pub fn similarities(&self, candidate: &Embeddings, reference: &Embeddings) -> Result<Vec<f32>> {
        let device = self.device.session(&Progress::default());
        device.similarities(&candidate.vectors, &reference.vectors)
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
    let device = Cpu::new(Compute::default())?.session(progress);
    device.best_matches(&candidate.vectors, &reference.vectors)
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
