"""How far a number may move from the baseline's, and which numbers have moved further."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from statistics import NormalDist
from typing import Any

from msgspec.structs import replace

from pytest_claims.formatting import cell, distinct, number
from pytest_claims.record import Cell, Check, Claim, Table, Tolerance, Unit

Tolerances = Mapping[str, Tolerance]

_ROUNDING = 1e-6  # about that of float32, in a computation on numbers near 1
_DOUBLE_ROUNDING = 1e-12
_P_DRIFT = 0.82  # in standard normal units: a quarter of the width of a 90% interval
_MOST_LISTED = 5
_ENDS = ("value", "low", "high")


def usual_drift(value: float, width: float | None, thresholds: Iterable[float] = ()) -> float:
    """The default drift tolerance: a quarter of the interval's width, or else 1% of the value.

    It always allows for rounding.
    """
    drift = width / 4 if width and math.isfinite(width) else 0.01 * abs(value)
    near = [0.01 * abs(edge) for edge in thresholds if edge and math.isfinite(edge)]
    return max(drift, min([_ROUNDING, *near]) if near or not value else _DOUBLE_ROUNDING)


def moves_of_check(before: Check, after: Check) -> Iterator[str]:
    """Sentences on a check's drift: of its value, or else of its interval's ends and p-value."""
    name, unit = repr(before.name), before.unit
    if (drift := before.drift) is None:
        return
    if _differs(before.value, after.value, drift):
        yield _moved(name, before.value, after.value, drift, unit)
        return
    if before.has_interval and not after.has_interval:
        yield f"{name} has lost its interval"
    elif before.has_interval:
        if _differs(before.low, after.low, drift):
            yield _moved(f"the lower end of {name}", before.low, after.low, drift, unit)
        if _upper_end_differs(before.value, before.high, after.high, drift, unit):
            yield _moved(f"the upper end of {name}", before.high, after.high, drift, unit)
    if before.p is not None and _differs(_z_score(before.p), _z_score(after.p), _P_DRIFT):
        yield f"the p-value of {name} moved from {number(before.p)} to {number(after.p)}"


def moves_of_details(old: Claim, new: Claim) -> Iterator[str]:
    """What has drifted in the claim's tables, sets and recorded values. Additions are no drift."""
    tables = {table.title: table for table in new.tables}
    for table in old.tables:
        if now := tables.get(table.title):
            found = list(_moves_of_table(table, now, old.drift))
            if found and any(
                _moves_of_table(_by_first_column(table), _by_first_column(now), old.drift)
            ):
                yield from _first_few(found, table.title)
        elif table.rows:
            yield f"the table {table.title!r} is gone"
    for name, before in old.data.items():
        if name not in new.data:
            yield f"{name!r} is no longer recorded"
        elif not _is_guarded(old.drift.get(name)):
            continue
        elif name in old.min_jaccard:
            yield from _moves_of_set(name, before, new.data[name], old.min_jaccard[name])
        else:
            yield from _first_few(_moves_of_value([name], before, new.data[name], old.drift), name)


def _moves_of_set(name: str, before: Any, after: Any, least: float) -> Iterator[str]:
    had, has = (set(map(repr, x if isinstance(x, list) else [x])) for x in (before, after))
    if had != has and (overlap := len(had & has) / len(had | has)) < least:
        yield f"{name!r} overlaps the baseline's with Jaccard {overlap:.2f}, under {least}"


def _moves_of_table(old: Table, new: Table, tolerances: Tolerances) -> Iterator[str]:
    allowed = {name: _narrowest(tolerances, name, u, old.title) for name, u in old.units.items()}
    guarded = [name for name in old.units if _is_guarded(allowed[name])]
    for name in guarded:
        if new.units.get(name) != old.units[name]:
            yield f"the column {name!r} of {old.title!r} is gone, or has another unit"
    if not (guarded := [name for name in guarded if new.units.get(name) == old.units[name]]):
        return
    had, has = (_keyed_rows(table, guarded) for table in (old, new))
    yield from (f"{_row(key)} of {old.title!r} is gone" for key in had if key not in has)
    yield from (f"{_row(key)} of {old.title!r} is new" for key in has if key not in had)
    for name in guarded:
        scale, unit = _largest(_triple(row.get(name))[0] for row in old.rows), old.units[name]
        for key in filter(has.__contains__, had):
            before, after = had[key].get(name), has[key].get(name)
            if before != after and _has_drifted(before, after, allowed[name], scale, unit):
                first, second = distinct(before, after, unit)
                yield f"{name!r} in {_row(key)} of {old.title!r} moved from {first} to {second}"


def _by_first_column(table: Table) -> Table:
    """The table sorted by its first column, so that rows such as layers may come in any order."""
    first = next(iter(table.units), "")
    return replace(table, rows=sorted(table.rows, key=lambda row: _triple(row.get(first))[0] or 0))


def _keyed_rows(table: Table, columns: list[str]) -> dict[tuple[str, int], dict[str, Cell]]:
    """The rows by their text, so that their order is free. Those that read alike are numbered."""
    seen, found = Counter[str](), {}
    for row in table.rows:
        words = ", ".join(x for name in columns if isinstance(x := row.get(name), str))
        seen[words] += 1
        found[words, seen[words]] = row
    return found


def _row(key: tuple[str, int]) -> str:
    words, place = key
    if not words:
        return f"row {place}"
    return f"the row {words!r}" + (f" ({place})" if place > 1 else "")


def _moves_of_value(
    path: list[str | int], before: Any, after: Any, tolerances: Tolerances, scale: float = 0.0
) -> Iterator[str]:
    """Sentences on the drift of a recorded value.

    `path` holds the keys that lead to it, and `scale` is the largest number beside it.
    """
    if before == after:
        return
    allowed = _narrowest(tolerances, *(key for key in reversed(path) if isinstance(key, str)))
    name = repr("".join(f".{k}" if isinstance(k, str) else f"[{k}]" for k in path)[1:])
    if not _is_guarded(allowed):
        return
    if (first := _as_cell(before)) is not None and (second := _as_cell(after)) is not None:
        if _has_drifted(first, second, allowed, scale):
            yield "the recorded {} moved from {} to {}".format(name, *distinct(first, second))
    elif isinstance(before, dict) and isinstance(after, dict):
        for key, item in before.items():
            if key in after:
                yield from _moves_of_value([*path, key], item, after[key], tolerances)
            else:
                yield f"the recorded {name} no longer has {key!r}"
    elif isinstance(before, list) and isinstance(after, list):
        if len(before) != len(after):
            yield f"the recorded {name} had {len(before)} items and has {len(after)}"
            return
        scale = _largest(map(_as_cell, before))
        for i, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _moves_of_value([*path, i], old, new, tolerances, scale)
    else:
        yield f"the recorded {name} was {_brief(before)} and is {_brief(after)}"


def _narrowest(tolerances: Tolerances, *names: str) -> Tolerance | None:
    """The tolerance of the first name that has one. None stands for the usual tolerance."""
    return next((tolerances[n] for n in (*filter(None, names), "") if n in tolerances), None)


def _is_guarded(allowed: Tolerance | None) -> bool:
    return allowed is None or allowed.abs is not None


def _as_cell(value: Any) -> Cell:
    """A recorded number, or an estimate with its interval. None for anything else."""
    if isinstance(value, dict) and value.keys() == set(_ENDS):
        parts = tuple(value[end] for end in _ENDS)
        return parts if all(isinstance(x, int | float | None) for x in parts) else None
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def _has_drifted(
    before: Cell, after: Cell, allowed: Tolerance | None, scale: float, unit: Unit = ""
) -> bool:
    (value, low, high), (new_value, new_low, new_high) = _triple(before), _triple(after)
    size = _largest([low, high] if value is None else [value])
    if allowed is None:
        width = None if value is None or low is None or high is None else high - low
        drift = max(usual_drift(size, width), _ROUNDING * min(scale, 1))
    else:
        drift = max(allowed.abs or 0.0, allowed.rel * size, _DOUBLE_ROUNDING)
    return (
        _differs(value, new_value, drift)
        or _differs(low, new_low, drift)
        or _upper_end_differs(value, high, new_high, drift, unit)
    )


def _upper_end_differs(
    value: float | None, before: float | None, after: float | None, drift: float, unit: Unit
) -> bool:
    """A ratio's upper end runs off to infinity as its denominator's lower end nears zero.

    So it has drifted only if its reciprocal has too, by as much as the value's reciprocal may.
    """
    is_past = _differs(before, after, drift)
    if not is_past or unit != "×" or not value or min(value, before or 1, after or 1) <= 0:
        return is_past
    first, second = (1 / end if end else 0.0 for end in (before, after))
    return _differs(first, second, min(drift / value, 0.25) / value)


def _triple(content: Cell) -> tuple[float | None, float | None, float | None]:
    if isinstance(content, tuple):
        return content
    return None if isinstance(content, str) else content, None, None


def _largest(numbers: Iterable[object]) -> float:
    return max((abs(x) for x in numbers if isinstance(x, float)), default=0.0)


def _differs(before: float | None, after: float | None, drift: float) -> bool:
    if before is None or after is None:
        return before != after
    return not math.isclose(before, after, abs_tol=drift)


def _z_score(p: float | None) -> float | None:
    """A p-value's normal quantile, capped at 1 in 1,000: past that it only counts the shuffles."""
    return None if p is None else NormalDist().inv_cdf(min(max(p, 0.001), 0.999))


def _moved(what: str, before: float | None, after: float | None, drift: float, unit: Unit) -> str:
    first, second = distinct(before, after, unit)
    return f"{what} moved from {first} to {second}, past its tolerance of {cell(drift, unit)}"


def _brief(value: Any) -> str:
    return written if len(written := repr(value)) <= 40 else f"{written[:39]}…"


def _first_few(changes: Iterable[str], where: str) -> Iterator[str]:
    found = list(changes)
    yield from found[:_MOST_LISTED]
    if rest := found[_MOST_LISTED:]:
        yield f"and {len(rest):,} more in {where!r}"
