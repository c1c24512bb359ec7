"""The native module's tables of items and curves, as arrays where NumPy is installed."""

import importlib
import itertools
from typing import Any


def joined(parts: list[dict[str, Any]], system: str | None) -> dict[str, Any]:
    """The parts one below the other, perhaps only the rows of `system`."""
    parts = [part for part in parts if part]
    names = dict.fromkeys(name for part in parts for name in part)
    kept = None if system is None else [name == system for p in parts for name in p["system"]]
    pieces = {
        name: [part.get(name) or [None] * len(part["system"]) for part in parts] for name in names
    }
    return {name: _column(column, kept) for name, column in pieces.items()}


def _column(pieces: list[Any], kept: list[bool] | None) -> Any:
    values = itertools.chain.from_iterable(pieces)
    try:
        numpy = importlib.import_module("numpy")
    except ImportError:
        return list(values if kept is None else itertools.compress(values, kept))
    if all(isinstance(piece, memoryview) for piece in pieces):
        column = numpy.concatenate(pieces)
    else:
        column = numpy.fromiter(values, object, sum(map(len, pieces)))
    return column if kept is None else column[numpy.array(kept)]
