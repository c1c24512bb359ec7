"""Saves a tiny model with random weights for each family, in the folders beside this file.

    python tests/models/make.py && python tests/models/record.py

Needs torch and transformers 5.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

HERE = Path(__file__).parent

TEXT = """the cat sat on the mat and the dog ran in the park . a cat and a dog are in the house .
it is cold today , and the weather is freezing . people like the sun and the rain ."""

# No size is a multiple of a vector's width, so that the kernels' edges are crossed.
SIZES: dict[str, Any] = {
    "vocab_size": 67,
    "hidden_size": 24,
    "intermediate_size": 44,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 96,
    "pad_token_id": 1,
    "bos_token_id": 0,
    "eos_token_id": 2,
}
GROUPED = SIZES | {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
GEMMA = GROUPED | {"sliding_window": 21, "query_pre_attn_scalar": 5}
GEMMA3 = GEMMA | {"layer_types": ["sliding_attention", "full_attention"]}
DEBERTA = SIZES | {
    "relative_attention": True,
    "position_biased_input": False,
    "pos_att_type": ["c2p", "p2c"],
}
GPT2 = {"n_embd": 24, "n_layer": 2, "n_head": 2, "n_positions": 128}
# Models that come with a tokenizer can be run from the command line.
TOKENS = {"vocab_size": 300}
END_OF_TEXT = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "bos_token": "<|endoftext|>",
    "eos_token": "<|endoftext|>",
}
VISION = {
    "hidden_size": 4,
    "intermediate_size": 4,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "image_size": 2,
    "patch_size": 1,
}

# Each folder's class, settings and format of numbers.
MODELS: dict[str, tuple[str, dict[str, Any], torch.dtype]] = {
    "bert": ("BertForMaskedLM", SIZES | TOKENS | {"pad_token_id": 0}, torch.float32),
    "roberta": ("RobertaModel", SIZES | TOKENS | {"type_vocab_size": 1}, torch.float16),
    "xlm-roberta": ("XLMRobertaForMaskedLM", SIZES, torch.float16),
    "distilbert": (
        "DistilBertForSequenceClassification",
        {"vocab_size": 67, "dim": 24, "hidden_dim": 44, "n_layers": 2, "n_heads": 2}
        | {"max_position_embeddings": 96, "sinusoidal_pos_embds": True},
        torch.float16,
    ),
    "deberta": ("DebertaModel", DEBERTA | {"max_relative_positions": 40}, torch.float16),
    "deberta-v2": (
        "DebertaV2Model",
        DEBERTA
        | {"position_buckets": 16, "conv_kernel_size": 3, "conv_act": "gelu"}
        | {"position_biased_input": True, "type_vocab_size": 2},
        torch.float16,
    ),
    "deberta-v3": (
        "DebertaV2ForSequenceClassification",
        DEBERTA | {"position_buckets": 32, "share_att_key": True, "norm_rel_ebd": "layer_norm"},
        torch.float16,
    ),
    "modernbert": (
        "ModernBertForMaskedLM",
        SIZES
        | {"local_attention": 14, "cls_token_id": 0, "sep_token_id": 2}
        | {"norm_bias": True, "attention_bias": True, "mlp_bias": True},
        torch.bfloat16,
    ),
    "gpt2": (
        "GPT2LMHeadModel",
        GPT2 | TOKENS | {"bos_token_id": 0, "eos_token_id": 0},
        torch.float32,
    ),
    "gpt-neox": ("GPTNeoXForCausalLM", SIZES | {"hidden_size": 32}, torch.float16),
    "llama": (
        "LlamaForCausalLM",
        GROUPED | TOKENS | {"eos_token_id": 0, "attention_bias": True, "mlp_bias": True},
        torch.bfloat16,
    ),
    "mistral": ("MistralForCausalLM", GROUPED | {"sliding_window": 21}, torch.bfloat16),
    # Its vocabulary spans two blocks of the output layer.
    "qwen2": (
        "Qwen2ForCausalLM",
        GROUPED | {"vocab_size": 600, "tie_word_embeddings": True},
        torch.bfloat16,
    ),
    "qwen3": ("Qwen3ForCausalLM", GROUPED, torch.bfloat16),
    "gemma": ("GemmaForCausalLM", GROUPED | {"num_key_value_heads": 1}, torch.bfloat16),
    "gemma2": (
        "Gemma2ForCausalLM",
        GEMMA | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
        torch.bfloat16,
    ),
    "gemma3-text": ("Gemma3ForCausalLM", GEMMA3, torch.bfloat16),
    "gemma3": (
        "Gemma3ForConditionalGeneration",
        {"text_config": GEMMA3, "vision_config": VISION, "mm_tokens_per_image": 1},
        torch.bfloat16,
    ),
}


def random_model(name: str) -> Any:
    """Weights large enough, biases and norms included, that leaving any out changes the output."""
    class_name, settings, dtype = MODELS[name]
    model_class = getattr(transformers, class_name)
    torch.manual_seed(list(MODELS).index(name))
    model = model_class(model_class.config_class(**settings))
    for parameter in model.parameters():
        is_gain = parameter.dim() == 1 and bool((parameter == 1).all())
        torch.nn.init.normal_(parameter, mean=float(is_gain), std=0.25)
    return model.to(dtype)


def byte_pairs(special: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=alphabet, **TOKENS)
    tokenizer.train_from_iterator([TEXT], trainer)
    return tokenizer


def word_pieces() -> Tokenizer:
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    letters = list("abcdefghijklmnopqrstuvwxyz0123456789.,!?'-")
    pieces = dict.fromkeys(special + letters + [f"##{letter}" for letter in letters] + TEXT.split())
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.add_special_tokens(special)
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def save_tokenizers() -> None:
    roberta = byte_pairs(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    roberta.post_processor = processors.RobertaProcessing(
        ("</s>", 2), ("<s>", 0), add_prefix_space=False
    )
    # The two decoders share theirs, so that they can be compared token by token.
    shared = byte_pairs(["<|endoftext|>"])
    for name, tokenizer in {
        "bert": word_pieces(),
        "roberta": roberta,
        "gpt2": shared,
        "llama": shared,
    }.items():
        tokenizer.save(str(HERE / name / "tokenizer.json"), pretty=False)
        settings = {"model_max_length": 94} if name in ("bert", "roberta") else END_OF_TEXT
        (HERE / name / "tokenizer_config.json").write_text(json.dumps(settings) + "\n")


def save_other_formats() -> None:
    """The same weights as in other folders, in the other formats that are read."""
    random_model("qwen3").save_pretrained(HERE / "qwen3-sharded", max_shard_size="12kB")

    model = random_model("gemma")
    model.config.save_pretrained(HERE / "gemma-bin")
    torch.save(model.state_dict(), HERE / "gemma-bin/pytorch_model.bin")

    # Checkpoints converted from TensorFlow have its names for norms, and transposed strides.
    model = random_model("xlm-roberta")
    model.config.save_pretrained(HERE / "xlm-roberta-legacy")
    state = {"roberta.embeddings.position_ids": torch.arange(3)}
    for name, tensor in model.state_dict().items():
        name = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace(
            "LayerNorm.bias", "LayerNorm.beta"
        )
        state[name] = tensor.t().contiguous().t() if "dense" in name else tensor
    torch.save(
        state, HERE / "xlm-roberta-legacy/pytorch_model.bin", _use_new_zipfile_serialization=False
    )


def main() -> None:
    for name in MODELS:
        shutil.rmtree(HERE / name, ignore_errors=True)
        random_model(name).save_pretrained(HERE / name)
    save_tokenizers()
    save_other_formats()
    for unused in HERE.glob("*/generation_config.json"):
        unused.unlink()


if __name__ == "__main__":
    main()
