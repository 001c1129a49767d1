"""A table as CSV: numbers unrounded, shares as fractions, and the ends of intervals apart."""

import csv
import io

from pytest_claims.record import Cell
from pytest_claims.rendering.summary import Joined

_STARTS_A_FORMULA = ("=", "+", "-", "@")


def to_csv(table: Joined) -> bytes:
    columns: list[list[Cell]] = []
    for (name, _), cells in zip(table.columns, zip(*table.rows, strict=True), strict=True):
        triples = [cell if isinstance(cell, tuple) else (cell, None, None) for cell in cells]
        has_ends = any(isinstance(cell, tuple) for cell in cells)
        for part, suffix in enumerate(["", " (low)", " (high)"] if has_ends else [""]):
            columns.append([name + suffix, *(triple[part] for triple in triples)])
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in zip(*columns, strict=True))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads UTF-8


def _inert(cell: Cell) -> Cell:
    """A spreadsheet takes what follows an apostrophe as text."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA)
    return f"'{cell}" if is_formula else cell
