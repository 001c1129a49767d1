"""The checks that a claim makes. See docs/claims.md."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast, get_args

import msgspec
from msgspec.structs import replace

from pytest_claims.checks import figure_check, region_check
from pytest_claims.formatting import span
from pytest_claims.measurement import Interval, finite, unpack
from pytest_claims.measurement import Measurement as Measurement
from pytest_claims.record import Cell, Check, Plot, PlotKind, Table, Unit
from pytest_claims.verdicts import Judgement, Limit, judge


class NotRun(Exception):
    """The evidence has nothing to test the claim on. The message says how to run it.

    `options` select evidence that has. In the claim's command they replace those of this run.
    """

    def __init__(self, reason: object = "", *, options: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.options = tuple(options)


class NotAsked(NotRun):
    """The claim runs only on request. Its entry in a baseline is neither compared nor replaced.

    `options` make the request, and are added to the claim's command.
    """


class Inconclusive(Exception):
    """The data cannot tell. `settle` is a sentence on what would, such as more of which unit."""

    def __init__(self, reason: object = "", *, settle: str = "") -> None:
        super().__init__(reason)
        self.settle = settle


class EvidenceError(Exception):
    """Evidence that was asked for could not be had. Shown without a traceback."""


class Unavailable(EvidenceError):
    """Claim after claim would fail for the same reason, so the run stops at the first."""


Content = Measurement | tuple[float, float] | str | None
Row = Mapping[str, Content]

SUBJECT = "Subject"

_UNIT_IN_NAME = re.compile(r"(.*?)(?: \[(%|pp|×)\])?", re.DOTALL)


class Expect:
    """Records checks. None of them raises: the verdict is reached when the test has ended.

    `own_data` says that the evidence is the source's own, and `over` names its units.
    """

    def __init__(self, *, own_data: bool = True, over: str = "observations") -> None:
        self.own_data, self.over = own_data, over
        self.checks: list[Check] = []
        self.limit: Limit | None = None
        self.stated_scope = ""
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
        over: str = "",
        settle: str = "",
    ) -> None:
        """Check that an effect is there.

        It passes if the interval lies strictly between `above` and `below`, and fails if it lies
        outside. `over` names the units that the interval is over, if not the evidence's own. If the
        check is inconclusive, `settle` replaces the estimate of how many more of them it needs.
        """
        __tracebackhide__ = True
        check = region_check(
            sentence,
            measured,
            above=above,
            below=below,
            unit=unit,
            drift=drift,
            over=over or self.over,
        )
        self._add(check, settle)

    def given(
        self,
        sentence: str,
        measured: Measurement,
        *,
        above: float | None = None,
        below: float | None = None,
        unit: Unit = "",
        drift: float | None = None,
        over: str = "",
        settle: str = "",
    ) -> None:
        """Check a precondition, like an effect. Unless it passes, the claim is inconclusive."""
        __tracebackhide__ = True
        self.effect(sentence, measured, above=above, below=below, unit=unit, drift=drift, over=over)
        self._add(replace(self.checks.pop(), kind="precondition"), settle)

    def figure(
        self,
        name: str,
        measured: Measurement,
        *,
        printed: float | tuple[float, float],
        rel: float | None = None,
        abs: float | None = None,
        incomparable: str = "",
        definitions: Iterable[float] = (),
        decides: bool = True,
        unit: Unit = "",
        drift: float | None = None,
        over: str = "",
        settle: str = "",
    ) -> None:
        """Check the source's `printed` number or range, widened by the tolerance `rel` or `abs`.

        On the source's own data the value must lie within it. On other data the interval must reach
        it. `incomparable` says why the two cannot be compared: the figure is then shown and does
        not count, and its number must not stand in the claim's sentence. There are two short forms
        of that. `definitions` holds the values under other plausible readings of a definition that
        is unknown, and `decides=False` marks a value got by another method than the source's.
        """
        __tracebackhide__ = True
        others = list(map(float, definitions))
        is_compared = decides and not incomparable and not others
        if (rel is None) == (abs is None) and (is_compared or rel is not None):
            raise TypeError(f"figure {name!r} needs exactly one tolerance: rel= or abs=")
        first, last = printed if isinstance(printed, tuple) else (printed, printed)
        if not (-math.inf < first <= last < math.inf and (rel or abs or 0) >= 0):
            raise ValueError(f"figure {name!r} needs a finite, rising range and a tolerance >= 0")
        if not isinstance(incomparable, str):
            raise TypeError(f"incomparable= takes a sentence: why can {name!r} not be compared?")
        floor = first - (abs or 0) - (rel or 0) * math.fabs(first)
        ceiling = last + (abs or 0) + (rel or 0) * math.fabs(last)

        reasons = [incomparable]
        if others:
            ends = span(min(others), max(others), unit)
            reasons.append(f"its definition is a guess, and other plausible ones give {ends}")
        if not decides:
            reasons.append("it was got by another method than the source's")
        check = figure_check(
            name,
            measured,
            printed=(float(first), float(last)),
            region=(floor, ceiling),
            unit=unit,
            drift=drift,
            over=over or self.over,
            own_data=self.own_data,
            incomparable="; ".join(filter(None, reasons)),
        )
        self._add(check, settle)

    def cannot_refute(self, reason: str, *, settle: str) -> None:
        """Say that this evidence can show the claim and cannot refute it.

        What would fail is then inconclusive. `reason` follows "the data points the other way, but",
        and `settle` is a sentence on the evidence that could refute it.
        """
        if self.limit and self.limit.reason != reason:
            reason, settle = (
                f"{self.limit.reason}, and {reason}",
                f"{self.limit.settle} Also: {settle}",
            )
        self.limit = Limit(str(reason), str(settle))

    def scope(self, words: str) -> None:
        """Name the evidence behind this verdict, where it is narrower than the study's."""
        self.stated_scope = str(words)

    def judgement(self, *assertions: Check) -> Judgement:
        """The verdict on the checks so far, and on any assertions of the test."""
        return judge([*self.checks, *assertions], own_data=self.own_data, limit=self.limit)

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

    def _add(self, check: Check, settle: str) -> None:
        __tracebackhide__ = True
        if check.unit not in get_args(Unit):
            raise ValueError(f"a unit is %, pp or ×, not {check.unit!r}")
        if any(check.name == other.name for other in self.checks):
            raise ValueError(f"two checks are named {check.name!r}; baselines match them by name")
        is_open = check.outcome in ("inconclusive", "undefined")
        is_unmet = check.kind == "precondition" and check.outcome == "fail"
        self.checks.append(
            replace(check, settle=settle) if settle and (is_open or is_unmet) else check
        )


def _cell(content: Content) -> Cell:
    if content is None or isinstance(content, str):
        return content
    if isinstance(content, tuple) and not isinstance(content, Interval):
        first, last = content
        return None, finite(first), finite(last)
    value, ends = unpack(content)
    if ends is None or finite(value) is None:
        return finite(value)
    return value, finite(ends[0]), finite(ends[1])


def _from_array(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"cannot record a {type(value).__name__}: convert it to numbers or lists")
