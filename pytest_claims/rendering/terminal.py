"""The summary at the end of a pytest run, and the list of claims."""

import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterable

import pytest

from pytest_claims.formatting import printable
from pytest_claims.record import Claim, Report, Study
from pytest_claims.rendering import findings, overview, summary
from pytest_claims.rendering.findings import Finding
from pytest_claims.rendering.overview import Overview

_MOST_LISTED = 8


def summarise(report: Report, reporter: pytest.TerminalReporter) -> None:
    """Write the counts, each study's headlines, what did not hold, and the alerts."""
    reporter.section("claims")
    if not report.run.falsify:  # there, a verdict says nothing about the source
        view = Overview.of(report)
        apart = set(view.headlines), set(view.setbacks)
        shown = {f for study in report.studies for f in _study(reporter, study, view, *apart)}
        for name, counts in view.tallies():
            number, kind = name.split()
            _write(reporter, f"{kind} ({number}): {counts}", bold=True)
        _setbacks(reporter, view, shown)
    for alert in summary.alerts(report):
        _write(reporter, alert)


def list_claims(claims: Iterable[list[Claim]], screen: pytest.TerminalReporter) -> None:
    """Write each claim's id, sentence and subjects. An item is one claim on all its subjects."""
    for same in sorted(claims, key=lambda c: (c[0].study, c[0].audit, not c[0].headline, c[0].id)):
        first = same[0]
        tags = ["headline"] * first.headline + ["audit"] * first.audit
        tags += [f"control of {first.control_of}"] * bool(first.control_of) + [first.source]
        about = "; ".join(filter(None, tags))
        _write(screen, first.id + (f" ({about})" if about else ""), bold=True)
        _write(screen, first.statement, 4)
        for lead, extension in (("on", False), ("as an extension on", True)):
            subjects = [c.subject for c in same if c.subject and c.extension == extension]
            if subjects:
                _write(screen, f"{lead}: {', '.join(dict.fromkeys(subjects))}", 4)
        if problem := next((claim.reason for claim in same if claim.verdict == "error"), None):
            _write(screen, f"error: {problem}", 4, red=True)


def _study(
    screen: pytest.TerminalReporter,
    study: Study,
    view: Overview,
    headlines: set[Finding],
    setbacks: set[Finding],
) -> list[Finding]:
    """Write a study's headlines, or all of a small study, and return what was written in full."""
    tested, is_verbose = view.tested[study.id], screen.verbosity > 0
    found = tested + view.audits[study.id] * is_verbose
    if not found:
        return []
    _write(screen, summary.title(study), bold=True)
    _write(screen, summary.source(study), 2)
    _write(screen, study.evidence.limits if study.evidence else "", 2)
    shown = found
    if len(found) > _MOST_LISTED and not is_verbose:
        shown = [finding for finding in found if finding in headlines]
    in_full = set(shown)
    for finding in shown:
        _row(screen, finding, in_full)

    briefly = defaultdict(list)
    for finding in found:
        if finding not in in_full and finding not in setbacks and finding.label != "pass":
            is_asked = any(result.asked for result in finding.results)
            group = finding.label + (f", {finding.scope}" if finding.scope else "")
            counts = f" ({finding.standing})" if finding.label == findings.MIXED else ""
            briefly[group if is_asked else "not asked for"].append(finding.name + counts)
    for group, names in sorted(briefly.items()):
        _write(screen, f"{group}: {', '.join(names)}", 2)
    return shown


def _row(screen: pytest.TerminalReporter, finding: Finding, in_full: set[Finding]) -> None:
    _verdict(screen, finding)
    for line in (finding.first.statement, *overview.details(finding, in_full)):
        _write(screen, line, 4)


def _setbacks(screen: pytest.TerminalReporter, view: Overview, shown: set[Finding]) -> None:
    found = view.setbacks
    if shown.issuperset(found):
        return
    _write(screen, f"{view.setbacks_heading.lower()}, the most important first", bold=True)
    n_urgent = sum(bool(finding.changes) or "error" in finding.tally for finding in found)
    n_listed = len(found) if screen.verbosity > 0 else max(overview.MOST_SETBACKS, n_urgent)
    for finding in found[:n_listed]:
        _verdict(screen, finding)
        if finding not in shown:
            _write(screen, finding.first.statement, 4)
        _write(screen, finding.gist, 4)
        for change in finding.changes[:1]:
            _write(screen, f"Changed since the baseline: {change}", 4)
    if rest := found[n_listed:]:
        _write(screen, f"and {len(rest)} more, which -v lists", 2)


def _verdict(screen: pytest.TerminalReporter, finding: Finding) -> None:
    """One line with the verdict or the counts, the id, and the scope."""
    tags: list[str] = [finding.kind] * (finding.kind != "claim" and not finding.first.extension)
    if finding.label != findings.MIXED and len(finding.results) > 1:
        tags.append(findings.counts(finding.tally))
    tags += ["known"] * finding.is_known
    line = f"{finding.standing:<12} {finding.name}" + (f" ({', '.join(tags)})" if tags else "")
    is_bad = finding.tally.keys() & {"fail", "error"}
    colour = "red" if is_bad else "green" if finding.label == "pass" else "yellow"
    line = ", ".join(filter(None, [line, finding.scope, finding.caveat]))
    _write(screen, line, 2, **{colour: True})


def _write(screen: pytest.TerminalReporter, text: str, indent: int = 0, **markup: bool) -> None:
    margin = " " * indent
    for line in textwrap.wrap(
        printable(text),
        max(shutil.get_terminal_size().columns, 20),
        initial_indent=margin,
        subsequent_indent=margin + "  " * bool(indent),
        max_lines=8,
        break_on_hyphens=False,
    ):
        screen.line(line, **markup)
