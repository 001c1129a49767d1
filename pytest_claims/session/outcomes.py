"""The outcome that pytest shows for a claim's verdict. See the table in docs/reports.md."""

from collections.abc import Sequence

import pytest

from pytest_claims.record import Claim, Verdict
from pytest_claims.rendering.summary import unreached
from pytest_claims.shuffles import is_exposed


def set_outcome(
    report: pytest.TestReport, claim: Claim, *, strict: bool, tracebacks: Sequence[object]
) -> None:
    """Give pytest's report the outcome that matches the verdict.

    `tracebacks` are those of the failed assertions and crashes, as pytest shows them.
    """
    report.__dict__.pop("wasxfail", None)
    message = f"{claim.verdict}: {claim.reason}" if claim.reason else claim.verdict
    message += f". To settle it: {claim.settle}" if claim.settle else ""
    is_excused = claim.known or claim.tipped_from is not None
    if (
        claim.changes
        or claim.verdict == "error"
        or (claim.verdict == "fail" and not is_excused)
        or (claim.verdict in ("differs", "fail", "inconclusive") and strict)
    ):
        report.outcome = "failed"
        if claim.changes or len(tracebacks) != 1 or tracebacks[0] is not report.longrepr:
            moved = [f"changed since the baseline: {change}" for change in claim.changes]
            report.longrepr = "\n".join([*moved, message, *(f"\n{t}" for t in tracebacks)])
        if claim.unreached:
            report.sections.append(("Checks that did not run", unreached(claim)))
    elif claim.verdict == "pass":
        report.outcome, report.longrepr = "passed", None
    else:
        file, line, _ = report.location
        report.outcome, report.longrepr = "skipped", (file, (line or 0) + 1, message)
        if claim.verdict == "fail":
            why = "known failure" if claim.known else "tipped within its tolerance"
            report.wasxfail = f"{why}: {claim.reason}"
        elif claim.verdict == "differs":
            report.wasxfail = message


def set_outcome_on_shuffles(
    report: pytest.TestReport, claim: Claim, shuffles: Sequence[Verdict]
) -> None:
    """Under `--claims-falsify` a test passes unless its claim keeps passing."""
    report.__dict__.pop("wasxfail", None)
    report.outcome, report.longrepr = "passed", None
    if is_exposed(shuffles):
        report.outcome = "failed"
        report.longrepr = f"{claim.id} passes on shuffled evidence, so its pass shows nothing"
