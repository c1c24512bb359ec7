"""BERTScore's F on an encoder run by onnxruntime or transformers. Loading is not timed.

    encoder.py RUNTIME MODEL LAYERS REFERENCES CANDIDATES [ONNX_FILE]

Sentences are sorted by length and each distinct one is encoded once, as bert-score does it.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

Encode = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

# Large enough for an efficient product, and small enough that little of a batch is padding.
BATCH_TOKENS = 768


class FirstLayers(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, name: str, layers: int) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(name, dtype=torch.float32)
        stack = getattr(self.model, "encoder", getattr(self.model, "transformer", self.model))
        field = "layer" if hasattr(stack, "layer") else "layers"
        setattr(stack, field, getattr(stack, field)[:layers])

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        return self.model(ids, attention_mask=mask)[0]


def on_onnxruntime(name: str, layers: int, file: Path) -> Encode:
    import onnxruntime

    if not file.exists():
        example = (torch.full((2, 5), 7), torch.tensor([[1] * 5, [1] * 4 + [0]]))
        axes = {0: "batch", 1: "tokens"}
        torch.onnx.export(
            FirstLayers(name, layers).eval(),
            example,
            file,
            input_names=["ids", "mask"],
            dynamic_axes={"ids": axes, "mask": axes},
            dynamo=False,
        )
    session = onnxruntime.InferenceSession(file)

    def encode(ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(session.run(None, {"ids": ids.numpy(), "mask": mask.numpy()})[0])

    return encode


def embed(encode: Encode, sequences: set[tuple[int, ...]]) -> dict[tuple[int, ...], torch.Tensor]:
    vectors = {}
    waiting = sorted(sequences, key=len, reverse=True)
    while waiting:
        count = max(1, BATCH_TOKENS // len(waiting[0]))
        batch, waiting = waiting[:count], waiting[count:]
        rows = [torch.tensor(ids) for ids in batch]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        mask = torch.nn.utils.rnn.pad_sequence(list(map(torch.ones_like, rows)), batch_first=True)
        for sequence, states in zip(batch, encode(ids, mask).float(), strict=True):
            vectors[sequence] = torch.nn.functional.normalize(states[: len(sequence)], dim=1)
    return vectors


def f_score(candidate: torch.Tensor, reference: torch.Tensor) -> float:
    cosines = candidate @ reference.T
    precision, recall = cosines.amax(1)[1:-1].mean(), cosines.amax(0)[1:-1].mean()
    return float(2 * precision * recall / (precision + recall))


def main(runtime: str, name: str, layers: str, *files: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)
    space = " " if name.startswith("FacebookAI/roberta") else ""
    sides = [Path(file).read_text().splitlines() for file in files[:2]]
    sides = [[space + line.strip() for line in side] for side in sides]
    encode: Encode
    if runtime == "onnxruntime":
        encode = on_onnxruntime(name, int(layers), Path(files[2]))
    else:
        encode = FirstLayers(name, int(layers)).eval()

    start = time.perf_counter()
    references, candidates = (list(map(tuple, tokenizer(side).input_ids)) for side in sides)
    with torch.inference_mode(), torch.autocast("cpu", enabled=runtime == "bf16"):
        vectors = embed(encode, {*references, *candidates})
    scores = [f_score(vectors[c], vectors[r]) for c, r in zip(candidates, references, strict=True)]
    print(json.dumps([sum(scores) / len(scores), time.perf_counter() - start]))


if __name__ == "__main__":
    main(*sys.argv[1:])
