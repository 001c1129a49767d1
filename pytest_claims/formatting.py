"""Numbers as the report prints them."""

import math

from pytest_claims.measurement import Interval, Permutations, unpack
from pytest_claims.record import Cell, Check, Unit


def number(value: float | None, unit: Unit = "") -> str:
    """Three significant digits. Shares (`%`) and their differences (`pp`) come in as fractions."""
    if value is None or not math.isfinite(value):
        return "undefined"
    scaled = value * 100 if unit in ("%", "pp") else value
    digits = f"{scaled:,.0f}" if abs(scaled) >= 100 else f"{scaled + 0.0:.3g}"
    return digits + (" pp" if unit == "pp" else unit)


def estimate(found: Interval | Permutations, unit: Unit = "") -> str:
    """The value, with its interval in brackets unless that is absent or wholly unbounded."""
    value, ends = unpack(found)
    return cell((value, *ends) if ends else value, unit)


def measured(check: Check) -> str:
    """A check's value with its interval or its p-value, or with word that it has neither."""
    if check.kind == "assertion":
        return ""
    if check.value is None:
        return "undefined"
    if check.low is not None or check.high is not None:
        return cell((check.value, check.low, check.high), check.unit)
    if check.p is not None:
        return f"{number(check.value, check.unit)} (p = {check.p:.2g})"
    lack = "unbounded interval" if check.has_interval else "no interval"
    return f"{number(check.value, check.unit)} ({lack})"


def cell(content: Cell, unit: Unit = "") -> str:
    if not isinstance(content, tuple):
        return number(content, unit) if isinstance(content, float) else content or ""
    if content[0] is None and content[1] is not None and content[2] is not None:
        return span(content[1], content[2], unit)
    noise = 1e-9 * abs(content[0] or 0)  # an end that is 0 but for an allowance for ties
    value, low, high = (number(0 if x and abs(x) < noise else x, unit) for x in content)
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
