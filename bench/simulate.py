"""Simulate how often 95% intervals cover the truth, and how often tests reject a true null.

Each scenario is a made-up population in which two systems are equally good. A trial scores a
random sample of its units, and the truth is the score of the whole population.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import measurand as md
import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]
COVERAGE = (0.93, 0.97)
REJECTION = (0.03, 0.07)


@dataclass(frozen=True)
class Scenario:
    name: str
    metric: str
    population: Columns
    """The columns `a` and `b` are the systems. Each run of `rows` rows is one independent unit."""
    score: Callable[..., md.Report]
    units: int
    rows: int = 1
    options: dict[str, Any] = field(default_factory=dict)


def mirrored(columns: Columns) -> Columns:
    """The rows, then the same with the systems swapped, so that neither is better."""
    other = {"a": "b", "b": "a"}
    return {n: np.concatenate([c, columns[other.get(n, n)]]) for n, c in columns.items()}


def objects(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, dtype=object, count=len(values))


def patients(rng: np.random.Generator, rows: int, *, weighted: bool = False) -> Columns:
    """Risk scores. A patient's rows share a propensity, a difficulty and each system's bias."""
    count = 200_000

    def shared(spread: float) -> NDArray[Any]:
        return np.repeat(rng.normal(0, spread, count // rows), rows)

    truth = (shared(1) + rng.normal(size=count) > 0.6).astype(np.int64)
    signal = (1.2 + shared(0.6)) * (2 * truth - 1) + rng.normal(size=count)
    columns = {s: 1 / (1 + np.exp(-signal - shared(0.5) - rng.normal(size=count))) for s in "ab"}
    weight = {"weight": rng.lognormal(0, 0.5, count)} if weighted else {}
    return mirrored({"truth": truth, **columns, **weight})


def translations(rng: np.random.Generator, rows: int) -> Columns:
    """Sentences with words replaced and dropped. A document's share a difficulty for each system."""
    count = 20_000
    words = np.array(
        [f"w{n}".translate(str.maketrans("0123456789", "abcdefghij")) for n in range(3000)]
    )
    columns: dict[str, list[str]] = {"truth": [], "a": [], "b": []}
    for _ in range(count // rows):
        rates = rng.beta(4, 12) * rng.lognormal(0, 0.25, 2)
        for _ in range(rows):
            reference = words[rng.zipf(1.2, 3 + int(rng.gamma(3, 6))) % len(words)]
            columns["truth"].append(" ".join(reference))
            for system, rate in zip("ab", rates, strict=True):
                fate = rng.random(len(reference))
                output = np.where(fate < rate, "wrong", reference)[fate > rate / 5]
                columns[system].append(" ".join(output))
    return mirrored({name: objects(texts) for name, texts in columns.items()})


def documents(rng: np.random.Generator, count: int, tokens: int, rows: int = 1) -> Columns:
    """Log-probabilities whose level drifts every 40 tokens, and is shared by `rows` documents."""
    columns: dict[str, list[Any]] = {"a": [], "b": []}
    for _ in range(count // rows):
        levels = rng.lognormal(1, 0.2) * rng.lognormal(0, 0.03, 2) if tokens < 1000 else [3, 3]
        for _ in range(rows):
            length = 5 + int(rng.gamma(4, tokens / 4))
            drift = np.repeat(rng.lognormal(0, 0.3, length // 40 + 1), 40)[:length]
            surprisal = drift * rng.exponential(size=length)
            for system, level in zip("ab", levels, strict=True):
                columns[system].append(-level * surprisal * rng.lognormal(0, 0.3, length))
    return mirrored({name: objects(values) for name, values in columns.items()})


def labels(truth: Any, a: Any, b: Any, **options: Any) -> md.Report:
    return md.classify(truth, {"a": (a >= 0.5) * 1, "b": (b >= 0.5) * 1}, **options)


def scores(truth: Any, a: Any, b: Any, **options: Any) -> md.Report:
    return md.classify(truth, score={"a": a, "b": b}, **options)


def texts(truth: Any, a: Any, b: Any, **options: Any) -> md.Report:
    return md.text(references=truth, predictions={"a": a, "b": b}, **options)


def logprobs(a: Any, b: Any, **options: Any) -> md.Report:
    return md.perplexity(logprobs={"a": list(a), "b": list(b)}, **options)


def scenarios(rng: np.random.Generator) -> Iterator[Scenario]:
    plain, weighted = patients(rng, 1), patients(rng, 1, weighted=True)
    clustered = patients(rng, 5)
    for metric, score in [("f1", labels), ("roc_auc", scores)]:
        yield Scenario("500 rows", metric, plain, score, 500)
        yield Scenario("500 weighted rows", metric, weighted, score, 500)
        yield Scenario("150 patients of 5 rows", metric, clustered, score, 150, 5)
    swaps = {"test": "randomization"}
    yield Scenario("500 rows, randomization", "f1", plain, labels, 500, options=swaps)

    apart, together = translations(rng, 1), translations(rng, 8)
    for metric in ["bleu", "wer"]:
        only = {"metrics": [metric]}
        yield Scenario("1,000 segments", metric, apart, texts, 1000, options=only)
        yield Scenario("125 documents of 8 segments", metric, together, texts, 125, 8, only)
    swaps_of_bleu = swaps | {"metrics": ["bleu"]}
    yield Scenario("500 segments, randomization", "bleu", apart, texts, 500, options=swaps_of_bleu)

    yield Scenario("200 documents", "perplexity", documents(rng, 20_000, 60), logprobs, 200)
    by_author = documents(rng, 20_000, 60, 4)
    yield Scenario("100 authors of 4 documents", "perplexity", by_author, logprobs, 100, 4)
    yield Scenario("one long document", "perplexity", documents(rng, 1500, 8000), logprobs, 1)


def simulate(scenario: Scenario, trials: int, rng: np.random.Generator) -> tuple[float, float]:
    """The shares of trials that covered and that rejected. No interval counts as a miss."""
    whole = scenario.score(**scenario.population, **scenario.options, intervals=False).to_dict()
    truth = whole["systems"][0]["metrics"][scenario.metric]["value"]
    covered = rejected = 0
    for trial in range(trials):
        units = rng.integers(len(scenario.population["a"]) // scenario.rows, size=scenario.units)
        rows = (units[:, None] * scenario.rows + np.arange(scenario.rows)).ravel()
        sample = {name: column[rows] for name, column in scenario.population.items()}
        if scenario.rows > 1:
            sample["cluster"] = np.repeat(np.arange(scenario.units), scenario.rows)
        report = scenario.score(**sample, **scenario.options, seed=trial).to_dict()
        low, high = report["systems"][0]["metrics"][scenario.metric].get("interval", [1, 0])
        covered += low <= truth <= high
        comparison = next(c for c in report["comparisons"] if c["name"] == scenario.metric)
        rejected += comparison["verdict"] != "within-noise"
    return covered / trials, rejected / trials


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("-k", default="", help="only rows whose name contains this")
    options = parser.parse_args()
    print("| metric | sample | intervals that cover | true nulls rejected |\n|---|---|--:|--:|")
    missed = False
    for seed, scenario in enumerate(scenarios(np.random.default_rng(0)), start=1):
        if options.k not in f"{scenario.metric}, {scenario.name}":
            continue
        shares = simulate(scenario, options.trials, np.random.default_rng(seed))
        cells = []
        for share, (least, most) in zip(shares, [COVERAGE, REJECTION], strict=True):
            missed |= not least <= share <= most
            cells.append(f"{share:.1%}" if least <= share <= most else f"**{share:.1%}**")
        print(f"| `{scenario.metric}` | {scenario.name} | {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
