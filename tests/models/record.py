"""Records what transformers computes in f32, for the tests of measurand-models to compare with.

    python tests/models/record.py                     # the tiny models, into expected.jsonl
    python tests/models/record.py --published FILE    # published models, which it downloads

Needs torch and transformers 5.
"""

import argparse
import json
import random
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoTokenizer

HERE = Path(__file__).parent
Case = dict[str, Any]

ENCODERS = {"bert", "distilbert", "roberta", "xlm-roberta", "deberta", "deberta-v2", "modernbert"}

PUBLISHED = {
    "bert-base-uncased": 9,
    "bert-base-chinese": 8,
    "bert-base-multilingual-cased": 9,
    "distilbert-base-uncased": 5,
    "FacebookAI/roberta-base": 10,
    "FacebookAI/roberta-large": 17,
    "xlm-roberta-base": 9,
    "answerdotai/ModernBERT-base": 19,
    "gpt2": None,
    "distilbert/distilgpt2": None,
    "EleutherAI/pythia-70m": None,
    "HuggingFaceTB/SmolLM2-135M": None,
}
PASSAGE = (
    "The ferry left at dawn, 14 minutes late, with a cargo of lemons and two pianos. Nobody on "
    "board had seen the island before; the pilot, who had, stayed ashore. 船在黎明出发。 "
)


def scaling(rope_type: str, **parameters: Any) -> Case:
    """A RoPE scaling as transformers 4 saved it."""
    return {
        "unset": ["rope_parameters"],
        "set": {"rope_theta": 50.0, "rope_scaling": {"rope_type": rope_type, **parameters}},
    }


ORIGINAL = {"original_max_position_embeddings": 32}
LONGROPE = {"short_factor": [1.0, 1.2, 1.5, 2.0], "long_factor": [1.5, 2.0, 3.0, 4.0]}
OLD_LAYERS = ["rope_parameters", "layer_types"]

# Changes to a tiny model's config, in old spellings and new, and the layers of it to run.
VARIANTS: list[tuple[str, Case]] = [
    ("bert", {"layers": 0}),
    ("bert", {"layers": 1, "set": {"hidden_act": "relu", "layer_norm_eps": 0.1}}),
    ("distilbert", {"layers": 1, "set": {"activation": "relu"}}),
    ("deberta", {"set": {"pos_att_type": "c2p"}}),
    ("deberta", {"set": {"pos_att_type": "p2c|c2p"}, "layers": 1}),
    ("deberta", {"set": {"relative_attention": False}}),
    ("deberta-v2", {"layers": 1, "unset": ["conv_act"], "set": {"pos_att_type": ["p2c"]}}),
    ("deberta-v3", {"set": {"max_relative_positions": 40}}),
    ("modernbert", {"layers": 1, "set": {"norm_bias": False, "mlp_bias": False}}),
    (
        "modernbert",
        {"unset": OLD_LAYERS, "set": {"global_rope_theta": 90.0, "local_rope_theta": 7.0}},
    ),
    ("modernbert", {"unset": OLD_LAYERS, "set": {"global_attn_every_n_layers": 1}}),
    ("gpt2", {"set": {"scale_attn_by_inverse_layer_idx": True, "reorder_and_upcast_attn": True}}),
    ("gpt2", {"set": {"scale_attn_weights": False, "activation_function": "gelu_fast"}}),
    ("gpt-neox", {"set": {"use_parallel_residual": False, "attention_bias": False}}),
    ("gpt-neox", {"unset": ["rope_parameters"], "set": {"rotary_pct": 0.5, "rotary_emb_base": 30}}),
    ("llama", {"set": {"attention_bias": False, "mlp_bias": False, "tie_word_embeddings": True}}),
    (
        "llama",
        {"unset": ["rope_parameters"], "set": {"rope_scaling": {"type": "linear", "factor": 3.0}}},
    ),
    ("llama", scaling("dynamic", factor=2.0)),
    ("llama", scaling("llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, **ORIGINAL)),
    ("llama", scaling("yarn", factor=3.0, **ORIGINAL)),
    (
        "llama",
        scaling("yarn", factor=3.0, beta_fast=4.0, truncate=False, mscale=2.0, mscale_all_dim=1.0),
    ),
    ("llama", scaling("longrope", **LONGROPE, **ORIGINAL)),
    (
        "llama",
        {"set": {"rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 20.0}}},
    ),
    ("mistral", {"set": {"sliding_window": None}}),
    ("mistral", {"set": {"layer_types": ["full_attention", "sliding_attention"]}}),
    (
        "qwen2",
        {
            "unset": ["layer_types"],
            "set": {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1},
        },
    ),
    ("qwen2", {"unset": ["layer_types"], "set": {"sliding_window": 9, "max_window_layers": 1}}),
    ("gemma", {"set": {"hidden_act": "gelu"}}),
    ("gemma2", {"unset": ["layer_types", "attn_logit_softcapping"]}),
    (
        "gemma3-text",
        {
            "unset": OLD_LAYERS,
            "set": {"sliding_window_pattern": 2, "rope_theta": 80.0, "rope_local_base_freq": 9.0}
            | {"rope_scaling": {"rope_type": "linear", "factor": 8.0}},
        },
    ),
]


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 6) for value in values.tolist()]


def best_matches(folder: Path, sequences: list[list[int]], layers: int | None) -> Case:
    """Drops the later layers from the model, as bert_score does."""
    model = AutoModel.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    stack = getattr(model, "encoder", getattr(model, "transformer", model))
    name = "layer" if hasattr(stack, "layer") else "layers"
    setattr(stack, name, getattr(stack, name)[:layers])
    candidate, reference = (
        torch.nn.functional.normalize(model(torch.tensor([ids]))[0][0], dim=1) for ids in sequences
    )
    cosines = candidate @ reference.T
    return {"expected": rounded(torch.cat([cosines.amax(1), cosines.amax(0)]))}


def log_distributions(folder: Path, ids: list[int]) -> torch.Tensor:
    model = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )
    return model(torch.tensor([ids[:-1]])).logits[0].double().log_softmax(1)


def outputs(folder: Path, sequences: list[list[int]], layers: int | None) -> Case:
    if AutoConfig.from_pretrained(folder).model_type in ENCODERS:
        return {"task": "match", "sequences": sequences} | best_matches(folder, sequences, layers)
    targets = [log_distributions(folder, ids)[range(len(ids) - 1), ids[1:]] for ids in sequences]
    return {"task": "score", "sequences": sequences, "expected": rounded(torch.cat(targets))}


def random_sequences(vocabulary: int) -> list[list[int]]:
    """One that spans several blocks of attention, and a short one that holds the padding token."""
    draw = random.Random(vocabulary)
    return [draw.choices(range(vocabulary), k=78), [0, 9, 1, vocabulary - 1, 30, 2]]


def comparison(first: str, other: str) -> Case:
    ids = random_sequences(300)[0]
    p, q = (log_distributions(HERE / name, ids) for name in (first, other))
    shared = min(p.shape[1], q.shape[1])
    divergences = (p.exp()[:, :shared] * (p[:, :shared] - q[:, :shared])).sum(1)
    expected = rounded(divergences) + (p.argmax(1) == q.argmax(1)).int().tolist()
    return {"model": first, "task": {"compare": other}, "sequences": [ids], "expected": expected}


def tiny_cases() -> Iterator[Case]:
    plain: list[tuple[str, Case]] = [
        (path.parent.name, {}) for path in sorted(HERE.glob("*/config.json"))
    ]
    for name, change in plain + VARIANTS:
        with tempfile.TemporaryDirectory() as scratch:
            # transformers refuses the old format of pickles, so it is given the same weights' twin.
            folder = shutil.copytree(HERE / name.removesuffix("-legacy"), Path(scratch) / name)
            config = json.loads((folder / "config.json").read_text()) | change.get("set", {})
            kept = {
                key: value for key, value in config.items() if key not in change.get("unset", [])
            }
            (folder / "config.json").write_text(json.dumps(kept))
            sequences = random_sequences(config.get("text_config", config)["vocab_size"])
            yield {"model": name} | change | outputs(folder, sequences, change.get("layers"))
    yield comparison("gpt2", "llama")
    yield comparison("llama", "qwen2")


def published_cases() -> Iterator[Case]:
    for name, layers in PUBLISHED.items():
        folder = Path(hf_hub_download(name, "config.json")).parent
        hf_hub_download(name, "model.safetensors")
        tokenizer = AutoTokenizer.from_pretrained(name)
        sequences = [tokenizer.encode(text) for text in (PASSAGE * 3, "A boat sailed early.")]
        yield {"model": str(folder), "layers": layers} | outputs(folder, sequences, layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--published", type=Path, metavar="FILE")
    published = parser.parse_args().published
    with torch.no_grad():
        cases = published_cases() if published else tiny_cases()
        lines = [json.dumps(case, separators=(",", ":")) + "\n" for case in cases]
    (published or HERE / "expected.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
