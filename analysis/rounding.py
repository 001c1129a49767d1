"""Interval arithmetic on numbers that a paper prints in rounded form."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Rounded:
    """A printed number, with the lowest and highest values that would round to it."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, number: "Rounded | str | float", scale: float = 1) -> "Rounded":
        """Parse a number and multiply it by `scale`.

        A string is exact to half a unit of its last digit, so "1.5e2" is 145 to 155. A float is
        taken to be exact.
        """
        if isinstance(number, Rounded):
            return number
        if not isinstance(number, str):
            return cls(number * scale, number * scale, number * scale)
        digits, factor = Decimal(number), Decimal(str(scale))
        half = Decimal("0.5").scaleb(int(digits.as_tuple().exponent))
        return cls(*(float(x * factor) for x in (digits, digits - half, digits + half)))

    @classmethod
    def mean(cls, numbers: Iterable["Rounded"]) -> "Rounded":
        parts = [(number.value, number.low, number.high) for number in numbers]
        return cls(*(sum(part) / len(parts) for part in zip(*parts, strict=True)))

    def __sub__(self, other: "Rounded | float") -> "Rounded":
        other = Rounded.of(other)
        return Rounded(self.value - other.value, self.low - other.high, self.high - other.low)

    def __truediv__(self, other: "Rounded | float") -> "Rounded":
        other = Rounded.of(other)
        if other.low <= 0:
            raise ZeroDivisionError(f"{other} may be zero or less")
        ends = [top / bottom for top in (self.low, self.high) for bottom in (other.low, other.high)]
        return Rounded(self.value / other.value, min(ends), max(ends))

    def distance(self, other: "Rounded") -> float:
        """Measure the gap between the two ranges, which is 0 if they overlap."""
        return max(round(max(self.low - other.high, other.low - self.high), 12), 0)
