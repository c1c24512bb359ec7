//! The header of a safetensors file: its length in 8 bytes, then JSON, then the data.

use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::file::{Entries, Entry, Format, LARGEST_HEADER, WeightFile, row_major};
use crate::Result;

pub(super) fn entries(file: &WeightFile) -> Result<Entries> {
    let length = file.number(0)?;
    if length > LARGEST_HEADER {
        return Err(file.fault(format!(
            "not a safetensors file: it declares a header of {length} bytes, and the limit is {LARGEST_HEADER}"
        )));
    }
    let header: Metadata = serde_json::from_slice(&file.bytes(8, length)?)
        .map_err(|cause| file.fault(format!("not a safetensors file: {cause}")))?;
    let data = 8 + length;
    file.require(data, header.data_len() as u64)?;

    let entries = header.tensors().into_iter().map(|(name, tensor)| {
        let format = match tensor.dtype {
            Dtype::F32 => Ok(Format::F32),
            Dtype::F16 => Ok(Format::F16),
            Dtype::BF16 => Ok(Format::Bf16),
            other => Err(other.to_string()),
        };
        let entry = Entry {
            format,
            shape: tensor.shape.clone(),
            strides: row_major(&tensor.shape),
            offset: data + tensor.data_offsets.0 as u64,
        };
        (name, entry)
    });
    Ok(entries.collect())
}
