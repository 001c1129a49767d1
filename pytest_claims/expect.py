"""The checks that a claim makes. See docs/claims.md."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

from msgspec.structs import replace

from pytest_claims import cells
from pytest_claims.cells import Content as Content
from pytest_claims.cells import Row as Row
from pytest_claims.checks import figure_check, region_check
from pytest_claims.formatting import shown_unit, span
from pytest_claims.measurement import Measurement as Measurement
from pytest_claims.measurement import finite
from pytest_claims.plain import in_order, label, plain, text
from pytest_claims.record import Check, GivenUnit, Plot, PlotKind, Table, Tolerance
from pytest_claims.refusals import require_drift, require_fractions, require_number, require_share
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


SUBJECT = "Subject"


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
        self.drift: dict[str, Tolerance] = {}

    def effect(
        self,
        sentence: str,
        measured: Measurement,
        *,
        above: float | None = None,
        below: float | None = None,
        unit: GivenUnit = "",
        drift: float | None = None,
        over: str = "",
        settle: str = "",
    ) -> None:
        """Check that an effect is there.

        It passes if the interval lies strictly between `above` and `below`, and fails if it lies
        outside. `over` names the units that the interval is over, if not the evidence's own. If the
        check is inconclusive, `settle` replaces the estimate of how many more of them it needs.
        `drift` is how far the value and its interval's ends may move from a baseline's.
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
        unit: GivenUnit = "",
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
        unit: GivenUnit = "",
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
        first, last = (
            require_number(f"printed= of {name!r}", end)
            for end in (printed if isinstance(printed, tuple) else (printed, printed))
        )
        rel, abs = (
            None if x is None else require_number(f"the tolerance of {name!r}", x)
            for x in (rel, abs)
        )
        require_fractions(f"printed= of {name!r}", (first, last), unit)
        require_fractions(f"abs= of {name!r}", [abs or 0], unit)
        require_share(f"rel= of {name!r}", rel or 0)
        if not (-math.inf < first <= last < math.inf and (rel or abs or 0) >= 0):
            raise ValueError(f"figure {name!r} needs a finite, rising range and a tolerance >= 0")
        if not isinstance(incomparable, str):
            raise TypeError(f"incomparable= takes a sentence: why can {name!r} not be compared?")
        floor = first - (abs or 0) - (rel or 0) * math.fabs(first)
        ceiling = last + (abs or 0) + (rel or 0) * math.fabs(last)

        reasons = [incomparable]
        if others:
            ends = span(min(others), max(others), shown_unit(unit))
            reasons.append(f"its definition is a guess, and other plausible ones give {ends}")
        if not decides:
            reasons.append("it was got by another method than the source's")
        check = figure_check(
            name,
            measured,
            printed=(first, last),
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
        self.notes.append(text(sentence))

    def record(self, /, **data: Any) -> None:
        """Add values to the claim's `data`: what JSON holds, dataclasses, arrays and data frames.

        A baseline guards them with the usual drift tolerance. For another, see `allow_drift`.
        """
        __tracebackhide__ = True
        self.data.update(plain(data))

    def table(self, title: str, rows: Iterable[Row]) -> None:
        """Add rows, or a data frame, to a table of the report, which a baseline guards.

        A column's name may end in its unit: `Recall [%]`.
        """
        __tracebackhide__ = True
        table = self.tables.setdefault(label(title), Table(title=label(title), units={}, rows=[]))
        cells.add_rows(table, rows)

    def allow_drift(self, *names: str, abs: float = 0.0, rel: float = 0.0) -> None:
        """Say how far table cells and recorded values may move from a baseline's.

        They may move by `abs`, or by `rel` times their size if that is more. `abs=math.inf` leaves
        them unguarded, as suits a time. Each of `names` is a column, a unit, a table's title, or a
        key of what is recorded, and the narrowest applies. With no name it holds for all the rest.
        """
        __tracebackhide__ = True
        share = require_drift("allow_drift", rel)
        require_share("rel= of allow_drift", rel)
        allowed = None if share is None else require_drift("allow_drift", abs)
        for name in names or ("",):
            self.drift[cells.split_unit(name)[0]] = Tolerance(abs=allowed, rel=share or 0.0)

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
            [names] if isinstance(names, str) else list(map(label, names)) for names in (y, printed)
        )
        table, x, by, panels = map(label, (table, x, by, panels))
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
            caption=text(caption),
            x=x,
            y=ours,
            printed=theirs,
            by=by,
            panels=panels,
            marks={label(k): float(v) for k, v in (marks or {}).items() if finite(v) is not None},
        )

    def members(self, name: str, items: Iterable[Any], *, min_jaccard: float = 0.8) -> None:
        """Record a set in `data`, such as neurons or (layer, head) pairs.

        It has drifted once its Jaccard index with the baseline's set is under `min_jaccard`.
        """
        __tracebackhide__ = True
        if not 0 <= (least := require_number("min_jaccard=", min_jaccard)) <= 1:
            raise ValueError(f"min_jaccard= is a fraction from 0 to 1, not {least:g}")
        if isinstance(items, str):
            raise TypeError(f"the members of {name!r} are one string. Pass a list or a set.")
        found = plain(items) if hasattr(items, "shape") else map(plain, items)
        self.data[label(name)] = in_order(list({repr(item): item for item in found}.values()))
        self.min_jaccard[label(name)] = least

    def _add(self, check: Check, settle: str) -> None:
        __tracebackhide__ = True
        if any(check.name == other.name for other in self.checks):
            raise ValueError(f"two checks are named {check.name!r}; baselines match them by name")
        is_open = check.outcome in ("inconclusive", "undefined")
        is_unmet = check.kind == "precondition" and check.outcome == "fail"
        self.checks.append(
            replace(check, settle=settle) if settle and (is_open or is_unmet) else check
        )
