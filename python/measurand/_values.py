"""Single values of other libraries' types, as the built-in ones that the native module reads."""

import dataclasses
import datetime
import enum
import numbers
import os
import uuid
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any

_BUILT_IN = (str, int, float, list, tuple, dict)
_MISSING = ("NAType", "NaTType", "MaskedConstant")
_SPELLED = (datetime.date, datetime.time, datetime.timedelta, uuid.UUID)


def plain(value: Any, argument: str) -> object:
    """`value` as None, a bool, a number, a str, a list or a dict."""
    if value is None or isinstance(value, _BUILT_IN):
        return value
    if type(value).__name__ in _MISSING:
        return None
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    for method in ("tolist", "to_list", "as_py", "model_dump"):
        if hasattr(value, method) and not isinstance(value, numbers.Complex):
            return plain(getattr(value, method)(), argument)
    if isinstance(value, enum.Enum):
        return plain(value.value, argument)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bytes | bytearray):
        return value.decode()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, AbstractSet):
        return sorted(value, key=str)
    if isinstance(value, Sequence):
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, _SPELLED) or type(value).__name__ in ("Decimal", "Interval", "Period"):
        return str(value)
    raise TypeError(
        f"{argument} holds a {type(value).__name__}, which is neither text nor a number"
    )
