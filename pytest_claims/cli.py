"""The `pytest-claims` command."""

import argparse
import os
import sys
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

import pytest

from pytest_claims.accepting import accept_into
from pytest_claims.record import RecordError, read_report
from pytest_claims.rendering import diff
from pytest_claims.session.declaration import SHIPPED_FIXTURES
from pytest_claims.settings import Settings

# Options whose value, if typed after a space, could be taken for a test path.
_TAKE_A_VALUE = {
    *("-c", "-k", "-m", "-p", "--basetemp", "--deselect", "--ignore", "--rootdir"),
    *("--junitxml", "--junit-xml", "--claims-only", "--claims-baseline", "--claims-cache"),
    *("--claims-report", "--claims-precision", "--claims-device"),
}
_TO_PYTEST = {"run": [], "list": ["--claims-list", "-q"]}


def main() -> None:
    """Run the command that `sys.argv` names."""
    parser = _parser()
    args, rest = parser.parse_known_args()
    if args.command in _TO_PYTEST:
        _run([*_TO_PYTEST[args.command], *rest])
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        if args.command == "accept":
            print(*accept_into(args.report, args.baseline), sep="\n")
        elif args.command == "diff":
            print(diff.render(read_report(args.old), read_report(args.new)), end="")
        else:
            _cache(args)
    except (RecordError, OSError) as error:
        sys.exit(f"pytest-claims: {error}")


def _parser() -> argparse.ArgumentParser:
    def path(typed: str) -> Path:
        return Path(typed).expanduser()

    def days(typed: str) -> float:
        if not float(typed) >= 0:
            raise ValueError(typed)
        return float(typed)

    parser = argparse.ArgumentParser(prog="pytest-claims")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "run",
        add_help=False,
        help="run pytest with the shipped fixtures, on the shipped claims unless paths are given",
    )
    commands.add_parser("list", add_help=False, help="show the claims that `run` would run")

    compare = commands.add_parser("diff", help="print what moved between two reports, as Markdown")
    for name in ("old", "new"):
        compare.add_argument(name, type=path, help="a report's folder or its JSON file")

    accept = commands.add_parser("accept", help="make a report the baseline, or update one from it")
    accept.add_argument("report", type=path, help="a report's folder or its JSON file")
    accept.add_argument("baseline", type=path, help="the folder or JSON file to write")

    cache = commands.add_parser("cache", help="show the cache, or prune it")
    cache.add_argument("action", nargs="?", choices=["show", "prune"], default="show")
    cache.add_argument("--claims-cache", type=path, metavar="DIR", help="default: the usual one")
    cache.add_argument(
        "--days", type=days, default=30, help="prune what has not been used for so long (30)"
    )
    cache.add_argument(
        "--activations", action="store_true", help="prune activations and trained weights too"
    )
    return parser


def _run(arguments: list[str]) -> NoReturn:
    if not _names_a_path(arguments):
        shipped = Path(str(files("pytest_claims.claims")))
        # The package may lie within a project, whose settings and conftest.py are not for it.
        alone = ["-c", os.devnull, f"--rootdir={shipped.parent}", f"--confcutdir={shipped}"]
        here = f"cache_dir={Path.cwd() / '.pytest_cache'}"
        arguments = [str(shipped), *alone, "-o", here, *arguments]
    # In this process, so that the exit status and signals are pytest's on every platform.
    sys.exit(pytest.main(["-p", SHIPPED_FIXTURES, *arguments]))


def _names_a_path(arguments: list[str]) -> bool:
    from pytest_claims.fixtures.options import TAKE_A_PATH

    return any(
        before not in _TAKE_A_VALUE | TAKE_A_PATH
        and not argument.startswith("-")
        and Path(argument.partition("::")[0]).exists()
        for before, argument in pairwise(["", *arguments])
    )


def _cache(args: argparse.Namespace) -> None:
    # Imported on use, since `fixtures` brings NumPy and pandas.
    from pytest_claims.fixtures.cache import maintenance

    folder = Settings(cache=args.claims_cache).cache_folder
    if args.action == "prune":
        print(maintenance.prune(folder, args.days, costly=args.activations))
    print(maintenance.show(folder))
