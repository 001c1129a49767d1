"""Each claim of a paper is a pytest test.

PYTEST_DONT_REWRITE: `pytest-claims run` imports this package before pytest starts.
"""

from pytest_claims.expect import EvidenceError, Expect, Inconclusive, NotAsked, NotRun
from pytest_claims.journal import Journal
from pytest_claims.record import Evidence, Study
from pytest_claims.session.falsify import Null

__all__ = [
    "Evidence",
    "EvidenceError",
    "Expect",
    "Inconclusive",
    "Journal",
    "NotAsked",
    "NotRun",
    "Null",
    "Study",
]
