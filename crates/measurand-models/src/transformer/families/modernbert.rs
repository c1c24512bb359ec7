//! ModernBERT (Warner et al., 2024).

use serde_json::json;

use super::UNNAMED;
use crate::transformer::description::{
    Biases, Description, Expansion, Kind, Names, Positions, Projections, Sizes,
};
use crate::transformer::rotary::Rotary;
use crate::transformer::settings::{Checked, Settings};

/// The final norm follows whichever layer is the last to run, as it does in bert_score.
const NAMES: Names = Names {
    prefixes: &["model."],
    tokens: "embeddings.tok_embeddings",
    embedding_norm: Some("embeddings.norm"),
    layers: "layers",
    projections: Projections::Stacked("attn.Wqkv"),
    attention_output: "attn.Wo",
    expansion: Expansion::GatedStacked("mlp.Wi"),
    contraction: "mlp.Wo",
    input_norms: Some(["attn_norm", "mlp_norm"]),
    final_norm: Some("final_norm"),
    ..UNNAMED
};

pub(super) fn modernbert(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({
        "hidden_activation": "gelu", "norm_eps": 1e-5, "max_position_embeddings": 8192,
        "local_attention": 128, "global_attn_every_n_layers": 3,
        "global_rope_theta": 160_000, "local_rope_theta": 10_000,
    }));
    settings.only("is_causal", false)?;
    let (sizes, activation) = (
        Sizes::read(settings)?,
        settings.activation("hidden_activation")?,
    );
    let mut model = Description {
        biases: Biases {
            projections: settings.flag("attention_bias")?,
            attention_output: settings.flag("attention_bias")?,
            feed_forward: settings.flag("mlp_bias")?,
            norms: settings.flag("norm_bias")?,
        },
        skips_first_norm: true,
        positions: Positions::None,
        rotaries: vec![
            Rotary::of_layer_type(settings, "full_attention", "global_rope_theta", true, sizes)?,
            Rotary::of_layer_type(
                settings,
                "sliding_attention",
                "local_rope_theta",
                true,
                sizes,
            )?,
        ],
        ..Description::plain(
            Kind::Encoder,
            &NAMES,
            sizes,
            activation,
            settings.positive("norm_eps")?,
        )
    };
    let period = settings.size("global_attn_every_n_layers")?;
    let reach = settings.size("local_attention")? / 2;
    model.slide(settings, Some(reach), |layer| !layer.is_multiple_of(period))?;
    Ok(model)
}
