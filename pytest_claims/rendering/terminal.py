"""The summary at the end of a pytest run, and the list of claims."""

import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import pytest

from pytest_claims import verdicts
from pytest_claims.formatting import printable
from pytest_claims.record import Claim, Report, Verdict
from pytest_claims.rendering import summary

_MOST_LISTED = 8
_COLOURS: dict[Verdict, str] = {"pass": "green", "fail": "red", "error": "red"}


def summarise(report: Report, reporter: pytest.TerminalReporter) -> None:
    reporter.section("claims")
    if not report.run.falsify:  # there, a verdict says nothing about the source
        _verdicts(report, reporter)
    for alert in summary.alerts(report):
        _write(reporter, alert)


def list_claims(claims: Iterable[list[Claim]], screen: pytest.TerminalReporter) -> None:
    """Each item is one claim on all of its subjects."""
    for same in sorted(claims, key=lambda c: (c[0].study, c[0].audit, not c[0].headline, c[0].id)):
        first = same[0]
        tags = ["headline"] * first.headline + ["audit"] * first.audit + [first.source]
        about = "; ".join(filter(None, tags))
        _write(screen, first.id + (f" ({about})" if about else ""), bold=True)
        _write(screen, first.statement, 4)
        if subjects := dict.fromkeys(claim.subject for claim in same if claim.subject):
            _write(screen, f"on: {', '.join(subjects)}", 4)
        if problem := next((claim.reason for claim in same if claim.verdict == "error"), None):
            _write(screen, f"error: {problem}", 4, red=True)


def _verdicts(report: Report, reporter: pytest.TerminalReporter) -> None:
    write = partial(_write, reporter)
    for study in report.studies:
        if found := summary.findings(report, study, audit=False):
            write(summary.title(study), bold=True)
            if study.evidence:
                write(study.evidence.limits, 2)
            in_full = len(found) <= _MOST_LISTED or reporter.verbosity > 0
            _findings(reporter, found, in_full=in_full)
            if not in_full:
                write(f"in all: {verdicts.counts(f.verdict for f in found)}", 2)
    audits = [f for study in report.studies for f in summary.findings(report, study, audit=True)]
    if audits:
        counts = verdicts.counts(finding.verdict for finding in audits)
        write(f"audit of the sources' own numbers, not a replication: {counts}", bold=True)
        _findings(reporter, audits, in_full=reporter.verbosity > 0)


def _findings(
    screen: pytest.TerminalReporter, found: list[summary.Finding], *, in_full: bool
) -> None:
    briefly = defaultdict(list)
    for finding in found:
        if not (in_full or finding.is_news or finding.first.headline):
            asked = any(result.asked for result in finding.results)
            briefly[finding.verdict if asked else "not asked for"].append(finding)
            continue
        counts = f" ({finding.counts})" if len(finding.results) > 1 else ""
        colour = {_COLOURS.get(finding.verdict, "yellow"): True}
        _write(screen, f"{finding.verdict:<13}{finding.first.id}{counts}", 2, **colour)
        _write(screen, finding.gist, 4)
    for verdict, same in sorted(briefly.items()):
        if verdict != "pass":
            _write(screen, f"{verdict}: {', '.join(finding.first.id for finding in same)}", 2)


def _write(screen: pytest.TerminalReporter, text: str, indent: int = 0, **markup: bool) -> None:
    margin = " " * indent
    for line in textwrap.wrap(
        printable(text),
        shutil.get_terminal_size().columns,
        initial_indent=margin,
        subsequent_indent=margin,
        max_lines=8,
        break_on_hyphens=False,
    ):
        screen.line(line, **markup)
