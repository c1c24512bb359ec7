//! The commonest large job in memory, two columns of small class numbers, at the speed of reading them.

use std::ops::Range;

use measurand_input::{Column, Values};

use super::Counted;
use super::cells::{PREDICTED, TRUTH};
use crate::classification::{Answers, Data, Options};

/// Class numbers fit in this many bits, so that the table of counts stays in the cache.
const BITS: u32 = 7;
const CHUNK: usize = 1024;
/// With fewer rows, clearing the table costs more than it saves.
const FEWEST_ROWS: usize = 1 << 14;

type Table = [u32; 1 << (2 * BITS)];

/// Counts `rows` and returns true, if they are nothing but such pairs.
pub fn count(data: &Data, rows: Range<usize>, counted: &mut Counted, options: &Options) -> bool {
    let shape = &counted.shape;
    let is_bare = shape.is_plain()
        && !shape.has_frequencies
        && !shape.has_groups
        && shape.score_width == 0
        && !options.multilabel
        && !options.spans;
    let table = match (&data.truth, &data.systems[..]) {
        (Answers::Labels(truth), [system]) if is_bare && rows.len() >= FEWEST_ROWS => {
            match &system.predictions {
                Some(Answers::Labels(predicted)) => table_of(truth, predicted, rows),
                _ => None,
            }
        }
        _ => None,
    };
    let Some(table) = table else { return false };
    let mut codes = [None; 1 << BITS];
    let mut key = [0; PREDICTED + 1];
    for (pair, &count) in table.iter().enumerate().filter(|cell| *cell.1 > 0) {
        [key[TRUTH], key[PREDICTED]] = [pair >> BITS, pair % (1 << BITS)].map(|class| {
            *codes[class].get_or_insert_with(|| counted.names.label(&class.to_string(), options))
        });
        if !options.ignores(&counted.names.labels[key[TRUTH] as usize]) {
            counted.cells.add(&key, count.into(), count.into());
        }
    }
    true
}

fn table_of(truth: &Column, predicted: &Column, rows: Range<usize>) -> Option<Box<Table>> {
    if truth.nulls().is_some() || predicted.nulls().is_some() {
        return None;
    }
    let (truth, predicted) = (truth.slice(rows.clone()), predicted.slice(rows));
    match (truth.values(), predicted.values()) {
        (Values::I64(truth), Values::I64(predicted)) => count_pairs(truth, predicted),
        (Values::I32(truth), Values::I32(predicted)) => count_pairs(truth, predicted),
        (Values::U8(truth), Values::U8(predicted)) => count_pairs(truth, predicted),
        _ => None,
    }
}

fn count_pairs<T: Copy + Into<i64>>(truth: &[T], predicted: &[T]) -> Option<Box<Table>> {
    let mut table: Box<Table> = vec![0; 1 << (2 * BITS)].try_into().ok()?;
    let mut is_binary = true;
    for (truth, predicted) in truth.chunks(CHUNK).zip(predicted.chunks(CHUNK)) {
        let pairs = || {
            truth
                .iter()
                .zip(predicted)
                .map(|(&t, &p)| (t.into() as u64, p.into() as u64))
        };
        is_binary = is_binary && add_binary(pairs(), &mut table);
        if is_binary {
            continue;
        }
        let mut all = 0;
        for (t, p) in pairs() {
            all |= t | p;
            table[(t << BITS | p) as usize % table.len()] += 1;
        }
        if all >> BITS > 0 {
            return None;
        }
    }
    Some(table)
}

/// Adds the pairs and returns true, if all are 0 or 1. Three sums, which vectorise, give the four counts.
fn add_binary(pairs: impl ExactSizeIterator<Item = (u64, u64)>, table: &mut Table) -> bool {
    let rows = pairs.len() as u64;
    let (all, actual, called, both) = pairs.fold(
        (0, 0_u64, 0_u64, 0_u64),
        |(all, actual, called, both), (t, p)| {
            (
                all | t | p,
                actual.wrapping_add(t),
                called.wrapping_add(p),
                both.wrapping_add(t & p),
            )
        },
    );
    if all > 1 {
        return false;
    }
    let counts = [
        rows + both - actual - called,
        called - both,
        actual - both,
        both,
    ];
    for (pair, count) in [0, 1, 1 << BITS, 1 << BITS | 1].into_iter().zip(counts) {
        table[pair] += count as u32;
    }
    true
}
