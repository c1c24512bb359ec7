"""Scores a Ray Dataset on its cluster. Install it with the extra `measurand[ray]`."""

import copy
import inspect
import pickle
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ._perplexity import Perplexity
from ._report import Report
from ._tally import Tally

try:
    import pyarrow  # type: ignore[import-untyped, unused-ignore]
    import ray.data
except ImportError as error:
    raise ImportError("measurand.ray needs Ray: pip install 'measurand[ray]'") from error

__all__ = ["evaluate"]

Columns: TypeAlias = str | Sequence[str] | Mapping[str, str]


def evaluate(
    dataset: ray.data.Dataset,
    tally: Tally,
    *,
    workers: int | None = None,
    threads: int = 1,
    batch_size: int | None = None,
    **columns: Columns,
) -> Report:
    """Adds every row of `dataset` to `tally`, and returns its report.

    Each worker loads any model once, and sends back only statistics. These are merged in the
    dataset's order, so the result is that of one process.

    Args:
        dataset: The rows.
        tally: A new `Classification`, `Text` or `Perplexity`, with its options.
        workers: The number of worker processes (default: as many as the cluster has room for).
        threads: The cores of each worker.
        batch_size: The rows of each update (default: a block of the dataset).
        columns: For each argument of `tally.update`, the column that holds it, as in
            `truth="label", pred="guess"`. A list or a dict of columns is several systems, sets of
            references or groups.
    """
    if not isinstance(tally, Tally):
        raise TypeError(f"tally must be a Classification, Text or Perplexity, not {tally!r}")
    if not tally._native.is_empty:
        raise ValueError("give a new accumulator, and merge the earlier rows afterwards")
    if not columns:
        raise TypeError('name the columns to score, as in truth="label", pred="guess"')
    inspect.signature(tally.update).bind(**columns)  # type: ignore[attr-defined]

    models = tally._models if isinstance(tally, Perplexity) else ()
    states = dataset.map_batches(
        _Worker,
        fn_constructor_args=(tally, models, threads, columns),
        batch_format="pyarrow",
        batch_size=batch_size,
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=threads,
    )
    states.context.execution_options.preserve_order = True
    total = copy.copy(tally)
    batch: pyarrow.Table
    for batch in states.iter_batches(batch_size=None, batch_format="pyarrow"):
        for state in batch["state"].to_pylist() if batch.num_rows else ():
            shard = pickle.loads(state)
            if isinstance(shard, Exception):
                raise shard
            total.merge(shard)
    return tally.merge(total).report()


class _Worker:
    """Turns each batch into a pickled tally, or into the exception that says what is wrong."""

    def __init__(self, tally: Any, models: Any, threads: int, columns: dict[str, Columns]) -> None:
        if models:
            tally._models = models
        tally._native = tally._native.copy(threads)
        self.empty, self.columns, self.is_loaded = tally, columns, False

    def __call__(self, table: pyarrow.Table) -> pyarrow.Table:
        try:
            result = self.score(table)
        except (OSError, TypeError, ValueError) as error:
            error.add_note("Rows are numbered within one batch of the dataset.")
            result = error
        return pyarrow.table(
            {"state": pyarrow.array([pickle.dumps(result)], pyarrow.large_binary())}
        )

    def score(self, table: pyarrow.Table) -> Any:
        if not self.is_loaded:
            self.empty._load()
            self.is_loaded = True
        tally = copy.copy(self.empty)
        if table.num_rows:
            tally.update(**{key: _select(table, names) for key, names in self.columns.items()})
        return tally


def _select(table: pyarrow.Table, names: Columns) -> Any:
    if isinstance(names, Mapping):
        return {key: _select(table, name) for key, name in names.items()}
    if not isinstance(names, str):
        return table.select([_known(table, name) for name in names])
    column = table[_known(table, names)]
    if isinstance(column.type, pyarrow.BaseExtensionType):
        # A tensor a row, such as logits.
        return ray.data.block.BlockAccessor.for_block(table).to_numpy(names)
    return column


def _known(table: pyarrow.Table, name: str) -> str:
    if name not in table.column_names:
        raise ValueError(f"the dataset has no column {name!r}; it has {table.column_names}")
    return name
