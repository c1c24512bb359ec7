"""Classification and saved log-probabilities from each file format, as whole processes."""

from __future__ import annotations

import gzip
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import ROOT, Case, Context, measurand, python, script

from . import _made

ANIMALS = ["cat", "dog", "horse", "frog", "deer", "bird", "tortoise", "fox", "otter", "salamander"]
Write = Callable[[pl.DataFrame, Path], object]

# Each format's rows, its writer, and the quickest way for polars to read it.
FORMATS: dict[str, tuple[int, Write, str]] = {
    "csv": (10_000_000, pl.DataFrame.write_csv, "pl.scan_csv(file)"),
    "tsv": (
        1_000_000,
        lambda table, path: table.write_csv(path, separator="\t"),
        "pl.scan_csv(file, separator='\\t')",
    ),
    "quoted.csv": (
        1_000_000,
        lambda table, path: table.write_csv(path, quote_style="always"),
        "pl.scan_csv(file)",
    ),
    "csv.gz": (
        1_000_000,
        lambda table, path: path.write_bytes(gzip.compress(table.write_csv().encode(), 6)),
        "pl.scan_csv(file)",
    ),
    "parquet": (10_000_000, pl.DataFrame.write_parquet, "pl.scan_parquet(file)"),
    "jsonl": (1_000_000, pl.DataFrame.write_ndjson, "pl.scan_ndjson(file)"),
    "json": (1_000_000, pl.DataFrame.write_json, "pl.read_json(file).lazy()"),
    "xlsx": (100_000, pl.DataFrame.write_excel, "pl.read_excel(file).lazy()"),
}


def pairs(rows: int) -> pl.DataFrame:
    truth, pred = (pl.Series(ANIMALS).gather(codes) for codes in _made.labels(rows, len(ANIMALS)))
    return pl.DataFrame({"truth": truth, "pred": pred})


def pairs_file(context: Context, ending: str) -> Path:
    rows, write, _ = FORMATS[ending]
    return context.made(f"pairs.{ending}", lambda path: write(pairs(rows), path))


def scores_file(context: Context, rows: int) -> Path:
    def write(path: Path) -> None:
        truth, score = _made.scores(rows)
        pl.DataFrame({"truth": truth, "score": score}).write_parquet(path)

    return context.made(f"scores-{rows}.parquet", write)


def weighted_file(context: Context, rows: int, classes: int) -> Path:
    def write(path: Path) -> None:
        truth, pred = _made.labels(rows, classes)
        weight = np.random.default_rng(3).lognormal(size=rows).astype(np.float32)
        pl.DataFrame({"truth": truth, "pred": pred, "weight": weight}).write_parquet(path)

    return context.made(f"weighted-{rows}-{classes}.parquet", write)


def counts_case(name: str, arguments: list[str | Path], table: str, most: int | None) -> Case:
    counts = f"""
        import polars as pl
        file = {str(arguments[0])!r}
        cells = {table}.group_by("truth", "pred").len().collect()
        print(cells.filter(pl.col("truth") == pl.col("pred"))["len"].sum() / cells["len"].sum())
    """
    ours = measurand("classify", *arguments, "--no-intervals", metric="accuracy")
    peers = [script("polars, counts only", counts)]
    return Case(name, "command", ours, peers, target=2, most_megabytes=most)


def joined_case(context: Context) -> Case:
    def side(column: str, seed: int) -> Path:
        def write(path: Path) -> None:
            table = pairs(1_000_000).select(pl.format("row-{}", pl.row_index()).alias("id"), column)
            table.sample(fraction=1, shuffle=True, seed=seed).write_csv(path)

        return context.made(f"keyed-{column}.csv", write)

    truth, pred = side("truth", 1), side("pred", 2)
    table = f"pl.scan_csv(file).join(pl.scan_csv({str(truth)!r}), on='id')"
    name = "report, two CSVs of 1,000,000 rows joined by id"
    return counts_case(name, [pred, "-r", truth, "--id", "id"], table, None)


def area_case(context: Context) -> Case:
    scores = scores_file(context, 10_000_000)
    area = f"""
        import polars as pl, rapidstats
        table = pl.read_parquet({str(scores)!r})
        print(rapidstats.metrics.roc_auc(table["truth"], table["score"]))
    """
    ours = measurand("classify", scores, "--no-intervals", metric="roc_auc")
    peers = [script("polars and rapidstats", area)]
    return Case("ROC AUC, Parquet of 10M scores", "command", ours, peers, 4, most_megabytes=240)


def bootstrap_case(context: Context) -> Case:
    binary = weighted_file(context, 100_000, 2)
    setup = f"import polars as pl, rapidstats; table = pl.read_parquet({str(binary)!r})"
    bootstrap = """
        intervals = rapidstats.Bootstrap(iterations=1000, method="percentile", seed=1)
        intervals.confusion_matrix(table["truth"], table["pred"])
        value = rapidstats.metrics.confusion_matrix(table["truth"], table["pred"]).fbeta
    """
    ours = measurand("classify", binary, metric="f1")
    peers = [python("rapidstats, the calls alone", setup, bootstrap)]
    return Case("intervals, binary report of 100,000 rows", "command", ours, peers, target=50)


def spans_case(context: Context) -> Case:
    file = context.data / "classification/conll2000-output.txt"
    score = f"""
        from seqeval.metrics import f1_score
        blocks = open({str(file)!r}).read().strip().split("\\n\\n")
        rows = [[line.split() for line in block.splitlines()] for block in blocks]
        print(f1_score(*([[row[at] for row in sentence] for sentence in rows] for at in (-2, -1))))
    """
    ours = measurand("classify", "--spans", file, "--no-intervals", metric="micro_f1")
    return Case("spans, a CoNLL file", "command", ours, [script("seqeval", score)], target=2)


def tiny_case() -> Case:
    file = ROOT / "examples/heart.csv"
    table = "pl.scan_csv(file).rename({'actual': 'truth', 'predicted': 'pred'})"
    return counts_case("report, CSV of 91 rows", [file], table, None)


def logprobs_case(context: Context) -> Case:
    def write(path: Path) -> None:
        values = -np.random.default_rng(5).exponential(3, (10_000, 500))
        pl.DataFrame({"logprobs": values.tolist()}).write_ndjson(path)

    file = context.made("logprobs.jsonl", write)
    mean = f"""
        import math, polars as pl
        values = pl.scan_ndjson({str(file)!r}).explode("logprobs")
        print(math.exp(-values.mean().collect().item()))
    """
    flags = ["--logprobs", "logprobs", "--no-intervals"]
    ours = measurand("perplexity", file, *flags, metric="perplexity")
    name = "perplexity, JSON Lines of 5M log-probabilities"
    return Case(name, "command", ours, [script("polars", mean)], target=2)


def cases(context: Context) -> Iterator[Case]:
    for ending, (rows, _, table) in FORMATS.items():
        name = f"report, {rows:,} string pairs, .{ending}"
        most = 100 if ending == "csv" else None
        yield counts_case(name, [pairs_file(context, ending)], table, most)
    yield tiny_case()
    yield joined_case(context)
    yield spans_case(context)
    yield area_case(context)
    yield bootstrap_case(context)
    yield logprobs_case(context)
