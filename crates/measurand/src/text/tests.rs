//! What must hold however segments are batched, sharded and saved.

use super::{Segments, Text, TextOptions};
use crate::{Run, Tally};

/// English, then enough Chinese to change the tokenizer.
const REFERENCES: [&str; 3] = ["OK, go now", "今天天气很好，我们出去走走吧", "明天会下雨"];
const HYPOTHESES: [&str; 3] = ["OK, go", "今天天气不错，我们出去走走", "明天要下雨"];

fn tally(options: TextOptions, rows: std::ops::Range<usize>) -> Text {
    let mut tally = Text::new(options).unwrap();
    let run = Run {
        exhibits: true,
        ..Run::default()
    };
    for row in rows {
        tally
            .update(
                Segments::new(&REFERENCES[row..=row], &HYPOTHESES[row..=row]),
                &run,
            )
            .unwrap();
    }
    tally
}

fn json(tally: &Text) -> String {
    serde_json::to_string(&tally.report(&Run::default()).unwrap()).unwrap()
}

#[test]
fn the_tokenizer_does_not_depend_on_batches_or_shards() {
    let whole = Text::score(
        TextOptions::default(),
        Segments::new(&REFERENCES, &HYPOTHESES),
        &Run::default(),
    );
    let whole = serde_json::to_string(&whole.unwrap()).unwrap();
    assert!(whole.contains("tok:zh"));
    for split in 0..=3 {
        let saved = |rows| {
            Text::from_bytes(&tally(TextOptions::default(), rows).to_bytes().unwrap()).unwrap()
        };
        let mut merged = saved(0..split);
        merged.merge(saved(split..3)).unwrap();
        assert_eq!(json(&merged), whole, "{split}");
    }
}

#[test]
fn other_settings_are_refused_by_name() {
    let mut ours = tally(TextOptions::default(), 0..2);
    let before = json(&ours);
    let lowercase = TextOptions {
        lowercase: true,
        ..TextOptions::default()
    };
    for (options, named) in [
        (lowercase, "case:lc"),
        (TextOptions::for_metrics(&["cer"]), "cer"),
    ] {
        let error = ours.merge(tally(options, 2..3)).unwrap_err();
        assert!(error.to_string().contains(named), "{error}");
    }
    assert_eq!(json(&ours), before);
}

#[test]
fn a_failed_update_changes_nothing() {
    let mut ours = tally(TextOptions::for_metrics(&["ter"]), 0..1);
    let before = json(&ours);
    let mut texts = vec!["a".to_owned(); 10_000];
    texts.push("a ".repeat(30_000));
    let error = ours
        .update(Segments::new(&texts, &texts), &Run::default())
        .unwrap_err();
    assert!(error.to_string().contains("[10000]"), "{error}");
    assert!(
        ours.update(
            Segments::new(&REFERENCES, &HYPOTHESES[..2]),
            &Run::default()
        )
        .is_err()
    );
    assert_eq!(json(&ours), before);
}

#[test]
fn the_worst_examples_keep_their_numbers_across_shards() {
    let options = TextOptions::for_metrics(&["cer"]);
    let mut merged = tally(options.clone(), 0..1);
    merged.merge(tally(options, 1..3)).unwrap();
    let report = merged
        .report(&Run {
            exhibits: true,
            ..Run::default()
        })
        .unwrap();
    let worst: Vec<_> = report
        .exhibits
        .worst
        .iter()
        .map(|example| (&*example.name, example.scores[0]))
        .collect();
    assert_eq!(worst, [("2", 3.0 / 14.0), ("1", 0.4), ("3", 0.2)]);
}

#[test]
fn a_garbled_sentence_is_a_better_example_than_one_wrong_word() {
    let said = [
        "hello",
        "the captain sounded the horn twice before the fog lifted",
    ];
    let heard = [
        "hi",
        "the cap ten sound it a horn twice before the fog lifted",
    ];
    let run = Run {
        exhibits: true,
        ..Run::default()
    };
    let segments = Segments::new(&said, &said).and_system("other", &heard);
    let report = Text::score(TextOptions::for_metrics(&["wer"]), segments, &run).unwrap();
    for list in [report.exhibits.worst, report.exhibits.differing] {
        let scores: Vec<f64> = list.iter().map(|example| example.scores[1]).collect();
        assert_eq!(scores, [0.5, 1.0]);
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let text = |step: usize| -> Vec<String> {
        (0..3000)
            .map(|row| format!("w{} w{} w{}", row % 3, row % step, row % 7))
            .collect()
    };
    let (references, hypotheses) = (text(4), text(5));
    let [one, three] = [1, 3].map(|threads| {
        let run = Run {
            threads: Some(threads),
            ..Run::without_intervals()
        };
        let options = TextOptions::for_metrics(&["rouge", "wer"]);
        Text::score(options, Segments::new(&references, &hypotheses), &run).unwrap()
    });
    assert_eq!(one.systems, three.systems);
    // Of each 20 rows, 4 have the same middle word.
    assert_eq!(one.value("wer").unwrap(), 16.0 / 60.0);
}
