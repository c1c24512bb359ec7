//! `--counts`: a binary confusion matrix in place of rows.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Data, System};
use crate::{Error, Result};

/// The four counts of a binary confusion matrix.
///
/// ```
/// use measurand::classification::{Classification, Counts, Options};
/// use measurand::{Run, Tally};
///
/// let counts: Counts = "tp=43,fp=7,fn=8,tn=33".parse()?;
/// let (mut tally, run) = (Classification::new(Options::default())?, Run::default());
/// tally.update(&counts.data(), &run)?;
/// assert_eq!(tally.report(&run)?.value("precision")?, 0.86);
/// # Ok::<(), measurand::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Counts {
    /// True positives.
    pub tp: u64,
    /// False positives.
    pub fp: u64,
    /// False negatives.
    #[serde(rename = "fn")]
    pub fn_: u64,
    /// True negatives.
    pub tn: u64,
}

impl Counts {
    /// Four rows of the classes 0 and 1, with these frequencies.
    pub fn data(self) -> Data<'static> {
        let frequency = measurand_input::Column::from(vec![self.tp, self.fp, self.fn_, self.tn])
            .named("--counts");
        let system = System::predicting(&[1, 1, 0, 0]).named("counts");
        Data {
            frequency: Some(frequency),
            ..Data::new(&[1, 0, 1, 0], [system])
        }
    }
}

impl FromStr for Counts {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_lowercase().replace(' ', "");
        let fields: Vec<_> = text.split(',').map(|field| field.split_once('=')).collect();
        let count = |name: &str| {
            fields
                .iter()
                .flatten()
                .find(|field| field.0 == name)?
                .1
                .parse()
                .ok()
        };
        match ["tp", "fp", "fn", "tn"].map(count) {
            [Some(tp), Some(fp), Some(fn_), Some(tn)] if fields.len() == 4 => {
                Ok(Self { tp, fp, fn_, tn })
            }
            _ => Err(Error::input(
                "give each of the four counts once, as a whole number: tp=43,fp=7,fn=8,tn=33",
            )),
        }
    }
}
