"""Labels, scores, sets of labels and spans against the truth."""

from collections.abc import Mapping
from typing import Any, Self

from ._columns import Values
from ._native import Batch
from ._report import Report
from ._rows import Rows
from ._tally import Tally


class Classification(Tally):
    """Classification metrics over batches. The options are the flags of `measurand classify`."""

    _task = "classify"
    # Whether `logits=True` said that every `score` is a logit.
    _scores_are_logits = False

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._scores_are_logits = bool(options.get("logits"))

    def update(
        self,
        truth: Values | None = None,
        pred: Values | None = None,
        *,
        score: Values | None = None,
        class_scores: Values | None = None,
        logits: Values | None = None,
        weight: Values | None = None,
        frequency: Values | None = None,
        by: Values | None = None,
        cluster: Values | None = None,
        id: Values | None = None,
        counts: Mapping[str, int] | None = None,
    ) -> Self:
        """Adds rows; see `classify`. An error leaves the tally as it was."""
        if counts is None:
            scores = self._scores(score, class_scores, logits)
            rows = Rows(truth, pred, scores, self._native.modes())
            batch = rows.batch(logits is not None, weight, frequency, id, by, cluster)
        else:
            others = truth, pred, score, class_scores, logits, weight, frequency, by, cluster, id
            if any(other is not None for other in others):
                raise TypeError("`counts` takes the place of rows, and goes with none of them")
            if not isinstance(counts, Mapping):
                raise TypeError('give `counts` as a dict: {"tp": 43, "fp": 7, "fn": 8, "tn": 33}')
            batch = Batch.of_counts(dict(counts))
        self._native.update(batch, False)
        return self

    def choose_on(
        self,
        truth: Values,
        *,
        score: Values | None = None,
        class_scores: Values | None = None,
        logits: Values | None = None,
        weight: Values | None = None,
        frequency: Values | None = None,
    ) -> Self:
        """Fixes each system's threshold as the best for `choose_threshold` on validation data."""
        rows = Rows(truth, None, self._scores(score, class_scores, logits), set())
        self._native.choose_on(rows.batch(logits is not None, weight, frequency))
        return self

    def _scores(self, score: Values, class_scores: Values, logits: Values) -> Values | None:
        if score is None and class_scores is None:
            return logits
        if logits is not None or (score is not None and class_scores is not None):
            raise TypeError("give only one of `score`, `class_scores` and `logits`")
        if "logits" in self._native.modes() and not self._scores_are_logits:
            raise ValueError("the earlier scores were logits, so give these as `logits` too")
        return class_scores if score is None else score


def classify(
    truth: Values | None = None,
    pred: Values | None = None,
    *,
    score: Values | None = None,
    class_scores: Values | None = None,
    logits: Values | bool | None = None,
    weight: Values | None = None,
    frequency: Values | None = None,
    by: Values | None = None,
    cluster: Values | None = None,
    id: Values | None = None,
    counts: Mapping[str, int] | None = None,
    choose_on: tuple[Values, Values] | None = None,
    **options: Any,
) -> Report:
    """Scores predicted labels, or scores, against the truth.

    Args:
        truth: A label for each row. With `multilabel=True`, a list of labels a row or a matrix of
            0 and 1; with `spans=True`, a list of tags for each sentence.
        pred: The predictions, in the same form; or a dict of them for several systems.
        score: A score a row for the positive class, or a matrix `[..., classes]`, or a table with
            a column named after each class; or a dict of these for several systems.
        class_scores: Another name for `score`.
        logits: As `score`, but a sigmoid or a softmax makes them probabilities.
        weight: How much each row matters.
        frequency: How many independent items each row stands for.
        by: Each row's group, which is scored apart too; or several such columns.
        cluster: Rows that agree in this are resampled together.
        id: What per-item scores call each row.
        counts: In place of rows, `{"tp": ..., "fp": ..., "fn": ..., "tn": ...}`.
        choose_on: The truth and the scores of validation data, for `choose_threshold`.
        options: The other flags of `measurand classify`, such as `positive="spam"`,
            `ignore=-100` and `intervals=False`.
    """
    if isinstance(logits, bool):
        options["logits"], logits = logits, None
    tally = Classification(**options)
    if choose_on is not None:
        if not isinstance(choose_on, tuple | list) or len(choose_on) != 2:
            raise TypeError("`choose_on` is a pair: the validation data's truth and scores")
        tally.choose_on(choose_on[0], **{"score" if logits is None else "logits": choose_on[1]})
    return tally.update(
        truth,
        pred,
        score=score,
        class_scores=class_scores,
        logits=logits,
        weight=weight,
        frequency=frequency,
        by=by,
        cluster=cluster,
        id=id,
        counts=counts,
    ).report()
