//! Score a model's output: classification metrics, BLEU and its relatives, perplexity and BERTScore.
//!
//! Each task has a function for the usual case, and a [`Tally`] that takes any settings and data in
//! batches. Both end in a [`Report`], which prints as a table.
//!
//! # Find a classifier's F1
//!
//! ```
//! let truth = [1, 1, 1, 1, 0, 0, 0, 0];
//! let report = measurand::classify(&truth, &[1, 1, 1, 0, 1, 0, 0, 0])?;
//! assert_eq!(report.value("f1")?, 0.75);
//!
//! // Three of four is little evidence.
//! let [low, high] = report.metric("recall")?.interval.unwrap();
//! assert!(low < 0.31 && high > 0.95);
//! # Ok::<(), measurand::Error>(())
//! ```
//!
//! [`classification`] has scores, thresholds, sets of labels and spans.
//!
//! # Score translations with BLEU
//!
//! ```
//! let references = ["the red boat left early"];
//! let bleu = measurand::bleu(&references, &["the red boat left late"])?;
//! // The precisions are 4/5, 3/4, 2/3 and 1/2.
//! assert!((bleu - 100.0 * 0.2_f64.powf(0.25)).abs() < 1e-9);
//! # Ok::<(), measurand::Error>(())
//! ```
//!
//! [`mod@text`] has chrF, TER, ROUGE, WER, CER, exact match, token F1 and BERTScore.
//!
//! # Find a language model's perplexity
//!
//! ```
//! use measurand::Run;
//! use measurand::perplexity::{LanguageModel, NgramOptions};
//!
//! let corpus = ["we like tea", "we like jam"];
//! let model = LanguageModel::train(&corpus, &NgramOptions::default(), &Run::default())?;
//! let familiar = measurand::perplexity(&["we like tea"], &model)?;
//! let strange = measurand::perplexity(&["tea like we"], &model)?;
//! assert!(familiar.value("perplexity")? < strange.value("perplexity")?);
//! # Ok::<(), measurand::Error>(())
//! ```
//!
//! [`mod@perplexity`] also loads transformers, and takes logits or log-probabilities from elsewhere.
//!
//! # Tell whether a new system is better
//!
//! ```
//! use measurand::Run;
//! use measurand::report::Verdict;
//! use measurand::text::{Segments, Text, TextOptions};
//!
//! let said = ["turn left", "stop here"].repeat(20);
//! let old = ["turn right", "stop here"].repeat(20);
//! let segments = Segments::against(&said).and_system("old", &old).and_system("new", &said);
//! let report = Text::score(TextOptions::for_metrics(&["wer"]), segments, &Run::default())?;
//!
//! assert_eq!(report.system("old")?.value("wer")?, 0.25);
//! let change = report.comparison("new", "wer")?;
//! assert_eq!((change.difference, change.verdict), (-0.25, Some(Verdict::Better)));
//! # Ok::<(), measurand::Error>(())
//! ```
//!
//! # Score shards apart and add them up
//!
//! ```
//! use measurand::text::{Segments, Text, TextOptions};
//! use measurand::{Run, Shards, Tally};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let folder = folder.path();
//! let (paths, run) = ([folder.join("1.state"), folder.join("2.state")], Run::default());
//! for (path, said, heard) in [(&paths[0], "turn left now", "turn now"), (&paths[1], "go", "go")] {
//!     let mut shard = Text::new(TextOptions::for_metrics(&["wer"]))?;
//!     shard.update(Segments::new(&[said], &[heard]), &run)?;
//!     shard.save(path)?;
//! }
//! let whole: Text = Shards::open(&paths)?.merge(&run)?;
//! assert_eq!(whole.report(&run)?.value("wer")?, 0.25);
//! # Ok::<(), measurand::Error>(())
//! ```
//!
//! Within one process, [`Tally::merge`] needs no files.
//!
//! # Score files as the command does
//!
//! ```
//! # #[cfg(feature = "files")] {
//! use measurand::render::Format;
//! use measurand::text::{Text, TextFiles, TextOptions};
//! use measurand::{Run, Tally};
//!
//! # std::env::set_current_dir("../../examples").unwrap();
//! let (files, run) = (TextFiles::new(["ferry-ref.txt"], ["ferry-new.txt"]), Run::default());
//! let report = Text::from_files(TextOptions::default(), &files, &run)?.report(&run)?;
//! assert!(report.render(Format::Markdown).contains("| BLEU | 65.02 |"));
//! # }
//! # Ok::<(), measurand::Error>(())
//! ```
//!
//! # Features
//!
//! With `default-features = false`, this crate scores labels, text and n-gram models in memory.
//!
//! | feature | adds |
//! |---|---|
//! | `files` (default) | reading text, CSV, JSON, Parquet and xlsx files |
//! | `neural` | BERTScore and transformer perplexity, with models from a folder |
//! | `hub` (default) | those, with models by name from Hugging Face |
//! | `cuda` | those on an NVIDIA GPU; building needs the CUDA toolkit |
//! | `clap` | the option structs as command-line flags |

#[cfg(feature = "clap")]
mod choice;
pub mod classification;
mod error;
mod gathered;
mod inference;
mod keys;
mod ledger;
#[cfg(feature = "neural")]
mod neural;
pub mod output;
pub mod perplexity;
pub mod render;
pub mod report;
mod require;
mod rows;
mod run;
mod state;
pub mod text;
mod threads;

pub use classification::classify;
pub use error::{Error, ErrorKind, Result};
pub use gathered::Gathered;
#[cfg(feature = "files")]
pub use keys::KeyColumns;
pub use keys::Keys;
pub use measurand_input as input;
pub use measurand_metrics::{definition, progress};
#[cfg(feature = "neural")]
pub use neural::{Arithmetic, Device, NeuralOptions};
pub use perplexity::perplexity;
pub use report::Report;
pub use rows::{Cell, Rows};
pub use run::{Run, Statistics, Test};
pub use state::{Shards, Tally};
pub use text::{bleu, text};

/// The version of this library, which signatures and reports name.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
