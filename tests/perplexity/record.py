"""Records what transformers gives for each protocol on the tiny models, in expected.json.

    python tests/perplexity/record.py

Needs torch and transformers 5. Each document is tokenized whole, and each window is run alone.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

HERE = Path(__file__).parent
MODELS = HERE.parent / "models"
TEXT = (HERE / "text.txt").read_text(encoding="utf-8")
# The command-line tests write the same files.
LONG = "".join(f"{number} {TEXT}" for number in range(1000))
PROMPT, REPLY = "the cat sat on the", " mat , and ran ."
BOS = 0

TOKENIZER = AutoTokenizer.from_pretrained(MODELS / "gpt2")
NETWORKS = {
    name: AutoModelForCausalLM.from_pretrained(MODELS / name, dtype=torch.float32)
    for name in ("gpt2", "llama")
}

Window = tuple[list[int], list[int]]


def encode(text: str) -> list[int]:
    return list(TOKENIZER(text, add_special_tokens=False).input_ids)


def rolling(text: str, size: int, stride: int, bos: str = "document") -> Iterator[Window]:
    tokens = [BOS] * (bos != "none") + encode(text)
    done, end = 1, size + 1
    while done < len(tokens):
        end = min(end, len(tokens))
        inputs = tokens[max(0, end - 1 - size) : end - 1]
        yield [BOS, *inputs[1:]] if bos == "window" else inputs, tokens[done:end]
        done, end = end, end + stride


def chunks(text: str, size: int, unscored: int, bos: bool = False) -> Iterator[Window]:
    tokens = [BOS] * bos + encode(text)
    for start in range(0, len(tokens) - size + 1, size):
        chunk = tokens[start : start + size]
        yield [BOS, *chunk[1:-1]] if bos else chunk[:-1], chunk[unscored:]


@torch.no_grad()
def distributions(model: str, windows: list[Window]) -> torch.Tensor:
    logits = [NETWORKS[model](torch.tensor([x])).logits[0, -len(y) :] for x, y in windows]
    return torch.cat(logits).double().log_softmax(-1)


def score(model: str, windows: list[Window]) -> dict[str, Any]:
    targets = torch.tensor([target for _, targets in windows for target in targets])
    chosen = distributions(model, windows).gather(1, targets[:, None])
    return {"tokens": len(targets), "log_likelihood": chosen.sum().item()}


def main() -> None:
    lines = [window for line in TEXT.splitlines() for window in rolling(line, 32, 32)]
    runs: dict[str, tuple[str, Any]] = {
        "text.txt": ("gpt2", rolling(TEXT, 128, 128)),
        "text.txt --window 40 --stride 13": ("llama", rolling(TEXT, 40, 13)),
        "text.txt --window 40 --bos window": ("llama", rolling(TEXT, 40, 40, "window")),
        "text.txt --window 40 --bos none": ("gpt2", rolling(TEXT, 40, 40, "none")),
        "text.txt --window 32 --lines": ("gpt2", lines),
        "text.txt --window 40 --protocol chunks": ("gpt2", chunks(TEXT, 40, 1)),
        "text.txt --window 41 --protocol llama-cpp": ("llama", chunks(TEXT, 41, 21)),
        "text.txt --window 40 --protocol llama-cpp --bos window": (
            "llama",
            chunks(TEXT, 40, 21, bos=True),
        ),
        "chat.jsonl --prompt q --text a": (
            "gpt2",
            [([BOS, *encode(PROMPT + REPLY)[:-1]], encode(REPLY))],
        ),
        "long.txt": ("gpt2", rolling(LONG, 128, 128)),
    }
    windows = list(rolling(TEXT, 96, 96))
    first, other = distributions("gpt2", windows), distributions("llama", windows)
    expected = {
        "runs": [
            {"arguments": arguments, "model": model} | score(model, list(windows))
            for arguments, (model, windows) in runs.items()
        ],
        "kl_divergence": (first.exp() * (first - other)).sum(-1).mean().item(),
        "top1_agreement": (first.argmax(-1) == other.argmax(-1)).double().mean().item(),
    }
    (HERE / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
