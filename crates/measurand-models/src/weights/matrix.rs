//! Matrices of weights, whose rows are read only when they are wanted.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::file::{Format, WeightFile};
use crate::Result;

/// A matrix of floats, made of runs of rows from anywhere. A vector is a matrix of one column.
#[derive(Clone)]
pub(crate) struct Matrix {
    runs: Vec<(Source, Range<usize>)>,
    columns: usize,
}

#[derive(Clone)]
enum Source {
    /// Row-major, in a file.
    File {
        file: Arc<WeightFile>,
        offset: u64,
        format: Format,
    },
    /// In memory, with the strides of the rows and of the columns.
    Memory(Arc<Vec<f32>>, [usize; 2]),
}

impl Matrix {
    /// The matrix at `offset` in `file`. Unless it is row-major, it is read now.
    pub(super) fn stored(
        file: Arc<WeightFile>,
        offset: u64,
        format: Format,
        [rows, columns]: [usize; 2],
        strides: [usize; 2],
    ) -> Result<Self> {
        let source = if strides[0] == columns && (strides[1] == 1 || columns == 1) {
            Source::File {
                file,
                offset,
                format,
            }
        } else {
            const PIECE: usize = 1 << 16;
            let mut values = vec![0.0; (rows - 1) * strides[0] + (columns - 1) * strides[1] + 1];
            let pieces = values.par_chunks_mut(PIECE).enumerate();
            pieces.try_for_each(|(index, piece)| {
                file.floats(
                    offset + (index * PIECE) as u64 * format.bytes(),
                    format,
                    piece,
                )
            })?;
            Source::Memory(Arc::new(values), strides)
        };
        Ok(Self::of(source, rows, columns))
    }

    /// The matrix whose rows lie end to end in `values`.
    pub fn from_values(values: Vec<f32>, columns: usize) -> Self {
        let rows = values.len() / columns;
        Self::of(
            Source::Memory(Arc::new(values), [columns, 1]),
            rows,
            columns,
        )
    }

    /// A vector of zeros.
    pub fn zeros(rows: usize) -> Self {
        Self::of(Source::Memory(Arc::new(vec![0.0]), [0, 0]), rows, 1)
    }

    fn of(source: Source, rows: usize, columns: usize) -> Self {
        Self {
            runs: vec![(source, 0..rows)],
            columns,
        }
    }

    /// `parts`, one above the next.
    pub fn stack(parts: impl IntoIterator<Item = Self>) -> Self {
        let stacked = parts.into_iter().reduce(|mut all, part| {
            all.runs.extend(part.runs);
            all
        });
        stacked.expect("a stack has parts")
    }

    pub fn rows(&self) -> usize {
        self.runs.iter().map(|(_, rows)| rows.len()).sum()
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// A format that holds every value exactly: the one in which all were saved, else f32.
    #[cfg(feature = "candle")]
    pub fn format(&self) -> Format {
        let formats = self.runs.iter().map(|(source, _)| match source {
            Source::File { format, .. } => *format,
            Source::Memory(..) => Format::F32,
        });
        let common = formats.reduce(|all, next| if all == next { all } else { Format::F32 });
        common.unwrap_or(Format::F32)
    }

    /// The matrix of some of the rows.
    pub fn select(&self, wanted: Range<usize>) -> Self {
        let mut first = 0;
        let runs = self.runs.iter().filter_map(|(source, rows)| {
            let within = |row: usize| rows.start + row.saturating_sub(first).min(rows.len());
            let kept = within(wanted.start)..within(wanted.end);
            first += rows.len();
            (!kept.is_empty()).then(|| (source.clone(), kept))
        });
        Self {
            runs: runs.collect(),
            columns: self.columns,
        }
    }

    /// Fills `values` with `rows`, end to end.
    pub fn read(&self, rows: Range<usize>, mut values: &mut [f32]) -> Result<()> {
        for (source, rows) in self.select(rows).runs {
            let (run, rest) = values.split_at_mut(rows.len() * self.columns);
            source.read(rows.start, self.columns, run)?;
            values = rest;
        }
        Ok(())
    }

    /// All the rows, end to end.
    pub fn values(&self) -> Result<Vec<f32>> {
        let mut values = vec![0.0; self.rows() * self.columns];
        self.read(0..self.rows(), &mut values)?;
        Ok(values)
    }

    /// Whether `other`, which has the same shape, has the same values.
    pub fn equals(&self, other: &Self) -> Result<bool> {
        const ROWS: usize = 64;
        for first in (0..self.rows()).step_by(ROWS) {
            let rows = first..first + ROWS;
            if self.select(rows.clone()).values()? != other.select(rows).values()? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Source {
    fn read(&self, first_row: usize, columns: usize, output: &mut [f32]) -> Result<()> {
        match self {
            Self::File {
                file,
                offset,
                format,
            } => {
                let skipped = (first_row * columns) as u64 * format.bytes();
                file.floats(offset + skipped, *format, output)
            }
            Self::Memory(values, [row_stride, column_stride]) => {
                // A few columns at a time, so that a transposed matrix is read from the cache.
                const COLUMNS: usize = 8;
                for first in (0..columns).step_by(COLUMNS) {
                    for (row, output) in output.chunks_mut(columns).enumerate() {
                        let start = (first_row + row) * row_stride + first * column_stride;
                        for (column, value) in output[first..].iter_mut().take(COLUMNS).enumerate()
                        {
                            *value = values[start + column * column_stride];
                        }
                    }
                }
                Ok(())
            }
        }
    }
}

/// The map `weight · x + bias`, with a row of each for an output.
#[derive(Clone)]
pub(crate) struct Affine {
    pub weight: Matrix,
    pub bias: Matrix,
}

impl Affine {
    /// The map to some of the outputs.
    pub fn select(&self, outputs: Range<usize>) -> Self {
        Self {
            weight: self.weight.select(outputs.clone()),
            bias: self.bias.select(outputs),
        }
    }

    /// The map to the outputs of all `parts`.
    pub fn stack(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter().map(|part| (part.weight, part.bias));
        let (weights, biases): (Vec<_>, Vec<_>) = parts.unzip();
        Self {
            weight: Matrix::stack(weights),
            bias: Matrix::stack(biases),
        }
    }
}

impl From<Matrix> for Affine {
    fn from(weight: Matrix) -> Self {
        let bias = Matrix::zeros(weight.rows());
        Self { weight, bias }
    }
}
