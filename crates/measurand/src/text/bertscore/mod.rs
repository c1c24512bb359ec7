//! BERTScore as one of the text metrics.

mod baseline;
mod explain;
mod model;
mod options;
mod vectors;

use std::fmt;
use std::sync::{Arc, OnceLock};

use measurand_metrics::text::Batch;
use measurand_models::bertscore::{self, Best, Settings};
pub use measurand_models::bertscore::{Long, TokenVectors};

use self::baseline::Baseline;
pub use self::model::BertScoreModel;
pub use self::options::BertScoreOptions;
pub use self::vectors::{EmbeddedSegments, bertscore_of_embeddings};
use super::neural::Measure;
use super::options::TextOptions;
use crate::report::exhibits::{Segment, Similarity};
use crate::{Error, Result, Run};

/// The tokens on each side of a heat map.
const MAPPED_TOKENS: usize = 32;
/// The systems that get a heat map for an example.
const MAPPED_SYSTEMS: usize = 2;

/// A model and every setting of BERTScore.
pub(super) struct Scorer {
    inner: bertscore::Scorer,
    baseline: Option<Baseline>,
    idf: bool,
    pub signature: String,
    /// Each system's first hypothesis and its best reference, for the explanation.
    first: OnceLock<Vec<[String; 2]>>,
}

impl Scorer {
    pub(super) fn load(text: &TextOptions, run: &Run) -> Result<Self> {
        let (options, language) = (&text.bertscore, model::language_of(text.lang.as_deref())?);
        let language = language.as_deref();
        if let Some(model) = options.loaded() {
            let baseline = Baseline::choose(options, language, model.inner.layer(), run)?;
            return Self::new(model, baseline, options);
        }
        let (source, layer) = BertScoreModel::find(options, language, run)?;
        let baseline = Baseline::choose(options, language, layer, run)?;
        let model = BertScoreModel::read(&source, layer, &options.neural, run)?;
        Self::new(&model, baseline, options)
    }

    fn new(
        model: &BertScoreModel,
        baseline: Option<Baseline>,
        options: &BertScoreOptions,
    ) -> Result<Self> {
        let takes_prefix_space = model.inner.takes_prefix_space();
        if options.no_prefix_space && !takes_prefix_space {
            return Err(Error::input(format!(
                "--no-prefix-space does not apply to {}, whose texts get no space before them",
                model.name
            )));
        }
        let settings = Settings {
            idf: options.idf,
            long: options.long.unwrap_or_default(),
            prefix_space: takes_prefix_space && !options.no_prefix_space,
        };
        let word = |setting| if setting { "yes" } else { "no" };
        let signature = format!(
            "{}|idf:{}|rescale:{}|long:{}|prefix-space:{}",
            model.signature(),
            word(settings.idf),
            baseline.as_ref().map_or("no", |baseline| &baseline.name),
            settings.long,
            word(settings.prefix_space),
        );
        Ok(Self {
            inner: bertscore::Scorer::new(Arc::clone(&model.inner), settings),
            baseline,
            idf: settings.idf,
            signature,
            first: OnceLock::new(),
        })
    }

    /// A measure for each segment and, within it, each system. With IDF, `batch` is the whole corpus.
    pub(super) fn measure(&self, batch: &Batch, run: &Run) -> Result<Vec<Measure>> {
        let segment = |index| bertscore::Segment {
            references: batch.references(index),
            hypotheses: batch.hypotheses(index),
        };
        let segments: Vec<_> = (0..batch.len()).map(segment).collect();
        if self.idf && batch.texts().len() - batch.len() * batch.systems() < 2 {
            return Err(Error::input(
                "--idf needs at least two references: with one, each of its tokens would weigh 0",
            ));
        }
        let scores = self.inner.score(&segments, &run.progress)?;
        if let Some(first) = segments.first() {
            let pair = |(&text, best): (&&str, &Best)| {
                [text, first.references[best.reference]].map(String::from)
            };
            self.first
                .get_or_init(|| first.hypotheses.iter().zip(&scores).map(pair).collect());
        }
        let rescale = |best: Best| match &self.baseline {
            Some(baseline) => Best {
                score: best.score.rescaled(baseline.score),
                ..best
            },
            None => best,
        };
        Ok(scores
            .into_iter()
            .map(|best| rescale(best).into())
            .collect())
    }

    /// The heat maps of an example, each against the reference that suits the hypothesis best.
    pub(super) fn similarities(
        &self,
        example: &Segment,
        options: &TextOptions,
        run: &Run,
    ) -> Result<Vec<Similarity>> {
        let mut maps = Vec::new();
        for (system, hypothesis) in example.hypotheses.iter().take(MAPPED_SYSTEMS).enumerate() {
            let mut alignments = Vec::new();
            for reference in &example.references {
                let pair = [hypothesis, reference].map(|text| options.normalization().apply(text));
                alignments.extend(self.inner.align(
                    [&pair[0], &pair[1]],
                    MAPPED_TOKENS,
                    &run.progress,
                )?);
            }
            let best = alignments
                .into_iter()
                .max_by(|a, b| a.score.f1.total_cmp(&b.score.f1));
            let texts = |tokens: Vec<bertscore::Token>| {
                tokens
                    .into_iter()
                    .take(MAPPED_TOKENS)
                    .map(|token| token.text)
                    .collect()
            };
            maps.extend(best.map(|alignment| Similarity {
                system,
                hypothesis_tokens: texts(alignment.hypothesis),
                reference_tokens: texts(alignment.reference),
                values: alignment.similarities,
            }));
        }
        Ok(maps)
    }

    /// The formula worked on a system's first segment, a step a line.
    pub(super) fn worked_example(&self, system: usize, run: &Run) -> Result<Vec<String>> {
        let Some([hypothesis, reference]) = self.first.get().and_then(|pairs| pairs.get(system))
        else {
            return Ok(Vec::new());
        };
        let alignment = self
            .inner
            .align([hypothesis, reference], 1, &run.progress)?;
        Ok(explain::lines(
            alignment.as_ref(),
            self.idf,
            self.baseline.as_ref().map(|baseline| baseline.score),
        ))
    }
}

impl fmt::Debug for Scorer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scorer").field(&self.signature).finish()
    }
}

impl From<Best> for Measure {
    fn from(Best { score, reference }: Best) -> Self {
        Self {
            scores: [score.precision, score.recall, score.f1],
            reference,
        }
    }
}
