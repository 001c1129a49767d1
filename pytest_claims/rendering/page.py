"""report.html: one file that needs no network."""

import base64
from collections import Counter, defaultdict
from typing import get_args
from urllib.parse import quote

import jinja2
from msgspec.structs import replace

from pytest_claims.expect import SUBJECT
from pytest_claims.formatting import cell, measured
from pytest_claims.record import Check, Claim, Plot, Report, Verdict
from pytest_claims.rendering import strips, summary
from pytest_claims.rendering.spreadsheet import to_csv
from pytest_claims.rendering.summary import Finding, Joined

# Verdicts are told apart by word and sign, and by colour only on top of that.
_SIGNS = {
    "pass": "✓",
    "differs": "≈",
    "fail": "✗",
    "inconclusive": "?",
    "not-run": "–",
    "error": "!",
}


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    empirical, audits = (
        {study.id: summary.findings(report, study, audit=audit) for study in report.studies}
        for audit in (False, True)
    )
    tested = [finding for found in empirical.values() for finding in found]
    audited = [finding for found in audits.values() for finding in found]
    return environment.get_template("report.html").render(
        report=report,
        empirical=empirical,
        audits=audits,
        tested=tested,
        audited=audited,
        notable=_notable(tested, audited),
        tally=lambda found: Counter(finding.verdict for finding in found),
        summary=summary,
        strips=strips,
        signs=_SIGNS,
        verdict_names=get_args(Verdict),
        measured=measured,
        cell=cell,
        anchor=lambda finding: "claim-" + quote(finding.first.id, safe=""),
        checks_by_name=_checks_by_name,
        checks_table=_checks_table,
        plots_of=_plots,
        svg_link=_svg_link,
        csv_link=lambda table: _data_link("text/csv", to_csv(table)),
    )


def _notable(tested: list[Finding], audited: list[Finding]) -> list[Finding]:
    """Errors, changes and new failures first, and then the failures that the baseline knows."""
    news = [finding for finding in [*tested, *audited] if finding.is_news]
    return news + [f for f in tested if f.verdict == "fail" and not f.is_news]


def _checks_by_name(finding: Finding) -> list[list[tuple[Claim, Check]]]:
    groups = defaultdict(list)
    for result in finding.results:
        for check in result.checks:
            groups[check.kind, check.name, check.unit].append((result, check))
    return sorted(groups.values(), key=lambda group: group[0][1].kind == "precondition")


def _checks_table(finding: Finding) -> Joined:
    names = (SUBJECT, "Verdict", "Kind", "Check", "Measured", "Expected", "Outcome")
    return Joined(
        finding.first.id,
        [(name, "") for name in names],
        [
            [r.subject, r.verdict, c.kind, c.name, (c.value, c.low, c.high), c.expected, c.outcome]
            for r in finding.results
            for c in r.checks
        ],
    )


def _plots(finding: Finding) -> list[tuple[Plot, Joined]]:
    """Subjects may differ in what is printed for them, so the marks are those of them all."""
    tables, plots = {table.title: table for table in finding.tables}, dict[str, Plot]()
    for plot in (plot for result in finding.results for plot in result.plots):
        marks = plots.get(plot.caption, plot).marks | plot.marks
        plots[plot.caption] = replace(plot, marks=marks)
    return [(plot, tables[plot.table]) for plot in plots.values() if plot.table in tables]


def _svg_link(plot: Plot, table: Joined) -> str:
    from pytest_claims.rendering import plots  # matplotlib takes longer to import than many a run

    return _data_link("image/svg+xml", plots.draw(plot, table))


def _data_link(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
