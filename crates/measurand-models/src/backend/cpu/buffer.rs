//! Page-aligned memory for weights and activations.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memmap2::MmapMut;

use crate::{Error, Result};

/// Floats in pages of their own, which go back to their pool, or else to the system, when dropped.
pub(super) struct Buffer {
    pages: Option<MmapMut>,
    len: usize,
    pool: Option<Pool>,
}

impl Buffer {
    /// `len` zeros.
    pub fn zeros(len: usize) -> Result<Self> {
        Ok(Self {
            pages: Some(map(len * size_of::<f32>())?),
            len,
            pool: None,
        })
    }
}

fn map(bytes: usize) -> Result<MmapMut> {
    let pages = MmapMut::map_anon(bytes).map_err(|cause| {
        let megabytes = bytes.div_ceil(1_000_000);
        Error::Memory(format!(
            "the model does not fit in memory: the system refused {megabytes} MB more ({cause})"
        ))
    })?;
    // Huge pages save most page faults and TLB misses. A system that has none is only slower.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Ok(pages)
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        let bytes = self.pages.as_deref().unwrap_or_default();
        &bytemuck::cast_slice(bytes)[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        let bytes = self.pages.as_deref_mut().unwrap_or_default();
        &mut bytemuck::cast_slice_mut(bytes)[..self.len]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let (Some(pool), Some(pages)) = (&self.pool, self.pages.take()) {
            pool.spare().push(pages);
        }
    }
}

/// Buffers for reuse within one call. Fresh pages for each layer would cost a fault each.
#[derive(Clone, Default)]
pub(super) struct Pool(Arc<Mutex<Vec<MmapMut>>>);

impl Pool {
    /// `len` floats of any value.
    pub fn take(&self, len: usize) -> Result<Buffer> {
        // Few distinct sizes make reuse likely, and pages that are never touched cost nothing.
        let bytes = (len * size_of::<f32>()).next_power_of_two().max(1 << 16);
        let reused = {
            let mut spare = self.spare();
            let found = spare.iter().rposition(|pages| pages.len() == bytes);
            found.map(|index| spare.remove(index))
        };
        Ok(Buffer {
            pages: Some(reused.map_or_else(|| map(bytes), Ok)?),
            len,
            pool: Some(self.clone()),
        })
    }

    fn spare(&self) -> MutexGuard<'_, Vec<MmapMut>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
