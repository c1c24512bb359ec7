"""Print how far `--arithmetic fast` is from `exact`, on WMT22 and on the start of WikiText-2."""

from __future__ import annotations

import argparse
from pathlib import Path

import measurand as md

ARITHMETICS = ("exact", "fast")
DECODERS = ("gpt2", "HuggingFaceTB/SmolLM2-135M")


def bertscore(folder: Path, pairs: int) -> None:
    references, outputs = (
        (folder / name).read_text().splitlines()[:pairs] for name in ("ref.A.en", "hyp.Online-W.en")
    )
    exact, fast = (
        md.text(
            references=references,
            predictions=outputs,
            metrics="bertscore",
            lang="en",
            arithmetic=arithmetic,
            items=True,
        ).per_item()["bertscore"]
        for arithmetic in ARITHMETICS
    )
    gaps = [ours - theirs for ours, theirs in zip(fast, exact, strict=True)]
    name = f"BERTScore, roberta-large, {pairs:,} WMT22 pairs"
    print(f"| {name}: any pair | {max(map(abs, gaps)):.1e} | 2e-4 |")
    print(f"| {name}: the corpus | {abs(sum(gaps)) / pairs:.1e} | 1e-5 |", flush=True)


def perplexity(model: str, text: str) -> None:
    exact, fast = (
        md.perplexity([text], model=model, window=1024, arithmetic=arithmetic)["perplexity"]
        for arithmetic in ARITHMETICS
    )
    assert exact.value is not None and fast.value is not None
    name = f"perplexity, {model.split('/')[-1]}, {exact.details['tokens']:,} tokens of WikiText-2"
    print(f"| {name} | {abs(fast.value / exact.value - 1):.4%} | 0.03% |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--characters", type=int, default=60_000, help="of WikiText-2")
    options = parser.parse_args()
    print("| work | distance | at most |\n|---|--:|--:|")
    bertscore(options.data / "wmt22/de-en", options.pairs)
    text = (options.data / "wikitext-2/wiki.test.raw").read_text()[: options.characters]
    for model in DECODERS:
        perplexity(model, text)


if __name__ == "__main__":
    main()
