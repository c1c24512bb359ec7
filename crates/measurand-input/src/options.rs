//! The input options that every command shares.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// How files are read and matched with each other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Input")
)]
#[serde(default)]
pub struct InputOptions {
    /// The format of the input files [default: from each file's name and first lines]
    #[cfg_attr(feature = "clap", arg(long, value_name = "FORMAT", ignore_case = true))]
    pub input_format: Option<Format>,
    /// Whether a table's first row names its columns [default: from its first rows]
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "yes|no", hide_possible_values = true)
    )]
    pub header: Option<Header>,
    /// The encoding of text files, as windows-1252, or of some, as a.csv=gbk,b.csv=big5 [default: UTF-8]
    #[cfg_attr(feature = "clap", arg(long, value_name = "[FILE=]NAME"))]
    pub encoding: Option<String>,
    /// The sheet to read from a workbook, by name
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub sheet: Option<String>,
    /// Join the files by this key column, not by position
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub id: Option<String>,
    /// What to do with a key that some files lack [default: error]
    #[cfg_attr(feature = "clap", arg(long, value_name = "ACTION"))]
    pub unmatched: Option<Unmatched>,
}

/// Derives what an option's value needs to be typed, printed and saved in lower case.
macro_rules! option_values {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
        #[derive(Serialize, Deserialize)]
        #[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
        #[serde(rename_all = "lowercase")]
        #[strum(serialize_all = "lowercase")]
        $item
    )*};
}

option_values! {
    /// A file format.
    pub enum Format {
        /// One item a line
        Lines,
        /// A table separated by commas, semicolons, tabs or bars
        Csv,
        /// A table separated by tabs
        Tsv,
        /// One JSON value a line
        Jsonl,
        /// A JSON array of records
        Json,
        /// Apache Parquet
        Parquet,
        /// An Excel workbook
        Xlsx,
        /// Transcripts as `id words`
        Kaldi,
        /// Transcripts as `words (id)`
        Trn,
    }

    /// Whether a table's first row names its columns.
    pub enum Header {
        /// The first row holds names
        Yes,
        /// The first row is data
        No,
    }

    /// What happens to a key that some of the joined files lack.
    pub enum Unmatched {
        /// Stop and name the keys
        Error,
        /// Score a prediction that is absent as empty
        Empty,
        /// Score only the keys that every file has
        Drop,
    }
}
