"""BERTScore of token vectors that were computed elsewhere."""

from typing import Any, TypeAlias

from . import _native
from ._columns import Reader, Values, dense, named_columns
from ._native import Column
from ._report import Report

_Embedded: TypeAlias = tuple[Column, int, Column | None]


def bertscore_of_embeddings(
    *,
    predictions: Values,
    references: Values,
    prediction_weights: Values | None = None,
    reference_weights: Values | None = None,
    by: Values | None = None,
    cluster: Values | None = None,
    id: Values | None = None,
    **options: Any,
) -> Report:
    """BERTScore with no model, from a matrix `[tokens, width]` for each text.

    Args:
        predictions: A list with a matrix for each segment, without padding; or a dict of such
            lists for several systems.
        references: For each segment, a matrix or a list of matrices.
        prediction_weights: How much each token counts, laid out as `predictions`. A token of
            weight 0 can still be matched, which is how bert-score treats start and end tokens.
        reference_weights: The same for `references`.
        by, cluster, id: As in `text`.
        options: The flags for statistics and output, such as `intervals=False` or `items=True`.
    """
    systems, weights = named_columns(predictions), named_columns(prediction_weights) or {}
    if systems is None:
        systems, weights = {"predictions": predictions}, {"predictions": prediction_weights}
    elif prediction_weights is not None and systems.keys() != weights.keys():
        raise ValueError("prediction_weights must be a dict with the same names as predictions")
    embedded = [
        (name, [_text(*pair, name) for pair in _paired(texts, weights.get(name), name)])
        for name, texts in systems.items()
    ]
    sets = [_references(*pair) for pair in _paired(references, reference_weights, "references")]
    keys = Reader().keys(id, by, cluster)
    return Report(_native.Report.of_embeddings(sets, embedded, keys, options))


def _paired(texts: Values, weights: Values | None, name: str) -> list[tuple[Any, Any]]:
    if not isinstance(texts, list | tuple):
        raise TypeError(
            f"{name} must be a list of matrices [tokens, width], since padding would be matched "
            "too: [vectors[kept] for vectors, kept in zip(hidden, attention_mask.bool())]"
        )
    if weights is not None and len(weights) != len(texts):
        raise ValueError(f"{name} has {len(texts)} texts, and its weights {len(weights)}")
    return list(zip(texts, [None] * len(texts) if weights is None else weights, strict=True))


def _references(texts: Values, weights: Values | None) -> list[_Embedded]:
    is_several = isinstance(texts, list | tuple) and any(map(_is_matrix, texts))
    pairs = _paired(texts, weights, "references") if is_several else [(texts, weights)]
    return [_text(*pair, "references") for pair in pairs]


def _is_matrix(values: Values) -> bool:
    if isinstance(values, list | tuple):
        return not values or getattr(values[0], "ndim", isinstance(values[0], list | tuple)) > 0
    return bool(getattr(values, "ndim", 0) > 1)


def _text(vectors: Values, weights: Values | None, name: str) -> _Embedded:
    values, shape = dense(vectors, name, "f")
    if len(shape) != 2:
        raise ValueError(f"each text of {name} must have the shape [tokens, width], not {shape}")
    weighted = None if weights is None else Column.of_buffer(dense(weights, name, "f")[0], name)
    return Column.of_buffer(values, name), shape[1], weighted
