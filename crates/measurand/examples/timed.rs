//! Times one call of the library on data in memory, for the benchmark, and prints `[value, seconds]`.
//!
//! ```text
//! timed classify METRIC TRUTH PREDICTIONS     files of little-endian i64
//! timed rank METRIC TRUTH SCORES              the scores are f64
//! timed text METRIC REFERENCES HYPOTHESES     a segment a line
//! timed bertscore MODEL REFERENCES HYPOTHESES
//! timed perplexity MODEL TEXT
//! ```

use std::error::Error;
use std::time::Instant;
use std::{env, fs, io};

use measurand::classification::{Classification, Data, Options, System};
use measurand::perplexity::{LanguageModel, Perplexity, PerplexityOptions, Texts};
use measurand::text::{BertScoreModel, Segments, Text, TextOptions};
use measurand::{Report, Run, Tally};

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let run = Run::without_intervals();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["classify", metric, truth, predictions] => {
            let predictions = numbers(predictions, i64::from_le_bytes)?;
            classify(metric, truth, System::predicting(&predictions), &run)
        }
        ["rank", metric, truth, scores] => {
            let scores = numbers(scores, f64::from_le_bytes)?;
            classify(metric, truth, System::scoring(&scores), &run)
        }
        ["text", metric, references, hypotheses] => {
            let family = metric.strip_suffix('L').unwrap_or(metric);
            let options = TextOptions::for_metrics(&[family]);
            text(metric, options, [references, hypotheses], &run)
        }
        ["bertscore", model, references, hypotheses] => {
            let mut options = TextOptions::for_metrics(&["bertscore"]);
            let mut choice = options.bertscore.clone();
            choice.model = Some(model.into());
            let model = BertScoreModel::load(&choice, None, &run)?;
            options.bertscore = options.bertscore.with_model(&model)?;
            text("bertscore", options, [references, hypotheses], &run)
        }
        ["perplexity", model, file] => {
            let (options, document) = (PerplexityOptions::default(), fs::read_to_string(file)?);
            let model = LanguageModel::load(model, &options, &run)?;
            time("perplexity", || {
                let mut tally = Perplexity::with_models(options, vec![model])?;
                tally.update(&Texts::new(&[document.as_str()]), &run)?;
                tally.report(&run)
            })
        }
        _ => Err("the arguments are those at the top of timed.rs".into()),
    }
}

fn numbers<T>(file: &str, decode: fn([u8; 8]) -> T) -> io::Result<Vec<T>> {
    let bytes = fs::read(file)?;
    Ok(bytes.as_chunks().0.iter().copied().map(decode).collect())
}

fn classify(metric: &str, truth: &str, system: System, run: &Run) -> Outcome {
    let truth = numbers(truth, i64::from_le_bytes)?;
    time(metric, || {
        let mut tally = Classification::new(Options::default())?;
        tally.update(&Data::new(&truth, [system]), run)?;
        tally.report(run)
    })
}

fn text(metric: &str, options: TextOptions, files: [&str; 2], run: &Run) -> Outcome {
    let texts = [fs::read_to_string(files[0])?, fs::read_to_string(files[1])?];
    let [references, hypotheses] = texts.each_ref().map(|text| Vec::from_iter(text.lines()));
    time(metric, || {
        Text::score(options, Segments::new(&references, &hypotheses), run)
    })
}

fn time(metric: &str, score: impl FnOnce() -> measurand::Result<Report>) -> Outcome {
    let start = Instant::now();
    let value = score()?.value(metric)?;
    println!("[{value}, {}]", start.elapsed().as_secs_f64());
    Ok(())
}
