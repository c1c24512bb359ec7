//! Which encoding a byte order mark or `--encoding` gives a file.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::bytes::ByteStream;
use super::text::BLOCK_BYTES;
use crate::{Error, InputOptions, Result, excerpt};

/// The file's encoding, unless it is UTF-8.
pub(super) fn of(
    bytes: &mut ByteStream,
    options: &InputOptions,
) -> Result<Option<&'static Encoding>> {
    let (mut own, mut shared) = (None, None);
    for entry in options.encoding.iter().flat_map(|list| list.split(',')) {
        match entry.rsplit_once('=') {
            Some((file, label)) if Path::new(file) == Path::new(&bytes.file.name) => {
                own = Some(named(label)?)
            }
            Some(_) => {}
            None => shared = Some(named(entry)?),
        }
    }
    own = Encoding::for_bom(&bytes.magic).map(|bom| bom.0).or(own);
    let encoding = own.or(shared).filter(|&encoding| encoding != UTF_8);
    if let (None, Some(encoding)) = (own, encoding) {
        refuse_utf8(bytes, encoding)?;
    }
    Ok(encoding)
}

/// An encoding that was meant for one file would garble a UTF-8 file beside it without any error.
fn refuse_utf8(bytes: &mut ByteStream, encoding: &'static Encoding) -> Result<()> {
    let start = bytes.peek(BLOCK_BYTES)?;
    let valid = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    // The last character may be cut short.
    if valid.is_ascii() || valid.len() < start.len().min(BLOCK_BYTES - 3) {
        return Ok(());
    }
    let name = encoding.name();
    Err(bytes.file.error(format!(
        "the file is UTF-8, which {name} would garble; say which file is not, as in --encoding FILE={name}"
    )))
}

fn named(label: &str) -> Result<&'static Encoding> {
    // Python's `latin-1` and `utf-8-sig` are not among the standard's labels.
    let plain = label.trim_end_matches("-sig").replace(['-', '_'], "");
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(label).or_else(|| known(&plain)).ok_or_else(|| {
        Error::Usage(format!(
            "--encoding {} is unknown; try windows-1252, utf-16le, shift_jis or gbk",
            excerpt(label)
        ))
    })
}
