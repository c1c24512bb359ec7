//! A model's tensors by name, in whichever files hold them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::file::{Entries, Format, WeightFile, row_major};
use super::{Matrix, pytorch, safetensors};
use crate::{Error, ModelFiles, Result};

type Reader = fn(&WeightFile) -> Result<Entries>;

/// The names under which transformers saves weights, in its order of preference.
const FILES: [(&str, Reader); 2] = [
    ("model.safetensors", safetensors::entries),
    ("pytorch_model.bin", pytorch::entries),
];

/// The weights of one model. A shard is fetched and opened when one of its tensors is asked for.
pub(crate) struct Checkpoint<'a> {
    files: &'a dyn ModelFiles,
    reader: Reader,
    /// The file that holds each tensor.
    homes: BTreeMap<String, String>,
    opened: BTreeMap<String, (Arc<WeightFile>, Entries)>,
}

impl<'a> Checkpoint<'a> {
    pub fn open(files: &'a dyn ModelFiles) -> Result<Self> {
        for (name, reader) in FILES {
            let mut checkpoint = Self {
                files,
                reader,
                homes: BTreeMap::new(),
                opened: BTreeMap::new(),
            };
            if let Some(path) = files.path(name)? {
                checkpoint.open_file(name, path)?;
                let tensors = checkpoint.opened[name].1.keys();
                checkpoint.homes = tensors
                    .map(|tensor| (tensor.clone(), name.into()))
                    .collect();
                return Ok(checkpoint);
            }
            if let Some(path) = files.path(&format!("{name}.index.json"))? {
                checkpoint.homes = read_index(&path)?;
                return Ok(checkpoint);
            }
        }
        Err(Error::model(
            files.name(),
            "has no weights in model.safetensors or pytorch_model.bin, whole or in shards; \
             TensorFlow, Flax, ONNX and GGUF files are not read",
        ))
    }

    fn open_file(&mut self, name: &str, path: PathBuf) -> Result<()> {
        let file = WeightFile::open(path)?;
        let entries = (self.reader)(&file)?;
        self.opened.insert(name.into(), (Arc::new(file), entries));
        Ok(())
    }

    pub fn contains(&self, tensor: &str) -> bool {
        self.homes.contains_key(tensor)
    }

    /// Whether any tensor's name begins with `prefix`.
    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.homes.keys().any(|name| name.starts_with(prefix))
    }

    /// `tensor`, which must have `shape`, with its first axis as rows and the others as columns.
    pub fn matrix(&mut self, tensor: &str, shape: &[usize]) -> Result<Matrix> {
        let (file, offset, format, strides) = self.find(tensor, shape)?;
        let column_stride = match strides[1..] {
            [stride] => stride,
            ref inner if inner == row_major(&shape[1..]) => 1,
            _ => return Err(file.fault(format!("the tensor {tensor} is not contiguous"))),
        };
        let sides = [shape[0], shape[1..].iter().product()];
        Matrix::stored(file, offset, format, sides, [strides[0], column_stride])
    }

    /// The transpose of `tensor`, which must have `columns` rows of `rows` values.
    pub fn transposed(&mut self, tensor: &str, [rows, columns]: [usize; 2]) -> Result<Matrix> {
        let (file, offset, format, strides) = self.find(tensor, &[columns, rows])?;
        Matrix::stored(
            file,
            offset,
            format,
            [rows, columns],
            [strides[1], strides[0]],
        )
    }

    /// A tensor's file, first byte, format and strides.
    fn find(
        &mut self,
        tensor: &str,
        shape: &[usize],
    ) -> Result<(Arc<WeightFile>, u64, Format, Vec<usize>)> {
        let model = self.files.name();
        let missing = || Error::model(model, format!("its weights lack the tensor {tensor}"));
        let home = self.homes.get(tensor).ok_or_else(missing)?.clone();
        if !self.opened.contains_key(&home) {
            let absent = || {
                Error::model(
                    model,
                    format!("lacks the shard {home}, which its index lists"),
                )
            };
            self.open_file(&home, self.files.path(&home)?.ok_or_else(absent)?)?;
        }
        let (file, entries) = &self.opened[&home];
        let entry = entries.get(tensor).ok_or_else(missing)?;
        let format = entry.format.as_ref().map_err(|format| {
            file.fault(format!(
                "the tensor {tensor} is stored as {format}, and only f32, f16 and bf16 are read; \
                 for the perplexity of a quantized model, save its log-probabilities from a \
                 server and pass them with --logprobs"
            ))
        })?;
        if entry.shape != shape {
            return Err(file.fault(format!(
                "the tensor {tensor} has the shape {:?}, but config.json implies {shape:?}",
                entry.shape
            )));
        }
        Ok((
            Arc::clone(file),
            entry.offset,
            *format,
            entry.strides.clone(),
        ))
    }
}

/// The shard that holds each tensor.
fn read_index(path: &Path) -> Result<BTreeMap<String, String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }

    let bytes = fs::read(path).map_err(|cause| Error::io(path, cause))?;
    let index: Index = serde_json::from_slice(&bytes).map_err(|cause| {
        Error::model(path.display(), format!("not an index of shards: {cause}"))
    })?;
    let is_plain =
        |name: &str| !name.contains(['/', '\\', ':']) && !matches!(name, "" | "." | "..");
    if let Some(shard) = index.weight_map.values().find(|shard| !is_plain(shard)) {
        let problem = format!("the shard {shard:?} is not a file in the model's own folder");
        return Err(Error::model(path.display(), problem));
    }
    Ok(index.weight_map)
}
