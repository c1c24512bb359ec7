//! All that is kept of the documents scored so far, and the report on it.

use measurand_metrics::perplexity::Statistics;
use serde::{Deserialize, Serialize};

use super::document::Origin;
use super::formulas::{self, PerplexityFormulas};
use super::items;
use super::record::{Finished, Keep, Record};
use super::stretches::{self, STRETCHES, SlicedDocument};
use crate::ledger::{Entry, Ledger};
use crate::report::exhibits::{Passage, Top};
use crate::report::{Comparison, Note, Scores, Task};
use crate::state::check_same_settings;
use crate::{Error, Report, Result, Run};

/// What a report needs to know of a model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct System {
    /// Its signature, less our version.
    pub settings: String,
    /// The first system with the same tokenizer.
    pub tokens_of: usize,
    /// Whether it and that system have scored different numbers of tokens in some document.
    pub other_tokens: bool,
    /// Whether it can meet words that are out of its vocabulary.
    pub ngram: bool,
    /// Whether its distributions were compared with the first system's.
    pub has_divergence: bool,
    pub note: Option<Note>,
    pub passages: Top<Passage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Totals {
    systems: Vec<System>,
    /// A row for each document.
    ledger: Ledger,
    /// The documents again, for as long as they are too few to resample.
    few_documents: Option<Vec<SlicedDocument>>,
}

impl Totals {
    pub fn new(names: Vec<String>, systems: Vec<System>) -> Self {
        Self {
            systems,
            ledger: Ledger::new(names, Statistics::WIDTH),
            few_documents: Some(Vec::new()),
        }
    }

    pub fn names(&self) -> &[String] {
        self.ledger.systems()
    }

    pub fn documents(&self) -> u64 {
        self.ledger.items()
    }

    pub fn is_valid(&self) -> bool {
        let count = self.systems.len();
        let mut documents = self.few_documents.iter().flatten();
        self.ledger.is_valid(Statistics::WIDTH)
            && self.names().len() == count
            && self.systems.iter().all(|system| system.tokens_of < count)
            && documents.all(|document| document.is_valid(count))
    }

    /// A record for each system, for the document that comes `ahead` after the next one.
    pub fn records(&self, ahead: usize, tokens: bool, run: &Run) -> Vec<Record> {
        let keep = Keep {
            slices: (self.few_documents.as_ref())
                .is_some_and(|few| few.len() + ahead + 1 < STRETCHES),
            passages: run.exhibits || run.explain,
            tokens: tokens && run.items.is_some(),
        };
        self.systems.iter().map(|_| Record::new(keep)).collect()
    }

    /// Adds the next document.
    pub fn add(
        &mut self,
        origin: &Origin,
        records: Vec<Record>,
        tokens: bool,
        run: &Run,
    ) -> Result<()> {
        let records: Vec<Finished> = records.into_iter().map(Record::finish).collect();
        if let Some(rows) = &run.items {
            let names = run.system_names(self.names())?;
            items::write(rows, origin, &names, &self.systems, &records, tokens)?;
        }
        let mut row = Vec::with_capacity(records.len() * Statistics::WIDTH);
        for (system, record) in self.systems.iter_mut().zip(&records) {
            row.extend(record.sum.to_row());
            system.other_tokens |=
                record.sum.scored.tokens != records[system.tokens_of].sum.scored.tokens;
        }
        let (group, cluster) = (
            origin.label.group.as_deref(),
            origin.label.cluster.as_deref(),
        );
        self.ledger.push(
            &row,
            Entry {
                items: 1,
                group,
                cluster,
            },
        );

        let mut slices = Vec::new();
        for (system, record) in records.into_iter().enumerate() {
            slices.extend(record.slices);
            for (key, tokens) in record.passages {
                let passage = || Passage {
                    system,
                    name: origin.place(),
                    tokens,
                };
                self.systems[system].passages.offer(key, passage);
            }
        }
        match &mut self.few_documents {
            Some(few) if !slices.is_empty() && cluster.is_none() => {
                few.push(SlicedDocument::new(group, slices))
            }
            few => *few = None,
        }
        Ok(())
    }

    pub fn check_same_settings(&self, other: &Self) -> Result<()> {
        let settings = |totals: &Self| {
            Vec::from_iter(totals.systems.iter().map(|system| &*system.settings)).join("; ")
        };
        check_same_settings(&settings(self), &settings(other))
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.check_same_settings(&other)?;
        self.ledger.merge(&other.ledger)?;
        for (ours, theirs) in self.systems.iter_mut().zip(other.systems) {
            ours.other_tokens |= theirs.other_tokens;
            ours.passages.merge(theirs.passages);
        }
        let both = self.few_documents.take().zip(other.few_documents);
        self.few_documents = both
            .filter(|(ours, theirs)| ours.len() + theirs.len() < STRETCHES)
            .map(|(ours, theirs)| ours.into_iter().chain(theirs).collect());
        Ok(())
    }

    pub fn report(&self, run: &Run) -> Result<Report> {
        let sums: Vec<_> = (0..self.systems.len())
            .map(|system| Statistics::from_row(self.ledger.total(system)))
            .collect();
        check_scored(&sums)?;
        let in_stretches = self
            .few_documents
            .as_ref()
            .map(|few| stretches::ledger(self.names(), few));
        let formulas = PerplexityFormulas {
            systems: &self.systems,
        };
        let (scores, mut comparisons) = in_stretches
            .as_ref()
            .unwrap_or(&self.ledger)
            .score(&formulas, run)?;
        let notes = self.systems.iter().filter_map(|system| system.note.clone());
        let mut notes = Vec::from_iter(notes);
        notes.extend(self.keep_like_tokens(&mut comparisons, &scores));
        notes.extend(keep_like_vocabularies(&mut comparisons, &scores, &sums));
        let item = if self.systems.iter().all(|system| system.ngram) {
            "sentence"
        } else {
            "document"
        };
        let mut report = Report::new(Task::Perplexity, item, scores, comparisons, run)?;
        report.notes = notes;
        if run.exhibits {
            let mut passages = Top::default();
            self.systems
                .iter()
                .for_each(|system| passages.merge(system.passages.clone()));
            report.exhibits.passages = passages.values().cloned().collect();
        }
        Ok(report)
    }

    /// Drops the comparisons of figures per token between systems whose tokens differ.
    fn keep_like_tokens(
        &self,
        comparisons: &mut Vec<Comparison>,
        scores: &[Scores],
    ) -> Option<Note> {
        let compared = comparisons.len();
        comparisons.retain(|comparison| {
            let [a, b] = sides(comparison, scores).map(|system| &self.systems[system]);
            let same_tokens = a.tokens_of == b.tokens_of && !a.other_tokens && !b.other_tokens;
            same_tokens || formulas::is_of_text(&comparison.name)
        });
        (comparisons.len() < compared).then(|| {
            Note::new(
                "different-tokenizers",
                "The systems cut the text into different tokens, so token perplexity is not compared. \
                 Bits per byte is, where the text is known and all of it is scored.",
            )
        })
    }
}

/// Drops the comparisons that knowing fewer words can win: a model of one word finds all others
/// as likely as `<unk>`. A model that loses in spite of that advantage is truly behind.
fn keep_like_vocabularies(
    comparisons: &mut Vec<Comparison>,
    scores: &[Scores],
    sums: &[Statistics],
) -> Option<Note> {
    let unknown = Vec::from_iter(sums.iter().map(Statistics::out_of_vocabulary));
    comparisons.retain(|comparison| {
        let [baseline, system] = sides(comparison, scores).map(|system| unknown[system]);
        let knows_fewer_and_loses = (system > baseline) == comparison.leans_worse();
        // Without their unknown words, the two are scored on different texts.
        system == baseline || (knows_fewer_and_loses && comparison.name != "perplexity_without_oov")
    });
    unknown.iter().any(|&count| count != unknown[0]).then(|| {
        Note::new(
            "different-vocabularies",
            "The systems know different words. An n-gram model pays for an unknown word as <unk>, \
             without spelling it, which favours a small vocabulary. So where the one with more \
             unknown words is ahead, they are not compared.",
        )
    })
}

/// The indices of the baseline and the system.
fn sides(comparison: &Comparison, scores: &[Scores]) -> [usize; 2] {
    [&comparison.baseline, &comparison.system].map(|name| {
        let index = scores.iter().position(|scores| scores.name == *name);
        index.expect("only scored systems are compared")
    })
}

fn check_scored(sums: &[Statistics]) -> Result<()> {
    if sums.iter().any(|sum| sum.scored.tokens > 0.0) {
        return Ok(());
    }
    Err(Error::input(match sums[0].unscored {
        0.0 => "there is no token to score: the text is empty".to_owned(),
        tokens => format!(
            "none of the text's {tokens} tokens is scored: each document is too short for this \
             --protocol, --window and --bos, or each saved log-probability is null"
        ),
    }))
}
