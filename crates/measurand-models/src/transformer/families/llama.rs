//! Llama (Touvron et al., 2023) and the decoders that follow it: Mistral, Qwen and Gemma.

use serde_json::{Value, json};

use super::UNNAMED;
use crate::backend::{Activation, NormKind};
use crate::transformer::description::{
    Biases, Description, Expansion, Kind, Names, Positions, Projections, Sizes,
};
use crate::transformer::rotary::Rotary;
use crate::transformer::settings::{Checked, Settings};

const LLAMA: Names = Names {
    prefixes: &["model."],
    tokens: "embed_tokens",
    layers: "layers",
    projections: Projections::Separate([
        "self_attn.q_proj",
        "self_attn.k_proj",
        "self_attn.v_proj",
    ]),
    attention_output: "self_attn.o_proj",
    expansion: Expansion::Gated(["mlp.gate_proj", "mlp.up_proj"]),
    contraction: "mlp.down_proj",
    input_norms: Some(["input_layernorm", "post_attention_layernorm"]),
    final_norm: Some("norm"),
    ..UNNAMED
};

const QWEN3: Names = Names {
    head_norms: Some(["self_attn.q_norm", "self_attn.k_norm"]),
    ..LLAMA
};

const GEMMA2: Names = Names {
    input_norms: Some(["input_layernorm", "pre_feedforward_layernorm"]),
    output_norms: Some(["post_attention_layernorm", "post_feedforward_layernorm"]),
    ..LLAMA
};

const GEMMA3: Names = Names {
    prefixes: &["model.", "language_model.model.", "model.language_model."],
    head_norms: QWEN3.head_norms,
    ..GEMMA2
};

/// Llama's network under `names`, with no rotary embedding yet.
fn unrotated(
    settings: &mut Settings,
    names: &'static Names,
    activation: &str,
) -> Checked<Description> {
    settings.default_to(json!({"hidden_act": "silu", "rms_norm_eps": 1e-6, "rope_theta": 10_000}));
    settings.only("is_causal", true)?;
    settings.only("use_bidirectional_attention", false)?;
    settings.only("rope_interleaved", false)?;
    let (sizes, activation) = (
        Sizes::read_grouped(settings)?,
        settings.activation(activation)?,
    );
    let epsilon = settings.positive("rms_norm_eps")?;
    Ok(Description {
        biases: Biases {
            projections: settings.flag("attention_bias")?,
            attention_output: settings.flag("attention_bias")?,
            feed_forward: settings.flag("mlp_bias")?,
            norms: false,
        },
        norm: NormKind::RootMeanSquare,
        positions: Positions::None,
        tied: settings.flag("tie_word_embeddings")?,
        ..Description::plain(Kind::Decoder, names, sizes, activation, epsilon)
    })
}

fn like_llama(
    settings: &mut Settings,
    names: &'static Names,
    activation: &str,
) -> Checked<Description> {
    let mut model = unrotated(settings, names, activation)?;
    model.rotaries.push(Rotary::read(settings, model.sizes)?);
    Ok(model)
}

/// How far back a sliding window reaches: it includes the token itself.
fn reach(settings: &Settings) -> Checked<Option<usize>> {
    Ok(settings
        .optional_size("sliding_window")?
        .map(|window| window - 1))
}

pub(super) fn llama(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({"max_position_embeddings": 2048}));
    like_llama(settings, &LLAMA, "hidden_act")
}

pub(super) fn mistral(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({
        "max_position_embeddings": 131_072, "num_key_value_heads": 8, "sliding_window": 4096,
    }));
    let mut model = llama(settings)?;
    model.slide(settings, reach(settings)?, |_| true)?;
    Ok(model)
}

pub(super) fn qwen2(settings: &mut Settings) -> Checked<Description> {
    let mut model = qwen(settings, &LLAMA)?;
    (model.biases.projections, model.biases.attention_output) = (true, false);
    Ok(model)
}

pub(super) fn qwen3(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({"head_dim": 128}));
    qwen(settings, &QWEN3)
}

fn qwen(settings: &mut Settings, names: &'static Names) -> Checked<Description> {
    settings.default_to(json!({
        "max_position_embeddings": 32_768, "num_key_value_heads": 32,
        "sliding_window": 4096, "max_window_layers": 28,
    }));
    let mut model = like_llama(settings, names, "hidden_act")?;
    if settings.flag("use_sliding_window")? {
        let first: usize = settings.required("max_window_layers")?;
        model.slide(settings, reach(settings)?, |layer| layer >= first)?;
    }
    Ok(model)
}

fn gemma_defaults(settings: &mut Settings) {
    settings.default_to(json!({
        "max_position_embeddings": 8192, "head_dim": 256, "tie_word_embeddings": true,
        "hidden_act": "gelu_pytorch_tanh", "hidden_activation": "gelu_pytorch_tanh",
        "query_pre_attn_scalar": 256, "sliding_window": 4096,
    }));
}

/// Every Gemma scales its embeddings, and stores each norm's gain less one.
fn like_gemma(model: Description) -> Description {
    Description {
        gain_offset: 1.0,
        embedding_scale: (model.sizes.width as f32).sqrt(),
        ..model
    }
}

pub(super) fn gemma(settings: &mut Settings) -> Checked<Description> {
    gemma_defaults(settings);
    let mut model = like_gemma(like_llama(settings, &LLAMA, "hidden_act")?);
    // The released configs say "gelu" and mean its approximation, which transformers substitutes.
    if model.activation == Activation::Gelu {
        model.activation = Activation::GeluTanh;
    }
    Ok(model)
}

pub(super) fn gemma2(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({"final_logit_softcapping": 30, "attn_logit_softcapping": 50}));
    gemma_defaults(settings);
    let model = like_llama(settings, &GEMMA2, "hidden_activation")?;
    later_gemma(model, settings, 2)
}

pub(super) fn gemma3_text(settings: &mut Settings) -> Checked<Description> {
    // The larger models' configs leave out every size that equals its default.
    settings.default_to(json!({
        "vocab_size": 262_208, "hidden_size": 2304, "intermediate_size": 9216,
        "num_hidden_layers": 26, "num_attention_heads": 8, "num_key_value_heads": 4,
        "max_position_embeddings": 131_072, "sliding_window_pattern": 6,
        "rope_theta": 1_000_000, "rope_local_base_freq": 10_000,
    }));
    gemma_defaults(settings);
    // transformers reads this setting and never applies it, so it has no agreed meaning.
    settings.only("attn_logit_softcapping", Value::Null)?;
    let mut model = unrotated(settings, &GEMMA3, "hidden_activation")?;
    model.rotaries = vec![
        Rotary::of_layer_type(settings, "full_attention", "rope_theta", true, model.sizes)?,
        Rotary::of_layer_type(
            settings,
            "sliding_attention",
            "rope_local_base_freq",
            false,
            model.sizes,
        )?,
    ];
    later_gemma(model, settings, settings.size("sliding_window_pattern")?)
}

/// The language model within a Gemma 3 that also reads images.
pub(super) fn gemma3(settings: &mut Settings) -> Checked<Description> {
    let mut text = settings.section("text_config")?.unwrap_or_default();
    text.default_to(json!({"architectures": settings.value("architectures")}));
    *settings = text;
    gemma3_text(settings)
}

/// From Gemma 2 on, only the last layer of each `period` sees the whole text.
fn later_gemma(model: Description, settings: &Settings, period: usize) -> Checked<Description> {
    let cap = |name| {
        settings
            .optional_positive(name)
            .map(|cap| cap.map(|cap| cap as f32))
    };
    let mut model = like_gemma(model);
    model.score_cap = cap("attn_logit_softcapping")?;
    model.logit_cap = cap("final_logit_softcapping")?;
    for layer in &mut model.attention {
        layer.scale = settings.positive("query_pre_attn_scalar")?.sqrt().recip();
    }
    model.slide(settings, reach(settings)?, |layer| {
        !(layer + 1).is_multiple_of(period)
    })?;
    Ok(model)
}
