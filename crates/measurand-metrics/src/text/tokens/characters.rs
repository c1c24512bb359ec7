//! Unicode properties, looked up in tables that are filled as scripts are met.

use std::sync::OnceLock;

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, is_nfc_quick};
use unicode_properties::UnicodeGeneralCategory;

pub use unicode_properties::GeneralCategoryGroup as Category;

/// Whitespace as Python has it, which unlike Rust includes U+001C to U+001F.
#[inline]
pub const fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}

/// Whether `text` holds nothing but whitespace.
pub fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

/// The runs of characters that are not whitespace.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_space).filter(|word| !word.is_empty())
}

/// The first letter of the character's general category.
#[inline]
pub fn category(character: char) -> Category {
    Properties::of(character).category
}

/// Whether a quick look shows that `text` is already in normalization form C.
pub fn is_composed(text: &str) -> bool {
    text.is_ascii() || text.chars().all(|c| Properties::of(c).is_composed)
}

/// Replaces the contents of `lower` with `text` in lower case.
pub fn lowercase_into<'a>(text: &str, lower: &'a mut String) -> &'a str {
    lower.clear();
    if text.is_ascii() {
        lower.push_str(text);
        lower.make_ascii_lowercase();
        return lower;
    }
    for character in text.chars() {
        if character.is_ascii() {
            lower.push(character.to_ascii_lowercase());
        } else if let Some(simple) = Properties::of(character).lowercase {
            lower.push(simple);
        } else {
            *lower = text.to_lowercase();
            break;
        }
    }
    lower
}

#[derive(Clone, Copy)]
struct Properties {
    category: Category,
    /// `None` where the lower case is several characters or depends on its neighbours.
    lowercase: Option<char>,
    /// Normalization form C leaves it alone in any context.
    is_composed: bool,
}

impl Properties {
    /// The libraries' own look-ups are binary searches, which would cost more than the metrics.
    #[inline]
    fn of(character: char) -> Self {
        const BLOCK: usize = 128;
        static BASIC_PLANE: [OnceLock<Box<[Properties; BLOCK]>>; 0x10000 / BLOCK] =
            [const { OnceLock::new() }; _];

        let code = character as usize;
        let Some(block) = BASIC_PLANE.get(code / BLOCK) else {
            return Self::search(character);
        };
        let block = block.get_or_init(|| {
            Box::new(std::array::from_fn(|offset| {
                let code = code / BLOCK * BLOCK + offset;
                Self::search(char::from_u32(code as u32).unwrap_or_default())
            }))
        });
        block[code % BLOCK]
    }

    #[cold]
    fn search(character: char) -> Self {
        let mut lower = character.to_lowercase();
        let is_simple = lower.len() == 1 && character != 'Σ';
        Self {
            category: character.general_category_group(),
            lowercase: lower.next().filter(|_| is_simple),
            is_composed: canonical_combining_class(character) == 0
                && is_nfc_quick(std::iter::once(character)) == IsNormalized::Yes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lower_case_equals_the_standard_library() {
        let mut lower = String::new();
        for text in ["ABC def", "ДОБРЫЙ Вечер", "ΟΔΟΣ ΣΑ", "İstanbul", "𐐀Ǆ中"]
        {
            lowercase_into(text, &mut lower);
            assert_eq!(lower, text.to_lowercase());
        }
    }
}
