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
    all_beyond_ascii(text, |_, character| Properties::of(character).is_composed)
}

/// Replaces the contents of `lower` with `text` in lower case.
pub fn lowercase_into<'a>(text: &str, lower: &'a mut String) -> &'a str {
    text.clone_into(lower);
    lower.make_ascii_lowercase();
    let in_place = all_beyond_ascii(text, |position, character| {
        let simple = Properties::of(character).lowercase;
        if let Some(simple) = simple.filter(|&simple| simple != character) {
            let span = position..position + simple.len_utf8();
            lower.replace_range(span, simple.encode_utf8(&mut [0; 4]));
        }
        simple.is_some()
    });
    if !in_place {
        *lower = text.to_lowercase();
    }
    lower
}

/// Whether `test` holds for each character beyond ASCII, with its position. ASCII is skipped in bulk.
#[inline]
fn all_beyond_ascii(text: &str, mut test: impl FnMut(usize, char) -> bool) -> bool {
    const STRETCH: usize = 16;
    let mut start = if text.is_ascii() { text.len() } else { 0 };
    while start < text.len() {
        let end = text.ceil_char_boundary(start + STRETCH);
        let stretch = &text[start..end];
        let passes = |(offset, c): (usize, char)| c.is_ascii() || test(start + offset, c);
        if !stretch.is_ascii() && !stretch.char_indices().all(passes) {
            return false;
        }
        start = end;
    }
    true
}

#[derive(Clone, Copy)]
struct Properties {
    category: Category,
    /// `None` where the lower case has another length in bytes, or depends on its neighbours.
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
            lowercase: lower
                .next()
                .filter(|lower| is_simple && lower.len_utf8() == character.len_utf8()),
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
        for text in [
            "ABC def",
            "ДОБРЫЙ Вечер",
            "ΟΔΟΣ ΣΑ",
            "İstanbul",
            "𐐀Ǆ中",
            "\u{212A}Ⱥ É",
        ] {
            lowercase_into(text, &mut lower);
            assert_eq!(lower, text.to_lowercase());
        }
    }
}
