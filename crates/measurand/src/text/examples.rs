//! The segments that the HTML page shows: the worst, and those on which systems differ most.

use measurand_metrics::text::Batch;
use serde::{Deserialize, Serialize};

use super::panel::Panel;
use crate::definition::Better;
use crate::report::exhibits::{Exhibits, Segment, Top, excerpt};

/// The most references that an example shows.
const REFERENCES: usize = 4;
/// The bytes of about ten words. One word sways the score of a shorter segment, so it counts for less.
const SENTENCE: usize = 60;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Example {
    /// Its number from 1.
    number: u64,
    id: Option<String>,
    references: Vec<String>,
    hypotheses: Vec<String>,
    /// Each system's score by the first metric.
    scores: Vec<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Examples {
    worst: Top<Example>,
    differing: Top<Example>,
}

/// One segment of a batch, with its statistics.
pub(super) struct Scored<'a> {
    pub batch: &'a Batch<'a>,
    pub index: usize,
    /// Its number among all segments, from 1.
    pub number: u64,
    pub id: Option<&'a str>,
    /// Each system's row in turn.
    pub rows: &'a [f64],
}

impl Examples {
    pub(super) fn offer(&mut self, segment: &Scored, panel: &Panel) {
        let member = &panel.members[0];
        let formula = member.formula();
        let scores = || {
            segment
                .rows
                .chunks_exact(panel.width)
                .map(|row| formula.segment_score(0, member.part(row)))
        };
        let definition = &formula.definitions()[0];
        let best = match definition.better {
            Better::Lower => definition.range.0,
            _ => definition.range.1,
        };
        let (mut loss, mut least, mut most) = (0.0, f64::INFINITY, f64::NEG_INFINITY);
        for score in scores() {
            loss += (score - best).abs();
            (least, most) = (least.min(score), most.max(score));
        }
        let references = segment.batch.references(segment.index);
        let hypotheses = segment.batch.hypotheses(segment.index);
        let longest = references
            .iter()
            .chain(hypotheses)
            .map(|text| text.len())
            .max();
        let weight = longest.unwrap_or(0).min(SENTENCE) as f64;
        let excerpts = |texts: &[&str], most: usize| {
            texts.iter().take(most).map(|text| excerpt(text)).collect()
        };
        let example = || Example {
            number: segment.number,
            id: segment.id.map(excerpt),
            references: excerpts(references, REFERENCES),
            hypotheses: excerpts(hypotheses, usize::MAX),
            scores: scores().collect(),
        };
        for (list, size) in [(&mut self.worst, loss), (&mut self.differing, most - least)] {
            if size > 0.0 {
                list.offer(weight * size, example);
            }
        }
    }

    /// Takes in the examples of a shard that follows `earlier` segments.
    pub(super) fn merge(&mut self, mut later: Self, earlier: u64) {
        for example in later.worst.values_mut().chain(later.differing.values_mut()) {
            example.number = example.number.saturating_add(earlier);
        }
        self.worst.merge(later.worst);
        self.differing.merge(later.differing);
    }

    pub(super) fn is_valid(&self, systems: usize) -> bool {
        self.worst
            .values()
            .chain(self.differing.values())
            .all(|example| {
                !example.references.is_empty()
                    && example.hypotheses.len() == systems
                    && example.scores.len() == systems
            })
    }

    pub(super) fn exhibits(&self, panel: &Panel) -> Exhibits {
        let segment = |example: &Example| Segment {
            name: example
                .id
                .clone()
                .unwrap_or_else(|| example.number.to_string()),
            metric: panel.members[0].formula().definitions()[0].name.to_owned(),
            references: example.references.clone(),
            hypotheses: example.hypotheses.clone(),
            scores: example.scores.clone(),
            ..Segment::default()
        };
        Exhibits {
            worst: self.worst.values().map(segment).collect(),
            differing: self.differing.values().map(segment).collect(),
            ..Exhibits::default()
        }
    }
}
