//! Which script some references are written in, as far as that decides how they are split.

use serde::{Deserialize, Serialize};

use super::tokens::characters::is_space;
use super::tokens::mteval::Tokenizer;

/// The kinds of writing that need different treatment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Script {
    /// Any script with spaces between words, but for Korean.
    Spaced,
    /// Han characters.
    Chinese,
    /// Kana, with or without Han characters.
    Japanese,
    /// Hangul, whose spaces leave particles attached to their words.
    Korean,
    /// Thai, Lao, Khmer, Burmese or Tibetan.
    OtherUnspaced,
}

impl Script {
    /// The script of a language, by its lower-case ISO 639 code.
    pub fn of_language(code: &str) -> Self {
        match code {
            "zh" | "zho" | "chi" | "cmn" | "yue" | "wuu" | "lzh" => Self::Chinese,
            "ja" | "jpn" => Self::Japanese,
            "ko" | "kor" => Self::Korean,
            "th" | "tha" | "lo" | "lao" | "km" | "khm" | "my" | "mya" | "bur" | "bo" | "bod"
            | "tib" | "dz" | "dzo" | "shn" => Self::OtherUnspaced,
            _ => Self::Spaced,
        }
    }

    #[inline]
    pub(super) fn of_character(character: char) -> Self {
        match character as u32 {
            ..0x0E00 => Self::Spaced,
            0x4E00..=0x9FFF
            | 0x3400..=0x4DBF
            | 0x3005..=0x3007
            | 0x3100..=0x312F
            | 0xF900..=0xFAFF
            | 0x2_0000..=0x3_FFFF => Self::Chinese,
            0x3040..=0x30FF | 0x31F0..=0x31FF | 0xFF66..=0xFF9F => Self::Japanese,
            0x1100..=0x11FF | 0x3130..=0x318F | 0xAC00..=0xD7AF => Self::Korean,
            0x0E00..=0x109F | 0x1780..=0x17FF => Self::OtherUnspaced,
            _ => Self::Spaced,
        }
    }

    /// Whether it is written with no spaces between words.
    pub fn is_unspaced(self) -> bool {
        !matches!(self, Self::Spaced | Self::Korean)
    }

    /// BLEU's tokenizer for it.
    pub fn tokenizer(self) -> Tokenizer {
        match self {
            Self::Spaced | Self::Korean => Tokenizer::V13a,
            Self::Chinese => Tokenizer::Zh,
            Self::Japanese | Self::OtherUnspaced => Tokenizer::Char,
        }
    }
}

/// How much of each script some texts hold.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ScriptCounts {
    /// Letters, in the order of [`Script`].
    letters: [u32; 5],
    /// The spaces that follow a character of an unspaced script and precede another.
    inner_spaces: u32,
}

impl ScriptCounts {
    /// About how many letters of an alphabet say as much as a Han character or a Hangul syllable.
    const LETTERS_A_SYLLABLE: u64 = 3;
    /// Words of Thai, the longest among unspaced scripts, average about 5 code points.
    const LONGEST_MEAN_WORD: u64 = 8;

    /// Counts the start of `text`.
    pub fn of(text: &str) -> Self {
        let mut counts = Self::default();
        let text = &text[..text.floor_char_boundary(1 << 12)];
        // From 0xE0 on, only 0xE2 begins no script: it is curly quotes, dashes and other signs.
        let is_far = |byte: u8| (byte >= 0xE0) & (byte != 0xE2);
        if !text.bytes().fold(false, |any, byte| any | is_far(byte)) {
            let is_letter = |byte: u8| byte.is_ascii_alphabetic() | (0xC3..0xE0).contains(&byte);
            let letters: u16 = text.bytes().map(|byte| u16::from(is_letter(byte))).sum();
            counts.letters[Script::Spaced as usize] = letters.into();
            return counts;
        }
        let (mut after_unspaced, mut after_space) = (false, false);
        for character in text.chars() {
            if is_space(character) {
                after_space = true;
                continue;
            }
            let script = Script::of_character(character);
            let is_letter = script != Script::Spaced || character.is_alphabetic();
            counts.letters[script as usize] += u32::from(is_letter);
            counts.inner_spaces += u32::from(after_unspaced && after_space && script.is_unspaced());
            (after_unspaced, after_space) = (script.is_unspaced(), false);
        }
        counts
    }

    /// Adds the counts of other text.
    pub fn merge(&mut self, other: Self) {
        for (letters, more) in self.letters.iter_mut().zip(other.letters) {
            *letters = letters.saturating_add(more);
        }
        self.inner_spaces = self.inner_spaces.saturating_add(other.inner_spaces);
    }

    /// The script that most of the text is in.
    pub fn script(&self) -> Script {
        let [spaced, han, kana, hangul, other] = self.letters.map(u64::from);
        // Kana are about half of Japanese, and only ever quoted in Chinese.
        let east_asian = if 10 * kana > han {
            Script::Japanese
        } else {
            Script::Chinese
        };
        let shares = [
            ((han + kana) * Self::LETTERS_A_SYLLABLE, east_asian),
            (hangul * Self::LETTERS_A_SYLLABLE, Script::Korean),
            (other, Script::OtherUnspaced),
            (spaced, Script::Spaced),
        ];
        let greatest = shares.into_iter().max_by_key(|&(share, _)| share);
        greatest.map_or(Script::Spaced, |(_, script)| script)
    }

    /// Whether spaces do not mark the words: the script has none, and no segmenter has added them.
    pub fn lacks_spaces(&self) -> bool {
        let [_, han, kana, _, other] = self.letters.map(u64::from);
        self.script().is_unspaced()
            && han + kana + other > Self::LONGEST_MEAN_WORD * u64::from(self.inner_spaces)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_main_script_wins() {
        for (text, script, lacks_spaces) in [
            ("", Script::Spaced, false),
            (
                "The sign said 出口, which means “exit”.",
                Script::Spaced,
                false,
            ),
            ("我用 iPhone 打电话。", Script::Chinese, true),
            ("今天 天气 很 好", Script::Chinese, false),
            ("今日は天気がいい。", Script::Japanese, true),
            ("오늘 날씨가 좋다", Script::Korean, false),
            ("วันนี้อากาศดี ไปเที่ยวกันเถอะ", Script::OtherUnspaced, true),
        ] {
            let counts = ScriptCounts::of(text);
            assert_eq!(
                (counts.script(), counts.lacks_spaces()),
                (script, lacks_spaces),
                "{text}"
            );
        }
    }
}
