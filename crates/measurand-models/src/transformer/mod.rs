//! Transformer encoders and decoders, read from the files that transformers saves.
//!
//! There is one network. A model family only describes it: the names of its weights, its norms,
//! positions and activation.
//!
//! ```
//! use measurand_metrics::progress::Progress;
//! use measurand_models::Folder;
//! use measurand_models::backend::Compute;
//! use measurand_models::transformer::{Decoder, Window};
//!
//! let progress = Progress::default();
//! let model = Decoder::load(&Folder::new("../../tests/models/gpt2"), Compute::default(), &progress)?;
//! let text = [0, 17, 42, 9];
//! let window = Window { tokens: &text[..3], targets: &text[1..], starts: &[] };
//! let log_probs = model.score(&[window], &progress)?;
//! assert_eq!(log_probs.len(), 3);
//! # Ok::<(), measurand_models::Error>(())
//! ```

mod batch;
mod config;
mod decoder;
mod description;
mod encoder;
mod families;
mod load;
mod network;
mod relative;
mod resident;
mod rotary;
mod settings;

pub use config::Config;
pub use decoder::{Decoder, Scores, Window};
pub use encoder::{Embeddings, Encoder, best_matches};

pub use crate::backend::Matches;
