//! The ways to score items, which between them give every metric.

use measurand::classification::{Classification, Data, Matrix, System};
use measurand::input::Column;
use measurand::perplexity::{LanguageModel, NgramOptions, Perplexity, PerplexityOptions, Texts};
use measurand::text::{METRICS, Segments, Text};
use measurand::{Report, Result, Run, Tally};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::items::{Item, WORDS};

pub type Mode = fn(&[Item], Plan) -> Report;

pub const MODES: [Mode; 7] = [
    binary,
    multiclass,
    multilabel,
    spans,
    text,
    ngram,
    transformers,
];
pub const PREDICTING: [Mode; 5] = [binary, multiclass, multilabel, spans, text];
pub const WEIGHTED: [Mode; 3] = [binary, multiclass, multilabel];

/// How items reach a tally.
#[derive(Clone, Copy)]
pub struct Plan {
    pub batch: usize,
    /// The number of items in each saved state.
    pub shard: usize,
    pub threads: Option<usize>,
    pub intervals: bool,
    pub classes: [&'static str; 3],
}

impl Plan {
    pub const WHOLE: Self = Self {
        batch: usize::MAX,
        shard: usize::MAX,
        threads: None,
        intervals: false,
        classes: ["1", "2", "3"],
    };

    fn score<T: Tally>(
        self,
        items: &[Item],
        new: impl Fn() -> Result<T>,
        update: impl Fn(&mut T, &[Item], &Run) -> Result<()>,
    ) -> Report {
        let mut run = Run {
            threads: self.threads,
            ..Run::default()
        };
        run.statistics.no_intervals = !self.intervals;
        let mut shards = items.chunks(self.shard).map(|shard| {
            let mut tally = new().unwrap();
            for batch in shard.chunks(self.batch) {
                update(&mut tally, batch, &run).unwrap();
            }
            tally
        });
        let mut merged = shards.next().unwrap();
        for shard in shards {
            merged
                .merge(T::from_bytes(&shard.to_bytes().unwrap()).unwrap())
                .unwrap();
        }
        merged.report(&run).unwrap()
    }

    fn classify(
        self,
        items: &[Item],
        flags: &Value,
        truth: impl Fn(&Item) -> String,
        system: impl Fn(&[Item]) -> System<'static>,
    ) -> Report {
        let is_weighted = items.iter().any(|item| item.weight != 1.0);
        let new = || Classification::new(options(flags));
        self.score(items, new, |tally, batch, run| {
            let mut data = Data::new(column(batch, &truth), [system(batch)]);
            data.weight = is_weighted.then(|| column(batch, |item| item.weight));
            tally.update(&data, run)
        })
    }
}

fn options<T: DeserializeOwned>(flags: &Value) -> T {
    T::deserialize(flags).unwrap()
}

fn column<T>(items: &[Item], cell: impl Fn(&Item) -> T) -> Column<'static>
where
    Column<'static>: From<Vec<T>>,
{
    Vec::from_iter(items.iter().map(cell)).into()
}

fn tiny_model(name: &str) -> String {
    format!("{}/../../tests/models/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn binary(items: &[Item], plan: Plan) -> Report {
    let flags = json!({"positive": plan.classes[1], "beta": 2, "choose_threshold": "f1"});
    let truth = |item: &Item| plan.classes[usize::from(item.truth[0] == 1)].to_owned();
    plan.classify(items, &flags, truth, |batch| {
        System::scoring(column(batch, |item| item.probabilities[1]))
    })
}

fn multiclass(items: &[Item], plan: Plan) -> Report {
    let flags = json!({"labels": plan.classes, "beta": 0.5, "top_k": 2});
    let truth = |item: &Item| plan.classes[item.truth[0]].to_owned();
    plan.classify(items, &flags, truth, |batch| {
        let scores = Vec::from_iter(batch.iter().flat_map(|item| item.probabilities));
        System::scoring(Matrix::row_major(scores, 3).unwrap())
    })
}

pub fn multilabel(items: &[Item], plan: Plan) -> Report {
    let set = |classes: &[usize]| {
        json!(Vec::from_iter(
            classes.iter().map(|&class| plan.classes[class])
        ))
        .to_string()
    };
    let system = |batch: &[Item]| System::predicting(column(batch, |item| set(&item.predicted)));
    plan.classify(
        items,
        &json!({"multilabel": true}),
        |item| set(&item.truth),
        system,
    )
}

pub fn spans(items: &[Item], plan: Plan) -> Report {
    let tag = |class: Option<&usize>| {
        class.map_or("O".to_owned(), |&class| {
            format!("I-{}", plan.classes[class])
        })
    };
    let tags = |classes: &[usize]| json!([tag(classes.first()), tag(classes.get(1))]).to_string();
    let system = |batch: &[Item]| System::predicting(column(batch, |item| tags(&item.predicted)));
    plan.classify(
        items,
        &json!({"spans": true}),
        |item| tags(&item.truth),
        system,
    )
}

pub fn text(items: &[Item], plan: Plan) -> Report {
    let metrics = Vec::from_iter(METRICS.iter().map(|metric| metric.name));
    let flags = json!({"metrics": metrics, "model": tiny_model("bert"), "layer": 2});
    plan.score(
        items,
        || Text::new(options(&flags)),
        |tally, batch, run| {
            let references = column(batch, |item| item.reference.clone());
            tally.update(
                Segments::new(references, column(batch, |item| item.hypothesis.clone())),
                run,
            )
        },
    )
}

fn perplexity(items: &[Item], plan: Plan, models: &[LanguageModel]) -> Report {
    let new = || Perplexity::with_models(PerplexityOptions::default(), models.to_vec());
    plan.score(items, new, |tally, batch, run| {
        tally.update(
            &Texts::new(column(batch, |item| item.reference.clone())),
            run,
        )
    })
}

fn ngram(items: &[Item], plan: Plan) -> Report {
    let corpus = [WORDS[..4].join(" "), WORDS[2..7].join(" ")];
    let model = LanguageModel::train(&corpus, &NgramOptions::default(), &Run::default());
    perplexity(items, plan, &[model.unwrap()])
}

fn transformers(items: &[Item], plan: Plan) -> Report {
    let load = |name| {
        LanguageModel::load(
            &tiny_model(name),
            &PerplexityOptions::default(),
            &Run::default(),
        )
        .unwrap()
    };
    perplexity(items, plan, &["gpt2", "llama"].map(load))
}
