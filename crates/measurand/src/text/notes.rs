//! What is noticed about the texts besides their scores, and the notes that follow from it.

use measurand_metrics::text::{Batch, Script, Tokenizer, is_blank};
use serde::{Deserialize, Serialize};

use super::language::Sample;
use super::options::TextOptions;
use super::panel::Panel;
use crate::Result;
use crate::ledger::Ledger;
use crate::render::counted;
use crate::report::Note;

/// Counts of one system's predictions, or of the first references.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Oddities {
    empty: u64,
    /// Those that end in a space and a period, as tokenized text does.
    tokenized: u64,
    /// Those that begin with some words in capitals.
    capitals: u64,
}

impl Oddities {
    fn count(&mut self, text: &str) {
        self.empty += u64::from(is_blank(text));
        self.tokenized += u64::from(text.trim_ascii_end().ends_with(" ."));
        let start = text.as_bytes().first_chunk::<12>();
        self.capitals += u64::from(start.is_some_and(|start| {
            !start.iter().any(u8::is_ascii_lowercase) && start.iter().any(u8::is_ascii_uppercase)
        }));
    }

    fn merge(&mut self, other: Self) {
        self.empty = self.empty.saturating_add(other.empty);
        self.tokenized = self.tokenized.saturating_add(other.tokenized);
        self.capitals = self.capitals.saturating_add(other.capitals);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Observations {
    /// The fewest and the most references of a segment.
    references_each: [u32; 2],
    references: Oddities,
    systems: Vec<Oddities>,
}

impl Observations {
    pub(super) fn new(systems: usize) -> Self {
        Self {
            references_each: [u32::MAX, 0],
            references: Oddities::default(),
            systems: vec![Oddities::default(); systems],
        }
    }

    pub(super) fn of(batch: &Batch) -> Self {
        let mut seen = Self::new(batch.systems());
        for segment in 0..batch.len() {
            let references = batch.references(segment);
            seen.widen([references.len() as u32; 2]);
            seen.references.count(references[0]);
            for (system, hypothesis) in seen.systems.iter_mut().zip(batch.hypotheses(segment)) {
                system.count(hypothesis);
            }
        }
        seen
    }

    fn widen(&mut self, [fewest, most]: [u32; 2]) {
        self.references_each = [
            self.references_each[0].min(fewest),
            self.references_each[1].max(most),
        ];
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.widen(other.references_each);
        self.references.merge(other.references);
        for (ours, &theirs) in self.systems.iter_mut().zip(&other.systems) {
            ours.merge(theirs);
        }
    }

    pub(super) fn is_valid(&self, systems: usize) -> bool {
        self.systems.len() == systems
    }

    /// The signature's `nrefs`.
    pub(super) fn references_each(&self) -> String {
        match self.references_each {
            [fewest, most] if fewest == most => most.to_string(),
            _ => "var".to_owned(),
        }
    }
}

/// All that the notes are drawn from.
pub(super) struct Evidence<'a> {
    pub options: &'a TextOptions,
    pub panel: &'a Panel,
    pub sample: &'a Sample,
    pub seen: &'a Observations,
    pub ledger: &'a Ledger,
    pub names: &'a [&'a str],
}

impl Evidence<'_> {
    pub(super) fn notes(&self) -> Result<Vec<Note>> {
        let mut notes: Vec<Note> = self.empty_texts().collect();
        if let Some(member) = self.panel.member("bleu") {
            let tokenizer = self.sample.tokenizer(self.options);
            notes.extend(self.tokenized().filter(|_| tokenizer != Tokenizer::None));
            notes.extend(self.tokenizer_note(tokenizer));
            let bleu = self.options.bleu.metric(tokenizer)?;
            for (system, name) in self.names.iter().enumerate() {
                if let Some(order) = bleu.missing_order(member.part(self.ledger.total(system))) {
                    let message = format!(
                        "BLEU is 0 for {name} only because no {order}-gram matches. For text this \
                         short, see --effective-order, --smooth and --max-order, or use chrF."
                    );
                    notes.push(Note::new("bleu-zero", message));
                }
            }
        }
        for (_, problem) in self.sample.misfits(self.options, self.panel) {
            notes.push(Note::new("unspaced-script", format!("The {problem}.")));
        }
        notes.extend(self.capitals());
        Ok(notes)
    }

    fn empty_texts(&self) -> impl Iterator<Item = Note> {
        let systems = self
            .names
            .iter()
            .zip(&self.seen.systems)
            .filter(|(_, seen)| seen.empty > 0);
        let predictions = systems.map(|(name, seen)| {
            let count = counted(seen.empty, "empty prediction");
            Note::new(
                "empty-predictions",
                format!("The scores of {name} count {count}."),
            )
        });
        let references = Some(self.seen.references.empty)
            .filter(|&count| count > 0)
            .map(|count| {
                let count = counted(count, "segment");
                Note::new(
                    "empty-references",
                    format!("The scores count {count} with an empty reference."),
                )
            });
        predictions.chain(references)
    }

    /// sacrebleu warns at 100 such lines. A smaller corpus gets the note if most of its lines are.
    fn tokenized(&self) -> Option<Note> {
        let texts = self.names.iter().zip(&self.seen.systems);
        let texts = texts.chain([(&"the references", &self.seen.references)]);
        let tokenized =
            texts.filter(|(_, seen)| seen.tokenized >= 100.min(self.ledger.items() / 2 + 1));
        let names: Vec<&str> = tokenized.map(|(&name, _)| name).collect();
        (!names.is_empty()).then(|| {
            let message = format!(
                "Many segments of {} end in \" .\", so they look tokenized already. BLEU is \
                 comparable between papers only on detokenized text.",
                names.join(" and ")
            );
            Note::new("already-tokenized", message)
        })
    }

    fn tokenizer_note(&self, tokenizer: Tokenizer) -> Option<Note> {
        let by_spaces = !matches!(tokenizer, Tokenizer::Zh | Tokenizer::Char);
        let (code, message) = match self.sample.script(self.options) {
            script if by_spaces && self.sample.lacks_spaces() => (
                "unspaced-script",
                format!(
                    "The references have no spaces between words, so tok:{tokenizer} takes whole \
                     phrases for words; --tokenize {} suits them.",
                    script.tokenizer()
                ),
            ),
            script @ (Script::Japanese | Script::Korean) => (
                "not-mecab",
                format!(
                    "This BLEU uses tok:{tokenizer}, so it cannot be compared with {script:?} scores that use MeCab."
                ),
            ),
            _ => return None,
        };
        Some(Note::new(code, message))
    }

    /// Transcripts often come in capitals, and then hardly a word matches.
    fn capitals(&self) -> Option<Note> {
        let differs = |seen: &Oddities| {
            seen.capitals.abs_diff(self.seen.references.capitals) > self.ledger.items() / 2
        };
        let message = "Most references or most predictions are in capitals, but not both, so their \
                       words do not match; --lowercase ignores letter case.";
        (self.seen.systems.iter().any(differs) && self.panel.settings().contains("case:mixed"))
            .then(|| Note::new("letter-case", message))
    }
}
