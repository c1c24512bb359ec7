"""The result of an evaluation, as views of the report's JSON."""

import os
from typing import Any, Literal, TypeAlias, TypeVar

from . import _native

StrPath: TypeAlias = str | os.PathLike[str]
Format: TypeAlias = Literal["table", "json", "markdown", "latex", "csv", "html"]
T = TypeVar("T")

_FORMATS = {
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".md": "markdown",
    ".tex": "latex",
    ".csv": "csv",
    ".txt": "table",
}


class _Named(dict[str, T]):
    """A dict whose KeyError lists its names. A number finds the class that it spells."""

    def __missing__(self, name: object) -> T:
        spellings = [str(name), str(name).lower()]
        if not isinstance(name, str) and name in (0, 1):
            spellings += ["1", "true"] if name else ["0", "false"]
        spellings.append(spellings[0].removesuffix(".0"))
        for spelling in spellings if not isinstance(name, str) else ():
            if spelling in self:
                return self[spelling]
        raise KeyError(f"there is no {name!r} here; there are {', '.join(self) or 'none'}")


class Metric:
    """A metric's value, how sure it is, and the settings behind it."""

    __slots__ = ("_json", "name")

    def __init__(self, name: str, json: dict[str, Any]) -> None:
        self.name = name
        self._json = json

    @property
    def value(self) -> float | None:
        """The unrounded value, or None if it is undefined or infinite."""
        value: float | None = self._json["value"]
        return value

    @property
    def undefined(self) -> str | None:
        """Why there is no value."""
        return self._json.get("undefined")

    @property
    def interval(self) -> tuple[float, float] | None:
        """The confidence interval."""
        ends = self._json.get("interval")
        return None if ends is None else (ends[0], ends[1])

    @property
    def interval_method(self) -> str | None:
        """How the interval was made, such as `wilson`."""
        return self._json.get("interval_method")

    @property
    def no_interval(self) -> str | None:
        """Why no sound interval could be made."""
        return self._json.get("no_interval")

    @property
    def signature(self) -> str | None:
        """Every setting that can change the value."""
        return self._json.get("signature")

    @property
    def details(self) -> dict[str, Any]:
        """The figures that the value is made of."""
        return _Named(self._json.get("details", ()))

    @property
    def explanation(self) -> list[str]:
        """With `explain=True`, the formula worked on these data, a step a line."""
        return list(self._json.get("explanation", ()))

    def __float__(self) -> float:
        if self.value is None:
            raise ValueError(f"{self.name} is undefined: {self.undefined}")
        return self.value

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else repr(self)

    def __repr__(self) -> str:
        if self.value is None:
            return f"<{self.name} undefined: {self.undefined}>"
        interval = " [{:.6g}, {:.6g}]".format(*self.interval) if self.interval else ""
        return f"<{self.name} {self.value:.6g}{interval}>"


class Scores:
    """The metrics of a system, or of one of its classes or groups: `scores["f1"]`."""

    __slots__ = ("_json",)

    def __init__(self, json: dict[str, Any]) -> None:
        self._json = json

    @property
    def name(self) -> str:
        return str(self._json["name"])

    @property
    def count(self) -> int:
        """The number of items scored; for a class, of those that truly belong to it."""
        return int(self._json["count"])

    @property
    def positive(self) -> str | None:
        """The class that `precision`, `recall` and their relatives speak of."""
        return self._json.get("positive")

    @property
    def metrics(self) -> dict[str, Metric]:
        return _Named({name: Metric(name, json) for name, json in self._json["metrics"].items()})

    @property
    def classes(self) -> "dict[str, Scores]":
        """Each class against the rest."""
        return _by_name(self._json.get("classes", []))

    @property
    def groups(self) -> "dict[str, Scores]":
        """Each group of `by`."""
        return _by_name(self._json.get("groups", []))

    @property
    def group_summary(self) -> dict[str, dict[str, Any]]:
        """Each metric's `mean` and `standard_deviation` over the groups."""
        return _Named(self._json.get("group_summary", ()))

    def confusion_matrix(self) -> tuple[list[str], list[list[float]]]:
        """The classes, and the counts: a row for each true class, a column for each predicted."""
        confusion = self._json.get("confusion")
        if confusion is None:
            raise ValueError(f"{self.name} has no confusion matrix")
        labels = list(confusion["labels"])
        matrix: list[list[float]] = [[0] * len(labels) for _ in labels]
        for truth, predicted, count in confusion["cells"]:
            matrix[truth][predicted] = count
        return labels, matrix

    def scores(self) -> dict[str, float]:
        """The value of each metric that has one."""
        values = ((name, json["value"]) for name, json in self._json["metrics"].items())
        return {name: value for name, value in values if value is not None}

    def __getitem__(self, name: str) -> Metric:
        return self.metrics[name]

    def __contains__(self, name: object) -> bool:
        return name in self._json["metrics"]

    __iter__ = None

    def __repr__(self) -> str:
        return f"<{self.name}: {self.scores()}>"


def _by_name(entries: list[dict[str, Any]]) -> dict[str, Scores]:
    return _Named({json["name"]: Scores(json) for json in entries})


class Report:
    """Every system's scores, how they differ, and notes.

    `report["f1"]` is a metric of its only system; with several, `report.systems["a"]["f1"]`.
    """

    __slots__ = ("_native", "_parsed")

    def __init__(self, native: _native.Report) -> None:
        self._native = native
        self._parsed: dict[str, Any] | None = None

    @classmethod
    def from_json(cls, json: str) -> "Report":
        """Reads a report that the command line or `render("json")` wrote."""
        return cls(_native.Report.from_json(json))

    def __getitem__(self, name: str) -> Metric:
        json = self._native.metric(name)
        return self._only_system(KeyError)[name] if json is None else Metric(name, json)

    def __contains__(self, name: object) -> bool:
        return any(name in system for system in self.systems.values())

    __iter__ = None

    def _json(self) -> dict[str, Any]:
        if self._parsed is None:
            self._parsed = self.to_dict()
        return self._parsed

    def _only_system(self, error: type[Exception] = ValueError) -> Scores:
        first, *others = systems = self.systems
        if others:
            raise error(f"there are several systems, so choose one: report.systems[{first!r}]")
        return systems[first]

    @property
    def systems(self) -> dict[str, Scores]:
        """The systems by name, in the order given."""
        return _by_name(self._json()["systems"])

    @property
    def classes(self) -> dict[str, Scores]:
        """Each class against the rest, for the only system."""
        return self._only_system().classes

    @property
    def groups(self) -> dict[str, Scores]:
        """Each group of `by`, for the only system."""
        return self._only_system().groups

    def confusion_matrix(self) -> tuple[list[str], list[list[float]]]:
        """The only system's classes and counts: a row for each true class."""
        return self._only_system().confusion_matrix()

    @property
    def comparisons(self) -> list[dict[str, Any]]:
        """Each other system against the baseline on each metric, as in the JSON."""
        return list(self._json()["comparisons"])

    @property
    def notes(self) -> list[dict[str, str]]:
        """What a reader of the numbers should know: each has a `code` and a `message`."""
        return list(self._json()["notes"])

    @property
    def requirements(self) -> list[dict[str, Any]]:
        """Whether each condition of `require` holds for each system, and what was found."""
        return list(self._json().get("requirements", ()))

    @property
    def passed(self) -> bool:
        """Whether every condition of `require` holds."""
        return self._native.passed

    def scores(self) -> dict[str, float]:
        """Each metric that has a value, for loggers. Several systems give `system/metric`."""
        systems = self._native.values()
        if len(systems) == 1:
            return dict(systems[0][1])
        return {f"{system}/{name}": value for system, values in systems for name, value in values}

    def to_dict(self) -> dict[str, Any]:
        """Everything, exactly as `--format json` gives it."""
        import json

        report: dict[str, Any] = json.loads(self._native.render("json"))
        return report

    def per_item(self, system: str | None = None) -> dict[str, Any]:
        """The columns of `--items`, for all systems or one: NumPy arrays, or else lists."""
        missing = (
            "the scores of single items are kept only with items=True, "
            "and not through a merge or a pickle of the accumulator"
        )
        return self._table("items", system, missing)

    def curves(self, system: str | None = None) -> dict[str, Any]:
        """The columns of `--curves`: each point of the ROC, precision-recall and calibration."""
        return self._table("curves", system, "the curves' points are kept only with curves=True")

    def _table(self, name: str, system: str | None, missing: str) -> dict[str, Any]:
        from ._tables import joined

        parts = self._native.table(name)
        if parts is None:
            raise ValueError(missing)
        return _Named(joined(parts, None if system is None else self.systems[system].name))

    def render(self, format: Format = "table") -> str:
        """The report in one of the formats of `--format`, or as the page of `--html`."""
        return self._native.render(format)

    def save(self, path: StrPath, format: Format | None = None) -> None:
        """Writes the report, in the format of the name's ending unless `format` is given."""
        chosen = format or _FORMATS.get(os.path.splitext(path)[1].lower())
        if chosen is None:
            raise ValueError(f"end the file's name in one of {', '.join(_FORMATS)}, or give format")
        self._native.save(path, chosen)

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_html_(self) -> str:
        import html

        # The frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe title="Measurand report" sandbox="allow-scripts" '
            f'style="width:100%;height:40em;border:0;resize:vertical" '
            f'srcdoc="{html.escape(self.render("html"))}"></iframe>'
        )

    def __getstate__(self) -> bytes:
        return self._native.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._native = _native.Report.from_bytes(state)
        self._parsed = None
