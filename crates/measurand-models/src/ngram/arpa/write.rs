//! Writing ARPA files as KenLM lays them out.

use std::io::Write;
use std::ops::Range;

use measurand_metrics::progress::{Progress, Unit};
use rayon::prelude::*;

use crate::ngram::Error;
use crate::ngram::tables::{Table, Tables};

/// The lines that one thread formats at a time.
const BLOCK_LINES: usize = 4096;

/// Writes `tables` to `output`, which needs no buffer.
pub fn write_arpa(
    tables: &Tables,
    mut output: impl Write + Send,
    progress: &Progress,
) -> Result<(), Error> {
    let counts: Vec<usize> = tables.orders.iter().map(Table::len).collect();
    let total = counts.iter().sum::<usize>() as u64;
    progress.start("writing", Some(total), Unit::Items);
    writeln!(output, "\\data\\")?;
    for (order, count) in (1..).zip(counts) {
        writeln!(output, "ngram {order}={count}")?;
    }
    for table in &tables.orders {
        writeln!(output, "\n\\{}-grams:", table.length)?;
        write_table(tables, table, &mut output, progress)?;
    }
    writeln!(output, "\n\\end\\")?;
    Ok(output.flush()?)
}

/// Formats one round of blocks while the round before is written.
fn write_table(
    tables: &Tables,
    table: &Table,
    output: &mut (impl Write + Send),
    progress: &Progress,
) -> Result<(), Error> {
    let mut ready = vec![Vec::new(); 8 * rayon::current_num_threads()];
    let mut next = ready.clone();
    let mut write = |blocks: &[Vec<u8>]| blocks.iter().try_for_each(|text| output.write_all(text));
    let round = ready.len() * BLOCK_LINES;
    for first in (0..table.len()).step_by(round) {
        let format = |(block, text): (usize, &mut Vec<u8>)| {
            let start = first + block * BLOCK_LINES;
            text.clear();
            format_lines(
                tables,
                table,
                start..table.len().min(start + BLOCK_LINES),
                text,
            );
        };
        let format_round = || next.par_iter_mut().enumerate().for_each(format);
        rayon::join(|| write(&ready), format_round).0?;
        std::mem::swap(&mut ready, &mut next);
        progress.advance(round.min(table.len() - first) as u64)?;
    }
    Ok(write(&ready)?)
}

fn format_lines(tables: &Tables, table: &Table, rows: Range<usize>, text: &mut Vec<u8>) {
    let has_backoff = table.length < tables.orders.len();
    for row in rows {
        let weights = table.weights[row];
        format_logarithm(weights.log10_probability, text);
        let mut separator = b'\t';
        for &word in table.ngram(row) {
            text.push(std::mem::replace(&mut separator, b' '));
            text.extend_from_slice(tables.vocabulary.spelling(word));
        }
        if has_backoff {
            text.push(b'\t');
            format_logarithm(weights.log10_backoff, text);
        }
        text.push(b'\n');
    }
}

/// The shortest digits that read back exactly. The format's logarithm of zero is -99.
fn format_logarithm(value: f32, text: &mut Vec<u8>) {
    if value == 0.0 {
        text.push(b'0');
    } else if value.is_infinite() {
        text.extend_from_slice(b"-99");
    } else {
        text.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    }
}
