//! The user's choice of where and how a transformer runs.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// The arithmetic of a transformer's linear layers.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Arithmetic {
    /// 32-bit floats throughout.
    #[default]
    Exact,
    /// Operands rounded to block-scaled 16-bit integers.
    Fast,
}

/// The processor that runs a transformer.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// The fastest that this build and machine have.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
}

/// Where and how a transformer runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Compute {
    /// The arithmetic of its linear layers.
    pub arithmetic: Arithmetic,
    /// Its processor.
    pub device: Device,
}
