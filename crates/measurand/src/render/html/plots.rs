//! Small SVG drawings.

use maud::{Markup, html};

use super::LONGEST_CELL;
use crate::render::tables::headline_comparisons;
use crate::render::words::shorten;
use crate::report::{Comparison, Report, Verdict};

/// The number of colours in the style sheet.
const COLOURS: usize = 8;

/// For each row of the table of differences, the difference and its interval beside zero.
pub(super) fn forest(report: &Report) -> Vec<Markup> {
    const HALF_WIDTH: f64 = 90.0;
    let ends = |comparison: &Comparison| comparison.interval.unwrap_or([comparison.difference; 2]);
    let comparisons = headline_comparisons(report);
    let mut rows = Vec::new();
    // Each metric has a scale of its own.
    for family in comparisons.chunk_by(|a, b| a.name == b.name) {
        let reach = family
            .iter()
            .flat_map(|c| ends(c))
            .map(f64::abs)
            .fold(f64::MIN_POSITIVE, f64::max);
        let x = |difference: f64| format!("{:.1}", difference / reach * HALF_WIDTH);
        rows.extend(family.iter().map(|comparison| {
            let [low, high] = ends(comparison);
            let verdict = match comparison.verdict {
                Some(Verdict::Better) => "better",
                Some(Verdict::Worse) => "worse",
                _ => "noise",
            };
            html! {
                svg.forest.(verdict) viewBox="-100 -13 200 26" aria-hidden="true" {
                    line.guide y1="-13" y2="13" {}
                    line x1=(x(low)) x2=(x(high)) {}
                    circle cx=(x(comparison.difference)) r="4" {}
                }
            }
        }));
    }
    rows
}

/// Named points to be joined, with both coordinates from 0 to 1.
pub(super) type Line = (String, Vec<[f64; 2]>);

/// Lines in the unit square, with the `diagonal` where that is the line to compare with.
pub(super) fn unit_square(
    title: &str,
    [x_axis, y_axis]: [&str; 2],
    lines: &[Line],
    diagonal: bool,
) -> Markup {
    const SIDE: f64 = 200.0;
    let path = |points: &[[f64; 2]]| -> String {
        let defined = points
            .iter()
            .filter(|[x, y]| x.is_finite() && y.is_finite());
        defined
            .map(|[x, y]| format!("{:.1},{:.1} ", x * SIDE, (1.0 - y) * SIDE))
            .collect()
    };
    let colour = |index: usize| format!("color:var(--c{})", index % COLOURS);
    html! {
        section.plot {
            h2 { (title) }
            svg viewBox="-36 -8 248 242" role="img" aria-label=(title) {
                @for tick in [0.0, 0.25, 0.5, 0.75, 1.0] {
                    polyline.grid points=(path(&[[tick, 0.0], [tick, 1.0]])) {}
                    polyline.grid points=(path(&[[0.0, tick], [1.0, tick]])) {}
                    text x=(tick * SIDE) y="212" { (tick) }
                    text x="-12" y=((1.0 - tick) * SIDE + 3.0) { (tick) }
                }
                text x="100" y="228" { (x_axis) }
                text transform="rotate(-90)" x="-100" y="-27" { (y_axis) }
                @if diagonal { polyline.guide points=(path(&[[0.0, 0.0], [1.0, 1.0]])) {} }
                @for (index, (_, points)) in lines.iter().enumerate() {
                    polyline.curve style=(colour(index)) points=(path(points)) {}
                }
            }
            @if lines.len() > 1 {
                p.legend { @for (index, (name, _)) in lines.iter().enumerate() {
                    span { i style=(colour(index)) {} (shorten(name, LONGEST_CELL)) }
                } }
            }
        }
    }
}
