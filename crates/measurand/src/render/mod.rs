//! A report as a terminal table, JSON, Markdown, LaTeX, CSV or HTML.

mod classes;
mod csv;
mod document;
mod html;
mod markup;
mod tables;
mod terminal;
mod words;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use terminal::printable;
pub(crate) use words::{counted, figure, shorten};

use crate::report::{Report, Task};

/// A way to write a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Aligned text for a terminal
    #[default]
    Table,
    /// Everything, unrounded
    Json,
    /// The tables in Markdown
    Markdown,
    /// The tables in LaTeX, for the booktabs package
    Latex,
    /// A row for each value, unrounded
    Csv,
}

impl Report {
    /// The report in `format`, ending in a newline.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Table => terminal::render(&document::blocks(self)),
            Format::Markdown => markup::markdown(&document::blocks(self)),
            Format::Latex => markup::latex(&document::blocks(self)),
            Format::Csv => csv::render(self),
            // Every key is a string, so this cannot fail.
            Format::Json => serde_json::to_string_pretty(self).unwrap_or_default() + "\n",
        }
    }

    /// The report as one self-contained web page. [`Run::exhibits`](crate::Run::exhibits) adds curves and examples.
    pub fn to_html(&self) -> String {
        html::page(self)
    }

    /// Bare values for a script, a line a system: each text metric, or another task's first metric.
    pub fn render_scores(&self) -> String {
        let shown = if self.task == Task::Text {
            usize::MAX
        } else {
            1
        };
        let mut lines = String::new();
        for system in &self.systems {
            let values = system.metrics.values().take(shown);
            let values: Vec<_> = values
                .map(|m| m.value.unwrap_or(f64::NAN).to_string())
                .collect();
            lines += &(values.join("\t") + "\n");
        }
        lines
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(Format::Table).trim_end())
    }
}
