"""What a run collected and selected, and from that, why a claim of the baseline has no result."""

import os
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatch
from pathlib import Path

import msgspec
import pytest

from pytest_claims.files import typed_path
from pytest_claims.record import Claim

PARSER = pytest.StashKey[pytest.Parser]()

Key = tuple[str, str]

_FILTERS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "claims_only")
_RUN_OPTIONS = ("claims_baseline", "claims_strict", "claims_report", "claims_falsify")


class Entry(msgspec.Struct):
    """A claim as it is declared, the absolute path of its file, and whether it is to run."""

    claim: Claim
    path: str
    selected: bool = False


class Census(msgspec.Struct):
    """Every claim that was collected, by node id, and the files that were collected in full."""

    entries: dict[str, Entry] = msgspec.field(default_factory=dict)
    files: list[str] = msgspec.field(default_factory=list)


class Request:
    """What the command asked for, as against what the project's own configuration adds to it.

    A claim that a typed option leaves out is left out on purpose, and for this run only.
    """

    def __init__(self, config: pytest.Config) -> None:
        parser, arguments = config.stash[PARSER], config.invocation_params.args
        words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *arguments]
        typed, alone = (vars(parser.parse_known_args(some)) for some in (words, arguments))
        self.root = config.rootpath.resolve()
        self.is_filtered = any(map(typed.get, _FILTERS))
        self.asks_for_claims = any(
            alone[name] not in (None, False, "none") for name in _RUN_OPTIONS
        )
        self.paths = [self._resolved(config, arg.partition("::")[0]) for arg in config.args]
        self.names_tests = bool(typed.get("lf")) or any("::" in arg for arg in config.args)
        # As against those that `addopts` or `testpaths` give.
        self.names_paths = config.args_source == config.ArgsSource.INVOCATION_DIR or bool(
            set(config.args) & set(map(str, words))
        )
        self._ignored = [self._resolved(config, arg) for arg in typed.get("ignore") or ()]
        self._globs = [str(typed_path(config, glob)) for glob in typed.get("ignore_glob") or ()]
        self.ignores = bool(self._ignored or self._globs)

    def covers(self, file: Path) -> bool:
        """Whether a file lies under the run's paths, and no typed option ignores it."""
        is_ignored = any(map(file.is_relative_to, self._ignored)) or any(
            fnmatch(str(part), glob) for glob in self._globs for part in (file, *file.parents)
        )
        return any(map(file.is_relative_to, self.paths)) and not is_ignored

    @staticmethod
    def _resolved(config: pytest.Config, word: str) -> Path:
        return typed_path(config, word).resolve()


def without_result(
    recorded: Iterable[Claim], results: Collection[Claim], census: Census, request: Request
) -> Mapping[str, list[Key]]:
    """The baseline's claims that have no result, by the reason.

    "vanished": it no longer exists. "left_out": it may, and the project's configuration or a
    skipped module keeps it from running. "elsewhere": the command did not ask for it.
    """
    recorded = list(recorded)
    ran = {claim.key for claim in results}
    collected = {entry.claim.key: entry for entry in census.entries.values()}
    # Such a claim may have further subjects on request.
    not_asked = {claim.id for claim in results if not claim.asked}
    not_run = {key[0] for key in collected if key not in ran}
    whole, root = set(map(Path, census.files)), _root_of(recorded, collected, request.root)
    is_on_purpose = request.is_filtered or request.names_tests

    def reason(claim: Claim) -> str:
        file = root / claim.file
        if claim.key in collected:
            is_chosen = collected[claim.key].selected
            return "elsewhere" if is_on_purpose or is_chosen else "left_out"
        if not request.covers(file):
            return "elsewhere" if request.names_paths or request.ignores else "left_out"
        if claim.id in not_run:
            return "elsewhere"
        if file in whole or not file.exists():
            return "vanished"
        return "elsewhere" if is_on_purpose and not whole else "left_out"

    found = defaultdict(list)
    for claim in recorded:
        if claim.key not in ran and claim.id not in not_asked:
            found[reason(claim)].append(claim.key)
    return found


def _root_of(recorded: list[Claim], collected: Mapping[Key, Entry], root: Path) -> Path:
    """The folder that the baseline's files are relative to. pytest's may depend on the command."""
    roots = set()
    for claim in recorded:
        if (entry := collected.get(claim.key)) and (own := Path(claim.file).parts):
            parts = Path(entry.path).parts
            roots.add(Path(*parts[: -len(own)]) if parts[-len(own) :] == own else root)
    return roots.pop() if len(roots) == 1 else root
