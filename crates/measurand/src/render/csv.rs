//! A report as one long table, with a row for each value.

use serde_json::Value;

use super::printable;
use crate::report::{Report, Scores, comparison};
use crate::rows::{Cell, write_delimited};

const HEADER: &str = "system,group,class,metric,count,value,low,high,\
                      baseline,difference,difference_low,difference_high,p_value,p_adjusted,signature\n";

pub(super) fn render(report: &Report) -> String {
    let mut csv = HEADER.as_bytes().to_vec();
    for system in &report.systems {
        let groups = system
            .groups
            .iter()
            .map(|group| (Some(group.name.as_str()), group));
        for (group, scores) in [(None, system)].into_iter().chain(groups) {
            write_metrics(report, &system.name, [group, None], scores, &mut csv);
            for class in &scores.classes {
                write_metrics(
                    report,
                    &system.name,
                    [group, Some(&class.name)],
                    class,
                    &mut csv,
                );
            }
        }
    }
    // This goes to standard output, which may be a terminal.
    let csv = String::from_utf8_lossy(&csv);
    csv.lines().map(|line| printable(line) + "\n").collect()
}

fn write_metrics(
    report: &Report,
    system: &str,
    place: [Option<&str>; 2],
    scores: &Scores,
    csv: &mut Vec<u8>,
) {
    let number = |number: Option<f64>| number.map_or(Cell::Json(Value::Null), Cell::Number);
    let ends =
        |interval: Option<[f64; 2]>| [0, 1].map(|end| number(interval.map(|ends| ends[end])));
    for (name, metric) in &scores.metrics {
        let comparison =
            comparison::find(&report.comparisons, system, name).filter(|_| place == [None, None]);
        let [group, class] = place.map(Option::unwrap_or_default);
        let mut cells = Vec::from([system, group, class, name].map(Cell::Text));
        cells.extend([Cell::Count(scores.count), number(metric.value)]);
        cells.extend(ends(metric.interval));
        cells.push(Cell::Text(comparison.map_or("", |c| &c.baseline)));
        cells.push(number(comparison.map(|c| c.difference)));
        cells.extend(ends(comparison.and_then(|c| c.interval)));
        cells.push(number(comparison.and_then(|c| c.p_value)));
        cells.push(number(comparison.and_then(|c| c.p_adjusted)));
        cells.push(Cell::Text(metric.signature.as_deref().unwrap_or_default()));
        // Writing to memory cannot fail.
        let _ = write_delimited(&cells, b',', csv);
    }
}
