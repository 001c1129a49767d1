"""A claim's table drawn with matplotlib, with the source's values beside ours."""

import io
import math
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

from pytest_claims.expect import SUBJECT
from pytest_claims.formatting import cell, number, printable
from pytest_claims.record import Cell, Plot, Unit
from pytest_claims.rendering.summary import Joined

MOST_PANELS = 24

_SOURCE = "the source"
_MOST_LABELLED_CELLS = 150
_MARKERS = "osv^PX*<>h"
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
    """A heat map's panel shows one `column`."""

    title: str
    rows: list[Row]
    column: str = ""


def draw(plot: Plot, table: Joined) -> bytes:
    """As SVG."""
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
        figure, axes = _grid(plot, panels)
        if is_map:
            _heat_maps(figure, axes, panels, plot, units[plot.y[0]])
        else:
            _charts(figure, axes, panels, plot, units)
        drawn = io.StringIO()
        figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Type")))
    return printable(drawn.getvalue()).encode()


def _grid(plot: Plot, panels: list[Panel]) -> tuple[Figure, list[Axes]]:
    shown = panels[:MOST_PANELS]
    n_ticks = max((len(_grouped(panel.rows, [plot.x])) for panel in shown), default=0)
    roomy = len(shown) <= 2 or n_ticks > 12 or len(shown) == 4
    n_columns = min(max(len(shown), 1), 2 if roomy else 3)
    n_rows = max(math.ceil(len(shown) / n_columns), 1)
    height = 2.3 if not roomy else 5.5 if plot.kind == "heatmap" and n_ticks > 12 else 3.6
    size = (11 if n_columns > 1 else 7.5, height * n_rows + 0.5)
    figure = Figure(figsize=size, layout="constrained")
    axes = [
        figure.add_subplot(n_rows, n_columns, i, title=panel.title)
        for i, panel in enumerate(shown, start=1)
    ]
    if len(panels) > MOST_PANELS:
        figure.suptitle(f"The first {MOST_PANELS} of {len(panels)} panels")
    return figure, axes


def _charts(
    figure: Figure, axes: list[Axes], panels: list[Panel], plot: Plot, units: dict[str, Unit]
) -> None:
    groups = list(_grouped([row for panel in panels for row in panel.rows], [plot.by]))
    series = [(group, column) for group in groups for column in plot.y]
    legend, sources = dict[str, Any](), dict[str, Any]()
    for ax, panel in zip(axes, panels, strict=False):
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
            x += (place - (len(present) - 1) / 2) * width if plot.kind == "bar" else 0
            legend[label] = _series(ax, plot, x, _numbers(rows, column), i, width)
            if printed := dict(zip(plot.y, plot.printed, strict=False)).get(column):
                aside = {"bar": width / 4, "line": 0.12}.get(plot.kind, 0)  # clear of our interval
                sources |= _published(ax, x + aside, _numbers(rows, printed))
        for i, (name, level) in enumerate(plot.marks.items()):
            sources[name] = ax.axhline(level, color="black", lw=1, ls=("--", ":", "-.")[i % 3])
        if plot.kind != "scatter":
            _ticks(ax, ticks)
            if ax is not axes[0]:
                ax.sharey(axes[0])
        ax.yaxis.set_major_locator(MaxNLocator(4))
        ax.yaxis.set_major_formatter(_formatter(units[plot.y[0]]))
        ax.set_xlabel(plot.x)
    if plot.kind != "scatter" and axes:
        axes[0].autoscale(axis="y")
    figure.supylabel(" / ".join(plot.y), fontsize="medium")
    legend |= sources
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=9, frameon=False)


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
    """Ours, and then each of the source's that differs."""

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


def _heat_maps(
    figure: Figure, axes: list[Axes], panels: list[Panel], plot: Plot, unit: Unit
) -> None:
    def shades(panel: Panel) -> Any:
        value, low, high = _numbers(panel.rows, panel.column)
        return np.where(np.isnan(value), (low + high) / 2, value)

    every = [x for panel in panels for x in shades(panel) if np.isfinite(x)]
    every += plot.marks.values()
    scale = Normalize(min(every, default=0), max(every, default=1))
    for ax, panel in zip(axes, panels, strict=False):
        xs, ys = (list(_grouped(panel.rows, [name])) for name in (plot.x, plot.by))
        matrix = np.full((len(ys), len(xs)), np.nan)
        for row, shade in zip(panel.rows, shades(panel), strict=True):
            i, j = ys.index(cell(row[plot.by])), xs.index(cell(row[plot.x]))
            matrix[i, j] = shade
            if matrix.size <= _MOST_LABELLED_CELLS and np.isfinite(shade):
                ink = "white" if scale(shade) > 0.55 else "black"
                style = {"ha": "center", "va": "center", "size": 7, "in_layout": False}
                ax.text(j, i, _brief(row[panel.column], unit), style, color=ink)
        image = ax.imshow(matrix, cmap="Blues", norm=scale, aspect="auto", interpolation="none")
        _ticks(ax, xs)
        ax.set_yticks(range(len(ys)), ys)
        ax.set(xlabel=plot.x, ylabel=plot.by)
    if axes:
        bar = figure.colorbar(image, ax=axes, label=plot.y[0], format=_formatter(unit), aspect=35)
        if plot.marks:
            ends = [min(every), max(every)]
            bar.set_ticks([*ends, *plot.marks.values()])
            named = [f"{number(level, unit)}: {name}" for name, level in plot.marks.items()]
            bar.set_ticklabels([*(number(end, unit) for end in ends), *named])


def _brief(content: Cell, unit: Unit) -> str:
    """What fits in a cell."""
    value, low, high = content if isinstance(content, tuple) else (content, None, None)
    shown = [x for x in ([low, high] if value is None else [value]) if isinstance(x, float)]
    texts = (f"{x:.2f}" if abs(x) < 10 and not unit else number(x, unit) for x in shown)
    return "–\n".join(dict.fromkeys(texts))


def _grouped(rows: Iterable[Row], columns: Sequence[str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[", ".join(filter(None, (cell(row.get(name)) for name in columns)))].append(row)
    return groups


def _numbers(rows: list[Row], column: str) -> Any:
    """Values, lower ends and upper ends, with NaN for what is absent or is text."""
    cells = (row.get(column) for row in rows)
    triples = (c if isinstance(c, tuple) else (c, None, None) for c in cells)
    return np.array([[x if isinstance(x, float) else np.nan for x in t] for t in triples]).T


def _ticks(ax: Axes, labels: list[str]) -> None:
    if sum(map(len, labels)) > 36:
        angle = 90 if len(labels) > 15 else 40
        ax.set_xticks(
            range(len(labels)), labels, rotation=angle, ha="right", rotation_mode="anchor"
        )
    else:
        ax.set_xticks(range(len(labels)), labels)


def _formatter(unit: Unit) -> FuncFormatter:
    return FuncFormatter(lambda value, _: number(round(value, 12), unit))
