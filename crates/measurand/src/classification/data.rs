//! Rows to classify, as columns in memory.

use std::ops::Range;

use measurand_input::{Column, Values};

use crate::{Error, Keys, Result};

/// The truth and each system's output on the same rows. Nothing is copied.
///
/// ```
/// use measurand::classification::{Data, System};
///
/// let data = Data {
///     weight: Some((&[1.0, 2.0, 1.0]).into()),
///     ..Data::new(&["cat", "dog", "dog"], [System::predicting(&["cat", "cat", "dog"])])
/// };
/// # assert_eq!(data.systems.len(), 1);
/// ```
#[derive(Clone, Debug)]
pub struct Data<'a> {
    /// The true answers.
    pub truth: Answers<'a>,
    /// The systems. All have predictions, or scores, or both.
    pub systems: Vec<System<'a>>,
    /// How much each row matters.
    pub weight: Option<Column<'a>>,
    /// How many independent items each row stands for.
    pub frequency: Option<Column<'a>>,
    /// Each row's id, groups and cluster.
    pub keys: Keys<'a>,
}

/// One system's output.
#[derive(Clone, Debug, Default)]
pub struct System<'a> {
    /// Its name in the report.
    pub name: String,
    /// Its answers. Without them, its scores decide.
    pub predictions: Option<Answers<'a>>,
    /// One column of scores for the positive class, or a column for each class.
    pub scores: Option<Matrix<'a>>,
}

/// An answer for each row.
#[derive(Clone, Debug)]
pub enum Answers<'a> {
    /// A label a row; for multilabel data a list of them, and for spans a sentence's list of tags.
    Labels(Column<'a>),
    /// Multilabel data as a column of 0 and 1 for each label.
    Indicators(Matrix<'a>),
}

/// Columns of numbers, each for one class.
///
/// Columns without names are those of [`Options::labels`](super::Options::labels), or else of the
/// classes 0, 1, 2 and so on, or else of the truth's classes in sorted order.
#[derive(Clone, Debug)]
pub struct Matrix<'a> {
    pub(super) names: Vec<String>,
    pub(super) width: usize,
    layout: Layout<'a>,
}

#[derive(Clone, Debug)]
enum Layout<'a> {
    Columns(Vec<Column<'a>>),
    RowMajor(Column<'a>),
    Lists(Column<'a>),
}

impl<'a> Data<'a> {
    /// Rows with no weights, groups or clusters.
    pub fn new(
        truth: impl Into<Answers<'a>>,
        systems: impl IntoIterator<Item = System<'a>>,
    ) -> Self {
        Self {
            truth: truth.into().named("truth"),
            systems: systems.into_iter().collect(),
            weight: None,
            frequency: None,
            keys: Keys::default(),
        }
    }

    /// The number of rows, unless some column has another.
    pub(super) fn rows(&self) -> Result<usize> {
        let answers = self
            .systems
            .iter()
            .flat_map(|system| &system.predictions)
            .chain([&self.truth]);
        let scores = self.systems.iter().flat_map(|system| &system.scores);
        let others = [&self.weight, &self.frequency]
            .into_iter()
            .flatten()
            .chain(self.keys.columns());
        let mut lengths = answers
            .flat_map(Answers::lengths)
            .chain(scores.flat_map(Matrix::lengths))
            .chain(others.map(|column| (column, column.len())));
        let (truth, rows) = self.truth.lengths()[0];
        match lengths.find(|&(_, length)| length != rows) {
            Some((column, length)) => Err(Error::input(format!(
                "{} has {rows} rows, but {} has {length}",
                truth.name(),
                column.name()
            ))),
            None => Ok(rows),
        }
    }
}

impl<'a> System<'a> {
    /// A system that gave these answers.
    pub fn predicting(predictions: impl Into<Answers<'a>>) -> Self {
        Self {
            predictions: Some(predictions.into().named("predictions")),
            ..Self::default()
        }
    }

    /// A system that gave these scores: a column for the positive class, or a [`Matrix`].
    pub fn scoring(scores: impl Into<Matrix<'a>>) -> Self {
        Self {
            scores: Some(scores.into()),
            ..Self::default()
        }
    }

    /// The same system under a name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }
}

impl<'a, T: Into<Column<'a>>> From<T> for Answers<'a> {
    fn from(labels: T) -> Self {
        Self::Labels(labels.into())
    }
}

impl<'a> Answers<'a> {
    fn named(self, argument: &str) -> Self {
        match self {
            Self::Labels(column) => Self::Labels(column.named(argument)),
            indicators => indicators,
        }
    }

    fn lengths(&self) -> Vec<(&Column<'a>, usize)> {
        match self {
            Self::Labels(column) => vec![(column, column.len())],
            Self::Indicators(matrix) => matrix.lengths(),
        }
    }

    /// The column that an error about a row points to.
    pub(super) fn column(&self) -> &Column<'a> {
        self.lengths()[0].0
    }
}

/// A column of numbers, or of equally long lists of them.
impl<'a, T: Into<Column<'a>>> From<T> for Matrix<'a> {
    fn from(column: T) -> Self {
        let column = column.into().named("scores");
        let first = (0..column.len()).find(|&row| !column.is_missing(row));
        let width = first
            .and_then(|row| column.list(row))
            .map(|list| list.len().max(1));
        let layout = if width.is_some() {
            Layout::Lists(column)
        } else {
            Layout::Columns(vec![column])
        };
        Self {
            names: Vec::new(),
            width: width.unwrap_or(1),
            layout,
        }
    }
}

impl<'a> Matrix<'a> {
    /// Columns with their names, which are their classes, perhaps after a shared prefix.
    pub fn columns(columns: impl IntoIterator<Item = (String, Column<'a>)>) -> Result<Self> {
        let named = |(name, column): (String, Column<'a>)| (name.clone(), column.named(&name));
        let (names, columns): (Vec<_>, Vec<_>) = columns.into_iter().map(named).unzip();
        if columns.is_empty() {
            return Err(Error::input("the matrix has no columns"));
        }
        Ok(Self {
            names,
            width: columns.len(),
            layout: Layout::Columns(columns),
        })
    }

    /// Rows of `width` numbers, one row after another.
    pub fn row_major(values: impl Into<Column<'a>>, width: usize) -> Result<Self> {
        let values = values.into().named("scores");
        if width == 0 || !values.len().is_multiple_of(width) {
            return Err(Error::input(format!(
                "{} values do not make rows of {width}",
                values.len()
            )));
        }
        Ok(Self {
            names: Vec::new(),
            width,
            layout: Layout::RowMajor(values),
        })
    }

    /// The same matrix, whose only column is called `name`, which may say which class it scores.
    pub fn called(self, name: &str) -> Self {
        let names = if self.width == 1 {
            vec![name.to_owned()]
        } else {
            self.names
        };
        Self { names, ..self }
    }

    fn lengths(&self) -> Vec<(&Column<'a>, usize)> {
        match &self.layout {
            Layout::Columns(columns) => columns
                .iter()
                .map(|column| (column, column.len()))
                .collect(),
            Layout::RowMajor(values) => vec![(values, values.len() / self.width)],
            Layout::Lists(lists) => vec![(lists, lists.len())],
        }
    }

    /// An error about one value.
    pub(super) fn error(&self, row: usize, column: usize, problem: &str) -> Error {
        match &self.layout {
            Layout::Columns(columns) => columns[column].error(row, problem).into(),
            Layout::RowMajor(values) => {
                Error::input(format!("{}[{row}, {column}]: {problem}", values.name()))
            }
            Layout::Lists(lists) => lists.error(row, problem).into(),
        }
    }

    /// Appends the numbers of `rows`, one column after another, with NaN where one is missing.
    pub(super) fn read(&self, rows: Range<usize>, into: &mut Vec<f64>) -> Result<()> {
        match &self.layout {
            Layout::Columns(columns) => {
                for column in columns {
                    into.extend_from_slice(&column.slice(rows.clone()).numbers()?);
                }
            }
            Layout::RowMajor(values) => {
                let values = values.slice(rows.start * self.width..rows.end * self.width);
                match values.values() {
                    Values::F32(cells) if values.nulls().is_none() => {
                        transpose(cells, self.width, into)
                    }
                    _ => transpose(&values.numbers()?, self.width, into),
                }
            }
            Layout::Lists(lists) => transpose(&self.flatten(lists, rows)?, self.width, into),
        }
        Ok(())
    }

    fn flatten(&self, lists: &Column, rows: Range<usize>) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        for row in rows {
            match lists.list_of_numbers(row)? {
                Some(list) if list.len() == self.width => values.extend(list),
                None if lists.is_missing(row) => values.resize(values.len() + self.width, f64::NAN),
                _ => {
                    return Err(self.error(
                        row,
                        0,
                        &format!(
                            "expected a list of {} numbers, as in the rows before",
                            self.width
                        ),
                    ));
                }
            }
        }
        Ok(values)
    }
}

fn transpose<T: Copy + Into<f64>>(row_major: &[T], width: usize, into: &mut Vec<f64>) {
    for column in 0..width {
        into.extend(row_major.chunks_exact(width).map(|row| row[column].into()));
    }
}
