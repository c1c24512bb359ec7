//! Reading a SentencePiece model: a protocol buffer, laid out in `sentencepiece_model.proto`.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::{Error, Result};

#[derive(Default)]
pub(super) struct SentencePiece {
    /// Each piece and its log-probability, in the order of their ids.
    pub(super) pieces: Vec<(String, f64)>,
    pub(super) unknown: usize,
    /// The normalization rules, in base 64.
    pub(super) charsmap: Option<String>,
}

type Parsed<T> = Result<T, &'static str>;
const DAMAGED: &str = "not a SentencePiece model, or cut short";

impl SentencePiece {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|cause| Error::io(path, cause))?;
        Self::parse(&bytes).map_err(|problem| Error::model(path.display(), problem))
    }

    fn parse(bytes: &[u8]) -> Parsed<Self> {
        let mut model = Self::default();
        let mut complete = false;
        for field in fields(bytes)? {
            match field {
                (1, Field::Bytes(piece)) => model.add_piece(piece)?,
                (2, Field::Bytes(trainer)) => check_trainer(trainer)?,
                (3, Field::Bytes(normalizer)) => {
                    model.set_normalizer(normalizer)?;
                    complete = true;
                }
                _ => {}
            }
        }
        if complete { Ok(model) } else { Err(DAMAGED) }
    }

    fn add_piece(&mut self, piece: &[u8]) -> Parsed<()> {
        const UNKNOWN: u64 = 2;
        let (mut text, mut score) = ("", 0.0);
        for field in fields(piece)? {
            match field {
                (1, Field::Bytes(bytes)) => text = str::from_utf8(bytes).map_err(|_| DAMAGED)?,
                (2, Field::Float(value)) => score = value,
                (3, Field::Integer(UNKNOWN)) => self.unknown = self.pieces.len(),
                _ => {}
            }
        }
        self.pieces.push((text.into(), score.into()));
        Ok(())
    }

    fn set_normalizer(&mut self, normalizer: &[u8]) -> Parsed<()> {
        for field in fields(normalizer)? {
            match field {
                (2, Field::Bytes(map)) if !map.is_empty() => {
                    self.charsmap = Some(STANDARD.encode(map));
                }
                (3, Field::Integer(0)) => return Err("add_dummy_prefix=false is not supported"),
                (4, Field::Integer(0)) => {
                    return Err("remove_extra_whitespaces=false is not supported");
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn check_trainer(trainer: &[u8]) -> Parsed<()> {
    fields(trainer)?.iter().try_for_each(|field| match field {
        (3, Field::Integer(2..)) => {
            Err("only model_type=unigram can be read without tokenizer.json")
        }
        (22, Field::Integer(0)) => Err("split_by_whitespace=false is not supported"),
        (24, Field::Integer(1)) => Err("treat_whitespace_as_suffix is not supported"),
        _ => Ok(()),
    })
}

enum Field<'a> {
    Integer(u64),
    Float(f32),
    Bytes(&'a [u8]),
}

/// The numbered fields of one message.
fn fields(mut bytes: &[u8]) -> Parsed<Vec<(u64, Field<'_>)>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        fields.push(field(&mut bytes).ok_or(DAMAGED)?);
    }
    Ok(fields)
}

fn field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let key = varint(bytes)?;
    let value = match key & 7 {
        0 => Field::Integer(varint(bytes)?),
        1 => Field::Bytes(bytes.split_off(..8)?),
        2 => {
            let length = usize::try_from(varint(bytes)?).ok()?;
            Field::Bytes(bytes.split_off(..length)?)
        }
        5 => Field::Float(f32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?)),
        _ => return None,
    };
    Some((key >> 3, value))
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
}
