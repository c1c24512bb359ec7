//! What each metric's name stands for: how it is shown, and which way is better.

/// The direction in which a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    /// Larger values are better.
    Higher,
    /// Smaller values are better.
    Lower,
    /// The value describes the data or a setting, so systems are not compared on it.
    Neither,
}

/// The facts about a metric that do not depend on data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Definition {
    /// Its key in the report, such as `recall`.
    pub name: &'static str,
    /// Its name for a reader, such as `recall (sensitivity)`.
    pub label: &'static str,
    /// Which way it improves.
    pub better: Better,
    /// The least and greatest values that it can take, which may be infinite.
    pub range: (f64, f64),
    /// The decimal places that a table shows.
    pub decimals: usize,
    /// One plain sentence on what it means.
    pub meaning: &'static str,
}

/// Every metric that a report can hold.
pub fn all() -> impl Iterator<Item = &'static Definition> {
    let tasks: Vec<&'static [Definition]> = vec![
        crate::classification::definitions::DEFINITIONS,
        // text
        crate::text::DEFINITIONS,
        crate::perplexity::DEFINITIONS,
    ];
    tasks.into_iter().flatten()
}

/// The definition of the metric called `name`.
pub fn find(name: &str) -> Option<&'static Definition> {
    all().find(|definition| definition.name == name)
}
