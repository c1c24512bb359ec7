//! States whose checksum is right and whose content is not.

use measurand::classification::{Classification, Data, Options, System};
use measurand::input::Column;
use measurand::text::{Segments, Text, TextOptions};
use measurand::{Result, Run, Tally};
use serde_json::{Value, json};

/// Reads back the state of `tally` with `value` at the JSON `pointer`.
fn reopened<T: Tally>(tally: &T, pointer: &str, value: Value) -> Result<T> {
    let mut tree = serde_json::to_value(tally).unwrap();
    *tree.pointer_mut(pointer).unwrap() = value;
    T::from_bytes(&serde_json::from_value::<T>(tree).unwrap().to_bytes()?)
}

fn exact_match() -> Text {
    let options = TextOptions::for_metrics(&["exact_match"]);
    Text::of_whole(options, Segments::new(&["x"], &["x"]), &Run::default()).unwrap()
}

#[test]
fn scored_rows_must_agree_with_their_counts() {
    let mut data = Data::new(&[0, 1], [System::scoring(&[0.2, 0.7])]);
    data.keys.by = vec![Column::from(&["a", "b"])];
    data.frequency = Some(Column::from(&[1, 1]));
    let mut tally = Classification::new(Options::default()).unwrap();
    tally.update(&data, &Run::default()).unwrap();
    assert!(reopened(&tally, "/counted/blocks/0/scores/0", json!(0.3)).is_ok());
    for (column, values) in [
        ("cells", json!([0, 0])),
        ("frequencies", json!([u64::MAX, 1])),
        ("weights", json!([-1.0, 1.0])),
    ] {
        let error = reopened(&tally, &format!("/counted/blocks/0/{column}"), values).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{column}: {error}");
    }
}

#[test]
fn a_count_of_rows_that_a_merge_would_overflow_is_refused() {
    let rows = "/totals/ledger/whole/records/rows";
    let error = reopened(&exact_match(), rows, json!(u64::MAX)).unwrap_err();
    assert!(error.to_string().contains("damaged"), "{error}");
}

#[test]
fn more_successes_than_trials_do_not_panic() {
    let total = "/totals/ledger/whole/records/total";
    let tally = reopened(&exact_match(), total, json!([3.0, 1.0])).unwrap();
    let report = tally.report(&Run::default()).unwrap();
    assert_eq!(report.value("exact_match").unwrap(), 3.0);
}
