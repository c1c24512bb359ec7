//! Prints this CPU's peak rate of f32 fused multiply-adds on all threads, in GFLOP/s.
//!
//! The benchmark states the transformers' speed as a share of it.

use std::hint::black_box;
use std::time::Instant;

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

/// Independent sums: more than the latency of an FMA times the number of its units, on x86-64
/// with its 16 or 32 registers and on Arm with its 32.
const SUMS: usize = if cfg!(target_arch = "aarch64") {
    24
} else {
    12
};
const STEPS: usize = 10_000_000;

/// Multiplies and adds in registers, and returns the number of operations.
struct Spin;

impl SimdOp for Spin {
    type Output = usize;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> usize {
        let ops = isa.f32();
        let factor = ops.splat(black_box(1e-3));
        let mut sums = black_box([ops.one(); SUMS]);
        for _ in 0..STEPS {
            for sum in &mut sums {
                *sum = ops.mul_add(factor, factor, *sum);
            }
        }
        let total = sums
            .into_iter()
            .fold(ops.zero(), |total, sum| ops.add(total, sum));
        black_box(total);
        2 * STEPS * SUMS * ops.len()
    }
}

fn main() {
    let trial = |_| {
        let start = Instant::now();
        let operations: usize = rayon::broadcast(|_| Spin.dispatch()).iter().sum();
        operations as f64 / start.elapsed().as_secs_f64() / 1e9
    };
    println!("{:.1}", (0..20).map(trial).fold(0.0, f64::max));
}
