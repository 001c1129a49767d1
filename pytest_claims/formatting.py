"""Numbers as the report prints them, and small pieces of messages."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from typing import cast

from pytest_claims.measurement import Interval, Permutations, unpack
from pytest_claims.record import Cell, Check, GivenUnit, Unit

_DIGITS = 3
_MOST_TYPED_DIGITS = 6
_MOST_DIGITS = 10


def shown_unit(unit: GivenUnit) -> Unit:
    """The unit as the report shows it: without "relative"."""
    return cast(Unit, unit.removeprefix("relative "))


def number(value: float | None, unit: Unit = "", digits: int = _DIGITS) -> str:
    """A number as text, to `digits` significant digits.

    Shares (`%`) and their differences (`pp`) come in as fractions.
    """
    if value is None or not math.isfinite(value):
        return "undefined"
    scaled = value * 100 if unit in ("%", "pp") else value
    text = f"{scaled:,.0f}" if abs(scaled) >= 10 ** (digits - 1) else f"{scaled + 0.0:,.{digits}g}"
    return text + (" pp" if unit == "pp" else unit)


def digits_for(check: Check) -> int:
    """How many digits a check is shown with, so that rounding never contradicts its outcome.

    They are enough to quote a typed number whole, and to tell our numbers from the thresholds.
    """
    edges = [edge for edge in check.region if edge is not None]
    ours = [x for x in (check.value, check.low, check.high) if x is not None]
    apart = [(x, edge) for x in ours for edge in edges if not math.isclose(x, edge)]
    fewest = max(map(_typed_digits, check.printed or edges), default=_DIGITS)
    for digits in range(fewest, _MOST_DIGITS):
        if all(number(x, check.unit, digits) != number(e, check.unit, digits) for x, e in apart):
            return digits
    return _MOST_DIGITS


def _typed_digits(value: float) -> int:
    """The digits of a number such as 91.21. One with very many was computed, and is rounded."""
    for digits in range(_DIGITS, _MOST_TYPED_DIGITS + 1):
        if math.isclose(float(f"{value:.{digits}g}"), value, rel_tol=1e-12):
            return digits
    return _DIGITS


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
    digits = digits_for(check)
    if check.low is not None or check.high is not None:
        return cell((check.value, check.low, check.high), check.unit, digits)
    value = number(check.value, check.unit, digits)
    if check.p is not None:
        return f"{value} (p = {check.p:.2g})"
    return f"{value} ({'unbounded interval' if check.has_interval else 'no interval'})"


def expected(check: Check) -> str:
    """The printed number of a figure, or the region of an effect, such as "above 50%"."""
    digits = digits_for(check)
    if check.printed:
        return span(*check.printed, check.unit, digits)
    edges = zip(("above", "below"), check.region, strict=True)
    return " and ".join(
        f"{side} {number(edge, check.unit, digits)}" for side, edge in edges if edge is not None
    )


def cell(content: Cell, unit: Unit = "", digits: int = _DIGITS) -> str:
    """A table's cell as text, such as "12 [9, 15]" for a value with its interval."""
    if not isinstance(content, tuple):
        return number(content, unit) if isinstance(content, float) else content or ""
    if content[0] is None and content[1] is not None and content[2] is not None:
        return span(content[1], content[2], unit)
    noise = 1e-9 * abs(content[0] or 0)  # an end that is 0 but for an allowance for ties
    value, low, high = (number(0 if x and abs(x) < noise else x, unit, digits) for x in content)
    if low == high == "undefined":
        return value
    return f"{value} [{low.replace('undefined', '-∞')}, {high.replace('undefined', '∞')}]"


def distinct(first: Cell, second: Cell, unit: Unit = "") -> tuple[str, str]:
    """Two numbers or intervals, with as many digits as it takes to tell them apart."""
    for digits in range(_DIGITS, _MOST_DIGITS + 1):
        one, other = (
            cell(x, unit, digits) if isinstance(x, tuple | str) else number(x, unit, digits)
            for x in (first, second)
        )
        if one != other:
            break
    return one, other


def span(low: float, high: float, unit: Unit = "", digits: int = _DIGITS) -> str:
    """A range as text, such as "30–36%", or one number if both ends read alike."""
    first, last = number(low, unit, digits), number(high, unit, digits)
    if first == last:
        return last
    return first.removesuffix(unit).strip() + (" to " if low < 0 else "–") + last


def printable(text: str) -> str:
    """The text with spaces for control characters, which terminals obey and XML forbids."""
    return "".join(c if c.isprintable() else " " for c in text)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: ". Did you mean 'x'?", or "" if none is near."""
    return "".join(f". Did you mean {near!r}?" for near in get_close_matches(word, list(known), 1))
