"""A claim's table drawn with matplotlib, with the source's values beside ours.

Each panel is an image of its own, so that a narrow screen stacks them and does not shrink them.
"""

import io
import re
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from pytest_claims.formatting import cell, number, printable
from pytest_claims.record import SUBJECT, Cell, Plot, Unit
from pytest_claims.rendering.images import Image
from pytest_claims.rendering.tables import Joined, natural_order

MOST_PANELS = 24

_SOURCE = "the source"
_MOST_LABELLED_CELLS = 150
_LONGEST_LABEL = 32
_MARKERS = "osv^PX*<>h"
_DASHES = ("--", ":", "-.")
_NARROW, _WIDE = 3.7, 5.8  # inches
_PIXELS_PER_INCH = 96
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "claims",  # the same record gives the same page
    "text.parse_math": False,
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}

Row = dict[str, Cell]


@dataclass(frozen=True)
class Panel:
    """The rows that one panel of a plot shows. That of a heat map shows one `column`."""

    title: str
    rows: list[Row]
    column: str = ""


def draw(plot: Plot, table: Joined) -> list[Image]:
    """The plot's panels, which share their scale and their colours."""
    units = defaultdict[str, Unit](str, table.columns)  # type: ignore[arg-type]
    names = [name for name, _ in table.columns]
    rows = [dict(zip(names, row, strict=True)) for row in table.rows]
    keys = [name for name in (SUBJECT, plot.panels) if name and name not in (plot.x, plot.by)]
    panels = [Panel(title, own) for title, own in _grouped(rows, keys).items()]
    is_map = plot.kind == "heatmap"
    panels = _maps(plot, panels) if is_map else panels

    with (
        matplotlib.style.context(["default", "tableau-colorblind10", _STYLE]),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # about glyphs, which the browser supplies, and layout
        shown = panels[:MOST_PANELS]
        size = _size(plot, shown)
        figures = [Figure(figsize=size, layout="constrained") for _ in shown]
        axes = [f.add_subplot(title=p.title) for f, p in zip(figures, shown, strict=True)]
        if len(panels) > MOST_PANELS:
            figures[-1].suptitle(f"The first {MOST_PANELS} of {len(panels)} panels end here")
        if is_map:
            _heat_maps(axes, shown, plot, units[plot.y[0]])
        else:
            _charts(axes, shown, plot, units)
        return [_image(f, p.title) for f, p in zip(figures, shown, strict=True)]


def _size(plot: Plot, panels: list[Panel]) -> tuple[float, float]:
    """The size of each panel in inches: as narrow as a phone, unless it holds too much for that."""
    n_ticks = max((len(_grouped(panel.rows, [plot.x])) for panel in panels), default=0)
    if plot.kind == "heatmap":
        return (_WIDE, 5.2) if n_ticks > 12 else (_WIDE, 3.8) if n_ticks > 6 else (_NARROW, 3.4)
    n_bars = max((len(panel.rows) * len(plot.y) for panel in panels), default=0)
    is_full = plot.kind != "scatter" and (n_ticks > 16 or (plot.kind == "bar" and n_bars > 32))
    if is_full:
        return _WIDE, 4.0
    return _NARROW, 3.6 if plot.by else 3.2 if len(panels) < 3 else 2.6


def _image(figure: Figure, title: str) -> Image:
    drawn = io.StringIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Type")))
    width, height = (round(inches * _PIXELS_PER_INCH) for inches in figure.get_size_inches())
    return Image(title, printable(drawn.getvalue()).encode(), width, height)


def _charts(axes: list[Axes], panels: list[Panel], plot: Plot, units: dict[str, Unit]) -> None:
    every = [row for panel in panels for row in panel.rows]
    series = [(group, column) for group in _grouped(every, [plot.by]) for column in plot.y]
    for ax, panel in zip(axes, panels, strict=True):
        legend, sources = dict[str, Any](), dict[str, Any]()
        ticks, own = list(_grouped(panel.rows, [plot.x])), _grouped(panel.rows, [plot.by])
        present = [(group, column) for group, column in series if group in own]
        for place, (group, column) in enumerate(present):
            rows, i, width = own[group], series.index((group, column)), 0.8 / len(present)
            name = f"{plot.by} {group}" if isinstance(rows[0].get(plot.by), float) else group
            label = ", ".join(filter(None, [name, column if len(plot.y) > 1 or not name else ""]))
            if plot.kind == "scatter":
                x = _numbers(rows, plot.x)[0]
            else:
                x = np.array([ticks.index(cell(row.get(plot.x))) for row in rows], dtype=float)
                rows, x = [rows[j] for j in np.argsort(x, kind="stable")], np.sort(x)
            x += (place - (len(present) - 1) / 2) * width if plot.kind == "bar" else 0
            legend[label] = _series(ax, plot, x, _numbers(rows, column), i, width)
            if printed := dict(zip(plot.y, plot.printed, strict=False)).get(column):
                aside = {"bar": width / 4, "line": 0.12}.get(plot.kind, 0)  # clear of our interval
                sources |= _published(ax, x + aside, _numbers(rows, printed))
        for i, (name, level) in enumerate(plot.marks.items()):
            sources[name] = ax.axhline(level, color="black", lw=1, ls=_DASHES[i % 3])
        if plot.kind != "scatter":
            _ticks(ax, ticks)
            if ax is not axes[0]:
                ax.sharey(axes[0])
        ax.yaxis.set_major_locator(MaxNLocator(4))
        ax.yaxis.set_major_formatter(_formatter(units[plot.y[0]]))
        if plot.kind == "scatter":
            ax.xaxis.set_major_formatter(_formatter(units[plot.x]))
        ax.set(xlabel=plot.x, ylabel=textwrap.fill(" / ".join(plot.y), 30))
        _legend(ax, legend | sources)
    if plot.kind != "scatter" and axes:
        axes[0].autoscale(axis="y")
    drawn = [_numbers(every, column) for column in (*plot.y, *plot.printed)]
    if units[plot.y[0]] == "%" and not any((numbers < 0).any() for numbers in drawn):
        for ax in axes:
            ax.set_ylim(bottom=max(ax.get_ylim()[0], 0))


def _legend(ax: Axes, entries: dict[str, Any]) -> None:
    """Add a legend above the panel, in as many columns as fit."""
    n_letters = ax.figure.bbox.width / ax.figure.dpi * 14
    labels = [textwrap.fill(label, int(n_letters) - 5) for label in entries]
    n_columns = max(int(n_letters // (max(map(len, labels), default=0) + 5)), 1)
    spacing = {"columnspacing": 1, "handletextpad": 0.4, "handlelength": 1.6, "labelspacing": 0.2}
    place: Any = "outside upper center"
    ax.figure.legend(entries.values(), labels, loc=place, ncols=n_columns, frameon=False, **spacing)


def _series(ax: Axes, plot: Plot, x: Any, values: Any, i: int, width: float) -> Any:
    y, low, high = values
    colour, marker = f"C{i}", _MARKERS[i % len(_MARKERS)]
    if np.isfinite(low).any():
        ax.vlines(x, low, high, color="0.25" if plot.kind == "bar" else colour, lw=1, zorder=3)
    if plot.kind == "bar":
        return ax.bar(x, y, width, color=colour)
    return ax.plot(x, y, marker=marker, ms=4.5, color=colour, ls="-" * (plot.kind == "line"))[0]


def _published(ax: Axes, x: Any, values: Any) -> dict[str, Any]:
    y, low, high = values
    drawn: dict[str, Any] = {}
    if np.isfinite(y).any():
        [drawn[_SOURCE]] = ax.plot(x, y, "D", ms=5, mfc="white", mec="black", zorder=5)
    if np.isfinite(low).any():
        drawn[f"{_SOURCE}'s range"] = ax.errorbar(
            x, (low + high) / 2, (high - low) / 2, fmt="none", ecolor="black", capsize=3, zorder=4
        )
    return drawn


def _maps(plot: Plot, panels: list[Panel]) -> list[Panel]:
    """The panels of a heat map: ours, and then each of the source's that differs."""

    def filled(panel: Panel, column: str) -> list[Row]:
        keys = (plot.x, plot.by, column)
        return [{k: row.get(k) for k in keys} for row in panel.rows if row.get(column) is not None]

    ours = [Panel(p.title or "ours", filled(p, plot.y[0]), plot.y[0]) for p in panels]
    theirs: list[Panel] = []
    for column in plot.printed[:1]:
        found = [(panel.title, filled(panel, column)) for panel in panels]
        for title, rows in found:
            is_shared = len(found) == 1 or sum(rows == other for _, other in found) > 1
            if all(rows != panel.rows for panel in theirs):
                theirs.append(Panel(_SOURCE if is_shared else f"{_SOURCE}: {title}", rows, column))
    return [panel for panel in [*ours, *theirs] if panel.rows]


def _heat_maps(axes: list[Axes], panels: list[Panel], plot: Plot, unit: Unit) -> None:
    def shades(panel: Panel) -> Any:
        value, low, high = _numbers(panel.rows, panel.column)
        return np.where(np.isnan(value), (low + high) / 2, value)

    every = [x for panel in panels for x in shades(panel) if np.isfinite(x)]
    every += plot.marks.values()
    low, high = min(every, default=0), max(every, default=1)
    is_signed = low < 0
    extent = max(-low, high)
    scale = Normalize(-extent, extent) if is_signed else Normalize(low, high)
    colours = "RdBu" if is_signed else "Blues"
    for ax, panel in zip(axes, panels, strict=True):
        xs, ys = (list(_grouped(panel.rows, [name])) for name in (plot.x, plot.by))
        matrix = np.full((len(ys), len(xs)), np.nan)
        for row, shade in zip(panel.rows, shades(panel), strict=True):
            i, j = ys.index(cell(row[plot.by])), xs.index(cell(row[plot.x]))
            matrix[i, j] = shade
            if matrix.size <= _MOST_LABELLED_CELLS and np.isfinite(shade):
                depth = abs(shade) / extent if is_signed else scale(shade)
                ink = "white" if depth > 0.6 else "black"
                style = {"ha": "center", "va": "center", "size": 7.5, "in_layout": False}
                ax.text(j, i, _brief(row[panel.column], unit), style, color=ink)
        image = ax.imshow(matrix, cmap=colours, norm=scale, aspect="auto", interpolation="none")
        _ticks(ax, xs)
        ax.set_yticks(range(len(ys)), list(map(_shortened, ys)))
        ax.set(xlabel=plot.x, ylabel=plot.by)
        bar = ax.figure.colorbar(image, ax=ax, label=plot.y[0], format=_formatter(unit), aspect=35)
        marks = {
            f"{name}: {number(level, unit)}": bar.ax.axhline(level, c="C1", lw=2, ls=_DASHES[i % 3])
            for i, (name, level) in enumerate(plot.marks.items())
        }
        if marks:
            _legend(ax, marks)


def _brief(content: Cell, unit: Unit) -> str:
    """A value or range, short enough for a heat map's cell."""
    value, low, high = content if isinstance(content, tuple) else (content, None, None)
    shown = [x for x in ([low, high] if value is None else [value]) if isinstance(x, float)]
    texts = (f"{x:z.2f}" if abs(x) < 10 and not unit else number(x, unit) for x in shown)
    return "–\n".join(dict.fromkeys(texts))


def _grouped(rows: Iterable[Row], columns: Sequence[str]) -> dict[str, list[Row]]:
    """Rows by their label. Labels keep their order, unless they differ only in a whole number."""
    groups = defaultdict(list)
    for row in rows:
        groups[", ".join(filter(None, (cell(row.get(name)) for name in columns)))].append(row)
    if len({re.sub(r"\d+", "0", label, count=1) for label in groups}) == 1:
        return {label: groups[label] for label in sorted(groups, key=natural_order)}
    return groups


def _numbers(rows: list[Row], column: str) -> Any:
    """Values, lower ends and upper ends, with NaN for what is absent or is text."""
    cells = (row.get(column) for row in rows)
    triples = (c if isinstance(c, tuple) else (c, None, None) for c in cells)
    return np.array([[x if isinstance(x, float) else np.nan for x in t] for t in triples]).T


def _shortened(label: str) -> str:
    """A label, without its middle if it would crowd out the plot. The table has it whole."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[-half:]}"


def _ticks(ax: Axes, labels: list[str]) -> None:
    labels = list(map(_shortened, labels))
    if sum(map(len, labels)) > 30:
        angle = 90 if len(labels) > 15 else 40
        ax.set_xticks(
            range(len(labels)), labels, rotation=angle, ha="right", rotation_mode="anchor"
        )
    else:
        ax.set_xticks(range(len(labels)), labels)


def _formatter(unit: Unit) -> FuncFormatter:
    return FuncFormatter(lambda value, _: number(round(value, 12), unit))
