//! BERT (Devlin et al., 2019), DistilBERT (Sanh et al., 2019), RoBERTa (Liu et al., 2019) and XLM-R.

use serde_json::json;

use super::UNNAMED;
use crate::transformer::description::{
    Description, Expansion, Kind, Names, Positions, Projections, Sizes,
};
use crate::transformer::settings::{Checked, Settings};

pub(super) const BERT: Names = Names {
    prefixes: &["bert.", "roberta."],
    tokens: "embeddings.word_embeddings",
    positions: "embeddings.position_embeddings",
    token_types: "embeddings.token_type_embeddings",
    embedding_norm: Some("embeddings.LayerNorm"),
    layers: "encoder.layer",
    projections: Projections::Separate([
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
    ]),
    attention_output: "attention.output.dense",
    expansion: Expansion::Plain("intermediate.dense"),
    contraction: "output.dense",
    sum_norms: Some(["attention.output.LayerNorm", "output.LayerNorm"]),
    ..UNNAMED
};

const DISTILBERT: Names = Names {
    prefixes: &["distilbert."],
    layers: "transformer.layer",
    projections: Projections::Separate(["attention.q_lin", "attention.k_lin", "attention.v_lin"]),
    attention_output: "attention.out_lin",
    expansion: Expansion::Plain("ffn.lin1"),
    contraction: "ffn.lin2",
    sum_norms: Some(["sa_layer_norm", "output_layer_norm"]),
    ..BERT
};

pub(super) fn bert(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({"layer_norm_eps": 1e-12, "type_vocab_size": 2}));
    settings.only("position_embedding_type", "absolute")?;
    settings.only("is_decoder", false)?;
    like_bert(settings, &BERT)
}

/// An encoder with BERT's names for its settings.
pub(super) fn like_bert(settings: &mut Settings, names: &'static Names) -> Checked<Description> {
    settings.default_to(json!({"hidden_act": "gelu", "max_position_embeddings": 512}));
    let (sizes, activation) = (Sizes::read(settings)?, settings.activation("hidden_act")?);
    let epsilon = settings.positive("layer_norm_eps")?;
    Ok(Description {
        token_types: settings.size_if_positive("type_vocab_size")?,
        ..Description::plain(Kind::Encoder, names, sizes, activation, epsilon)
    })
}

pub(super) fn roberta(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({"pad_token_id": 1}));
    Ok(Description {
        positions: Positions::AfterPadding(settings.required("pad_token_id")?),
        ..bert(settings)?
    })
}

/// `sinusoidal_pos_embds` needs nothing: the sinusoids are saved as the position embeddings.
pub(super) fn distilbert(settings: &mut Settings) -> Checked<Description> {
    settings.default_to(json!({"activation": "gelu", "max_position_embeddings": 512}));
    let names = ["dim", "n_layers", "n_heads", "max_position_embeddings"];
    let sizes = Sizes::read_as(settings, names, settings.size("hidden_dim")?)?;
    let activation = settings.activation("activation")?;
    Ok(Description::plain(
        Kind::Encoder,
        &DISTILBERT,
        sizes,
        activation,
        1e-12,
    ))
}
