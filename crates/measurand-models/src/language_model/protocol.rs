//! The published ways of reading a long text through a model's short window.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Error, Result};

/// How a document is cut into windows, and which of their tokens are scored.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Protocol {
    /// Every token is scored once, as in lm-evaluation-harness.
    #[default]
    Rolling,
    /// Disjoint whole chunks, each one's first token unscored, as in quantization papers.
    Chunks,
    /// The second half of each such chunk, as in llama-perplexity.
    LlamaCpp,
}

/// Where the model sees its start token.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Bos {
    /// Before each document.
    Document,
    /// Before each document, and in place of each later window's first token.
    Window,
    /// Nowhere, so that a document's first token is not scored.
    None,
}

/// What the user chose of a protocol. The rest follows from the model.
#[derive(Clone, Copy, Debug, Default)]
pub struct Choices {
    /// The protocol.
    pub protocol: Protocol,
    /// The tokens in a window.
    pub window: Option<usize>,
    /// The tokens that each later rolling window scores.
    pub stride: Option<usize>,
    /// Where the start token goes.
    pub bos: Option<Bos>,
}

impl Choices {
    /// Refuses what is wrong for any model, which is known before one is fetched.
    pub fn check(&self) -> Result<()> {
        let protocol = self.protocol;
        let shortest = match protocol {
            Protocol::Rolling => 1,
            Protocol::Chunks => 2,
            Protocol::LlamaCpp => 3,
        };
        Err(Error::Input(match (self.window, self.stride) {
            (Some(window), _) if window < shortest => {
                format!("--window is {window}; the {protocol} protocol needs at least {shortest}")
            }
            (_, Some(_)) if protocol != Protocol::Rolling => {
                format!(
                    "--stride does not apply to --protocol {protocol}, whose windows never overlap"
                )
            }
            (_, Some(0)) => "--stride is 0; give at least 1".to_owned(),
            (Some(window), Some(stride)) if stride > window => format!(
                "--stride {stride} is longer than the --window of {window}, which would skip tokens"
            ),
            _ => return Ok(()),
        }))
    }
}
