//! Scoring documents with transformers: one pass for all that share a tokenizer.

use std::sync::Arc;

use measurand_models::language_model::{CausalModel, Choices, Prediction, Scorer, Windowing};
use measurand_models::tokenizer::Tokenizer;
use measurand_models::transformer::{Config, Decoder};

use super::document::Document;
use super::model::{Kind, LanguageModel};
use super::record::{Record, Token};
use crate::neural::{self, NeuralOptions};
use crate::progress::Progress;
use crate::{Error, Result, Run};

pub(super) fn load(name: &str, options: &NeuralOptions, run: &Run) -> Result<LanguageModel> {
    let source = options.find(name, &run.progress)?;
    // What is small comes first, so that the wrong model is refused before its weights are fetched.
    Config::read(&source)?.require_decoder()?;
    let tokenizer = Tokenizer::load(&source)?;
    let decoder = Decoder::load(&source, options.compute(), &run.progress)?;
    Ok(LanguageModel {
        name: name.to_owned(),
        signature: neural::signature(&source, decoder.compute())?,
        note: None,
        kind: Kind::Transformer(Arc::new(CausalModel { decoder, tokenizer })),
    })
}

/// Models that read the same windows together.
#[derive(Clone, Debug)]
pub(super) struct Pass {
    /// Each model's index among all systems.
    pub systems: Vec<usize>,
    models: Vec<Arc<CausalModel>>,
    windowing: Windowing,
}

impl Pass {
    /// The passes that the transformers among `models` need.
    pub fn plan(models: &[LanguageModel], choices: Choices) -> Result<Vec<Self>> {
        let mut passes: Vec<Self> = Vec::new();
        for (system, named) in models.iter().enumerate() {
            let Kind::Transformer(model) = &named.kind else {
                continue;
            };
            let windowing = |models: &[Arc<CausalModel>]| {
                CausalModel::windowing(models, choices)
                    .map_err(|error| Error::from(error).context(&named.name))
            };
            let mut planned = passes.iter_mut();
            match planned.find(|pass| pass.models[0].tokenizer.same_as(&model.tokenizer)) {
                Some(pass) => {
                    pass.systems.push(system);
                    pass.models.push(Arc::clone(model));
                    pass.windowing = windowing(&pass.models)?;
                }
                None => {
                    let models = vec![Arc::clone(model)];
                    let windowing = windowing(&models)?;
                    passes.push(Self {
                        systems: vec![system],
                        models,
                        windowing,
                    });
                }
            }
        }
        Ok(passes)
    }

    /// Each system's index, and the signature's fields for its windows.
    pub fn signatures(&self) -> impl Iterator<Item = (usize, String)> {
        let signature = |model: &Arc<CausalModel>| model.own_windowing(self.windowing).signature();
        (self.systems.iter().copied()).zip(self.models.iter().map(signature))
    }

    /// Fills in these systems' records, which stand document by document.
    pub fn score(
        &self,
        documents: &[Document],
        records: &mut [Vec<Record>],
        progress: &Progress,
    ) -> Result<()> {
        let mut reader = self.reader(progress);
        for document in documents {
            reader.scorer.set_prompt(&document.prompt);
            reader.push(&document.text, records)?;
            reader.end_document(records)?;
        }
        reader.finish(records)
    }

    pub fn reader<'a>(&'a self, progress: &'a Progress) -> Reader<'a> {
        Reader {
            systems: &self.systems,
            scorer: Scorer::new(&self.models, self.windowing, progress),
            document: 0,
        }
    }
}

/// A pass under way, which takes each document in any number of blocks.
pub(super) struct Reader<'a> {
    systems: &'a [usize],
    scorer: Scorer<'a>,
    document: usize,
}

impl Reader<'_> {
    pub fn push(&mut self, text: &str, records: &mut [Vec<Record>]) -> Result<()> {
        for &system in self.systems {
            records[self.document][system].add_text(text);
        }
        Ok(self.scorer.push(text, &mut sink(self.systems, records))?)
    }

    pub fn end_document(&mut self, records: &mut [Vec<Record>]) -> Result<()> {
        let unscored = self.scorer.end_document(&mut sink(self.systems, records))?;
        for &system in self.systems {
            records[self.document][system].add_unscored(unscored);
        }
        self.document += 1;
        Ok(())
    }

    pub fn finish(mut self, records: &mut [Vec<Record>]) -> Result<()> {
        Ok(self.scorer.flush(&mut sink(self.systems, records))?)
    }
}

fn sink(systems: &[usize], records: &mut [Vec<Record>]) -> impl FnMut(Prediction) {
    move |prediction| {
        records[prediction.document][systems[prediction.model]].add_token(Token {
            offset: prediction.offset,
            spelling: prediction.spelling,
            log_probability: prediction.log_probability,
            divergence: prediction.divergence,
            agrees: prediction.agrees,
            ..Token::default()
        });
    }
}
