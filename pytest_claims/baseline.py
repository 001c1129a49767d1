"""Baselines keep "disagrees with the source" apart from "changed since the last run"."""

import math
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from pytest_claims.formatting import number
from pytest_claims.record import Check, Claim, RecordError, Report, Study


def evidence_conflict(baseline: Report, studies: Iterable[Study]) -> str | None:
    """Why `baseline` does not apply to these studies, if it does not."""
    recorded = {study.id: study for study in baseline.studies}
    for study in studies:
        if study.id in recorded and _key(recorded[study.id]) != _key(study):
            return (
                f"the baseline is for other evidence: it tested {study.id!r} on "
                f"{_described(recorded[study.id])}, and this run uses {_described(study)}"
            )
    return None


def applicable(report: Report, studies: Iterable[Study]) -> dict[tuple[str, str], Claim]:
    """Its audit claims, and the claims of the studies that it tested on the same evidence."""
    same = {study.id for study in studies if not evidence_conflict(report, [study])}
    return {c.key: c for c in report.claims if c.asked and (c.audit or c.study in same)}


def is_known_failure(old: Claim, new: Claim) -> bool:
    # In format 1 a figure could miss without counting. That miss is known too.
    refuted_before = {check.name for check in old.checks if replace(check, decides=True).refuted}
    return old.verdict == new.verdict == "fail" and all(
        check.name in refuted_before for check in new.checks if check.refuted
    )


def changes(old: Claim, new: Claim) -> list[str]:
    """What moved by more than the baseline's own tolerances allow."""
    found = [*changed_rules(old, new), *_changed_values(old, new)]
    # A verdict may tip over while every value stays within its tolerance.
    outcomes = {(check.name, check.outcome, check.decides) for check in old.checks}
    turned = {c.kind for c in new.checks if (c.name, c.outcome, c.decides) not in outcomes}
    tipped = not found and turned and "assertion" not in turned
    if old.verdict != new.verdict and not tipped:
        found.insert(0, f"the verdict was {old.verdict} and is {new.verdict}")
    return found


def accept(report: Report, baseline: Report | None) -> Report:
    """The baseline that `report` makes. It keeps the entries that the run did not cover."""
    if report.run.falsify:
        raise RecordError("this report is of shuffled evidence, and can be no baseline")
    if errors := sorted({claim.id for claim in report.claims if claim.verdict == "error"}):
        raise RecordError(f"no baseline excuses an error; fix {', '.join(errors)} first")
    studies, claims, run = report.studies, report.claims, report.run
    if baseline is not None:
        if conflict := evidence_conflict(baseline, studies):
            raise RecordError(f"{conflict}. Name another folder, or delete the old baseline.")
        studies = list({s.id: s for s in [*baseline.studies, *studies]}.values())
        kept = [claim for claim in baseline.claims if claim.key not in run.vanished]
        asked = {claim.id for claim in [*kept, *claims] if claim.asked}
        merged = {c.key: c for c in [*kept, *claims] if c.asked or c.id not in asked}
        claims = sorted(merged.values(), key=lambda claim: claim.key)
        run = replace(run, partial=run.partial and baseline.run.partial)
    return replace(
        report,
        run=replace(run, baseline=None, vanished=[]),
        studies=studies,
        claims=[replace(claim, known=False, changes=[]) for claim in claims],
    )


def changed_rules(old: Claim, new: Claim) -> Iterator[str]:
    """Checks that are gone or have another threshold, and sets that have drifted."""
    current = {check.name: check for check in new.checks}
    # Assertions hold no value to compare, and show in the verdict.
    for before in (check for check in old.checks if check.kind != "assertion"):
        if (after := current.get(before.name)) is None:
            yield f"{before.name!r} is no longer checked"
        elif _rule(before) != _rule(after):
            yield f"the threshold of {before.name!r} changed: {_rule(before)} to {_rule(after)}"
    for name, least in old.min_jaccard.items():
        had, has = set(old.data.get(name, ())), set(new.data.get(name, ()))
        if had != has and (overlap := len(had & has) / len(had | has)) < least:
            yield f"{name!r} overlaps the baseline's with Jaccard {overlap:.2f}, under {least}"


def _changed_values(old: Claim, new: Claim) -> Iterator[str]:
    current = {check.name: check for check in new.checks}
    for before in old.checks:
        if (after := current.get(before.name)) and moved(before, after):
            yield (
                f"{before.name!r} moved from {number(before.value, before.unit)} to "
                f"{number(after.value, before.unit)}, past its tolerance of "
                f"{number(before.drift, before.unit)}"
            )


def _rule(check: Check) -> str:
    low, high = ("none" if edge is None else f"{edge:.10g}" for edge in check.region)
    return f"{check.kind} in ({low}, {high})"


def moved(before: Check, after: Check) -> bool:
    if before.value is None or after.value is None:
        return before.value != after.value
    return not math.isclose(before.value, after.value, abs_tol=before.drift)


def _key(study: Study) -> str | None:
    return study.evidence.key if study.evidence else None


def _described(study: Study) -> str:
    evidence = study.evidence
    return f"{evidence.name} ({evidence.key[:12]})" if evidence else "undeclared evidence"
