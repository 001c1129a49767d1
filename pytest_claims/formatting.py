"""Numbers as the report prints them."""

import math
from typing import Protocol, runtime_checkable

from pytest_claims.record import Cell, Check, Unit


@runtime_checkable
class Interval(Protocol):
    """A point value with its 90% interval."""

    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


def number(value: float | None, unit: Unit = "") -> str:
    """Three significant digits. Shares (`%`) and their differences (`pp`) come in as fractions."""
    if value is None or not math.isfinite(value):
        return "undefined"
    scaled = value * 100 if unit in ("%", "pp") else value
    digits = f"{scaled:,.0f}" if abs(scaled) >= 100 else f"{scaled + 0.0:.3g}"
    return digits + (" pp" if unit == "pp" else unit)


def estimate(measured: Interval | Check, unit: Unit = "") -> str:
    """The value, with its interval in brackets unless that is absent or wholly unbounded."""
    if measured.value is None:
        return "undefined"
    return cell((measured.value, measured.low, measured.high), unit)


def cell(content: Cell, unit: Unit = "") -> str:
    if not isinstance(content, tuple):
        return number(content, unit) if isinstance(content, float) else content or ""
    if content[0] is None and content[1] is not None and content[2] is not None:
        return span(content[1], content[2], unit)
    value, low, high = (number(x, unit) for x in content)
    if low == high == "undefined":
        return value
    return f"{value} [{low.replace('undefined', '-∞')}, {high.replace('undefined', '∞')}]"


def span(low: float, high: float, unit: Unit = "") -> str:
    first, last = number(low, unit), number(high, unit)
    if first == last:
        return last
    return first.removesuffix(unit).strip() + (" to " if low < 0 else "–") + last


def printable(text: str) -> str:
    """With spaces for control characters, which terminals obey and XML forbids."""
    return "".join(c if c.isprintable() else " " for c in text)
