"""Generated text against references."""

from collections.abc import Sequence
from typing import Any, Self

from . import _native
from ._columns import Reader, Values, as_array, is_array
from ._model import is_loaded
from ._report import Report
from ._tally import Tally

_ORIENTATION = (
    "references[i] must be the reference of item i, or its list of references, but these are "
    "whole sets of references, as sacrebleu takes them; pass list(zip(*references)), or a dict "
    "with a name for each set"
)
# The rows and columns of square references that are looked at to tell their orientation.
_SAMPLED = 8


class Text(Tally):
    """Text metrics over batches. The options are the flags of `measurand text`."""

    _task = "text"

    def _take_models(self, options: dict[str, Any]) -> list[_native.Model]:
        return [options.pop("model")._loaded()] if is_loaded(options.get("model")) else []

    def update(
        self,
        *,
        predictions: Values,
        references: Values,
        by: Values | None = None,
        cluster: Values | None = None,
        id: Values | None = None,
    ) -> Self:
        """Adds segments; see `text`. An error leaves the tally as it was."""
        self._native.update(_segments(predictions, references, by, cluster, id), False)
        return self


def text(
    *,
    predictions: Values,
    references: Values,
    by: Values | None = None,
    cluster: Values | None = None,
    id: Values | None = None,
    **options: Any,
) -> Report:
    """Scores generated text: BLEU, chrF, TER, ROUGE, WER, CER, exact match, token F1, BERTScore.

    Args:
        predictions: A text for each segment, or a dict of such lists for several systems.
        references: For each segment, its reference or its list of references. A dict or a table
            holds whole sets of references, one under each name.
        by: Each segment's group, which is scored apart too; or several such columns.
        cluster: Segments that agree in this are resampled together.
        id: What per-item scores and examples call each segment.
        options: The flags of `measurand text`, such as `metrics=["bleu", "wer"]`, `lang="en"` and
            `intervals=False`. `model` may come from `load_model`.
    """
    tally = Text(**options)._native
    tally.update(_segments(predictions, references, by, cluster, id), True)
    return Report(tally.report({}))


def _segments(
    predictions: Values, references: Values, by: Values, cluster: Values, id: Values
) -> _native.Batch:
    reader, references = Reader(), as_array(references)
    if is_array(references) and references.ndim > 1 and references.dtype.kind in "iu":
        raise TypeError("references is a matrix of integers; decode token ids into texts first")
    systems = reader.systems(predictions, "predictions")
    sets = [column for _, column in reader.systems(references, "references")]
    is_listed = isinstance(references, list | tuple) or is_array(references)
    if is_listed and systems and len(references) and not isinstance(references[0], str):
        _check_orientation(systems[0][1], references)
    return _native.Batch.of_segments(sets, systems, reader.keys(id, by, cluster))


def _check_orientation(predictions: _native.Column, references: Sequence[Any]) -> None:
    count = len(predictions)
    if not all(_length(each) == count for each in references):
        return
    if len(references) != count:
        raise ValueError(
            f"there are {count} predictions and {len(references)} references: " + _ORIENTATION
        )
    sampled = min(count, _SAMPLED)
    square = [list(each)[:sampled] for each in references[:sampled]]
    if count > 1 and _is_transposed(predictions.head(sampled), square):
        raise ValueError(_ORIENTATION)


def _length(references: Any) -> int | None:
    is_list = hasattr(references, "__len__") and not isinstance(references, str | bytes)
    return len(references) if is_list else None


def _is_transposed(predictions: list[str], references: list[list[Any]]) -> bool:
    """Whether the texts plainly belong together down the columns, where the shape cannot tell."""

    def trigrams(text: object) -> set[str]:
        text = str(text or "")[:1000].lower()
        return {text[start : start + 3] for start in range(len(text) - 2)}

    def likeness(first: set[str], second: set[str]) -> float:
        return len(first & second) / max(len(first | second), 1)

    cells = [[trigrams(text) for text in row] for row in references]
    pairs = [(i, j) for i in range(len(cells)) for j in range(len(cells)) if i != j]
    # Each item's other references and its prediction must both say so.
    for items in [cells[i][i] for i in range(len(cells))], list(map(trigrams, predictions)):
        as_given = sum(likeness(cells[i][j], items[i]) for i, j in pairs) / len(pairs)
        transposed = sum(likeness(cells[i][j], items[j]) for i, j in pairs) / len(pairs)
        if transposed <= 2 * as_given + 0.05:
            return False
    return True
