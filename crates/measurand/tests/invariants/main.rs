//! Crosses every metric with what must not change its value, and with its extremes.
#![cfg(feature = "neural")]

mod items;
mod modes;

use std::collections::BTreeMap;

use measurand::Report;
use measurand::definition::{self, Better};
use measurand::report::Scores;

use items::Item;
use modes::{MODES, Plan};

const SEEDS: [u64; 3] = [1, 2, 3];

/// Every value in a report by system, class index and metric, with NaN for none.
fn values(report: &Report) -> BTreeMap<(usize, usize, &str), f64> {
    let mut values = BTreeMap::new();
    for (system, scores) in report.systems.iter().enumerate() {
        let parts: Vec<&Scores> = [scores].into_iter().chain(&scores.classes).collect();
        for (class, part) in parts.into_iter().enumerate() {
            for (name, metric) in &part.metrics {
                values.insert(
                    (system, class, name.as_str()),
                    metric.value.unwrap_or(f64::NAN),
                );
            }
        }
    }
    values
}

#[track_caller]
fn assert_same_values(found: &Report, expected: &Report, change: &str) {
    let (found, expected) = (values(found), values(expected));
    assert!(
        found.keys().eq(expected.keys()),
        "{change} changes the set of metrics"
    );
    for ((place, found), expected) in found.iter().zip(expected.values()) {
        let same = (found - expected).abs() <= 1e-11 * expected.abs().max(1.0)
            || (found.is_nan() && expected.is_nan());
        assert!(same, "{change} moves {place:?} from {expected} to {found}");
    }
}

#[test]
fn every_metric_is_in_some_mode() {
    let reports = MODES.map(|mode| mode(&items::random(1), Plan::WHOLE));
    for metric in definition::all() {
        let has_it = |report: &Report| {
            values(report)
                .iter()
                .any(|(place, value)| place.2 == metric.name && !value.is_nan())
        };
        assert!(
            reports.iter().any(has_it),
            "add a mode that gives {}",
            metric.name
        );
    }
}

#[test]
fn values_do_not_depend_on_how_items_arrive_or_what_classes_are_called() {
    for (mode, seed) in MODES
        .into_iter()
        .flat_map(|mode| SEEDS.map(|seed| (mode, seed)))
    {
        let mut items = items::random(seed);
        let expected = mode(&items, Plan::WHOLE);
        for (change, plan) in [
            (
                "batches of 1",
                Plan {
                    batch: 1,
                    ..Plan::WHOLE
                },
            ),
            (
                "batches of 7",
                Plan {
                    batch: 7,
                    ..Plan::WHOLE
                },
            ),
            (
                "sharding",
                Plan {
                    shard: 13,
                    ..Plan::WHOLE
                },
            ),
            (
                "renaming",
                Plan {
                    classes: ["0", "10", "20"],
                    ..Plan::WHOLE
                },
            ),
        ] {
            assert_same_values(&mode(&items, plan), &expected, change);
        }
        items.sort_by(|a, b| a.reference.cmp(&b.reference));
        assert_same_values(&mode(&items, Plan::WHOLE), &expected, "reordering");
    }
}

#[test]
fn threads_do_not_change_a_byte() {
    for mode in MODES {
        let [one, three] = [1, 3].map(|threads| {
            let report = mode(
                &items::random(4),
                Plan {
                    threads: Some(threads),
                    intervals: true,
                    ..Plan::WHOLE
                },
            );
            serde_json::to_string(&report).unwrap()
        });
        assert_eq!(one, three);
    }
}

#[test]
fn a_weight_of_two_is_a_repeated_row() {
    for mode in modes::WEIGHTED {
        let mut weighted = items::random(5);
        let repeated = [&weighted[..], &weighted[..9]].concat();
        weighted[..9].iter_mut().for_each(|item| item.weight = 2.0);
        assert_same_values(
            &mode(&weighted, Plan::WHOLE),
            &mode(&repeated, Plan::WHOLE),
            "weighting",
        );
    }
}

#[test]
fn values_and_intervals_stay_in_range() {
    for mode in MODES {
        let report = mode(
            &items::random(6),
            Plan {
                intervals: true,
                ..Plan::WHOLE
            },
        );
        for (name, metric) in report.systems.iter().flat_map(|system| &system.metrics) {
            let (least, most) = definition::find(name).unwrap().range;
            let Some(value) = metric.value else { continue };
            let [low, high] = metric.interval.unwrap_or([value; 2]);
            assert!(
                [least, low, value, high, most].is_sorted_by(|a, b| *a <= b + 1e-9),
                "{name}: {metric:?}"
            );
        }
    }
}

#[test]
fn perfect_predictions_get_the_best_value() {
    let items: Vec<Item> = items::random(7).into_iter().map(Item::perfect).collect();
    for mode in modes::PREDICTING {
        for ((_, _, name), value) in values(&mode(&items, Plan::WHOLE)) {
            let metric = definition::find(name).unwrap();
            let best = match metric.better {
                Better::Higher => metric.range.1,
                Better::Lower => metric.range.0,
                Better::Neither => continue,
            };
            let is_best = if best.is_finite() {
                (value - best).abs() < 1e-6
            } else {
                value.is_nan()
            };
            assert!(is_best, "{name} is {value}");
        }
    }
}

#[test]
fn empty_predictions_are_counted_and_get_nothing_right() {
    let items: Vec<Item> = items::random(8).into_iter().map(Item::empty).collect();
    let text = modes::text(&items, Plan::WHOLE);
    for ((_, _, name), value) in values(&text) {
        let expected = match name {
            "ter" => 100.0,
            "wer" | "cer" => 1.0,
            _ => 0.0,
        };
        assert_eq!(value, expected, "{name}");
    }
    for report in [
        modes::multilabel(&items, Plan::WHOLE),
        modes::spans(&items, Plan::WHOLE),
    ] {
        assert_eq!(report.value("micro_f1").unwrap(), 0.0);
        assert_eq!(report.systems[0].count, text.systems[0].count);
    }
}
