//! One file of weights, and where its tensors lie in it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use half::{bf16, f16};

use crate::{Error, Result};

/// The most bytes that a file's list of tensors may take. Real ones take under a megabyte.
pub(super) const LARGEST_HEADER: u64 = 16 << 20;

/// The tensors of a file, by name.
pub(super) type Entries = BTreeMap<String, Entry>;

/// Where one tensor lies.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    /// Its format, or the name of one that is not read.
    pub format: Result<Format, String>,
    pub shape: Vec<usize>,
    /// The values between neighbours along each axis.
    pub strides: Vec<usize>,
    /// The byte at which it begins.
    pub offset: u64,
}

/// A format of floating-point numbers, little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    F32,
    F16,
    Bf16,
}

impl Format {
    pub fn bytes(self) -> u64 {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
        }
    }
}

/// The strides of a row-major tensor.
pub(super) fn row_major(shape: &[usize]) -> Vec<usize> {
    let product = |sizes: &[usize]| {
        sizes
            .iter()
            .fold(1, |all: usize, &size| all.saturating_mul(size))
    };
    (1..=shape.len())
        .map(|axis| product(&shape[axis..]))
        .collect()
}

/// An open file, which many threads may read at once.
#[derive(Debug)]
pub(super) struct WeightFile {
    file: File,
    path: PathBuf,
    len: u64,
}

impl WeightFile {
    pub fn open(path: PathBuf) -> Result<Self> {
        let opened = File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (len, file) = opened.map_err(|cause| Error::io(&path, cause))?;
        let file = Self { file, path, len };
        if file
            .bytes(0, len.min(64))?
            .starts_with(b"version https://git-lfs")
        {
            return Err(
                file.fault("this is a Git LFS pointer, not the weights; run `git lfs pull`")
            );
        }
        Ok(file)
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn handle(&self) -> &File {
        &self.file
    }

    /// An error about this file's content.
    pub fn fault(&self, problem: impl ToString) -> Error {
        Error::model(self.path.display(), problem)
    }

    /// Fails unless the file has `count` bytes from `offset` on.
    pub fn require(&self, offset: u64, count: u64) -> Result<()> {
        let end = offset.saturating_add(count);
        if end > self.len {
            return Err(self.fault(format!(
                "the file is cut off or damaged: it has {} bytes and needs at least {end}; \
                 delete it and fetch or save it again",
                self.len
            )));
        }
        Ok(())
    }

    /// `count` bytes from `offset` on.
    pub fn bytes(&self, offset: u64, count: u64) -> Result<Vec<u8>> {
        self.require(offset, count)?;
        let mut bytes = vec![0; count as usize];
        self.fill(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// The little-endian 64-bit number at `offset`.
    pub fn number(&self, offset: u64) -> Result<u64> {
        self.require(offset, 8)?;
        let mut bytes = [0; 8];
        self.fill(offset, &mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// Fills `values` from the numbers at `offset`.
    pub fn floats(&self, offset: u64, format: Format, values: &mut [f32]) -> Result<()> {
        if format == Format::F32 {
            return self.fill(offset, bytemuck::cast_slice_mut(values));
        }
        let mut bits = vec![0_u16; values.len()];
        self.fill(offset, bytemuck::cast_slice_mut(&mut bits))?;
        match format {
            Format::F16 => bits.reinterpret_cast::<f16>().convert_to_f32_slice(values),
            _ => bits.reinterpret_cast::<bf16>().convert_to_f32_slice(values),
        }
        Ok(())
    }

    fn fill(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        read_exact_at(&self.file, bytes, offset).map_err(|cause| Error::io(&self.path, cause))
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, mut bytes: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let count = std::os::windows::fs::FileExt::seek_read(file, bytes, offset)?;
        if count == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        bytes = &mut bytes[count..];
        offset += count as u64;
    }
    Ok(())
}
