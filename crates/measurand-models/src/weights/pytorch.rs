//! The files of `torch.save`: a ZIP archive since PyTorch 1.6, and a run of pickles before that.

use std::collections::BTreeMap;
use std::io::BufReader;

use zip::{CompressionMethod, ZipArchive};

use super::file::{Entries, Entry, Format, LARGEST_HEADER, WeightFile};
use super::pickle::{Id, Pickle};
use crate::{Error, Result};

/// No weight has more axes, and many tensors could share one huge shape.
const MOST_AXES: usize = 16;

/// A tensor as a pickle describes it: a view of a storage.
struct View<'a> {
    name: &'a str,
    /// The storage's class, such as `FloatStorage`.
    class: &'a str,
    storage: &'a str,
    first_value: usize,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

pub(super) fn entries(file: &WeightFile) -> Result<Entries> {
    match file.bytes(0, 2)?[..] {
        [b'P', b'K'] => archive_entries(file),
        [0x80, _] => legacy_entries(file),
        _ => Err(unreadable(file, "it is neither a ZIP archive nor a pickle")),
    }
}

fn unreadable(file: &WeightFile, why: impl std::fmt::Display) -> Error {
    file.fault(format!(
        "cannot read this as a PyTorch state dict: {why}; if the file is whole, save the model \
         again with save_pretrained, which writes safetensors"
    ))
}

/// The archive holds `NAME/data.pkl`, and each storage uncompressed in `NAME/data/KEY`.
fn archive_entries(file: &WeightFile) -> Result<Entries> {
    let damaged = |cause| unreadable(file, format!("the archive is cut off or damaged ({cause})"));
    let mut archive = ZipArchive::new(BufReader::new(file.handle())).map_err(damaged)?;
    let mut members = BTreeMap::new();
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(damaged)?;
        if member.compression() != CompressionMethod::Stored {
            return Err(unreadable(file, "the archive is compressed"));
        }
        let name = String::from_utf8_lossy(member.name_raw());
        if let (Some((_, name)), Some(start)) = (name.split_once('/'), member.data_start()) {
            members.insert(name.to_owned(), (start, member.size()));
        }
    }
    let content = |name: &str| {
        let place = members.get(name);
        place
            .map(|&(start, size)| file.bytes(start, size.min(LARGEST_HEADER)))
            .transpose()
    };
    if content("byteorder")?.is_some_and(|order| order != b"little") {
        return Err(unreadable(file, "its numbers are big-endian"));
    }
    let pickle = content("data.pkl")?.ok_or_else(|| unreadable(file, "it has no data.pkl"))?;
    let views = state_dict(file, &mut &pickle[..])?;
    locate(file, views, |key| {
        members.get(&format!("data/{key}")).copied()
    })
}

/// Five pickles (a magic number, a version, facts of the system, the state dict and the keys of
/// its storages), and then each storage after its count of values.
fn legacy_entries(file: &WeightFile) -> Result<Entries> {
    let head = file.bytes(0, file.len().min(LARGEST_HEADER))?;
    let mut rest = &head[..];
    for _ in 0..3 {
        next_pickle(file, &mut rest)?;
    }
    let views = state_dict(file, &mut rest)?;
    let (pickle, keys) = next_pickle(file, &mut rest)?;
    let classes: BTreeMap<_, _> = views
        .iter()
        .map(|view| (view.storage, view.class))
        .collect();
    let Some(keys) = pickle.items(keys) else {
        return Err(unreadable(file, "it has no list of storages"));
    };

    let mut storages = BTreeMap::new();
    let mut offset = (head.len() - rest.len()) as u64;
    for &key in keys {
        let known = pickle
            .name(key)
            .and_then(|key| Some((key, value_bytes(classes.get(key)?)?)));
        let (key, bytes) =
            known.ok_or_else(|| unreadable(file, "it has a storage of unknown type"))?;
        let size = file.number(offset)?.saturating_mul(bytes);
        file.require(offset + 8, size)?;
        storages.insert(key, (offset + 8, size));
        offset += 8 + size;
    }
    locate(file, views, |key| storages.get(key).copied())
}

fn value_bytes(class: &str) -> Option<u64> {
    match class.strip_suffix("Storage")? {
        "Double" | "Long" => Some(8),
        "Float" | "Int" => Some(4),
        "Half" | "BFloat16" | "Short" => Some(2),
        "Byte" | "Char" | "Bool" => Some(1),
        _ => None,
    }
}

/// Finds each view in the file. `storage` gives a key's first byte and size.
fn locate(
    file: &WeightFile,
    views: Vec<View<'_>>,
    storage: impl Fn(&str) -> Option<(u64, u64)>,
) -> Result<Entries> {
    let entry = |view: View<'_>| {
        let format = match view.class {
            "FloatStorage" => Ok(Format::F32),
            "HalfStorage" => Ok(Format::F16),
            "BFloat16Storage" => Ok(Format::Bf16),
            other => Err(other.to_owned()),
        };
        let bytes = format.as_ref().map_or(0, |format| format.bytes());
        let axes = view.shape.iter().zip(&view.strides);
        let steps = axes.map(|(size, &stride)| size.saturating_sub(1).saturating_mul(stride));
        let last = steps.fold(view.first_value, usize::saturating_add) as u64;
        let end = last.saturating_add(1).saturating_mul(bytes);
        let place =
            storage(view.storage).filter(|&(_, size)| end <= size || view.shape.contains(&0));
        let outside = || unreadable(file, format!("{} lies outside its storage", view.name));
        let (start, size) = place.ok_or_else(outside)?;
        file.require(start, size)?;
        let entry = Entry {
            format,
            shape: view.shape,
            strides: view.strides,
            offset: start.saturating_add((view.first_value as u64).saturating_mul(bytes)),
        };
        Ok((view.name.to_owned(), entry))
    };
    views.into_iter().map(entry).collect()
}

fn next_pickle<'a>(file: &WeightFile, bytes: &mut &'a [u8]) -> Result<(Pickle<'a>, Id)> {
    Pickle::read(bytes).map_err(|cause| unreadable(file, cause))
}

/// The tensors of the pickle at the start of `bytes`, which moves past it.
fn state_dict<'a>(file: &WeightFile, bytes: &mut &'a [u8]) -> Result<Vec<View<'a>>> {
    let (pickle, root) = next_pickle(file, bytes)?;
    let (pairs, _) = pickle.items(root).unwrap_or_default().as_chunks();
    let views: Vec<_> = pairs
        .iter()
        .filter_map(|&[name, tensor]| view(&pickle, name, tensor))
        .collect();
    if views.is_empty() {
        return Err(unreadable(file, "it holds another kind of object"));
    }
    Ok(views)
}

/// Reads `_rebuild_tensor_v2(storage, first_value, shape, strides, ...)`.
fn view<'a>(pickle: &Pickle<'a>, name: Id, tensor: Id) -> Option<View<'a>> {
    let call = match pickle.call(tensor)? {
        ("_rebuild_parameter", &[tensor, ..]) => pickle.call(tensor)?,
        call => call,
    };
    let ("_rebuild_tensor_v2", &[storage, first_value, shape, strides, ..]) = call else {
        return None;
    };
    let &[_, class, storage, ..] = pickle.items(storage)? else {
        return None;
    };
    let counts = |tuple| -> Option<Vec<usize>> {
        let axes = pickle.items(tuple).filter(|axes| axes.len() <= MOST_AXES)?;
        axes.iter().map(|&axis| pickle.count(axis)).collect()
    };
    let view = View {
        name: pickle.name(name)?,
        class: pickle.name(class)?,
        storage: pickle.name(storage)?,
        first_value: pickle.count(first_value)?,
        shape: counts(shape)?,
        strides: counts(strides)?,
    };
    (view.shape.len() == view.strides.len()).then_some(view)
}
