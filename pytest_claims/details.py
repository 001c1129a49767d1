"""What a claim adds to the report beside its checks. See docs/claims.md."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

from pytest_claims import cells
from pytest_claims.cells import Row
from pytest_claims.measurement import finite
from pytest_claims.plain import in_order, label, plain, text
from pytest_claims.record import SUBJECT, Plot, PlotKind, Table, Tolerance
from pytest_claims.refusals import require_drift, require_number, require_share


class Details:
    """The notes, values, tables and plots of one claim: the part of `Expect` that judges nothing.

    None of them changes a verdict, but a baseline guards the values and tables against drift.
    """

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.data: dict[str, Any] = {}
        self.tables: dict[str, Table] = {}
        self.plots: dict[str, Plot] = {}
        self.min_jaccard: dict[str, float] = {}
        self.drift: dict[str, Tolerance] = {}

    def note(self, sentence: str) -> None:
        """Add a sentence that stands beside the checks in the report.

        Parameters
        ----------
        sentence : str
            Plain text. A baseline does not guard it.
        """
        self.notes.append(text(sentence))

    def record(self, /, **data: Any) -> None:
        """Add named values to the claim's `data` in report.json.

        A baseline guards them with the usual drift tolerance. For another, see `allow_drift`.

        Parameters
        ----------
        **data
            What JSON holds, dataclasses, arrays or data frames. They are copied at once, and
            numbers that are not finite become None.
        """
        __tracebackhide__ = True
        self.data.update(plain(data))

    def table(self, title: str, rows: Iterable[Row]) -> None:
        """Add rows to a table of the report, which a baseline guards.

        Parameters
        ----------
        title : str
            The table's title. Calls with the same title add to one table.
        rows : data frame or iterable of mappings
            Each row maps a column's name to text, a measurement, a `(low, high)` range or None.
            A name may end in its unit, as in "Recall [%]". Pairs of integers are labels, such as
            `(9, 6)`, if one of them falls or the column is named for a head, neuron, edge or
            position.
        """
        __tracebackhide__ = True
        table = self.tables.setdefault(label(title), Table(title=label(title), units={}, rows=[]))
        cells.add_rows(table, rows)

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

        Columns are named without their unit.

        Parameters
        ----------
        table : str
            The title of a table that the claim has already added.
        kind : {"line", "bar", "scatter", "heatmap"}
            The kind of plot.
        caption : str
            The text below the plot. A later plot with the same caption replaces it.
        x : str
            The column on the horizontal axis.
        y : str or sequence of str
            The columns on the vertical axis, or the one that colours a heat map.
        printed : str or sequence of str, optional
            The column with the source's values, for each of `y` in turn.
        by : str, optional
            The column that tells series apart. A heat map needs it for its rows.
        panels : str, optional
            A column that splits the plot into further panels.
        marks : mapping of str to float, optional
            Labelled levels of `y`, such as `{"chance": 0.5}`.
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
        """Record a set in the claim's `data`, which a baseline guards by its overlap.

        Parameters
        ----------
        name : str
            The set's key in `data`.
        items : iterable
            Its members, such as indices or (layer, head) pairs. Order and repeats do not count.
        min_jaccard : float, default=0.8
            The set has drifted once its Jaccard index with the baseline's is under this.
        """
        __tracebackhide__ = True
        if not 0 <= (least := require_number("min_jaccard=", min_jaccard)) <= 1:
            raise ValueError(f"min_jaccard= is a fraction from 0 to 1, not {least:g}")
        if isinstance(items, str):
            raise TypeError(f"the members of {name!r} are one string. Pass a list or a set.")
        found = plain(items) if hasattr(items, "shape") else map(plain, items)
        self.data[label(name)] = in_order(list({repr(item): item for item in found}.values()))
        self.min_jaccard[label(name)] = least

    def allow_drift(self, *names: str, abs: float = 0.0, rel: float = 0.0) -> None:
        """Say how far table cells and recorded values may move from a baseline's.

        Parameters
        ----------
        *names : str
            Each is a column, a unit, a table's title or a recorded key, and the narrowest that
            fits a value applies. With no name, the tolerance holds for all the rest.
        abs : float, default=0.0
            The distance that a value may move. `math.inf` leaves it unguarded, as suits a time.
        rel : float, default=0.0
            The same as a fraction of the baseline's value. The larger of the two applies.
        """
        __tracebackhide__ = True
        share = require_drift("allow_drift", rel)
        require_share("rel= of allow_drift", rel)
        allowed = None if share is None else require_drift("allow_drift", abs)
        for name in names or ("",):
            self.drift[cells.split_unit(name)[0]] = Tolerance(abs=allowed, rel=share or 0.0)
