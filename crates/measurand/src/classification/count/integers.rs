//! The commonest large job in memory, two columns of small class numbers, at the speed of reading them.

use measurand_input::{Column, Values};
use rayon::prelude::*;

use super::cells::{PREDICTED, TRUTH};
use super::{Counted, Shape};
use crate::classification::{Answers, Data, Options};
use crate::{Result, Run};

/// Class numbers fit in this many bits, so that the table of counts stays in the cache.
const BITS: u32 = 7;
const CHUNK: usize = 1024;
/// The rows that one thread counts into one table.
const PIECE: usize = 1 << 19;
/// With fewer rows, clearing the table costs more than it saves.
const FEWEST_ROWS: usize = 1 << 14;

type Table = [u32; 1 << (2 * BITS)];

/// The counts of all rows, if they are nothing but such pairs.
pub fn count(data: &Data, shape: &Shape, options: &Options, run: &Run) -> Result<Option<Counted>> {
    let is_bare = shape.is_plain()
        && !shape.has_frequencies
        && !shape.has_groups
        && shape.score_width == 0
        && !options.multilabel
        && !options.spans
        && run.items.is_none();
    let (Answers::Labels(truth), [system]) = (&data.truth, &data.systems[..]) else {
        return Ok(None);
    };
    let totals = match &system.predictions {
        Some(Answers::Labels(predicted)) if is_bare && truth.len() >= FEWEST_ROWS => {
            run.install(|| Ok(totals_of(truth, predicted)))?
        }
        _ => None,
    };
    let Some(totals) = totals else {
        return Ok(None);
    };
    let mut counted = Counted::new(shape.clone());
    counted.rows = truth.len() as u64;
    let mut codes = [None; 1 << BITS];
    let mut key = [0; PREDICTED + 1];
    for (pair, &count) in totals.iter().enumerate().filter(|cell| *cell.1 > 0) {
        [key[TRUTH], key[PREDICTED]] = [pair >> BITS, pair % (1 << BITS)].map(|class| {
            *codes[class].get_or_insert_with(|| counted.names.label(&class.to_string(), options))
        });
        if !options.ignores(&counted.names.labels[key[TRUTH] as usize]) {
            counted.cells.add(&key, count, count as f64);
        }
    }
    Ok(Some(counted))
}

fn totals_of(truth: &Column, predicted: &Column) -> Option<Vec<u64>> {
    if truth.nulls().is_some() || predicted.nulls().is_some() {
        return None;
    }
    match (truth.values(), predicted.values()) {
        (Values::I64(truth), Values::I64(predicted)) => count_pieces(truth, predicted),
        (Values::I32(truth), Values::I32(predicted)) => count_pieces(truth, predicted),
        (Values::U8(truth), Values::U8(predicted)) => count_pieces(truth, predicted),
        _ => None,
    }
}

fn count_pieces<T: Copy + Into<i64> + Sync>(truth: &[T], predicted: &[T]) -> Option<Vec<u64>> {
    let pieces = truth.par_chunks(PIECE).zip(predicted.par_chunks(PIECE));
    let tables = pieces.map(|(truth, predicted)| {
        Some(Vec::from_iter(
            count_pairs(truth, predicted)?.map(u64::from),
        ))
    });
    tables.try_reduce_with(|mut sum, table| {
        sum.iter_mut()
            .zip(table)
            .for_each(|(sum, count)| *sum += count);
        Some(sum)
    })?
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
