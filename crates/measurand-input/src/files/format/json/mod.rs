//! JSON Lines, and JSON documents that hold records.

mod document;
mod record;

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Block, Opened, Reader, Schema, lazy_block};
use crate::column::Rows;
use crate::files::bytes::FileInfo;
use crate::files::role::Wanted;
use crate::files::text::{BLOCK_BYTES, whole_lines};
use crate::files::{Content, TextStream};
use crate::{Format, Result, Texts};
use record::{Fields, parse_value};

/// How many records are looked through for the names of fields.
const SAMPLES: usize = 100;
/// How far JSON Lines are searched for a field that the user named and those records lack.
const SEARCHED_BYTES: usize = 4 << 20;

/// The JSON format of a file whose name does not tell, if it has one.
pub(super) fn detect(
    text: &mut TextStream,
    content: Content,
    wanted: &Wanted,
) -> Result<Option<Format>> {
    let file = text.file.clone();
    let head = text.head()?.trim_start();
    let (format, first) = match head.strip_prefix('[').map(str::trim_start) {
        Some(items) if items.starts_with('{') => (Format::Json, first_value(items)),
        None if head.starts_with('{') => {
            match head.lines().next().and_then(|line| parse_value(line).ok()) {
                Some(first) => (Format::Jsonl, Some(first)),
                None => (Format::Json, first_value(head)),
            }
        }
        _ => return Ok(None),
    };
    let Some(Value::Object(first)) = first else {
        return Ok(None);
    };
    let known = first.keys().filter(|key| wanted.is_known(key)).count();
    if content != Content::Sentences || known > 1 || first.keys().any(|key| wanted.is_named(key)) {
        return Ok(Some(format));
    }
    // A model's output can itself be JSON, to be scored as text.
    let choice = format!(
        "pass --input-format {format} to read its fields, or --input-format lines to score each line as text"
    );
    Err(file.error(format!("the file starts with a JSON object; {choice}")))
}

fn first_value(text: &str) -> Option<Value> {
    serde_json::Deserializer::from_str(text)
        .into_iter()
        .next()?
        .ok()
}

/// Either name is given to both kinds of file, so the first lines decide where they can.
pub(super) fn open(mut text: TextStream, format: Format, wanted: &Wanted) -> Result<Opened> {
    let mut lines = text
        .head()?
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let is_lines = match (lines.next(), lines.next()) {
        (Some(first), Some(_)) if format == Format::Json => parse_value(first).is_ok(),
        (Some(first), Some(_)) => !matches!(first, "[" | "{"),
        (Some(only), None) if only.starts_with("[{") => false,
        _ => format == Format::Jsonl,
    };
    if is_lines {
        open_lines(text, wanted)
    } else {
        open_document(text, wanted)
    }
}

fn open_lines(mut text: TextStream, wanted: &Wanted) -> Result<Opened> {
    let read = |text: &mut TextStream| {
        let file = text.file.clone();
        let lines = (1..)
            .zip(text.long_head()?.lines())
            .filter(|(_, line)| !line.trim().is_empty());
        sample(lines, file, Format::Jsonl, wanted)
    };
    let (mut fields, mut schema) = read(&mut text)?;
    if !text.is_short() && !wanted.lacking(&fields.keys).is_empty() {
        text.fill(SEARCHED_BYTES)?;
        (fields, schema) = read(&mut text)?;
    }
    Ok(Opened {
        reader: Box::new(Lines { text, fields }),
        schema,
    })
}

fn open_document(text: TextStream, wanted: &Wanted) -> Result<Opened> {
    let file = text.file.clone();
    let records = document::records(text.read_to_string()?, &file, wanted)?;
    let (fields, schema) = sample(
        (1..).zip(records.as_slice().iter().copied()),
        file,
        Format::Json,
        wanted,
    )?;
    Ok(Opened {
        reader: Box::new(Document {
            records,
            next: 0,
            fields,
        }),
        schema,
    })
}

/// The fields of the first records, and of later ones that have a wanted field, as they appear.
fn sample<'r>(
    mut records: impl Iterator<Item = (u64, &'r str)>,
    file: FileInfo,
    format: Format,
    wanted: &Wanted,
) -> Result<(Arc<Fields>, Schema)> {
    let mut fields = Fields {
        file,
        format,
        keys: Vec::new(),
    };
    let mut samples = Vec::new();
    let mut bytes = 0;
    for (number, record) in records.by_ref().take(SAMPLES) {
        samples.push(parse_value(record).map_err(|error| fields.error(number, record, &error))?);
        bytes += record.len();
        if bytes > BLOCK_BYTES {
            break;
        }
    }
    let mut lacking = wanted.lacking(&keys_of(&samples));
    while !lacking.is_empty()
        && let Some((_, record)) = records.next()
    {
        // An invalid record is reported when its block is read.
        if lacking.iter().any(|name| record.contains(name))
            && let Ok(value) = parse_value(record)
            && lacking
                .extract_if(.., |name| value.get(*name).is_some())
                .count()
                > 0
        {
            samples.push(value);
        }
    }
    fields.keys = keys_of(&samples);
    // The column after the keys is the whole record, which is all that other values have.
    let names = if fields.keys.is_empty() {
        vec!["value".to_owned()]
    } else {
        fields.keys.clone()
    };
    Ok((
        Arc::new(fields),
        Schema {
            samples,
            ..Schema::new(format, names)
        },
    ))
}

fn keys_of(records: &[Value]) -> Vec<String> {
    let mut seen = HashSet::new();
    let keys = records
        .iter()
        .filter_map(Value::as_object)
        .flat_map(Map::keys);
    keys.filter(|&key| seen.insert(key)).cloned().collect()
}

struct Lines {
    text: TextStream,
    fields: Arc<Fields>,
}

impl Reader for Lines {
    fn next_block(&mut self, columns: &[usize]) -> Result<Option<Block>> {
        let Some(block) = self.text.next_raw(|bytes, _| Ok(whole_lines(bytes)))? else {
            return Ok(None);
        };
        let (fields, columns) = (Arc::clone(&self.fields), columns.to_vec());
        Ok(lazy_block(move || {
            let block = block.decode(&fields.file)?;
            let records = block.lines().map(|(number, line)| (number, line.trim()));
            let (lines, records): (Vec<_>, Vec<_>) =
                records.filter(|(_, line)| !line.is_empty()).unzip();
            fields.parse(&records, Rows::Each(lines.into()), &columns)
        }))
    }
}

struct Document {
    records: Texts<'static>,
    next: usize,
    fields: Arc<Fields>,
}

impl Reader for Document {
    fn next_block(&mut self, columns: &[usize]) -> Result<Option<Block>> {
        let (start, mut bytes) = (self.next, 0);
        while bytes < BLOCK_BYTES
            && let Some(record) = self.records.as_slice().get(self.next)
        {
            bytes += record.len();
            self.next += 1;
        }
        if self.next == start {
            return Ok(None);
        }
        let records = self.records.slice(start..self.next);
        let (fields, columns) = (Arc::clone(&self.fields), columns.to_vec());
        Ok(lazy_block(move || {
            fields.parse(records.as_slice(), Rows::From(start as u64 + 1), &columns)
        }))
    }
}
