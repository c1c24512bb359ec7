//! The choices and figures that bert_score publishes: default models, tuned layers and baselines.

use super::Score;
use crate::hub::short_name;

const LAYERS: &str = include_str!("layers.tsv");
const BASELINES: &str = include_str!("baselines.tsv");

/// The model for text in `language`, a lower-case code such as `en`.
pub fn default_model(language: &str) -> &'static str {
    match language {
        "en" => "roberta-large",
        "en-sci" => "allenai/scibert_scivocab_uncased",
        "tr" => "dbmdz/bert-base-turkish-cased",
        "zh" => "bert-base-chinese",
        _ => "bert-base-multilingual-cased",
    }
}

/// The layer of `model` that agreed best with human judgements on WMT16.
pub fn tuned_layer(model: &str) -> Option<usize> {
    rows(LAYERS, model).next()?.parse().ok()
}

/// The mean score of unrelated sentences in `language`.
pub fn baseline(model: &str, language: &str, layer: usize) -> Option<Score> {
    let mut rows = rows(BASELINES, model).filter_map(|row| row.split_once('\t'));
    let (_, layers) = rows.find(|&(other, _)| other == language)?;
    let mut figures = layers.split('\t').nth(layer)?.split(',');
    let mut figure = || figures.next()?.parse().ok();
    Some(Score {
        precision: figure()?,
        recall: figure()?,
        f1: figure()?,
    })
}

/// The languages in which `model` has baselines.
pub fn baseline_languages(model: &str) -> Vec<&'static str> {
    let rows = rows(BASELINES, model);
    rows.filter_map(|row| row.split('\t').next()).collect()
}

/// The rest of each row that begins with `model`. Names on the hub ignore letter case.
fn rows(table: &'static str, model: &str) -> impl Iterator<Item = &'static str> {
    let rows = table.lines().filter_map(|row| row.split_once('\t'));
    rows.filter(move |(name, _)| name.eq_ignore_ascii_case(short_name(model)))
        .map(|(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_found_under_either_name() {
        for model in ["roberta-large", "FacebookAI/roberta-large"] {
            assert_eq!(tuned_layer(model), Some(17));
            assert_eq!(baseline(model, "en", 1).unwrap().recall, 0.6717439);
            assert_eq!(baseline(model, "de", 1), None);
        }
        assert_eq!(tuned_layer("microsoft/deberta-xlarge-mnli"), Some(40));
        assert_eq!(tuned_layer("someone/roberta-large"), None);
    }

    #[test]
    fn every_default_model_has_a_layer() {
        for language in ["en", "en-sci", "tr", "zh", "de"] {
            assert!(tuned_layer(default_model(language)).is_some());
        }
    }
}
