//! Columns over Arrow arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::{as_date, as_datetime};
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait, StructArray};
use arrow_schema::{DataType, TimeUnit};

use super::{Buffer, Column, TextBuilder, Texts, Values};
use crate::{Error, Result};

impl Column<'static> {
    /// A column that shares the array's numbers and text. Structs become JSON, and dates text.
    pub fn from_arrow(array: &ArrayRef) -> Result<Self> {
        let column = Self::new(values(array)?);
        Ok(match array.logical_nulls() {
            Some(valid) if valid.null_count() > 0 => {
                column.with_nulls(valid.iter().map(|valid| !valid).collect::<Vec<_>>())
            }
            _ => column,
        })
    }
}

fn values(array: &ArrayRef) -> Result<Values<'static>> {
    Ok(match array.data_type() {
        DataType::Null => Buffer::from(vec![false; array.len()]).into(),
        DataType::Boolean => Values::Bool(Vec::from_iter(array.as_boolean().values()).into()),
        DataType::Int8 => shared::<Int8Type>(array).into(),
        DataType::Int16 => shared::<Int16Type>(array).into(),
        DataType::Int32 => shared::<Int32Type>(array).into(),
        DataType::Int64 => shared::<Int64Type>(array).into(),
        DataType::UInt8 => shared::<UInt8Type>(array).into(),
        DataType::UInt16 => shared::<UInt16Type>(array).into(),
        DataType::UInt32 => shared::<UInt32Type>(array).into(),
        DataType::UInt64 => shared::<UInt64Type>(array).into(),
        DataType::Float32 => shared::<Float32Type>(array).into(),
        DataType::Float64 => shared::<Float64Type>(array).into(),
        DataType::Float16 => {
            let halves = shared::<Float16Type>(array);
            Values::F32(Vec::from_iter(halves.iter().map(|x| x.to_f32())).into())
        }
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
            Values::Text(Texts::within(Arc::new(Arc::clone(array)), strings))
        }
        DataType::Dictionary(..) => dictionary(array)?,
        DataType::List(_) => list::<i32>(array)?,
        DataType::LargeList(_) => list::<i64>(array)?,
        DataType::FixedSizeList(_, width) => {
            let items = Column::from_arrow(array.as_fixed_size_list().values())?;
            Column::lists(items, vec![*width as usize; array.len()]).values
        }
        DataType::Struct(_) => objects(array.as_struct())?,
        _ => spelled(array)?.values,
    })
}

fn shared<T: ArrowPrimitiveType>(array: &ArrayRef) -> Buffer<'static, T::Native> {
    Buffer::shared(array.as_primitive::<T>().values().clone())
}

fn strings(array: &ArrayRef) -> Vec<&str> {
    let or_empty = Option::unwrap_or_default;
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().iter().map(or_empty).collect(),
        DataType::LargeUtf8 => array.as_string::<i64>().iter().map(or_empty).collect(),
        _ => array.as_string_view().iter().map(or_empty).collect(),
    }
}

fn dictionary(array: &ArrayRef) -> Result<Values<'static>> {
    let dictionary = array.as_any_dictionary();
    if dictionary.values().is_empty() {
        return Ok(Buffer::from(vec![false; array.len()]).into());
    }
    let codes = dictionary
        .normalized_keys()
        .into_iter()
        .map(|key| key as u32);
    Ok(Values::Dictionary {
        codes: Vec::from_iter(codes).into(),
        entries: Arc::new(Column::from_arrow(dictionary.values())?),
    })
}

fn list<Offset: OffsetSizeTrait>(array: &ArrayRef) -> Result<Values<'static>> {
    let list = array.as_list::<Offset>();
    let lengths: Vec<_> = list.offsets().lengths().collect();
    let items = (list.values()).slice(list.offsets()[0].as_usize(), lengths.iter().sum());
    Ok(Column::lists(Column::from_arrow(&items)?, lengths).values)
}

fn objects(array: &StructArray) -> Result<Values<'static>> {
    let mut fields = Vec::new();
    for (name, field) in array.column_names().into_iter().zip(array.columns()) {
        fields.push((serde_json::json!(name), Column::from_arrow(field)?));
    }
    let mut objects = TextBuilder::default();
    for row in 0..array.len() {
        let member = |(name, field): &(_, Column)| format!("{name}:{}", field.cell(row).to_json());
        let members: Vec<_> = fields.iter().map(member).collect();
        objects.push(Some(&format!("{{{}}}", members.join(","))));
    }
    Ok(objects.finish(Values::Json).values)
}

/// Decimals, dates and bytes, as text.
fn spelled(array: &ArrayRef) -> Result<Column<'static>> {
    fn times<T: ArrowTimestampType>(array: &ArrayRef) -> Column<'static> {
        let text = |&time| Some(as_datetime::<T>(time)?.to_string());
        shared::<T>(array).iter().map(text).collect()
    }
    fn utf8<'a>(cells: impl Iterator<Item = Option<&'a [u8]>>) -> Result<Column<'static>> {
        let cells = cells.map(|cell| cell.map(str::from_utf8).transpose());
        (cells.collect::<Result<_, _>>())
            .map_err(|_| Error::Usage("a column of bytes is not UTF-8 text".to_owned()))
    }
    Ok(match array.data_type() {
        DataType::Binary => utf8(array.as_binary::<i32>().iter())?,
        DataType::LargeBinary => utf8(array.as_binary::<i64>().iter())?,
        DataType::BinaryView => utf8(array.as_binary_view().iter())?,
        DataType::Decimal128(..) => {
            let decimals = array.as_primitive::<Decimal128Type>();
            (0..array.len())
                .map(|row| Some(decimals.value_as_string(row)))
                .collect()
        }
        DataType::Date32 => {
            let text = |&day: &i32| Some(as_date::<Date32Type>(day.into())?.to_string());
            shared::<Date32Type>(array).iter().map(text).collect()
        }
        DataType::Timestamp(TimeUnit::Second, _) => times::<TimestampSecondType>(array),
        DataType::Timestamp(TimeUnit::Millisecond, _) => times::<TimestampMillisecondType>(array),
        DataType::Timestamp(TimeUnit::Microsecond, _) => times::<TimestampMicrosecondType>(array),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => times::<TimestampNanosecondType>(array),
        other => {
            let problem = format!("a column of type {other} is neither text nor numbers");
            return Err(Error::Usage(problem));
        }
    })
}
