use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use measurand_metrics::progress::{Observer, Progress, Unit};

use super::*;
use crate::Folder;
use crate::backend::Compute;

fn scorer() -> Scorer {
    let files = Folder::new(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/models/roberta"
    ));
    let model = Model::load(&files, 2, Compute::default(), &Progress::default());
    Scorer::new(Arc::new(model.unwrap()), Settings::default())
}

fn score(scorer: &Scorer, pairs: &[[&str; 2]], progress: &Progress) -> Vec<Best> {
    let segments = pairs.iter().map(|pair| Segment {
        hypotheses: &pair[..1],
        references: &pair[1..],
    });
    scorer
        .score(&segments.collect::<Vec<_>>(), progress)
        .unwrap()
}

/// The tokens that were announced, and those that were encoded.
#[derive(Default)]
struct Tokens([AtomicU64; 2]);

impl Observer for Tokens {
    fn start(&self, _stage: &str, total: Option<u64>, _unit: Unit) {
        self.0[0].fetch_add(total.unwrap(), Ordering::Relaxed);
    }

    fn advance(&self, steps: u64) {
        self.0[1].fetch_add(steps, Ordering::Relaxed);
    }
}

#[test]
fn a_score_does_not_depend_on_order_batch_or_threads() {
    // Enough for several rounds, with some texts beyond the model's limit.
    let texts: Vec<String> = (0..300)
        .map(|n| format!("{n} gulls left. ").repeat(1 + n % 11))
        .collect();
    let mut pairs: Vec<[&str; 2]> = texts.windows(2).map(|two| [&*two[0], &*two[1]]).collect();
    let progress = Progress::default();
    let together = score(&scorer(), &pairs, &progress);

    let alone = scorer();
    for (pair, expected) in pairs.iter().zip(&together).step_by(13) {
        assert_eq!(score(&alone, &[*pair], &progress), [*expected]);
    }
    pairs.reverse();
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let reversed = pool
            .unwrap()
            .install(|| score(&scorer(), &pairs, &progress));
        assert!(reversed.iter().rev().eq(&together));
    }
}

#[test]
fn a_sentence_is_encoded_once_within_a_call_and_across_calls() {
    let (scorer, tokens) = (scorer(), Arc::new(Tokens::default()));
    let progress = Progress::new(tokens.clone());
    score(
        &scorer,
        &[["fog", "the bay"], ["fog ", "fog"], ["", "unused"]],
        &progress,
    );
    score(&scorer, &[["the bay", "a gull"]], &progress);
    let distinct =
        ["fog", "the bay", "a gull"].map(|text| scorer.tokenize(text).unwrap().len() as u64);
    for count in &tokens.0 {
        assert_eq!(count.load(Ordering::Relaxed), distinct.iter().sum::<u64>());
    }
}

#[test]
fn an_alignment_shows_the_figures_behind_the_score() {
    let (scorer, progress) = (scorer(), Progress::default());
    let pair = ["fog!", "bay"];
    let alignment = scorer.align(pair, 2, &progress).unwrap().unwrap();
    assert_eq!(alignment.score, score(&scorer, &[pair], &progress)[0].score);
    assert_eq!(
        alignment
            .hypothesis
            .iter()
            .map(|token| &*token.text)
            .collect::<String>(),
        "fog!"
    );
    let columns = alignment.reference.len().min(2);
    assert_eq!(alignment.similarities.len(), 2 * columns);
    for (row, token) in alignment
        .similarities
        .chunks(columns)
        .zip(&alignment.hypothesis)
    {
        assert!(row.iter().all(|&cosine| cosine <= token.best + 1e-6));
    }
}

#[test]
fn a_text_beyond_the_limit_is_refused() {
    let message = scorer()
        .tokenize(&"7 ".repeat(40_000))
        .unwrap_err()
        .to_string();
    assert!(message.contains("32768") && message.contains("--long truncate"));
}

#[test]
fn vectors_are_matched_by_cosine_and_weighted() {
    let text = |values, weights| TokenVectors {
        values,
        width: 2,
        weights,
    };
    let score =
        |hypothesis, reference| score_vectors(&hypothesis, &[reference], &Progress::default());
    // The cosines of (3, 4) with the axes are 0.6 and 0.8. The axis of weight 0 is still a match.
    let reference = text(&[2.0, 0.0, 0.0, 5.0], Some(&[1.0, 0.0]));
    let found = score(text(&[3.0, 4.0], None), reference).unwrap().score;
    assert!((found.precision - 0.8).abs() < 1e-6 && (found.recall - 0.6).abs() < 1e-6);
    assert_eq!(
        score(text(&[], None), reference).unwrap().score,
        Score::default()
    );

    for (bad, words) in [
        (text(&[1.0], None), "width 2"),
        (text(&[1.0, f32::NAN], None), "NaN"),
        (text(&[0.0, 0.0], None), "padding"),
        (text(&[1.0, 0.0], Some(&[])), "0 weights"),
        (text(&[1.0, 0.0], Some(&[-1.0])), "weight is -1"),
    ] {
        assert!(
            score(bad, reference)
                .unwrap_err()
                .to_string()
                .contains(words),
            "{words}"
        );
    }
}
