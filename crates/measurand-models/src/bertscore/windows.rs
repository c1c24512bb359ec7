//! Cutting a text that is longer than the model's limit into windows that overlap by a quarter.

use std::ops::Range;

/// One window over a text whose first and last tokens are the start and end tokens.
#[derive(Debug, PartialEq)]
pub(super) struct Window {
    /// The tokens of the text that it reads, between start and end tokens of its own.
    reads: Range<usize>,
    /// The positions in the window whose vectors the text takes.
    pub(super) keeps: Range<usize>,
}

impl Window {
    pub(super) fn len(&self) -> usize {
        self.reads.len() + 2
    }

    pub(super) fn tokens(&self, text: &[u32]) -> Vec<u32> {
        [
            &text[..1],
            &text[self.reads.clone()],
            &text[text.len() - 1..],
        ]
        .concat()
    }
}

/// The windows of at most `limit` tokens over a text of `length`. Each overlap is split in the middle,
/// so that a token's vector comes from the window in which it is farthest from an edge.
pub(super) fn windows(length: usize, limit: usize) -> Vec<Window> {
    let capacity = limit - 2;
    let overlap = capacity / 4;
    let mut windows = Vec::new();
    let mut start = 1;
    loop {
        let reads = start..(start + capacity).min(length - 1);
        let is_last = reads.end == length - 1;
        let from = if start == 1 {
            0
        } else {
            1 + overlap.div_ceil(2)
        };
        let to = if is_last {
            reads.len() + 2
        } else {
            1 + capacity - overlap / 2
        };
        windows.push(Window {
            reads,
            keeps: from..to,
        });
        if is_last {
            return windows;
        }
        start += capacity - overlap;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_token_is_kept_once_and_in_order() {
        for limit in 3..24 {
            for length in 2..80 {
                let text: Vec<u32> = (0..length).collect();
                let windows = windows(text.len(), limit);
                let kept = windows
                    .iter()
                    .flat_map(|w| w.tokens(&text)[w.keeps.clone()].to_vec());
                assert_eq!(kept.collect::<Vec<_>>(), text);
                assert!(windows.iter().all(|window| window.len() <= limit));
                assert_eq!(windows.len() == 1, text.len() <= limit);
            }
        }
    }

    #[test]
    fn an_overlap_is_split_in_the_middle() {
        let window = |reads, keeps| Window { reads, keeps };
        assert_eq!(windows(14, 10), [window(1..9, 0..8), window(7..13, 2..8)]);
    }
}
