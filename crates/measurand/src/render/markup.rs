//! Markdown and LaTeX.

use super::document::Block;
use super::tables::{Align, Table};
use super::terminal::printable;

pub(super) fn markdown(blocks: &[Block]) -> String {
    let heading = |title: &str| match title {
        "" => String::new(),
        _ => format!("### {}\n\n", escape_markdown(title)),
    };
    let parts = blocks.iter().map(|block| match block {
        Block::Paragraph(text) => escape_markdown_line(text) + "\n",
        Block::List(title, entries) => {
            let entries = entries
                .iter()
                .map(|entry| format!("- {}\n", escape_markdown_line(entry)));
            heading(title) + &String::from_iter(entries)
        }
        Block::Table(table) => {
            let mut rows = joined_rows(table, escape_markdown, " | ");
            rows.insert(1, alignments(table, ":--", "--:").join(" | "));
            heading(&table.title)
                + &String::from_iter(rows.iter().map(|row| format!("| {row} |\n")))
        }
    });
    parts.collect::<Vec<_>>().join("\n")
}

pub(super) fn latex(blocks: &[Block]) -> String {
    let heading = |title: &str| match title {
        "" => String::new(),
        _ => format!("\\noindent\\textbf{{{}}}\n\n", escape_latex(title)),
    };
    let parts = blocks.iter().map(|block| match block {
        Block::Paragraph(text) => escape_latex(text) + "\n",
        Block::List(title, entries) => {
            let items = entries.iter().map(|entry| format!("\\item {}\n", escape_latex(entry)));
            format!("{}\\begin{{itemize}}\n{}\\end{{itemize}}\n", heading(title), String::from_iter(items))
        }
        Block::Table(table) => {
            let rows = joined_rows(table, escape_latex, " & ");
            let body = rows[1..].iter().map(|row| format!("{row} \\\\\n"));
            format!(
                "{}\\begin{{tabular}}{{{}}}\n\\toprule\n{} \\\\\n\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
                heading(&table.title),
                alignments(table, "l", "r").concat(),
                rows[0],
                String::from_iter(body),
            )
        }
    });
    parts.collect::<Vec<_>>().join("\n")
}

fn joined_rows(table: &Table, escape: fn(&str) -> String, separator: &str) -> Vec<String> {
    let join = |row: &Vec<String>| {
        row.iter()
            .map(|cell| escape(cell))
            .collect::<Vec<_>>()
            .join(separator)
    };
    table.rows.iter().map(join).collect()
}

fn alignments<'a>(table: &Table, left: &'a str, right: &'a str) -> Vec<&'a str> {
    table
        .align
        .iter()
        .map(|&align| if align == Align::Left { left } else { right })
        .collect()
}

fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        if "\\`*_[]<>|&~$#@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// At the start of a line, text could also open a list or a block of code.
fn escape_markdown_line(text: &str) -> String {
    let mut escaped = escape_markdown(text.trim_start());
    let digits = escaped.bytes().take_while(u8::is_ascii_digit).count();
    if escaped[digits..].starts_with(['-', '+', '.', ')']) {
        escaped.insert(digits, '\\');
    }
    escaped
}

fn escape_latex(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        // After `\\` or `\item`, these would be read as arguments.
        '[' | ']' | '*' => format!("{{{c}}}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        _ => c.to_string(),
    };
    printable(text).chars().map(escape).collect()
}
