//! Arrays from the Arrow PyCapsule interface, which pyarrow, polars and others speak.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::{Array, ArrayRef, make_array, new_empty_array};
use arrow_schema::{ArrowError, DataType};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// The C stream interface's struct. arrow-array's own reads only streams of whole tables.
#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Self, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Self, *mut FFI_ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Self) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

/// The array that `object` exports. It is copied only if it comes in several chunks.
pub fn import(object: &Bound<PyAny>) -> PyResult<ArrayRef> {
    let py = object.py();
    let array = match object.getattr_opt(intern!(py, "__arrow_c_array__"))? {
        Some(export) => {
            let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) =
                export.call0()?.extract()?;
            let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast();
            let array = array.pointer_checked(Some(c"arrow_array"))?.cast();
            // SAFETY: capsules of these names hold these structs, and live to the end of this block.
            // The array is moved out, which leaves nothing for its capsule to release.
            unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr()), schema.as_ref()) }
                .map(make_array)
        }
        None => {
            let capsule = object
                .call_method0(intern!(py, "__arrow_c_stream__"))?
                .cast_into::<PyCapsule>()?;
            let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast();
            // SAFETY: a capsule of this name holds a stream, which it releases when it is dropped.
            unsafe { read(stream.as_ptr()) }
        }
    };
    array.map_err(|error| PyValueError::new_err(error.to_string()))
}

/// Joins the chunks of a stream.
///
/// # Safety
/// `stream` must point to a stream that nothing else uses meanwhile.
unsafe fn read(stream: *mut Stream) -> Result<ArrayRef, ArrowError> {
    let failed = || ArrowError::CDataInterface("the stream of arrays failed".to_owned());
    // SAFETY: the caller vouches for the pointer.
    let functions = unsafe { ((*stream).get_schema, (*stream).get_next, (*stream).release) };
    let (Some(get_schema), Some(get_next), Some(_)) = functions else {
        return Err(failed());
    };
    let mut schema = FFI_ArrowSchema::empty();
    // SAFETY: the stream has not been released, and fills the empty struct.
    if unsafe { get_schema(stream, &mut schema) } != 0 {
        return Err(failed());
    }
    let mut chunks = Vec::new();
    loop {
        let mut chunk = FFI_ArrowArray::empty();
        // SAFETY: as for the schema.
        if unsafe { get_next(stream, &mut chunk) } != 0 {
            return Err(failed());
        }
        if chunk.is_released() {
            break;
        }
        // SAFETY: every array of a stream has the stream's schema.
        chunks.push(make_array(unsafe { from_ffi(chunk, &schema) }?));
    }
    match &chunks[..] {
        [] => Ok(new_empty_array(&DataType::try_from(&schema)?)),
        [chunk] => Ok(chunk.clone()),
        _ => arrow_select::concat::concat(
            &chunks
                .iter()
                .map(|chunk| &**chunk as &dyn Array)
                .collect::<Vec<_>>(),
        ),
    }
}
