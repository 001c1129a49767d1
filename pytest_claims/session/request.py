"""What the typed command asks of a run, which pytest's options do not tell from `addopts`."""

import os
import shlex
from fnmatch import fnmatch
from pathlib import Path

import pytest

from pytest_claims.files import typed_path
from pytest_claims.session.report_folder import is_dry

PARSER = pytest.StashKey[pytest.Parser]()

_FILTERS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "claims_only")
_RUN_OPTIONS = (
    "claims_baseline",
    "claims_strict",
    "claims_report",
    "claims_falsify",
    "claims_only",
)


class Request:
    """What the command asked for, as against what the project's own configuration adds to it.

    A claim that a typed option leaves out is left out on purpose, and for this run only.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.config, self.root = config, config.rootpath.resolve()
        parser, arguments = config.stash[PARSER], config.invocation_params.args
        words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *arguments]
        typed = vars(parser.parse_known_args(words))
        alone = typed if len(words) == len(arguments) else vars(parser.parse_known_args(arguments))
        self.is_filtered = any(map(typed.get, _FILTERS))
        self.is_dry = is_dry(typed.get)
        self.asks_for_claims = any(alone[key] not in (None, False, "none") for key in _RUN_OPTIONS)
        self.paths = [self._resolved(arg.partition("::")[0]) for arg in config.args]
        self.names_tests = any("::" in arg for arg in config.args)
        # As against those that `addopts` or `testpaths` give.
        self.names_paths = config.args_source == config.ArgsSource.INVOCATION_DIR or bool(
            set(config.args) & set(map(str, words))
        )
        self._ignored = [self._resolved(arg) for arg in typed.get("ignore") or ()]
        self._globs = [str(typed_path(config, glob)) for glob in typed.get("ignore_glob") or ()]
        self.is_narrowed = (
            self.is_filtered or self.names_tests or bool(self._ignored or self._globs)
        )
        deselected = set(config.getoption("deselect") or ()) - set(typed.get("deselect") or ())
        self.always_deselected = tuple(deselected)

    def covers(self, file: Path) -> bool:
        """Whether a file lies under the run's paths, and no typed option ignores it."""
        return any(map(file.is_relative_to, self.paths)) and not self.ignores(file)

    def ignores(self, file: Path) -> bool:
        return any(map(file.is_relative_to, self._ignored)) or any(
            fnmatch(str(part), glob) for glob in self._globs for part in (file, *file.parents)
        )

    def leaves_files_out(self) -> bool:
        """Whether test files were named, and others lie beside them."""
        named, patterns = set(self.paths), self.config.getini("python_files")
        folders = {path.parent for path in named if path.is_file()}
        return any(set(folder.glob(pattern)) - named for folder in folders for pattern in patterns)

    def _resolved(self, word: str) -> Path:
        return typed_path(self.config, word).resolve()
