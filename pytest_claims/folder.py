"""A report's folder: the record, its renderings, and the last good report before it."""

from contextlib import suppress
from pathlib import Path

import pytest

from pytest_claims.files import write_atomically
from pytest_claims.record import RecordError, Report, read_report

PREVIOUS = "previous"


def report_folder(config: pytest.Config) -> str:
    """As it was typed."""
    usual = "reports/falsify" if config.getoption("--claims-falsify") else "reports/latest"
    return str(config.getoption("--claims-report") or usual)


def is_dry(config: pytest.Config) -> bool:
    return bool(config.getoption("collectonly") or config.getoption("setuponly", False))


def set_aside(folder: Path) -> None:
    """Should this run write no report, that of an earlier one must not pass for it.

    One with an error does not take the place of a good one.
    """
    # There may be none, another worker may be moving it, or the folder may be read-only.
    with suppress(RecordError, OSError):
        is_good = all(claim.verdict != "error" for claim in read_report(folder).claims)
        (folder / PREVIOUS).mkdir(exist_ok=True)
        for path in (folder / f"report.{suffix}" for suffix in ("html", "md", "json")):
            with suppress(FileNotFoundError):
                if is_good:
                    path.replace(folder / PREVIOUS / path.name)
                else:
                    path.unlink()


def write_report(report: Report, folder: Path, json_name: str = "report.json") -> None:
    from pytest_claims.rendering import markdown, page

    record = folder / json_name
    write_atomically(
        {
            record.with_suffix(".md"): markdown.render(report).encode(),
            record.with_suffix(".html"): page.render(report).encode(),
            record: report.to_json(),
        }
    )
