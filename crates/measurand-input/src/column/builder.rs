//! Text columns built cell by cell.

use std::sync::Arc;

use super::{Column, Texts, Values};

/// Copies cells into one string.
#[derive(Default)]
pub(crate) struct TextBuilder {
    text: String,
    ends: Vec<usize>,
    nulls: Vec<bool>,
}

impl TextBuilder {
    pub fn push(&mut self, cell: Option<&str>) {
        self.text.push_str(cell.unwrap_or_default());
        self.ends.push(self.text.len());
        self.nulls.push(cell.is_none());
    }

    /// The cells as `Values::Text` or `Values::Json`.
    pub fn finish(self, kind: fn(Texts<'static>) -> Values<'static>) -> Column<'static> {
        let texts = Texts::within(Arc::new(self.text), |text| {
            let mut start = 0;
            let cut = |&end| &text[std::mem::replace(&mut start, end)..end];
            self.ends.iter().map(cut).collect()
        });
        Column::new(kind(texts)).with_nulls(self.nulls)
    }
}

impl<S: AsRef<str>> FromIterator<Option<S>> for Column<'static> {
    /// Copies text cells, with `None` for null.
    fn from_iter<I: IntoIterator<Item = Option<S>>>(cells: I) -> Self {
        let mut builder = TextBuilder::default();
        for cell in cells {
            builder.push(cell.as_ref().map(AsRef::as_ref));
        }
        builder.finish(Values::Text)
    }
}
