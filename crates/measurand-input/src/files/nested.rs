//! Fields inside JSON cells and Parquet structs, by dotted path.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Cell, Column};

/// The keys and indexes that `path` stands for in `sample`, matched in any letter case.
pub(crate) fn resolve(sample: &Value, path: &str) -> Option<Vec<String>> {
    let step = |key: &str, child: &Value| {
        let rest = strip_name(path, key)?;
        let mut steps = if rest.is_empty() {
            Vec::new()
        } else {
            resolve(child, rest)?
        };
        steps.insert(0, key.to_owned());
        Some(steps)
    };
    match sample {
        Value::Object(members) => (members.get(path).map(|_| vec![path.to_owned()]))
            .or_else(|| members.iter().find_map(|(key, child)| step(key, child))),
        Value::Array(items) => {
            let index = path.split('.').next()?;
            // A Parquet schema shows one item for a list of any length.
            step(
                index,
                items.get(index.parse::<usize>().ok()?).or(items.first())?,
            )
        }
        _ => None,
    }
}

/// What follows `name` and a dot at the start of `path`; empty if `path` is `name`.
fn strip_name<'p>(path: &'p str, name: &str) -> Option<&'p str> {
    let (start, rest) = path.split_at_checked(name.len())?;
    let rest = if rest.is_empty() {
        rest
    } else {
        rest.strip_prefix('.')?
    };
    (start.to_lowercase() == name.to_lowercase()).then_some(rest)
}

/// The dotted paths of the members of nested objects, for a list of columns in a message.
pub(crate) fn paths(sample: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for (key, child) in sample.as_object().into_iter().flatten() {
        match paths(child) {
            inner if inner.is_empty() => found.push(key.clone()),
            inner => found.extend(inner.iter().map(|path| format!("{key}.{path}"))),
        }
    }
    found
}

/// The field at `steps` in each cell; null where a cell has none.
pub(crate) fn descend(column: &Column<'_>, steps: &[String]) -> Column<'static> {
    let json = |row| match column.cell(row) {
        Cell::Json(json) => Cow::Borrowed(json),
        cell => Cow::Owned(cell.to_json()),
    };
    let cells: Vec<_> = (0..column.len()).map(json).collect();
    let fields = (cells.iter()).map(|cell| {
        steps
            .iter()
            .try_fold(&**cell, |json, step| child(json, step))
    });
    let mut fields = Column::from_json(
        &fields
            .map(|field| field.unwrap_or("null"))
            .collect::<Vec<_>>(),
    );
    fields.origin = column.origin.clone();
    fields
}

fn child<'j>(json: &'j str, step: &str) -> Option<&'j str> {
    let child: &RawValue = if json.starts_with('[') {
        serde_json::from_str::<Vec<&RawValue>>(json)
            .ok()?
            .get(step.parse::<usize>().ok()?)?
    } else {
        serde_json::from_str::<HashMap<String, &RawValue>>(json)
            .ok()?
            .get(step)?
    };
    Some(child.get())
}
