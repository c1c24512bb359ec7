//! Porter (1980), "An algorithm for suffix stripping", with NLTK's amendments, which rouge-score uses.

type Rules = &'static [(&'static str, &'static str)];

const STEP_1A: Rules = &[("sses", "ss"), ("ies", "i"), ("ss", "ss"), ("s", "")];

#[rustfmt::skip]
const STEP_2: Rules = &[
    ("ational", "ate"), ("tional", "tion"), ("enci", "ence"), ("anci", "ance"), ("izer", "ize"),
    ("bli", "ble"), ("entli", "ent"), ("eli", "e"), ("ousli", "ous"), ("ization", "ize"),
    ("ation", "ate"), ("ator", "ate"), ("alism", "al"), ("iveness", "ive"), ("fulness", "ful"),
    ("ousness", "ous"), ("aliti", "al"), ("iviti", "ive"), ("biliti", "ble"), ("fulli", "ful"),
];

#[rustfmt::skip]
const STEP_3: Rules = &[
    ("icate", "ic"), ("ative", ""), ("alize", "al"), ("iciti", "ic"), ("ical", "ic"), ("ful", ""),
    ("ness", ""),
];

#[rustfmt::skip]
const STEP_4: Rules = &[
    ("al", ""), ("ance", ""), ("ence", ""), ("er", ""), ("ic", ""), ("able", ""), ("ible", ""),
    ("ant", ""), ("ement", ""), ("ment", ""), ("ent", ""), ("ou", ""), ("ism", ""), ("ate", ""),
    ("iti", ""), ("ous", ""), ("ive", ""), ("ize", ""),
];

/// Stems a lower-case ASCII word of more than three letters in place, and returns the stem's length.
pub fn stem(letters: &mut [u8]) -> usize {
    if let Some(stem) = irregular(letters) {
        letters[..stem.len()].copy_from_slice(stem.as_bytes());
        return stem.len();
    }
    let mut word = Word {
        length: letters.len(),
        letters,
    };
    word.remove_plural();
    word.remove_participle();
    word.turn_y_to_i();
    word.shorten_double_suffix();
    word.apply(STEP_3, |stem| measure(stem) > 0);
    word.remove_suffix();
    word.tidy_ending();
    word.length
}

fn irregular(word: &[u8]) -> Option<&'static str> {
    Some(match word {
        b"skies" => "sky",
        b"dying" => "die",
        b"lying" => "lie",
        b"tying" => "tie",
        b"news" => "news",
        b"inning" | b"innings" => "inning",
        b"outing" | b"outings" => "outing",
        b"canning" | b"cannings" => "canning",
        b"howe" => "howe",
        b"proceed" => "proceed",
        b"exceed" => "exceed",
        b"succeed" => "succeed",
        _ => return None,
    })
}

/// No rule makes a word longer than it was at the start.
struct Word<'a> {
    letters: &'a mut [u8],
    length: usize,
}

impl Word<'_> {
    #[inline(always)]
    fn text(&self) -> &[u8] {
        &self.letters[..self.length]
    }

    /// Takes the first rule whose suffix ends the word, and says whether its stem met `condition`.
    #[inline(always)]
    fn apply(&mut self, rules: Rules, condition: impl Fn(&[u8]) -> bool) -> bool {
        let last = self.text().last().copied();
        for (suffix, replacement) in rules {
            if suffix.bytes().next_back() == last
                && let Some(stem) = self.text().strip_suffix(suffix.as_bytes())
            {
                let applies = condition(stem);
                if applies {
                    self.length = stem.len();
                    self.append(replacement);
                }
                return applies;
            }
        }
        false
    }

    fn append(&mut self, ending: &str) {
        self.letters[self.length..][..ending.len()].copy_from_slice(ending.as_bytes());
        self.length += ending.len();
    }

    /// Step 1a.
    fn remove_plural(&mut self) {
        if !self.apply(&[("ies", "ie")], |stem| stem.len() == 1) {
            self.apply(STEP_1A, |_| true);
        }
    }

    /// Step 1b.
    fn remove_participle(&mut self) {
        if self.text().ends_with(b"ied") {
            self.length -= if self.length == 4 { 1 } else { 2 };
        } else if self.text().ends_with(b"eed") {
            self.apply(&[("eed", "ee")], |stem| measure(stem) > 0);
        } else if self.apply(&[("ed", ""), ("ing", "")], has_vowel) {
            match *self.text() {
                [.., b'a', b't'] | [.., b'b', b'l'] | [.., b'i', b'z'] => self.append("e"),
                [.., a, b] if a == b && ends_in_consonant(self.text()) => {
                    self.length -= usize::from(!matches!(b, b'l' | b's' | b'z'));
                }
                _ if measure(self.text()) == 1 && ends_short(self.text()) => self.append("e"),
                _ => {}
            }
        }
    }

    /// Step 1c.
    fn turn_y_to_i(&mut self) {
        self.apply(&[("y", "i")], |stem| {
            stem.len() > 1 && ends_in_consonant(stem)
        });
    }

    /// Step 2.
    fn shorten_double_suffix(&mut self) {
        self.apply(&[("alli", "al")], |stem| measure(stem) > 0);
        if !self.apply(STEP_2, |stem| measure(stem) > 0) {
            self.apply(&[("ogi", "og")], |stem| {
                stem.ends_with(b"l") && measure(stem) > 0
            });
        }
    }

    /// Step 4.
    fn remove_suffix(&mut self) {
        if !self.apply(STEP_4, |stem| measure(stem) > 1) {
            self.apply(&[("ion", "")], |stem| {
                matches!(stem, [.., b's' | b't']) && measure(stem) > 1
            });
        }
    }

    /// Step 5.
    fn tidy_ending(&mut self) {
        self.apply(&[("e", "")], |stem| match measure(stem) {
            0 => false,
            1 => !ends_short(stem),
            _ => true,
        });
        self.apply(&[("l", "")], |stem| {
            stem.ends_with(b"l") && measure(stem) > 1
        });
    }
}

/// Whether each letter is a consonant, which `y` is unless it follows one.
fn consonants(word: &[u8]) -> impl Iterator<Item = bool> {
    word.iter().scan(false, |consonant, letter| {
        *consonant = match letter {
            b'a' | b'e' | b'i' | b'o' | b'u' => false,
            b'y' => !*consonant,
            _ => true,
        };
        Some(*consonant)
    })
}

/// Porter's m: how often a consonant follows a vowel.
fn measure(word: &[u8]) -> usize {
    let step = |(count, previous): (usize, bool), consonant| {
        (count + usize::from(consonant && !previous), consonant)
    };
    consonants(word).fold((0, true), step).0
}

fn has_vowel(word: &[u8]) -> bool {
    consonants(word).any(|consonant| !consonant)
}

fn ends_in_consonant(word: &[u8]) -> bool {
    consonants(word).last() == Some(true)
}

/// Porter's *o: consonant, vowel, then a consonant other than w, x or y. NLTK adds words like "ax".
fn ends_short(word: &[u8]) -> bool {
    let last_three = consonants(word).fold([false; 3], |[_, a, b], c| [a, b, c]);
    match word {
        [_, _] => last_three == [false, false, true],
        [.., b'w' | b'x' | b'y'] => false,
        _ => last_three == [true, false, true],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected stems are NLTK's.
    #[test]
    fn stems_are_nltks() {
        let words = "caresses ponies ties died agreed hopping filing falling happy relational \
            conditionally geology hopefulness adoption controlling skies aged generalizations";
        let stems = "caress poni tie die agre hop file fall happi relat \
            condit geolog hope adopt control sky age gener";
        for (word, expected) in words.split(' ').zip(stems.split(' ')) {
            let mut letters = word.as_bytes().to_vec();
            let length = stem(&mut letters);
            assert_eq!(&letters[..length], expected.as_bytes(), "{word}");
        }
    }
}
