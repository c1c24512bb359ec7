//! Reading ARPA files, in the dialects of KenLM, SRILM and the CMU toolkit.

use measurand_metrics::progress::Progress;
use rayon::prelude::*;

use super::entries::{expected, parse_entry};
use crate::ngram::tables::{Table, Tables, Weights};
use crate::ngram::vocabulary::{BEGIN, END, UNKNOWN, Vocabulary};
use crate::ngram::{Error, MAX_ORDER};

/// What KenLM gives the unknown word in a model that lacks it.
const MISSING_UNKNOWN: Weights = Weights {
    log10_probability: -100.0,
    log10_backoff: 0.0,
};

/// Reads a model from `blocks` of whole lines. A block is what one thread parses at a time.
pub fn read_arpa<B: AsRef<[u8]> + Send + Sync>(
    mut blocks: impl Iterator<Item = B> + Send,
    progress: &Progress,
) -> Result<Tables, Error> {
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
    orders: Vec<Table>,
}

impl Parser {
    fn parse_round(&mut self, blocks: &[impl AsRef<[u8]>]) -> Result<(), Error> {
        let mut entries = Vec::new();
        for block in blocks {
            let mut text = block.as_ref();
            while !text.is_empty() && self.part != Part::End {
                if self.orders.len() > 1 {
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
            (Part::Entries, _) => parse_entry(line, &mut self.orders[0], |word| {
                Some(self.vocabulary.insert(word))
            })?,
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
        if let Some(table) = self.orders.last() {
            let (order, found) = (table.length, table.len());
            let declared = self.declared[order - 1] as usize;
            if found != declared {
                return Err(format!(
                    "the header declares {declared} {order}-grams but {found} are listed"
                ));
            }
        }
        let order = self.orders.len() + 1;
        let (heading, part) = match order > self.declared.len() {
            true => ("\\end\\".to_owned(), Part::End),
            false => (format!("\\{order}-grams:"), Part::Entries),
        };
        if line != heading.as_bytes() {
            return Err(expected(&heading, line));
        }
        self.part = part;
        if part == Part::Entries {
            self.orders.push(Table::new(order));
        }
        Ok(())
    }

    /// Parses n-grams longer than a word, which leave the vocabulary as it is, on all threads.
    fn parse_entries(&mut self, pieces: &[&[u8]]) -> Result<(), Error> {
        if pieces.is_empty() {
            return Ok(());
        }
        let length = self.orders.len();
        let parse_piece = |piece: &&[u8]| {
            let mut table = Table::new(length);
            let mut count = 0;
            let outcome = lines(piece).try_for_each(|line| {
                count += 1;
                parse_entry(line, &mut table, |word| self.vocabulary.find(word))
            });
            (count, outcome.map(|()| table))
        };
        let parsed: Vec<_> = pieces.par_iter().map(parse_piece).collect();
        for (lines, outcome) in parsed {
            self.line += lines;
            let piece = outcome.map_err(|cause| self.error(cause))?;
            self.orders[length - 1].words.extend(piece.words);
            self.orders[length - 1].weights.extend(piece.weights);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Tables, Error> {
        match self.part {
            Part::End => self.orders[0] = by_word_number(&self.orders[0], &self.vocabulary)?,
            Part::Prose => {
                let cause = "not an ARPA file: it has no \\data\\ line";
                return Err(Error::Invalid(cause.into()));
            }
            _ => return Err(self.error("the file is cut off before \\end\\".into())),
        }
        Ok(Tables {
            vocabulary: self.vocabulary,
            orders: self.orders,
        })
    }

    fn error(&self, cause: String) -> Error {
        let line = self.line;
        Error::Format { line, cause }
    }
}

/// The 1-grams in the order of the vocabulary, which begins with the special words.
fn by_word_number(listed: &Table, vocabulary: &Vocabulary) -> Result<Table, Error> {
    for marker in [BEGIN, END] {
        if !listed.words.contains(&marker) {
            let marker = String::from_utf8_lossy(vocabulary.spelling(marker));
            return Err(Error::Invalid(format!("the 1-grams lack {marker}")));
        }
    }
    let mut weights = vec![MISSING_UNKNOWN; vocabulary.len()];
    for (&word, &listed) in listed.words.iter().zip(&listed.weights) {
        weights[word as usize] = listed;
    }
    Ok(Table {
        length: 1,
        words: (UNKNOWN..).take(weights.len()).collect(),
        weights,
    })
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
