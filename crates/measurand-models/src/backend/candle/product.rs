//! Matrix products that sum in f32, whatever the types of their operands and result.

use candle_core::{DType, Layout, Tensor};

use super::Candle;
use crate::Result;
use crate::backend::Device;

impl Candle {
    /// `left` times `right`, as `output`. They are matrices, or equally long stacks of them.
    pub(super) fn product(&self, left: &Tensor, right: &Tensor, output: DType) -> Result<Tensor> {
        self.progress.check()?;
        let gemm = Gemm::new(left.layout(), right.layout())?;
        if let Device::Simulated { largest_block, .. } = self.compute.device
            && gemm.values() * output.size_in_bytes() > largest_block
        {
            Err(candle_core::Error::msg("CUDA_ERROR_OUT_OF_MEMORY"))?;
        }
        #[cfg(feature = "cuda")]
        if left.device().is_cuda() {
            return Ok(super::cuda::multiply(left, right, gemm, output)?);
        }
        // Products of f16 are exact in f32, so this rounds where a GPU does.
        let (left, right) = (left.to_dtype(DType::F32)?, right.to_dtype(DType::F32)?);
        Ok(left.matmul(&right)?.to_dtype(output)?)
    }
}

/// A product in the terms of BLAS, whose matrices are column-major. To BLAS a row-major result is
/// its own transpose, so `a` is the right operand and `b` the left.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub(super) struct Gemm {
    pub batch: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub a: Operand,
    pub b: Operand,
}

/// Where a stack of matrices lies in its storage.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub(super) struct Operand {
    pub offset: usize,
    pub transposed: bool,
    /// From one stored column to the next.
    pub leading: usize,
    /// From one matrix to the next.
    pub stride: usize,
}

impl Gemm {
    /// Every device checks this, so that a layout which cuBLAS cannot read fails without a GPU too.
    fn new(left: &Layout, right: &Layout) -> candle_core::Result<Self> {
        let (([batch, n, k], b), (shape, a)) = (Operand::new(left)?, Operand::new(right)?);
        let m = shape[2];
        let fits = |size| (1..=i32::MAX as usize).contains(&size);
        if shape != [batch, k, m] || ![batch, m, n, k].into_iter().all(fits) {
            candle_core::bail!("no product of {left:?} and {right:?}");
        }
        Ok(Self {
            batch,
            m,
            n,
            k,
            a,
            b,
        })
    }

    /// The size of the result.
    pub fn values(&self) -> usize {
        self.batch * self.m * self.n
    }
}

impl Operand {
    /// The operand, after its numbers of matrices, rows and columns.
    fn new(layout: &Layout) -> candle_core::Result<([usize; 3], Self)> {
        let (shape, [stride, down, across]) = match (layout.dims(), layout.stride()) {
            (&[rows, columns], &[down, across]) => ([1, rows, columns], [0, down, across]),
            (&[count, rows, columns], &[stride, down, across]) => {
                ([count, rows, columns], [stride, down, across])
            }
            _ => candle_core::bail!("{layout:?} is no stack of matrices"),
        };
        let [_, rows, columns] = shape;
        // The stride along an axis of length 1 means nothing.
        let (transposed, leading) =
            if (across == 1 || columns == 1) && (down == columns || rows == 1) {
                (false, columns)
            } else if (down == 1 || rows == 1) && (across == rows || columns == 1) {
                (true, rows)
            } else {
                candle_core::bail!("the matrices of {layout:?} have gaps");
            };
        let operand = Self {
            offset: layout.start_offset(),
            transposed,
            leading,
            stride,
        };
        Ok((shape, operand))
    }
}

#[cfg(test)]
mod tests {
    use candle_core::IndexOp;

    use super::*;

    /// `gemmStridedBatched` as BLAS defines it, on operands that both lie in `storage`.
    fn blas(gemm: Gemm, storage: &[f32]) -> Vec<f32> {
        let at = |operand: Operand, matrix: usize, row: usize, column: usize| {
            let (row, column) = if operand.transposed {
                (column, row)
            } else {
                (row, column)
            };
            assert!(row < operand.leading);
            storage[operand.offset + matrix * operand.stride + column * operand.leading + row]
        };
        let entry = |index: usize| {
            let (row, column, matrix) = (
                index % gemm.m,
                index / gemm.m % gemm.n,
                index / (gemm.m * gemm.n),
            );
            (0..gemm.k)
                .map(|step| at(gemm.a, matrix, row, step) * at(gemm.b, matrix, step, column))
                .sum()
        };
        (0..gemm.values()).map(entry).collect()
    }

    #[test]
    fn blas_reads_every_kind_of_operand_as_candle_does() -> candle_core::Result<()> {
        let storage: Vec<f32> = (0..200).map(|at| (at * at % 17) as f32).collect();
        let all = Tensor::new(&storage[..], &candle_core::Device::Cpu)?;
        // Part of a taller stack, as a block of keys is.
        let stack = |start: usize, rows: usize, columns: usize| {
            let taller = all.narrow(0, start, 2 * (rows + 3) * columns)?;
            taller.reshape((2, rows + 3, columns))?.narrow(1, 2, rows)
        };
        let kinds = |start, rows, columns| {
            candle_core::Result::Ok([
                stack(start, rows, columns)?,
                stack(start, columns, rows)?.t()?,
            ])
        };
        for [rows, depth, columns] in [[3, 4, 5], [1, 4, 5], [3, 1, 5], [3, 4, 1], [1, 1, 1]] {
            for left in kinds(7, rows, depth)? {
                for right in kinds(90, depth, columns)? {
                    for (left, right) in [(left.i(1)?, right.i(1)?), (left.clone(), right)] {
                        let expected = left.contiguous()?.matmul(&right.contiguous()?)?;
                        let gemm = Gemm::new(left.layout(), right.layout())?;
                        assert_eq!(
                            blas(gemm, &storage),
                            expected.flatten_all()?.to_vec1::<f32>()?
                        );
                    }
                }
            }
        }
        let gapped = stack(0, 3, 6)?.narrow(2, 0, 4)?;
        assert!(Gemm::new(gapped.layout(), stack(0, 4, 5)?.layout()).is_err());
        Ok(())
    }
}
