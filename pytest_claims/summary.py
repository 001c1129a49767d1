"""The sentences that every rendering shares."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from pytest_claims import verdicts
from pytest_claims.formatting import span
from pytest_claims.record import Check, Claim, Report, Study, Verdict

_EFFECT = {"pass": "holds", "fail": "refuted", "inconclusive": "not settled"}
_MOST_FIGURES = 3


@dataclass(frozen=True)
class Finding:
    """One claim over all of its subjects."""

    results: list[Claim]

    @property
    def first(self) -> Claim:
        return self.results[0]

    @property
    def verdict(self) -> Verdict:
        return verdicts.overall(result.verdict for result in self.results)

    @property
    def counts(self) -> str:
        return verdicts.counts(result.verdict for result in self.results)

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
    if report.run.partial:
        yield "Partial run: claims that were not selected or not reached are not listed."
    if report.judged_nothing:
        yield "This run judged nothing."
    if vanished := report.run.vanished:
        names = ", ".join(f"{id}[{subject}]" if subject else id for id, subject in vanished)
        yield f"In the baseline but gone from this run: {names}."
    changed = sum(bool(claim.changes) for claim in report.claims)
    known = sum(claim.known for claim in report.claims)
    if report.run.baseline or changed or known:
        name = report.run.baseline or "for some of the claims"
        yield f"Baseline {name}: {changed} changed, {known} known to fail."


def _against(same: list[Check]) -> str:
    unit = same[0].unit
    values = [check.value for check in same if check.value is not None]
    ours = span(min(values), max(values), unit) if values else "undefined"
    edges = [edge for check in same for edge in check.printed or ()]
    return f"{same[0].name} {ours} against {span(min(edges), max(edges), unit)}"
