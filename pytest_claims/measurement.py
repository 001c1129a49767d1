"""What a claim can pass to a check: a number, an interval, or a permutation test."""

import math
from typing import Protocol, SupportsFloat, runtime_checkable


@runtime_checkable
class Interval(Protocol):
    """A point value with its 90% interval."""

    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


@runtime_checkable
class Permutations(Protocol):
    """An observed statistic, with its one-sided p-values against `n_shuffles` shuffles."""

    @property
    def value(self) -> float: ...
    @property
    def p_greater(self) -> float: ...
    @property
    def p_less(self) -> float: ...
    @property
    def n_shuffles(self) -> int: ...


Measurement = Interval | Permutations | SupportsFloat


def unpack(measured: Measurement) -> tuple[float, tuple[float, float] | None]:
    """The value, and the ends of its interval if it has one. A permutation test has none."""
    if isinstance(measured, Permutations):
        return float(measured.value), None
    if isinstance(measured, Interval):
        return float(measured.value), (float(measured.low), float(measured.high))
    return float(measured), None


def finite(value: float | None) -> float | None:
    """The number as the record stores it: None in the place of NaN and infinity."""
    return float(value) if value is not None and math.isfinite(value) else None
