"""The answer to "did it hold?" with which every rendering opens: counts, headlines, setbacks."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass

from pytest_claims.record import Report
from pytest_claims.rendering import findings
from pytest_claims.rendering.findings import Finding

MOST_SETBACKS = 8
NO_RIVAL = "No control against a rival was in this run."

_MOST_STAND_INS = 5
_KINDS = ("claim", "control", "audit")


@dataclass(frozen=True)
class Overview:
    """A report's findings, as the renderings need them.

    `tested` and `audits` are by study. `headlines` are the claims marked so, or else the first few.
    `setbacks` did not hold, and the most important is first.
    """

    findings: list[Finding]
    tested: dict[str, list[Finding]]
    audits: dict[str, list[Finding]]
    headlines: list[Finding]
    setbacks: list[Finding]
    is_shuffled: bool

    @classmethod
    def of(cls, report: Report) -> "Overview":
        found = findings.gather(report)
        tested, audits = (defaultdict[str, list[Finding]](list) for _ in range(2))
        for finding in found:
            (audits if finding.kind == "audit" else tested)[finding.first.study].append(finding)
        if report.run.falsify:
            setbacks = [f for f in found if "error" in f.tally or f.is_exposed]
        else:
            setbacks = [
                f for f in found if f.changes or f.tally.keys() & {"error", "fail", "differs"}
            ]
        setbacks.sort(key=_importance)
        return cls(found, tested, audits, _headlines(found), setbacks, report.run.falsify)

    @property
    def heading(self) -> str:
        """What to call `headlines`."""
        if any(finding.first.headline for finding in self.headlines):
            return "Headline claims"
        has_more = len(_candidates(self.findings)) > len(self.headlines)
        return "The first five claims" if has_more else "Claims"

    @property
    def setbacks_heading(self) -> str:
        """What to call `setbacks`, among which is a claim that passes if it has changed."""
        if self.is_shuffled:
            return "What keeps passing or broke"
        has_changes = any(finding.changes for finding in self.setbacks)
        return "What changed or did not hold" if has_changes else "What did not hold"

    def tallies(self) -> Iterator[tuple[str, str]]:
        """Claims, controls and audits apart, such as ("3 claims", "2 pass, 1 mixed")."""
        for kind in _KINDS:
            if labels := [finding.label for finding in self.findings if finding.kind == kind]:
                name = f"{len(labels)} {kind}{'s' * (len(labels) > 1)}"
                yield name, findings.counts(findings.tally_of(labels))


def role(finding: Finding) -> str:
    """What a finding is if it is not simply a claim, such as "control against word counts"."""
    first = finding.first
    if first.audit:
        has_found = any(result.verdict == "fail" for result in finding.results)
        return f"audit: {first.grade}" if first.grade and has_found else "audit"
    parts = ["headline"] * (first.headline and not first.extension)
    if first.control_of:
        parts.append(f"control against {first.rival}" if first.rival else "control")
    if first.extension:
        parts.append("extension, in a model that the source never used")
    return "; ".join(parts)


def other_controls(finding: Finding) -> str:
    """The counts of the controls that have no rival, and so no line in a headline's row."""
    labels = (control.label for control in finding.controls if not control.first.rival)
    return findings.counts(findings.tally_of(labels))


def lacks_rival(finding: Finding) -> bool:
    """Whether this has a row among the headlines, and no control to show in it."""
    is_beside_its_claim = finding.extends is not None and finding.extends.has_run
    return finding.first.headline and not finding.rivals and not is_beside_its_claim


def _candidates(found: list[Finding]) -> list[Finding]:
    """One finding for each id that is no audit: its extension, if nothing else of it ran."""
    return [
        f.extension if f.extension and f.extension.has_run and not f.has_run else f
        for f in found
        if f.kind != "audit" and not f.extends
    ]


def _headlines(found: list[Finding]) -> list[Finding]:
    candidates = _candidates(found)
    if marked := [finding for finding in candidates if finding.first.headline]:
        return marked
    return sorted(candidates, key=lambda f: bool(f.first.control_of))[:_MOST_STAND_INS]


def _importance(finding: Finding) -> tuple[bool, bool, bool, int, bool, bool, float]:
    """Errors and changes, then headlines, their rivals, audits, other claims and other controls.

    In each, fail comes before differs. A change in a claim that holds is the last of the changes.
    """
    first, tally = finding.first, finding.tally
    is_of_headline = first.headline or bool(finding.parent and finding.parent.first.headline)
    rank = {
        "claim": 0 if first.headline else 3,
        "control": 1 if is_of_headline and first.rival and not first.extension else 4,
        "audit": 2,
    }[finding.kind]
    share = (tally.get("fail") or tally.get("differs", 0)) / len(finding.results)
    urgency = "error" not in tally, not finding.changes, not share
    return *urgency, rank, "fail" not in tally, not is_of_headline, -share


def details(finding: Finding, in_full: Container[Finding] = ()) -> Iterator[str]:
    """A headline's row as lines of text. It repeats no number of a finding that is `in_full`."""
    yield from (reading.text for reading in finding.lead)
    yield from finding.unexplained
    yield from (f"To settle it: {need}" for need in finding.settle[:1])
    yield from (f"Changed since the baseline: {change}" for change in finding.changes[:1])
    for rival in finding.rivals:
        standing = rival.standing if rival.scope == finding.scope else rival.scoped
        number = "" if rival in in_full else f"; {rival.against_rival}"
        yield f"Control against {rival.first.rival}: {standing}{number}"
    if lacks_rival(finding):
        yield NO_RIVAL
    if others := other_controls(finding):
        yield f"Other controls: {others}"
    if (extension := finding.extension) and extension not in in_full:
        yield f"Extension to {extension.subjects or 'another model'}: {extension.scoped}"
