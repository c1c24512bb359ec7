//! BERTScore: each token is matched with the most similar one on the other side, by the cosine of
//! their contextual embeddings. The values are those of bert_score 0.3.13 on transformers 4.46.

mod alignment;
mod cache;
mod formula;
mod model;
pub mod published;
mod scorer;
#[cfg(test)]
mod tests;
mod vectors;
mod windows;

pub use alignment::{Alignment, Token};
pub use formula::{Best, Score};
pub use model::Model;
pub use scorer::{Long, Scorer, Segment, Settings};
pub use vectors::{TokenVectors, score_vectors};
