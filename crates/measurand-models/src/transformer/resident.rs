//! A model on whichever device runs it.

use std::any::Any;

use measurand_metrics::progress::Progress;

use super::Config;
use super::decoder::Decode;
use super::encoder::Encode;
use super::load::{Loaded, load};
use crate::backend::{Arithmetic, Backend, Compute, Device, Opened};
use crate::{Error, ModelFiles, Result};

/// A model's weights, with the device that holds them.
pub(super) struct Resident<B: Backend> {
    pub device: B,
    pub loaded: Loaded<B>,
}

/// A [`Resident`] of any back end.
pub(super) trait Model: Encode + Decode + Any + Send + Sync {
    fn compute(&self) -> Compute;
}

impl<B: Backend> Model for Resident<B> {
    fn compute(&self) -> Compute {
        self.device.compute()
    }
}

/// Loads the first `layers` layers where `compute` says.
pub(super) fn settle(
    files: &dyn ModelFiles,
    config: &Config,
    layers: usize,
    compute: Compute,
    progress: &Progress,
) -> Result<Box<dyn Model>> {
    fn boxed<B: Backend>(loaded: Loaded<B>, device: B) -> Box<dyn Model> {
        Box::new(Resident { device, loaded })
    }
    Ok(match Opened::new(compute)? {
        Opened::Cpu(cpu) => boxed(load(&cpu.session(progress), files, config, layers)?, cpu),
        #[cfg(feature = "candle")]
        Opened::Candle(gpu) => boxed(load(&gpu.session(progress), files, config, layers)?, gpu),
    })
}

/// The error for a model whose output is infinite or NaN.
pub(super) fn not_finite(config: &Config, compute: Compute) -> Error {
    let problem = if compute.arithmetic == Arithmetic::Fast && compute.device != Device::Cpu {
        "its output is not a finite number in 16-bit floats, which end at 65,504; \
         use --arithmetic exact"
    } else {
        "its output is not a finite number, so its weights are damaged or have diverged"
    };
    Error::model(config.name(), problem)
}
