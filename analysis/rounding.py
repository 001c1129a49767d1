"""Printed numbers, and arithmetic that keeps track of what their rounding hides."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Rounded:
    """`value` as printed, and the least and the most that it can stand for."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, number: "Rounded | str | float", scale: float = 1) -> "Rounded":
        """Text is good to half a unit of its last digit, which in "1.5e2" is a ten."""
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
        """Zero if both can stand for the same number."""
        return max(round(max(self.low - other.high, other.low - self.high), 12), 0)
