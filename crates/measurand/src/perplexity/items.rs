//! Each document's scores, a row for each system.

use serde_json::Value;

use super::document::Origin;
use super::formulas::FORMULAS;
use super::record::Finished;
use super::totals::System;
use crate::{Cell, Result, Rows};

pub(super) fn write(
    rows: &Rows,
    origin: &Origin,
    names: &[String],
    systems: &[System],
    records: &[Finished],
    tokens: bool,
) -> Result<()> {
    let label = &origin.label;
    let any_ngram = systems.iter().any(|system| system.ngram);
    for ((name, system), record) in names.iter().zip(systems).zip(records) {
        let sum = &record.sum;
        let of_text = |count| {
            if sum.textless > 0.0 {
                Cell::Json(Value::Null)
            } else {
                Cell::count(count)
            }
        };
        let mut cells = vec![("item", Cell::Count(origin.number))];
        cells.extend(origin.file.map(|file| ("file", Cell::Text(file))));
        cells.extend(label.id.as_deref().map(|id| ("id", Cell::Text(id))));
        cells.extend(
            label
                .group
                .as_deref()
                .map(|group| ("group", Cell::Text(group))),
        );
        cells.push(("system", Cell::Text(name)));
        for formula in FORMULAS
            .iter()
            .filter(|formula| systems.iter().any(|system| formula.applies_to(system)))
        {
            let value = formula.applies_to(system).then(|| (formula.value)(sum));
            cells.push((formula.name, Cell::Number(value.unwrap_or(f64::NAN))));
        }
        cells.extend([
            ("tokens", Cell::count(sum.scored.tokens)),
            ("words", of_text(sum.words)),
            ("bytes", of_text(sum.bytes)),
            ("log_likelihood", Cell::Number(0.0 - sum.scored.surprisal())),
        ]);
        cells.extend(any_ngram.then(|| ("oov", Cell::count(sum.out_of_vocabulary()))));
        if tokens {
            let (texts, surprisals): (Vec<String>, Vec<f64>) =
                record.tokens.iter().cloned().unzip();
            cells.push(("token_texts", Cell::Json(texts.into())));
            cells.push(("surprisals", Cell::Json(surprisals.into())));
        }
        let (columns, cells): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        rows.begin(&columns)?;
        rows.push(&cells)?;
    }
    Ok(())
}
