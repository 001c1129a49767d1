"""Looks after the report's folder during a run, so that what stands there is that run's own."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_claims import folder
from pytest_claims.census import Request
from pytest_claims.files import typed_path
from pytest_claims.record import RecordError, Report, read_report, report_file


class Keeper:
    """The last report is set aside at the start, as a run can be killed at any moment.

    It is put back if the run turns out to be of other tests, or is refused. `files` are those
    of the last report's claims that lie under this run's paths.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.named = folder.report_folder(folder.options_of(config))
        self.folder = typed_path(config, self.named)
        self.files: list[Path] = []
        self._undo: Callable[[], None] | None = None

    def start(self, request: Request, baseline: Path | None) -> None:
        ours = [
            report_file(place).resolve() for place in (self.folder, self.folder / folder.PREVIOUS)
        ]
        if baseline and report_file(baseline).resolve() in ours:
            raise pytest.UsageError(
                f"the report would overwrite the baseline {baseline}. Choose another "
                "--claims-report, and update baselines with `pytest-claims accept`."
            )
        if folder.is_dry(folder.options_of(self.config)):
            return
        self.config.add_cleanup(self.put_back)  # another plugin may refuse to start the session
        with suppress(RecordError):
            names = {claim.file for claim in read_report(self.folder / folder.RECORD).claims}
            self.files = list(filter(request.covers, map(request.root.joinpath, names)))
        if request.asks_for_claims:
            self.clear()
        elif self.files:
            with suppress(pytest.UsageError):  # the run may yet prove to be of other tests
                self.clear()

    def clear(self) -> None:
        """Set the last report aside. A folder with a baseline or a foreign file is refused."""
        try:
            with suppress(OSError):  # writing the report will fail too, and say why
                self._undo = self._undo or folder.set_aside(self.folder, self.config.rootpath)
        except RecordError as error:
            raise pytest.UsageError(f"--claims-report: {error}") from None

    def put_back(self) -> None:
        undo, self._undo = self._undo, None
        if undo:
            with suppress(OSError):
                undo()

    def write(self, report: Report) -> str | None:
        """Write this run's report, or say why that failed."""
        self._undo = None
        try:
            folder.set_aside(self.folder, self.config.rootpath)
            folder.write_report(report, self.folder)
        except (OSError, RecordError) as error:
            return f"The report could not be written: {error}"
        return None


def clear_after_failed_start(config: pytest.Config) -> None:
    """A conftest.py that cannot be imported ends the run before any session has begun."""
    option = vars(config.known_args_namespace).get
    if not folder.is_dry(option):
        with suppress(OSError, RecordError):
            folder.set_aside(typed_path(config, folder.report_folder(option)), config.rootpath)
