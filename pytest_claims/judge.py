"""Reaches each claim's verdict where its test runs, and gives the test the matching outcome."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_claims import baseline, falsify, junit
from pytest_claims.declaration import (
    CLAIM,
    command_for,
    declared_claim,
    faulty,
    has_assertion,
    place_of,
)
from pytest_claims.expect import EvidenceError, Expect, Inconclusive, NotAsked, NotRun, Unavailable
from pytest_claims.files import typed_path
from pytest_claims.folder import is_dry, report_folder, set_aside
from pytest_claims.journal import Journal
from pytest_claims.raised import counterexample, failed_assertion, users_line, without_folders
from pytest_claims.record import Check, Claim, RecordError, Report, Stage, Study, read_report
from pytest_claims.studies import Studies

EXPECT = pytest.StashKey[Expect]()


class Result(msgspec.Struct):
    """What crosses from a test to the recorder, which under xdist is in another process."""

    claim: Claim
    study: Study
    provenance: dict[str, str]
    stages: dict[str, Stage]
    draw: int


class Judge:
    def __init__(
        self, config: pytest.Config, journal: Journal, falsifier: falsify.Falsifier | None
    ) -> None:
        self.config, self.journal, self.falsifier = config, journal, falsifier
        self.studies = Studies(config)
        self.has_started = False
        self.collected: set[Path] = set()
        self.baseline_path: Path | None = None
        self.baseline: Report | None = None
        self.recorded: dict[tuple[str, str], Claim] = {}
        self.fallback: dict[tuple[str, str], Claim] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        config = self.config
        self.studies.ask_new_plugins()
        self.has_started, studies = True, list(self.studies.by_id.values())
        named = "none" if self.falsifier else config.getoption("claims_baseline")
        if named is None:
            self.baseline_path = config.hook.pytest_claims_baseline(config=config, studies=studies)
        elif named != "none":
            self.baseline_path = typed_path(config, named)
        if self.baseline_path is not None:
            self.baseline = _read_baseline(self.baseline_path)
            self.recorded = {claim.key: claim for claim in self.baseline.claims if claim.asked}
            self._refuse_other_evidence()
        if named != "none" and (path := config.hook.pytest_claims_fallback(config=config)):
            self.fallback = baseline.applicable(_read_baseline(path), studies)

    def pytest_plugin_registered(self) -> None:
        if self.has_started:
            self.studies.ask_new_plugins()
            self._refuse_other_evidence()

    def _refuse_other_evidence(self) -> None:
        if self.baseline and (
            why := baseline.evidence_conflict(self.baseline, self.studies.by_id.values())
        ):
            raise pytest.UsageError(f"--claims-baseline: {why}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        owners: dict[object, pytest.Function] = {}
        for item in items:
            if isinstance(item, pytest.Function) and (marker := item.get_closest_marker("claim")):
                claim = item.stash[CLAIM] = declared_claim(item, marker)
                first = owners.setdefault(claim.id, item)
                twin = owners.setdefault((claim.key, falsify.draw_of(item)), item)
                owner = twin if place_of(first) == place_of(item) else first
                if owner.nodeid != item.nodeid:
                    faulty(claim, item, f"the id {claim.id!r} is already used at {place_of(owner)}")
                study = self._study(claim)
                claim.command = command_for(item, claim, study)
                item.stash[EXPECT] = self._expect(claim, study)
        # These select within a file, so the other claims of that file are never seen.
        if not (self.config.getoption("lf", False) or any("::" in arg for arg in self.config.args)):
            used = {item.stash[CLAIM].study for item in items if CLAIM in item.stash}
            self.studies.require_used(used, self.collected)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed:
            self.collected.add(self.config.rootpath / report.fspath)

    def _expect(self, claim: Claim, study: Study) -> Expect:
        """Where no evidence is declared, the data is taken to be the author's own."""
        evidence = study.evidence
        if claim.audit or evidence is None:
            return Expect(own_data=not claim.extension)
        claim.scope = evidence.scope or f"on {evidence.name}"
        return Expect(own_data=evidence.own and not claim.extension, over=evidence.over)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Here and not in the recorder, which under xdist knows of no claim until one has run."""
        if any(CLAIM in item.stash for item in session.items) and not is_dry(self.config):
            set_aside(typed_path(self.config, report_folder(self.config)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if CLAIM in item.stash and item.stash[CLAIM].verdict == "error":
            raise EvidenceError(item.stash[CLAIM].reason)

    # The outermost wrapper, so that an xfail marker cannot swallow a crash.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Function, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if CLAIM not in item.stash or (call.when != "call" and call.excinfo is None):
            return report
        if self.falsifier and self.falsifier.is_needless(item):
            return report
        claim = item.stash[CLAIM]
        _reach_verdict(claim, item, call)
        if call.excinfo and isinstance(stop := call.excinfo.value, NotRun):
            claim.command = command_for(item, claim, self._study(claim), stop)
        old = self.recorded.get(claim.key) or self.fallback.get(claim.key)
        if old and claim.asked and claim.verdict != "error":
            claim.known = baseline.is_known_failure(old, claim)
            claim.changes = baseline.changes(old, claim)
        self._set_outcome(report, claim, item, call.excinfo)
        if call.excinfo and call.excinfo.errisinstance(Unavailable):
            item.session.shouldfail = "stopping, as evidence cannot be had"
        if claim.reason and call.excinfo:
            claim.reason = without_folders(claim.reason)
        item.user_properties.extend(junit.properties(claim))
        report.user_properties = list(item.user_properties)
        journal, draw = self.journal, falsify.draw_of(item)
        result = Result(claim, self._study(claim), journal.provenance, journal.take_stages(), draw)
        report.__dict__["claim_result"] = msgspec.json.encode(result).decode()
        return report

    def _study(self, claim: Claim) -> Study:
        return self.studies.by_id.get(claim.study) or Study(id=claim.study)

    def _set_outcome(
        self,
        report: pytest.TestReport,
        claim: Claim,
        item: pytest.Item,
        raised: pytest.ExceptionInfo[Any] | None,
    ) -> None:
        report.__dict__.pop("wasxfail", None)
        strict = self.config.getoption("claims_strict")
        message = f"{claim.verdict}: {claim.reason}" if claim.reason else claim.verdict
        message += f". To settle it: {claim.settle}" if claim.settle else ""
        shuffles = self.falsifier.note(item) if self.falsifier else []
        if self.falsifier and claim.verdict not in ("error", "not-run"):
            report.outcome, report.longrepr = "passed", None
            if falsify.is_exposed(shuffles):
                report.outcome = "failed"
                report.longrepr = (
                    f"{claim.id} passes on shuffled evidence, so its pass shows nothing"
                )
        elif (
            claim.changes
            or claim.verdict == "error"
            or (claim.verdict == "fail" and not claim.known)
            or (claim.verdict in ("differs", "fail", "inconclusive") and strict)
        ):
            report.outcome = "failed"
            explained = (EvidenceError, Inconclusive, NotRun, pytest.skip.Exception)
            if claim.changes or raised is None or raised.errisinstance(explained):
                moved = [f"changed since the baseline: {change}" for change in claim.changes]
                report.longrepr = "\n".join([*moved, message])
        elif claim.verdict == "pass":
            report.outcome, report.longrepr = "passed", None
        else:
            report.outcome = "skipped"
            report.longrepr = (str(item.path), (item.location[1] or 0) + 1, message)
            if claim.known:
                report.wasxfail = f"known failure: {claim.reason}"
            elif claim.verdict == "differs":
                report.wasxfail = message


def _read_baseline(path: Path) -> Report:
    try:
        return read_report(path)
    except RecordError as error:
        raise pytest.UsageError(f"--claims-baseline: {error}") from error


def _reach_verdict(claim: Claim, item: pytest.Function, call: pytest.CallInfo[None]) -> None:
    expect, raised = item.stash[EXPECT], call.excinfo
    claim.scope = expect.stated_scope or claim.scope
    claim.notes, claim.data, claim.min_jaccard = expect.notes, expect.data, expect.min_jaccard
    claim.tables, claim.plots = list(expect.tables.values()), list(expect.plots.values())
    claim.counterexample = without_folders(counterexample(raised.value)) if raised else ""
    failed = failed_assertion(item, raised.value) if raised and call.when == "call" else None
    assertions = []
    if failed or (raised is None and has_assertion(item)):
        name = failed or "its assertions"
        assertions.append(Check(name=name, kind="assertion", outcome="fail" if failed else "pass"))
    found = expect.judgement(*assertions)
    claim.verdict, claim.checks = found.verdict, found.checks
    claim.reason, claim.settle = found.reason, found.settle

    if raised is None or failed:
        if not claim.checks:
            faulty(claim, item, "this claim checks nothing: use `expect` or `assert` in its body")
    elif call.when != "teardown" and raised.errisinstance(
        (Inconclusive, NotRun, pytest.skip.Exception)
    ):
        # Stopping later does not take back a miss. But on other data, what a figure's miss means
        # is open until an effect has been checked.
        is_decided = expect.own_data or any(c.kind == "effect" for c in claim.checks)
        if not (claim.verdict in ("fail", "differs") and is_decided):
            claim.settle = getattr(raised.value, "settle", "")
            claim.verdict = "inconclusive" if raised.errisinstance(Inconclusive) else "not-run"
            claim.reason, claim.asked = str(raised.value), not raised.errisinstance(NotAsked)
    else:
        claim.verdict, claim.known, claim.changes = "error", False, []
        claim.reason, claim.settle = str(raised.value), ""
        if not raised.errisinstance(EvidenceError):
            claim.reason = f"{users_line(item, raised)}{raised.typename}: {claim.reason}"
