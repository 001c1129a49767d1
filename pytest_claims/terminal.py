"""The summary at the end of a pytest run."""

import shutil
import textwrap
from collections import defaultdict

import pytest

from pytest_claims import summary, verdicts
from pytest_claims.record import Report, Verdict

_MOST_LISTED = 8
_COLOURS: dict[Verdict, str] = {"pass": "green", "fail": "red", "error": "red"}


def summarise(report: Report, reporter: pytest.TerminalReporter) -> None:
    width = shutil.get_terminal_size().columns

    def write(text: str, indent: int = 0, **markup: bool) -> None:
        printable = "".join(c if c.isprintable() else " " for c in text)
        margin = " " * indent
        for line in textwrap.wrap(
            printable,
            width,
            initial_indent=margin,
            subsequent_indent=margin,
            max_lines=8,
            break_on_hyphens=False,
        ):
            reporter.line(line, **markup)

    def list_findings(found: list[summary.Finding], *, in_full: bool) -> None:
        briefly = defaultdict(list)
        for finding in found:
            is_news = any(
                r.changes or r.verdict == "error" or (r.verdict == "fail" and not r.known)
                for r in finding.results
            )
            if not (in_full or is_news or finding.first.headline):
                asked = any(result.asked for result in finding.results)
                briefly[finding.verdict if asked else "not asked for"].append(finding)
                continue
            counts = f" ({finding.counts})" if len(finding.results) > 1 else ""
            colour = {_COLOURS.get(finding.verdict, "yellow"): True}
            write(f"{finding.verdict:<13}{finding.first.id}{counts}", 2, **colour)
            write(finding.gist, 4)
        for verdict, same in sorted(briefly.items()):
            if verdict != "pass":
                write(f"{verdict}: {', '.join(finding.first.id for finding in same)}", 2)

    reporter.section("claims")
    for study in report.studies:
        if found := summary.findings(report, study, audit=False):
            write(summary.title(study), bold=True)
            if study.evidence:
                write(study.evidence.limits, 2)
            in_full = len(found) <= _MOST_LISTED or reporter.verbosity > 0
            list_findings(found, in_full=in_full)
            if not in_full:
                write(f"in all: {verdicts.counts(f.verdict for f in found)}", 2)
    audits = [f for study in report.studies for f in summary.findings(report, study, audit=True)]
    if audits:
        counts = verdicts.counts(finding.verdict for finding in audits)
        write(f"audit of the sources' own numbers, not a replication: {counts}", bold=True)
        list_findings(audits, in_full=reporter.verbosity > 0)
    for alert in summary.alerts(report):
        write(alert)
