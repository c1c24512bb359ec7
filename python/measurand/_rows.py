"""What the shapes of classification's arguments mean: rows, axes to flatten, classes, systems."""

import math
import sys
from collections.abc import Mapping
from typing import Any

from ._columns import Reader, Values, as_array, flat, group_columns, is_array, named_columns
from ._native import Batch, Column, Matrix


class Rows:
    """The truth and each system's output, on their way to a batch."""

    def __init__(self, truth: Values, pred: Values, scores: Values, modes: set[str]) -> None:
        if truth is None or (pred is None and scores is None):
            raise TypeError("give the truth, and then `pred`, `score` or `logits`")
        self.reader = Reader()
        self.multilabel = "multilabel" in modes
        self.takes_lists = self.multilabel or "spans" in modes
        self.truth = as_array(truth)
        # A table is several systems, unless its columns are the labels of a multilabel task.
        is_one = self.multilabel and not isinstance(pred, Mapping)
        self.predictions = _systems(pred, None if is_one else named_columns(pred))
        self.scores = _systems(
            scores, named_columns(scores) if isinstance(scores, Mapping) else None
        )
        # The truth's shape, if it has several axes of rows, as the tokens of sequences do.
        self.shape: tuple[int, ...] | None = None
        if not self.takes_lists:
            self._find_shape(is_padded="ignore" in modes)

    def _find_shape(self, is_padded: bool) -> None:
        axes = max([getattr(each, "ndim", 0) for each in self.scores.values()], default=0)
        if axes > 2 and isinstance(self.truth, list | tuple):
            self.truth = sys.modules["numpy"].asarray(self.truth)
        truth = self.truth
        if not is_array(truth) or truth.ndim < 2 or truth.shape[1:] == (1,):
            return
        are_tokens = is_padded or axes > 2 or truth.ndim > 2
        if not are_tokens and truth.size and ((truth == 0) | (truth == 1)).all():
            raise ValueError(
                f"the truth is a {truth.shape} matrix of 0 and 1; give multilabel=True if its "
                "columns are labels, .argmax(-1) if it is one-hot, or .ravel() if each is a row"
            )
        self.shape = truth.shape

    def batch(
        self,
        are_logits: bool,
        weight: Values = None,
        frequency: Values = None,
        id: Values = None,
        by: Values = None,
        cluster: Values = None,
    ) -> Batch:
        truth = self._answers(self.truth, "truth")
        systems = self._systems("logits" if are_logits else "score")
        if self.shape is not None:
            weight, frequency = self._spread(weight, "weight"), self._spread(frequency, "frequency")
            id, cluster = self._spread(id, "id"), self._spread(cluster, "cluster")
            by = [self._spread(each, "by") for each in group_columns(by)] or None
        reader = self.reader
        weights = reader.optional(weight, "weight"), reader.optional(frequency, "frequency")
        return Batch.of_rows(truth, systems, are_logits, *weights, reader.keys(id, by, cluster))

    def _systems(self, argument: str) -> list[tuple[str, Column | Matrix | None, Matrix | None]]:
        predictions, scores = self.predictions, self.scores
        if predictions and scores and predictions.keys() != scores.keys():
            raise ValueError(f"`pred` and `{argument}` must be dicts with the same systems' names")
        systems = []
        for name in predictions or scores:
            place = "" if name is None else f"[{name!r}]"
            answers = self._answers(predictions[name], "pred" + place) if predictions else None
            matrix = self._matrix(scores[name], argument + place) if scores else None
            usual = "predictions" if predictions else "scores"
            systems.append((usual if name is None else name, answers, matrix))
        return systems

    def _answers(self, values: Values, name: str) -> Column | Matrix:
        if self.shape is not None:
            return flat(self._shaped(values, name), name)
        if is_array(values):
            if values.ndim > 1 and self.multilabel and values.dtype.kind in "biuf":
                return Matrix.of_rows(flat(values, name), values.shape[-1])
            if values.shape[1:] == (1,) and not self.takes_lists:
                return flat(values, name)
        elif (columns := named_columns(values)) and (len(columns) > 1 or self.multilabel):
            return self._table(columns, name)
        return self.reader.column(values, name)

    def _matrix(self, values: Values, name: str) -> Matrix:
        if (columns := named_columns(values)) is not None:
            return self._table(columns, name)
        if self.shape is not None:
            values = sys.modules["numpy"].asanyarray(values)
            if values.shape[:-1] not in (self.shape, (math.prod(self.shape),)):
                values = self._shaped(values, name, " and then an axis of classes").ravel()
        if is_array(values) and values.ndim > 1:
            return Matrix.of_rows(flat(values, name), values.shape[-1])
        if isinstance(values, tuple) and any(getattr(each, "ndim", 0) > 1 for each in values):
            raise TypeError(f"{name} is a tuple of a model's outputs; give only the logits")
        title = getattr(values, "name", None)
        column = self.reader.column(values, name)
        return Matrix.of_column(column, title if isinstance(title, str) and title else None)

    def _table(self, columns: dict[str, Values], name: str) -> Matrix:
        column = self.reader.column
        return Matrix.of_columns(
            [(key, column(each, f"{name}[{key!r}]")) for key, each in columns.items()]
        )

    def _shaped(self, values: Values, name: str, more: str = "") -> Any:
        values = sys.modules["numpy"].asanyarray(values)
        if self.shape not in (values.shape, values.shape[-1:] == (1,) and values.shape[:-1]):
            raise ValueError(
                f"{name} has the shape {values.shape}, but needs the truth's, {self.shape}{more}"
            )
        return values

    def _spread(self, values: Values, name: str) -> Any:
        """A value for each row, from one for each row or for each sequence."""
        if values is None or self.shape is None:
            return values
        values = sys.modules["numpy"].asanyarray(as_array(values))
        if values.ndim and values.shape == self.shape[: values.ndim]:
            return values.ravel().repeat(math.prod(self.shape[values.ndim :]))
        return self._shaped(values, name).ravel()


def _systems(values: Values, named: dict[str, Values] | None) -> dict[str | None, Values]:
    if named is None:
        return {} if values is None else {None: as_array(values)}
    return {name: as_array(each) for name, each in named.items()}
