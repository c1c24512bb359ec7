//! A loaded encoder, which many evaluations can share.

use std::sync::Arc;

use measurand_models::ModelFiles;
use measurand_models::bertscore::Model;
use measurand_models::hub::Source;

use super::options::BertScoreOptions;
use crate::text::language;
use crate::{NeuralOptions, Result, Run, neural};

/// An encoder that is loaded once and then given to [`BertScoreOptions::with_model`]. Clones share it.
///
/// ```
/// use measurand::Run;
/// use measurand::text::{BertScoreModel, BertScoreOptions, Segments, Text, TextOptions};
///
/// let run = Run::without_intervals();
/// let model = Some("../../tests/models/bert".into());
/// let choice = BertScoreOptions { model, layer: Some(2), ..Default::default() };
/// let model = BertScoreModel::load(&choice, None, &run)?;
/// for text in ["the ferry left", "fog in the bay"] {
///     let mut options = TextOptions::for_metrics(&["bertscore"]);
///     options.bertscore = options.bertscore.with_model(&model)?;
///     let report = Text::score(options, Segments::new(&[text], &[text]), &run)?;
///     assert!((report.value("bertscore")? - 1.0).abs() < 1e-6);
/// }
/// # Ok::<(), measurand::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BertScoreModel {
    pub(super) inner: Arc<Model>,
    pub(super) name: String,
    pub(super) neural: NeuralOptions,
    signature: String,
}

impl BertScoreModel {
    /// Loads the model and layer that `options` name, or the usual ones for the language `lang`.
    pub fn load(options: &BertScoreOptions, lang: Option<&str>, run: &Run) -> Result<Self> {
        let (source, layer) = Self::find(options, language_of(lang)?.as_deref(), run)?;
        Self::read(&source, layer, &options.neural, run)
    }

    /// The signature's fields for the model, its arithmetic and its layer.
    pub fn signature(&self) -> &str {
        &self.signature
    }

    /// The model's files and layer, which are known before any weights are fetched.
    pub(super) fn find(
        options: &BertScoreOptions,
        language: Option<&str>,
        run: &Run,
    ) -> Result<(Source, usize)> {
        let source = options
            .neural
            .find(options.model_name(language)?, &run.progress)?;
        let layer = Model::choose_layer(&source, options.layer)?;
        Ok((source, layer))
    }

    pub(super) fn read(
        source: &Source,
        layer: usize,
        neural: &NeuralOptions,
        run: &Run,
    ) -> Result<Self> {
        let model =
            run.install(|| Ok(Model::load(source, layer, neural.compute(), &run.progress)?))?;
        let identity = neural::signature(source, model.compute())?;
        Ok(Self {
            inner: Arc::new(model),
            name: source.name().into(),
            neural: neural.clone(),
            signature: format!("{identity}|layer:{layer}"),
        })
    }
}

impl PartialEq for BertScoreModel {
    fn eq(&self, other: &Self) -> bool {
        self.signature == other.signature
    }
}

/// The language of `--lang` by bert_score's code for it. Its `en-sci` looks like a pair of languages.
pub(super) fn language_of(lang: Option<&str>) -> Result<Option<String>> {
    match lang {
        Some(lang) if lang.eq_ignore_ascii_case("en-sci") => Ok(Some("en-sci".into())),
        _ => lang.map(language::target).transpose(),
    }
}
