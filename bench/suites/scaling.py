"""What options, threads and ten times the input cost. Each baseline is another run of ours."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from harness import BINARY, Case, Context, measurand, process

from . import files, text

Arguments = Sequence[str | Path]
BARE = "--no-intervals"


def with_option(name: str, run: Arguments, metric: str, *option: str | Path) -> Case:
    ours = measurand(*run, BARE, *option, metric=metric)
    return Case(name, "command", ours, [measurand(*run, BARE, metric=metric, name="without")])


def with_intervals(name: str, run: Arguments, metric: str) -> Case:
    """Intervals may at most double the time of a run that takes a second."""
    without = measurand(*run, BARE, metric=metric, name="without")
    return Case(f"intervals, {name}", "command", measurand(*run, metric=metric), [without], 0.5)


def on_two_threads(name: str, run: Arguments, metric: str) -> Case:
    one, two = (
        measurand(*run, BARE, "--threads", count, metric=metric, name="one thread")
        for count in "12"
    )
    return Case(f"two threads, {name}", "command", two, [one], 1.7)


def tenfold(name: str, small: Arguments, large: Arguments) -> Case:
    ours, tenth = (process("a tenth", BINARY, *run, BARE) for run in (large, small))
    return Case(f"ten times the input, {name}", "command", ours, [tenth], round(1 / 12, 3))


def logits_file(context: Context) -> Path:
    def write(path: Path) -> None:
        random = np.random.default_rng(4)
        truth = random.integers(10, size=1_000_000)
        logits = random.normal(2 * np.eye(10)[truth]).astype(np.float32)
        columns = {str(column): logits[:, column] for column in range(10)}
        pl.DataFrame({"truth": truth, **columns}).write_parquet(path)

    return context.made("logits.parquet", write)


def merging(context: Context, run: Arguments) -> Case:
    state = context.scratch / "whole.state"
    subprocess.run([BINARY, *run, "--save-state", state], check=True, capture_output=True)
    afresh = measurand(*run, metric="bleu", name="scoring afresh")
    name = "merge, the state of 122,220 segments"
    return Case(name, "command", measurand("merge", state, metric="bleu"), [afresh])


def cases(context: Context) -> Iterator[Case]:
    german = text.pairs(context.data / "wmt22/en-de", "ref.A.de", "hyp.*")

    def segments(metrics: str, count: int) -> Arguments:
        corpus = text.corpus(context, "German sentences", german, count)
        return text.arguments(metrics, corpus)

    def scores(rows: int) -> Arguments:
        return ["classify", files.scores_file(context, rows)]

    def classes(rows: int) -> Arguments:
        return ["classify", files.weighted_file(context, rows, 1000)]

    usual, weighted = segments("bleu,chrf", 122_220), ["--weight", "weight"]
    logits: Arguments = ["classify", logits_file(context), "--logits"]
    logits = [*logits, "--class-scores", ",".join(map(str, range(10)))]
    yield with_intervals("10M scores", scores(10_000_000), "roc_auc")
    yield with_intervals("10M rows of 1,000 classes", classes(10_000_000), "macro_f1")
    yield with_intervals("the same, weighted", [*classes(10_000_000), *weighted], "macro_f1")
    yield with_intervals("1M rows of 10 logits", logits, "roc_auc")
    yield with_intervals("bleu and chrf, 122,220 segments", usual, "bleu")

    items, page = context.scratch / "items.jsonl", context.scratch / "report.html"
    yield with_option("--items, bleu and chrf, 122,220 segments", usual, "bleu", "--items", items)
    yield with_option("--html, the same", usual, "bleu", "--html", page)
    yield with_option("--items, 1M scores", scores(1_000_000), "roc_auc", "--items", items)
    yield with_option("--html, the same", scores(1_000_000), "roc_auc", "--html", page)
    yield merging(context, usual)

    yield on_two_threads("chrf, 488,880 segments", segments("chrf", 488_880), "chrf")
    yield on_two_threads("ter, 122,220 segments", segments("ter", 122_220), "ter")
    prose = (context.data / "wikitext-2/wiki.test.raw").read_text()[:8000]
    prose_file = context.made("prose.txt", lambda path: path.write_text(prose))
    gpt2: Arguments = ["perplexity", prose_file, "--model", "gpt2"]
    yield on_two_threads("perplexity, gpt2", gpt2, "perplexity")

    every = "bleu,chrf,ter,rouge,wer,cer,token_f1"
    yield tenfold("seven text metrics", segments(every, 12_222), segments(every, 122_220))
    yield tenfold("10M scores", scores(1_000_000), scores(10_000_000))
    yield tenfold("10M rows of 1,000 classes", classes(1_000_000), classes(10_000_000))
