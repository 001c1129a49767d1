"""Our intervals against the accepted region or the printed number, as places on a shared axis."""

from dataclasses import dataclass

from pytest_claims.formatting import number
from pytest_claims.record import Check
from pytest_claims.rendering.readings import Reading

WIDTH = 200

_MARGIN = 10

Span = tuple[float, float]


@dataclass(frozen=True)
class Strip:
    """The small plot of one check, as positions from 0 to `WIDTH`.

    An interval without an end runs to the edge.
    """

    point: float | None
    beyond: int
    interval: Span | None
    region: Span | None
    printed: Span | None


@dataclass(frozen=True)
class Axis:
    """The range over which one check is drawn for all subjects, and the labels of its ends."""

    low: float
    high: float
    labels: tuple[str, str]

    @classmethod
    def of(cls, reading: Reading) -> "Axis":
        """An inconclusive subject widens the axis only so far, lest it squeeze all the others."""
        checks, unit = [check for _, check in reading.entries], reading.check.unit
        ours = [x for check in checks for x in _ours(check)]
        firm = [x for r, c in reading.entries if r.verdict != "inconclusive" for x in _ours(c)]
        shown = [*(firm or ours), *(x for check in checks for x in _targets(check))]
        low, high = min(shown, default=0), max(shown, default=0)
        shown += [x for x in ours if 2 * low - high <= x <= 2 * high - low]
        low, high = min(shown, default=0), max(shown, default=0)
        if low == high:
            low, high = low - (abs(low) or 1), high + (abs(high) or 1)
        # A tolerance may reach past what a share can be.
        stated = [*ours, *(x for check in checks for x in check.printed or ())]
        if unit == "%" and low < 0 < high and min(stated, default=0) >= 0:
            low = 0
        if unit == "%" and low < 1 < high and max(stated, default=0) <= 1:
            high = 1
        return cls(low, high, (number(low, unit), number(high, unit)))

    def strip(self, check: Check) -> Strip:
        """A printed number that cannot be compared is left out: it would look hit or missed."""
        value, is_compared = check.value, check.outcome != "incomparable"
        return Strip(
            point=None if value is None else self._place(value),
            beyond=0 if value is None else (value > self.high) - (value < self.low),
            interval=self._span(check.low, check.high) if check.has_interval else None,
            region=self._span(*check.region) if is_compared else None,
            printed=self._span(*check.printed) if check.printed and is_compared else None,
        )

    def _place(self, x: float) -> float:
        share = (x / 2 - self.low / 2) / (
            self.high / 2 - self.low / 2 or 1
        )  # halves never overflow
        return round(min(max(_MARGIN + (WIDTH - 2 * _MARGIN) * share, 0), WIDTH), 1)

    def _span(self, low: float | None, high: float | None) -> Span:
        return 0 if low is None else self._place(low), WIDTH if high is None else self._place(high)


def _ours(check: Check) -> list[float]:
    return [x for x in (check.value, check.low, check.high) if x is not None]


def _targets(check: Check) -> list[float]:
    if check.outcome == "incomparable":
        return []
    return [x for x in (*check.region, *(check.printed or ())) if x is not None]
