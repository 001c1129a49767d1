"""The `pytest-claims` command."""

import argparse
import os
import sys
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from pytest_claims import baseline
from pytest_claims.markdown import write_report
from pytest_claims.record import RecordError, read_report, report_file

# Options whose value, if typed after a space, could be taken for a test path.
_TAKE_A_VALUE = {
    *("-c", "-k", "-m", "-p", "--basetemp", "--deselect", "--ignore", "--junitxml", "--rootdir"),
    *("--claims-baseline", "--claims-cache", "--claims-report", "--corpus", "--pairs"),
    *(
        "--claims-attacked",
        "--claims-encoder",
        "--claims-raid-url",
        "--claims-model",
        "--claims-sae",
    ),
}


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
        _run(rest)
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        _accept(args.report, report_file(args.baseline))
    except (RecordError, OSError) as error:
        sys.exit(f"pytest-claims: {error}")


def _run(arguments: list[str]) -> NoReturn:
    if not _names_a_path(arguments):
        shipped = Path(str(files("pytest_claims.claims")))
        here = f"cache_dir={Path.cwd() / '.pytest_cache'}"
        arguments = [str(shipped), f"--rootdir={shipped.parent}", "-o", here, *arguments]
    # -P keeps the current folder, which may be a checkout, from hiding the installed package.
    command = [sys.executable, "-P", "-m", "pytest", "-p", "pytest_claims.fixtures.plugin"]
    os.execv(sys.executable, [*command, *arguments])


def _names_a_path(arguments: list[str]) -> bool:
    return any(
        before not in _TAKE_A_VALUE
        and not argument.startswith("-")
        and Path(argument.partition("::")[0]).exists()
        for before, argument in pairwise(["", *arguments])
    )


def _accept(source: Path, target: Path) -> None:
    report = read_report(source)
    updated = baseline.accept(report, read_report(target) if target.exists() else None)
    write_report(updated, target.parent, target.name)
    offered = {(claim.key, claim.asked) for claim in report.claims}
    accepted = sum((claim.key, claim.asked) in offered for claim in updated.claims)
    print(f"{target}: {accepted} results accepted, {len(updated.claims) - accepted} kept")
