"""Baselines keep "disagrees with the source" apart from "changed since the last run"."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from pytest_claims import drift
from pytest_claims.record import Check, Claim, Report, Study

_ALL_ASSERTIONS = "its assertions"  # the one check that stood for them before format 3
_JUDGED = ("pass", "differs", "fail", "inconclusive")


def other_evidence(baseline: Report, studies: Iterable[Study]) -> dict[str, str]:
    """The studies that `baseline` tested on other evidence, each with a sentence that says so."""
    recorded = {study.id: study for study in baseline.studies}
    return {
        study.id: (
            f"The baseline tested {study.id!r} on {_described(recorded[study.id])}, and this run "
            f"uses {_described(study)}."
        )
        for study in studies
        if study.id in recorded and _key(recorded[study.id]) != _key(study)
    }


def applicable(report: Report, studies: Iterable[Study]) -> dict[tuple[str, str], Claim]:
    """A report's entries that apply to this run: its audits, and claims on the same evidence."""
    same = {study.id for study in studies if not other_evidence(report, [study])}
    return {c.key: c for c in report.claims if c.asked and (c.audit or c.study in same)}


def compare(old: Claim, new: Claim) -> None:
    """Set the `changes`, `known` and `tipped_from` of a result, given its entry in the baseline."""
    old = comparable(old, new)
    found = [*changed_rules(old, new), *_moves(old, new)]
    if old.verdict != new.verdict:
        if not found and _has_tipped(old, new):
            new.tipped_from = old.verdict
        elif found or not _counts_only_now(old, new):
            found.insert(0, f"the verdict was {old.verdict} and is {new.verdict}")
    new.changes = found
    new.known = _is_known_failure(old, new)


def changed_rules(old: Claim, new: Claim) -> Iterator[str]:
    """Checks that are gone or have another rule, and assertions with another outcome."""
    current = {check.name: check for check in new.checks}
    for before in old.checks:
        if (after := current.get(before.name)) is None:
            if before.kind != "assertion" or before.drift is not None:
                yield f"{before.name!r} is no longer checked"
        elif _rule(before) != _rule(after):
            yield f"the threshold of {before.name!r} changed: {_rule(before)} to {_rule(after)}"
        elif before.decides and not after.decides:
            yield f"{before.name!r} no longer counts"
        elif before.kind == "assertion" and _fate(before) != _fate(after):
            yield f"{before.name!r} {_fate(before)}, and now {_fate(after)}"
        elif after.times < before.times:
            yield f"{before.name!r} held in {before.times} subtests, and now in {after.times}"


def comparable(old: Claim, new: Claim) -> Claim:
    """An entry from before format 3, with what it could not record taken from the new result.

    It knew assertions as one check or by their first line, gave tables and values no tolerance, and
    stored a tolerance of 0 both for `drift=inf` and for a value of zero.
    """
    if old.format >= 3:
        return old
    current = {check.name: check for check in new.checks}
    asserted = [check for check in new.checks if check.kind == "assertion"]
    checks = []
    for check in old.checks:
        if check.kind == "assertion":
            same = (c for c in asserted if c.outcome == check.outcome and _is_named(c, check.name))
            check = next(same, check)
        elif now := current.get(check.name):
            check = replace(check, drift=check.drift or now.drift)
        checks.append(check)
    return replace(old, checks=checks, drift=new.drift)


def _is_named(check: Check, old_name: str) -> bool:
    """Whether an assertion is the one that formats 1 and 2 knew by this name."""
    if old_name == _ALL_ASSERTIONS:
        return True
    start = old_name.partition("#")[0].removeprefix("with ")
    with suppress(SyntaxError, IndexError):  # the first line may not be the whole statement
        node = ast.parse(old_name).body[0]
        start = ast.unparse(ast.Assert(node.test) if isinstance(node, ast.Assert) else node)
    first, second = (re.sub(r"[\s()'\",:]", "", text) for text in (start, check.name))
    return first in second or second in first


def _moves(old: Claim, new: Claim) -> Iterator[str]:
    current = {check.name: check for check in new.checks}
    for before in old.checks:
        if after := current.get(before.name):
            yield from drift.moves_of_check(before, after)
    if new.checks or not old.checks:  # otherwise it did not run, and its verdict says so
        yield from drift.moves_of_details(old, new)


def _has_tipped(old: Claim, new: Claim) -> bool:
    """Whether the verdict changed only because numbers within their tolerance crossed a line."""
    turned = _turned(old, new)
    is_judged = old.verdict in _JUDGED and new.verdict in _JUDGED
    crossed = [pair for pair in turned if _has_crossed(*pair)]
    # A precondition that tips voids the effects, or brings them back.
    is_voided = any(after.kind == "precondition" for _, after in crossed)
    explained = (
        _has_crossed(before, after)
        or (is_voided and after.kind == "effect" and before and before.drift is not None)
        for before, after in turned
    )
    return is_judged and bool(crossed) and all(explained)


def _turned(old: Claim, new: Claim) -> list[tuple[Check | None, Check]]:
    """The checks with another outcome than before, and new ones that are not in order."""
    before = {check.name: check for check in old.checks}
    in_order = ("pass", "consistent", "incomparable")
    return [
        (was, check)
        for check in new.checks
        if check.outcome not in ((was.outcome,) if (was := before.get(check.name)) else in_order)
    ]


def _has_crossed(before: Check | None, after: Check) -> bool:
    """Whether its numbers differ, and a tolerance bounds by how much."""
    if before is None or before.drift is None:
        return False
    first, second = ((c.value, c.low, c.high, c.p) for c in (before, after))
    return first != second


def _is_known_failure(old: Claim, new: Claim) -> bool:
    if not old.verdict == new.verdict == "fail" or new.unreached:
        return False
    fates = {check.name: _fate(check) for check in old.checks}
    if any(
        _fate(c) != fates.get(c.name) for c in new.checks if c.kind == "assertion" and c.refuted
    ):
        return False
    return all(
        _has_crossed(before, after) and not new.changes
        for before, after in _turned(old, new)
        if after.refuted and not (before and replace(before, decides=True).refuted)
    )


def _counts_only_now(old: Claim, new: Claim) -> bool:
    """Whether a figure decides that in format 1 could miss without counting."""
    counted = {check.name for check in new.checks if check.decides}
    return any(
        not check.decides and check.outcome != "incomparable" and check.name in counted
        for check in old.checks
    )


def _fate(check: Check) -> str:
    """An assertion's outcome in words. In a loop, the count tells one failure from another."""
    after = f" after it had held {check.times} time{'s' * (check.times > 1)}" if check.times else ""
    return "held" if check.outcome == "pass" else f"failed{after}"


def _rule(check: Check) -> str:
    if check.kind == "assertion":
        return check.expected or "no constant"
    low, high = ("none" if edge is None else f"{edge:.10g}" for edge in check.region)
    return f"{check.kind} in ({low}, {high})"


def _key(study: Study) -> str | None:
    return study.evidence.key if study.evidence else None


def _described(study: Study) -> str:
    evidence = study.evidence
    return f"{evidence.name} ({evidence.key[:12]})" if evidence else "undeclared evidence"
