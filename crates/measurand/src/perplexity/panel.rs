//! The models of one evaluation, and scoring documents with them all.

use measurand_models::language_model::Protocol;
use measurand_models::ngram::{self, NgramModel};
use rayon::prelude::*;

use super::document::{Document, Reading};
use super::model::{Kind, LanguageModel};
use super::options::PerplexityOptions;
use super::record::{Record, Token};
use super::totals::{System, Totals};
#[cfg(feature = "neural")]
use super::transformers::Pass;
use crate::progress::{Progress, Unit};
use crate::{Error, Result, Run};

/// Documents are scored in rounds of this much text, which bounds the records held at once.
const ROUND_BYTES: usize = 1 << 19;
/// What a document's records count as, so that empty documents fill a round too.
const RECORD_BYTES: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Panel {
    pub models: Vec<LanguageModel>,
    protocol: Protocol,
    #[cfg(feature = "neural")]
    passes: Vec<Pass>,
}

impl Panel {
    pub fn new(models: Vec<LanguageModel>, options: &PerplexityOptions) -> Result<Self> {
        Ok(Self {
            protocol: options.choices().protocol,
            #[cfg(feature = "neural")]
            passes: Pass::plan(&models, options.choices())?,
            models,
        })
    }

    /// Nothing scored yet.
    pub fn totals(&self, reading: Reading) -> Result<Totals> {
        check_prompt(
            reading,
            self.protocol,
            self.models.iter().all(LanguageModel::is_transformer),
        )?;
        let first_ngram = self.models.iter().position(|model| !model.is_transformer());
        let system = |model: &LanguageModel| System {
            settings: model.signature.clone(),
            tokens_of: first_ngram.unwrap_or(0),
            ngram: !model.is_transformer(),
            note: model.note.clone(),
            ..System::default()
        };
        #[cfg_attr(not(feature = "neural"), allow(unused_mut))]
        let mut systems: Vec<System> = self.models.iter().map(system).collect();
        #[cfg(feature = "neural")]
        for pass in &self.passes {
            for (index, windows) in pass.signatures() {
                let system = &mut systems[index];
                system.settings += &format!("|{windows}|{}", reading.signature());
                system.tokens_of = pass.systems[0];
                system.has_divergence = index > 0 && pass.systems[0] == 0;
            }
        }
        let names = self.models.iter().map(|model| model.name.clone()).collect();
        Ok(Totals::new(names, systems))
    }

    /// Begins the stage in which this many bytes of text are scored.
    pub fn start(&self, bytes: Option<u64>, run: &Run) {
        let total = bytes.map(|bytes| bytes * self.models.len() as u64);
        run.progress.start("scoring", total, Unit::Bytes);
    }

    pub fn score(
        &self,
        mut documents: &[Document],
        totals: &mut Totals,
        tokens: bool,
        run: &Run,
    ) -> Result<()> {
        while !documents.is_empty() {
            let mut bytes = 0;
            let fits = |document: &&Document| {
                let before = bytes;
                bytes += document.text.len() + RECORD_BYTES;
                before < ROUND_BYTES
            };
            let round;
            (round, documents) = documents.split_at(documents.iter().take_while(fits).count());
            for (document, records) in round
                .iter()
                .zip(self.score_round(round, totals, tokens, run)?)
            {
                totals.add(&document.origin, records, tokens, run)?;
            }
        }
        Ok(())
    }

    fn score_round(
        &self,
        documents: &[Document],
        totals: &Totals,
        tokens: bool,
        run: &Run,
    ) -> Result<Vec<Vec<Record>>> {
        let with_ngrams = |(index, document): (usize, &Document)| {
            let mut records = totals.records(index, tokens, run);
            for (model, record) in self.models.iter().zip(&mut records) {
                match &model.kind {
                    Kind::Ngram(model) => {
                        score_sentences(model, &document.text, record, &run.progress)
                            .map_err(|error| Error::from(error).context(document.origin.place()))?
                    }
                    #[cfg(feature = "neural")]
                    Kind::Transformer(_) => {}
                }
            }
            Ok(records)
        };
        // Collected before the errors are looked at, so that the first one is reported.
        let records: Vec<Result<_>> = documents
            .par_iter()
            .enumerate()
            .with_min_len(64)
            .map(with_ngrams)
            .collect();
        #[cfg_attr(not(feature = "neural"), allow(unused_mut))]
        let mut records = records.into_iter().collect::<Result<Vec<_>>>()?;
        let bytes: usize = documents.iter().map(|document| document.text.len()).sum();
        let ngrams = self
            .models
            .iter()
            .filter(|model| !model.is_transformer())
            .count();
        run.progress.advance((bytes * ngrams) as u64)?;
        #[cfg(feature = "neural")]
        for pass in &self.passes {
            pass.score(documents, &mut records, &run.progress)?;
        }
        Ok(records)
    }

    /// Scores one document, which is never held whole, with transformers alone.
    #[cfg(all(feature = "files", feature = "neural"))]
    pub fn score_blocks(
        &self,
        blocks: impl Iterator<Item = Result<String>>,
        records: Vec<Record>,
        run: &Run,
    ) -> Result<Vec<Record>> {
        let mut records = [records];
        let mut readers: Vec<_> = self
            .passes
            .iter()
            .map(|pass| pass.reader(&run.progress))
            .collect();
        for block in blocks {
            let block = block?;
            readers
                .iter_mut()
                .try_for_each(|reader| reader.push(&block, &mut records))?;
        }
        for mut reader in readers {
            reader.end_document(&mut records)?;
            reader.finish(&mut records)?;
        }
        let [records] = records;
        Ok(records)
    }

    /// Without transformers no whole file is a document.
    #[cfg(all(feature = "files", not(feature = "neural")))]
    pub fn score_blocks(&self, _: impl Iterator, _: Vec<Record>, _: &Run) -> Result<Vec<Record>> {
        Err(super::model::needs_feature("a whole file", "neural"))
    }
}

/// Refuses prompts where they cannot be read without being scored.
pub(super) fn check_prompt(
    reading: Reading,
    protocol: Protocol,
    all_transformers: bool,
) -> Result<()> {
    match reading {
        Reading::Replies if !all_transformers => {
            Err(Error::input("--prompt does not apply to n-gram models"))
        }
        Reading::Replies if protocol != Protocol::Rolling => Err(Error::input(format!(
            "--prompt does not apply to --protocol {protocol}, which scores fixed parts of each chunk"
        ))),
        _ => Ok(()),
    }
}

fn score_sentences(
    model: &NgramModel,
    text: &str,
    record: &mut Record,
    progress: &Progress,
) -> Result<(), ngram::Error> {
    for line in text.lines().filter(|line| !ngram::is_blank(line)) {
        progress.check()?;
        let sentence = ngram::without_markers(line);
        let start = record.bytes();
        record.add_line(sentence);
        model.score(sentence, |word| {
            record.add_token(Token {
                offset: start + word.span.start as u64,
                spelling: match &sentence.as_bytes()[word.span] {
                    [] => b"</s>",
                    spelling => spelling,
                },
                spaced: true,
                log_probability: word.log_probability,
                out_of_vocabulary: word.unknown,
                ..Token::default()
            });
        })?;
    }
    Ok(())
}
