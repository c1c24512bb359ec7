//! Counting the distinct n-grams of a corpus, one order after another.
//!
//! The corpus's positions are kept sorted by the n-gram that starts there. Sorting each n-gram's
//! positions by the next word gives the next order, with the n-grams of a context side by side.

use measurand_metrics::progress::{Cancelled, Progress};
use rayon::prelude::*;

use super::corpus::Corpus;
use super::vocabulary::{BEGIN, END, WordId};

/// A distinct n-gram. Those of one order are in lexicographic order of their word numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counted {
    /// A position in the corpus at which it starts.
    pub position: u32,
    pub first_word: WordId,
    pub count: u32,
    /// The index, in the order below, of all its words but the last.
    pub context: u32,
    /// The index, in the order below, of all its words but the first.
    pub suffix: u32,
}

impl Counted {
    /// Such an n-gram has no longer history, whatever the model's order.
    pub fn opens_sentence(&self) -> bool {
        self.first_word == BEGIN
    }
}

#[derive(Clone, Copy)]
struct Occurrence {
    ngram: u32,
    last_word: WordId,
    position: u32,
}

/// The n-grams of each order from 1. Unigrams are the whole vocabulary, with `<s>` counted 0.
pub(super) fn count(
    corpus: &Corpus,
    order: usize,
    progress: &Progress,
) -> Result<Vec<Vec<Counted>>, Cancelled> {
    let tokens = &corpus.tokens;
    let mut unigrams = count_words(corpus);
    let mut occurrences = sort_by_word(tokens, &unigrams);
    unigrams[BEGIN as usize].count = 0;

    let mut orders = vec![unigrams];
    let mut ngram_at = tokens.clone();
    for length in 2..=order {
        progress.advance(1)?;
        extend(&mut occurrences, tokens, length);
        orders.push(number(&mut occurrences, &ngram_at, &orders[length - 2]));
        if length < order {
            for occurrence in &occurrences {
                ngram_at[occurrence.position as usize] = occurrence.ngram;
            }
        }
    }
    progress.advance(1)?;
    Ok(orders)
}

fn count_words(corpus: &Corpus) -> Vec<Counted> {
    let unseen = |first_word| Counted {
        first_word,
        ..Counted::default()
    };
    let mut unigrams: Vec<_> = (0..corpus.vocabulary.len() as WordId).map(unseen).collect();
    for &word in &corpus.tokens {
        unigrams[word as usize].count += 1;
    }
    unigrams
}

/// A counting sort of the corpus's positions.
fn sort_by_word(tokens: &[WordId], unigrams: &[Counted]) -> Vec<Occurrence> {
    let mut occurrences = Vec::with_capacity(tokens.len());
    let mut next_slot = Vec::with_capacity(unigrams.len());
    for unigram in unigrams {
        next_slot.push(occurrences.len());
        let occurrence = Occurrence {
            ngram: unigram.first_word,
            last_word: unigram.first_word,
            position: 0,
        };
        occurrences.extend(std::iter::repeat_n(occurrence, unigram.count as usize));
    }
    for (position, &word) in tokens.iter().enumerate() {
        let slot = &mut next_slot[word as usize];
        occurrences[*slot].position = position as u32;
        *slot += 1;
    }
    occurrences
}

/// Lengthens each occurrence to `length` words within its sentence, and restores the order.
fn extend(occurrences: &mut Vec<Occurrence>, tokens: &[WordId], length: usize) {
    occurrences.retain(|occurrence| occurrence.last_word != END);
    occurrences
        .par_chunk_by_mut(|a, b| a.ngram == b.ngram)
        .for_each(|same_context| {
            for occurrence in same_context.iter_mut() {
                occurrence.last_word = tokens[occurrence.position as usize + length - 1];
            }
            same_context.sort_unstable_by_key(|occurrence| occurrence.last_word);
        });
}

/// Lists the distinct n-grams among sorted occurrences, and gives each occurrence its index.
fn number(occurrences: &mut [Occurrence], shorter_at: &[u32], shorter: &[Counted]) -> Vec<Counted> {
    let mut ngrams = Vec::with_capacity(occurrences.len());
    for same in occurrences.chunk_by_mut(|a, b| (a.ngram, a.last_word) == (b.ngram, b.last_word)) {
        let index = ngrams.len() as u32;
        ngrams.push(Counted {
            position: same[0].position,
            first_word: shorter[same[0].ngram as usize].first_word,
            count: same.len() as u32,
            context: same[0].ngram,
            suffix: 0,
        });
        for occurrence in same {
            occurrence.ngram = index;
        }
    }
    ngrams.shrink_to_fit();
    ngrams
        .par_iter_mut()
        .for_each(|ngram| ngram.suffix = shorter_at[ngram.position as usize + 1]);
    ngrams
}
