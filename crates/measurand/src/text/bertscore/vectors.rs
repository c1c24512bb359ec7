//! BERTScore of embeddings that the user has computed, with the usual intervals and tests.

use measurand_metrics::text::BertScore;
use measurand_models::bertscore::{TokenVectors, score_vectors};
use rayon::prelude::*;

use crate::keys::Keys;
use crate::ledger::{Entry, Ledger};
use crate::report::Task;
use crate::text::neural::Measure;
use crate::text::panel::{Described, Panel};
use crate::{Cell, Error, Report, Result, Run};

/// The token vectors of references and of each system's predictions, an entry a segment.
#[derive(Clone, Debug, Default)]
pub struct EmbeddedSegments<'a> {
    /// Each segment's references, at least one.
    pub references: Vec<Vec<TokenVectors<'a>>>,
    /// Each system's name and predictions.
    pub systems: Vec<(String, Vec<TokenVectors<'a>>)>,
    /// Ids, groups and clusters.
    pub keys: Keys<'a>,
}

/// The BERTScore report of texts that are given as embeddings, with no model.
///
/// ```
/// use measurand::Run;
/// use measurand::text::{EmbeddedSegments, TokenVectors, bertscore_of_embeddings};
///
/// let text = |values| TokenVectors { values, width: 2, weights: None };
/// let segments = EmbeddedSegments {
///     references: vec![vec![text(&[1.0, 0.0, 0.0, 1.0])]],
///     systems: vec![("mine".into(), vec![text(&[3.0, 0.0])])],
///     ..Default::default()
/// };
/// // The one predicted token matches the first of two reference tokens: P = 1, R = 1/2.
/// let report = bertscore_of_embeddings(&segments, &Run::without_intervals())?;
/// assert!((report.value("bertscore")? - 2.0 / 3.0).abs() < 1e-6);
/// # Ok::<(), measurand::Error>(())
/// ```
pub fn bertscore_of_embeddings(segments: &EmbeddedSegments, run: &Run) -> Result<Report> {
    segments.check()?;
    let names: Vec<String> = segments
        .systems
        .iter()
        .map(|(name, _)| name.clone())
        .collect();
    let shown = run.system_names(&names)?;
    let measures: Vec<_> = run.install(|| {
        let rows = (0..segments.references.len()).into_par_iter();
        Ok(rows.map(|row| segments.measure(row, run)).collect())
    })?;

    let panel = Panel::of_bertscore("model:embeddings");
    let mut ledger = Ledger::new(names, panel.width);
    for (row, measures) in measures.into_iter().enumerate() {
        let (measures, label) = (measures?, segments.keys.label(row)?);
        let statistics: Vec<f64> = measures
            .iter()
            .flat_map(|measure| BertScore::row(measure.scores))
            .collect();
        let (group, cluster) = (label.group.as_deref(), label.cluster.as_deref());
        ledger.push(
            &statistics,
            Entry {
                items: 1,
                group,
                cluster,
            },
        );
        for (system, measure) in shown.iter().zip(&measures) {
            write_item(row, label.id.as_deref(), system, measure, run)?;
        }
    }
    let formulas = Described {
        panel: &panel,
        references: segments.references_each(),
        independent: None,
    };
    let (systems, comparisons) = ledger.score(&formulas, run)?;
    Report::new(Task::Text, "segment", systems, comparisons, run)
}

impl EmbeddedSegments<'_> {
    fn check(&self) -> Result<()> {
        let count = self.references.len();
        if count == 0 || self.systems.is_empty() {
            return Err(Error::input("there are no segments to score"));
        }
        let systems = self
            .systems
            .iter()
            .map(|(name, texts)| (name.as_str(), texts.len()));
        let keys = self
            .keys
            .columns()
            .map(|column| ("a column of keys", column.len()));
        match systems.chain(keys).find(|&(_, length)| length != count) {
            Some((name, length)) => Err(Error::input(format!(
                "{name} has {length} segments, and the references have {count}"
            ))),
            None => Ok(()),
        }
    }

    fn measure(&self, row: usize, run: &Run) -> Result<Vec<Measure>> {
        let measure = |(name, texts): &(String, Vec<TokenVectors>)| {
            run.progress.check()?;
            let best = score_vectors(&texts[row], &self.references[row], &run.progress);
            let place = || format!("segment {} of {name}", row + 1);
            best.map(Measure::from)
                .map_err(|error| Error::from(error).context(place()))
        };
        self.systems.iter().map(measure).collect()
    }

    /// The signature's `nrefs`.
    fn references_each(&self) -> String {
        let count = self.references[0].len();
        match self
            .references
            .iter()
            .all(|references| references.len() == count)
        {
            true => count.to_string(),
            false => "var".into(),
        }
    }
}

fn write_item(
    row: usize,
    id: Option<&str>,
    system: &str,
    measure: &Measure,
    run: &Run,
) -> Result<()> {
    let Some(items) = &run.items else {
        return Ok(());
    };
    let [precision, recall, f1] = measure.scores.map(Cell::Number);
    let mut fields = vec![("item", Cell::Count(row as u64 + 1))];
    fields.extend(id.map(|id| ("id", Cell::Text(id))));
    fields.extend([
        ("system", Cell::Text(system)),
        ("bertscore", f1),
        ("bertscore_precision", precision),
        ("bertscore_recall", recall),
        (
            "bertscore_reference_number",
            Cell::Count(measure.reference as u64 + 1),
        ),
    ]);
    let (columns, cells): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    items.begin(&columns)?;
    items.push(&cells)
}
