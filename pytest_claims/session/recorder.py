"""Gathers the verdicts into one record, writes it, and settles the exit status."""

import platform
import time
from collections import defaultdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import msgspec
import pytest

from pytest_claims import baseline, privacy, shuffles
from pytest_claims.record import FORMAT, Claim, Report, Run, Stage, Study, report_file
from pytest_claims.rendering import junit, summary
from pytest_claims.result import Result, shareable
from pytest_claims.session import falsify, git
from pytest_claims.session.accounting import Accountant
from pytest_claims.session.guard import Guard
from pytest_claims.session.keeper import Keeper
from pytest_claims.session.report_folder import RECORD


class Recorder:
    """The plugin that gathers all results into the report. Under xdist, no worker has one."""

    def __init__(
        self, config: pytest.Config, accountant: Accountant, guard: Guard, keeper: Keeper
    ) -> None:
        self.config, self.accountant, self.guard = config, accountant, guard
        self.keeper, self.request = keeper, keeper.request
        self.started = time.time()
        self.claims: dict[str, Claim] = {}
        self.draws: defaultdict[tuple[str, str], dict[int, Claim]] = defaultdict(dict)
        self.studies: dict[str, Study] = {}
        self.provenance: dict[str, str] = {}
        self.stages: defaultdict[str, Stage] = defaultdict(Stage)
        self.report: Report | None = None
        self.closing_line = ""

    def pytest_sessionstart(self) -> None:
        if self.guard.path:  # a hook may have named it
            self.keeper.require_apart(self.guard.path)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if payload := getattr(report, "claim_result", None):
            self._add(report.nodeid, msgspec.json.decode(payload, type=Result))

    # Before pytest writes its JUnit file.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if exitstatus == pytest.ExitCode.USAGE_ERROR and not self.claims:
            return
        if not (self.claims or self.accountant.is_about_claims()):
            self.keeper.put_back()
            return
        for node_id, claim in self.accountant.crashes().items():
            study = self.studies.get(claim.study) or self.guard.studies.of(claim)
            self._add(node_id, Result(claim, study, provenance={}, stages={}, draw=0))
        self.report = self._assemble(session)
        problems = list(summary.problems(self.report))
        failure = self.keeper.write(self.report)
        self.closing_line = failure or f"Report: {Path(self.keeper.named, 'report.html')}"
        problems += filter(None, [failure])
        junit.add_to_suite(self.config, self.report, problems)
        is_exposed = any(shuffles.is_exposed(claim.shuffles) for claim in self.report.claims)
        if (problems or is_exposed) and exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.report is not None:
            from pytest_claims.rendering import terminal

            terminal.summarise(self.report, terminalreporter)
            terminalreporter.line(self.closing_line)

    def _add(self, node_id: str, result: Result) -> None:
        self.claims[node_id] = self.draws[result.claim.key][result.draw] = result.claim
        self.studies[result.study.id] = result.study
        self.provenance |= result.provenance
        for name, stage in result.stages.items():
            self.stages[name].add(stage)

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
        self.accountant.complete(run, self.claims, session)
        return Report(format=FORMAT, run=shareable(run), studies=studies, claims=claims)


def _name_of_baseline(path: Path) -> str:
    """Its file's name, or its folder's where the file has the usual one."""
    file = report_file(path).resolve()
    folder = privacy.last_name(file.parent)
    return f"{folder}/{RECORD}" if file.name == RECORD else file.name
