//! Reading ARPA files, in the dialects of KenLM, SRILM and the CMU toolkit.

use measurand_metrics::progress::Progress;
use rayon::prelude::*;

use super::entries::{expected, parse_entry};
use crate::ngram::index::Entry;
use crate::ngram::tables::Weights;
use crate::ngram::vocabulary::{BEGIN, END, UNKNOWN, Vocabulary};
use crate::ngram::{Error, MAX_ORDER, NgramModel};

/// What KenLM gives the unknown word in a model that lacks it.
const MISSING_UNKNOWN: Weights = Weights {
    log10_probability: -100.0,
    log10_backoff: 0.0,
};

/// Reads a model from `blocks` of whole lines. A block is what one thread parses at a time.
pub fn read_arpa<B: AsRef<[u8]> + Send + Sync>(
    mut blocks: impl Iterator<Item = B> + Send,
    progress: &Progress,
) -> Result<NgramModel, Error> {
    let mut parser = Parser::default();
    let count = 16 * rayon::current_num_threads();
    let mut read_round = || Vec::from_iter(blocks.by_ref().take(count));
    let mut round = read_round();
    while !round.is_empty() {
        progress.check()?;
        let parsed;
        (parsed, round) = rayon::join(|| parser.parse_round(&round), &mut read_round);
        parsed?;
    }
    parser.finish()
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Part {
    #[default]
    Prose,
    Counts,
    Entries,
    End,
}

#[derive(Default)]
struct Parser {
    part: Part,
    /// The number of the last line parsed.
    line: u64,
    /// Declared sizes are only compared with what is found, never allocated.
    declared: Vec<u32>,
    vocabulary: Vocabulary,
    /// The order whose entries are being listed, and how many have been.
    order: usize,
    listed: usize,
    /// By word number. Only a special word can be absent.
    unigrams: Vec<Option<Weights>>,
    /// The entries of each order from 2, in pieces.
    longer: Vec<Vec<Vec<Entry>>>,
}

impl Parser {
    fn parse_round(&mut self, blocks: &[impl AsRef<[u8]>]) -> Result<(), Error> {
        let mut entries = Vec::new();
        for block in blocks {
            let mut text = block.as_ref();
            while !text.is_empty() && self.part != Part::End {
                if self.order > 1 {
                    entries.extend(text.split_off(..next_heading(text)));
                }
                if let Some(line) = lines(text).next() {
                    self.parse_entries(&std::mem::take(&mut entries))?;
                    text = &text[line.len()..];
                    self.line += 1;
                    self.parse_line(line.trim_ascii())
                        .map_err(|cause| self.error(cause))?;
                }
            }
        }
        self.parse_entries(&entries)
    }

    fn parse_line(&mut self, line: &[u8]) -> Result<(), String> {
        match (self.part, line) {
            (Part::Prose, b"\\data\\") => self.part = Part::Counts,
            (Part::Prose | Part::End, _) | (_, b"") => {}
            (_, [b'\\', ..]) => self.parse_heading(line)?,
            (Part::Counts, _) => self.parse_count(line)?,
            (Part::Entries, _) => self.parse_unigram(line)?,
        }
        Ok(())
    }

    fn parse_unigram(&mut self, line: &[u8]) -> Result<(), String> {
        let mut number = UNKNOWN;
        let entry = parse_entry(line, 1, |word| {
            number = self.vocabulary.insert(word);
            Some(number)
        })?;
        self.unigrams.resize(self.vocabulary.len(), None);
        if let Some(entry) = entry {
            self.unigrams[number as usize] = Some(entry.weights);
            self.listed += 1;
        }
        Ok(())
    }

    fn parse_count(&mut self, line: &[u8]) -> Result<(), String> {
        let order = self.declared.len() + 1;
        if order > MAX_ORDER {
            return Err(format!("the order is over the limit of {MAX_ORDER}"));
        }
        let compact: String = String::from_utf8_lossy(line).split_whitespace().collect();
        let count = compact.strip_prefix(&format!("ngram{order}="));
        let count = count.and_then(|count| count.parse().ok());
        let wanted = || expected(&format!("'ngram {order}=' and a count below 2^32"), line);
        self.declared.push(count.ok_or_else(wanted)?);
        Ok(())
    }

    fn parse_heading(&mut self, line: &[u8]) -> Result<(), String> {
        if self.declared.is_empty() {
            return Err(expected("'ngram 1=' and a count", line));
        }
        if self.order > 0 {
            let (order, found) = (self.order, std::mem::take(&mut self.listed));
            let declared = self.declared[order - 1] as usize;
            if found != declared {
                return Err(format!(
                    "the header declares {declared} {order}-grams but {found} are listed"
                ));
            }
        }
        let order = self.order + 1;
        let (heading, part) = match order > self.declared.len() {
            true => ("\\end\\".to_owned(), Part::End),
            false => (format!("\\{order}-grams:"), Part::Entries),
        };
        if line != heading.as_bytes() {
            return Err(expected(&heading, line));
        }
        self.part = part;
        if part == Part::Entries {
            self.order = order;
            self.longer.resize(order - 1, Vec::new());
        }
        Ok(())
    }

    /// Parses n-grams longer than a word, which leave the vocabulary as it is, on all threads.
    fn parse_entries(&mut self, pieces: &[&[u8]]) -> Result<(), Error> {
        if pieces.is_empty() {
            return Ok(());
        }
        let parse_piece = |piece: &&[u8]| {
            let mut entries = Vec::with_capacity(memchr::memchr_iter(b'\n', piece).count());
            let mut count = 0;
            let outcome = lines(piece).try_for_each(|line| {
                count += 1;
                entries.extend(parse_entry(line, self.order, |word| {
                    self.vocabulary.find(word)
                })?);
                Ok(())
            });
            (count, outcome.map(|()| entries))
        };
        let parsed: Vec<_> = pieces.par_iter().map(parse_piece).collect();
        for (lines, outcome) in parsed {
            self.line += lines;
            let mut entries = outcome.map_err(|cause| self.error(cause))?;
            entries.shrink_to_fit();
            self.listed += entries.len();
            self.longer[self.order - 2].push(entries);
        }
        Ok(())
    }

    fn finish(self) -> Result<NgramModel, Error> {
        match self.part {
            Part::End => {}
            Part::Prose => {
                return Err(Error::Invalid(
                    "not an ARPA file: it has no \\data\\ line".into(),
                ));
            }
            _ => return Err(self.error("the file is cut off before \\end\\".into())),
        }
        for (marker, spelling) in [(BEGIN, "<s>"), (END, "</s>")] {
            if self
                .unigrams
                .get(marker as usize)
                .is_none_or(Option::is_none)
            {
                return Err(Error::Invalid(format!("the 1-grams lack {spelling}")));
            }
        }
        let unigrams = self
            .unigrams
            .iter()
            .map(|listed| listed.unwrap_or(MISSING_UNKNOWN));
        Ok(NgramModel::from_entries(
            self.vocabulary,
            unigrams.collect(),
            self.longer,
        ))
    }

    fn error(&self, cause: String) -> Error {
        let line = self.line;
        Error::Format { line, cause }
    }
}

/// Where the first line that starts with a backslash does, or else the end of `text`.
fn next_heading(text: &[u8]) -> usize {
    let starts_line = |&at: &usize| {
        let mut before = text[..at].iter().rev();
        let before = before.find(|&&byte| byte != b' ' && byte != b'\t');
        before.is_none_or(|&byte| byte == b'\n')
    };
    let heading = memchr::memchr_iter(b'\\', text).find(starts_line);
    heading.map_or(text.len(), |at| {
        memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1)
    })
}

/// Each line with its end.
fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text).map_or(text.len(), |at| at + 1);
        text.split_off(..end).filter(|line| !line.is_empty())
    })
}
