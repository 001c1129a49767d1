"""From checks to a verdict, and from the verdicts on its subjects to a claim's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from pytest_claims.formatting import estimate
from pytest_claims.record import Check, Verdict


def judge(checks: Sequence[Check]) -> tuple[Verdict, str | None, list[Check]]:
    """The verdict, its reason, and the checks as they are to be reported."""
    unmet = [c for c in checks if c.kind == "precondition" and c.outcome != "pass"]
    if unmet:
        # Without its precondition an effect is no evidence either way, whatever its value.
        voided = [replace(c, outcome="inconclusive") if c.kind == "effect" else c for c in checks]
        return "inconclusive", f"precondition not shown: {_listed(unmet)}", voided

    deciding = [c for c in checks if c.decides and c.kind != "precondition"]
    if refuted := [c for c in deciding if c.refuted]:
        return "fail", f"refuted: {_listed(refuted)}", list(checks)
    if undecided := [c for c in deciding if c.outcome in ("inconclusive", "undefined")]:
        return "inconclusive", f"cannot tell: {_listed(undecided)}", list(checks)
    if not deciding:
        reason = "no effect is checked, and figures decide only on the source's own data"
        return "inconclusive", reason, list(checks)
    return "pass", None, list(checks)


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    ran = set(verdicts) - {"not-run"}
    order: tuple[Verdict, ...] = ("error", "fail", "inconclusive", "pass")
    return next((verdict for verdict in order if verdict in ran), "not-run")


def counts(verdicts: Iterable[Verdict]) -> str:
    tally = Counter(verdicts)
    return ", ".join(f"{tally[v]} {v}" for v in get_args(Verdict) if tally[v])


def measured(check: Check) -> str:
    return "" if check.kind == "assertion" else estimate(check, check.unit)


def _listed(checks: Sequence[Check]) -> str:
    return "; ".join(
        c.name if c.kind == "assertion" else f"{c.name} ({measured(c)}, expected {c.expected})"
        for c in checks
    )
