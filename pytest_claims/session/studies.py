"""The studies that plugins and conftest.py files declare, and the check that each has a claim."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NoReturn

import pytest

from pytest_claims.exceptions import EvidenceError
from pytest_claims.files import is_installed, test_files
from pytest_claims.formatting import did_you_mean
from pytest_claims.record import Claim, Study
from pytest_claims.result import shareable
from pytest_claims.session.declaration import SHIPPED_FIXTURES


class StudyError(ValueError):
    """The cause of a usage error that lies in a study's declaration, and not in the command."""


class Studies:
    """The declared studies by id. Some conftest.py files are loaded only during collection."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.by_id: dict[str, Study] = {}
        self._local: dict[str, Path] = {}
        self._asked: set[str] = set()
        self._has_started = False

    def of(self, claim: Claim) -> Study:
        return self.by_id.get(claim.study) or Study(id=claim.study)

    def start(self) -> None:
        self._has_started = True
        self._ask_new_plugins()

    def prepare_for(self, items: Sequence[pytest.Item]) -> None:
        """Let plugins prepare the evidence of the tests that will run, and restate a study."""
        for studies in self.config.hook.pytest_claims_selected(config=self.config, items=items):
            self.by_id |= {study.id: _storable(study) for study in studies}

    def pytest_plugin_registered(self) -> None:
        if self._has_started:
            self._ask_new_plugins()

    def _ask_new_plugins(self) -> None:
        """Each plugin is called by itself, to learn under which folder its claims should lie."""
        for hook in reversed(self.config.hook.pytest_claims_studies.get_hookimpls()):
            if hook.plugin_name in self._asked:
                continue
            self._asked.add(hook.plugin_name)
            try:
                declared = hook.function(*(self.config for _ in hook.argnames))
            except EvidenceError as error:
                _refuse(str(error))
            for study in map(_storable, declared or ()):  # type: ignore[call-overload]
                if self.by_id.setdefault(study.id, study) != study:
                    _refuse(f"the study {study.id!r} is declared twice")
                if folder := self._folder_of(hook.plugin):
                    self._local[study.id] = folder

    def require_used(self, used: Collection[str], collected: Collection[Path]) -> None:
        """Refuse a study that is not among `used`, unless a file that may hold claims is left out.

        A mistyped id would otherwise judge the claims without their study's evidence.
        """
        for study_id in sorted(self._local.keys() - used):
            left_out = set(test_files(self.config, self._local[study_id])) - set(collected)
            if not any(b"claim" in file.read_bytes() for file in left_out):
                _refuse(
                    f"the study {study_id!r} is declared, and no claim's id starts with "
                    f"'{study_id}.'{did_you_mean(study_id, used) or '.'}"
                )

    def _folder_of(self, plugin: object) -> Path | None:
        """None for an installed plugin, which declares its studies in runs that do not use them."""
        file = getattr(plugin, "__file__", None)
        is_shipped = getattr(plugin, "__name__", "").startswith(SHIPPED_FIXTURES.rpartition(".")[0])
        if file is None or is_shipped or is_installed(Path(file)):
            return None
        root = self.config.rootpath
        return root if Path(file).is_relative_to(root) else Path(file).parent


def _storable(study: Study) -> Study:
    try:
        return shareable(study)
    except (TypeError, ValueError) as error:
        _refuse(f"the study {study.id!r} cannot be stored: {error}")


def _refuse(problem: str) -> NoReturn:
    raise pytest.UsageError(problem) from StudyError(problem)
