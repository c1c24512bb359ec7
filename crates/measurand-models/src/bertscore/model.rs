//! An encoder with its tokenizer, which turns texts of any length into token vectors.

use measurand_metrics::progress::Progress;

use super::published::tuned_layer;
use super::windows::{Window, windows};
use crate::backend::Compute;
use crate::tokenizer::Tokenizer;
use crate::transformer::{Config, Embeddings, Encoder};
use crate::{Error, ModelFiles, Result};

/// A loaded model, cut off at one layer. Any number of scorers and threads can share it.
#[derive(Debug)]
pub struct Model {
    pub(super) tokenizer: Tokenizer,
    pub(super) encoder: Encoder,
    pub(super) frame: [u32; 2],
    layer: usize,
}

impl Model {
    /// The layer to use: `asked`, else the one that bert_score has tuned. It fetches no weights.
    pub fn choose_layer(files: &dyn ModelFiles, asked: Option<usize>) -> Result<usize> {
        let config = Config::read(files)?;
        config.require_encoder()?;
        let (name, layers) = (files.name(), config.layers());
        let problem = match asked.or_else(|| tuned_layer(name)) {
            Some(layer) if layer <= layers => return Ok(layer),
            Some(layer) => format!("{name} has no layer {layer}"),
            None => format!("bert_score has no tuned layer for {name}{}", hint(name)),
        };
        let message = format!("{problem}; give --layer, from 0 to {layers}");
        Err(Error::Input(message))
    }

    /// Loads the tokenizer and the first `layer` blocks.
    pub fn load(
        files: &dyn ModelFiles,
        layer: usize,
        compute: Compute,
        progress: &Progress,
    ) -> Result<Self> {
        let tokenizer = Tokenizer::load_slow(files)?;
        let encoder = Encoder::load(files, layer, compute, progress)?;
        let fault = |problem| Error::model(files.name(), problem);
        if encoder.config().max_tokens() < 3 {
            return Err(fault("it takes fewer than 3 tokens"));
        }
        let frame = tokenizer.frame();
        Ok(Self {
            frame: frame.ok_or_else(|| fault("its tokenizer has no start and end tokens"))?,
            tokenizer,
            encoder,
            layer,
        })
    }

    /// The number of blocks that run.
    pub fn layer(&self) -> usize {
        self.layer
    }

    /// Where and how the model runs.
    pub fn compute(&self) -> Compute {
        self.encoder.compute()
    }

    /// Whether bert_score puts a space before each text for this model.
    pub fn takes_prefix_space(&self) -> bool {
        self.tokenizer.takes_prefix_space()
    }

    /// The most tokens that the model reads at once, with the start and end tokens.
    pub(super) fn limit(&self) -> usize {
        self.encoder.config().max_tokens()
    }

    /// The number of tokens that [`Self::embed`] reads for this text.
    pub(super) fn cost(&self, text: &[u32]) -> u64 {
        let windows = windows(text.len(), self.limit());
        windows.iter().map(|window| window.len() as u64).sum()
    }

    /// A vector for each token of each text, which begins and ends with [`Self::frame`].
    pub(super) fn embed(&self, texts: &[&[u32]], progress: &Progress) -> Result<Vec<Embeddings>> {
        let cut = |text: &&[u32]| windows(text.len(), self.limit());
        let plans: Vec<Vec<Window>> = texts.iter().map(cut).collect();
        let sequences: Vec<Vec<u32>> = (texts.iter().zip(&plans))
            .flat_map(|(text, plan)| plan.iter().map(|window| window.tokens(text)))
            .collect();
        let sequences: Vec<&[u32]> = sequences.iter().map(Vec::as_slice).collect();
        let mut encoded = self.encoder.encode(&sequences, progress)?.into_iter();
        let join = |plan: &Vec<Window>| {
            let mut parts: Vec<Embeddings> = encoded.by_ref().take(plan.len()).collect();
            if parts.len() == 1 {
                return Ok(parts.remove(0));
            }
            let kept = plan.iter().map(|window| window.keeps.clone());
            self.encoder
                .join(&parts.iter().zip(kept).collect::<Vec<_>>())
        };
        plans.iter().map(join).collect()
    }
}

/// A folder may be a copy of the model that it is named after, or a descendant that needs another layer.
fn hint(name: &str) -> String {
    let last = name
        .trim_end_matches(['/', '\\'])
        .rsplit(['/', '\\'])
        .next();
    let known = last.and_then(|last| Some((last, tuned_layer(last)?)));
    known.map_or_else(String::new, |(last, layer)| {
        format!(" (for {last} it is {layer})")
    })
}
