"""report.html: one file that needs no network."""

import base64
from functools import cache, partial
from urllib.parse import quote

import jinja2
from msgspec.structs import replace

from pytest_claims.formatting import cell, measured
from pytest_claims.record import Plot, Report
from pytest_claims.rendering import (
    commands,
    findings,
    overview,
    readings,
    spreadsheet,
    strips,
    summary,
)
from pytest_claims.rendering.findings import Finding
from pytest_claims.rendering.images import Image
from pytest_claims.rendering.plot_cache import PlotCache

# Verdicts are told apart by word and sign, and by colour only on top of that.
_SIGNS = {
    "pass": "✓",
    "differs": "≈",
    "fail": "✗",
    "erratum": "✎",
    "wording": "✎",
    "inconclusive": "?",
    "not-run": "–",
    "error": "!",
}


def render(report: Report, plots: PlotCache | None = None) -> str:
    """The page as HTML. `plots` may hold plots that need not be drawn again."""
    view = overview.Overview.of(report)
    shown = {finding.first.id for finding in view.findings}
    return _template().render(
        report=report,
        view=view,
        plots_of=partial(_plots, plots or PlotCache()),
        unasked={claim.id: claim for claim in report.claims if claim.id not in shown}.values(),
        file_name=spreadsheet.FileNames(),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        findings=findings,
        overview=overview,
        readings=readings,
        strips=strips,
        summary=summary,
        signs=_SIGNS,
        measured=measured,
        cell=cell,
        anchor=_anchor,
        reruns=commands.reruns,
        checks_table=spreadsheet.checks_table,
        svg_link=lambda image: _data_link("image/svg+xml", image.svg),
        csv_link=lambda table: _data_link("text/csv", spreadsheet.to_csv(table)),
    )
    return environment.get_template("report.html")


def _anchor(finding: Finding) -> str:
    return ("extension-" if finding.extends else "claim-") + quote(finding.first.id, safe="")


def _plots(plots: PlotCache, finding: Finding) -> list[tuple[str, list[Image]]]:
    """Each plot's caption and panels. Subjects may differ in their marks, and all are drawn."""
    tables, merged = {table.title: table for table in finding.tables}, dict[str, Plot]()
    for plot in (plot for result in finding.results for plot in result.plots):
        if plot.table in tables:
            marks = merged.get(plot.caption, plot).marks | plot.marks
            merged[plot.caption] = replace(plot, marks=marks)
    drawn = []
    for caption, plot in merged.items():
        try:
            if images := plots.draw(plot, tables[plot.table]):
                drawn.append((caption, images))
        except Exception as error:  # one claim's values must not cost the others their page
            drawn.append((f"{caption} (This could not be drawn: {error})", []))
    return drawn


def _data_link(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
