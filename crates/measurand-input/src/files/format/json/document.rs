//! The records of a JSON document, in each of the shapes that tables are saved in.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::record::describe;
use crate::column::list::to_json;
use crate::files::bytes::FileInfo;
use crate::files::role::Wanted;
use crate::{Error, Result, Texts, excerpt};

type Object = Map<String, Value>;

/// Each record's JSON.
pub(super) fn records(
    mut json: String,
    file: &FileInfo,
    wanted: &Wanted,
) -> Result<Texts<'static>> {
    let invalid = |error: serde_json::Error, json: &str| {
        Error::at_line(&file.name, error.line() as u64, describe(&error, json))
    };
    if serde_json::from_str::<IgnoredAny>(&json).is_err() {
        json = to_json(&json);
        serde_json::from_str::<IgnoredAny>(&json).map_err(|error| invalid(error, &json))?;
    }
    if !json.trim_start().starts_with('[') {
        let records = match serde_json::from_str(&json).map_err(|error| invalid(error, &json))? {
            Value::Object(object) => reshape(without_metadata(object, file, wanted)?, wanted),
            value => vec![value],
        };
        json = Value::from(records).to_string();
    }
    Ok(Texts::within(Arc::new(json), |json| {
        let records: Vec<&RawValue> = serde_json::from_str(json).expect("a valid JSON array");
        records.into_iter().map(RawValue::get).collect()
    }))
}

/// An object with arrays under two known names is columns, and members of other lengths are not.
fn without_metadata(mut object: Object, file: &FileInfo, wanted: &Wanted) -> Result<Object> {
    let length = |value: &Value| value.as_array().map(Vec::len);
    let known = object.iter().filter(|(name, _)| wanted.is_known(name));
    let lengths = known.map(|(name, value)| Some((name, length(value)?)));
    let lengths: Vec<_> = lengths.collect::<Option<_>>().unwrap_or_default();
    if let [(first, rows), _, ..] = lengths[..] {
        if let Some((other, count)) = lengths.iter().find(|column| column.1 != rows) {
            let (first, other) = (excerpt(first), excerpt(other));
            return Err(file.error(format!(
                "{first} has {rows} values, but {other} has {count}"
            )));
        }
        object.retain(|_, value| length(value) == Some(rows));
    }
    Ok(object)
}

fn reshape(mut object: Object, wanted: &Wanted) -> Vec<Value> {
    let has_known = object.keys().any(|key| wanted.is_known(key));
    let columns = || has_known.then(|| from_columns(&object)).flatten();
    if let Some(records) = from_split(&object).or_else(columns) {
        return records;
    }
    if object.keys().any(|key| wanted.is_named(key)) {
        return vec![object.into()];
    }
    let is_records = |items: &&mut Vec<Value>| items.first().is_some_and(Value::is_object);
    let mut tables = object
        .values_mut()
        .filter_map(Value::as_array_mut)
        .filter(is_records);
    if let (Some(records), None) = (tables.next(), tables.next()) {
        return std::mem::take(records);
    }
    if has_known {
        return vec![object.into()];
    }
    // Records or answers under their ids, as SQuAD's predictions are.
    let record = |(id, value): (String, Value)| match value {
        Value::Object(mut record) => {
            record.entry("id").or_insert(id.into());
            record.into()
        }
        value => json!({ "id": id, "value": value }),
    };
    object.into_iter().map(record).collect()
}

/// `{"truth": [..], "pred": [..]}`, or pandas' default, `{"truth": {"0": ..}, "pred": {"0": ..}}`.
fn from_columns(object: &Object) -> Option<Vec<Value>> {
    let first = object.values().next()?;
    let row = |cell: &dyn Fn(&Value) -> Option<&Value>| {
        let members = object
            .iter()
            .map(|(name, column)| Some((name.clone(), cell(column)?.clone())));
        members.collect::<Option<Object>>().map(Value::from)
    };
    let length = |column: &Value| {
        column
            .as_array()
            .map(Vec::len)
            .or(column.as_object().map(Map::len))
    };
    if object
        .values()
        .any(|column| length(column) != length(first))
    {
        return None;
    }
    match first {
        Value::Array(cells) if object.len() > 1 => (0..cells.len())
            .map(|at| row(&|column| column.get(at)))
            .collect(),
        Value::Object(cells) if cells.keys().all(|key| key.parse::<u64>().is_ok()) => cells
            .keys()
            .map(|key| row(&|column| column.get(key)))
            .collect(),
        _ => None,
    }
}

/// pandas' `{"columns": [..], "data": [[..], ..]}`.
fn from_split(object: &Object) -> Option<Vec<Value>> {
    let name = |name: &Value| {
        name.as_str()
            .map_or_else(|| name.to_string(), str::to_owned)
    };
    let names: Vec<_> = object
        .get("columns")?
        .as_array()?
        .iter()
        .map(name)
        .collect();
    let record = |row: &Value| {
        Some(
            names
                .iter()
                .cloned()
                .zip(row.as_array()?.iter().cloned())
                .collect(),
        )
    };
    object.get("data")?.as_array()?.iter().map(record).collect()
}
