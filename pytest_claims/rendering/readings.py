"""A check over all subjects of a claim, and which checks speak for the claim in a summary."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_claims.formatting import digits_for, measured, number
from pytest_claims.record import Check, Claim

_MOST_LEADING = 2


@dataclass(frozen=True)
class Reading:
    """One check, with the result that it belongs to on each subject.

    A summary quotes the middle subject with that subject's own interval. A range over subjects
    would let one wild value speak for all, and dropping undecided ones would flatter the claim.
    `among` says which subjects these are, if they are not all that ran.
    """

    entries: list[tuple[Claim, Check]]
    among: str = ""

    @cached_property
    def _usable(self) -> list[tuple[Claim, Check]]:
        """In rising order, those that were judged and that no unmet precondition voids."""
        valued = [(r, check) for r, check in self.entries if check.value is not None]
        sound = [
            (r, check) for r, check in valued if check.outcome != "undefined" and not _unmet(r)
        ]
        return sorted(sound or valued, key=lambda entry: entry[1].value or 0.0)

    @property
    def middle(self) -> tuple[Claim, Check]:
        """The subject with the median value, or the lower of two."""
        usable = self._usable or self.entries
        return usable[(len(usable) - 1) // 2]

    @property
    def check(self) -> Check:
        return self.middle[1]

    @property
    def is_incomparable(self) -> bool:
        return self.check.outcome == "incomparable"

    @property
    def ours(self) -> str:
        return measured(self.check)

    @property
    def whose(self) -> str:
        """Which subject `ours` is from, such as "middle of 6 subjects"."""
        n_all, n_usable = len(self.entries), len(self._usable)
        if self.among and self.middle[0].subject:
            place = f", middle of the {n_all} {self.among}" if n_all > 1 else ""
            return self.middle[0].subject + place
        if n_all == 1 or not n_usable:
            return ""
        if n_usable < n_all:
            some = f"middle of the {n_usable}" if n_usable > 1 else "the only one"
            return f"{some} of {n_all} subjects with a usable value"
        return f"middle of {n_all} subjects"

    @property
    def tolerance(self) -> str:
        """Such as " (we allow ± 3 pp)", which says that the source did not print it."""
        allowed = _allowed(self.check)
        return f" (we allow ± {allowed})" if allowed else ""

    @property
    def outcomes(self) -> str:
        """Such as "smaller", or "4 consistent, 2 smaller"."""
        tally = Counter(_in_words(check) for _, check in self.entries)
        if self.is_incomparable or len(tally) == 1:
            return outcome_of(self.check)
        counts = ", ".join(f"{n} {outcome}" for outcome, n in tally.most_common())
        return counts + _uncounted(self.check)

    @property
    def has_missed(self) -> bool:
        return any(check.outcome in ("fail", "larger", "smaller") for _, check in self.entries)

    @property
    def is_undecided(self) -> bool:
        return any(check.outcome in ("inconclusive", "undefined") for _, check in self.entries)

    @property
    def text(self) -> str:
        """All of the above on one line."""
        check = self.check
        value = number(check.value, check.unit, digits_for(check))
        if check.kind == "assertion":
            said = f"{'held' if check.outcome == 'pass' else 'not true'}: {check.name}"
        elif check.kind != "figure":
            said = f"{check.name}: {self.ours}, needs to be {check.expected}"
        elif self.outcomes == "consistent" and value == check.expected:
            said = f"{check.name}: {self.ours}, as printed"
        else:
            whose = f", {self.whose}" if self.whose else ""
            both = f"ours {self.ours}{whose}; the source's {check.expected}{self.tolerance}"
            return f"{check.name}: {both}: {self.outcomes}"
        return f"{said} ({self.whose})" if self.whose else said


def every(results: Iterable[Claim]) -> list[Reading]:
    """Each check in the order in which it was made, but preconditions last."""
    groups = defaultdict(list)
    for result in results:
        for check in result.checks:
            key = check.kind, check.name, check.unit, check.outcome == "incomparable"
            groups[key].append((result, check))
    return sorted(
        map(Reading, groups.values()), key=lambda r: r.entries[0][1].kind == "precondition"
    )


def leading(readings: Sequence[Reading]) -> list[Reading]:
    """Printed numbers that can be compared. Failing those, effects and one number that cannot.

    An effect or assertion that was refuted always stands first.
    """
    refuted = [r for r in readings if r.check.kind in ("effect", "assertion") and r.has_missed][:1]
    figures = [r for r in readings if r.check.kind == "figure"]
    if comparable := [r for r in figures if not r.is_incomparable]:
        shown = sorted(range(len(comparable)), key=lambda i: not comparable[i].has_missed)
        return refuted + [comparable[i] for i in sorted(shown[:_MOST_LEADING])]
    effects = [r for r in readings if r.check.kind == "effect"]
    assertions = [r for r in readings if r.check.kind == "assertion" and not refuted]
    others = [r for r in effects or assertions if r not in refuted]
    return (refuted + others)[:_MOST_LEADING] + figures[:1]


def deciding(results: Sequence[Claim]) -> Reading | None:
    """The check that made most subjects fail, or else differ, on those subjects alone."""
    for verdict, among in (("fail", "that fail"), ("differs", "that differ")):
        groups = defaultdict(list)
        for result in results:
            refuted = [c for c in result.checks if c.refuted and c.kind != "precondition"]
            if result.verdict == verdict and refuted:
                check = min(refuted, key=lambda c: c.kind == "figure")
                groups[check.kind, check.name].append((result, check))
        if groups:
            return Reading(max(groups.values(), key=len), among)
    return None


def kind_of(check: Check) -> str:
    """A check's kind for readers, who take a "figure" for a picture."""
    return "printed number" if check.kind == "figure" else check.kind


def outcome_of(check: Check) -> str:
    """A check's outcome, with the reason if it cannot be compared."""
    if check.outcome == "incomparable":
        return f"not comparable ({check.reason})" if check.reason else "not comparable"
    return _in_words(check) + _uncounted(check)


def is_from_earlier_rules(check: Check) -> bool:
    """Whether this is a printed number of format 1, which was compared and did not count."""
    return not check.decides and check.outcome != "incomparable"


def _allowed(check: Check) -> str:
    """A tolerance, such as "3 pp" or "25% of it". It is empty where none applies."""
    floor, ceiling = check.region
    if not check.printed or not check.decides or floor is None or ceiling is None:
        return ""
    below, above = check.printed[0] - floor, ceiling - check.printed[1]
    if not math.isclose(below, above, abs_tol=1e-12):
        largest = max(map(abs, check.printed))
        return f"{number(max(below, above) / largest, '%')} of it"
    return number(above, "pp" if check.unit == "%" else check.unit) if above else ""


def _in_words(check: Check) -> str:
    """The outcome, which says so if our value misses and only its interval reaches the number."""
    value, (floor, ceiling) = check.value, check.region
    if check.outcome != "consistent" or value is None or floor is None or ceiling is None:
        return check.outcome
    nearest = min(max(value, floor), ceiling)
    return "consistent" if math.isclose(value, nearest) else "consistent only by its interval"


def _uncounted(check: Check) -> str:
    return " (did not count)" if is_from_earlier_rules(check) else ""


def _unmet(result: Claim) -> bool:
    return any(c.kind == "precondition" and c.outcome != "pass" for c in result.checks)
