//! Some segments, each with its references and a hypothesis from every system.

/// Borrowed segments that are scored together.
#[derive(Clone, Debug)]
pub struct Batch<'a> {
    systems: usize,
    /// Each segment's hypotheses, then its references.
    texts: Vec<&'a str>,
    /// Where each segment starts in `texts`, and where the last one ends.
    starts: Vec<usize>,
}

impl<'a> Batch<'a> {
    /// An empty batch for this many systems, with room for `segments`.
    pub fn with_capacity(systems: usize, segments: usize) -> Self {
        let mut starts = Vec::with_capacity(segments + 1);
        starts.push(0);
        Self {
            systems,
            texts: Vec::with_capacity(segments * (systems + 1)),
            starts,
        }
    }

    /// Adds a segment.
    ///
    /// # Panics
    /// Without a reference, or without exactly one hypothesis for each system.
    pub fn push(&mut self, references: &[&'a str], hypotheses: &[&'a str]) {
        assert!(!references.is_empty() && hypotheses.len() == self.systems);
        self.texts.extend(hypotheses.iter().chain(references));
        self.starts.push(self.texts.len());
    }

    /// The number of segments.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no segments.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of systems.
    pub fn systems(&self) -> usize {
        self.systems
    }

    /// A segment's references, of which there is at least one.
    #[inline]
    pub fn references(&self, segment: usize) -> &[&'a str] {
        &self.texts[self.starts[segment] + self.systems..self.starts[segment + 1]]
    }

    /// Each system's hypothesis for a segment.
    #[inline]
    pub fn hypotheses(&self, segment: usize) -> &[&'a str] {
        &self.texts[self.starts[segment]..][..self.systems]
    }

    /// All references and hypotheses.
    pub fn texts(&self) -> &[&'a str] {
        &self.texts
    }

    /// The same segments with a replacement for each of [`Batch::texts`].
    pub fn with_texts<'b>(&self, texts: &'b [String]) -> Batch<'b> {
        assert_eq!(texts.len(), self.texts.len());
        Batch {
            systems: self.systems,
            texts: texts.iter().map(String::as_str).collect(),
            starts: self.starts.clone(),
        }
    }
}
