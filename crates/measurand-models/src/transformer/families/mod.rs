//! The model families: each turns a `config.json` into a description of the one network.
//!
//! A family states transformers' defaults for the settings that change the maths, and refuses by
//! name each one that is not implemented.

mod bert;
mod deberta;
mod gpt;
mod llama;
mod modernbert;

use serde_json::json;

use super::description::{Description, Expansion, Names, Projections};
use super::settings::{Checked, Settings};

type Describe = fn(&mut Settings) -> Checked<Description>;

/// Each `model_type` that runs.
const FAMILIES: [(&str, Describe); 17] = [
    ("bert", bert::bert),
    ("distilbert", bert::distilbert),
    ("roberta", bert::roberta),
    ("xlm-roberta", bert::roberta),
    ("deberta", deberta::first),
    ("deberta-v2", deberta::second),
    ("modernbert", modernbert::modernbert),
    ("gpt2", gpt::gpt2),
    ("gpt_neox", gpt::neox),
    ("llama", llama::llama),
    ("mistral", llama::mistral),
    ("qwen2", llama::qwen2),
    ("qwen3", llama::qwen3),
    ("gemma", llama::gemma),
    ("gemma2", llama::gemma2),
    ("gemma3_text", llama::gemma3_text),
    ("gemma3", llama::gemma3),
];

/// The start of every family's names: it has none of the optional parts.
const UNNAMED: Names = Names {
    prefixes: &[],
    tokens: "",
    positions: "",
    token_types: "",
    embedding_norm: None,
    layers: "",
    projections: Projections::Stacked(""),
    head_norms: None,
    attention_output: "",
    expansion: Expansion::Plain(""),
    contraction: "",
    input_norms: None,
    output_norms: None,
    sum_norms: None,
    final_norm: None,
    transposed: false,
};

const BY_LOGPROBS: &str =
    "for its perplexity, save its log-probabilities from a server and pass them with --logprobs";

/// Describes the network of a `model_type`, and fills `settings` with that family's defaults.
pub(super) fn describe(model_type: &str, settings: &mut Settings) -> Checked<Description> {
    let Some((_, describe)) = FAMILIES.iter().find(|(name, _)| *name == model_type) else {
        let known = FAMILIES.map(|(name, _)| name).join(", ");
        return Err(format!(
            "its model_type {model_type:?} is not implemented; those that are: {known}. If it is \
             a language model, {BY_LOGPROBS}"
        ));
    };
    for name in ["quantization_config", "quantization", "compression_config"] {
        if settings.value(name).is_some() {
            return Err(format!(
                "its weights are quantized (config.json has {name}), and only f32, f16 and bf16 \
                 are read; {BY_LOGPROBS}"
            ));
        }
    }
    let code = settings.section("auto_map")?.unwrap_or_default();
    if code
        .value("AutoModel")
        .or(code.value("AutoModelForCausalLM"))
        .is_some()
    {
        return Err(
            "its network is Python code of its own (config.json has auto_map), which is never run"
                .into(),
        );
    }
    settings.only("pruned_heads", json!({}))?;
    settings.only("per_layer_config", json!({}))?;
    settings.only("is_encoder_decoder", false)?;
    describe(settings)
}
