"""A report's results gathered by claim, each claim with its controls and its extension."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pytest_claims.record import Claim, Kind, Report
from pytest_claims.rendering import readings, summary, tables
from pytest_claims.rendering.readings import Reading
from pytest_claims.rendering.tables import Joined, natural_order
from pytest_claims.shuffles import is_exposed, n_passes

MIXED = "mixed"
MILD_GRADES = ("erratum", "wording")
LABELS = ("pass", "differs", "fail", *MILD_GRADES, MIXED, "inconclusive", "not-run", "error")

_LONGEST_REASON = 300


@dataclass(eq=False)
class Finding:
    """One claim over all of its subjects. Its results in other models are a finding of their own.

    `unasked` holds the extensions that were not asked for, of which only the command is shown.
    """

    results: list[Claim]
    unasked: list[Claim] = field(default_factory=list)
    controls: list["Finding"] = field(default_factory=list)
    extension: "Finding | None" = None
    parent: "Finding | None" = field(default=None, repr=False)
    extends: "Finding | None" = field(default=None, repr=False)

    @property
    def first(self) -> Claim:
        return self.results[0]

    @property
    def kind(self) -> Kind:
        return self.first.kind

    @property
    def name(self) -> str:
        return self.first.id + (" (extension)" if self.first.extension else "")

    @cached_property
    def tally(self) -> dict[str, int]:
        """How many subjects have each label."""
        return tally_of(map(label_of, self.results))

    @property
    def label(self) -> str:
        """The label that all subjects share, or `MIXED`, for which there is no badge."""
        return next(iter(self.tally)) if len(self.tally) == 1 else MIXED

    @property
    def standing(self) -> str:
        """Such as "pass", or "7 pass, 2 inconclusive" if the subjects disagree."""
        return counts(self.tally) if self.label == MIXED else self.label

    @property
    def has_run(self) -> bool:
        return self.label != "not-run"

    @property
    def is_open(self) -> bool:
        """Whether all subjects that ran are inconclusive."""
        return self.tally.keys() - {"not-run"} == {"inconclusive"}

    @cached_property
    def scope(self) -> str:
        """The evidence behind the verdict, such as "in 500 tosses"."""
        ran = [result for result in self.results if result.verdict != "not-run"]
        return "; ".join(dict.fromkeys(r.scope for r in ran if r.scope))

    @property
    def scoped(self) -> str:
        """The verdict as it may be quoted: with its scope and its caveat."""
        return ", ".join(filter(None, [self.standing, self.scope, self.caveat]))

    @property
    def subjects(self) -> str:
        return ", ".join(result.subject for result in self.results if result.subject)

    @property
    def rivals(self) -> list["Finding"]:
        return [control for control in self.controls if control.first.rival]

    @property
    def caveat(self) -> str:
        """What stands beside a claim that held if a control of it failed."""
        own = (c for c in self.controls if c.first.extension == self.first.extension)
        failed = [control for control in own if "fail" in control.tally]
        if not failed or not self.tally.keys() & {"pass", "differs"}:
            return ""
        rivals = [control for control in failed if control.first.rival]
        names = "; ".join(map(_where_it_fails, rivals or failed))
        return f"but {'a dull rival does as well' if rivals else 'a control fails'}: {names}"

    @cached_property
    def changes(self) -> list[str]:
        """What moved since the baseline."""
        return _by_subject(self.results, ((r, c) for r in self.results for c in r.changes))

    @property
    def is_known(self) -> bool:
        """Whether the baseline records all of its failures."""
        failed = [result for result in self.results if result.verdict == "fail"]
        return bool(failed) and all(result.known for result in failed)

    @property
    def is_exposed(self) -> bool:
        return any(is_exposed(result.shuffles) for result in self.results)

    @property
    def shuffles(self) -> str:
        """How it fared on shuffled evidence, if it was tried on any."""
        tried = [v for r in self.results if r.verdict != "not-run" for v in r.shuffles]
        if not tried:
            return ""
        exposed = ", which is more than luck allows" if self.is_exposed else ""
        return f"Passed on {n_passes(tried)} of {len(tried)} shuffles{exposed}."

    @cached_property
    def readings(self) -> list[Reading]:
        return readings.every(self.results)

    @cached_property
    def lead(self) -> list[Reading]:
        return readings.leading(self.readings)

    @cached_property
    def deciding(self) -> Reading | None:
        return readings.deciding(self.results)

    @property
    def gist(self) -> str:
        """One line on what decided it: an error, the check that missed, or the leading checks."""
        if "error" in self.tally or self.deciding:
            missed = self.deciding.text if self.deciding else ""
            return " · ".join(filter(None, [self.reason("error"), missed]))
        if "pass" in self.tally:
            return " · ".join(reading.text for reading in self.lead)
        return self.reason(min(self.results, key=lambda r: r.verdict == "not-run").verdict)

    @property
    def against_rival(self) -> str:
        """The number of a control: that of the check that missed, or else of its first effect."""
        effects = [r for r in self.readings if r.check.kind == "effect"]
        unmet = [
            r for r in self.readings if r.check.kind == "precondition" and r.check.outcome != "pass"
        ]
        if self.deciding or "error" in self.tally or not effects or (unmet and self.is_open):
            return self.gist
        open_ones = [r for r in effects if r.check.outcome != "pass"]
        return (open_ones or effects)[0].text

    @property
    def unexplained(self) -> list[str]:
        """Why subjects did not pass, where the numbers of `lead` do not show it."""
        deciding, lines = self.deciding, []
        if deciding and not any(
            r.check.name == deciding.check.name and r.check.refuted for r in self.lead
        ):
            lines.append(deciding.text)
        undecided = [r for r in self.readings if r.is_undecided]
        # The outcomes of a printed number that leads are counted beside it.
        is_shown = undecided and all(r in self.lead and r.check.kind == "figure" for r in undecided)
        lines.append(self.reason("error"))
        if self.is_open or not is_shown:
            lines.append(self.reason("inconclusive"))
        lines.append(self.reason("not-run"))
        return list(filter(None, lines))

    def reason(self, verdict: str) -> str:
        """Why the first subject with this verdict has it, cut short if that is long."""
        said = ((r, r.reason or "") for r in self.results if r.verdict == verdict)
        reasons = _by_subject(self.results, said)
        return textwrap.shorten(reasons[0], _LONGEST_REASON, placeholder=" …") if reasons else ""

    @cached_property
    def settle(self) -> list[str]:
        """What would settle the subjects that are inconclusive."""
        still_open = (result for result in self.results if result.verdict == "inconclusive")
        return _by_subject(self.results, ((result, result.settle) for result in still_open))

    @cached_property
    def remarks(self) -> list[str]:
        """The reasons for its verdicts, its notes, and what changed."""
        ran = [result for result in self.results if result.verdict != "not-run"]
        remarks = _by_subject(self.results, ((r, r.reason or "") for r in self.results))
        remarks += _by_subject(ran, ((r, note) for r in self.results for note in r.notes))
        remarks += [f"changed since the baseline: {change}" for change in self.changes]
        cut_short = ((r, summary.unreached(r)) for r in self.results if r.unreached)
        remarks += _by_subject(self.results, cut_short)
        if self.first.no_null and not self.first.shuffles:
            remarks.append(f"No shuffle applies: {self.first.no_null}")
        return remarks

    @cached_property
    def tables(self) -> list[Joined]:
        return tables.joined(self.results)


def gather(report: Report) -> list[Finding]:
    """By study: headlines, other claims, controls, audits. An extension follows its claim."""
    by_id = defaultdict(list)
    for claim in sorted(report.claims, key=lambda claim: natural_order(claim.subject or "")):
        by_id[claim.id].append(claim)
    found = [f for same in sorted(by_id.values(), key=_place) for f in _split(same)]

    index = {(finding.first.id, finding.first.extension): finding for finding in found}
    for control in found:
        target, extension = control.first.control_of, control.first.extension
        control.parent = index.get((target, extension))
        # A control's extension is reached through the control, unless its claim has one too.
        if control.parent is None and not control.extends:
            control.parent = index.get((target, not extension))
        if control.parent:
            control.parent.controls.append(control)
    return found


def label_of(result: Claim) -> str:
    """A result's verdict, or its grade if it is an audit that found only a slip."""
    if result.verdict == "fail" and result.grade and result.grade in MILD_GRADES:
        return result.grade
    return result.verdict


def tally_of(labels: Iterable[str]) -> dict[str, int]:
    tally = Counter(labels)
    return {label: tally[label] for label in LABELS if tally[label]}


def counts(tally: dict[str, int]) -> str:
    """Such as "7 pass, 2 inconclusive"."""
    return ", ".join(
        f"{n} {'errata' if label == 'erratum' and n > 1 else label}" for label, n in tally.items()
    )


def _where_it_fails(control: Finding) -> str:
    """Its rival or else its id, and for how many subjects if that is not all that ran."""
    name, n_failed = control.first.rival or control.first.id, control.tally["fail"]
    n_ran = len(control.results) - control.tally.get("not-run", 0)
    return name if n_failed == n_ran else f"{name}, for {n_failed} of {n_ran} subjects"


def _place(same: list[Claim]) -> tuple[Any, ...]:
    claim = same[0]
    is_headline = any(result.headline for result in same)
    kind = claim.audit, not is_headline, bool(claim.control_of)
    return claim.study, *kind, claim.file, natural_order(claim.id)


def _split(same: list[Claim]) -> Iterator[Finding]:
    """The results of one id as its own finding and its extension, where it has either."""
    own = [result for result in same if not result.extension]
    extended = [result for result in same if result.extension and result.asked]
    found = [Finding(results) for results in (own, extended) if results]
    if found:
        found[0].unasked = [result for result in same if result.extension and not result.asked]
    if own and extended:
        found[0].extension, found[1].extends = found[1], found[0]
    yield from found


def _by_subject(everyone: list[Claim], said: Iterable[tuple[Claim, str]]) -> list[str]:
    """Each sentence once, after the subjects that it is about unless that is all of them."""
    subjects = defaultdict[str, dict[str, None]](dict)
    for result, sentence in said:
        if sentence:
            subjects[sentence][result.subject or ""] = None
    all_subjects = {result.subject or "" for result in everyone}
    return [
        sentence if some.keys() >= all_subjects else f"{', '.join(some)}: {sentence}"
        for sentence, some in subjects.items()
    ]
