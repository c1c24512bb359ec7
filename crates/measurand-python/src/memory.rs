//! Columns over Python's own memory, which they keep alive while the GIL is released.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::Arc;

use measurand::input::{Buffer, Texts, Values};
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// The items of `strings` as text, with no copy, if all are `str`s that UTF-8 can spell.
pub fn texts(strings: &Bound<PyTuple>) -> Option<Texts<'static>> {
    let mut cells: Vec<&str> = Vec::new();
    for item in strings.iter_borrowed() {
        let text = item
            .cast::<pyo3::types::PyString>()
            .ok()
            .and_then(|_| item.extract().ok())?;
        if cells.is_empty() {
            cells.reserve_exact(strings.len());
        }
        cells.push(text);
    }
    Some(Texts::within(Arc::new(strings.clone().unbind()), |_| {
        // SAFETY: a `str` keeps its UTF-8 unchanged for life, and the owner is a tuple, from which
        // no thread can remove it.
        unsafe { std::mem::transmute::<Vec<&str>, Vec<&str>>(cells) }
    }))
}

/// A contiguous and aligned buffer of `T`s. Its exporter may not move or free it while it is held.
struct Held<T>(PyUntypedBuffer, PhantomData<T>);

impl<T> AsRef<[T]> for Held<T> {
    fn as_ref(&self) -> &[T] {
        let count = self.0.len_bytes() / size_of::<T>();
        if count == 0 {
            return &[];
        }
        // SAFETY: `held` has checked the layout, and `T` is a number, for which any bits are valid,
        // or `bool` after a check of every byte. As with NumPy's own functions, the caller must not
        // write to an array from another thread while it is being read.
        unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), count) }
    }
}

fn held<T: Send + Sync + 'static>(buffer: PyUntypedBuffer) -> PyResult<Buffer<'static, T>> {
    let is_aligned = buffer.len_bytes() == 0 || buffer.buf_ptr().cast::<T>().is_aligned();
    if !(is_aligned && buffer.is_c_contiguous() && buffer.item_size() == size_of::<T>()) {
        return Err(PyTypeError::new_err(
            "the buffer is not contiguous and aligned",
        ));
    }
    Ok(Buffer::shared(Held(buffer, PhantomData)))
}

/// The numbers or booleans of an object with the buffer protocol, in row-major order.
pub fn numbers(object: &Bound<PyAny>) -> PyResult<Values<'static>> {
    use ElementType::{Bool, Float, SignedInteger, UnsignedInteger};
    let buffer = PyUntypedBuffer::get(object)?;
    let foreign: &[u8] = if cfg!(target_endian = "little") {
        b">!"
    } else {
        b"<"
    };
    let is_native = !buffer
        .format()
        .to_bytes()
        .iter()
        .any(|code| foreign.contains(code));
    Ok(
        match Some(ElementType::from_format(buffer.format())).filter(|_| is_native) {
            Some(SignedInteger { bytes: 1 }) => Values::I8(held(buffer)?),
            Some(SignedInteger { bytes: 2 }) => Values::I16(held(buffer)?),
            Some(SignedInteger { bytes: 4 }) => Values::I32(held(buffer)?),
            Some(SignedInteger { bytes: 8 }) => Values::I64(held(buffer)?),
            Some(UnsignedInteger { bytes: 1 }) => Values::U8(held(buffer)?),
            Some(UnsignedInteger { bytes: 2 }) => Values::U16(held(buffer)?),
            Some(UnsignedInteger { bytes: 4 }) => Values::U32(held(buffer)?),
            Some(UnsignedInteger { bytes: 8 }) => Values::U64(held(buffer)?),
            Some(Float { bytes: 4 }) => Values::F32(held(buffer)?),
            Some(Float { bytes: 8 }) => Values::F64(held(buffer)?),
            Some(Bool) => {
                // A view of other bytes can hold more than 0 and 1, which Rust's `bool` cannot.
                let bytes = held::<u8>(PyUntypedBuffer::get(object)?)?;
                Values::Bool(if bytes.iter().fold(0, |all, byte| all | byte) <= 1 {
                    held(buffer)?
                } else {
                    Vec::from_iter(bytes.iter().map(|&byte| byte != 0)).into()
                })
            }
            _ => {
                let format = buffer.format();
                return Err(PyTypeError::new_err(format!(
                    "a buffer of format {format:?} holds no plain numbers"
                )));
            }
        },
    )
}
