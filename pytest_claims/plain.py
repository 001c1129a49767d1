"""Whatever a claim records, as the plain values that JSON holds."""

import dataclasses
import math
from collections.abc import Mapping, Set
from pathlib import PurePath
from typing import Any

import msgspec

from pytest_claims.privacy import last_name

_DEEPEST = 50
_LARGEST_INTEGER = 2**63


def plain(value: Any, depth: int = 0) -> Any:
    """A copy made of None, booleans, finite numbers, text, lists and dicts with text as keys."""
    __tracebackhide__ = True
    if depth > _DEEPEST:
        raise ValueError(f"cannot record a value that holds itself, or is over {_DEEPEST} deep")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return text(value)
    if isinstance(value, PurePath):
        return text(last_name(value) if value.is_absolute() else value.as_posix())
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, int):
        return int(value) if abs(value) < _LARGEST_INTEGER else str(value)
    if isinstance(value, Mapping):
        found = {label(key): plain(item, depth + 1) for key, item in value.items()}
        if len(found) < len(value):
            raise ValueError(
                "cannot record a mapping in which two keys read alike, as 1 and '1' do"
            )
        return found
    if isinstance(value, Set):
        return in_order([plain(item, depth + 1) for item in value])
    if isinstance(value, list | tuple | range):
        return [plain(item, depth + 1) for item in value]
    return plain(_unwrapped(value), depth + 1)


def text(value: object) -> str:
    """A plain `str`, which a NumPy string is not, and one that UTF-8 can hold."""
    words = value if isinstance(value, str) else str(value)
    return str.encode(words, errors="replace").decode()


def label(value: object) -> str:
    """A key or heading as text. A (layer, head) pair reads "(9, 6)", with NumPy's integers too."""
    if isinstance(value, tuple):
        return f"({', '.join(map(label, value))})"
    return text(value)


def in_order(items: list[Any]) -> list[Any]:
    """Plain values, sorted. If they are of several types, that goes by how they are written."""
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def frame_rows(frame: Any) -> list[dict[Any, Any]] | None:
    """The rows of a pandas or Polars data frame or an Arrow table. None for anything else."""
    if hasattr(frame, "itertuples"):
        # Sorting leaves row numbers behind, which say nothing beside a column of names.
        is_named = any(dtype.kind in "OUT" for dtype in frame.dtypes)
        is_left_over = is_named and frame.index.dtype.kind in "iu" and not any(frame.index.names)
        if _has_labels(frame) and not is_left_over:
            frame = frame.reset_index(allow_duplicates=True)
        names = [
            " ".join(map(label, name)).strip() if isinstance(name, tuple) else name
            for name in frame.columns
        ]
        if len(set(names)) < len(names):
            raise ValueError("two columns of the data frame have the same name: rename one")
        cells = frame.astype(object).where(frame.notna(), None)
        return [dict(zip(names, row, strict=True)) for row in cells.to_numpy()]
    method = getattr(frame, "to_dicts", None) or getattr(frame, "to_pylist", None)
    return method() if method else None


def _has_labels(frame: Any) -> bool:
    """Whether a pandas index does more than number the rows."""
    return any(frame.index.names) or list(frame.index) != list(range(len(frame)))


def _unwrapped(value: Any) -> Any:
    """One step from an array, a data frame, a dataclass or the like towards plain values."""
    __tracebackhide__ = True
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if (rows := frame_rows(value)) is not None:
        return rows
    if hasattr(value, "to_frame") and hasattr(value, "index") and _has_labels(value):
        return value.to_dict() if value.index.is_unique else value.to_frame()
    if hasattr(value, "tolist"):
        return value.tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__module__.startswith("pandas") and type(value).__name__ in (
        "Interval",
        "Period",
    ):
        return str(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()

    def array(item: Any) -> Any:
        if not hasattr(item, "tolist"):
            kind = type(item).__name__
            raise TypeError(f"cannot record a {kind}: convert it to numbers, text, lists or dicts")
        return item.tolist()

    return msgspec.to_builtins(value, enc_hook=array)
