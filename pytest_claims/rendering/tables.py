"""The tables of a claim's subjects, joined into one table for each title."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_claims.record import SUBJECT, Cell, Claim, Table, Unit


@dataclass(frozen=True)
class Joined:
    """The subjects' tables of one title, as one. Any subject is the first column."""

    title: str
    columns: list[tuple[str, Unit]]
    rows: list[list[Cell]]


def joined(results: Sequence[Claim]) -> list[Joined]:
    """One table for each title under which any of the results has a row."""
    by_title = defaultdict(list)
    for result in results:
        for table in result.tables:
            by_title[table.title].append((result.subject, table))
    found = (_join(title, parts) for title, parts in by_title.items())
    return [table for table in found if table.rows]


def natural_order(text: str) -> list[str | int]:
    """A sort key under which "layer 2" comes before "layer 10"."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", text))]


def _join(title: str, parts: list[tuple[str | None, Table]]) -> Joined:
    columns = list(dict.fromkeys(column for _, table in parts for column in table.units.items()))
    rows: list[list[Cell]] = [
        [subject, *(row.get(k) if table.units.get(k) == unit else None for k, unit in columns)]
        for subject, table in parts
        for row in table.rows
    ]
    if any(subject for subject, _ in parts):
        return Joined(title, [(SUBJECT, ""), *columns], rows)
    return Joined(title, columns, [row[1:] for row in rows])
