//! N-gram models: `measurand ngram`, `--train` and ARPA files.

use crate::support::{Scratch, assert_close, value};

const BIGRAMS: &str = "--train c.txt --order 2";

fn scratch() -> Scratch {
    Scratch::with(&[
        ("c.txt", "we like tea\nwe like jam\n"),
        ("t.txt", "we like tea\n"),
    ])
}

#[test]
fn a_bigram_table_gives_the_textbook_figures() {
    let report = scratch().report(&format!("perplexity t.txt {BIGRAMS} --smooth none"));
    // One bit, over 4 tokens, 3 words and 11 bytes.
    assert_close(value(&report, "perplexity"), 2_f64.powf(1.0 / 4.0), 1e-6);
    assert_close(
        value(&report, "word_perplexity"),
        2_f64.powf(1.0 / 3.0),
        1e-6,
    );
    assert_close(value(&report, "bits_per_byte"), 1.0 / 11.0, 1e-6);

    let report = scratch().report(&format!("perplexity t.txt {BIGRAMS} --smooth add-k"));
    let probability: f64 = 3. / 8. * 3. / 8. * 2. / 8. * 2. / 7.;
    assert_close(value(&report, "perplexity"), probability.powf(-0.25), 1e-6);
}

#[test]
fn an_impossible_text_has_no_value_and_says_why() {
    let report = scratch().report(&format!(
        "perplexity --string 'we tea' {BIGRAMS} --smooth none"
    ));
    let metric = &report["systems"][0]["metrics"]["perplexity"];
    assert!(metric["value"].is_null());
    assert!(
        metric["undefined"]
            .as_str()
            .unwrap()
            .starts_with("infinite")
    );
}

#[test]
fn a_sentence_is_explained_token_by_token() {
    let output = scratch().output(&format!(
        "perplexity --string 'we like tea' {BIGRAMS} --smooth none --explain"
    ));
    assert!(
        output.contains("P(we) × P(like) × P(tea) × P(</s>)"),
        "{output}"
    );
    assert!(output.contains("1 × 1 × 0.5 × 1 = 0.5"));
    assert!(output.contains("exp(0.6931 / 4) = 1.1892"));
}

#[test]
fn a_written_model_scores_as_the_estimated_one() {
    let scratch = scratch();
    let direct = scratch.report(&format!("perplexity --string 'we like figs' {BIGRAMS}"));
    // KenLM's figures, with its fallback discounts.
    assert_close(value(&direct, "perplexity"), 4.098354, 1e-6);
    assert_close(value(&direct, "perplexity_without_oov"), 2.273747, 1e-6);
    assert_eq!(direct["notes"][0]["code"], "discount-fallback");

    scratch.output("ngram c.txt --order 2 --output m.arpa.gz");
    assert!(
        std::fs::read(scratch.path("m.arpa.gz"))
            .unwrap()
            .starts_with(&[0x1f, 0x8b])
    );
    scratch.write("m.arpa", scratch.output("ngram c.txt --order 2"));
    for model in ["m.arpa", "m.arpa.gz"] {
        let report = scratch.report(&format!(
            "perplexity --string 'we like figs' --model {model}"
        ));
        assert_eq!(value(&report, "perplexity"), value(&direct, "perplexity"));
    }
}

#[test]
fn text_as_people_save_it_gives_the_clean_result() {
    let scratch = scratch();
    let metrics = |arguments: &str| {
        let report = scratch.report(&format!("perplexity {arguments}"));
        (
            report["systems"][0]["count"].clone(),
            report["systems"][0]["metrics"].clone(),
        )
    };
    let clean = metrics("c.txt --train c.txt");
    scratch.write("windows.txt", "\u{feff}we like tea\r\n\r\n \r\nwe like jam");
    scratch.write(
        "marked.txt",
        "<s> we like tea </s>\n<s> we like jam </s>\n\n",
    );
    scratch.write("table.csv", "n,Text\n1,we like tea\n2,we like jam\n");
    for file in ["windows.txt", "marked.txt", "table.csv"] {
        assert_eq!(metrics(&format!("{file} --train {file}")), clean, "{file}");
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let scratch = scratch();
    scratch.write("inner.txt", "fine\none </s> two\n");
    scratch.write("blank.txt", "\n \n");
    scratch.write("cut.arpa", "\\data\\\nngram 1=3\n\\1-grams:\n-1 <s>\n");
    scratch.write("m.bin", "mmap lm http");
    scratch.write("m.gguf", "GGUF\x03\0\0\0");
    for (arguments, words) in [
        ("ngram inner.txt", &["inner.txt, line 2", "</s>"][..]),
        ("ngram blank.txt", &["blank.txt", "no sentence"]),
        ("ngram c.txt --order 65", &["--order", "64"]),
        ("ngram c.txt --smooth-value 2", &["--smooth add-k"]),
        ("ngram c.txt --smooth add-k --smooth-value -1", &["above 0"]),
        ("ngram c.txt --output c.txt", &["an input"]),
        ("perplexity inner.txt --train c.txt", &["inner.txt, line 2"]),
        ("perplexity blank.txt --train c.txt", &["no token"]),
        (
            "perplexity t.txt --train c.txt --items c.txt",
            &["an input"],
        ),
        (
            "perplexity t.txt --train c.txt --window 8",
            &["--window", "transformer"],
        ),
        ("perplexity t.txt --train c.txt --tokens", &["--items"]),
        (
            "perplexity t.txt --train c.txt --by genre",
            &["t.txt", "genre"],
        ),
        ("perplexity t.txt --train c.txt --string x", &["--string"]),
        ("perplexity --train -", &["standard input"]),
        (
            "perplexity t.txt --model cut.arpa",
            &["cut.arpa", "line 4", "cut off"],
        ),
        (
            "perplexity t.txt --model cut.arpa --order 2",
            &["--order", "--train"],
        ),
        (
            "perplexity t.txt --model absent.arpa",
            &["absent.arpa: No such file"],
        ),
        (
            "perplexity t.txt --model c.txt",
            &["c.txt", "not an ARPA file"],
        ),
        ("perplexity t.txt --model m.bin", &["KenLM's binary format"]),
        ("perplexity t.txt --model m.gguf", &["--logprobs"]),
        ("perplexity t.txt", &["--model", "--train", "--logprobs"]),
    ] {
        scratch.refuses(arguments, words);
    }
}

#[test]
fn knowing_fewer_words_wins_no_comparison() {
    let unigrams = |entries: &[&str]| {
        let (count, entries) = (entries.len() + 2, entries.join("\n"));
        format!("\\data\\\nngram 1={count}\n\n\\1-grams:\n-99 <s>\n-1 </s>\n{entries}\n\n\\end\\\n")
    };
    let scratch = Scratch::with(&[
        ("t.txt", "tea\n"),
        ("knows.arpa", &unigrams(&["-1 tea", "-1 <unk>"])),
        ("ahead.arpa", &unigrams(&["-0.5 <unk>"])),
        ("behind.arpa", &unigrams(&["-3 <unk>"])),
    ]);
    let comparisons = |first: &str, second: &str| {
        let arguments = format!("perplexity t.txt --model {first}.arpa --model {second}.arpa");
        let report = scratch.report(&arguments);
        report["comparisons"]
            .as_array()
            .cloned()
            .unwrap_or_default()
    };
    assert!(comparisons("knows", "ahead").is_empty());
    assert!(comparisons("ahead", "knows").is_empty());

    // Two tokens, with log10 probabilities that add up to -2 and to -4.
    let kept = comparisons("knows", "behind");
    assert_close(kept[0]["difference"].as_f64().unwrap(), 100.0 - 10.0, 1e-4);
    assert!(
        kept.iter()
            .all(|kept| kept["name"] != "perplexity_without_oov")
    );
}
