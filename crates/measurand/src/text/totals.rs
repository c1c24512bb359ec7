//! Everything that adds up over segments, and the loop that feeds it.

use serde::{Deserialize, Serialize};

use super::examples::{Examples, Scored};
use super::items::Items;
use super::neural::Neural;
use super::notes::Observations;
use super::panel::{Measures, Panel};
use super::segments::{Decoded, Segments};
use crate::keys::Label;
use crate::ledger::{Entry, Ledger};
use crate::{Error, Result, Run};

/// The most statistics that are measured at once, few enough to stay in the cache.
const STATISTICS_AT_ONCE: usize = 1 << 15;
/// The fewest segments that are, so that every thread has work.
const FEWEST_AT_ONCE: usize = 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Totals {
    pub ledger: Ledger,
    pub seen: Observations,
    pub examples: Examples,
    pub grouped: bool,
    pub clustered: bool,
}

/// Segments whose statistics are not yet in the totals.
struct Measured<'a> {
    decoded: Decoded<'a>,
    measures: Measures,
    seen: Observations,
}

/// The metrics at work in one run.
pub(super) struct Scoring<'a> {
    pub panel: &'a Panel,
    pub neural: &'a Neural,
    pub run: &'a Run,
}

impl Scoring<'_> {
    /// How many segments of this many systems are measured at once.
    pub(super) fn slice_length(&self, systems: usize) -> usize {
        (STATISTICS_AT_ONCE / (self.panel.width * systems))
            .clamp(FEWEST_AT_ONCE, 4 * FEWEST_AT_ONCE)
    }

    fn measure<'s>(&self, segments: Segments<'s>) -> Result<Measured<'s>> {
        let decoded = Decoded::new(segments)?;
        let batch = decoded.batch(self.panel.empty_list())?;
        let measures = self
            .panel
            .measure(&batch, &decoded.segments, self.neural, self.run)?;
        let seen = Observations::of(&batch);
        Ok(Measured {
            decoded,
            measures,
            seen,
        })
    }
}

impl Totals {
    /// Nothing yet, for segments with the systems and keys of `segments`.
    pub(super) fn new(segments: &Segments, panel: &Panel) -> Self {
        Self {
            ledger: Ledger::new(segments.names(), panel.width),
            seen: Observations::new(segments.systems.len()),
            examples: Examples::default(),
            grouped: !segments.keys.by.is_empty(),
            clustered: segments.keys.cluster.is_some(),
        }
    }

    /// Refuses segments with other systems or keys than the earlier ones.
    pub(super) fn check_fits(&self, segments: &Segments) -> Result<()> {
        let (earlier, names) = (
            self.ledger.systems(),
            segments.systems.iter().map(|(name, _)| name),
        );
        if !names.eq(earlier) {
            let names = segments.names();
            return Err(Error::input(format!(
                "the systems are {names:?}, and before they were {earlier:?}"
            )));
        }
        self.check_keys(
            !segments.keys.by.is_empty(),
            segments.keys.cluster.is_some(),
        )
    }

    fn check_keys(&self, grouped: bool, clustered: bool) -> Result<()> {
        match [
            ("--by", self.grouped != grouped),
            ("--cluster", self.clustered != clustered),
        ] {
            [(flag, true), _] | [_, (flag, true)] => Err(Error::input(format!(
                "only some of the segments are scored with {flag}"
            ))),
            _ => Ok(()),
        }
    }

    /// Scores one batch. An error in it leaves the totals as they were.
    pub(super) fn add(&mut self, segments: Segments, scoring: &Scoring) -> Result<()> {
        self.record(scoring.measure(segments)?, scoring)
    }

    /// Scores a stream of batches. While all threads measure one, one of them first records the
    /// batch before and reads the next.
    pub(super) fn add_all<'s>(
        &mut self,
        mut batches: impl Iterator<Item = Result<Segments<'s>>> + Send,
        scoring: &Scoring,
    ) -> Result<()> {
        scoring.run.install(|| {
            let (mut measured, mut next) = (None, batches.next());
            while let Some(segments) = next {
                let (advanced, current) = rayon::join(
                    || {
                        let recorded = measured.map_or(Ok(()), |done| self.record(done, scoring));
                        recorded.map(|()| batches.next())
                    },
                    || scoring.measure(segments?),
                );
                (next, measured) = (advanced?, Some(current?));
            }
            measured.map_or(Ok(()), |done| self.record(done, scoring))
        })
    }

    fn record(&mut self, measured: Measured, Scoring { panel, run, .. }: &Scoring) -> Result<()> {
        let Measured {
            decoded,
            measures,
            seen,
        } = measured;
        let keys = Some(&decoded.segments.keys).filter(|keys| keys.columns().next().is_some());
        let mut items = Items::new(panel, self.ledger.systems(), run)?;
        let batch = (run.exhibits || items.is_some())
            .then(|| decoded.batch(panel.empty_list()))
            .transpose()?;
        self.seen.merge(&seen);
        for (index, rows) in measures
            .rows
            .chunks_exact(panel.width * self.ledger.systems().len())
            .enumerate()
        {
            let label = keys.map_or_else(|| Ok(Label::default()), |keys| keys.label(index))?;
            let (group, cluster) = (label.group.as_deref(), label.cluster.as_deref());
            self.ledger.push(
                rows,
                Entry {
                    items: 1,
                    group,
                    cluster,
                },
            );
            let Some(batch) = &batch else { continue };
            let (number, id) = (self.ledger.items(), label.id.as_deref());
            let segment = Scored {
                batch,
                index,
                number,
                id,
                rows,
            };
            if run.exhibits {
                self.examples.offer(&segment, panel);
            }
            if let Some(items) = &mut items {
                let systems = self.ledger.systems().len();
                let best_references = measures.best_references.chunks(systems).nth(index);
                items.write(&segment, group, best_references.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    /// Adds a later shard's totals, which have the same settings.
    pub(super) fn merge(&mut self, later: Self) -> Result<()> {
        self.check_keys(later.grouped, later.clustered)?;
        let earlier = self.ledger.items();
        self.ledger.merge(&later.ledger)?;
        self.seen.merge(&later.seen);
        self.examples.merge(later.examples, earlier);
        Ok(())
    }

    pub(super) fn is_valid(&self, panel: &Panel) -> bool {
        let systems = self.ledger.systems().len();
        self.ledger.is_valid(panel.width)
            && self.seen.is_valid(systems)
            && self.examples.is_valid(systems)
    }
}
