use measurand_metrics::progress::Progress;

use super::*;

const TWO_LINES: &str = "we like tea\nwe like jam";
const HAND_MADE: &str = "prose\n\\data\\\nngram 1= 4\nngram 2=2\n\n\\1-grams:\n-99 <s> -0.5\n\
    -0.5 </s>\n-0.5\tgo\t-0.25\n-1 <UNK>\n\n\\2-grams:\n-0.1 <s> go\n-0.2 go </s>\n\\end\\";

fn train(text: &str, order: usize, smoothing: Smoothing) -> Estimate {
    let mut corpus = Corpus::default();
    text.lines()
        .for_each(|line| corpus.add_sentence(line).unwrap());
    estimate(corpus, order, smoothing, &Progress::default()).unwrap()
}

fn read(text: &str) -> Result<NgramModel, Error> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let blocks = lines.chunks(7).map(|block| block.concat());
    read_arpa(blocks, &Progress::default())
}

fn write(tables: &Tables) -> String {
    let mut text = Vec::new();
    write_arpa(tables, &mut text, &Progress::default()).unwrap();
    String::from_utf8(text).unwrap()
}

fn probabilities(model: &NgramModel, sentence: &str) -> Vec<f64> {
    let mut probabilities = Vec::new();
    let push = |word: ScoredWord| probabilities.push(word.log_probability.exp());
    model.score(sentence, push).unwrap();
    probabilities
}

#[track_caller]
fn assert_probabilities(model: impl Into<NgramModel>, sentence: &str, expected: &[f64]) {
    let found = probabilities(&model.into(), sentence);
    assert_eq!(found.len(), expected.len());
    let close = |(found, expected): (&f64, &f64)| (found - expected).abs() <= 1e-6 * expected;
    assert!(found.iter().zip(expected).all(close), "{found:?}");
}

/// Sentences of 1 to 12 words, a few of them far commoner than the rest.
fn skewed_text(sentences: u64, words: u64) -> String {
    let mut state = 7_u64;
    let mut below = |bound: u64| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) % bound
    };
    let mut text = String::new();
    for _ in 0..sentences {
        for _ in 0..=below(12) {
            let rarest = below(words);
            text += &format!("w{} ", below(rarest + 1));
        }
        text.push('\n');
    }
    text
}

#[test]
fn without_smoothing_probabilities_are_relative_frequencies() {
    for order in 2..=6 {
        let tables = || train(TWO_LINES, order, Smoothing::None).tables;
        assert_probabilities(tables(), "we like tea", &[1.0, 1.0, 0.5, 1.0]);
        assert_probabilities(tables(), "we tea we", &[1.0, 0.0, 0.0, 0.0]);
    }
    let unigrams = train(TWO_LINES, 1, Smoothing::None).tables;
    assert_probabilities(unigrams, "tea we", &[1. / 8., 2. / 8., 2. / 8.]);
}

#[test]
fn add_k_spreads_over_the_words_the_end_and_the_unknown() {
    let bigrams = || train(TWO_LINES, 2, Smoothing::AddK(1.0)).tables;
    assert_probabilities(bigrams(), "we like tea", &[0.375, 0.375, 0.25, 2. / 7.]);
    assert_probabilities(bigrams(), "figs", &[1. / 8., 1. / 6.]);
    // `like tea` was seen, but not after `<s>`: an unseen history is uniform.
    let trigrams = train(TWO_LINES, 3, Smoothing::AddK(0.5)).tables;
    assert_probabilities(trigrams, "like tea", &[0.5 / 5., 1. / 6., 1.5 / 4.]);
}

#[test]
fn kneser_ney_falls_back_to_fixed_discounts_on_two_lines() {
    let estimate = train(TWO_LINES, 2, Smoothing::KneserNey);
    assert_eq!(estimate.fallback_orders, [1, 2]);
    // Four words follow one word each and `</s>` follows two: 3 of 6 counts are passed down.
    let (word, end, unknown) = (1. / 12. + 1. / 12., 1. / 6. + 1. / 12., 1. / 12.);
    let seen = 0.5 + 0.5 * word;
    let expected = [seen, seen, 0.5 * unknown, end];
    assert_probabilities(estimate.tables, "we like figs", &expected);
}

#[test]
fn every_history_has_a_distribution() {
    let text = skewed_text(300, 20) + "w1 <unk> w0";
    for smoothing in [Smoothing::KneserNey, Smoothing::AddK(0.1)] {
        for order in [1, 2, 3, 5, 20] {
            let model = NgramModel::from(train(&text, order, smoothing).tables);
            for history in ["", "w0", "w1 w0 w0", "w19 new w3", "w1 new"] {
                let at = history.split_whitespace().count();
                let words = (0..20).map(|word| format!("w{word}"));
                let known = words.filter(|word| text.contains(&format!("{word} ")));
                let total: f64 = known
                    .chain(["<unk>".into(), String::new()])
                    .map(|word| probabilities(&model, &format!("{history} {word}"))[at])
                    .sum();
                assert!((total - 1.0).abs() < 1e-5, "{order} {history}: {total}");
            }
        }
    }
}

#[test]
fn markers_around_a_sentence_are_dropped_and_inside_it_refused() {
    let marked = "<s> we like tea </s>\n\n \n<s>\twe like jam </s> ";
    let arpa = |text| write(&train(text, 3, Smoothing::KneserNey).tables);
    assert_eq!(arpa(marked), arpa(TWO_LINES));
    assert_eq!(without_markers("<s>x y</s>"), "<s>x y</s>");
    let error = Corpus::default().add_sentence("a </s> b").unwrap_err();
    assert!(error.to_string().contains("</s> stands inside"));
}

#[test]
fn an_arpa_file_of_many_blocks_reads_back_exactly() {
    let tables = train(&skewed_text(10_000, 3000), 4, Smoothing::KneserNey).tables;
    let text = write(&tables);
    let reread = read(&text).unwrap();
    assert_eq!(reread.fingerprint(), NgramModel::from(tables).fingerprint());

    let error = read(&text.replace("\n\\end", "-1 w0\n\\end")).unwrap_err();
    let line = text.lines().count() - 1;
    assert!(error.to_string().starts_with(&format!("line {line}: ")));
}

#[test]
fn arpa_dialects_back_off_alike() {
    let powers = [-0.1, -0.25 - 0.5, -0.25 - 1.0, -0.5].map(|power| 10_f64.powf(power));
    let indented = HAND_MADE.replace('\n', "\n ");
    for text in [HAND_MADE, &HAND_MADE.replace('\n', "\r\n"), &indented] {
        assert_probabilities(read(text).unwrap(), "go go new", &powers);
    }
    let closed = HAND_MADE.replace("-1 <UNK>\n", "").replace("= 4", "=3");
    let powers = [-100.5, -0.5].map(|power| 10_f64.powf(power));
    assert_probabilities(read(&closed).unwrap(), "new", &powers);
}

#[test]
fn an_ngram_is_found_without_its_suffix_and_beyond_a_batch() {
    let pruned = HAND_MADE
        .replace("2=2", "2=2\nngram 3=1")
        .replace("\\end", "\\3-grams:\n-0.3 go go go\n\\end");
    let mut powers = [-0.3; 71];
    (powers[0], powers[1], powers[70]) = (-0.1, -0.25 - 0.5, -0.2);
    assert_probabilities(
        read(&pruned).unwrap(),
        &"go ".repeat(70),
        &powers.map(|power| 10_f64.powf(power)),
    );
}

#[test]
fn a_broken_arpa_file_is_refused_with_its_line() {
    for (old, new, message) in [
        ("\\data\\", "", "no \\data\\ line"),
        ("\\end\\", "", "line 14: the file is cut off"),
        ("2=2", "2=4000000000", "line 15: the header declares"),
        ("2=2", "2=99999999999", "line 4: expected 'ngram 2='"),
        ("-0.1 <s>", "0.1 <s>", "line 13: expected a log10 prob"),
        ("-0.1 <s>", "nan <s>", "line 13: expected a log10 prob"),
        ("go </s>", "stop </s>", "line 14: the word \"stop\""),
        ("go </s>", "go go </s>", "line 14: expected a probability"),
        ("go </s>", "go", "line 14: expected a probability"),
        ("\\2-grams", "\\3-grams", "line 12: expected \\2-grams:"),
        ("-0.5 </s>", "-0.5 end", "the 1-grams lack </s>"),
    ] {
        let error = read(&HAND_MADE.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
