"""Our interval against the accepted region or the printed figure, as places on a shared axis."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_claims.formatting import number
from pytest_claims.record import Check

WIDTH = 240

_MARGIN = 14

Span = tuple[float, float]


@dataclass(frozen=True)
class Strip:
    """From 0 to `WIDTH`. An interval without an end runs to the edge."""

    point: float | None
    interval: Span | None
    region: Span
    printed: Span | None


@dataclass(frozen=True)
class Axis:
    """For one check over all subjects."""

    low: float
    high: float
    labels: tuple[str, str]

    @classmethod
    def of(cls, checks: Sequence[Check]) -> "Axis":
        shown = [
            x
            for c in checks
            for x in (c.value, c.low, c.high, *c.region, *(c.printed or ()))
            if x is not None
        ]
        low, high = min(shown, default=0), max(shown, default=0)
        if low == high:
            low, high = low - (abs(low) or 1), high + (abs(high) or 1)
        return cls(low, high, (number(low, checks[0].unit), number(high, checks[0].unit)))

    def strip(self, check: Check) -> Strip:
        has_interval = check.low is not None or check.high is not None
        return Strip(
            point=None if check.value is None else self._place(check.value),
            interval=self._span(check.low, check.high) if has_interval else None,
            region=self._span(*check.region),
            printed=self._span(*check.printed) if check.printed else None,
        )

    def _place(self, x: float) -> float:
        return round(_MARGIN + (WIDTH - 2 * _MARGIN) * (x - self.low) / (self.high - self.low), 1)

    def _span(self, low: float | None, high: float | None) -> Span:
        return 0 if low is None else self._place(low), WIDTH if high is None else self._place(high)
