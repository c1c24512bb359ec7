//! Which format a file has, from `--input-format`, its first bytes, its name or its first lines.

use super::{Opened, delimited, json, parquet, transcript, xlsx};
use crate::files::bytes::ByteStream;
use crate::files::role::Wanted;
use crate::files::{Content, TextStream};
use crate::{Format, InputOptions, Result};

pub(crate) fn open(
    bytes: ByteStream,
    options: &InputOptions,
    content: Content,
    wanted: &Wanted,
) -> Result<Opened> {
    let declared = match options.input_format {
        Some(format) => Some(format),
        None => by_magic(&bytes)?.or_else(|| by_extension(&bytes.file.extension())),
    };
    // Empty lines of text are left for the message that gives every file's length.
    let is_prose =
        content == Content::Sentences && declared.is_none_or(|format| format == Format::Lines);
    if bytes.magic.is_empty() && !is_prose {
        return Err(bytes.file.error("the file is empty"));
    }
    match declared {
        Some(Format::Parquet) => return parquet::open(bytes),
        Some(Format::Xlsx) => return xlsx::open(bytes, options, content, wanted),
        _ => {}
    }
    let mut text = TextStream::new(bytes, options)?;
    let format = match declared {
        Some(format) => Some(format),
        None => json::detect(&mut text, content, wanted)?,
    };
    match format {
        Some(format @ (Format::Json | Format::Jsonl)) => json::open(text, format, wanted),
        Some(format @ (Format::Kaldi | Format::Trn)) => Ok(transcript::open(text, format)),
        format => delimited::open(text, format, options, content, wanted),
    }
}

fn by_magic(bytes: &ByteStream) -> Result<Option<Format>> {
    let unread = |kind, advice| Err(bytes.file.error(format!("this is {kind}; {advice}")));
    match bytes.magic[..] {
        // A text file can start with these four letters, but not go on with a control character.
        [b'P', b'A', b'R', b'1', 0x15 | 0x19, ..] => Ok(Some(Format::Parquet)),
        [b'P', b'K', 3, 4, ..] => Ok(Some(Format::Xlsx)),
        [0xD0, 0xCF, 0x11, 0xE0, ..] => {
            unread("an old or encrypted Excel file", "save it as xlsx or CSV")
        }
        [0x93, b'N', b'U', b'M', ..] => {
            unread("a NumPy array", "save it as CSV, or score it from Python")
        }
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0] => unread("an Arrow file", "save it as Parquet"),
        [0x28, 0xB5, 0x2F, 0xFD, ..]
        | [0xFD, b'7', b'z', b'X', ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&'] => unread(
            "compressed, but not by gzip",
            "decompress it, or pipe it in as -",
        ),
        _ => Ok(None),
    }
}

fn by_extension(extension: &str) -> Option<Format> {
    match extension {
        "ndjson" => Some(Format::Jsonl),
        "tab" => Some(Format::Tsv),
        extension => extension.parse().ok(),
    }
}
