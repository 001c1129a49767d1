"""A table as CSV: numbers unrounded, shares as fractions, and the ends of intervals apart."""

import csv
import io
import re

from pytest_claims.record import SUBJECT, Cell, Check, Unit
from pytest_claims.rendering.findings import Finding, label_of
from pytest_claims.rendering.readings import kind_of, outcome_of
from pytest_claims.rendering.tables import Joined

_STARTS_A_FORMULA = ("=", "+", "-", "@")
_UNITS: dict[Unit, str] = {"": "", "%": "fraction", "pp": "difference of fractions", "×": "ratio"}
_OF_A_CHECK = ("Kind", "Check", "Measured", "Unit", "Interval", "p", "Expected", "Outcome")


def to_csv(table: Joined) -> bytes:
    """The file's content. Each heading ends in its column's unit."""
    columns: list[list[Cell]] = []
    for (name, unit), cells in zip(table.columns, zip(*table.rows, strict=True), strict=True):
        triples = [cell if isinstance(cell, tuple) else (cell, None, None) for cell in cells]
        has_ends = any(isinstance(cell, tuple) for cell in cells)
        for part, end in enumerate(["", " (low)", " (high)"] if has_ends else [""]):
            heading = f"{name}{end} [{_UNITS[unit]}]" if unit else name + end
            columns.append([heading, *(triple[part] for triple in triples)])
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in zip(*columns, strict=True))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads UTF-8


def checks_table(finding: Finding) -> Joined:
    """A row for each check on each subject."""
    return Joined(
        "checks",
        [(name, "") for name in (SUBJECT, "Verdict", "Scope", *_OF_A_CHECK)],
        [
            [result.subject, label_of(result), result.scope, *_cells(check)]
            for result in finding.results
            for check in result.checks
        ],
    )


class FileNames:
    """Names for the CSV files of one page, no two of them alike."""

    def __init__(self) -> None:
        self._n_uses: dict[str, int] = {}

    def __call__(self, owner: str, table: Joined) -> str:
        stem = re.sub(r"[^\w.]+", "-", f"{owner} {table.title}".lower()).strip("-.")[:120]
        n = self._n_uses[stem] = self._n_uses.get(stem, 0) + 1
        return f"{stem}.csv" if n == 1 else f"{stem} ({n}).csv"


def _cells(check: Check) -> list[Cell]:
    interval = "no interval"
    if check.has_interval:
        interval = "unbounded" if check.low is None or check.high is None else "bounded"
    return [
        *(kind_of(check), check.name, (check.value, check.low, check.high), _UNITS[check.unit]),
        *(
            "" if check.kind == "assertion" else interval,
            check.p,
            check.expected,
            outcome_of(check),
        ),
    ]


def _inert(cell: Cell) -> Cell:
    """A spreadsheet takes what follows an apostrophe as text."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA)
    return f"'{cell}" if is_formula else cell
