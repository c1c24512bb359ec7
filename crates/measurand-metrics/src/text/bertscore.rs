//! BERTScore's side of the statistics. A model supplies each segment's precision, recall and F.
//!
//! Zhang, Kishore, Wu, Weinberger and Artzi (2020), "BERTScore: Evaluating Text Generation with BERT".

use super::metric::{Detail, Formula, explain_mean_overlap, mean_overlap};
use crate::definition::{Better, Definition};

pub(super) const BERTSCORE: Definition = Definition {
    name: "bertscore",
    label: "BERTScore",
    better: Better::Higher,
    // Rescaling has no lower bound.
    range: (f64::NEG_INFINITY, 1.0),
    decimals: 4,
    meaning: "How close each token is in meaning to its best match on the other side, by a language model's embeddings.",
};

/// The mean of the segments' BERTScores.
#[derive(Clone, Debug)]
pub struct BertScore {
    /// The signature's fields for the model and its settings.
    pub settings: String,
}

impl BertScore {
    /// A segment's row of statistics.
    pub fn row([precision, recall, f]: [f64; 3]) -> [f64; 4] {
        [precision, recall, f, 1.0]
    }
}

impl Formula for BertScore {
    fn definitions(&self) -> &'static [Definition] {
        &[BERTSCORE]
    }

    fn width(&self) -> usize {
        4
    }

    fn score(&self, _: usize, sum: &[f64]) -> f64 {
        sum[2] / sum[3]
    }

    fn signature(&self, lowercased: bool) -> String {
        let case = if lowercased { "case:lc|" } else { "" };
        format!("{case}{}", self.settings)
    }

    fn details(&self, _: usize, sum: &[f64]) -> Vec<(&'static str, Detail)> {
        mean_overlap(sum, sum[3])
    }

    fn explain(&self, _: usize, sum: &[f64]) -> Vec<String> {
        let parts = [
            "mean over hypothesis tokens of the greatest cosine with a reference token",
            "mean over reference tokens of the greatest cosine with a hypothesis token",
        ];
        explain_mean_overlap(sum, sum[3], parts)
    }
}
