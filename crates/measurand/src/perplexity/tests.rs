use super::*;

fn corpus() -> Vec<String> {
    let word = |n: usize| format!("w{}", n * n % 23 % (1 + n % 11));
    let sentence =
        |line: usize| Vec::from_iter((0..3 + line % 9).map(|at| word(line * 7 + at))).join(" ");
    (0..500).map(sentence).collect()
}

fn model() -> LanguageModel {
    LanguageModel::train(&corpus()[..200], &NgramOptions::default(), &Run::default()).unwrap()
}

fn with_model() -> Perplexity {
    Perplexity::with_models(PerplexityOptions::default(), vec![model()]).unwrap()
}

fn logits<'a, T>(values: &'a [T], targets: &'a [i64], shift: bool) -> Logits<'a, T> {
    Logits {
        values,
        classes: 2,
        targets,
        length: 2,
        shift,
        ignore: Some(-100),
        keys: Keys::default(),
    }
}

fn of_logits<T: Logit>(logits: &Logits<T>) -> Result<f64> {
    let (mut tally, run) = (Perplexity::default(), Run::default());
    tally.update_logits(logits, &run)?;
    tally.report(&run)?.value("perplexity")
}

#[test]
fn logits_are_shifted_within_each_sequence() {
    // The first class has probability 1/2, 1/4, 1/8 and 1/16 at the four positions.
    let values = [1_f64, 3.0, 7.0, 15.0]
        .map(|odds| [0.0, odds.ln()])
        .concat();
    let single = Vec::from_iter(values.iter().map(|&logit| logit as f32));
    for (targets, shift, expected) in [
        ([0, 0, 0, 0], true, 4.0),
        ([0, -100, 0, 0], true, 8.0),
        ([-100, 0, -100, 0], false, 8.0),
    ] {
        assert!((of_logits(&logits(&values, &targets, shift)).unwrap() - expected).abs() < 1e-12);
        assert!((of_logits(&logits(&single, &targets, shift)).unwrap() - expected).abs() < 1e-5);
    }
}

#[test]
fn bad_logits_are_refused() {
    for (values, targets, message) in [
        (&[0.0_f32; 4][..], &[0, 2][..], "targets[0, 1] is 2"),
        (&[0.0; 4], &[0, -1], "`ignore`"),
        (&[0.0, f32::NAN, 0.0, 0.0], &[0, 0], "logits[0, 0]"),
        (&[0.0, f32::INFINITY, 0.0, 0.0], &[0, 0], "logits[0, 0]"),
        (&[0.0; 5], &[0, 0], "5 logits for 2 targets"),
        (&[0.0; 6], &[0, 0, 0], "not whole sequences"),
        (&[0.0; 4], &[0, -100], "no token"),
    ] {
        let error = of_logits(&logits(values, targets, true))
            .unwrap_err()
            .to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn batches_threads_and_shards_give_one_result() {
    let corpus = corpus();
    let report = |batch: usize, threads: usize| {
        let run = Run {
            threads: Some(threads),
            ..Run::default()
        };
        let mut merged = Perplexity::default();
        for shard in corpus[200..].chunks(170) {
            let mut tally = with_model();
            for texts in shard.chunks(batch) {
                tally.update(&Texts::new(texts), &run).unwrap();
            }
            merged
                .merge(Perplexity::from_bytes(&tally.to_bytes().unwrap()).unwrap())
                .unwrap();
        }
        merged
            .report(&run)
            .unwrap()
            .metric("perplexity")
            .unwrap()
            .clone()
    };
    assert_eq!(report(300, 1), report(300, 3));
    let (pieces, whole) = (report(7, 2), perplexity(&corpus[200..], &model()).unwrap());
    let whole = whole.metric("perplexity").unwrap();
    assert!((pieces.value.unwrap() - whole.value.unwrap()).abs() < 1e-10);
    assert!((pieces.interval.unwrap()[0] - whole.interval.unwrap()[0]).abs() < 1e-10);
}

#[test]
fn a_failed_update_leaves_the_tally_as_it_was() {
    let (mut tally, run) = (with_model(), Run::default());
    tally.update(&Texts::new(&["w1 w2"]), &run).unwrap();
    let before = tally.to_bytes().unwrap();
    let error = tally
        .update(&Texts::new(&["w1", "w1 <s> w2"]), &run)
        .unwrap_err();
    assert!(error.to_string().starts_with("document 3: "), "{error}");
    assert!(
        tally
            .update_logprobs(&LogProbabilities::new(&[-1.0]), &run)
            .is_err()
    );
    run.progress.cancel();
    assert!(tally.update(&Texts::new(&["w1"]), &run).is_err());
    assert_eq!(tally.to_bytes().unwrap(), before);
}

#[test]
fn the_most_surprising_passage_comes_first() {
    let (mut tally, mut texts) = (with_model(), corpus());
    texts[321] = "never seen ".repeat(10);
    let run = Run {
        exhibits: true,
        ..Run::without_intervals()
    };
    tally.update(&Texts::new(&texts), &run).unwrap();
    let passages = tally.report(&run).unwrap().exhibits.passages;
    assert_eq!(passages.len(), crate::report::exhibits::EXAMPLES);
    assert_eq!(passages[0].name, "document 322");
    assert_eq!(
        (passages[0].tokens.len(), &*passages[0].tokens[1].0),
        (21, " seen")
    );
}
