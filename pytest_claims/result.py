"""What crosses from a test to the recorder, which under xdist is in another process."""

from typing import Any, TypeVar

import msgspec

from pytest_claims.plain import plain
from pytest_claims.privacy import everywhere_without_folders
from pytest_claims.record import Claim, Stage, Study

T = TypeVar("T")


class Result(msgspec.Struct):
    """A judged claim with its study and the journal's entries. `draw` numbers its shuffle."""

    claim: Claim
    study: Study
    provenance: dict[str, str]
    stages: dict[str, Stage]
    draw: int


def shareable(record: T) -> T:
    """A copy of any part of the record, without folders, that is sure to be stored and read."""
    values: Any = everywhere_without_folders(plain(record))
    return msgspec.convert(values, type(record))
