"""Gathers the verdicts into one record, writes it, and settles the exit status."""

import platform
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_claims import baseline, falsify, git, junit, privacy
from pytest_claims.census import Absences, Census
from pytest_claims.collector import CENSUS, Collector
from pytest_claims.declaration import declared_ids
from pytest_claims.files import test_files
from pytest_claims.folder import RECORD, is_dry, options_of
from pytest_claims.guard import Guard
from pytest_claims.keeper import Keeper
from pytest_claims.record import FORMAT, Claim, Report, Run, Stage, Study, report_file
from pytest_claims.rendering import summary
from pytest_claims.result import Result, shareable


class Recorder:
    def __init__(
        self, config: pytest.Config, collector: Collector, guard: Guard, keeper: Keeper
    ) -> None:
        self.config, self.collector, self.guard = config, collector, guard
        self.keeper, self.request = keeper, keeper.request
        self.started = time.time()
        self.census: Census | None = None
        self.claims: dict[str, Claim] = {}
        self.draws: defaultdict[tuple[str, str], dict[int, Claim]] = defaultdict(dict)
        self.studies: dict[str, Study] = {}
        self.provenance: dict[str, str] = {}
        self.stages: defaultdict[str, Stage] = defaultdict(Stage)
        self.uncollected: list[pytest.CollectReport] = []
        self.finished: set[str] = set()
        self.crashed: set[str] = set()
        self.report: Report | None = None
        self.closing_line = ""

    def pytest_sessionstart(self) -> None:
        if self.guard.path:  # a hook may have named it
            self.keeper.require_apart(self.guard.path)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.uncollected.append(report)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self.census = self.collector.census

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        if self.census and not self._is_dry():
            if self._is_about_claims():
                self.keeper.clear()
            else:
                self.keeper.put_back()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if sent := getattr(node, "workeroutput", {}).get(CENSUS):
            self.census = msgspec.json.decode(sent, type=Census)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if payload := getattr(report, "claim_result", None):
            result = msgspec.json.decode(payload, type=Result)
            self.claims[report.nodeid] = result.claim
            self.crashed.discard(report.nodeid)  # it has been retried
            self.draws[result.claim.key][result.draw] = result.claim
            self.studies[result.study.id] = result.study
            self.provenance |= result.provenance
            for name, stage in result.stages.items():
                self.stages[name].add(stage)
        elif report.when == "teardown":
            self.finished.add(report.nodeid)
        elif report.when not in ("setup", "call"):  # xdist's report on a worker that has died
            self.crashed.add(report.nodeid)

    # Before pytest writes its JUnit file.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.USAGE_ERROR and not self.claims:
            return
        if self._is_dry() or not self._is_about_claims():
            self.keeper.put_back()
            return
        self._record_crashes()
        self.report = self._assemble(session)
        problems = list(summary.problems(self.report))
        failure = self.keeper.write(self.report)
        self.closing_line = failure or f"Report: {Path(self.keeper.named, 'report.html')}"
        problems += filter(None, [failure])
        junit.add_to_suite(self.config, self.report, problems)
        is_exposed = any(falsify.is_exposed(claim.shuffles) for claim in self.report.claims)
        if (problems or is_exposed) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.report is not None:
            from pytest_claims.rendering import terminal

            terminal.summarise(self.report, terminalreporter)
            terminalreporter.line(self.closing_line)

    def _is_dry(self) -> bool:
        """`--collect-only` or the like in `addopts` does not excuse a guard that was typed."""
        is_excused = self.request.is_dry or not self.request.asks_for_claims
        return is_dry(options_of(self.config)) and is_excused

    def _is_about_claims(self) -> bool:
        """Whether the run was meant to judge claims, whatever came of it."""
        request = self.request
        if self.claims or self.config.getoption("claims_only") is not None:
            return True
        if self.census is None:  # it died before any test was collected
            return bool(self.keeper.files) or request.asks_for_claims
        if any(entry.selected for entry in self.census.entries.values()):
            return True
        if request.asks_for_claims:
            return True
        is_filtered = request.is_filtered and (self.census.entries or not self.guard.recorded)
        if request.names_tests or self.census.is_retry or is_filtered:
            return False
        whole = set(map(Path, self.census.files))
        have_gone = [file in whole or not file.exists() for file in self.keeper.files]
        return (
            any(request.covers(request.root / claim.file) for claim in self.guard.recorded.values())
            or self._has_uncollected_claims()
            or (any(have_gone) and not self.census.entries)
        )

    def _has_uncollected_claims(self) -> bool:
        """Whether a module or folder that was skipped, or could not be imported, declares any."""
        paths = (self.request.root / report.fspath for report in self.uncollected)
        files = (file for path in paths for file in (path, *test_files(self.config, path)))
        return any(declared_ids(file) or file in self.keeper.files for file in files)

    def _record_crashes(self) -> None:
        for node_id in self.crashed:
            if entry := self.census.entries.get(node_id) if self.census else None:
                claim = self.claims[node_id] = entry.claim
                claim.verdict = "error"
                claim.reason = "its worker process died, as when memory runs out"
                self.draws[claim.key][0] = claim
                self.studies.setdefault(claim.study, self.guard.studies.of(claim))

    def _broken(self, session: pytest.Session, n_unreached: int) -> Iterator[str]:
        """Why the run did not get as far as it was asked to."""
        failed = {Path(report.fspath).name for report in self.uncollected if report.failed}
        yield from (f"{name or 'A folder'} could not be collected." for name in sorted(failed))
        if self.census is None:
            yield "It ended before it had listed its claims."
        elif session.exitstatus == pytest.ExitCode.INTERNAL_ERROR:
            yield "pytest had an internal error."
        elif n_unreached and not (failed or self._has_stopped_at_a_failure(session)):
            yield f"It was interrupted, and did not finish {n_unreached} of its results."

    def _has_stopped_at_a_failure(self, session: pytest.Session) -> bool:
        most = self.config.getoption("maxfail")
        is_full = bool(most) and session.testsfailed >= most
        return bool(session.shouldfail or session.shouldstop or is_full)

    def _assemble(self, session: pytest.Session) -> Report:
        # xdist and session-scoped parameters both reorder tests.
        is_falsifying = self.config.getoption("--claims-falsify")
        found = map(falsify.merged, self.draws.values()) if is_falsifying else self.claims.values()
        claims = sorted(found, key=lambda claim: claim.key)
        studies = sorted(self.studies.values(), key=lambda study: study.id)
        names = dict.fromkeys(study.evidence.name for study in studies if study.evidence)
        versions = {name: version(name) for name in ("pytest-claims", "pytest")}
        request, old = self.request, self.guard.baseline
        run = Run(
            evidence=" + ".join(names) or "undeclared",
            started=datetime.fromtimestamp(self.started, UTC).isoformat(timespec="seconds"),
            seconds=round(time.time() - self.started, 1),
            falsify=is_falsifying,
            commit=git.commit(self.config.rootpath),
            baseline=_name_of_baseline(self.guard.path) if self.guard.path else None,
            paths=[
                path.relative_to(request.root).as_posix()
                for path in request.paths
                if path.is_relative_to(request.root)
            ],
            other_evidence=list(baseline.other_evidence(old, studies).values()) if old else [],
            provenance={"python": platform.python_version(), **versions, **self.provenance},
            stages=dict(self.stages),
        )
        self._account_for_the_rest(run, claims, session)
        return Report(format=FORMAT, run=shareable(run), studies=studies, claims=claims)

    def _account_for_the_rest(self, run: Run, claims: list[Claim], session: pytest.Session) -> None:
        """Say in `run` what has no result, and why."""
        census, request, old = self.census or Census(), self.request, self.guard.baseline
        ended = self.finished | self.claims.keys()
        n_unreached = sum(e.selected and node not in ended for node, e in census.entries.items())
        run.broken = list(self._broken(session, n_unreached))
        missing = Absences(self.guard.recorded.values(), claims, census, request).by_reason()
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
            or self._has_uncollected_claims()
            or self._left_files_out()
        )

    def _left_files_out(self) -> bool:
        """Whether test files were named, and others lie beside them."""
        named, patterns = set(self.request.paths), self.config.getini("python_files")
        folders = {path.parent for path in named if path.is_file()}
        return any(set(folder.glob(pattern)) - named for folder in folders for pattern in patterns)


def _name_of_baseline(path: Path) -> str:
    """Its file's name, or its folder's where the file has the usual one."""
    file = report_file(path).resolve()
    folder = privacy.last_name(file.parent)
    return f"{folder}/{RECORD}" if file.name == RECORD else file.name
