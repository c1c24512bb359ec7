"""Classification from Python, on data in memory. The text suite has the rows for text metrics."""

from __future__ import annotations

from collections.abc import Iterator

from harness import Case, Contender, Context, python

LABELS = """
import numpy as np
draw = np.random.default_rng(1)
truth = draw.integers(0, {classes}, {rows})
pred = np.where(draw.random({rows}) < 0.7, truth, draw.integers(0, {classes}, {rows}))
"""
AS_STRINGS = (
    "truth, pred = ([f'class {label}' for label in each.tolist()] for each in (truth, pred))\n"
)
SCORES = """
import numpy as np
draw = np.random.default_rng(1)
truth = draw.integers(0, 2, 10_000_000)
score = 1 / (1 + np.exp(-draw.normal(2 * truth - 1)))
"""


def ours(data: str, arguments: str, metric: str, calls: int = 1) -> Contender:
    call = f"value = md.classify({arguments}, intervals=False)[{metric!r}].value"
    return python("measurand", data + "import measurand as md", call, calls=calls)


def scikit_learn(data: str, calls: int = 1) -> Contender:
    """Its quickest call that gives each class's precision, recall and F1."""
    setup = data + "from sklearn.metrics import precision_recall_fscore_support as report"
    return python("scikit-learn", setup, "value = report(truth, pred)[2].mean()", calls=calls)


def rapidstats(data: str, value: str) -> Contender:
    return python("rapidstats", data + "from rapidstats import metrics", f"value = {value}")


def cases(context: Context) -> Iterator[Case]:
    binary = LABELS.format(classes=2, rows=10_000_000)
    peer = rapidstats(binary, "metrics.confusion_matrix(truth, pred).fbeta")
    yield Case("binary report, 10M int64", "Python", ours(binary, "truth, pred", "f1"), [peer], 3)

    for name, data, calls, target in [
        ("100-class report, 10M int64", LABELS.format(classes=100, rows=10_000_000), 1, 100),
        (
            "100-class report, 1M str",
            LABELS.format(classes=100, rows=1_000_000) + AS_STRINGS,
            1,
            50,
        ),
        ("one call on 100 rows", LABELS.format(classes=2, rows=100), 500, 20),
    ]:
        measurand = ours(data, "truth, pred", "macro_f1", calls)
        yield Case(name, "Python", measurand, [scikit_learn(data, calls)], target)

    peer = rapidstats(SCORES, "metrics.roc_auc(truth, score)")
    yield Case(
        "ROC AUC, 10M f64", "Python", ours(SCORES, "truth, score=score", "roc_auc"), [peer], 4
    )
    yield Case("import", "Python", python("measurand", "value = None", "import measurand"))
