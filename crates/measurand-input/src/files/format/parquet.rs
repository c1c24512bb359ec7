//! Parquet files, read a row group to a thread.

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use serde_json::Value;

use super::{Block, Opened, Part, Reader, Schema};
use crate::column::Rows;
use crate::files::bytes::{ByteStream, FileInfo};
use crate::{Column, Error, Format, Result, excerpt};

/// A group with more rows or bytes is decoded by one thread, and its batches are handed out.
const LARGE_GROUP_ROWS: i64 = 1 << 18;
const LARGE_GROUP_BYTES: i64 = 8 << 20;
/// A dictionary of labels takes fewer bytes than this, and one of sentences more.
const SMALL_DICTIONARY: u64 = 1 << 14;
const BATCH_ROWS: i64 = 1 << 14;
const BATCH_BYTES: i64 = 512 << 10;

pub(super) fn open(bytes: ByteStream) -> Result<Opened> {
    let file = bytes.file.clone();
    let memory = match bytes.reopens {
        true => None,
        false => Some(Bytes::from(bytes.read_all()?)),
    };
    let metadata = match &memory {
        Some(memory) => ArrowReaderMetadata::load(memory, ArrowReaderOptions::new()),
        None => ArrowReaderMetadata::load(&reopen(&file)?, ArrowReaderOptions::new()),
    };
    let metadata = with_dictionaries(metadata.map_err(|error| unreadable(&file, error))?);
    let fields = metadata.schema().fields();
    let names = fields.iter().map(|field| field.name().clone()).collect();
    let schema = Schema {
        samples: vec![shape(fields)],
        ..Schema::new(Format::Parquet, names)
    };
    let source = Arc::new(Source {
        file,
        memory,
        metadata,
    });
    Ok(Opened {
        reader: Box::new(Groups {
            source,
            next: 0,
            row: 1,
            large: None,
        }),
        schema,
    })
}

/// Has text with few distinct values read as the codes that the file holds, and not spelled out.
fn with_dictionaries(plain: ArrowReaderMetadata) -> ArrowReaderMetadata {
    let (file, leaves) = (plain.metadata(), plain.parquet_schema());
    let is_small = |chunk: &ColumnChunkMetaData| {
        let start = chunk.dictionary_page_offset();
        start.is_some_and(|start| chunk.data_page_offset().abs_diff(start) < SMALL_DICTIONARY)
    };
    let mut fields = plain.schema().fields().to_vec();
    for leaf in 0..leaves.num_columns() {
        let field = &mut fields[leaves.get_column_root_idx(leaf)];
        let mut chunks = file.row_groups().iter().map(|group| group.column(leaf));
        if field.data_type().is_string() && chunks.all(is_small) {
            let coded = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
            Arc::make_mut(field).set_data_type(coded);
        }
    }
    let options = ArrowReaderOptions::new().with_schema(arrow_schema::Schema::new(fields).into());
    ArrowReaderMetadata::try_new(Arc::clone(file), options).unwrap_or(plain)
}

/// A record with the schema's nesting, against which dotted paths are resolved.
fn shape(fields: &Fields) -> Value {
    fn of(kind: &DataType) -> Value {
        match kind {
            DataType::Struct(fields) => shape(fields),
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                vec![of(item.data_type())].into()
            }
            _ => Value::Null,
        }
    }
    fields
        .iter()
        .map(|field| (field.name().clone(), of(field.data_type())))
        .collect()
}

// Clones of one `File` share their position, so each thread opens its own.
fn reopen(file: &FileInfo) -> Result<File> {
    File::open(&file.path).map_err(|error| file.io_error(error))
}

fn unreadable(file: &FileInfo, cause: impl std::fmt::Display) -> Error {
    file.error(format!("cannot be read as Parquet: {cause}"))
}

struct Source {
    file: FileInfo,
    /// The whole file, if it came from a pipe or gzip.
    memory: Option<Bytes>,
    metadata: ArrowReaderMetadata,
}

/// One row group's wanted columns.
struct Group {
    index: usize,
    columns: Vec<usize>,
    /// Counted from 1 in the file.
    rows: Range<u64>,
    batch_rows: usize,
}

impl Source {
    fn decoder<R: ChunkReader + 'static>(
        &self,
        reader: R,
        group: &Group,
    ) -> Result<ParquetRecordBatchReader> {
        let columns = ProjectionMask::roots(
            self.metadata.parquet_schema(),
            group.columns.iter().copied(),
        );
        ParquetRecordBatchReaderBuilder::new_with_metadata(reader, self.metadata.clone())
            .with_row_groups(vec![group.index])
            .with_projection(columns)
            .with_batch_size(group.batch_rows)
            .build()
            .map_err(|error| unreadable(&self.file, error))
    }

    fn parts(self: Arc<Self>, group: Group) -> Block {
        let mut decoder = None;
        let mut rows = group.rows.clone();
        Box::new(std::iter::from_fn(move || {
            if rows.is_empty() {
                return None;
            }
            let decode = || self.next_part(&mut decoder, &group, rows.start);
            // The decoder asserts some of what it reads, and repeats an error for ever.
            let part = catch_unwind(AssertUnwindSafe(decode))
                .unwrap_or_else(|_| Err(unreadable(&self.file, "it is damaged")));
            rows.start = part
                .as_ref()
                .map_or(rows.end, |part| rows.start + part[0].len() as u64);
            Some(part)
        }))
    }

    fn next_part(
        &self,
        decoder: &mut Option<ParquetRecordBatchReader>,
        group: &Group,
        row: u64,
    ) -> Result<Part> {
        let decoder = match (decoder, &self.memory) {
            (Some(decoder), _) => decoder,
            (unset, Some(memory)) => unset.insert(self.decoder(memory.clone(), group)?),
            (unset, None) => unset.insert(self.decoder(reopen(&self.file)?, group)?),
        };
        let batch = decoder
            .next()
            .ok_or_else(|| unreadable(&self.file, "it has fewer rows than it declares"))?;
        let batch = batch.map_err(|error| unreadable(&self.file, error))?;
        let column = |(array, field): (_, &FieldRef)| match Column::from_arrow(array) {
            Ok(column) => Ok(column.on_rows(Rows::From(row))),
            Err(error) => Err(self
                .file
                .error(format!("{}: {error}", excerpt(field.name())))),
        };
        batch
            .columns()
            .iter()
            .zip(batch.schema_ref().fields())
            .map(column)
            .collect()
    }
}

struct Groups {
    source: Arc<Source>,
    next: usize,
    row: u64,
    large: Option<Block>,
}

impl Reader for Groups {
    fn next_block(&mut self, columns: &[usize]) -> Result<Option<Block>> {
        if let Some(part) = self.large.as_mut().and_then(Iterator::next) {
            return Ok(Some(Box::new(std::iter::once(Ok(part?)))));
        }
        let source = Arc::clone(&self.source);
        let Some(metadata) = source.metadata.metadata().row_groups().get(self.next) else {
            return Ok(None);
        };
        let schema = source.metadata.parquet_schema();
        let wanted = (0..schema.num_columns())
            .filter(|&leaf| columns.contains(&schema.get_column_root_idx(leaf)));
        let bytes = wanted.fold(1i64, |sum, leaf| {
            sum.saturating_add(metadata.column(leaf).uncompressed_size().max(0))
        });
        let rows = metadata.num_rows().max(0);
        let group = Group {
            index: self.next,
            columns: columns.to_vec(),
            rows: self.row..self.row.saturating_add(rows as u64),
            batch_rows: (rows.saturating_mul(BATCH_BYTES) / bytes).clamp(1, BATCH_ROWS) as usize,
        };
        self.next += 1;
        self.row = group.rows.end;
        if source.memory.is_none() {
            source
                .file
                .consume(metadata.compressed_size().max(0) as u64);
        }
        if rows > LARGE_GROUP_ROWS || bytes > LARGE_GROUP_BYTES {
            self.large = Some(source.parts(group));
            return Ok(Some(Box::new(std::iter::empty())));
        }
        Ok(Some(source.parts(group)))
    }
}
