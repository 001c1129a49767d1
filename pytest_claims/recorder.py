"""Gathers the verdicts into one record, writes it, and settles the exit status."""

import platform
import subprocess
import time
from collections import defaultdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import msgspec
import pytest

from pytest_claims import falsify
from pytest_claims.files import typed_path
from pytest_claims.folder import PREVIOUS, is_dry, report_folder, write_report
from pytest_claims.judge import Judge, Result
from pytest_claims.record import FORMAT, Claim, Report, Run, Stage, Study, report_file

_FILTERS = (
    "keyword",
    "markexpr",
    "deselect",
    "ignore",
    "ignore_glob",
    "lf",
    "stepwise",
    "claims_only",
)


class Recorder:
    def __init__(self, config: pytest.Config, judge: Judge) -> None:
        self.config = config
        self.judge = judge
        self.named = report_folder(config)
        self.folder = typed_path(config, self.named)
        self.started = time.time()
        self.claims: dict[str, Claim] = {}
        self.draws: defaultdict[tuple[str, str], dict[int, Claim]] = defaultdict(dict)
        self.studies: dict[str, Study] = {}
        self.provenance: dict[str, str] = {}
        self.stages: defaultdict[str, Stage] = defaultdict(Stage)
        self.collection_failed = False
        self.report: Report | None = None
        self.closing_line = ""

    def pytest_sessionstart(self) -> None:
        baseline = self.judge.baseline_path
        ours = [report_file(folder).resolve() for folder in (self.folder, self.folder / PREVIOUS)]
        if baseline and report_file(baseline).resolve() in ours:
            raise pytest.UsageError(
                f"the report would overwrite the baseline {baseline}. Choose another "
                "--claims-report, and update baselines with `pytest-claims accept`."
            )

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.collection_failed |= report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if payload := getattr(report, "claim_result", None):
            result = msgspec.json.decode(payload, type=Result)
            self.claims[report.nodeid] = result.claim
            self.draws[result.claim.key][result.draw] = result.claim
            self.studies[result.study.id] = result.study
            self.provenance |= result.provenance
            for name, stage in result.stages.items():
                self.stages[name].add(stage)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if is_dry(self.config):
            return
        vanished = self._vanished() if self._ran_everything(session) else []
        if not self.claims and not vanished:
            return
        self.report = self._assemble(session, vanished)
        exposed = any(falsify.is_exposed(claim.shuffles) for claim in self.report.claims)
        sound = not (vanished or exposed or self.report.judged_nothing)
        try:
            write_report(self.report, self.folder)
            self.closing_line = f"Report: {Path(self.named, 'report.html')}"
        except OSError as error:
            self.closing_line = f"The report could not be written: {error}"
            sound = False
        if not sound and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.report is not None:
            from pytest_claims.rendering import terminal

            terminal.summarise(self.report, terminalreporter)
            terminalreporter.line(self.closing_line)

    def _ran_everything(self, session: pytest.Session) -> bool:
        """Whether every test under the paths given has run."""
        return not (
            any(self.config.getoption(name, None) for name in _FILTERS)
            or any("::" in arg for arg in self.config.args)
            or self.collection_failed
            or session.shouldstop
            or session.shouldfail
            or session.exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.USAGE_ERROR)
        )

    def _left_files_out(self) -> bool:
        """Whether test files were named, and others lie beside them."""
        named = {typed_path(self.config, arg).resolve() for arg in self.config.args}
        patterns = self.config.getini("python_files")
        folders = {path.parent for path in named if path.is_file()}
        return any(set(folder.glob(pattern)) - named for folder in folders for pattern in patterns)

    def _missing(self) -> list[Claim]:
        ran = {claim.key for claim in self.claims.values()}
        not_asked = {claim.id for claim in self.claims.values() if not claim.asked}
        recorded = self.judge.recorded.values()
        return [claim for claim in recorded if claim.key not in ran and claim.id not in not_asked]

    def _vanished(self) -> list[tuple[str, str]]:
        paths = [(self.config.invocation_params.dir / arg).resolve() for arg in self.config.args]
        root = self.config.rootpath.resolve()
        return [
            claim.key
            for claim in self._missing()
            if any((root / claim.file).is_relative_to(path) for path in paths)
        ]

    def _assemble(self, session: pytest.Session, vanished: list[tuple[str, str]]) -> Report:
        studies = sorted(self.studies.values(), key=lambda study: study.id)
        names = dict.fromkeys(study.evidence.name for study in studies if study.evidence)
        baseline = self.judge.baseline_path
        versions = {name: version(name) for name in ("pytest-claims", "pytest")}
        whole = self._ran_everything(session) and not self._left_files_out()
        run = Run(
            evidence=" + ".join(names) or "undeclared",
            started=datetime.fromtimestamp(self.started, UTC).isoformat(timespec="seconds"),
            seconds=round(time.time() - self.started, 1),
            partial=not whole or len(self._missing()) > len(vanished),
            falsify=self.judge.falsifier is not None,
            commit=_commit(self.config.rootpath),
            baseline="/".join(report_file(baseline).parts[-2:]) if baseline else None,
            vanished=vanished,
            provenance={"python": platform.python_version(), **versions, **self.provenance},
            stages=dict(self.stages),
        )
        # xdist and session-scoped parameters both reorder tests.
        found = map(falsify.merged, self.draws.values()) if run.falsify else self.claims.values()
        claims = sorted(found, key=lambda claim: claim.key)
        return Report(format=FORMAT, run=run, studies=studies, claims=claims)


def _commit(root: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return (
            subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
        )
    except OSError:
        return None
