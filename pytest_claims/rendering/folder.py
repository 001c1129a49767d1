"""A report's folder: the record, with its renderings beside it."""

from pathlib import Path

from pytest_claims.files import write_atomically
from pytest_claims.record import Report
from pytest_claims.rendering import markdown, page


def write_report(report: Report, folder: Path, json_name: str = "report.json") -> None:
    record = folder / json_name
    write_atomically(
        {
            record.with_suffix(".md"): markdown.render(report).encode(),
            record.with_suffix(".html"): page.render(report).encode(),
            record: report.to_json(),
        }
    )
