//! Metrics of generated text against references: BLEU, chrF, TER, ROUGE, WER, CER and SQuAD's.
//!
//! Each is a file that implements [`Metric`]: it prepares a segment's references once, writes a row
//! of statistics for each hypothesis, and, as a [`Formula`], scores any sum of such rows.

mod batch;
mod bertscore;
mod bleu;
mod chrf;
mod compare;
mod error_rate;
mod measure;
mod metric;
mod normalize;
mod rouge;
mod script;
mod squad;
mod ter;
mod tokens;

pub use batch::Batch;
pub use bertscore::BertScore;
pub use bleu::{Bleu, Smoothing};
pub use chrf::Chrf;
pub use compare::levenshtein::Edit;
pub use compare::ngrams::MAX_ORDER;
pub use error_rate::ErrorRate;
pub use measure::{is_quick, measure};
pub use metric::{Aligned, Detail, Failure, Formula, Metric, Workspace};
pub use normalize::{Normalization, UnicodeForm};
pub use rouge::{Rouge, RougeTokenizer};
pub use script::{Script, ScriptCounts};
pub use squad::Squad;
pub use ter::Ter;
pub use tokens::characters::is_blank;
pub use tokens::mteval::Tokenizer;

use crate::definition::Definition;

/// Every text metric that a report can hold.
pub(crate) static DEFINITIONS: &[Definition] = &[
    bleu::BLEU,
    chrf::CHRF,
    chrf::CHRF_PLUS_PLUS,
    ter::TER,
    rouge::ROUGE[0],
    rouge::ROUGE[1],
    rouge::ROUGE[2],
    rouge::ROUGE[3],
    error_rate::WER,
    error_rate::CER,
    squad::EXACT_MATCH,
    squad::TOKEN_F1,
    bertscore::BERTSCORE,
];
