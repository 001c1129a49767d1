"""report.md, and the pieces that other Markdown is made of."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from pytest_claims.formatting import cell, measured
from pytest_claims.record import Claim, Report, Study
from pytest_claims.rendering import commands, overview, summary
from pytest_claims.rendering.findings import Finding, label_of
from pytest_claims.rendering.overview import Overview
from pytest_claims.rendering.readings import kind_of, outcome_of
from pytest_claims.rendering.tables import Joined

_MOST_ROWS_UNFOLDED = 24


def render(report: Report) -> str:
    view = Overview.of(report)
    blocks = ["# Claims report", *_opening(report, view)]
    for study in report.studies:
        if found := view.tested[study.id]:
            blocks += [
                f"## {literal(summary.title(study))}",
                bullets(f"{name}: {fact}" for name, fact in summary.facts(study).items()),
                _listing("Claim", [finding for finding in found if finding.kind == "claim"]),
                _listing("Control", [finding for finding in found if finding.kind == "control"]),
            ]
    if audits := [finding for finding in view.findings if finding.kind == "audit"]:
        blocks += ["## Audit", summary.AUDIT, _listing("Audit", audits)]
    blocks.append("## Claims in detail")
    for finding in sorted(view.findings, key=lambda finding: finding.kind == "audit"):
        blocks += _detail(finding)
    for study in report.studies:
        if study.untested:
            blocks += [f"## Not tested: {literal(study.id)}", bullets(study.untested)]
        if study.departures:
            blocks += [
                f"## Departures from the source: {literal(study.id)}",
                bullets(study.departures),
            ]
    blocks.append("## Provenance")
    for joined in summary.provenance(report):
        blocks += _data_table(joined)
    return "\n\n".join(block for block in blocks if block) + "\n"


def _opening(report: Report, view: Overview) -> Iterator[str]:
    """What the page has on its first screen."""
    yield " ".join(f"**{name}:** {counts}." for name, counts in view.tallies())
    yield from map(literal, summary.alerts(report))
    yield bullets(filter(None, (_source(study, view) for study in report.studies)))
    if view.headlines and not report.run.falsify:
        yield f"## {view.heading}"
        yield "\n".join(map(_headline, view.headlines))
    if view.setbacks:
        yield f"## {view.setbacks_heading}"
        headlines = set(view.headlines)
        rows = [_setback(f, is_headline=f in headlines) for f in view.setbacks]
        header, most = ("Verdict", "Claim", "What decided it"), overview.MOST_SETBACKS
        yield table(header, rows[:most])
        if rest := rows[most:]:
            yield folded(f"And {len(rest)} more", table(header, rest))
    words = summary.VERDICTS | summary.TERMS
    yield folded("What the words mean", bullets(f"{word}: {words[word]}" for word in words))


def _source(study: Study, view: Overview) -> str:
    """The study's source, and the limits of the evidence that it was tested on here."""
    parts = [summary.source(study).removesuffix(".")]
    if study.evidence and view.tested[study.id]:
        parts += [f"Here: {study.evidence.label or study.evidence.name}", study.evidence.limits]
    return f"{study.id}: {'. '.join(filter(None, parts))}" if any(parts) else ""


def _headline(finding: Finding) -> str:
    lead = (
        f"- **{literal(finding.scoped)}.** {literal(f'{finding.name}: {finding.first.statement}')}"
    )
    return "\n".join([lead, textwrap.indent(bullets(overview.details(finding)), "  ")]).rstrip()


def _setback(finding: Finding, *, is_headline: bool) -> Sequence[str]:
    role = "" if finding.first.extension else overview.role(finding)
    claim = finding.name + (f" ({role})" if role else "")
    why = [finding.shuffles, finding.gist]
    why += [f"(changed since the baseline: {change})" for change in finding.changes[:1]]
    return (
        finding.scoped + " (known)" * finding.is_known,
        claim if is_headline else f"{claim}: {finding.first.statement}",
        " ".join(why),
    )


def _listing(kind: str, found: list[Finding]) -> str:
    rows = [(finding.name, finding.scoped, finding.gist) for finding in found]
    return table((kind, "Verdict", "Measured"), rows) if rows else ""


def _detail(finding: Finding) -> Iterator[str]:
    claim, results = finding.first, finding.results
    yield f"### {literal(f'{finding.name}: {finding.scoped}')}"
    yield "> " + literal(claim.statement + (f" ({claim.source})" if claim.source else ""))
    if role := overview.role(finding):
        of = f" (of {claim.control_of})" if claim.control_of else ""
        yield literal(f"{role[0].upper()}{role[1:]}{of}.")
    header = ("Subject", "Verdict", "Check", "Ours", "Expected", "Outcome")
    yield table(header, [row for result in results for row in _rows(result)])
    settle = (f"To settle it: {need}" for need in finding.settle)
    yield bullets(filter(None, [finding.shuffles, *finding.remarks, *settle]))
    for result in results:
        if result.counterexample:
            yield literal(f"Counterexample for {summary.name_of(result.key)}:")
            yield _code(result.counterexample)
    for joined in finding.tables:
        yield from _data_table(joined)
    for rerun in commands.reruns(finding):
        yield literal(rerun.purpose or "To rerun it alone:")
        yield from (_code(rerun.command), literal(rerun.needs))


def _data_table(joined: Joined) -> Iterator[str]:
    names, units = zip(*joined.columns, strict=True)
    body = table(names, [list(map(cell, row, units)) for row in joined.rows])
    yield f"#### {literal(joined.title)}"
    is_long = len(joined.rows) > _MOST_ROWS_UNFOLDED
    yield folded(f"{len(joined.rows)} rows", body) if is_long else body


def _rows(result: Claim) -> Iterator[Sequence[str]]:
    lead = (result.subject or "", label_of(result) + (" (known)" if result.known else ""))
    if not result.checks:
        yield (*lead, "", "", "", "")
    for check in result.checks:
        name = f"{kind_of(check)}: {check.name}"
        yield (*lead, name, measured(check), check.expected, outcome_of(check))
        lead = ("", "")


def _code(text: str) -> str:
    return textwrap.indent(text, "    ", lambda line: True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(literal(str(c)) for c in line)} |" for line in lines)


def folded(label: str, body: str) -> str:
    return f"<details><summary>{label}</summary>\n\n{body}\n\n</details>"


def bullets(items: Iterable[str]) -> str:
    # An item that starts like a list of its own would nest.
    return "\n".join("- " + re.sub(r"^(\d*)([-+.)])", r"\1\\\2", literal(item)) for item in items)


def literal(text: str) -> str:
    """Text that reads literally, on one line."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)  # control characters, which terminals obey
    # GitHub notifies whoever follows an at sign, even an escaped one, unless a word joiner does.
    text = re.sub(r"(?<!\w)@(?=\w)", "@\u2060", text)
    return re.sub(r"([\\`*_\[\]<>|&~#$])", r"\\\1", " ".join(text.split()))
