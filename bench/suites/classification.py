"""Classification from files, as whole processes."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import Case, Contender, Context, measurand, process, python

ROWS = 10_000_000
ANIMALS = ["cat", "dog", "horse", "frog", "deer", "bird", "tortoise", "fox", "otter", "salamander"]


def labels(rows: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """True labels, and predictions of which a fifth are drawn at random."""
    random = np.random.default_rng(1)
    truth = random.integers(classes, size=rows)
    return truth, np.where(random.random(rows) < 0.8, truth, random.integers(classes, size=rows))


def write_pairs(path: Path) -> None:
    truth, pred = (pl.Series(ANIMALS).gather(codes) for codes in labels(ROWS, len(ANIMALS)))
    pl.DataFrame({"truth": truth, "pred": pred}).write_csv(path)


def write_scores(path: Path) -> None:
    random = np.random.default_rng(2)
    truth = random.integers(2, size=ROWS)
    score = 1 / (1 + np.exp(-random.normal(2 * truth - 1, 1.5)))
    pl.DataFrame({"truth": truth, "score": score}).write_parquet(path)


def write_weighted(rows: int, classes: int) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        truth, pred = labels(rows, classes)
        weight = np.random.default_rng(3).lognormal(size=rows).astype(np.float32)
        pl.DataFrame({"truth": truth, "pred": pred, "weight": weight}).write_parquet(path)

    return write


def write_logits(path: Path) -> None:
    random = np.random.default_rng(4)
    truth = random.integers(10, size=ROWS // 10)
    logits = random.normal(2 * np.eye(10)[truth]).astype(np.float32)
    columns = {str(column): logits[:, column] for column in range(10)}
    pl.DataFrame({"truth": truth, **columns}).write_parquet(path)


def script(name: str, code: str) -> Contender:
    """A Python script that prints its value, timed as a whole process."""
    return process(name, sys.executable, "-c", textwrap.dedent(code), value=float)


def cost_of_intervals(name: str, *arguments: str | Path, metric: str) -> Case:
    """Intervals may at most double the time of a run."""
    without = measurand("classify", *arguments, "--no-intervals", metric=metric, name="without")
    ours = measurand("classify", *arguments, metric=metric)
    return Case(f"with intervals: {name}", "CLI", ours, [without], target=0.5)


def cases(context: Context) -> Iterator[Case]:
    pairs = context.made("pairs.csv", write_pairs)
    counts = f"""
        import polars as pl
        cells = pl.scan_csv({str(pairs)!r}).group_by("truth", "pred").len().collect()
        print(cells.filter(pl.col("truth") == pl.col("pred"))["len"].sum() / cells["len"].sum())
    """
    yield Case(
        "report, CSV of 10M string pairs",
        "CLI",
        measurand("classify", pairs, "--no-intervals", metric="accuracy"),
        [script("polars, counts only", counts)],
        target=2,
        most_megabytes=100,
    )

    scores = context.made("scores.parquet", write_scores)
    area = f"""
        import polars as pl, rapidstats
        table = pl.read_parquet({str(scores)!r})
        print(rapidstats.metrics.roc_auc(table["truth"], table["score"]))
    """
    yield Case(
        "ROC AUC, Parquet of 10M scores",
        "CLI",
        measurand("classify", scores, "--no-intervals", metric="roc_auc"),
        [script("polars and rapidstats", area)],
        target=4,
        most_megabytes=24 * ROWS / 1e6,
    )

    binary = context.made("binary.parquet", write_weighted(100_000, 2))
    setup = f"import polars as pl, rapidstats; table = pl.read_parquet({str(binary)!r})"
    bootstrap = """
        intervals = rapidstats.Bootstrap(iterations=1000, method="percentile", seed=1)
        intervals.confusion_matrix(table["truth"], table["pred"])
        value = None
    """
    yield Case(
        "intervals, binary report of 100,000 rows",
        "CLI",
        measurand("classify", binary, metric="f1"),
        [python("rapidstats bootstrap, the call alone", setup, bootstrap)],
        target=50,
    )

    many = context.made("classes.parquet", write_weighted(ROWS, 1000))
    logits = context.made("logits.parquet", write_logits)
    classes = ["--class-scores", ",".join(map(str, range(10))), "--logits"]
    yield cost_of_intervals("10M scores", scores, metric="roc_auc")
    yield cost_of_intervals("10M rows of 1,000 classes", many, metric="macro_f1")
    yield cost_of_intervals("the same, weighted", many, "--weight", "weight", metric="macro_f1")
    yield cost_of_intervals("1M rows of 10 logits", logits, *classes, metric="roc_auc")
