"""Each claim of a paper is a pytest test.

A study needs the names below, and may use the modules `baseline`, `files`, `formatting`, `record`
and `settings`. The plugin's other modules are private.

PYTEST_DONT_REWRITE: `pytest-claims run` imports this package before pytest starts.
"""

from pytest_claims.cells import Content, Row
from pytest_claims.exceptions import EvidenceError, Inconclusive, NotAsked, NotRun, Unavailable
from pytest_claims.expect import Expect
from pytest_claims.journal import Journal
from pytest_claims.measurement import Measurement
from pytest_claims.record import Evidence, GivenUnit, PlotKind, Study, Unit
from pytest_claims.shuffles import Null

__all__ = [
    "Content",
    "Evidence",
    "EvidenceError",
    "Expect",
    "GivenUnit",
    "Inconclusive",
    "Journal",
    "Measurement",
    "NotAsked",
    "NotRun",
    "Null",
    "PlotKind",
    "Row",
    "Study",
    "Unavailable",
    "Unit",
]
