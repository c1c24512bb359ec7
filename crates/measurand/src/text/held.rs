//! Copies of segments that may have to be scored later: all of them for IDF, and the first ones
//! while their script can still change the tokenizer.

use std::borrow::Cow;

use measurand_input::Column;
use serde::{Deserialize, Serialize};

use super::segments::{Decoded, EmptyList, Segments};
use crate::Result;
use crate::keys::Keys;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Segment {
    references: Vec<String>,
    hypotheses: Vec<String>,
    id: Option<String>,
    group: Option<String>,
    cluster: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Held(Vec<Segment>);

impl Held {
    pub(super) fn copy(segments: Segments) -> Result<Self> {
        let decoded = Decoded::new(segments)?;
        let batch = decoded.batch(EmptyList::Refused)?;
        let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect();
        let segment = |row| {
            let label = decoded.segments.keys.label(row)?;
            Ok(Segment {
                references: owned(batch.references(row)),
                hypotheses: owned(batch.hypotheses(row)),
                id: label.id.map(Cow::into_owned),
                group: label.group.map(Cow::into_owned),
                cluster: label.cluster.map(Cow::into_owned),
            })
        };
        (0..batch.len())
            .map(segment)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The size of the texts.
    #[cfg(feature = "files")]
    pub(super) fn bytes(&self) -> usize {
        let texts = self
            .0
            .iter()
            .flat_map(|segment| segment.references.iter().chain(&segment.hypotheses));
        texts.map(|text| size_of::<String>() + text.len()).sum()
    }

    pub(super) fn append(&mut self, mut later: Self) {
        self.0.append(&mut later.0);
    }

    pub(super) fn is_valid(&self, systems: usize) -> bool {
        self.0
            .iter()
            .all(|segment| segment.hypotheses.len() == systems)
    }

    /// The copies as columns again, for systems of these names.
    pub(super) fn segments(&self, systems: &[String]) -> Segments<'_> {
        let references: Vec<&str> = self
            .0
            .iter()
            .flat_map(|segment| &segment.references)
            .map(String::as_str)
            .collect();
        let lengths = self.0.iter().map(|segment| segment.references.len());
        let mut segments = Segments::default().and_references(Column::lists(references, lengths));
        for (index, name) in systems.iter().enumerate() {
            let hypotheses: Vec<&str> = self
                .0
                .iter()
                .map(|segment| &*segment.hypotheses[index])
                .collect();
            segments = segments.and_system(name, hypotheses);
        }
        let column = |key: fn(&Segment) -> Option<&str>| {
            let keys: Option<Vec<&str>> = self.0.iter().map(key).collect();
            keys.map(Column::from)
        };
        segments.keys = Keys {
            id: column(|segment| segment.id.as_deref()),
            by: column(|segment| segment.group.as_deref())
                .into_iter()
                .collect(),
            cluster: column(|segment| segment.cluster.as_deref()),
        };
        segments
    }
}
