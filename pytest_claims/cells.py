"""From the rows that a claim passes to `expect.table` to the cells that the record holds."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeGuard, cast

from pytest_claims.formatting import shown_unit
from pytest_claims.measurement import Interval, Measurement, Permutations, finite, unpack
from pytest_claims.plain import frame_rows, label, plain
from pytest_claims.record import Cell, GivenUnit, Table, Unit
from pytest_claims.refusals import require_fraction_within, require_fractions

Content = Measurement | tuple[float, float] | str | None
Row = Mapping[str, Content]

_UNIT_IN_NAME = re.compile(r"(.*?)(?: \[(%|pp|×|relative %|relative pp)\])?", re.DOTALL)
_PAIR = re.compile(r"\(\d+, \d+\)")
_NAMES_A_PLACE = re.compile(r"(?<![a-z])(heads?|neuron|edge|position)(?![a-z])", re.IGNORECASE)


def add_rows(table: Table, given: Iterable[Row] | Any) -> None:
    """Add mappings, or the rows of a data frame. If one of them is refused, none is added."""
    __tracebackhide__ = True
    of_frame = frame_rows(given)
    rows: list[Any] = list(given if of_frame is None else of_frame)
    if others := [row for row in rows if not hasattr(row, "items")]:
        raise TypeError(
            f"a row of {table.title!r} is a {type(others[0]).__name__}. Pass a data frame, or a "
            "list with a mapping from column to value for each row."
        )
    labelled = {
        heading
        for row in rows
        for heading, content in row.items()
        if _is_tuple(content) and not _is_range(content, label(heading))
    }
    units: dict[str, Unit] = {}
    cells: list[dict[str, Cell]] = []
    for row in filter(len, rows):
        cells.append({})
        for heading, content in row.items():
            name, unit = split_unit(heading)
            if name in cells[-1]:
                raise ValueError(f"two columns of {table.title!r} are named {name!r}: rename one")
            is_label = heading in labelled and _is_tuple(content)
            units[name] = shown_unit(unit)
            cells[-1][name] = label(content) if is_label else _cell(content, name, unit)
    table.units.update(units)
    # Once a column holds a label such as (9, 6), its rising pairs from other calls are labels too.
    recent = [*table.rows[-1:], *cells]
    table.rows.extend(cells)
    for name in units:
        column = [row.get(name) for row in recent]
        if any(map(_is_stored_range, column)) and any(_PAIR.fullmatch(str(x)) for x in column):
            for stored in table.rows:
                if _is_stored_range(cell := stored.get(name)):
                    stored[name] = f"({cell[1]:g}, {cell[2]:g})"


def split_unit(heading: object) -> tuple[str, GivenUnit]:
    """A column's name and its unit, from a heading such as "Recall [%]"."""
    name, unit = cast(re.Match[str], _UNIT_IN_NAME.fullmatch(label(heading))).groups("")
    return name, cast(GivenUnit, unit)


def _is_stored_range(cell: Cell) -> TypeGuard[tuple[None, float, float]]:
    return isinstance(cell, tuple) and cell[0] is None and None not in cell[1:]


def _is_tuple(content: object) -> bool:
    return isinstance(content, tuple) and not isinstance(content, Interval | Permutations)


def _is_range(content: tuple[Any, ...], heading: str) -> bool:
    """Whether a tuple is (low, high), and not a label such as (layer, head)."""
    if len(content) != 2 or not all(isinstance(end, Real | None) for end in content):
        return False
    is_a_place = all(isinstance(end, Integral) for end in content) and _NAMES_A_PLACE.search(
        heading
    )
    return not (is_a_place or (None not in content and content[0] > content[1]))


def _cell(content: Any, column: str, unit: GivenUnit) -> Cell:
    __tracebackhide__ = True
    if _is_tuple(content):
        return None, finite(content[0]), finite(content[1])
    if isinstance(content, Interval | Permutations):
        value, ends = unpack(content)
        require_fraction_within(f"a cell of {column!r}", value, ends or (value, value), unit)
        if ends is None or finite(value) is None:
            return finite(value)
        return value, finite(ends[0]), finite(ends[1])
    if hasattr(content, "__float__") and not isinstance(content, str) and _is_single(content):
        require_fractions(f"a cell of {column!r}", [float(content)], unit)
        return finite(float(content))
    if (found := plain(content)) is None or isinstance(found, str):
        return found
    raise TypeError(
        f"the column {column!r} holds a {type(content).__name__}. A cell is text, a number, an "
        "interval or a tuple. For more, add a row for each, or use `expect.record`."
    )


def _is_single(content: Any) -> bool:
    try:
        float(content)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return False
    return True
