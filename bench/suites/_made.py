"""Seeded labels and scores, which several suites use."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def labels(rows: int, classes: int) -> tuple[Array, Array]:
    """True labels, and predictions of which a fifth are drawn at random."""
    random = np.random.default_rng(1)
    truth = random.integers(classes, size=rows)
    return truth, np.where(random.random(rows) < 0.8, truth, random.integers(classes, size=rows))


def scores(rows: int) -> tuple[Array, Array]:
    """Binary truth, and probabilities that are all distinct."""
    random = np.random.default_rng(2)
    truth = random.integers(2, size=rows)
    return truth, 1 / (1 + np.exp(-random.normal(2 * truth - 1, 1.5)))
