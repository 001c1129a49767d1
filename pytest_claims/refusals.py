"""Arguments of a check that are plainly wrong, refused with word of what to pass instead."""

import math
from collections.abc import Iterable
from typing import Any, get_args

from pytest_claims.measurement import Interval, Permutations, unpack
from pytest_claims.record import GivenUnit, RelativeUnit, Unit

# A share can pass 100%, as when a rival keeps 111% of the accuracy, but hardly by half.
_LARGEST = {"%": 1.5, "pp": 1.0}
_INTERVALS = "pytest_claims.analysis.intervals"


def require_measurement(name: str, measured: Any, unit: GivenUnit) -> None:
    """Refuse what is no number, interval or permutation test, or cannot be one in this unit."""
    __tracebackhide__ = True
    if unit not in (*get_args(Unit), *get_args(RelativeUnit)):
        raise ValueError(f"a unit is %, pp, ×, relative % or relative pp, not {unit!r}")
    if isinstance(measured, Interval | Permutations):
        for part in ("value",) if isinstance(measured, Permutations) else ("value", "low", "high"):
            require_number(f"the {part} of {name!r}", getattr(measured, part))
    elif not _is_number(measured):
        raise TypeError(f"{name!r} was given {_kind(measured)}. {_instead(measured)}")

    value, ends = unpack(measured)
    low, high = ends or (value, value)
    if low > high:
        raise ValueError(f"the interval of {name!r} runs backwards: {low} to {high}")
    slack = 1e-6 * abs(value) + 1e-12  # float32 rounding
    # An interval of no width is judged to be too little, wherever it lies.
    if low < high and (value + slack < low or value - slack > high):
        raise ValueError(
            f"the value of {name!r}, {value:g}, lies outside its own interval, {low:g} to "
            f"{high:g}. Pass the two ends on the value's scale, in the order value, low, high. "
            "If it is the mean of skewed replicates, pass the observed statistic in its place."
        )
    if not isinstance(measured, Permutations):
        require_fraction_within(f"the value of {name!r}", value, (low, high), unit)


def require_fraction_within(
    what: str, value: float, ends: tuple[float, float], unit: GivenUnit
) -> None:
    """Refuse a percentage, unless its interval reaches back to where a fraction can lie."""
    __tracebackhide__ = True
    if max(ends[0], -ends[1]) > _LARGEST.get(unit, math.inf):
        require_fractions(what, [value], unit)


def require_fractions(what: str, numbers: Iterable[float], unit: GivenUnit) -> None:
    """Refuse a percentage where a fraction belongs."""
    __tracebackhide__ = True
    for x in numbers:
        if math.inf > abs(x) > _LARGEST.get(unit, math.inf):
            raise ValueError(
                f"{what} is {x:g}, which would read {100 * x:,g}{unit}. With {unit!r} pass "
                f"fractions: {x / 100:g} for {x:g}{unit}. "
                f"If it is that large, use the unit 'relative {unit}'."
            )


def require_share(what: str, share: float) -> None:
    """Refuse a relative tolerance that is given in percent."""
    __tracebackhide__ = True
    if math.inf > share > _LARGEST["%"]:
        raise ValueError(f"{what} is a fraction: pass {share / 100:g} for {share:g}%")


def require_number(what: str, value: Any) -> float:
    """The value as a float."""
    __tracebackhide__ = True
    if not _is_number(value):
        raise TypeError(f"{what} is {_kind(value)}. Pass one plain number.")
    return float(value)


def require_drift(name: str, drift: Any) -> float | None:
    """A drift tolerance as the record holds it: None if it has no limit."""
    __tracebackhide__ = True
    if not (allowed := require_number(f"the drift of {name!r}", drift)) >= 0:
        raise ValueError(
            f"the drift of {name!r} is {allowed}. Pass 0 or more, or math.inf for any."
        )
    return None if math.isinf(allowed) else allowed


def _is_number(value: Any) -> bool:
    if isinstance(value, str | bytes) or _is_boolean(value) or "complex" in _element(value):
        return False
    try:
        return hasattr(value, "__float__") and isinstance(float(value), float)
    except (TypeError, ValueError, RuntimeError):  # an array or a tensor of several
        return False


def _element(value: Any) -> str:
    return str(getattr(value, "dtype", type(value).__name__))


def _is_boolean(value: Any) -> bool:
    return _element(value) in ("bool", "torch.bool") and not getattr(value, "ndim", 0)


def _kind(value: Any) -> str:
    if _is_boolean(value):
        return "a boolean"
    if isinstance(value, str | bytes):
        return "a string"
    return "None" if value is None else f"a value of the type {type(value).__name__}"


def _instead(value: Any) -> str:
    if _is_boolean(value):
        return "Pass the number that was compared, with above= or below=, or use a plain `assert`."
    if isinstance(value, str | bytes):
        return "Pass a number: convert it with `float`."
    if isinstance(value, Iterable):
        return (
            f"Pass one measurement with its interval, from {_INTERVALS}: `unit_mean(values)` for "
            "independent values, `proportion(hits)` for hits, or `Estimate(value, low, high)`."
        )
    return f"Pass a number, or `Estimate(value, low, high)` from {_INTERVALS}."
