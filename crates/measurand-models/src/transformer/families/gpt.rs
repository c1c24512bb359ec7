//! GPT-2 (Radford et al., 2019) and GPT-NeoX (Black et al., 2022).

use serde_json::json;

use super::UNNAMED;
use crate::transformer::description::{
    Description, Expansion, Kind, Names, Positions, Projections, Sizes,
};
use crate::transformer::rotary::Rotary;
use crate::transformer::settings::{Checked, Settings};

const GPT2: Names = Names {
    prefixes: &["transformer."],
    tokens: "wte",
    positions: "wpe",
    layers: "h",
    projections: Projections::Stacked("attn.c_attn"),
    attention_output: "attn.c_proj",
    expansion: Expansion::Plain("mlp.c_fc"),
    contraction: "mlp.c_proj",
    input_norms: Some(["ln_1", "ln_2"]),
    final_norm: Some("ln_f"),
    transposed: true,
    ..UNNAMED
};

const NEOX: Names = Names {
    prefixes: &["gpt_neox."],
    tokens: "embed_in",
    layers: "layers",
    projections: Projections::ByHead("attention.query_key_value"),
    attention_output: "attention.dense",
    expansion: Expansion::Plain("mlp.dense_h_to_4h"),
    contraction: "mlp.dense_4h_to_h",
    input_norms: Some(["input_layernorm", "post_attention_layernorm"]),
    final_norm: Some("final_layer_norm"),
    ..UNNAMED
};

pub(super) fn gpt2(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({
        "n_positions": 1024, "activation_function": "gelu_new", "layer_norm_epsilon": 1e-5,
        "scale_attn_weights": true, "tie_word_embeddings": true,
    }));
    let inner = settings
        .optional_size("n_inner")?
        .unwrap_or(4 * settings.size("n_embd")?);
    let sizes = Sizes::read_as(
        settings,
        ["n_embd", "n_layer", "n_head", "n_positions"],
        inner,
    )?;
    let activation = settings.activation("activation_function")?;
    let epsilon = settings.positive("layer_norm_epsilon")?;
    let mut model = Description::plain(Kind::Decoder, &GPT2, sizes, activation, epsilon);
    model.tied = settings.flag("tie_word_embeddings")?;
    for (index, layer) in model.attention.iter_mut().enumerate() {
        if !settings.flag("scale_attn_weights")? {
            layer.scale = 1.0;
        }
        if settings.flag("scale_attn_by_inverse_layer_idx")? {
            layer.scale /= (index + 1) as f64;
        }
    }
    Ok(model)
}

pub(super) fn neox(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({
        "max_position_embeddings": 2048, "hidden_act": "gelu", "layer_norm_eps": 1e-5,
        "use_parallel_residual": true, "attention_bias": true,
        "rotary_emb_base": 10_000, "rotary_pct": 0.25,
    }));
    let (sizes, activation) = (Sizes::read(settings)?, settings.activation("hidden_act")?);
    let mut rope = Rotary::parameters(settings)?;
    rope.default_to(json!({
        "rope_theta": settings.value("rotary_emb_base"),
        "partial_rotary_factor": settings.value("rotary_pct"),
    }));
    let rotated = sizes.heads.width as f64 * rope.positive("partial_rotary_factor")?;

    let epsilon = settings.positive("layer_norm_eps")?;
    let mut model = Description {
        parallel_branches: settings.flag("use_parallel_residual")?,
        positions: Positions::None,
        rotaries: vec![Rotary::new(&rope, settings, rotated as usize, sizes)?],
        tied: settings.flag("tie_word_embeddings")?,
        ..Description::plain(Kind::Decoder, &NEOX, sizes, activation, epsilon)
    };
    model.biases.projections = settings.flag("attention_bias")?;
    model.biases.attention_output = model.biases.projections;
    Ok(model)
}
