"""A claim's verdict and measured values, as the properties of its test case in JUnit XML."""

from collections.abc import Iterator

from pytest_claims.formatting import printable
from pytest_claims.record import Claim


def properties(claim: Claim) -> Iterator[tuple[str, object]]:
    yield "claim", claim.id
    if claim.subject:
        yield "subject", claim.subject
    yield "kind", claim.kind
    yield "verdict", claim.verdict
    if claim.scope:
        yield "scope", printable(claim.scope)
    for check in claim.checks:
        for field in ("value", "low", "high", "p", "expected", "outcome"):
            if (value := getattr(check, field)) not in (None, ""):
                yield f"{printable(check.name)}: {field}", value
        if check.kind != "assertion" and not check.has_interval:
            yield f"{printable(check.name)}: interval", "none"
