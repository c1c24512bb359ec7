"""What the three accumulators share."""

import os
from typing import Any, ClassVar, Self

from . import _native
from ._native import Model
from ._report import Report, StrPath


class Tally:
    """Running statistics, which take batch after batch, merge with other shards' and pickle."""

    _task: ClassVar[str]
    _native: _native.Tally

    def __init__(self, **options: Any) -> None:
        self._native = _native.Tally(self._task, options, self._take_models(options))

    def _take_models(self, options: dict[str, Any]) -> list[Model]:
        """Removes from `options` the models that are objects and not names, and returns them."""
        return []

    @classmethod
    def from_files(cls, file: StrPath, /, *files: StrPath, **flags: Any) -> Self:
        """Reads files as the command line does. Here `truth`, `by` and so on name columns."""
        tally = cls.__new__(cls)
        flags["files"] = [file, *files]
        tally._native = _native.Tally.from_files(cls._task, flags, tally._take_models(flags))
        return tally

    def merge(self, other: Self) -> Self:
        """Adds the items of `other`, which must have the same settings and is left as it is."""
        if getattr(other, "_task", None) != self._task:
            raise TypeError(f"a {type(self).__name__} cannot merge a {type(other).__name__}")
        if other is self:
            raise ValueError("an accumulator cannot merge itself, as its items would count twice")
        self._native.merge(other._native)
        return self

    def report(self, **options: Any) -> Report:
        """The report on all items so far. `options` override those that cannot change a value."""
        return Report(self._native.report(options))

    def save(self, path: StrPath) -> None:
        """Writes a state file, which `measurand.merge` and `measurand merge` read."""
        self._native.save(path)

    def _load(self) -> None:
        """Loads any model now, so that copies share it."""
        self._native.load([])

    def __copy__(self) -> Self:
        copy = type(self).__new__(type(self))
        copy.__dict__.update(self.__dict__, _native=self._native.copy())
        return copy

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        native = self._native
        saved = native.to_bytes(), native.is_empty, native.settings()
        return self.__dict__ | {"_native": saved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        native = _native.Tally.from_bytes(self._task, *state["_native"])
        self.__dict__.update(state, _native=native)


def merge(*states: StrPath, **options: Any) -> Tally:
    """The accumulator that is the sum of state files, from `Tally.save` or `--save-state`."""
    for state in states:
        if not isinstance(state, str | os.PathLike):
            raise TypeError(
                f"merge takes the paths of state files, not a {type(state).__name__}; "
                "accumulators have a merge method"
            )
    native = _native.Tally.from_states(states, options)
    kind = next(kind for kind in Tally.__subclasses__() if kind._task == native.task)
    tally = kind.__new__(kind)
    tally._native = native
    return tally
