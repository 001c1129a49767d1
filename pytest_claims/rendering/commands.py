"""The commands that rerun a claim, and the files that a reader needs for them."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from pytest_claims.record import Claim
from pytest_claims.rendering.findings import Finding

_PLACEHOLDER = "FILE"
_DATA_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".feather", ".xlsx"),
    *(".ipynb", ".npy", ".npz", ".pt", ".safetensors", ".gz", ".zip"),
}


@dataclass(frozen=True)
class Rerun:
    """A command that reruns a claim.

    `purpose` tells it from the claim's other commands, and `needs` names its data files.
    """

    command: str
    purpose: str
    needs: str


def reruns(finding: Finding) -> list[Rerun]:
    """Each distinct command, starting with that of the subjects that ran."""
    by_command = defaultdict(list)
    for result in sorted(
        [*finding.results, *finding.unasked], key=lambda r: r.verdict == "not-run"
    ):
        if result.command:
            by_command[result.command].append(result)
    return [
        Rerun(command, _purpose(results) if i else "", " ".join(_needs(command)))
        for i, (command, results) in enumerate(by_command.items())
    ]


def _purpose(results: list[Claim]) -> str:
    subjects = ", ".join(result.subject for result in results if result.subject)
    if all(result.extension for result in results):
        return f"To extend it to {subjects or 'another model'}:"
    return f"For {subjects or 'the rest'}:"


def _needs(command: str) -> Iterator[str]:
    try:
        words = shlex.split(command)
    except ValueError:  # a report that was edited by hand
        words = command.split()
    files = []
    for option, _, value in (word.partition("=") for word in words if word.startswith("--")):
        if option == "--claims-only" or "://" in value:
            continue
        if value == _PLACEHOLDER:
            yield f"{option} needs a data file of yours: put its path in place of {_PLACEHOLDER}."
        elif PurePosixPath(value).suffix.lower() in _DATA_SUFFIXES:
            files.append(value)
    if files:
        what, they = ("file", "It does") if len(files) == 1 else ("files", "They do")
        yield (
            f"You need the {what} {' and '.join(files)}. {they} not come with this report: "
            "name your own copy in the command."
        )
