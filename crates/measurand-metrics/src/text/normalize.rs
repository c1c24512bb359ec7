//! The normalisations that a user can ask for before any metric.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
use unicode_normalization::UnicodeNormalization;

use super::tokens::characters::{Category, category, is_composed, is_space, lowercase_into};

/// A Unicode normalization form.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, Serialize, Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum UnicodeForm {
    /// Composes letters with their accents.
    Nfc,
    /// Also replaces ligatures, full-width letters and the like with plain ones.
    Nfkc,
}

/// What is done to references and hypotheses alike, in the order of the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Normalization {
    /// The Unicode form.
    pub unicode: Option<UnicodeForm>,
    /// Whether letters become lower case.
    pub lowercase: bool,
    /// Whether Unicode's punctuation is deleted, with the space after a mark that stands alone.
    pub strip_punctuation: bool,
}

impl Normalization {
    /// The normalised text.
    pub fn apply(self, text: &str) -> String {
        let changed: Option<String> = match self.unicode {
            Some(UnicodeForm::Nfc) if !is_composed(text) => Some(text.nfc().collect()),
            Some(UnicodeForm::Nfkc) if !text.is_ascii() => Some(text.nfkc().collect()),
            _ => None,
        };
        let text = changed.as_deref().unwrap_or(text);
        let mut normal = String::with_capacity(text.len());
        if self.lowercase {
            lowercase_into(text, &mut normal);
        } else {
            normal.push_str(text);
        }
        if self.strip_punctuation {
            strip_punctuation(&mut normal);
        }
        normal
    }

    /// The fields that it adds to a signature, each after a `|`. Letter case is the metric's to show.
    pub fn signature(self) -> String {
        let unicode = self.unicode.map(|form| format!("|unicode:{form}"));
        let punctuation = if self.strip_punctuation {
            "|strip:punct"
        } else {
            ""
        };
        unicode.unwrap_or_default() + punctuation
    }
}

/// A mark that stands alone goes with the space after it, which CER would otherwise count twice.
fn strip_punctuation(text: &mut String) {
    let (mut in_word, mut after_lone_mark) = (false, false);
    text.retain(|character| {
        if category(character) == Category::Punctuation {
            after_lone_mark = !in_word;
            return false;
        }
        in_word = !is_space(character);
        let is_spare_space = std::mem::take(&mut after_lone_mark) && !in_word;
        !is_spare_space || character == '\n'
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steps_apply_in_order() {
        let all = Normalization {
            unicode: Some(UnicodeForm::Nfkc),
            lowercase: true,
            strip_punctuation: true,
        };
        assert_eq!(
            all.apply("«Ｃafe\u{301}» – it's ﬁne, $5!"),
            "café its fine $5"
        );
    }
}
