"""Record what bert-score gives on the tiny encoders of tests/models.

Run with bert-score 0.3.13 on transformers 4.46.3: python tests/bertscore/record.py
"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import bert_score
import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

HERE = Path(__file__).resolve().parent
LONG = "the ferry left the harbour at dawn, and 12 gulls followed it across the bay. " * 5
SEGMENTS = [
    ("The ferry left at dawn.", ["At dawn the boat left.", "The ferry sailed early."]),
    ("  a café sells tea\x1c", ["a cafe sells bread", "tea is sold at the café"]),
    ("", ["fog in the bay", "the bay is foggy"]),
    ("fog [SEP] in </s> the bay", ["fog in the bay", "渡船 🙂"]),
    ("The ferry left at dawn.", ["The ferry left at dawn.", "a cafe sells bread"]),
    (LONG + "then it sank", ["first " + LONG, "the ferry left"]),
]
LIMITS = {"bert": 96, "roberta": 94}
BASELINE = "LAYER,P,R,F\n0,0.1,0.1,0.1\n1,0.2,0.3,0.25\n2,0.4,0.5,0.45\n"
CASES: list[dict[str, Any]] = [
    {"model": "bert", "layer": 2, "references": 1},
    {"model": "bert", "layer": 0, "references": 1, "idf": True},
    {"model": "roberta", "layer": 1, "references": 1},
    {"model": "roberta", "layer": 2, "references": 2},
    {"model": "roberta", "layer": 2, "references": 2, "idf": True, "rescale": True},
]


def with_slow_tokenizer(model: str, scratch: Path) -> str:
    """A copy of the model with the vocabulary files that bert-score's tokenizers read."""
    folder = scratch / model
    shutil.copytree(HERE.parent / "models" / model, folder, dirs_exist_ok=True)
    Tokenizer.from_file(str(folder / "tokenizer.json")).model.save(str(folder))
    (folder / "tokenizer_config.json").write_text(json.dumps({"model_max_length": LIMITS[model]}))
    return model


def score(case: dict[str, Any], scratch: Path) -> list[list[float]]:
    scores = bert_score.score(
        [hypothesis for hypothesis, _ in SEGMENTS],
        [references[: case["references"]] for _, references in SEGMENTS],
        model_type=with_slow_tokenizer(case["model"], scratch),
        num_layers=case["layer"],
        idf=case.get("idf", False),
        lang="en",
        rescale_with_baseline=case.get("rescale", False),
        baseline_path=str(HERE / "baseline.csv"),
        nthreads=0,
        # In a batch, padding would put a floor of 0 under each token's best cosine.
        batch_size=1,
    )
    return torch.stack(scores, dim=1).tolist()


def windowed(model: str, hypothesis: str, reference: str) -> list[float]:
    """bert-score has no windows, so this is their definition, run with transformers."""
    tokenizer = AutoTokenizer.from_pretrained(model, use_fast=False)
    encoder = AutoModel.from_pretrained(model).eval()
    capacity = tokenizer.model_max_length - 2
    overlap = capacity // 4

    def vectors(text: str) -> torch.Tensor:
        start, *ids, end = tokenizer.encode(text.strip(), add_prefix_space=True, verbose=False)
        offers: list[list[tuple[int, torch.Tensor]]] = [[] for _ in ids]
        windows = []
        for first in range(0, len(ids) - overlap, capacity - overlap):
            part = ids[first : first + capacity]
            windows.append(encoder(torch.tensor([[start, *part, end]]))[0][0])
            for place, vector in enumerate(windows[-1][1:-1]):
                offers[first + place].append((min(place, capacity - 1 - place), vector))
        central = [max(offer, key=lambda pair: pair[0])[1] for offer in offers]
        rows = torch.stack([windows[0][0], *central, windows[-1][-1]])
        return torch.nn.functional.normalize(rows, dim=1)

    cosines = vectors(hypothesis) @ vectors(reference).T
    precision, recall = (cosines.amax(axis)[1:-1].mean().item() for axis in (1, 0))
    return [precision, recall, 2 * precision * recall / (precision + recall)]


def main() -> None:
    (HERE / "baseline.csv").write_text(BASELINE)
    # Relative names, because bert-score takes any path that holds "t5" for that model.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        cases = [{**case, "scores": score(case, Path(scratch))} for case in CASES]
        hypothesis, references = SEGMENTS[-1]
        long = windowed("roberta", hypothesis, references[0])
    record = {"segments": SEGMENTS, "cases": cases, "windowed": long}
    (HERE / "expected.json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    main()
