"""A claim's verdict and measured values, as the properties of its test case in JUnit XML."""

from collections.abc import Iterator

from pytest_claims.formatting import printable
from pytest_claims.record import Claim


def properties(claim: Claim) -> Iterator[tuple[str, object]]:
    yield "claim", claim.id
    if claim.subject:
        yield "subject", claim.subject
    yield "verdict", claim.verdict
    for check in claim.checks:
        for field in ("value", "low", "high", "expected", "outcome"):
            if (value := getattr(check, field)) not in (None, ""):
                yield f"{printable(check.name)}: {field}", value
