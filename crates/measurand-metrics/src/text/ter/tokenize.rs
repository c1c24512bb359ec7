//! Tercom's tokenizer, as sacrebleu applies it.

use super::Ter;
use crate::text::metric::Workspace;
use crate::text::tokens::characters::{is_space, lowercase_into};
use crate::text::tokens::mteval::{
    is_symbol, isolate_characters, split_ascii_punctuation, unescape,
};
use crate::text::tokens::splitter::{Splitter, character_at, equal};
use crate::text::tokens::vocabulary::Side;

impl Ter {
    pub(super) fn read(&self, side: Side, text: &str, work: &mut Workspace) {
        let Workspace {
            lower,
            rewritten,
            splitter,
            words,
            ..
        } = work;
        let text = text.trim_end_matches(is_space);
        if self.case_sensitive {
            text.clone_into(lower);
        } else {
            lowercase_into(text, lower);
        }
        // sacrebleu tokenizes references twice, and the second pass can split more: `john's.`.
        for _ in 0..if side == Side::Reference { 2 } else { 1 } {
            if self.normalized {
                self.normalize(lower, splitter, rewritten);
                std::mem::swap(lower, rewritten);
            }
            if self.no_punct {
                lower.retain(|character| !self.is_punctuation(character));
            }
        }
        splitter.start_at_spaces(lower);
        words.read(side, splitter);
    }

    /// Replaces `spaced` with the tokens of `text`, a space between each two.
    fn normalize(&self, text: &str, splitter: &mut Splitter, spaced: &mut String) {
        let text = &*unescape(text, &["\n-"]);
        splitter.start_at_spaces(text);
        split_ascii_punctuation(text, splitter, Some(' '));
        splitter.visit(
            |bytes| equal(bytes, b'\''),
            |splitter, position| {
                let ends_word = |next| matches!(next, ' ' | '\n') || is_symbol(next);
                if text[position..].starts_with("'s")
                    && character_at(text, position + 2).is_none_or(ends_word)
                {
                    splitter.cut(position);
                }
            },
        );
        if self.asian_support {
            isolate_characters(text, splitter, |c| {
                is_ideograph(c) || is_asian_punctuation(c)
            });
        }
        spaced.clear();
        splitter.join_into(text, spaced);
    }

    fn is_punctuation(&self, character: char) -> bool {
        matches!(
            character,
            '.' | ',' | '?' | ':' | ';' | '!' | '"' | '(' | ')'
        ) || (self.asian_support && is_asian_punctuation(character))
    }
}

/// Kana are not among these: sacrebleu's rules for them never match.
fn is_ideograph(character: char) -> bool {
    matches!(character as u32,
        0x2E80..=0x2EFF | 0x31C0..=0x31EF | 0x3200..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF | 0xFE30..=0xFE4F)
}

fn is_asian_punctuation(character: char) -> bool {
    matches!(character as u32,
        0x3001 | 0x3002 | 0x3008..=0x3011 | 0x3014..=0x301F | 0x30FB | 0xFF61..=0xFF65)
        || matches!(
            character,
            '．' | '，' | '？' | '：' | '；' | '！' | '＂' | '（' | '）'
        )
}
