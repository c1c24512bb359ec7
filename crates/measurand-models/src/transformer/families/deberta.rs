//! DeBERTa (He et al., 2021). Its second version's network is also the third's.

use serde_json::{Value, json};

use super::bert::{BERT, like_bert};
use crate::transformer::description::{Convolution, Description, Names, Positions, Projections};
use crate::transformer::relative::{RelativeMap, RelativePositions};
use crate::transformer::settings::{Checked, Settings};

const FIRST: Names = Names {
    prefixes: &["deberta."],
    projections: Projections::ByHeadWithBiases(
        "attention.self.in_proj",
        ["attention.self.q_bias", "attention.self.v_bias"],
    ),
    ..BERT
};

const QUERY: &str = "attention.self.query_proj";
const KEY: &str = "attention.self.key_proj";

const SECOND: Names = Names {
    projections: Projections::Separate([QUERY, KEY, "attention.self.value_proj"]),
    ..FIRST
};

pub(super) fn first(settings: &mut Settings) -> Checked<Description> {
    settings.only("talking_head", false)?;
    let keys = RelativeMap {
        name: "attention.self.pos_proj",
        bias: false,
    };
    let queries = RelativeMap {
        name: "attention.self.pos_q_proj",
        bias: true,
    };
    disentangled(settings, &FIRST, keys, queries)
}

pub(super) fn second(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({"conv_act": "tanh"}));
    let names = if settings.flag("share_att_key")? {
        [KEY, QUERY]
    } else {
        [
            "attention.self.pos_key_proj",
            "attention.self.pos_query_proj",
        ]
    };
    let [keys, queries] = names.map(|name| RelativeMap { name, bias: true });
    let mut model = disentangled(settings, &SECOND, keys, queries)?;
    settings.only("attention_head_size", model.sizes.heads.width)?;

    if let Some(relative) = &mut model.relative {
        relative.normalized = list(settings, "norm_rel_ebd")?.contains(&"layer_norm".into());
        relative.buckets = settings.size_if_positive("position_buckets")?;
        if relative
            .buckets
            .is_some_and(|buckets| buckets < 2 || buckets / 2 + 1 >= relative.farthest)
        {
            return Err(settings.unimplemented("position_buckets"));
        }
    }
    if let Some(taps) = settings.size_if_positive("conv_kernel_size")? {
        settings.only("conv_groups", 1)?;
        if taps.is_multiple_of(2) {
            return Err(settings.unimplemented("conv_kernel_size"));
        }
        let activation = settings.activation("conv_act")?;
        model.convolution = Some(Convolution { taps, activation });
    }
    Ok(model)
}

fn disentangled(
    settings: &mut Settings,
    names: &'static Names,
    keys: RelativeMap,
    queries: RelativeMap,
) -> Checked<Description> {
    settings.default_to(json!({"layer_norm_eps": 1e-7, "position_biased_input": true}));
    let mut model = like_bert(settings, names)?;
    settings.only("embedding_size", model.sizes.width)?;
    if !settings.flag("position_biased_input")? {
        model.positions = Positions::None;
    }

    let terms = list(settings, "pos_att_type")?;
    let keys = terms.contains(&"c2p".into()).then_some(keys);
    let queries = terms.contains(&"p2c".into()).then_some(queries);
    if terms.len() != keys.iter().chain(&queries).count() {
        return Err(settings.unimplemented("pos_att_type"));
    }
    for layer in &mut model.attention {
        layer.scale /= (1.0 + terms.len() as f64).sqrt();
    }
    if settings.flag("relative_attention")? {
        let farthest = settings.size_if_positive("max_relative_positions")?;
        model.relative = Some(RelativePositions {
            farthest: farthest.unwrap_or(model.sizes.positions),
            buckets: None,
            normalized: false,
            keys,
            queries,
        });
    }
    Ok(model)
}

/// A list of words, which older configs write as `"a|b"`.
fn list(settings: &Settings, name: &str) -> Checked<Vec<String>> {
    match settings.value(name) {
        Some(Value::String(words)) => Ok(words
            .split('|')
            .map(|word| word.trim().to_lowercase())
            .collect()),
        _ => Ok(settings.optional(name)?.unwrap_or_default()),
    }
}
