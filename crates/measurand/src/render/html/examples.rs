//! Where text generators and language models fail: segments and passages.

use std::collections::HashSet;

use maud::{Markup, html};

use super::{LONGEST_CELL, heat};
use crate::render::tables::name_among;
use crate::render::words::{label, rounded, shorten};
use crate::report::Report;
use crate::report::exhibits::{Passage, Segment, Similarity};

/// A token this surprising, about one in a million, gets the deepest shade.
const DEEPEST_SURPRISAL: f64 = 14.0;
/// Heat maps are large, so a segment shows those of its first few systems.
const MOST_HEAT_MAPS: usize = 2;

pub(super) fn parts(report: &Report) -> impl Iterator<Item = Markup> {
    const KEY: &str =
        "Short segments count for less. Marked words are in both a reference and an output.";
    let exhibits = &report.exhibits;
    let lists = [
        ("Where the systems differ most", &exhibits.differing),
        ("The worst segments", &exhibits.worst),
    ];
    let segments = lists.into_iter().flat_map(move |(title, segments)| {
        let heading = segments.first().map(|_| heading(title, KEY));
        heading
            .into_iter()
            .chain(segments.iter().map(move |one| segment(one, report)))
    });
    let heading = exhibits.passages.first().map(|_| {
        heading(
            "The most surprising passages",
            "The deeper a token's shade, the less the model expected it.",
        )
    });
    segments
        .chain(heading)
        .chain(exhibits.passages.iter().map(|one| passage(one, report)))
}

fn heading(title: &str, key: &str) -> Markup {
    html! { div.wide { h2 { (title) } p.aside { (key) } } }
}

fn segment(segment: &Segment, report: &Report) -> Markup {
    let (in_references, in_hypotheses) = (
        vocabulary(&segment.references),
        vocabulary(&segment.hypotheses),
    );
    let outputs = report
        .systems
        .iter()
        .zip(&segment.hypotheses)
        .zip(&segment.scores);
    html! {
        section.wide {
            h3 { "Segment " (shorten(&segment.name, LONGEST_CELL)) }
            table.texts {
                @for reference in &segment.references {
                    tr { th { "reference" } td {} td dir="auto" { (marked(reference, &in_hypotheses)) } }
                }
                @for ((system, hypothesis), score) in outputs {
                    tr {
                        th { (shorten(&system.name, LONGEST_CELL)) }
                        td { (label(&segment.metric)) " " (rounded(&segment.metric, score.is_finite().then_some(*score))) }
                        td dir="auto" { (marked(hypothesis, &in_references)) }
                    }
                }
            }
            @for map in segment.similarities.iter().take(MOST_HEAT_MAPS) { (similarity(map, report)) }
        }
    }
}

/// Runs of letters and digits, and every other character alone. Scripts without spaces go by character.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let joins = |c: char| {
        c.is_alphanumeric() && !matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}')
    };
    let mut rest = text;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let run = rest.find(|c| !joins(c)).unwrap_or(rest.len());
        let (piece, after) = rest.split_at(run.max(first.len_utf8()));
        rest = after;
        Some(piece)
    })
}

fn vocabulary(texts: &[String]) -> HashSet<String> {
    let pieces = texts.iter().flat_map(|text| pieces(text));
    pieces
        .filter(|piece| piece.starts_with(char::is_alphanumeric))
        .map(str::to_lowercase)
        .collect()
}

fn marked(text: &str, vocabulary: &HashSet<String>) -> Markup {
    html! {
        @for piece in pieces(text) {
            @if vocabulary.contains(&piece.to_lowercase()) { mark { (piece) } } @else { (piece) }
        }
    }
}

fn similarity(map: &Similarity, report: &Report) -> Markup {
    // Cosines of contextual embeddings crowd near 1, so the shades span this matrix's own range.
    let least = map.values.iter().copied().fold(f32::INFINITY, f32::min);
    let most = map.values.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let rows = map
        .hypothesis_tokens
        .iter()
        .zip(map.values.chunks(map.reference_tokens.len().max(1)));
    let system = report
        .systems
        .get(map.system)
        .map_or("", |system| &system.name);
    html! {
        details {
            summary { "BERTScore's token similarities: " (shorten(system, LONGEST_CELL)) }
            table.heat.similarity {
                tr { th {} @for token in &map.reference_tokens { th scope="col" { (token) } } }
                @for (token, values) in rows {
                    tr {
                        th { (token) }
                        @for value in values {
                            td style=(heat(((value - least) / (most - least)).into())) title=(format!("{value:.2}")) {}
                        }
                    }
                }
            }
        }
    }
}

fn passage(passage: &Passage, report: &Report) -> Markup {
    let system = report
        .systems
        .get(passage.system)
        .map_or("", |system| name_among(system, report));
    html! {
        section.wide {
            h3 { (shorten(&passage.name, LONGEST_CELL)) " " span.aside { (shorten(system, LONGEST_CELL)) } }
            p.passage dir="auto" {
                @for (token, surprisal) in &passage.tokens {
                    span style=(heat(f64::from(*surprisal) / DEEPEST_SURPRISAL)) title=(format!("{surprisal:.2} nats")) {
                        (shorten(token, LONGEST_CELL))
                    }
                }
            }
        }
    }
}
