"""Classification and perplexity of data in memory, from Python and Rust. Only the call is timed."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from pathlib import Path

from harness import Case, Contender, Context, python, rust

from . import _made

AS_STRINGS = "truth, pred = ([f'class {n}' for n in side.tolist()] for side in (truth, pred))"
AS_SETS = """
    truth, pred = (np.eye(32, dtype=np.int8)[side.reshape(-1, 4)].max(1) for side in (truth, pred))
"""
AS_TAGS = """
    tags = np.array(["O"] * 4 + ["B-PER", "I-PER", "B-LOC", "I-LOC"], dtype=object)
    truth, pred = (tags[side].reshape(-1, 20).tolist() for side in (truth, pred))
"""
WITH_WEIGHTS = "weight = np.random.default_rng(3).lognormal(size=len(truth))"
WITH_FOLDS = "fold = np.arange(len(truth)) % 10"
WITH_CLASS_SCORES = """
    score = np.exp(np.random.default_rng(4).normal(2 * np.eye(10)[truth]))
    score /= score.sum(1, keepdims=True)
"""
LOGITS = """
    import torch
    torch.manual_seed(1)
    logits, targets = torch.randn(4, 512, 50257), torch.randint(50257, (4, 512))
"""
# scikit-learn's quickest call that gives each class's precision, recall and F1.
REPORT = "metrics.precision_recall_fscore_support"


class Arrays:
    """Two arrays, saved for Rust, and the Python that loads them and runs `more`."""

    def __init__(self, files: list[Path], second: str, *more: str) -> None:
        self.files = files
        dtype = "<f8" if second == "score" else "<i8"
        loads = [
            "import numpy as np",
            f"truth = np.fromfile({str(files[0])!r}, '<i8')",
            f"{second} = np.fromfile({str(files[1])!r}, {dtype!r})",
        ]
        self.setup = "\n".join([*loads, *map(textwrap.dedent, more), ""])

    def ours(self, arguments: str, metric: str, calls: int = 1) -> Contender:
        call = f"value = md.classify({arguments}, intervals=False)[{metric!r}].value"
        return python("measurand", self.setup + "import measurand as md", call, calls=calls)

    def peer(self, package: str, value: str, calls: int = 1) -> Contender:
        name = {"sklearn": "scikit-learn"}.get(package, package)
        setup = self.setup + f"from {package} import metrics"
        return python(name, setup, f"value = {value}", calls=calls)


def saved(context: Context, name: str, arrays: tuple[_made.Array, _made.Array]) -> list[Path]:
    return [context.made(f"{name}.{index}.bin", side.tofile) for index, side in enumerate(arrays)]


def labels(context: Context, rows: int, classes: int, *more: str) -> Arrays:
    files = saved(context, f"labels-{rows}-{classes}", _made.labels(rows, classes))
    return Arrays(files, "pred", *more)


def label_cases(context: Context) -> Iterator[Case]:
    binary = labels(context, 10_000_000, 2)
    peers = [binary.peer("rapidstats", "metrics.confusion_matrix(truth, pred).fbeta")]
    yield Case("binary report, 10M int64", "Python", binary.ours("truth, pred", "f1"), peers, 3)
    yield Case("binary report, 10M int64", "Rust", rust("classify", "f1", *binary.files), peers, 3)

    for name, data, calls, target in [
        ("100-class report, 10M int64", labels(context, 10_000_000, 100), 1, 100),
        ("1,000-class report, 1M int64", labels(context, 1_000_000, 1000), 1, 2),
        ("100-class report, 1M str", labels(context, 1_000_000, 100, AS_STRINGS), 1, 50),
        ("one call on 100 rows", labels(context, 100, 2), 500, 20),
    ]:
        peers = [data.peer("sklearn", f"{REPORT}(truth, pred)[2].mean()", calls)]
        yield Case(name, "Python", data.ours("truth, pred", "macro_f1", calls), peers, target)
        if "int64" in name:
            yield Case(name, "Rust", rust("classify", "macro_f1", *data.files), peers, target)


def mode_cases(context: Context) -> Iterator[Case]:
    data = labels(context, 1_000_000, 2, WITH_WEIGHTS)
    peer = data.peer("rapidstats", "metrics.confusion_matrix(truth, pred, 1.0, weight).fbeta")
    ours = data.ours("truth, pred, weight=weight", "f1")
    yield Case("weighted binary report, 1M rows", "Python", ours, [peer], 2)

    data = labels(context, 1_000_000, 10, WITH_FOLDS)
    folds = "[fold == n for n in range(10)] + [...]"
    peer = data.peer("sklearn", f"[{REPORT}(truth[r], pred[r]) for r in {folds}][-1][2].mean()")
    ours = data.ours("truth, pred, by=fold", "macro_f1")
    yield Case("10 groups, 1M rows", "Python", ours, [peer], 2)

    data = labels(context, 1_000_000, 32, AS_SETS)
    peer = data.peer("sklearn", f"{REPORT}(truth, pred)[2].mean()")
    ours = data.ours("truth, pred, multilabel=True", "macro_f1")
    yield Case("multilabel, 250,000 rows of 32 indicators", "Python", ours, [peer], 2)

    data = labels(context, 200_000, 8, AS_TAGS)
    peer = data.peer("seqeval", "metrics.f1_score(truth, pred)")
    ours = data.ours("truth, pred, spans=True", "micro_f1")
    yield Case("spans, 200,000 tags", "Python", ours, [peer], 2)


def score_cases(context: Context) -> Iterator[Case]:
    for name, rows, target in [("10M", 10_000_000, 4), ("100,000", 100_000, 2)]:
        data = Arrays(saved(context, f"scores-{rows}", _made.scores(rows)), "score")
        peers = [
            data.peer("rapidstats", "metrics.roc_auc(truth, score)"),
            data.peer("sklearn", "metrics.roc_auc_score(truth, score)"),
        ]
        name = f"ROC AUC, {name} f64"
        yield Case(name, "Python", data.ours("truth, score=score", "roc_auc"), peers, target)
        yield Case(name, "Rust", rust("rank", "roc_auc", *data.files), peers, target)

    data = Arrays(saved(context, "scores-1000000", _made.scores(1_000_000)), "score", WITH_WEIGHTS)
    peer = data.peer("rapidstats", "metrics.roc_auc(truth, score, weight)")
    ours = data.ours("truth, score=score, weight=weight", "roc_auc")
    yield Case("weighted ROC AUC, 1M f64", "Python", ours, [peer], 2)

    curve = "metrics.precision_recall_curve(truth, score)"
    peer = data.peer("sklearn", f"(lambda p, r, _: np.nanmax(2 * p * r / (p + r)))(*{curve})")
    ours = data.ours("truth, score=score, choose_threshold='f1'", "f1")
    yield Case("the threshold of the best F1, 1M f64", "Python", ours, [peer], 2)

    data = labels(context, 500_000, 10, WITH_CLASS_SCORES)
    area = "np.mean([metrics.roc_auc(truth == n, score[:, n]) for n in range(10)])"
    ours = data.ours("truth, score=score", "roc_auc")
    peers = [data.peer("rapidstats", area)]
    yield Case("ROC AUC, 500,000 rows of 10 classes", "Python", ours, peers, 2)


def logits_case() -> Case:
    setup = textwrap.dedent(LOGITS)
    ours = "md.perplexity(logits=logits, targets=targets, shift=False, intervals=False)"
    loss = "torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())"
    return Case(
        "perplexity of 2,048 × 50,257 logits",
        "Python",
        python(
            "measurand", setup + "import measurand as md", f"value = {ours}['perplexity'].value"
        ),
        [python("PyTorch", setup, f"value = {loss}.exp()")],
        target=2,
        tolerance=1e-5,
    )


def cases(context: Context) -> Iterator[Case]:
    yield from label_cases(context)
    yield from mode_cases(context)
    yield from score_cases(context)
    yield logits_case()
    yield Case("import", "Python", python("measurand", "value = None", "import measurand"))
