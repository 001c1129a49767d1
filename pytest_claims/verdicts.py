"""From a claim's checks to its verdict, and from several verdicts to their counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from msgspec.structs import replace

from pytest_claims.formatting import measured
from pytest_claims.record import Check, Verdict


@dataclass(frozen=True)
class Limit:
    """Why some evidence can show an effect and cannot refute one, and which evidence could."""

    reason: str
    settle: str


@dataclass(frozen=True)
class Judgement:
    """A verdict with its reason, the checks as they are reported, and what would settle it."""

    verdict: Verdict
    checks: list[Check]
    reason: str | None = None
    settle: str = ""


def judge(checks: Sequence[Check], *, own_data: bool, limit: Limit | None = None) -> Judgement:
    """Apply the table of verdicts in docs/reports.md. `own_data` says that it is the source's."""
    checks = list(checks)
    if unmet := [c for c in checks if c.kind == "precondition" and c.outcome != "pass"]:
        # Without its precondition an effect is no evidence either way, whatever its value.
        voided = [replace(c, outcome="inconclusive") if c.kind == "effect" else c for c in checks]
        settle = _settled_by(unmet) or "Data on which the precondition holds."
        return Judgement("inconclusive", voided, f"precondition not shown: {listed(unmet)}", settle)

    effects = [c for c in checks if c.kind in ("effect", "assertion")]
    figures = [c for c in checks if c.kind == "figure" and c.decides]
    refuted, missed = ([c for c in some if c.refuted] for some in (effects, figures))
    # An assertion may only guard the data's shape, so it takes an effect to show that one is there.
    is_shown = any(c.kind == "effect" for c in effects) and all(
        c.outcome == "pass" for c in effects
    )

    if missed and is_shown and not own_data:
        return Judgement(
            "differs", checks, f"the effect is there, at another size: {listed(missed)}"
        )
    if refuted or missed:
        against = listed([*refuted, *missed])
        if limit:
            spared = [replace(c, outcome="inconclusive") if c in refuted else c for c in checks]
            reason = f"the data points the other way, but {limit.reason}: {against}"
            return Judgement("inconclusive", spared, reason, limit.settle)
        if refuted or own_data:
            return Judgement("fail", checks, f"refuted: {against}")
        reason = f"the effect is not shown, and the printed size is excluded: {against}"
        return Judgement("fail", checks, reason)
    if undecided := [c for c in (*effects, *figures) if c.outcome in ("inconclusive", "undefined")]:
        reason = f"cannot tell: {listed(undecided)}"
        if limit and any(map(_leans_against, undecided)):  # more of the same could not settle it
            return Judgement("inconclusive", checks, reason, limit.settle)
        return Judgement("inconclusive", checks, reason, _settled_by(undecided))
    if not effects and not figures:
        reason = "no effect is checked, and no printed number can be compared"
        return Judgement("inconclusive", checks, reason, "A check of the effect itself.")
    return Judgement("pass", checks)


def shared(verdicts: Iterable[Verdict]) -> Verdict | None:
    """The verdict of all subjects, or None if they disagree."""
    distinct = set(verdicts)
    return distinct.pop() if len(distinct) == 1 else None


def counts(verdicts: Iterable[Verdict]) -> str:
    """Such as "7 pass, 2 inconclusive"."""
    tally = Counter(verdicts)
    return ", ".join(f"{tally[v]} {v}" for v in get_args(Verdict) if tally[v])


def listed(checks: Sequence[Check]) -> str:
    """Each check with what was measured and expected, and why it is undecided if it is."""

    def described(check: Check) -> str:
        if check.kind == "assertion":
            return check.name
        why = f": {check.reason}" if check.reason else ""
        return f"{check.name} ({measured(check)}, expected {check.expected}{why})"

    return "; ".join(map(described, checks))


def _leans_against(check: Check) -> bool:
    """Whether the value lies outside the accepted region."""
    value, (floor, ceiling) = check.value, check.region
    if value is None:
        return False
    return (floor is not None and value <= floor) or (ceiling is not None and value >= ceiling)


def _settled_by(checks: Sequence[Check]) -> str:
    """Where the checks need different things, each is named."""
    needs = {check.name: check.settle for check in checks if check.settle}
    if len(set(needs.values())) <= 1:
        return next(iter(needs.values()), "")
    return " ".join(f'For "{name}": {need}' for name, need in needs.items())
