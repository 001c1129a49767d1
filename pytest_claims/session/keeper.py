"""Looks after the report's folder during a run, so that what stands there is that run's own."""

from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_claims.files import typed_path
from pytest_claims.record import RecordError, Report, read_report, report_file
from pytest_claims.rendering.plot_cache import PlotCache
from pytest_claims.session import report_folder
from pytest_claims.session.request import Request
from pytest_claims.session.studies import StudyError


class Keeper:
    """The plugin that looks after the report's folder.

    The last report is set aside at the start, as a run can be killed at any moment. It is put back
    if the run turns out to be of other tests, or the command is refused as typed. `files` are
    those of the last report's claims that lie under this run's paths.
    """

    def __init__(self, config: pytest.Config, request: Request) -> None:
        self.config, self.request = config, request
        self.named = report_folder.report_folder(report_folder.options_of(config))
        self.folder = typed_path(config, self.named)
        self.files: list[Path] = []
        self._undo: Callable[[], None] | None = None

    def start(self) -> None:
        if (baseline := self.config.getoption("claims_baseline")) not in (None, "none"):
            self.require_apart(typed_path(self.config, baseline))
        if report_folder.is_dry(report_folder.options_of(self.config)):
            return
        self.files = list(
            filter(self.request.covers, _files_of_report(self.folder, self.request.root))
        )
        if self.request.asks_for_claims:
            self.clear()
        elif self.files:
            with suppress(pytest.UsageError):  # the run may yet prove to be of other tests
                self.clear()

    def require_apart(self, baseline: Path) -> None:
        places = (self.folder, self.folder / report_folder.PREVIOUS)
        if report_file(baseline).resolve() in [report_file(place).resolve() for place in places]:
            raise pytest.UsageError(
                f"the report would overwrite the baseline {baseline}. Choose another "
                "--claims-report, and update baselines with `pytest-claims accept`."
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self) -> Generator[None, object, object]:
        return (yield from self._watching_the_start())

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        return (yield from self._watching_the_start())

    def _watching_the_start(self) -> Generator[None, object, object]:
        try:
            return (yield)
        except pytest.UsageError as error:
            if not isinstance(error.__cause__, StudyError):
                self.put_back()
            raise
        except pytest.exit.Exception as stop:
            if self.request.asks_for_claims and stop.returncode == 0:  # it has judged nothing
                stop.returncode = pytest.ExitCode.TESTS_FAILED
            raise

    def clear(self) -> None:
        """Set the last report aside. A folder with a baseline or a foreign file is refused."""
        try:
            with suppress(OSError):  # writing the report will fail too, and say why
                self._undo = self._undo or report_folder.set_aside(
                    self.folder, self.config.rootpath
                )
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
        plots = PlotCache(getattr(self.config, "cache", None))
        try:
            report_folder.set_aside(self.folder, self.config.rootpath)
            report_folder.write_report(report, self.folder, plots=plots)
        except (OSError, RecordError) as error:
            return f"The report could not be written: {error}"
        plots.save()
        return None


def clear_after_failed_start(config: pytest.Config) -> None:
    """A conftest.py that cannot be imported ends the run before any session has begun."""
    option = vars(config.known_args_namespace).get
    place, root = typed_path(config, report_folder.report_folder(option)), config.rootpath
    named = [typed_path(config, arg.partition("::")[0]) for arg in option("file_or_dir") or ()]
    paths = named or [root / path for path in config.getini("testpaths")] or [root]
    files = _files_of_report(place, root)
    if not report_folder.is_dry(option) and any(f.is_relative_to(p) for f in files for p in paths):
        with suppress(OSError, RecordError):
            report_folder.set_aside(place, root)


def _files_of_report(place: Path, root: Path) -> set[Path]:
    """The test files of the claims in a folder's report, if it has one."""
    with suppress(RecordError):
        return {
            root / name
            for name in {c.file for c in read_report(place / report_folder.RECORD).claims}
        }
    return set()
