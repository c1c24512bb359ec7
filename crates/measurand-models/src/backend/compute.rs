//! The user's choice of where and how a transformer runs.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::Error;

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
    /// Operands rounded to 16 bits: block-scaled integers on a CPU, floats on a GPU.
    Fast,
}

/// The processor that runs a transformer. It is written `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub enum Device {
    /// The first GPU if this build and machine have one, else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The NVIDIA GPU with this index, counted from 0.
    Cuda(usize),
    /// The GPU back end on candle's CPU device, for tests.
    #[cfg(feature = "candle")]
    #[doc(hidden)]
    Simulated {
        /// The bytes that it claims to have.
        memory: usize,
        /// A matrix product of more bytes than this fails for want of memory.
        largest_block: usize,
    },
}

impl Device {
    /// The name without a GPU's index, which changes no result.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cpu => "cpu",
            Self::Cuda(_) => "cuda",
            #[cfg(feature = "candle")]
            Self::Simulated { .. } => "simulated",
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cuda(index @ 1..) => write!(f, "cuda:{index}"),
            _ => f.write_str(self.kind()),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        // The driver takes an index as a C int, so a huge one could wrap round to a real GPU.
        let index = name.strip_prefix("cuda:").map(str::parse::<u16>);
        match (name, index) {
            ("auto", _) => Ok(Self::Auto),
            ("cpu", _) => Ok(Self::Cpu),
            ("cuda", _) => Ok(Self::Cuda(0)),
            (_, Some(Ok(index))) => Ok(Self::Cuda(index.into())),
            _ => Err(Error::Input(format!(
                "{name:?} is no device; give auto, cpu, cuda, or cuda:N for the GPU numbered N"
            ))),
        }
    }
}

impl TryFrom<String> for Device {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

impl From<Device> for String {
    fn from(device: Device) -> Self {
        device.to_string()
    }
}

/// Where and how a transformer runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Compute {
    /// The arithmetic of its linear layers.
    pub arithmetic: Arithmetic,
    /// Its processor.
    pub device: Device,
}
