//! From the device that was asked for to a back end.

#[cfg(feature = "candle")]
use super::candle::Candle;
use super::cpu::Cpu;
use super::{Arithmetic, Compute, Device};
use crate::Result;

/// A back end that is ready for a model.
pub(crate) enum Opened {
    Cpu(Cpu),
    #[cfg(feature = "candle")]
    Candle(Candle),
}

impl Opened {
    pub fn new(compute: Compute) -> Result<Self> {
        let cpu = || Self::Cpu(Cpu::new(compute.arithmetic));
        match compute.device {
            Device::Auto => Ok(Self::gpu(0, compute.arithmetic).unwrap_or_else(|_| cpu())),
            Device::Cpu => Ok(cpu()),
            Device::Cuda(index) => Self::gpu(index, compute.arithmetic),
            #[cfg(feature = "candle")]
            Device::Simulated { memory, .. } => {
                Ok(Self::Candle(Candle::simulated(memory, compute)))
            }
        }
    }

    #[cfg(feature = "cuda")]
    fn gpu(index: usize, arithmetic: Arithmetic) -> Result<Self> {
        Candle::cuda(index, arithmetic).map(Self::Candle)
    }

    #[cfg(not(feature = "cuda"))]
    fn gpu(_: usize, _: Arithmetic) -> Result<Self> {
        Err(crate::Error::Input(
            "this build cannot use a GPU; use --device cpu, or install the CUDA toolkit and build \
             from source with `cargo install --locked --path crates/measurand-cli --features cuda` \
             (for Python, `maturin build --release --features cuda`)"
                .into(),
        ))
    }
}
