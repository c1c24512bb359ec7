//! What the fuzz targets share.

mod case;
mod tree;

use std::path::PathBuf;
use std::sync::LazyLock;

use measurand::render::Format;
use measurand::report::Scores;
use measurand::{Report, Run, Tally, definition};
use tempfile::TempDir;

pub use case::Case;
pub use tree::mutate_tree;

/// Makes the calling thread the only worker, so that an input takes the same path every time.
pub fn use_one_thread() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
    pool.use_current_thread().build_global().unwrap();
}

/// The path of a temporary file called `name` that holds `content`.
pub fn save(name: &str, content: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    let path = FOLDER.path().join(name);
    std::fs::write(&path, content).unwrap();
    path
}

/// The first line of `input`, if it is text, and the rest.
pub fn first_line(input: &[u8]) -> Option<(&str, &[u8])> {
    let end = input.iter().position(|&byte| byte == b'\n')?;
    Some((str::from_utf8(&input[..end]).ok()?, &input[end + 1..]))
}

/// A run with explanations and exhibits, and with few resamples.
pub fn quick_run() -> Run {
    let mut run = Run::default();
    (run.explain, run.exhibits) = (true, true);
    (run.statistics.confidence, run.statistics.resamples) = (Some(0.5), Some(4));
    run
}

/// Writes `report` in the format that any number `choice` picks. All of them would take most of the time.
pub fn render(report: &Report, choice: usize) {
    match choice % 6 {
        0 => report.render(Format::Table),
        1 => report.render(Format::Json),
        2 => report.render(Format::Markdown),
        3 => report.render(Format::Latex),
        4 => report.render(Format::Csv),
        _ => report.to_html(),
    };
}

/// Checks that a tally's report stays in range and renders, and that its state can be read back.
pub fn check<T: Tally>(tally: &T, run: &Run, choice: usize) {
    assert!(tally.is_valid(), "its own state would be called damaged");
    if let Ok(report) = tally.report(run) {
        report.systems.iter().for_each(check_ranges);
        let mut p_values = report.comparisons.iter().filter_map(|pair| pair.p_value);
        assert!(p_values.all(|p| (0.0..=1.0).contains(&p)));
        render(&report, choice);
    }
}

fn check_ranges(scores: &Scores) {
    const ROUNDING: f64 = 1e-9;
    for (name, metric) in &scores.metrics {
        let (least, greatest) = definition::find(name).unwrap().range;
        for value in metric.value.iter().chain(metric.interval.iter().flatten()) {
            let range = least - ROUNDING..=greatest + ROUNDING;
            assert!(range.contains(value), "{name} is out of range: {metric:?}");
        }
    }
    let parts = scores.classes.iter().chain(&scores.groups);
    parts.for_each(check_ranges);
}

/// Puts `changed` in `input` and returns its size, or leaves the mutation to libFuzzer if none fits.
pub fn replace(input: &mut [u8], size: usize, most: usize, changed: Option<Vec<u8>>) -> usize {
    match changed.filter(|bytes| bytes.len() <= most) {
        Some(bytes) => {
            input[..bytes.len()].copy_from_slice(&bytes);
            bytes.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(input, size, most),
    }
}
