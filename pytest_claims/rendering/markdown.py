"""report.md, and the pieces that other Markdown is made of."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from pytest_claims.formatting import cell, measured
from pytest_claims.record import Claim, Report, Study
from pytest_claims.rendering import summary

_MOST_ROWS_UNFOLDED = 24


def render(report: Report) -> str:
    blocks = ["# Claims report", summary.LEGEND, *map(literal, summary.alerts(report))]
    audits, details = [], []
    for study in report.studies:
        audits += summary.findings(report, study, audit=True)
        if found := summary.findings(report, study, audit=False):
            blocks += [*_introduction(study), _overview(found)]
            details += found
    if audits:
        blocks += ["## Audit", summary.AUDIT, _overview(audits)]
    blocks.append("## Claims in detail")
    for finding in [*details, *audits]:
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


def _introduction(study: Study) -> Iterator[str]:
    yield f"## {literal(summary.title(study))}"
    yield bullets(f"{name}: {fact}" for name, fact in summary.facts(study).items())


def _overview(found: list[summary.Finding]) -> str:
    rows = [(f.first.id, f.verdict, f.counts, f.gist) for f in found]
    return table(("Claim", "Verdict", "Subjects", "Measured"), rows)


def _detail(finding: summary.Finding) -> Iterator[str]:
    claim, results = finding.first, finding.results
    yield f"### {literal(claim.id)}: {finding.verdict}"
    yield "> " + literal(claim.statement + (f" ({claim.source})" if claim.source else ""))
    header = ("Subject", "Verdict", "Check", "Measured", "Expected", "Outcome")
    yield table(header, [row for result in results for row in _rows(result)])
    yield bullets(finding.remarks)
    for result in results:
        if result.counterexample:
            yield literal(f"Counterexample for {summary.name_of(result.key)}:")
            yield textwrap.indent(result.counterexample, "    ", lambda line: True)
    for joined in finding.tables:
        yield from _data_table(joined)


def _data_table(joined: summary.Joined) -> Iterator[str]:
    names, units = zip(*joined.columns, strict=True)
    body = table(names, [list(map(cell, row, units)) for row in joined.rows])
    yield f"#### {literal(joined.title)}"
    is_long = len(joined.rows) > _MOST_ROWS_UNFOLDED
    yield folded(f"{len(joined.rows)} rows", body) if is_long else body


def _rows(result: Claim) -> Iterator[Sequence[str]]:
    lead = (result.subject or "", result.verdict + (" (known)" if result.known else ""))
    if not result.checks:
        yield (*lead, "", "", "", "")
    for check in result.checks:
        outcome = check.outcome + ("" if check.decides else " (not deciding)")
        yield (*lead, f"{check.kind}: {check.name}", measured(check), check.expected, outcome)
        lead = ("", "")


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
    return re.sub(r"([\\`*_\[\]<>|&~#$])", r"\\\1", " ".join(text.split()))
