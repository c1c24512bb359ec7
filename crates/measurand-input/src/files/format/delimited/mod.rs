//! CSV, TSV and plain lines, which are a table of one column without a separator.

mod parse;
mod quotes;
mod sniff;
mod split;

use std::sync::Arc;

use super::layout::{Layout, Record, known_header};
use super::{Block, Naming, Opened, Reader, lazy_block, looks_keyed};
use crate::files::role::Wanted;
use crate::files::text::{BLOCK_BYTES, whole_lines};
use crate::files::{Content, TextStream};
use crate::{Format, Header, InputOptions, Result};
use parse::{Blanks, Parser};
use quotes::Quoting;

/// How a file separates and quotes its cells.
#[derive(Clone, Copy, Debug)]
struct Dialect {
    /// LF in plain lines.
    separator: u8,
    quoting: Quoting,
}

impl Dialect {
    const LINES: Self = Self {
        separator: b'\n',
        quoting: Quoting::Never,
    };

    fn new(separator: u8) -> Self {
        let quoting = if separator == b'\t' {
            Quoting::Undecided
        } else {
            Quoting::Always
        };
        Self { separator, quoting }
    }

    fn format(self) -> Format {
        match self.separator {
            b'\n' => Format::Lines,
            b'\t' => Format::Tsv,
            _ => Format::Csv,
        }
    }
}

/// Opens a file as `format`, or as what its first lines look like.
pub(super) fn open(
    mut text: TextStream,
    format: Option<Format>,
    options: &InputOptions,
    content: Content,
    wanted: &Wanted,
) -> Result<Opened> {
    let file = text.file.clone();
    text.head()?;
    let whole = text.is_short();
    let head = sniff::Head {
        text: text.head()?,
        whole,
        file: &file,
    };
    let dialect = match format {
        Some(Format::Lines) => Dialect::LINES,
        Some(Format::Tsv) if options.input_format.is_some() => Dialect::new(b'\t'),
        Some(Format::Tsv) => head.table_dialect(b'\t', wanted),
        Some(_) => head.table_dialect(b',', wanted),
        None => head.undeclared_dialect(content, wanted),
    };
    let is_lines = dialect.separator == b'\n';
    let is_prose = is_lines && content == Content::Sentences;
    let records = head.records(dialect, sniff::FEW_ROWS);
    if records.is_empty()
        && !whole
        && !is_prose
        && (head.text.is_empty() || head.text.contains('"'))
    {
        let problem = "the first row is over 4 MiB long, or has a quote that is never closed";
        return Err(file.error(problem));
    }
    let layout = match options.header {
        Some(Header::Yes) if is_lines && !records.is_empty() => {
            Layout::headed(&records, Naming::Named)
        }
        _ if is_prose || is_lines && format.is_some() => Layout::headless(1, 1),
        header => find_layout(&head, dialect, &records, wanted, header),
    };
    let mut schema = layout.schema(dialect.format());
    schema.decimal_commas = !is_prose && sniff::has_decimal_commas(&records, dialect);
    if is_lines && format.is_none() {
        schema.keyed = looks_keyed(head.text);
    }
    let blanks = match content {
        Content::Sentences | Content::LabelSets if is_lines => Blanks::Kept,
        Content::LabelSets if layout.holds_only_sets(&records, wanted) => Blanks::Unclear,
        _ => Blanks::Skipped,
    };
    let parser = Parser::new(&head, dialect, &layout, options.header.is_none(), blanks);
    // A batch of a very wide table should still hold a fair number of rows.
    text.block_bytes = (layout.names.len() << 11).clamp(BLOCK_BYTES, 16 * BLOCK_BYTES);
    text.skip_to(layout.data_line);
    let reader = Box::new(Delimited {
        text,
        dialect,
        parser: Arc::new(parser),
    });
    Ok(Opened { reader, schema })
}

fn find_layout(
    head: &sniff::Head,
    dialect: Dialect,
    first: &[Record],
    wanted: &Wanted,
    header: Option<Header>,
) -> Layout {
    let layout = Layout::find(first, wanted, header);
    let known = layout
        .names
        .iter()
        .filter(|name| wanted.is_known(name))
        .count();
    if header.is_some() || known > 1 || layout.naming == Naming::Unnamed {
        return layout;
    }
    // With many classes, the first row's label may come back only much later.
    let records = head.records(dialect, sniff::MANY_ROWS);
    let layout = Layout::find(&records, wanted, header);
    let is_lines = dialect.separator == b'\n';
    match layout.naming {
        Naming::Unclear(_) if is_lines => Layout {
            doubtful_lines: records
                .into_iter()
                .flat_map(|record| record.cells)
                .collect(),
            ..Layout::headless(1, 1)
        },
        // One word above numbers may be a label such as "abstain".
        Naming::Named if is_lines && known_header(&records, wanted).is_none() => {
            Layout::headed(&records, Naming::Unclear(records[0].line))
        }
        _ => layout,
    }
}

struct Delimited {
    text: TextStream,
    dialect: Dialect,
    parser: Arc<Parser>,
}

impl Reader for Delimited {
    fn next_block(&mut self, columns: &[usize]) -> Result<Option<Block>> {
        let (parser, dialect) = (Arc::clone(&self.parser), &mut self.dialect);
        let mut is_last = true;
        let cut = |bytes: &[u8], line| {
            let lines = &bytes[..whole_lines(bytes)];
            let end = quotes::whole_rows(lines, dialect, false)
                .map_err(|fault| fault.error(&parser.file, lines, line))?;
            // Blank lines wait for the next block, since only the file's end shows if they are rows.
            let end = parser.without_last_blanks(&bytes[..end]);
            is_last = end == 0;
            Ok(end)
        };
        let Some(mut block) = self.text.next_raw(cut)? else {
            return Ok(None);
        };
        if is_last {
            quotes::whole_rows(&block.bytes, dialect, true)
                .map_err(|fault| fault.error(&parser.file, &block.bytes, block.first_line))?;
            if !block.bytes.ends_with(b"\n") {
                block.bytes.push(b'\n');
            }
            block
                .bytes
                .truncate(parser.without_last_blanks(&block.bytes));
        }
        let (dialect, columns) = (*dialect, columns.to_vec());
        Ok(lazy_block(move || {
            parser.parse(block.decode(&parser.file)?, dialect, &columns)
        }))
    }

    fn into_text(self: Box<Self>) -> Option<TextStream> {
        (self.dialect.separator == b'\n').then_some(self.text)
    }
}
