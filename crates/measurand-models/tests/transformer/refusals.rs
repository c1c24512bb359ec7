//! What cannot be run correctly is refused, with its cause.

use std::fmt::Debug;
use std::fs;
use std::path::Path;

use measurand_metrics::progress::Progress;
use measurand_models::backend::Compute;
use measurand_models::transformer::Config;
use measurand_models::{Folder, Result};
use serde_json::{Value, json};

use crate::{changed, decoder, encoder, replace, tiny, windows};

/// Loads the model as whichever kind it is, and runs it.
fn run(folder: &Path) -> Result<()> {
    let (config, progress) = (Config::read(&Folder::new(folder))?, &Progress::default());
    if config.require_encoder().is_ok() {
        encoder(folder, config.layers(), Compute::default())?.encode(&[&[0, 5, 2]], progress)?;
    } else {
        decoder(folder, Compute::default())?.score(&windows(&[vec![0, 5, 2]]), progress)?;
    }
    Ok(())
}

#[track_caller]
fn assert_refused(result: Result<impl Debug>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

/// Runs a copy of a tiny model, with a change to one of its files.
fn with_file(name: &str, file: &str, change: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
    let copy = changed(name, |_| {});
    let path = copy.path().join(file);
    let mut bytes = fs::read(&path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
    run(copy.path())
}

#[test]
fn a_setting_that_is_not_implemented_or_absurd_is_named() {
    let cases = json!([
        ["bert", "model_type", "t5"],
        ["bert", "position_embedding_type", "relative_key"],
        ["bert", "is_decoder", true],
        ["bert", "hidden_act", "mish"],
        ["bert", "pruned_heads", {"0": [1]}],
        ["bert", "auto_map", {"AutoModel": "modeling.Custom"}],
        ["bert", "num_attention_heads", 5],
        ["bert", "num_attention_heads", 0],
        ["bert", "hidden_size", "wide"],
        ["bert", "vocab_size", 1e18],
        ["bert", "num_hidden_layers", 1_000_000],
        ["roberta", "pad_token_id", 5000],
        ["deberta", "talking_head", true],
        ["deberta", "pos_att_type", "c2p|p2p"],
        ["deberta-v2", "conv_groups", 2],
        ["deberta-v2", "embedding_size", 8],
        ["llama", "quantization_config", {"quant_method": "gptq"}],
        ["llama", "partial_rotary_factor", 0.5],
        ["llama", "num_key_value_heads", 3],
        ["llama", "rope_interleaved", true],
        ["gemma2", "layer_types", ["chunked_attention", "full_attention"]],
        ["gemma3-text", "use_bidirectional_attention", true],
    ]);
    for (model, name, value) in
        serde_json::from_value::<Vec<(String, String, Value)>>(cases).unwrap()
    {
        let copy = changed(&model, |config| config.extend([(name.clone(), value)]));
        assert_refused(run(copy.path()), &name);
    }
}

#[test]
fn a_config_that_does_not_fit_its_weights_or_the_machine_is_refused() {
    let cases = json!([
        ["llama", {"rope_scaling": {"rope_type": "cubic"}}, "rope_type to \"cubic\""],
        ["llama", {"num_hidden_layers": 3}, "lack the tensor model.layers.2."],
        ["llama", {"intermediate_size": 45}, "has the shape [24, 44], but config.json implies [24, 45]"],
        ["llama", {"hidden_size": 16_000_000, "vocab_size": 16_000_000}, "too large for memory"],
        ["qwen2", {"tie_word_embeddings": false}, "lack the tensor lm_head.weight"],
        ["gpt2", {"architectures": ["GPT2ForSequenceClassification"]}, "needs a language model"],
    ]);
    for (model, change, words) in
        serde_json::from_value::<Vec<(String, serde_json::Map<_, _>, String)>>(cases).unwrap()
    {
        assert_refused(
            run(changed(&model, |config| config.extend(change)).path()),
            &words,
        );
    }
}

#[test]
fn no_odd_value_of_any_setting_panics() {
    let odd = json!([null, 0, 1, -1, 3, 16_777_216, 1e300, true, "", [], {}]);
    for name in [
        "roberta",
        "deberta-v2",
        "modernbert",
        "gpt2",
        "gpt-neox",
        "gemma2",
    ] {
        let copy = changed(name, |_| {});
        let path = copy.path().join("config.json");
        let config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let mut refusals = 0;
        for setting in config.as_object().unwrap().keys() {
            for value in odd.as_array().unwrap() {
                let mut config = config.clone();
                config[setting] = value.clone();
                fs::write(&path, config.to_string()).unwrap();
                refusals += usize::from(run(copy.path()).is_err());
            }
        }
        assert!(refusals > 50, "{name}");
    }
}

#[test]
fn the_wrong_kind_of_model_or_input_is_refused() {
    let (compute, progress) = (Compute::default(), &Progress::default());
    assert_refused(
        decoder(&tiny("bert"), compute),
        "perplexity needs a decoder",
    );
    assert_refused(
        encoder(&tiny("gpt2"), 1, compute),
        "BERTScore needs an encoder",
    );
    assert_refused(encoder(&tiny("bert"), 3, compute), "--layer");
    let model = encoder(&tiny("roberta"), 1, compute).unwrap();
    assert!(model.encode(&[&[5; 94]], progress).is_ok());
    assert_refused(model.encode(&[&[5; 95]], progress), "at most 94 tokens");
    assert_refused(model.encode(&[&[300]], progress), "the id 300");
}

#[test]
fn a_weights_file_that_is_cut_off_is_refused() {
    let files = [
        ("gemma", "model.safetensors"),
        ("gemma-bin", "pytorch_model.bin"),
        ("xlm-roberta-legacy", "pytorch_model.bin"),
    ];
    for (model, file) in files {
        let length = fs::metadata(tiny(model).join(file)).unwrap().len() as usize;
        for kept in [0, 5, 300, length / 2, length - 30] {
            assert_refused(
                with_file(model, file, |bytes| bytes.truncate(kept)),
                "cut off",
            );
        }
    }
}

#[test]
fn a_pickle_that_is_cyclic_deep_or_doubling_is_refused() {
    let cyclic = b"]q\0h\0ah\0a".to_vec();
    let deep = [&b")"[..], &b"\x85".repeat(400_000)].concat();
    let doubling = [&b")"[..], &b"q\0h\0\x86".repeat(64)].concat();
    for body in [cyclic, deep, doubling, b"(o".to_vec()] {
        let pickle = [&b"\x80\x02"[..], &body, b"."].concat();
        let file = |bytes: &mut Vec<u8>| *bytes = pickle.repeat(5);
        assert_refused(
            with_file("xlm-roberta-legacy", "pytorch_model.bin", file),
            "cannot read this as a PyTorch state dict",
        );
    }
}

#[test]
fn a_damaged_weights_file_is_refused() {
    let damaged = |change: fn(&mut Vec<u8>)| with_file("roberta", "model.safetensors", change);
    assert_refused(
        damaged(|bytes| bytes[..8].fill(0xff)),
        "declares a header of",
    );
    assert_refused(
        damaged(|bytes| replace(bytes, "\"F16\"", "\"I16\"")),
        "--logprobs",
    );
    assert_refused(
        damaged(|bytes| bytes[10_000..].fill(0xff)),
        "not a finite number",
    );
    assert_refused(
        damaged(|bytes| *bytes = b"version https://git-lfs.github.com/spec/v1\n".into()),
        "git lfs pull",
    );
    assert_refused(
        with_file("gpt2", "model.safetensors", |bytes| {
            bytes[10_000..].fill(0xff)
        }),
        "not a finite number",
    );
}

#[test]
fn shards_stay_in_their_folder_and_must_exist() {
    let indexed = |shard: &str| {
        let change = |index: &mut _| replace(index, "\"model-00001", &format!("\"{shard}"));
        with_file("qwen3-sharded", "model.safetensors.index.json", change)
    };
    assert_refused(indexed("../model-00001"), "own folder");
    assert_refused(indexed("/model-00001"), "own folder");
    assert_refused(indexed("model-00009"), "lacks the shard model-00009");
}
