//! Choosing vector instructions at run time.
//!
//! A kernel is written once, generic over `rten_simd::Isa` and inlined always. [`vectorize!`]
//! compiles a call of it for each instruction set. This differs from `rten_simd`'s own dispatch in
//! that the choice is a value: packed weights remember it, and tests try each one.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
pub(super) use rten_simd::isa::ArmNeonIsa as BaselineIsa;
#[cfg(not(target_arch = "aarch64"))]
pub(super) use rten_simd::isa::GenericIsa as BaselineIsa;
#[cfg(target_arch = "x86_64")]
use rten_simd::isa::{Avx2Isa, Avx512Isa};

/// An instruction set, with the proof that this CPU has it.
#[derive(Clone, Copy)]
pub(super) enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512Isa),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2Isa),
    /// What every CPU of the target has: NEON on 64-bit Arm.
    Baseline(BaselineIsa),
}

/// An instruction set and the shape of the matrix kernel that suits it.
#[derive(Clone, Copy)]
pub(super) struct Simd {
    pub instructions: Instructions,
    /// The columns of a tile. Its six rows of sums, one row of weights and a broadcast value must
    /// fit in the registers: two vectors a row where there are 16 of them, four where there are 32.
    pub panel_width: usize,
}

impl Simd {
    /// Every choice that this CPU can run, fastest first.
    fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "aarch64")]
        let baseline = BaselineIsa::new();
        #[cfg(not(target_arch = "aarch64"))]
        let baseline = Some(BaselineIsa::new());
        let choices = [
            #[cfg(target_arch = "x86_64")]
            (Avx512Isa::new().map(Instructions::Avx512), 64),
            #[cfg(target_arch = "x86_64")]
            (Avx2Isa::new().map(Instructions::Avx2), 16),
            (baseline.map(Instructions::Baseline), 16),
        ];
        choices
            .into_iter()
            .filter_map(|(instructions, panel_width)| {
                Some(Self {
                    instructions: instructions?,
                    panel_width,
                })
            })
    }

    /// The fastest choice for this CPU.
    pub fn best() -> Self {
        Self::available()
            .next()
            .expect("every CPU has the baseline")
    }

    /// Every choice, and AVX-512's layout on AVX2, so that it is tested on more machines.
    #[cfg(test)]
    pub fn all() -> Vec<Self> {
        let mut all: Vec<_> = Self::available().collect();
        #[cfg(target_arch = "x86_64")]
        all.extend(Avx2Isa::new().map(|isa| Self {
            instructions: Instructions::Avx2(isa),
            panel_width: 64,
        }));
        all
    }

    /// Whether there is a kernel for 16-bit integers.
    pub fn has_integer_kernel(self) -> bool {
        !matches!(self.instructions, Instructions::Baseline(_))
    }
}

/// Defines a function that runs a closure with the features that an `Isa` stands for.
macro_rules! with_features {
    ($name:ident, $isa:ty, $features:literal) => {
        #[cfg(target_arch = "x86_64")]
        #[inline]
        pub(super) fn $name<R>(_proof: $isa, work: impl FnOnce() -> R) -> R {
            #[target_feature(enable = $features)]
            fn run<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: the `Isa` can be constructed only on a CPU that has these features.
            unsafe { run(work) }
        }
    };
}

with_features!(with_avx2, Avx2Isa, "avx2,fma,f16c");
with_features!(
    with_avx512,
    Avx512Isa,
    "avx512f,avx512vl,avx512bw,avx512dq,f16c"
);

/// `vectorize!(simd, |isa| kernel(isa, ...))` runs the kernel with the instructions of `simd`.
macro_rules! vectorize {
    ($simd:expr, |$isa:pat_param| $call:expr) => {{
        use $crate::backend::cpu::simd;
        match $simd.instructions {
            #[cfg(target_arch = "x86_64")]
            simd::Instructions::Avx512(proof) => simd::with_avx512(
                proof,
                #[inline(always)]
                || {
                    let $isa = proof;
                    $call
                },
            ),
            #[cfg(target_arch = "x86_64")]
            simd::Instructions::Avx2(proof) => simd::with_avx2(
                proof,
                #[inline(always)]
                || {
                    let $isa = proof;
                    $call
                },
            ),
            simd::Instructions::Baseline($isa) => $call,
        }
    }};
}

pub(super) use vectorize;
