"""Lists, arrays, series and tensors as the library's columns, with no copy where that can be.

No other package is imported here: a value can be of its types only if the caller has done so.
"""

import array
import math
import sys
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any, TypeAlias

from ._native import Column

Values: TypeAlias = Any
"""A list or another iterable; an array of NumPy or Arrow; a series of pandas or polars; a tensor."""
Keys: TypeAlias = tuple[Column | None, list[Column], Column | None] | None


def is_a(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_array(value: object) -> bool:
    return is_a(value, "numpy", "ndarray")


def _is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def as_array(values: Values) -> Values:
    """A tensor or a sparse matrix as a NumPy array, and anything else as it is."""
    if values is None or type(values) is list or is_array(values):
        return values
    if is_a(values, "torch", "Tensor"):
        tensor = values.detach().cpu()
        if tensor.is_floating_point() and tensor.element_size() < 4:
            tensor = tensor.float()
        return tensor.numpy(force=True) if "numpy" in sys.modules else tensor.tolist()
    if hasattr(values, "toarray"):
        return values.toarray()
    is_labelled = type(values).__module__.startswith(("pandas", "polars")) or _is_arrow(values)
    if hasattr(values, "__array__") and not is_labelled and not isinstance(values, str):
        return sys.modules["numpy"].asarray(values)
    return values


def named_columns(values: Values) -> dict[str, Values] | None:
    """The columns of a dict or of a table; None for anything else."""
    if type(values) is list or values is None or is_array(values):
        return None
    if isinstance(values, Mapping):
        pairs: Iterable[tuple[object, Values]] = values.items()
    elif is_a(values, "pandas", "DataFrame"):
        pairs = values.items()
    elif is_a(values, "polars", "DataFrame"):
        pairs = zip(values.columns, values.get_columns(), strict=True)
    elif is_a(values, "pyarrow", "Table") or is_a(values, "pyarrow", "RecordBatch"):
        pairs = zip(values.column_names, values.columns, strict=True)
    else:
        return None
    columns: dict[str, Values] = {}
    for name, column in pairs:
        if columns.setdefault(str(name), column) is not column:
            raise ValueError(f"two columns are called {str(name)!r}")
    return columns


class Reader:
    """Converts the arguments of one call, whose pandas series must agree on their index."""

    __slots__ = ("_indexed",)

    def __init__(self) -> None:
        self._indexed: tuple[str, Any] | None = None

    def column(self, values: Values, name: str) -> Column:
        """A row for each item of `values`, which errors call `name`."""
        if type(values) is list or type(values) is tuple:
            return Column.of_items(values, name)
        values = as_array(values)
        if is_array(values):
            return of_array(values, name)
        if is_a(values, "pandas", "Series"):
            self._check_index(values.index, name)
            return _of_pandas(values.array, name)
        if is_a(values, "pandas", "Index"):
            return _of_pandas(values.array, name)
        if is_a(getattr(values, "dtype", None), "pandas.api.extensions", "ExtensionDtype"):
            return _of_pandas(values, name)
        if (columns := named_columns(values)) is not None:
            if len(columns) != 1 or isinstance(values, Mapping):
                raise TypeError(f"{name} must be one column, not a {type(values).__name__}")
            return self.column(next(iter(columns.values())), name)
        return _of_other(values, name)

    def optional(self, values: Values | None, name: str) -> Column | None:
        return None if values is None else self.column(values, name)

    def systems(self, values: Values, name: str) -> list[tuple[str, Column]]:
        """Each system of a dict or a table, or else the one that is called `name`."""
        columns = named_columns(values)
        if columns is None:
            return [(name, self.column(values, name))]
        return [(key, self.column(each, f"{name}[{key!r}]")) for key, each in columns.items()]

    def keys(self, id: Values | None, by: Values | None, cluster: Values | None) -> Keys:
        if id is None and by is None and cluster is None:
            return None
        groups = [self.column(each, "by") for each in group_columns(by)]
        return self.optional(id, "id"), groups, self.optional(cluster, "cluster")

    def _check_index(self, index: Any, name: str) -> None:
        first_name, first = self._indexed = self._indexed or (name, index)
        # Unequal lengths have their own error.
        if len(first) == len(index) and not first.equals(index):
            raise ValueError(
                f"{first_name} and {name} are pandas series whose indexes differ; align them with "
                ".loc or .reindex, or pass .to_numpy() to pair their rows by position"
            )


def group_columns(by: Values | None) -> list[Values]:
    """The columns of `by`, which is one of them, or a list, dict or table of them."""
    if by is None:
        return []
    if (columns := named_columns(by)) is not None:
        return list(columns.values())
    first = by[0] if isinstance(by, list | tuple) and by else None
    is_column = hasattr(first, "__len__") and getattr(first, "ndim", 1) > 0
    return list(by) if is_column and not isinstance(first, str | bytes | tuple) else [by]


def _of_other(values: Values, name: str) -> Column:
    kind = type(values).__name__
    if isinstance(values, str | bytes | bytearray):
        raise TypeError(f"{name} is one {kind}, but needs a value for each item; put it in a list")
    if isinstance(values, AbstractSet):
        raise TypeError(f"{name} is a {kind}, which has no order; give a list")
    if _is_arrow(values) and str(getattr(values, "dtype", "")) not in ("Object", "Null", "Int128"):
        return Column.of_arrow(values, name)
    if isinstance(values, array.array) and values.typecode not in "uw":
        return Column.of_buffer(values, name)
    try:
        items = iter(values)
    except TypeError:
        raise TypeError(f"{name} needs a value for each item, and is one {kind}") from None
    return Column.of_items(tuple(items), name)


def of_array(values: Any, name: str) -> Column:
    """A NumPy array's rows, which are lists if it has further axes."""
    if values.ndim == 0:
        raise TypeError(f"{name} needs a value for each item, and is a single one")
    column = flat(values, name)
    for axis in range(values.ndim - 1, 0, -1):
        column = column.lists(math.prod(values.shape[:axis]), values.shape[axis])
    return column


def flat(values: Any, name: str) -> Column:
    """All values of a NumPy array, in row-major order."""
    numpy = sys.modules["numpy"]
    if is_a(values, "numpy.ma", "MaskedArray"):
        return flat(values.data, name).with_nulls(numpy.ma.getmaskarray(values).ravel())
    values = numpy.asarray(values).ravel()
    dtype = values.dtype
    if dtype.kind in "iub" or (dtype.kind == "f" and dtype.itemsize in (4, 8)):
        if not (dtype.isnative and values.flags.aligned):
            values = values.astype(dtype.newbyteorder("="))
        return Column.of_buffer(values, name)
    if dtype.kind == "f" or "float" in dtype.name:
        return Column.of_buffer(values.astype("f8" if dtype.itemsize > 4 else "f4"), name)
    if dtype.kind == "U" and dtype.itemsize:
        points = numpy.require(values, dtype.newbyteorder("="), ["A"]).view("u4")
        return Column.of_code_points(points, dtype.itemsize // 4, name)
    if dtype.kind in "Mm":
        return flat(values.astype(str), name).with_nulls(numpy.isnat(values))
    if dtype.kind in "OSTU":
        return Column.of_items(values.tolist(), name)
    raise TypeError(f"{name} has the dtype {dtype}, which is neither text nor real numbers")


def _of_pandas(values: Any, name: str) -> Column:
    """The column of one of pandas's extension arrays."""
    if is_a(values, "pandas", "Categorical") and len(values.categories):
        categories = _of_pandas(values.categories.array, name)
        return categories.pick(values.codes.clip(0).astype("u4")).with_nulls(values.codes < 0)
    if is_a(values, "pandas.arrays", "ArrowExtensionArray"):
        return Column.of_arrow(values.__arrow_array__(), name)
    numpy_dtype = getattr(values.dtype, "numpy_dtype", None)
    if numpy_dtype is None or is_a(values, "pandas.arrays", "NumpyExtensionArray"):
        return flat(sys.modules["numpy"].asarray(values), name)
    return flat(values.to_numpy(numpy_dtype, na_value=0), name).with_nulls(values.isna())


def dense(values: Values, name: str, code: str) -> tuple[Any, tuple[int, ...]]:
    """A buffer of type `code` and its shape, from an array or from nested lists of numbers."""
    values = as_array(values)
    if not is_array(values) and hasattr(values, "to_numpy"):
        values = values.to_numpy()
    if is_array(values):
        numpy = sys.modules["numpy"]
        if numpy.ma.is_masked(values):
            raise ValueError(f"{name} has masked values; fill them first")
        if values.dtype.kind not in ("iu" if code == "q" else "iufbVO"):
            raise TypeError(f"{name} cannot have the dtype {values.dtype}")
        if values.dtype.kind != "O":
            return numpy.require(values, code, ["C", "A", "E"]).ravel(), values.shape
    items, shape = [values], []
    while items and hasattr(items[0], "__len__") and not isinstance(items[0], str):
        rows = [row.tolist() if hasattr(row, "tolist") else row for row in items]
        if not isinstance(rows[0], Iterable):
            break
        length = len(items[0])
        if any(not hasattr(row, "__len__") or len(row) != length for row in rows):
            raise ValueError(f"the lists in {name} differ in length")
        shape.append(length)
        items = [item for row in rows for item in row]
    try:
        return array.array(code, items), tuple(shape)
    except (TypeError, OverflowError) as error:
        raise TypeError(f"{name} must hold numbers: {error}") from None
