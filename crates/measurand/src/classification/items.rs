//! `--items`: each row's truth, and what each system made of it.

use measurand_metrics::classification::summary::{Answer, Statistic, item_f1};
use serde_json::Value;

use super::count::cells::{GROUP, PREDICTED, TRUTH};
use super::count::{Block, MISSING};
use super::report::Settled;
use super::score::{Cutoff, Decided};
use crate::{Cell, Error, Result, Rows, Run};

/// A column's name and its cells for one block.
type Named<'a> = (&'static str, Vec<Cell<'a>>);

/// Writes a row for each scored item and system.
pub(super) fn write(settled: &Settled, systems: &[String], to: &Rows, run: &Run) -> Result<()> {
    let blocks = settled
        .scoring
        .as_ref()
        .map_or(&settled.counted.blocks[..], |scoring| &scoring.blocks);
    if blocks.is_empty() || blocks.iter().any(|block| block.items.len() != block.len()) {
        return Err(Error::input(
            "--items must be asked for when the rows are read",
        ));
    }
    for block in blocks {
        run.progress.check()?;
        let shared = settled.shared_columns(block);
        let of_system = |(system, name): (usize, &String)| {
            let named = (
                "system",
                vec![Cell::Json(name.as_str().into()); block.len()],
            );
            [named]
                .into_iter()
                .chain(settled.answer_columns(block, system))
                .chain(settled.score_columns(block, system))
                .collect()
        };
        let own: Vec<Vec<Named>> = systems.iter().enumerate().map(of_system).collect();
        to.begin(
            &shared
                .iter()
                .chain(&own[0])
                .map(|column| column.0)
                .collect::<Vec<_>>(),
        )?;
        for row in 0..block.len() {
            for own in &own {
                to.push(
                    &shared
                        .iter()
                        .chain(own)
                        .map(|column| column.1[row].clone())
                        .collect::<Vec<_>>(),
                )?;
            }
        }
    }
    Ok(())
}

impl Settled<'_> {
    fn keys<'b>(&'b self, block: &'b Block) -> impl Iterator<Item = &'b [u32]> {
        block.cells.iter().map(|&cell| self.counted.cells.key(cell))
    }

    fn shared_columns<'b>(&'b self, block: &'b Block) -> Vec<Named<'b>> {
        let mut columns = vec![(
            "item",
            block.items.iter().map(|item| Cell::Count(item.0)).collect(),
        )];
        if block.items.iter().any(|item| item.1.is_some()) {
            columns.push((
                "id",
                block
                    .items
                    .iter()
                    .map(|item| Cell::Text(item.1.as_deref().unwrap_or_default()))
                    .collect(),
            ));
        }
        if self.counted.shape.has_groups {
            columns.push((
                "group",
                self.keys(block)
                    .map(|key| Cell::Text(&self.counted.names.groups[key[GROUP] as usize]))
                    .collect(),
            ));
        }
        columns.push((
            "truth",
            self.keys(block)
                .map(|key| self.written(key[TRUTH]))
                .collect(),
        ));
        columns
    }

    fn class(&self, class: u32) -> Cell<'_> {
        Cell::Text(&self.decisions.classes.names[class as usize])
    }

    fn set(&self, classes: &[u32]) -> Cell<'_> {
        Cell::Json(
            classes
                .iter()
                .map(|&class| self.decisions.classes.names[class as usize].as_str())
                .collect(),
        )
    }

    /// An answer that was counted.
    fn written(&self, code: u32) -> Cell<'_> {
        let (classes, names) = (self.decisions.classes, &self.counted.names);
        match classes.scheme.answer {
            _ if code == MISSING => Cell::Json(Value::Null),
            Answer::Label => self.class(classes.of_label[code as usize]),
            Answer::Labels => self.set(self.decisions.set(code)),
            Answer::Spans => Cell::Json(
                names.lists[code as usize]
                    .iter()
                    .map(|&tag| names.labels[tag as usize].as_str())
                    .collect(),
            ),
        }
    }

    fn answer_columns<'b>(&'b self, block: &'b Block, system: usize) -> Vec<Named<'b>> {
        let classes = self.decisions.classes;
        let class = |code: u32| classes.of_label[code as usize];
        let judged: Vec<(Cell, bool, f64)> = match (&self.scoring, self.cutoffs.get(system)) {
            (_, Some(Cutoff::Unknown(_))) => Vec::new(),
            (Some(scoring), Some(&cutoff)) => match scoring.decide_block(block, system, cutoff) {
                Decided::Classes(called) => self
                    .keys(block)
                    .zip(called)
                    .map(|(key, called)| (self.class(called), class(key[TRUTH]) == called, 0.0))
                    .collect(),
                Decided::Sets(called) => self
                    .keys(block)
                    .zip(called)
                    .map(|(key, called)| self.judge_set(self.decisions.set(key[TRUTH]), &called))
                    .collect(),
            },
            _ => self
                .keys(block)
                .map(|key| self.judge(key[TRUTH], key[PREDICTED + system]))
                .collect(),
        };
        let column = |cell: fn(&(Cell<'b>, bool, f64)) -> Cell<'b>| {
            (0..block.len())
                .map(|row| judged.get(row).map_or(Cell::Json(Value::Null), cell))
                .collect()
        };
        let mut columns = vec![
            ("predicted", column(|row| row.0.clone())),
            ("correct", column(|row| Cell::Count(row.1.into()))),
        ];
        if classes.scheme.answer != Answer::Label {
            columns.push(("f1", column(|row| Cell::Number(row.2))));
        }
        columns
    }

    /// A counted prediction, whether it is right, and its own F1.
    fn judge(&self, truth: u32, predicted: u32) -> (Cell<'_>, bool, f64) {
        let classes = self.decisions.classes;
        if classes.scheme.answer == Answer::Label {
            return (
                self.written(predicted),
                classes.of_label[truth as usize] == classes.of_label[predicted as usize],
                0.0,
            );
        }
        let (mut shared, mut missed, mut extra) = (0, 0, 0);
        self.decisions
            .statistics(truth, predicted, |statistic, _| match statistic {
                Statistic::TruePositives(_) => shared += 1,
                Statistic::FalseNegatives(_) => missed += 1,
                Statistic::FalsePositives(_) => extra += 1,
                _ => {}
            });
        let f1 = if predicted == MISSING {
            0.0
        } else {
            item_f1(shared, shared + missed, shared + extra)
        };
        (
            self.written(predicted),
            self.decisions.is_right(truth, predicted),
            f1,
        )
    }

    fn judge_set(&self, truth: &[u32], called: &[u32]) -> (Cell<'_>, bool, f64) {
        let shared = called.iter().filter(|class| truth.contains(class)).count();
        (
            self.set(called),
            truth == called,
            item_f1(shared, truth.len(), called.len()),
        )
    }

    fn score_columns<'b>(&'b self, block: &'b Block, system: usize) -> Vec<Named<'b>> {
        let Some(scoring) = self
            .scoring
            .as_ref()
            .filter(|_| self.decisions.classes.scheme.answer == Answer::Label)
        else {
            return Vec::new();
        };
        let forecasts = scoring.forecasts(block, system);
        let loss = |loss: f64| {
            Cell::Number(if scoring.are_probabilities[system] {
                loss
            } else {
                f64::NAN
            })
        };
        vec![
            (
                "score",
                forecasts
                    .iter()
                    .map(|forecast| Cell::Number(forecast.stated))
                    .collect(),
            ),
            (
                "log_loss",
                forecasts
                    .iter()
                    .map(|forecast| loss(forecast.log_loss))
                    .collect(),
            ),
            (
                "brier",
                forecasts
                    .iter()
                    .map(|forecast| loss(forecast.brier))
                    .collect(),
            ),
        ]
    }
}
