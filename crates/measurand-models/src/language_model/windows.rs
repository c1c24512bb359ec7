//! Cutting one document's tokens into windows as they arrive.

use super::{Bos, Choices, Protocol};
use crate::{Error, Result};

/// A longer default would be slow, and unlike most published figures.
const LONGEST_DEFAULT_WINDOW: usize = 2048;

/// What a protocol needs to know of a model.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub context: usize,
    pub start_token: Option<u32>,
    pub tokenizer_adds_bos: bool,
}

/// A protocol with every setting decided.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Windowing {
    protocol: Protocol,
    window: usize,
    stride: usize,
    bos: Bos,
    /// Absent exactly with [`Bos::None`].
    pub(super) start_token: Option<u32>,
}

impl Choices {
    pub(super) fn resolve(self, limits: Limits) -> Result<Windowing> {
        let context = limits.context;
        let window = self.window.unwrap_or(context.min(LONGEST_DEFAULT_WINDOW));
        if window > context {
            return Err(Error::Input(format!(
                "--window {window} is longer than the model's context of {context} tokens"
            )));
        }
        Self {
            window: Some(window),
            ..self
        }
        .check()?;
        let bos = self
            .bos
            .unwrap_or(match (self.protocol, limits.tokenizer_adds_bos) {
                (Protocol::Rolling | Protocol::LlamaCpp, true) => Bos::Window,
                (Protocol::Rolling, false) => Bos::Document,
                (Protocol::Chunks | Protocol::LlamaCpp, _) => Bos::None,
            });
        if bos != Bos::None && limits.start_token.is_none() {
            let problem =
                "the model has neither a BOS nor an EOS token to start from; give --bos none";
            return Err(Error::Input(problem.to_owned()));
        }
        Ok(Windowing {
            protocol: self.protocol,
            window,
            stride: self.stride.unwrap_or(window),
            bos,
            start_token: limits.start_token.filter(|_| bos != Bos::None),
        })
    }
}

impl Windowing {
    /// The same windows, for a model with a start token of its own.
    pub(super) fn starting_with(self, token: Option<u32>) -> Self {
        Self {
            start_token: self.start_token.map(|usual| token.unwrap_or(usual)),
            ..self
        }
    }

    /// The settings, as part of a signature.
    pub fn signature(&self) -> String {
        let Self {
            protocol,
            window,
            stride,
            bos,
            ..
        } = self;
        let start = self
            .start_token
            .map_or(String::new(), |id| format!("|start:{id}"));
        format!("protocol:{protocol}|window:{window}|stride:{stride}|bos:{bos}{start}")
    }
}

/// A token of a document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Token {
    pub id: u32,
    /// Where it starts in the scored text, in bytes.
    pub offset: u64,
}

/// One input of the model, whose last positions predict `targets`.
#[derive(Debug, PartialEq)]
pub(super) struct Window {
    pub inputs: Vec<u32>,
    pub targets: Vec<Token>,
    /// Whether the first input is a start token that the protocol has put there.
    pub has_start: bool,
}

/// The windows of one document. It holds only the tokens that a later window will read.
///
/// Positions count from the document's start, with the start token and the prompt.
#[derive(Debug)]
pub(super) struct Windows {
    windowing: Windowing,
    tokens: Vec<Token>,
    /// The position of `tokens[0]`.
    first_held: usize,
    /// The position of the first token that is neither scored nor passed over.
    next: usize,
    unscored: u64,
    /// Whether position 0 is a start token that is no part of the prompt.
    has_start: bool,
}

impl Windows {
    pub fn new(windowing: Windowing, prompt: &[u32]) -> Self {
        // A chat template spells the start token out, and a second one would confuse the model.
        let start = (windowing.start_token).filter(|id| prompt.first() != Some(id));
        let context = start.iter().chain(prompt);
        let tokens: Vec<_> = context.map(|&id| Token { id, offset: 0 }).collect();
        Self {
            windowing,
            first_held: 0,
            next: tokens.len().max(1),
            tokens,
            unscored: 0,
            has_start: start.is_some(),
        }
    }

    pub fn extend(&mut self, tokens: &[Token]) {
        let needed = self.next.saturating_sub(self.windowing.window + 1);
        let spent = needed.saturating_sub(self.first_held);
        self.tokens.drain(..spent);
        self.first_held += spent;
        self.tokens.extend(tokens);
        self.unscored += tokens.len() as u64;
    }

    /// The tokens of the text that no window so far has scored.
    pub fn unscored(&self) -> u64 {
        self.unscored
    }

    /// The next window that later tokens cannot change or, once the document has `ended`, any next one.
    pub fn next(&mut self, ended: bool) -> Option<Window> {
        let length = self.first_held + self.tokens.len();
        let [start, first_target, end] = match self.windowing.protocol {
            Protocol::Rolling => self.next_rolling(length, ended)?,
            Protocol::Chunks => self.next_chunk(length, 1)?,
            Protocol::LlamaCpp => self.next_chunk(length, self.windowing.window / 2 + 1)?,
        };
        let held =
            |from: usize, to: usize| &self.tokens[from - self.first_held..to - self.first_held];
        let mut inputs: Vec<u32> = held(start, end - 1).iter().map(|token| token.id).collect();
        if let (Bos::Window, Some(bos)) = (self.windowing.bos, self.windowing.start_token) {
            inputs[0] = bos;
        }
        let targets = held(first_target, end).to_vec();
        self.next = end;
        self.unscored -= targets.len() as u64;
        Some(Window {
            inputs,
            targets,
            has_start: self.windowing.bos == Bos::Window || (self.has_start && start == 0),
        })
    }

    /// Blocks end after a window of targets and then after every stride. A reply that fits in one
    /// stride is one block wherever it starts, as in lm-evaluation-harness.
    fn next_rolling(&self, length: usize, ended: bool) -> Option<[usize; 3]> {
        let Windowing { window, stride, .. } = self.windowing;
        let first_end = window + 1;
        let block_end = first_end
            + (self.next + 1)
                .saturating_sub(first_end)
                .next_multiple_of(stride);
        let fits_stride = length <= self.next + stride;
        if length <= self.next || (!ended && (fits_stride || length < block_end)) {
            return None;
        }
        let end = if fits_stride {
            length
        } else {
            block_end.min(length)
        };
        Some([end.saturating_sub(first_end), self.next, end])
    }

    fn next_chunk(&self, length: usize, unscored: usize) -> Option<[usize; 3]> {
        let window = self.windowing.window;
        let start = self.next / window * window;
        (start + window <= length).then_some([start, start + unscored, start + window])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits {
        context: 8,
        start_token: Some(0),
        tokenizer_adds_bos: false,
    };

    fn choices(
        protocol: Protocol,
        window: usize,
        stride: Option<usize>,
        bos: Option<Bos>,
    ) -> Choices {
        let window = Some(window);
        Choices {
            protocol,
            window,
            stride,
            bos,
        }
    }

    /// Windows as `inputs>targets` of the tokens `1..=length`, however many arrive at a time.
    fn cut(choices: Choices, prompt: u32, length: u32) -> String {
        let prompt: Vec<u32> = (1..=prompt).collect();
        let tokens: Vec<_> = (prompt.len() as u32 + 1..=length)
            .map(|id| Token { id, offset: 0 })
            .collect();
        let [first, others @ ..] = [1, 2, 3, 9].map(|arriving| {
            let mut windows = Windows::new(choices.resolve(LIMITS).unwrap(), &prompt);
            let mut all = Vec::new();
            for tokens in tokens.chunks(arriving) {
                windows.extend(tokens);
                all.extend(std::iter::from_fn(|| windows.next(false)));
            }
            all.extend(std::iter::from_fn(|| windows.next(true)));
            let show = |window: &Window| {
                let inputs: String = window.inputs.iter().map(u32::to_string).collect();
                let targets: String = window.targets.iter().map(|t| t.id.to_string()).collect();
                format!("{inputs}>{targets} ")
            };
            format!(
                "{}-{}",
                all.iter().map(show).collect::<String>(),
                windows.unscored()
            )
        });
        assert!(
            others.iter().all(|other| *other == first),
            "{first} {others:?}"
        );
        first
    }

    #[test]
    fn rolling_scores_each_token_once_with_a_full_window() {
        let rolling =
            |stride, bos, length| cut(choices(Protocol::Rolling, 4, stride, bos), 0, length);
        assert_eq!(rolling(None, None, 9), "0123>1234 4567>5678 5678>9 -0");
        assert_eq!(rolling(Some(3), None, 9), "0123>1234 3456>567 5678>89 -0");
        assert_eq!(
            rolling(Some(2), Some(Bos::Window), 7),
            "0123>1234 0345>56 0456>7 -0"
        );
        assert_eq!(rolling(None, Some(Bos::None), 6), "1234>2345 2345>6 -1");
        assert_eq!(rolling(Some(1), None, 3), "012>123 -0");
        assert_eq!(rolling(None, None, 0), "-0");
        assert_eq!(rolling(None, Some(Bos::None), 1), "-1");
    }

    #[test]
    fn a_prompt_is_read_and_not_scored() {
        let reply = |prompt, length| cut(choices(Protocol::Rolling, 4, None, None), prompt, length);
        assert_eq!(reply(2, 4), "0123>34 -0");
        assert_eq!(reply(3, 6), "2345>456 -0");
        assert_eq!(reply(7, 9), "5678>89 -0");
        assert_eq!(reply(2, 9), "0123>34 4567>5678 5678>9 -0");
    }

    #[test]
    fn a_prompt_that_has_the_start_token_gets_no_second() {
        let mut windows = Windows::new(Choices::default().resolve(LIMITS).unwrap(), &[0, 1]);
        windows.extend(&[Token { id: 2, offset: 0 }]);
        assert_eq!(windows.next(true).unwrap().inputs, [0, 1]);
    }

    #[test]
    fn chunks_drop_the_remainder() {
        let chunks = |protocol, bos| cut(choices(protocol, 4, None, bos), 0, 9);
        assert_eq!(chunks(Protocol::Chunks, None), "123>234 567>678 -3");
        assert_eq!(chunks(Protocol::LlamaCpp, None), "123>4 567>8 -7");
        assert_eq!(
            chunks(Protocol::LlamaCpp, Some(Bos::Window)),
            "012>3 056>7 -7"
        );
    }

    #[test]
    fn defaults_follow_the_model() {
        let limits = Limits {
            context: 8192,
            tokenizer_adds_bos: true,
            ..LIMITS
        };
        let signature = Choices::default().resolve(limits).unwrap().signature();
        assert_eq!(
            signature,
            "protocol:rolling|window:2048|stride:2048|bos:window|start:0"
        );
        for (choices, flag) in [
            (choices(Protocol::Rolling, 9, None, None), "context of 8"),
            (choices(Protocol::Rolling, 4, Some(5), None), "--stride 5"),
            (
                choices(Protocol::Chunks, 4, Some(2), None),
                "--stride does not",
            ),
            (choices(Protocol::LlamaCpp, 2, None, None), "at least 3"),
        ] {
            assert!(
                choices
                    .resolve(LIMITS)
                    .unwrap_err()
                    .to_string()
                    .contains(flag)
            );
        }
    }
}
