"""The rules by which one measurement is judged, as an effect or as a figure."""

import math
from typing import Literal

from msgspec.structs import replace

from pytest_claims.drift import usual_drift
from pytest_claims.formatting import expected, shown_unit
from pytest_claims.measurement import Measurement, Permutations, finite, unpack
from pytest_claims.plain import text
from pytest_claims.record import Check, GivenUnit, Outcome
from pytest_claims.refusals import (
    require_drift,
    require_fractions,
    require_measurement,
    require_number,
)

LEVEL = 0.05  # of each one-sided test, and so of each end of a 90% interval
FEWEST_SHUFFLES = 19  # with fewer, no p-value reaches the level

_MOST_TIMES = 100
_ROUNDING = 1e-14

Ends = tuple[float, float]


def region_check(
    sentence: str,
    measured: Measurement,
    *,
    above: float | None,
    below: float | None,
    unit: GivenUnit,
    drift: float | None,
    over: str,
) -> Check:
    """Judge a measurement against an open region. `over` names the units that were sampled."""
    __tracebackhide__ = True
    region = (
        -math.inf if above is None else require_number(f"above= of {sentence!r}", above),
        math.inf if below is None else require_number(f"below= of {sentence!r}", below),
    )
    if (above is None and below is None) or not region[0] < region[1]:
        raise ValueError(f"{sentence!r} needs above=, below=, or both with above < below")
    require_fractions(f"the threshold of {sentence!r}", region, unit)
    check = _unjudged("effect", sentence, measured, region, unit, drift)
    check = replace(check, expected=expected(check))
    value, ends = unpack(measured)
    if isinstance(measured, Permutations) and math.isfinite(value):
        return _against_shuffles(check, measured, region)
    if lack := _too_little(value, ends, over):
        return replace(check, reason=lack[0], settle=lack[1])

    low, high = ends or (value, value)
    if ends and any(abs(low - edge) + abs(high - edge) < _ROUNDING for edge in region):
        reason = "it differs from the threshold by rounding errors only"
        return replace(check, reason=reason, settle=f"More {over}, until they differ.")
    if (above is None or low > above) and (below is None or high < below):
        return replace(check, outcome="pass")
    if high <= region[0] or low >= region[1]:
        return replace(check, outcome="fail")
    reason = "its interval lies on both sides of the threshold"
    return replace(check, reason=reason, settle=_more_data(value, (low, high), region, over))


def figure_check(
    name: str,
    measured: Measurement,
    *,
    printed: Ends,
    region: Ends,
    unit: GivenUnit,
    drift: float | None,
    over: str,
    own_data: bool,
    incomparable: str,
) -> Check:
    """Judge a measurement against a printed range. `region` is that range with its tolerance."""
    __tracebackhide__ = True
    check = replace(_unjudged("figure", name, measured, region, unit, drift), printed=printed)
    check = replace(check, expected=expected(check))
    if incomparable:
        return replace(check, outcome="incomparable", reason=incomparable, decides=False)
    value, ends = unpack(measured)
    if own_data:  # the same texts gave the printed number, so sampling explains no difference
        ends = None
    if lack := _too_little(value, ends, over):
        return replace(check, outcome="undefined", reason=lack[0], settle=lack[1])

    low, high = ends or (value, value)
    outcome: Outcome = "consistent"
    if low > region[1] and not math.isclose(low, region[1]):
        outcome = "larger"
    elif high < region[0] and not math.isclose(high, region[0]):
        outcome = "smaller"
    elif math.isinf(low) or math.isinf(high):
        reason, settle = _unbounded(over)
        return replace(check, outcome="undefined", reason=reason, settle=settle)
    return replace(check, outcome=outcome)


def _unjudged(
    kind: Literal["effect", "figure"],
    name: str,
    measured: Measurement,
    region: Ends,
    unit: GivenUnit,
    drift: float | None,
) -> Check:
    __tracebackhide__ = True
    require_measurement(name, measured, unit)
    value, ends = unpack(measured)
    if drift is None:
        # A permutation test shows no interval, but the spread of its shuffles is a fair scale.
        width = float(getattr(measured, "high", 0) - getattr(measured, "low", 0))
        drift = usual_drift(finite(value) or 0.0, width, region)
    elif abs(value) <= 1:
        require_fractions(f"drift= of {name!r}", [require_number("drift=", drift)], unit)
    elif not math.isfinite(value) and not math.isinf(drift):
        drift = 0.0  # it may have been given as a share of the value
    low, high = map(finite, ends or (None, None))
    return Check(
        name=text(name),
        kind=kind,
        value=finite(value),
        low=low,
        high=high,
        has_interval=ends is not None,
        unit=shown_unit(unit),
        region=(finite(region[0]), finite(region[1])),
        outcome="inconclusive",
        drift=require_drift(name, drift),
    )


def _too_little(value: float, ends: Ends | None, over: str) -> tuple[str, str] | None:
    """Why the measurement can decide nothing, and what would change that."""
    if not math.isfinite(value) or (ends and any(map(math.isnan, ends))):
        return "it is undefined on this data", f"Data with more {over}, on which it is defined."
    if ends == (-math.inf, math.inf):
        return _unbounded(over)
    if ends and math.isclose(*ends):
        return (
            "its interval has no width, so the data shows nothing of how far it can vary",
            f"More {over}, until they differ. A value that is exact is passed as a plain number.",
        )
    return None


def _unbounded(over: str) -> tuple[str, str]:
    return "its interval is unbounded", f"More {over}: these are too few to bound the interval."


def _against_shuffles(check: Check, test: Permutations, region: Ends) -> Check:
    if region not in ((0, math.inf), (-math.inf, 0)):
        return replace(
            check,
            reason="a permutation test tells a value from its shuffles, and does not give its size",
            settle="An interval for the size, or a test of the lead over shuffles with above=0.",
        )
    p_values = (test.p_greater, test.p_less)
    p, p_opposite = p_values if region[0] == 0 else p_values[::-1]
    check = replace(check, p=finite(p))
    if test.n_shuffles < FEWEST_SHUFFLES:
        reason = f"no p-value from {test.n_shuffles} shuffles can reach {LEVEL}"
        return replace(check, reason=reason, settle=f"At least {FEWEST_SHUFFLES} shuffles.")
    if p <= LEVEL or p_opposite <= LEVEL:
        return replace(check, outcome="pass" if p <= LEVEL else "fail")
    return replace(
        check,
        reason="shuffled data often does as well",
        settle="An interval for its size: a permutation test cannot show that an effect is absent.",
    )


def _more_data(value: float, ends: Ends, region: Ends, over: str) -> str:
    """How much more data would clear the threshold, as intervals shrink with the root of N."""
    is_inside = region[0] < value < region[1]
    crossed = [edge for edge in region if math.isfinite(edge) and ends[0] <= edge <= ends[1]]
    edges = crossed if is_inside else [min(crossed, key=lambda edge: abs(edge - value))]
    ratios = [
        abs(ends[edge > value] - value) / abs(edge - value) if edge != value else math.inf
        for edge in edges
    ]
    if any(math.isinf(ends[edge > value]) for edge in edges):
        return _unbounded(over)[1]
    if max(ratios) > math.sqrt(_MOST_TIMES):
        return f"Over {_MOST_TIMES} times as many {over}: it is too near the threshold to tell."
    times = max(math.ceil(max(ratios) ** 2), 2)
    result = "show" if is_inside else "refute"
    return f"About {times} times as many {over} would {result} it, if the value stays."
