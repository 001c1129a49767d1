"""The checks that a claim makes. See docs/claims.md."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsFloat, cast, get_args

import msgspec

from pytest_claims.formatting import Interval, number, span
from pytest_claims.record import Cell, Check, Outcome, Plot, PlotKind, Table, Unit


class NotRun(Exception):
    """The evidence has nothing to test the claim on. The message says how to run it."""


class NotAsked(NotRun):
    """The claim runs only on request. Its entry in a baseline is neither compared nor replaced."""


class Inconclusive(Exception):
    """The data cannot tell."""


class EvidenceError(Exception):
    """Evidence that was asked for could not be had. Shown without a traceback."""


class Unavailable(EvidenceError):
    """Claim after claim would fail for the same reason, so the run stops at the first."""


Measurement = Interval | SupportsFloat
Content = Measurement | tuple[float, float] | str | None
Row = Mapping[str, Content]

SUBJECT = "Subject"

_UNIT_IN_NAME = re.compile(r"(.*?)(?: \[(%|pp|×)\])?", re.DOTALL)


class Expect:
    """Records checks. None of them raises: the verdict is reached when the test has ended."""

    def __init__(self, *, figures_decide: bool = False) -> None:
        self.figures_decide = figures_decide
        self.checks: list[Check] = []
        self.notes: list[str] = []
        self.data: dict[str, Any] = {}
        self.tables: dict[str, Table] = {}
        self.plots: dict[str, Plot] = {}
        self.min_jaccard: dict[str, float] = {}

    def effect(
        self,
        sentence: str,
        measured: Measurement,
        *,
        above: float | None = None,
        below: float | None = None,
        unit: Unit = "",
        drift: float | None = None,
    ) -> None:
        """Passes if the interval lies strictly inside the region, fails if it lies outside."""
        self._add(_region_check("effect", sentence, measured, above, below, unit, drift))

    def given(
        self,
        sentence: str,
        measured: Measurement,
        *,
        above: float | None = None,
        below: float | None = None,
        unit: Unit = "",
        drift: float | None = None,
    ) -> None:
        """A precondition, judged like an effect. Unless it passes, the claim is inconclusive."""
        self._add(_region_check("precondition", sentence, measured, above, below, unit, drift))

    def figure(
        self,
        name: str,
        measured: Measurement,
        *,
        printed: float | tuple[float, float],
        rel: float | None = None,
        abs: float | None = None,
        definitions: Iterable[float] = (),
        decides: bool = True,
        unit: Unit = "",
        drift: float | None = None,
    ) -> None:
        """Set the point value against the source's number or range, within `rel` or `abs`.

        Where the source's definition is unknown, `definitions` holds the values under the other
        plausible ones. Any value in their range may then agree, and the figure never decides.
        Nor does it with `decides=False`, for a value got by another method than the source's.
        """
        __tracebackhide__ = True
        if (rel is None) == (abs is None):
            raise TypeError(f"figure {name!r} needs exactly one tolerance: rel= or abs=")
        first, last = printed if isinstance(printed, tuple) else (printed, printed)
        if not (-math.inf < first <= last < math.inf and (rel or abs or 0) >= 0):
            raise ValueError(f"figure {name!r} needs a finite, rising range and a tolerance >= 0")
        floor = first - (abs or 0) - (rel or 0) * math.fabs(first)
        ceiling = last + (abs or 0) + (rel or 0) * math.fabs(last)

        value, low, high = _unpack(measured)
        values = [value, *map(float, definitions)]
        is_guess = len(values) > 1
        if is_guess:
            low, high = min(values), max(values)
        outcome: Outcome = "consistent"
        if any(map(math.isnan, values)):
            outcome = "undefined"
        elif min(values) > ceiling and not math.isclose(min(values), ceiling):
            outcome = "larger"
        elif max(values) < floor and not math.isclose(max(values), floor):
            outcome = "smaller"
        self._add(
            Check(
                name=name,
                kind="figure",
                value=_finite(value),
                low=_finite(low),
                high=_finite(high),
                unit=unit,
                expected=span(first, last, unit),
                region=(_finite(floor), _finite(ceiling)),
                printed=(float(first), float(last)),
                outcome=outcome,
                decides=self.figures_decide and decides and not is_guess,
                drift=_drift(drift, value, low, high),
            )
        )

    def note(self, sentence: str) -> None:
        """A sentence that stands beside the checks in the report."""
        self.notes.append(str(sentence))

    def record(self, **data: Any) -> None:
        """Values for the claim's `data`: anything JSON holds, dataclasses and NumPy arrays."""
        as_json = msgspec.json.encode(data, enc_hook=_from_array)
        self.data.update(msgspec.json.decode(as_json))

    def table(self, title: str, rows: Iterable[Row]) -> None:
        """Add rows to a table of the report. A column's name may end in its unit: `Recall [%]`."""
        table = self.tables.setdefault(title, Table(title=title, units={}, rows=[]))
        for row in rows:
            table.rows.append({})
            for heading, value in row.items():
                name, unit = cast(re.Match[str], _UNIT_IN_NAME.fullmatch(heading)).groups("")
                table.units[name], table.rows[-1][name] = cast(Unit, unit), _cell(value)

    def plot(
        self,
        table: str,
        kind: PlotKind,
        caption: str,
        *,
        x: str,
        y: str | Sequence[str],
        printed: str | Sequence[str] = (),
        by: str = "",
        panels: str = "",
        marks: Mapping[str, float] | None = None,
    ) -> None:
        """Draw a table in report.html, with a panel for each subject unless `x` is "Subject".

        Columns are named without their unit. `printed` holds the source's value for each of `y`.
        `by` tells series apart, or the rows of a heat map, and `panels` splits the plot further.
        `marks` are labelled levels of `y`.
        """
        __tracebackhide__ = True
        ours, theirs = (
            [names] if isinstance(names, str) else list(names) for names in (y, printed)
        )
        if kind not in get_args(PlotKind):
            raise ValueError(f"a plot is one of {', '.join(get_args(PlotKind))}, not {kind!r}")
        if table not in self.tables:
            raise ValueError(f"there is no table {table!r} to plot: call `table` first")
        if not ours or len(theirs) > len(ours) or (kind == "heatmap" and not by):
            raise ValueError("a plot needs y=, at most as many printed=, and by= for a heat map")
        found = self.tables[table]
        unknown = {x, *ours, *theirs, by, panels} - {*found.units, SUBJECT, ""}
        if found.rows and unknown:
            raise ValueError(f"{table!r} has no column {min(unknown)!r}: {list(found.units)}")
        self.plots[caption] = Plot(
            table=table,
            kind=kind,
            caption=caption,
            x=x,
            y=ours,
            printed=theirs,
            by=by,
            panels=panels,
            marks={name: float(level) for name, level in (marks or {}).items()},
        )

    def members(self, name: str, items: Iterable[int | str], *, min_jaccard: float = 0.8) -> None:
        """Record a set in `data`. It has drifted once it overlaps the baseline's by less."""
        self.record(**{name: sorted(set(items))})
        self.min_jaccard[name] = min_jaccard

    def _add(self, check: Check) -> None:
        __tracebackhide__ = True
        if check.unit not in get_args(Unit):
            raise ValueError(f"a unit is %, pp or ×, not {check.unit!r}")
        if any(check.name == other.name for other in self.checks):
            raise ValueError(f"two checks are named {check.name!r}; baselines match them by name")
        self.checks.append(check)


def _region_check(
    kind: Literal["effect", "precondition"],
    sentence: str,
    measured: Measurement,
    above: float | None,
    below: float | None,
    unit: Unit,
    drift: float | None,
) -> Check:
    __tracebackhide__ = True
    floor = -math.inf if above is None else above
    ceiling = math.inf if below is None else below
    if (above is None and below is None) or not floor < ceiling:
        raise ValueError(f"{sentence!r} needs above=, below=, or both with above < below")
    value, low, high = _unpack(measured)
    start, end = value if low is None else low, value if high is None else high
    if start > end:
        raise ValueError(f"the interval of {sentence!r} runs backwards: {start} to {end}")

    outcome: Outcome = "inconclusive"
    if math.isfinite(value) and start <= end:
        if (above is None or start > floor) and (below is None or end < ceiling):
            outcome = "pass"
        elif end <= floor or start >= ceiling:
            outcome = "fail"
    limits = {"above": above, "below": below}
    return Check(
        name=sentence,
        kind=kind,
        value=_finite(value),
        low=_finite(low),
        high=_finite(high),
        unit=unit,
        expected=" and ".join(f"{k} {number(v, unit)}" for k, v in limits.items() if v is not None),
        region=(_finite(above), _finite(below)),
        outcome=outcome,
        drift=_drift(drift, value, low, high),
    )


def _unpack(measured: Measurement) -> tuple[float, float | None, float | None]:
    if isinstance(measured, Interval):
        return float(measured.value), float(measured.low), float(measured.high)
    return float(measured), None, None


def _cell(content: Content) -> Cell:
    if content is None or isinstance(content, str):
        return content
    if isinstance(content, tuple) and not isinstance(content, Interval):
        first, last = content
        return None, _finite(first), _finite(last)
    value, low, high = map(_finite, _unpack(content))
    return (value, low, high) if isinstance(content, Interval) and value is not None else value


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _drift(stated: float | None, value: float, low: float | None, high: float | None) -> float:
    """By default a quarter of the interval's width, or 1% of a value that has none."""
    if stated is not None:
        return _finite(stated) or 0.0
    width = None if low is None or high is None else _finite(high - low)
    return width / 4 if width else _finite(0.01 * abs(value)) or 0.0


def _from_array(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"cannot record a {type(value).__name__}: convert it to numbers or lists")
