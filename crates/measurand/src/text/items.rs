//! Each segment's scores, details and alignments, a row for each system.

use measurand_metrics::text::{Aligned, Detail, Workspace};
use serde_json::{Value, json};

use super::examples::Scored;
use super::panel::Panel;
use crate::{Cell, Result, Rows, Run};

pub(super) struct Items<'a> {
    rows: &'a Rows,
    panel: &'a Panel,
    systems: Vec<String>,
    work: Workspace,
    has_columns: bool,
}

/// A column's name, as a metric's and what of it, and its cell.
type Field<'a> = (&'static str, Option<&'static str>, Cell<'a>);

impl<'a> Items<'a> {
    /// The writer, if the run asks for items.
    pub(super) fn new(panel: &'a Panel, systems: &[String], run: &'a Run) -> Result<Option<Self>> {
        let writer = |rows| {
            Ok(Self {
                rows,
                panel,
                systems: run.system_names(systems)?,
                work: Workspace::new(&run.progress),
                has_columns: false,
            })
        };
        run.items.as_ref().map(writer).transpose()
    }

    pub(super) fn write(
        &mut self,
        segment: &Scored,
        group: Option<&str>,
        best_references: &[usize],
    ) -> Result<()> {
        for (system, row) in segment.rows.chunks_exact(self.panel.width).enumerate() {
            let scores = self.scores(segment, system, row)?;
            let mut fields = vec![("item", None, Cell::Count(segment.number))];
            fields.extend(segment.id.map(|id| ("id", None, Cell::Text(id))));
            fields.extend(group.map(|group| ("group", None, Cell::Text(group))));
            fields.push(("system", None, Cell::Text(&self.systems[system])));
            fields.extend(scores);
            if let Some(&best) = best_references.get(system) {
                let reference = segment.batch.references(segment.index)[best];
                fields.push(("bertscore", Some("reference"), Cell::Text(reference)));
            }
            if !std::mem::replace(&mut self.has_columns, true) {
                let name = |(name, part, _): &Field| {
                    part.map_or(name.to_string(), |part| format!("{name}_{part}"))
                };
                self.rows
                    .begin(&fields.iter().map(name).collect::<Vec<_>>())?;
            }
            self.rows.push(
                &fields
                    .into_iter()
                    .map(|(.., cell)| cell)
                    .collect::<Vec<_>>(),
            )?;
        }
        Ok(())
    }

    /// Every score first, so that a reader finds them together, and then what they are made of.
    fn scores(
        &mut self,
        segment: &Scored,
        system: usize,
        row: &[f64],
    ) -> Result<Vec<Field<'static>>> {
        let normalize = |text: &&str| self.panel.normalization.apply(text);
        let references: Vec<String> = segment
            .batch
            .references(segment.index)
            .iter()
            .map(normalize)
            .collect();
        let references: Vec<&str> = references.iter().map(String::as_str).collect();
        let hypothesis = normalize(&segment.batch.hypotheses(segment.index)[system]);

        let (mut scores, mut details) = (Vec::new(), Vec::new());
        for member in &self.panel.members {
            let (formula, row) = (member.formula(), member.part(row));
            for (output, definition) in member.outputs() {
                scores.push((
                    definition.name,
                    None,
                    Cell::Number(formula.segment_score(output, row)),
                ));
                let parts = formula.details(output, row).into_iter();
                details.extend(
                    parts.map(|(part, detail)| (definition.name, Some(part), cell(detail))),
                );
            }
            if let Some(metric) = member.lexical()
                && let Some(runs) = metric.align(&references, &hypothesis, &mut self.work)?
            {
                details.push((
                    member.name,
                    Some("alignment"),
                    Cell::Json(runs.iter().map(run).collect()),
                ));
            }
        }
        scores.append(&mut details);
        Ok(scores)
    }
}

fn cell(detail: Detail) -> Cell<'static> {
    match detail {
        Detail::Count(count) => Cell::Count(count),
        Detail::Number(number) => Cell::Number(number),
        Detail::List(_) => Cell::Json(json!(detail)),
    }
}

fn run(run: &Aligned) -> Value {
    json!([<&str>::from(run.edit), run.reference, run.hypothesis])
}
