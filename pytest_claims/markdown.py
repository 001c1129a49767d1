"""report.md, and the writing of a report's folder."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pytest_claims import summary
from pytest_claims.files import write_atomically
from pytest_claims.formatting import cell
from pytest_claims.record import Claim, Report, Study
from pytest_claims.verdicts import measured

_LEGEND = (
    "An **effect** asks whether the phenomenon is there, and is judged by its 90% interval. A "
    "**figure** asks whether the printed number is right, and decides a verdict only on the "
    "source's own data, model and protocol."
)
_MOST_ROWS_UNFOLDED = 24
_AUDIT = "These check the sources against their own published numbers. They replicate nothing."


def write_report(report: Report, folder: Path, json_name: str = "report.json") -> None:
    rendered = render(report).encode()
    write_atomically(folder / json_name, report.to_json())
    write_atomically((folder / json_name).with_suffix(".md"), rendered)


def render(report: Report) -> str:
    blocks = ["# Claims report", _LEGEND, *map(_text, summary.alerts(report))]
    audits, details = [], []
    for study in report.studies:
        audits += summary.findings(report, study, audit=True)
        if found := summary.findings(report, study, audit=False):
            blocks += [*_introduction(study), _overview(found)]
            details += found
    if audits:
        blocks += ["## Audit", _AUDIT, _overview(audits)]
    blocks.append("## Claims in detail")
    for finding in [*details, *audits]:
        blocks += _detail(finding)
    for study in report.studies:
        if study.untested:
            blocks += [f"## Not tested: {_text(study.id)}", _list(study.untested)]
    blocks += _provenance(report)
    return "\n\n".join(block for block in blocks if block) + "\n"


def _introduction(study: Study) -> Iterator[str]:
    yield f"## {_text(summary.title(study))}"
    facts = {"Source": study.citation, "The source's data": study.own_data}
    if study.evidence:
        facts |= {"Evidence": study.evidence.description, "Reach": study.evidence.limits}
    yield _list(f"{name}: {fact}" for name, fact in facts.items() if fact)


def _overview(found: list[summary.Finding]) -> str:
    rows = [(f.first.id, f.verdict, f.counts, f.gist) for f in found]
    return _table(("Claim", "Verdict", "Subjects", "Measured"), rows)


def _detail(finding: summary.Finding) -> Iterator[str]:
    claim, results = finding.first, finding.results
    yield f"### {_text(claim.id)}: {finding.verdict}"
    yield "> " + _text(claim.statement + (f" ({claim.source})" if claim.source else ""))
    header = ("Subject", "Verdict", "Check", "Measured", "Expected", "Outcome")
    yield _table(header, [row for result in results for row in _rows(result)])
    ran = [result.notes for result in results if result.verdict != "not-run"] or [[]]
    common = [note for note in ran[0] if all(note in notes for notes in ran)]
    remarks = list(common)
    for result in results:
        own = [result.reason or "", *(note for note in result.notes if note not in common)]
        own += [f"changed since the baseline: {change}" for change in result.changes]
        remarks += [f"{result.subject}: {r}" if result.subject else r for r in own if r]
    yield _list(remarks)
    for title in dict.fromkeys(table.title for result in results for table in result.tables):
        yield from _data_table(title, results)


def _data_table(title: str, results: list[Claim]) -> Iterator[str]:
    """The subjects' tables of this title, as one."""
    parts = [(r.subject, table) for r in results for table in r.tables if table.title == title]
    columns = list(dict.fromkeys(name for _, table in parts for name in table.units))
    rows = [
        [subject or "", *(cell(row.get(name), table.units.get(name, "")) for name in columns)]
        for subject, table in parts
        for row in table.rows
    ]
    first = 0 if any(subject for subject, _ in parts) else 1
    body = _table(["Subject", *map(_text, columns)][first:], [row[first:] for row in rows])
    yield f"#### {_text(title)}"
    if len(rows) > _MOST_ROWS_UNFOLDED:
        yield f"<details><summary>{len(rows)} rows</summary>\n\n{body}\n\n</details>"
    elif rows:
        yield body


def _rows(result: Claim) -> Iterator[Sequence[str]]:
    lead = (result.subject or "", result.verdict + (" (known)" if result.known else ""))
    if not result.checks:
        yield (*lead, "", "", "", "")
    for check in result.checks:
        outcome = check.outcome + ("" if check.decides else " (not deciding)")
        yield (*lead, f"{check.kind}: {check.name}", measured(check), check.expected, outcome)
        lead = ("", "")


def _provenance(report: Report) -> Iterator[str]:
    run = report.run
    yield "## Provenance"
    facts = {"started": run.started, "seconds": run.seconds, "commit": run.commit or "unknown"}
    yield _table(("Item", "Value"), (facts | run.provenance).items())
    if run.stages:
        rows = [(name, f"{s.seconds:.1f}", s.computed, s.cached) for name, s in run.stages.items()]
        yield _table(("Stage", "Seconds", "Computed", "From the cache"), rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(str(c)) for c in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _list(items: Iterable[str]) -> str:
    # An item that starts like a list of its own would nest.
    return "\n".join("- " + re.sub(r"^(\d*)([-+.)])", r"\1\\\2", _text(item)) for item in items)


def _text(text: str) -> str:
    """Text that reads literally, on one line."""
    return re.sub(r"([\\`*_\[\]<>|&~#$])", r"\\\1", " ".join(text.split()))
