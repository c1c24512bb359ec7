//! Slices that are either borrowed or kept alive by a shared owner.

#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

type Owner<'a> = Arc<dyn Send + Sync + 'a>;

/// A slice, borrowed or shared, that is cloned and cut without copying.
#[derive(Clone)]
pub struct Buffer<'a, T> {
    items: NonNull<[T]>,
    owner: Option<Owner<'a>>,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: a buffer gives only shared access to its items, and its owner is `Send + Sync`.
unsafe impl<T: Sync> Send for Buffer<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Buffer<'_, T> {}

impl<'a, T> Buffer<'a, T> {
    /// Takes over whatever holds a slice, such as a `Vec` or an Arrow buffer.
    pub fn shared(owner: impl AsRef<[T]> + Send + Sync + 'a) -> Self {
        let owner = Arc::new(owner);
        Self {
            items: NonNull::from((*owner).as_ref()),
            owner: Some(owner),
            borrow: PhantomData,
        }
    }

    /// The items in `range`.
    pub fn slice(&self, range: Range<usize>) -> Self {
        Self {
            items: NonNull::from(&self[range]),
            owner: self.owner.clone(),
            borrow: PhantomData,
        }
    }
}

impl<T> Deref for Buffer<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the items are borrowed for `'a`, or borrowed from `owner`, which stays in its
        // `Arc` and is never borrowed mutably while this buffer lives.
        unsafe { self.items.as_ref() }
    }
}

impl<'a, T> From<&'a [T]> for Buffer<'a, T> {
    fn from(items: &'a [T]) -> Self {
        Self {
            items: NonNull::from(items),
            owner: None,
            borrow: PhantomData,
        }
    }
}

impl<'a, T: Send + Sync> From<Vec<T>> for Buffer<'a, T> {
    fn from(items: Vec<T>) -> Self {
        Self::shared(items)
    }
}

impl<T: fmt::Debug> fmt::Debug for Buffer<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

/// Text cells, which point into the memory that they were read from.
#[derive(Clone)]
pub struct Texts<'a> {
    // These may live only as long as `owner`, so they are lent out for the life of `self` alone.
    cells: Buffer<'a, &'a str>,
    owner: Option<Owner<'a>>,
}

impl<'a> Texts<'a> {
    /// The cells that `cut` finds in `owner`, which they keep alive.
    pub fn within<O: Send + Sync + 'a>(
        owner: Arc<O>,
        cut: impl for<'o> FnOnce(&'o O) -> Vec<&'o str>,
    ) -> Self {
        let one = Self::several_within(owner, |owner| Some(vec![cut(owner)]));
        one.and_then(|mut one| one.pop())
            .expect("one column was cut")
    }

    /// As [`within`](Self::within), for several columns of one owner, or none.
    pub(crate) fn several_within<O: Send + Sync + 'a>(
        owner: Arc<O>,
        cut: impl for<'o> FnOnce(&'o O) -> Option<Vec<Vec<&'o str>>>,
    ) -> Option<Vec<Self>> {
        let texts = cut(&owner)?.into_iter().map(|cells| {
            // SAFETY: the cells borrow from the inside of the `Arc`, which is stored beside them
            // and only ever shared. `as_slice` shortens their lifetime again to that of `self`.
            let cells = unsafe { std::mem::transmute::<Vec<&str>, Vec<&'a str>>(cells) };
            Self {
                cells: cells.into(),
                owner: Some(owner.clone()),
            }
        });
        Some(texts.collect())
    }

    /// Every cell.
    #[inline]
    pub fn as_slice(&self) -> &[&str] {
        &self.cells
    }

    /// The cells in `range`.
    pub fn slice(&self, range: Range<usize>) -> Self {
        Self {
            cells: self.cells.slice(range),
            owner: self.owner.clone(),
        }
    }
}

impl<'a> From<Buffer<'a, &'a str>> for Texts<'a> {
    fn from(cells: Buffer<'a, &'a str>) -> Self {
        Self { cells, owner: None }
    }
}

impl fmt::Debug for Texts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cells.fmt(f)
    }
}
