"""The `pytest-claims` command."""

import argparse
import os
import sys
from pathlib import Path

from pytest_claims import baseline
from pytest_claims.markdown import write_report
from pytest_claims.record import RecordError, read_report, report_file


def main() -> None:
    parser = argparse.ArgumentParser(prog="pytest-claims")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "run",
        add_help=False,
        help="run pytest with the shipped fixtures, on the shipped claims unless paths are given",
    )
    accept = commands.add_parser("accept", help="make a report the baseline, or update one from it")
    accept.add_argument("report", type=Path, help="a report's folder or its JSON file")
    accept.add_argument("baseline", type=Path, help="the folder or JSON file to write")

    args, rest = parser.parse_known_args()
    if args.command == "run":
        # -P keeps the current folder, which may be a checkout, from hiding the installed package.
        plugin = ["-p", "pytest_claims.fixtures.plugin", "--claims-shipped"]
        os.execv(sys.executable, [sys.executable, "-P", "-m", "pytest", *plugin, *rest])
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        _accept(args.report, report_file(args.baseline))
    except (RecordError, OSError) as error:
        sys.exit(f"pytest-claims: {error}")


def _accept(source: Path, target: Path) -> None:
    report = read_report(source)
    updated = baseline.accept(report, read_report(target) if target.exists() else None)
    write_report(updated, target.parent, target.name)
    kept = len(updated.claims) - len(report.claims)
    print(f"{target}: {len(report.claims)} results accepted, {kept} kept")
