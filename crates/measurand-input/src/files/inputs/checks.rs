//! How files are keyed, what only several files together reveal, and whether the options suit them.

use std::collections::HashMap;

use measurand_metrics::classification::label;

use crate::files::Table;
use crate::files::align::Pick;
use crate::files::format::Keyed;
use crate::files::role::{is_key, plain};
use crate::{Error, Format, InputOptions, Result, excerpt};

/// Each table's key column, if `--id` or a transcript format joins them.
pub(super) fn keys(tables: &mut [Table], options: &InputOptions) -> Result<Option<Vec<usize>>> {
    let is_transcript = |table: &Table| matches!(table.format(), Format::Kaldi | Format::Trn);
    if options.id.is_none() && !tables.iter().any(is_transcript) {
        return Ok(None);
    }
    let name = options.id.as_deref().unwrap_or("id");
    let key = |table: &mut Table| match is_transcript(table) {
        true => Ok(0),
        false => table
            .find("--id", name)?
            .ok_or_else(|| table.no_column("--id", name)),
    };
    tables.iter_mut().map(key).collect::<Result<_>>().map(Some)
}

/// Pairs of columns that look like one key in two files that are matched by position. The flag is
/// false for names such as `model_id`, which are keys only if their values are distinct.
pub(super) fn shared_keys(
    tables: &[Table],
    is_chosen: impl Fn(Pick) -> bool,
) -> Vec<([Pick; 2], bool)> {
    let mut seen: Vec<(String, Pick)> = Vec::new();
    let mut pairs = Vec::new();
    for (table, names) in tables.iter().map(Table::names).enumerate() {
        for (column, name) in names.iter().enumerate() {
            let (at, plain) = (Pick { table, column }, plain(name));
            let may_be_key = plain.ends_with("_id")
                || name.ends_with("Id")
                || name.ends_with("ID")
                || plain == "index";
            if !is_key(name) && !may_be_key || is_chosen(at) {
                continue;
            }
            match seen
                .iter()
                .find(|(other, first)| *other == plain && first.table != table)
            {
                Some(&(_, first)) => pairs.push(([first, at], is_key(name))),
                None => seen.push((plain, at)),
            }
        }
    }
    pairs
}

/// Ids that two files share would be scored as correct words, or as part of each label.
pub(super) fn no_hidden_ids(tables: &[Table]) -> Result<()> {
    let mut keyed = tables
        .iter()
        .filter_map(|table| Some((table, table.schema.keyed.as_ref()?)));
    let Some((
        table,
        Keyed {
            format,
            ids,
            example,
        },
    )) = keyed.next()
    else {
        return Ok(());
    };
    let Some((other, _)) = keyed.find(|(_, other)| !other.ids.is_disjoint(ids)) else {
        return Ok(());
    };
    Err(table.file.error(format!(
        "its lines and those of {} carry ids, such as {}; pass --input-format {format} \
         to match lines by them, or --input-format lines to score them too",
        other.name(),
        excerpt(example),
    )))
}

/// A header above one file of labels makes it a line longer than the others, but headers above all
/// of them would be scored. They show as first lines that no file repeats, where labels are seldom rare.
pub(super) fn no_hidden_headers(tables: &[Table]) -> Result<()> {
    let split = tables
        .iter()
        .map(|table| table.schema.doubtful_lines.split_first());
    let files: Vec<_> = split.collect::<Option<_>>().unwrap_or_default();
    let [(first, labels), _, ..] = files[..] else {
        return Ok(());
    };
    let mut counts = HashMap::new();
    labels
        .iter()
        .for_each(|label| *counts.entry(label).or_insert(0) += 1);
    let rare = counts.values().filter(|&&count| count == 1).count();
    let recurs = |label| files.iter().any(|(_, rest)| rest.contains(label));
    if rare == labels.len()
        || rare > (labels.len() / 20).max(2)
        || files.iter().any(|file| recurs(file.0))
        || tables.iter().all(is_binary)
    {
        return Ok(());
    }
    Err(tables[0].file.error(format!(
        "the first line, {}, is not seen again, so it could be a header or data; pass --header yes or --header no",
        excerpt(first)
    )))
}

/// Whether a file's lines, the first included, are all of a pair such as `yes` and `no`.
fn is_binary(table: &Table) -> bool {
    let lines = table.schema.doubtful_lines.iter();
    let labels = Vec::from_iter(lines.map(|line| label::canonical(line)));
    label::usual_pair(labels.iter().map(AsRef::as_ref)).is_some()
}

pub(super) fn options_apply(tables: &[Table], options: &InputOptions, joined: bool) -> Result<()> {
    use Format::{Csv, Lines, Parquet, Tsv, Xlsx};
    let any = |suits: fn(Format) -> bool| tables.iter().any(|table| suits(table.format()));
    let rules = [
        (
            options.unmatched.is_some(),
            joined && tables.len() > 1,
            "--unmatched applies to several files that --id joins",
        ),
        (
            options.sheet.is_some(),
            any(|format| format == Xlsx),
            "--sheet applies to Excel workbooks",
        ),
        (
            options.header.is_some(),
            any(|format| matches!(format, Csv | Tsv | Xlsx | Lines)),
            "--header applies to CSV, TSV, Excel and plain lines",
        ),
        (
            options.encoding.is_some(),
            any(|format| !matches!(format, Parquet | Xlsx)),
            "--encoding applies to text files",
        ),
    ];
    match rules.iter().find(|(given, applies, _)| *given && !applies) {
        Some((_, _, rule)) => Err(Error::Usage(format!("{rule}, and there are none here"))),
        None => Ok(()),
    }
}
