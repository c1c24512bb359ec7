//! Ways of passing data that only memory has.

use measurand_input::Column;

use super::*;

fn report(options: Options, data: &Data) -> Result<Report> {
    let (mut tally, run) = (Classification::new(options)?, Run::without_intervals());
    tally.update(data, &run)?;
    tally.report(&run)
}

#[test]
fn every_type_of_label_gives_the_same_counts() {
    for (classes, step) in [(2, 1), (9, 1), (9, 100_000)] {
        // The last rows bring in a class that the first chunks lack.
        let labels = |prime: i64| {
            Vec::from_iter(
                (0..20_000).map(|row| row * prime % 101 % (classes - i64::from(row < 3000)) * step),
            )
        };
        let numbers = [labels(7), labels(11)];
        let right = numbers[0]
            .iter()
            .zip(&numbers[1])
            .filter(|(a, b)| a == b)
            .count();
        let kinds: [fn(&[i64]) -> Column; 3] = [
            |labels| labels.into(),
            |labels| Vec::from_iter(labels.iter().map(|&label| label as f32)).into(),
            |labels| Vec::from_iter(labels.iter().map(i64::to_string)).into(),
        ];
        let reports = kinds.map(|kind| {
            report(
                Options::default(),
                &Data::new(kind(&numbers[0]), [System::predicting(kind(&numbers[1]))]),
            )
            .unwrap()
        });
        assert_eq!(
            reports[0].value("accuracy").unwrap(),
            right as f64 / 20_000.0
        );
        assert!(
            reports
                .iter()
                .all(|report| report.systems == reports[0].systems)
        );
    }
}

#[test]
fn nulls_and_unequal_lengths_are_refused() {
    let predictions = Column::from(&[1, 1, 0]).with_nulls(vec![false, true, false]);
    let error = classify(&[1, 0, 0], predictions).unwrap_err().to_string();
    assert!(
        error.starts_with("predictions[1]: the prediction is missing"),
        "{error}"
    );
    let error = classify(&[true, false], &[true]).unwrap_err().to_string();
    assert_eq!(error, "truth has 2 rows, but predictions has 1");
}

#[test]
fn row_major_logits_skip_the_ignored_label() {
    let logits = [2f32, 0.0, 0.0, f32::NAN, 0.0, 0.0, 0.0, 1.0, 0.0];
    let options = Options {
        logits: true,
        ignore: vec!["-100".into()],
        ..Options::default()
    };
    let system = System::scoring(Matrix::row_major(&logits, 3).unwrap());
    let report = report(options, &Data::new(&[0, -100, 2], [system])).unwrap();
    let expected = ((1.0 + 2.0 / 2f64.exp()).ln() + (2.0 + 1f64.exp()).ln()) / 2.0;
    assert_eq!(
        (report.systems[0].count, report.value("accuracy").unwrap()),
        (2, 0.5)
    );
    assert!((report.value("log_loss").unwrap() - expected).abs() < 1e-14);
}

#[test]
fn unnamed_indicators_take_the_names_of_the_truths() {
    let named = |name: &str, cells: Vec<i32>| (name.to_owned(), Column::from(cells));
    let truth = Matrix::columns([named("b", vec![1, 0]), named("a", vec![1, 1])]).unwrap();
    let predicted = Matrix::row_major(&[true, true, false, false], 2).unwrap();
    let data = Data::new(
        Answers::Indicators(truth),
        [System::predicting(Answers::Indicators(predicted))],
    );
    let report = report(
        Options {
            multilabel: true,
            ..Options::default()
        },
        &data,
    )
    .unwrap();
    assert_eq!(
        report.systems[0]
            .class("a")
            .unwrap()
            .value("recall")
            .unwrap(),
        0.5
    );
}

#[test]
fn many_rows_of_indicators_count_as_arithmetic_says() {
    // Column `c` holds 1 in every `c + 2`th row, and is predicted in every row.
    let cells = (0..2400).flat_map(|row| (0..3).map(move |column| row % (column + 2) == 0));
    let (truth, all) = (Vec::from_iter(cells), vec![true; 7200]);
    let [truth, all] =
        [&truth, &all].map(|cells| Answers::Indicators(Matrix::row_major(&cells[..], 3).unwrap()));
    let options = Options {
        multilabel: true,
        ..Options::default()
    };
    let report = report(options, &Data::new(truth, [System::predicting(all)])).unwrap();
    assert_eq!(report.value("accuracy").unwrap(), 1.0 / 12.0);
    let counts = report.systems[0].classes.iter().map(|class| class.count);
    assert_eq!(Vec::from_iter(counts), [1200, 800, 600]);
}
