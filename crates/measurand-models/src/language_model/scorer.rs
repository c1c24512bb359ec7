//! From a stream of documents to each token's log-probability, in bounded memory.

use std::sync::Arc;

use measurand_metrics::progress::Progress;

use super::pieces::{Piece, Pieces};
use super::protocol::Choices;
use super::windows::{Limits, Token, Window, Windowing, Windows};
use crate::Result;
use crate::tokenizer::Tokenizer;
use crate::transformer::{self, Decoder};

/// Windows wait until they hold this many tokens, so that short documents share a pass.
const BATCH_TOKENS: usize = 8192;

/// A decoder with its tokenizer.
#[derive(Debug)]
pub struct CausalModel {
    /// The network.
    pub decoder: Decoder,
    /// Its tokenizer.
    pub tokenizer: Tokenizer,
}

impl CausalModel {
    /// The windows in which `models` all read a text. They have start tokens where the first one's do.
    ///
    /// # Panics
    /// If there are no models.
    pub fn windowing(models: &[Arc<Self>], choices: Choices) -> Result<Windowing> {
        let contexts = models
            .iter()
            .map(|model| model.decoder.config().max_tokens());
        choices.resolve(Limits {
            context: contexts.fold(usize::MAX, usize::min),
            start_token: models[0].start_token(),
            tokenizer_adds_bos: models[0].tokenizer.adds_bos(),
        })
    }

    /// Those windows as this model reads them, with its own start token. A chat model's is often
    /// one that its base model has never seen, and which would ruin the base model's score.
    pub fn own_windowing(&self, shared: Windowing) -> Windowing {
        shared.starting_with(self.start_token())
    }

    fn start_token(&self) -> Option<u32> {
        self.tokenizer.bos_id().or(self.tokenizer.eos_id())
    }
}

/// What one model made of one token.
#[derive(Clone, Copy, Debug)]
pub struct Prediction<'a> {
    /// The document's index among those given to the scorer.
    pub document: usize,
    /// The model's index among the scorer's.
    pub model: usize,
    /// Where the token starts in the document, in bytes; only nearly, if the tokenizer rewrites text.
    pub offset: u64,
    /// The bytes that the token stands for, which may be part of a character.
    pub spelling: &'a [u8],
    /// The natural logarithm of its probability.
    pub log_probability: f64,
    /// KL(first model ‖ this one) at its position; 0 for the first model.
    pub divergence: f64,
    /// Whether this model and the first have the same likeliest token there.
    pub agrees: bool,
}

/// Scores documents, one after another, with models that share a tokenizer.
///
/// Predictions reach the callers' `sink` in order but late, the last ones in [`Scorer::flush`].
/// Progress advances by the bytes of text, for each model.
#[derive(Debug)]
pub struct Scorer<'a> {
    tokenizer: &'a Tokenizer,
    decoders: Vec<&'a Decoder>,
    /// Each model's start token, if the protocol has one.
    starts: Vec<u32>,
    windowing: Windowing,
    progress: &'a Progress,
    document: Document,
    batch: Batch,
}

#[derive(Debug)]
struct Document {
    index: usize,
    pieces: Pieces,
    /// Begun with the first piece, which settles the prompt's tokens.
    windows: Option<Windows>,
    tokenized_bytes: u64,
    batched_bytes: u64,
}

impl Document {
    fn new(index: usize, prompt: &str) -> Self {
        Self {
            index,
            pieces: Pieces::new(prompt),
            windows: None,
            tokenized_bytes: 0,
            batched_bytes: 0,
        }
    }
}

#[derive(Debug, Default)]
struct Batch {
    /// Each with its document's index.
    windows: Vec<(usize, Window)>,
    tokens: usize,
    bytes: u64,
}

impl<'a> Scorer<'a> {
    /// A scorer at the start of its first document.
    ///
    /// # Panics
    /// If there are no models.
    pub fn new(
        models: &'a [Arc<CausalModel>],
        windowing: Windowing,
        progress: &'a Progress,
    ) -> Self {
        let start = |model: &Arc<CausalModel>| model.own_windowing(windowing).start_token;
        Self {
            starts: models.iter().filter_map(start).collect(),
            tokenizer: &models[0].tokenizer,
            decoders: models.iter().map(|model| &model.decoder).collect(),
            windowing,
            progress,
            document: Document::new(0, ""),
            batch: Batch::default(),
        }
    }

    /// Gives the current document, before any of its text, a prompt that is read and not scored.
    pub fn set_prompt(&mut self, prompt: &str) {
        self.document = Document::new(self.document.index, prompt);
    }

    /// Adds `text` to the current document.
    pub fn push(&mut self, mut text: &str, sink: &mut impl FnMut(Prediction)) -> Result<()> {
        while !text.is_empty() {
            self.progress.check()?;
            self.document.pieces.take(&mut text);
            if let Some(piece) = self
                .document
                .pieces
                .next(&|text| self.tokenizer.encode(text))?
            {
                self.add_piece(&piece, false, sink)?;
            }
        }
        Ok(())
    }

    /// Ends the current document, and says how many of its tokens the protocol leaves unscored.
    pub fn end_document(&mut self, sink: &mut impl FnMut(Prediction)) -> Result<u64> {
        let piece = self
            .document
            .pieces
            .last(&|text| self.tokenizer.encode(text))?;
        self.add_piece(&piece, true, sink)?;
        let next = Document::new(self.document.index + 1, "");
        let ended = std::mem::replace(&mut self.document, next);
        self.batch.bytes += ended.tokenized_bytes - ended.batched_bytes;
        Ok(ended.windows.map_or(0, |windows| windows.unscored()))
    }

    fn add_piece(
        &mut self,
        piece: &Piece,
        last: bool,
        sink: &mut impl FnMut(Prediction),
    ) -> Result<()> {
        let tokens = self.locate(piece);
        self.document.tokenized_bytes += piece.bytes as u64;
        let begun = self.document.windows.take();
        let mut windows = begun.unwrap_or_else(|| Windows::new(self.windowing, &piece.before));
        windows.extend(&tokens);
        while let Some(window) = windows.next(last) {
            if self.batch.tokens + window.inputs.len() > BATCH_TOKENS {
                self.flush(sink)?;
            }
            let reached = window.targets.last().map_or(0, |token| token.offset);
            self.batch.bytes +=
                reached - std::mem::replace(&mut self.document.batched_bytes, reached);
            self.batch.tokens += window.inputs.len();
            self.batch.windows.push((self.document.index, window));
        }
        self.document.windows = Some(windows);
        Ok(())
    }

    /// The tokenizer gives no offsets, so the piece's bytes are shared out by the tokens' lengths.
    fn locate(&self, piece: &Piece) -> Vec<Token> {
        let length = |&id: &u32| self.tokenizer.token_bytes(id).len() as u64;
        let lengths: Vec<u64> = piece.tokens.iter().map(length).collect();
        let total = lengths.iter().sum::<u64>().max(1);
        let mut before = 0;
        let located = |(&id, length): (&u32, u64)| {
            let within = u128::from(before) * piece.bytes as u128 / u128::from(total);
            before += length;
            Token {
                id,
                offset: self.document.tokenized_bytes + within as u64,
            }
        };
        piece.tokens.iter().zip(lengths).map(located).collect()
    }

    /// Scores the windows that are waiting.
    pub fn flush(&mut self, sink: &mut impl FnMut(Prediction)) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        if batch.windows.is_empty() {
            return Ok(self
                .progress
                .advance(batch.bytes * self.decoders.len() as u64)?);
        }
        let ids =
            |(_, window): &(usize, Window)| window.targets.iter().map(|token| token.id).collect();
        let targets: Vec<Vec<u32>> = batch.windows.iter().map(ids).collect();
        let windows: Vec<_> = (batch.windows.iter().zip(&targets))
            .map(|((_, window), targets)| transformer::Window {
                tokens: &window.inputs,
                targets,
                starts: if window.has_start { &self.starts } else { &[] },
            })
            .collect();
        let progress = self.progress.scaled(batch.bytes, batch.tokens as u64);
        let scores = Decoder::compare(&self.decoders, &windows, &progress)?;

        let tokens = (batch.windows.iter()).flat_map(|(document, window)| {
            window.targets.iter().map(move |token| (*document, token))
        });
        for (position, (document, token)) in tokens.enumerate() {
            let spelling = self.tokenizer.token_bytes(token.id);
            for (model, scores) in scores.iter().enumerate() {
                sink(Prediction {
                    document,
                    model,
                    offset: token.offset,
                    spelling: &spelling,
                    log_probability: scores.log_probs[position],
                    divergence: scores.kl_divergences.get(position).copied().unwrap_or(0.0),
                    agrees: scores
                        .top1_agreements
                        .get(position)
                        .copied()
                        .unwrap_or(true),
                });
            }
        }
        Ok(())
    }
}
