"""How much of what it was asked to do a run did, and what became of the claims without a result."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_claims.files import test_files
from pytest_claims.record import Claim, Run
from pytest_claims.session.census import Absences, Census
from pytest_claims.session.collector import CENSUS, Collector
from pytest_claims.session.declaration import declared_ids
from pytest_claims.session.guard import Guard
from pytest_claims.session.keeper import Keeper
from pytest_claims.session.report_folder import is_dry, options_of


class Accountant:
    """The plugin that tracks which claims were collected, and which of them finished.

    Under xdist the census comes from a worker.
    """

    def __init__(
        self, config: pytest.Config, collector: Collector, guard: Guard, keeper: Keeper
    ) -> None:
        self.config, self.collector, self.guard = config, collector, guard
        self.keeper, self.request = keeper, keeper.request
        self._census: Census | None = None
        self._uncollected: list[pytest.CollectReport] = []
        self._finished: set[str] = set()
        self._crashed: set[str] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._uncollected.append(report)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self._census = self.collector.census

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if sent := getattr(node, "workeroutput", {}).get(CENSUS):
            self._census = msgspec.json.decode(sent, type=Census)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        if self._census and self.is_about_claims():
            self.keeper.clear()
        elif self._census:
            self.keeper.put_back()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._finished.add(report.nodeid)
            self._crashed.discard(report.nodeid)  # it has been retried
        elif report.when not in ("setup", "call"):  # xdist's report on a worker that has died
            self._crashed.add(report.nodeid)

    def is_about_claims(self) -> bool:
        """Whether the run was meant to judge claims, whatever came of it."""
        request, census = self.request, self._census
        if is_dry(options_of(self.config)):
            # `--collect-only` or the like in `addopts` does not excuse a guard that was typed.
            return request.asks_for_claims and not request.is_dry
        if request.asks_for_claims:
            return True
        if census is None:  # it died before any test was collected
            return bool(self.keeper.files)
        if any(entry.selected for entry in census.entries.values()):
            return True
        if any(report.failed for report in self._uncollected_claims()):
            return True
        is_filtered = request.is_filtered and (census.entries or not self.guard.recorded)
        if request.names_tests or census.is_retry or is_filtered:
            return False
        whole = set(map(Path, census.files))
        have_gone = (file in whole or not file.exists() for file in self.keeper.files)
        return (
            any(request.covers(request.root / claim.file) for claim in self.guard.recorded.values())
            or any(self._uncollected_claims())
            or (not census.entries and any(have_gone))
        )

    def crashes(self) -> dict[str, Claim]:
        """By node id, an error for each claim whose worker process died."""
        entries = self._census.entries if self._census else {}
        reason = "its worker process died, as when memory runs out"
        return {
            node_id: msgspec.structs.replace(entries[node_id].claim, verdict="error", reason=reason)
            for node_id in self._crashed & entries.keys()
        }

    def complete(self, run: Run, results: Mapping[str, Claim], session: pytest.Session) -> None:
        """Say in `run` what has no result, and why. `results` are by node id."""
        census, request, old = self._census or Census(), self.request, self.guard.baseline
        ended = self._finished | results.keys()
        n_unreached = sum(e.selected and node not in ended for node, e in census.entries.items())
        run.broken = list(self._broken(session, n_unreached))
        absences = Absences(self.guard.recorded.values(), results.values(), census, request)
        missing = absences.by_reason()
        if not run.broken:
            excused = set(old.run.left_out) if old and old.run.accepted else set()
            run.vanished, run.left_out = missing["vanished"], missing["left_out"]
            run.newly_left_out = [key for key in run.left_out if key not in excused]
        is_deselected = not all(entry.selected for entry in census.entries.values())
        is_incomplete = n_unreached or run.broken or missing["elsewhere"] or run.left_out
        run.partial = bool(
            request.is_narrowed
            or census.is_retry
            or (is_deselected and not run.falsify)  # which leaves the audits out
            or is_incomplete
            or any(self._uncollected_claims())
            or request.leaves_files_out()
        )

    def _uncollected_claims(self) -> Iterator[pytest.CollectReport]:
        """The modules and folders with claims that were skipped, or could not be imported."""
        for report in self._uncollected:
            path = self.request.root / report.fspath
            files = (path, *test_files(self.config, path))
            if any(declared_ids(file) or file in self.keeper.files for file in files):
                yield report

    def _broken(self, session: pytest.Session, n_unreached: int) -> Iterator[str]:
        """Why the run did not get as far as it was asked to."""
        failed = {Path(report.fspath).name for report in self._uncollected if report.failed}
        yield from (f"{name or 'A folder'} could not be collected." for name in sorted(failed))
        most = self.config.getoption("maxfail")
        has_stopped = (
            session.shouldfail or session.shouldstop or 0 < (most or 0) <= session.testsfailed
        )
        if self._census is None:
            yield "It ended before it had listed its claims."
        elif session.exitstatus == pytest.ExitCode.INTERNAL_ERROR:
            yield "pytest had an internal error."
        elif n_unreached and not (failed or has_stopped):
            yield f"It was interrupted, and did not finish {n_unreached} of its results."
