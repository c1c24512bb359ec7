//! What one call of `update` adds to a tally.

use half::slice::HalfBitsSliceExt;
use half::{bf16, f16};
use measurand::classification::{Answers, Counts, Data, System};
use measurand::input::{self, Buffer, Values};
use measurand::perplexity::{LogProbabilities, Logit, Logits, Perplexity, Texts};
use measurand::text::Segments;
use measurand::{Error, Keys, Result, Run};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::column::{Column, Matrix, size};
use crate::keywords::Keywords;

/// The id, the columns of groups and the cluster, if there is any of them.
pub type KeyColumns = Option<(Option<Column>, Vec<Column>, Option<Column>)>;

/// The data of one update.
#[expect(
    clippy::large_enum_variant,
    reason = "there is one for each call, and it is not moved"
)]
pub enum Content {
    Rows {
        data: Data<'static>,
        are_logits: bool,
    },
    Segments(Segments<'static>),
    Texts(Texts<'static>),
    LogProbabilities(LogProbabilities<'static>),
    Logits(Sequences),
}

/// The data of one update, and their size in cells and bytes.
#[pyclass(frozen, module = "measurand._native")]
pub struct Batch {
    pub content: Content,
    pub size: usize,
}

/// Unwraps columns, and adds up their sizes.
#[derive(Default)]
pub struct Scale(usize);

impl Scale {
    fn column(&mut self, column: Column) -> input::Column<'static> {
        self.0 += size(&column.0);
        column.0
    }

    fn named(&mut self, columns: Vec<(String, Column)>) -> Vec<(String, input::Column<'static>)> {
        columns
            .into_iter()
            .map(|(name, column)| (name, self.column(column)))
            .collect()
    }

    fn matrix(&mut self, matrix: Matrix) -> measurand::classification::Matrix<'static> {
        self.0 += matrix.size;
        matrix.inner
    }

    fn answers(&mut self, answers: &Bound<PyAny>) -> PyResult<Answers<'static>> {
        Ok(match answers.cast::<Column>() {
            Ok(column) => Answers::Labels(self.column(column.get().clone())),
            Err(_) => Answers::Indicators(self.matrix(answers.extract()?)),
        })
    }

    pub fn keys(&mut self, keys: KeyColumns) -> Keys<'static> {
        let (id, by, cluster) = keys.unwrap_or_default();
        Keys {
            id: id.map(|id| self.column(id)),
            by: by.into_iter().map(|by| self.column(by)).collect(),
            cluster: cluster.map(|cluster| self.column(cluster)),
        }
    }

    fn batch(self, content: Content) -> Batch {
        Batch {
            content,
            size: self.0,
        }
    }
}

#[pymethods]
impl Batch {
    /// Rows to classify. A system is its name, its answers and its scores.
    #[staticmethod]
    fn of_rows(
        truth: &Bound<PyAny>,
        systems: Vec<(String, Option<Bound<PyAny>>, Option<Matrix>)>,
        are_logits: bool,
        weight: Option<Column>,
        frequency: Option<Column>,
        keys: KeyColumns,
    ) -> PyResult<Self> {
        let mut scale = Scale::default();
        let systems = systems.into_iter().map(|(name, answers, scores)| {
            let predictions = answers.map(|answers| scale.answers(&answers)).transpose()?;
            Ok(System {
                name,
                predictions,
                scores: scores.map(|scores| scale.matrix(scores)),
            })
        });
        let data = Data {
            systems: systems.collect::<PyResult<_>>()?,
            truth: scale.answers(truth)?,
            weight: weight.map(|weight| scale.column(weight)),
            frequency: frequency.map(|frequency| scale.column(frequency)),
            keys: scale.keys(keys),
        };
        Ok(scale.batch(Content::Rows { data, are_logits }))
    }

    /// A binary confusion matrix.
    #[staticmethod]
    fn of_counts(counts: &Bound<PyDict>) -> PyResult<Self> {
        if counts.len() != 4 || counts.values().iter().any(|count| count.is_none()) {
            return Err(PyTypeError::new_err(
                "`counts` needs each of tp, fp, fn and tn",
            ));
        }
        let mut keywords = Keywords::new(counts)?;
        let counts = keywords.take::<Counts>();
        keywords.finish()?;
        Ok(Scale::default().batch(Content::Rows {
            data: counts?.data(),
            are_logits: false,
        }))
    }

    /// Columns of references, and each system's predictions.
    #[staticmethod]
    fn of_segments(
        references: Vec<Column>,
        systems: Vec<(String, Column)>,
        keys: KeyColumns,
    ) -> Self {
        let mut scale = Scale::default();
        let segments = Segments {
            references: references
                .into_iter()
                .map(|column| scale.column(column))
                .collect(),
            systems: scale.named(systems),
            keys: scale.keys(keys),
        };
        scale.batch(Content::Segments(segments))
    }

    /// Documents for a language model.
    #[staticmethod]
    fn of_texts(text: Column, prompt: Option<Column>, keys: KeyColumns) -> Self {
        let mut scale = Scale::default();
        let texts = Texts {
            text: scale.column(text),
            prompt: prompt.map(|prompt| scale.column(prompt)),
            keys: scale.keys(keys),
        };
        scale.batch(Content::Texts(texts))
    }

    /// Each system's log-probabilities, and perhaps the text that they score.
    #[staticmethod]
    fn of_logprobs(systems: Vec<(String, Column)>, text: Option<Column>, keys: KeyColumns) -> Self {
        let mut scale = Scale::default();
        let none = LogProbabilities {
            text: text.map(|text| scale.column(text)),
            keys: scale.keys(keys),
            ..Default::default()
        };
        let systems = scale.named(systems).into_iter();
        scale.batch(Content::LogProbabilities(
            systems.fold(none, |all, (name, column)| all.and(&name, column)),
        ))
    }

    /// Logits of shape `[sequences, length, classes]`. Those of 16 bits come as their bits.
    #[staticmethod]
    fn of_logits(
        values: Column,
        is_bfloat16: bool,
        shape: (usize, usize),
        targets: Column,
        shift: bool,
        ignore: Option<i64>,
        keys: KeyColumns,
    ) -> PyResult<Self> {
        let Values::I64(targets) = targets.0.values().clone() else {
            return Err(PyTypeError::new_err("`targets` must be integers"));
        };
        let mut scale = Scale::default();
        let (values, keys) = (scale.column(values), scale.keys(keys));
        let (length, classes) = shape;
        let sequences = Sequences {
            values,
            is_bfloat16,
            classes,
            targets,
            length,
            shift,
            ignore,
            keys,
        };
        Ok(scale.batch(Content::Logits(sequences)))
    }
}

/// The parts of [`Logits`], of whichever type.
pub struct Sequences {
    values: input::Column<'static>,
    is_bfloat16: bool,
    classes: usize,
    targets: Buffer<'static, i64>,
    length: usize,
    shift: bool,
    ignore: Option<i64>,
    keys: Keys<'static>,
}

impl Sequences {
    pub fn add_to(&self, tally: &mut Perplexity, run: &Run) -> Result<()> {
        match self.values.values() {
            Values::F32(values) => self.add(values, tally, run),
            Values::F64(values) => self.add(values, tally, run),
            Values::U16(bits) if self.is_bfloat16 => {
                self.add(bits.reinterpret_cast::<bf16>(), tally, run)
            }
            Values::U16(bits) => self.add(bits.reinterpret_cast::<f16>(), tally, run),
            _ => Err(Error::input("logits must be floating-point numbers")),
        }
    }

    fn add<T: Logit>(&self, values: &[T], tally: &mut Perplexity, run: &Run) -> Result<()> {
        let Self {
            classes,
            length,
            shift,
            ignore,
            ..
        } = *self;
        let logits = Logits {
            values,
            classes,
            targets: &self.targets,
            length,
            shift,
            ignore,
            keys: self.keys.clone(),
        };
        tally.update_logits(&logits, run)
    }
}
