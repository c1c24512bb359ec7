//! Seeded random files: sound ones read back exactly, and broken ones give rows or an error.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, StringArray};
use fastrand::Rng;

use crate::formats::{parquet, workbook};
use crate::support::{labels, sentences};

fn rounds() -> u64 {
    std::env::var("ROUNDS").map_or(300, |rounds| rounds.parse().unwrap())
}

fn text(rng: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..rng.usize(..=most))
        .map(|_| pieces[rng.usize(..pieces.len())])
        .collect()
}

#[test]
fn what_the_csv_crate_writes_is_read_back() {
    for seed in 0..rounds() {
        let mut rng = Rng::with_seed(seed);
        let pieces = &["a", "é", " ", "1", "\"", ",", ";", "\n", "\t"][..rng.usize(4..=9)];
        let mut writer = csv::WriterBuilder::new()
            .delimiter(*rng.choice(b",;|").unwrap())
            .quote_style(if rng.bool() {
                csv::QuoteStyle::Always
            } else {
                csv::QuoteStyle::Necessary
            })
            .terminator(if rng.bool() {
                csv::Terminator::CRLF
            } else {
                csv::Terminator::Any(b'\n')
            })
            .from_writer(Vec::new());
        writer.write_record(["note", "hyp", "ref"]).unwrap();
        let mut expected = Vec::new();
        for _ in 0..rng.usize(1..20) {
            let [note, hyp, reference] = [(); 3].map(|()| text(&mut rng, pieces, 4));
            expected.push(format!("{reference}|{hyp}"));
            writer.write_record([note + "x", hyp, reference]).unwrap();
        }
        assert_eq!(
            sentences()
                .file("p.csv", writer.into_inner().unwrap())
                .rows(),
            expected,
            "seed {seed}"
        );
    }
}

/// Rows that are read must all have a truth and a prediction.
fn read_or_refused(run: crate::support::Run) {
    if let Ok(rows) = run.read() {
        assert!(!rows.is_empty() && rows.iter().all(|row| row.contains('|')));
    }
}

#[test]
fn jumbled_text_never_panics() {
    let pieces: Vec<_> =
        "truth~pred~id~a~é~1~0,5~,~,~;~\t~ ~\"~\n~\n~\n~\r~#~\u{feff}~{~}~[~]~:~'~\\~(~)~NaN"
            .split('~')
            .collect();
    let starts = [
        "",
        "truth,pred\n",
        "truth\tpred\n",
        "pred\n",
        "{\"truth\":1,\"pred\":",
    ];
    for seed in 0..3 * rounds() {
        let mut rng = Rng::with_seed(seed);
        let content = rng.choice(starts).unwrap().to_owned() + &text(&mut rng, &pieces, 24);
        let name = rng
            .choice(["p.csv", "p.tsv", "p.txt", "p.json", "p.jsonl", "p.trn"])
            .unwrap();
        let run = if rng.bool() { labels() } else { sentences() };
        read_or_refused(match rng.u8(..4) {
            0 => run.reference(name, &content).file(name, &content),
            1 => run.file(name, &content).truth("1").pred("2"),
            2 => run
                .file(name, &content)
                .option("header", rng.choice(["yes", "no"]).unwrap())
                .pred("1"),
            _ => run.file(name, &content),
        });
    }
}

#[test]
fn damaged_binary_files_never_panic() {
    let truth: ArrayRef = Arc::new(StringArray::from(vec![
        Some("cat"),
        None,
        Some("dog"),
        Some("cat"),
    ]));
    let pred: ArrayRef = Arc::new(Float64Array::from(vec![0.5, 1.0, 0.5, 0.0]));
    let files = [
        parquet(vec![("truth", truth), ("pred", pred)], 3),
        workbook(&[("Sheet", "truth,pred\ncat,1\ndog,0")]),
    ];
    for seed in 0..rounds() {
        let mut rng = Rng::with_seed(seed);
        for mut file in files.clone() {
            let at = rng.usize(8..file.len());
            file[at] = rng.u8(..);
            read_or_refused(labels().file("p.bin", file));
        }
    }
}
