"""The sentences that every rendering shares."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pytest_claims import falsify, verdicts
from pytest_claims.expect import SUBJECT
from pytest_claims.formatting import span
from pytest_claims.record import Cell, Check, Claim, Report, Study, Unit, Verdict

LEGEND = (
    "An effect asks whether the phenomenon is there, and is judged by its 90% interval. A figure "
    "asks whether the printed number is right, and decides a verdict only on the source's own "
    "data, model and protocol."
)
AUDIT = "These check the sources against their own published numbers. They replicate nothing."

_EFFECT = {"pass": "holds", "fail": "refuted", "inconclusive": "not settled"}
_MOST_FIGURES = 3


@dataclass(frozen=True)
class Joined:
    """The subjects' tables of one title, as one. Any subject is the first column."""

    title: str
    columns: list[tuple[str, Unit]]
    rows: list[list[Cell]]


@dataclass(frozen=True)
class Finding:
    """One claim over all of its subjects."""

    results: list[Claim]

    @property
    def first(self) -> Claim:
        return self.results[0]

    @property
    def verdict(self) -> Verdict:
        return verdicts.shared(result.verdict for result in self.results) or self.first.verdict

    @property
    def counts(self) -> str:
        return verdicts.counts(result.verdict for result in self.results)

    @property
    def is_news(self) -> bool:
        """Whether it holds something that the baseline does not."""
        return any(
            r.changes or r.verdict == "error" or (r.verdict == "fail" and not r.known)
            for r in self.results
        )

    @property
    def remarks(self) -> list[str]:
        """Notes that all subjects share, and then each one's own, with its reason and changes."""
        ran = [result.notes for result in self.results if result.verdict != "not-run"] or [[]]
        common = [note for note in ran[0] if all(note in notes for notes in ran)]
        remarks = list(common)
        for result in self.results:
            own = [result.reason or "", *(note for note in result.notes if note not in common)]
            own += [f"changed since the baseline: {change}" for change in result.changes]
            remarks += [f"{result.subject}: {r}" if result.subject else r for r in own if r]
        if self.first.no_null and not self.first.shuffles:
            remarks.append(f"No shuffle applies: {self.first.no_null}")
        return remarks

    @property
    def tables(self) -> list[Joined]:
        titles = dict.fromkeys(table.title for result in self.results for table in result.tables)
        return [joined for joined in map(self._joined, titles) if joined.rows]

    def _joined(self, title: str) -> Joined:
        parts = [(r.subject, t) for r in self.results for t in r.tables if t.title == title]
        columns = list(dict.fromkeys(column for _, t in parts for column in t.units.items()))
        rows: list[list[Cell]] = [
            [subject, *(row.get(k) if table.units.get(k) == unit else None for k, unit in columns)]
            for subject, table in parts
            for row in table.rows
        ]
        if any(subject for subject, _ in parts):
            return Joined(title, [(SUBJECT, ""), *columns], rows)
        return Joined(title, columns, [row[1:] for row in rows])

    @property
    def gist(self) -> str:
        """Effect and figures together, so that a pass never overstates."""
        checks = [check for result in self.results for check in result.checks]
        if self.verdict == "error" or not checks:
            return next(r.reason or "" for r in self.results if r.verdict == self.verdict)
        parts = []
        if effects := {check.outcome for check in checks if check.kind == "effect"}:
            worst = next(o for o in ("fail", "inconclusive", "pass") if o in effects)
            parts.append(f"effect {_EFFECT[worst]}")
        figures = defaultdict(list)
        for check in checks:
            if check.kind == "figure":
                figures[check.name].append(check)
        shown = list(figures.values())
        if len(shown) > _MOST_FIGURES:  # then the ones that disagree say most
            shown = [same for same in shown if any(c.outcome != "consistent" for c in same)]
        parts += map(_against, shown[:_MOST_FIGURES])
        if n_more := len(shown[_MOST_FIGURES:]):
            parts.append(f"{n_more} more figure(s) differ")
        if n_agreeing := len(figures) - len(shown):
            parts.append(f"{n_agreeing} figure(s) agree")
        aside = figures and not any(c.decides for same in figures.values() for c in same)
        return "; ".join(parts) + (" (figures do not decide here)" if aside else "")


def findings(report: Report, study: Study, *, audit: bool) -> list[Finding]:
    by_id = defaultdict(list)
    for claim in report.claims:
        if claim.study == study.id and claim.audit == audit:
            by_id[claim.id].append(claim)
    return sorted(map(Finding, by_id.values()), key=lambda f: (not f.first.headline, f.first.file))


def title(study: Study) -> str:
    evidence = study.evidence
    return f"{study.id}: {evidence.label or evidence.name}" if evidence else study.id


def alerts(report: Report) -> Iterator[str]:
    """What a reader must know of the run as a whole."""
    if report.run.falsify:
        yield from _falsification(report.claims)
    if report.run.partial:
        yield "Partial run: claims that were not selected or not reached are not listed."
    if report.judged_nothing:
        yield "This run judged nothing."
    if vanished := report.run.vanished:
        yield f"In the baseline but gone from this run: {', '.join(map(name_of, vanished))}."
    changed = sum(bool(claim.changes) for claim in report.claims)
    known = sum(claim.known for claim in report.claims)
    if report.run.baseline or changed or known:
        name = report.run.baseline or "for some of the claims"
        yield f"Baseline {name}: {changed} changed, {known} known to fail."


def name_of(key: tuple[str, str]) -> str:
    claim_id, subject = key
    return f"{claim_id}[{subject}]" if subject else claim_id


def facts(study: Study) -> dict[str, str]:
    known = {"Source": study.citation, "The source's data": study.own_data}
    if study.evidence:
        known |= {"Evidence": study.evidence.description, "Reach": study.evidence.limits}
    return {name: fact for name, fact in known.items() if fact}


def provenance(report: Report) -> Iterator[Joined]:
    run = report.run
    known = {"started": run.started, "seconds": str(run.seconds), "commit": run.commit or "unknown"}
    rows: list[list[Cell]] = [list(item) for item in (known | run.provenance).items()]
    yield Joined("The run", [("Item", ""), ("Value", "")], rows)
    if run.stages:
        yield Joined(
            "Its stages",
            [(name, "") for name in ("Stage", "Seconds", "Computed", "From the cache")],
            [
                [name, s.seconds, float(s.computed), float(s.cached)]
                for name, s in run.stages.items()
            ],
        )


def _falsification(claims: list[Claim]) -> Iterator[str]:
    def tallies(some: Iterable[Claim]) -> str:
        return ", ".join(
            f"{name_of(c.key)} ({c.shuffles.count('pass')} of {len(c.shuffles)} shuffles)"
            for c in some
        )

    ran = [claim for claim in claims if claim.verdict != "not-run"]
    exposed = [claim for claim in ran if falsify.is_exposed(claim.shuffles)]
    lucky = [claim for claim in ran if claim.verdict == "pass" and claim not in exposed]
    yield (
        f"Shuffled evidence, on which nothing should pass. Of {len(ran)} results, {len(exposed)} "
        "keep passing."
    )
    if exposed:
        yield f"Exposed: {tallies(exposed)}."
    if lucky:
        yield f"Passed no more often than luck allows: {tallies(lucky)}."
    aside = {c.id: c.reason for c in claims if c.asked and c.id not in {r.id for r in ran}}
    for claim_id, reason in aside.items():
        yield f"Not tried, {claim_id}: {reason}"


def _against(same: list[Check]) -> str:
    unit = same[0].unit
    values = [check.value for check in same if check.value is not None]
    ours = span(min(values), max(values), unit) if values else "undefined"
    edges = [edge for check in same for edge in check.printed or ()]
    return f"{same[0].name} {ours} against {span(min(edges), max(edges), unit)}"
