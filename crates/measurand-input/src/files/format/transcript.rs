//! Speech transcripts that carry an utterance id on each line: Kaldi's `text` and NIST's trn.

use std::collections::HashSet;

use super::{Block, Opened, Part, Reader, Schema, lazy_block};
use crate::column::Rows;
use crate::files::text::whole_lines;
use crate::files::{TextBlock, TextStream};
use crate::{Column, Error, Format, Result, excerpt};

pub(super) fn open(text: TextStream, format: Format) -> Opened {
    Opened {
        reader: Box::new(Transcripts { text, format }),
        schema: Schema::new(format, vec!["id".to_owned(), "text".to_owned()]),
    }
}

struct Transcripts {
    text: TextStream,
    format: Format,
}

impl Reader for Transcripts {
    fn next_block(&mut self, columns: &[usize]) -> Result<Option<Block>> {
        let Some(block) = self.text.next_raw(|bytes, _| Ok(whole_lines(bytes)))? else {
            return Ok(None);
        };
        let (file, format, columns) = (self.text.file.clone(), self.format, columns.to_vec());
        Ok(lazy_block(move || {
            parse(&block.decode(&file)?, &file.name, format, &columns)
        }))
    }
}

fn parse(block: &TextBlock, file: &str, format: Format, columns: &[usize]) -> Result<Part> {
    let (mut rows, mut lines) = (Vec::new(), Vec::new());
    for (number, line) in block.lines().filter(|(_, line)| !line.trim().is_empty()) {
        let no_id = || {
            format!(
                "expected words and then an id in parentheses, found {}",
                excerpt(line)
            )
        };
        rows.push(id_and_words(line, format).ok_or_else(|| Error::at_line(file, number, no_id()))?);
        lines.push(number);
    }
    let lines = Rows::Each(lines.into());
    let column = |&at: &usize| {
        Column::from_iter(rows.iter().map(|row| Some(row[at]))).on_rows(lines.clone())
    };
    Ok(columns.iter().map(column).collect())
}

fn id_and_words(line: &str, format: Format) -> Option<[&str; 2]> {
    let line = line.trim();
    let (id, words) = if format == Format::Trn {
        let (words, id) = line.strip_suffix(')')?.rsplit_once('(')?;
        // Sphinx puts a score after the id.
        (id.split_whitespace().next()?, words)
    } else {
        line.split_once(char::is_whitespace).unwrap_or((line, ""))
    };
    Some([id, words.trim()])
}

/// The utterance ids that a file of plain lines seems to carry.
pub(crate) struct Keyed {
    pub format: Format,
    pub ids: HashSet<String>,
    pub example: String,
}

/// The ids of the first lines, if each has its own and most have words too.
pub(crate) fn looks_keyed(head: &str) -> Option<Keyed> {
    [Format::Kaldi, Format::Trn].into_iter().find_map(|format| {
        let lines = head.lines().filter(|line| !line.trim().is_empty());
        let rows = lines.map(|line| id_and_words(line, format).filter(|[id, _]| looks_like_id(id)));
        let rows: Vec<_> = rows.collect::<Option<_>>()?;
        let ids: HashSet<_> = rows.iter().map(|[id, _]| (*id).to_owned()).collect();
        let worded = rows.iter().filter(|[_, words]| !words.is_empty()).count();
        // A sentence or two can start with a number or a code by chance.
        let marked = rows
            .iter()
            .all(|[id, _]| id.len() > 3 && (id.contains(['-', '_']) || id.starts_with("utt")));
        let enough = rows.len() >= if marked { 2 } else { 3 };
        (enough && ids.len() == rows.len() && 2 * worded >= rows.len()).then(|| Keyed {
            format,
            ids,
            example: rows[0][0].to_owned(),
        })
    })
}

fn looks_like_id(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit() || c == '_')
        && word.ends_with(|c: char| c.is_ascii_alphanumeric())
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./:#".contains(c))
}
