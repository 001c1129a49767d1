"""Reaches each claim's verdict where its test runs, and gives the test the matching outcome."""

from collections.abc import Generator
from copy import copy

import msgspec
import pytest

from pytest_claims.exceptions import EvidenceError, Inconclusive, NotRun, Unavailable
from pytest_claims.expect import Expect
from pytest_claims.journal import Journal
from pytest_claims.record import Claim
from pytest_claims.rendering import junit
from pytest_claims.result import Result, shareable
from pytest_claims.session import falsify, outcomes
from pytest_claims.session.attempt import Attempt
from pytest_claims.session.declaration import CLAIM, command_for, faulty
from pytest_claims.session.guard import Guard
from pytest_claims.session.studies import Studies

ATTEMPT = pytest.StashKey[Attempt]()

_STOPS = (Inconclusive, NotRun)
_VERDICTS = pytest.StashKey[list[str]]()  # of each attempt so far


class Judge:
    """The plugin that follows each claim's test, and attaches its result to pytest's report."""

    def __init__(
        self,
        config: pytest.Config,
        studies: Studies,
        guard: Guard,
        journal: Journal,
        falsifier: falsify.Falsifier | None,
    ) -> None:
        self.config, self.studies, self.guard = config, studies, guard
        self.journal, self.falsifier = journal, falsifier
        self._running: Attempt | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        self.studies.start()
        self.guard.open()

    # A wrapper, so that the attempt has begun before any other plugin can skip the test.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Function) -> Generator[None, None, None]:
        if CLAIM in item.stash:
            claim, verdicts = item.stash[CLAIM], item.stash.setdefault(_VERDICTS, [])
            item.stash[ATTEMPT] = Attempt(item, claim, self._expect(claim), list(verdicts))
            verdicts.append("not-run")
        return (yield)

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtest_setup")
    def pytest_runtest_setup_of_a_faulty_claim(self, item: pytest.Item) -> None:
        if CLAIM in item.stash and item.stash[CLAIM].verdict == "error":
            raise EvidenceError(item.stash[CLAIM].reason)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        if ATTEMPT not in item.stash:
            return (yield)
        self._running = item.stash[ATTEMPT]
        with self._running.running():
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if isinstance(report, pytest.SubtestReport) and self._running and self._running.is_running:
            self._running.end_subtest(report.context.msg, dict(report.context.kwargs))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """Lets go of the attempt, whose exceptions may hold models and activations."""
        try:
            return (yield)
        finally:
            self._running = None
            if ATTEMPT in item.stash:
                del item.stash[ATTEMPT]

    # The outermost wrapper, so that an xfail marker cannot swallow a crash.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Function, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if ATTEMPT in item.stash and call.excinfo and call.excinfo.errisinstance(_STOPS):
            call.excinfo.traceback = call.excinfo.traceback[:0]  # never shown, and slow to format
        report = yield
        if ATTEMPT not in item.stash or (call.when != "call" and call.excinfo is None):
            return report
        if self.falsifier and self.falsifier.is_needless(item):
            return report
        attempt = item.stash[ATTEMPT]
        if call.excinfo:
            shown = str(report.longrepr) if attempt.is_running else ""
            attempt.note(call.excinfo.value, call.when, shown)
            if call.excinfo.errisinstance(Unavailable):
                item.session.shouldfail = "stopping, as evidence cannot be had"
        if attempt.is_running:
            if call.excinfo:  # the claim's verdict decides, and its report shows this traceback
                report.outcome = "deferred"  # type: ignore[assignment]
            return report

        result = self._result(item, attempt)
        item.stash[_VERDICTS][-1] = result.claim.verdict
        self._set_outcome(report, item, result.claim, attempt)
        if junit.allows_case_properties(self.config):
            own = list(junit.properties(result.claim))
            others = (pair for pair in item.user_properties if pair[0] not in dict(own))
            report.user_properties = item.user_properties[:] = [*others, *own]
        report.__dict__["claim_result"] = msgspec.json.encode(result).decode()
        return report

    def _expect(self, claim: Claim) -> Expect:
        """A claim's `expect`. With no evidence declared, the data counts as the author's own."""
        evidence = self.studies.of(claim).evidence
        if claim.audit or evidence is None:
            return Expect(own_data=not claim.extension)
        return Expect(own_data=evidence.own and not claim.extension, over=evidence.over)

    def _result(self, item: pytest.Function, attempt: Attempt) -> Result:
        """The result to record. A value that cannot be stored is an error of this claim alone."""
        study = self.studies.of(attempt.declared)
        try:
            claim = attempt.result()
            if stop := next((r.error for r in attempt.raised if isinstance(r.error, NotRun)), None):
                claim.command = command_for(item, claim, study, stop)
            claim = shareable(claim)
            self.guard.compare(claim)
        except Exception as error:
            problem = f"what it recorded cannot be stored: {type(error).__name__}: {error}"
            claim = shareable(faulty(copy(attempt.declared), item, problem))
        journal, draw = self.journal, falsify.draw_of(item)
        return Result(claim, study, journal.provenance, journal.take_stages(), draw)

    def _set_outcome(
        self, report: pytest.TestReport, item: pytest.Item, claim: Claim, attempt: Attempt
    ) -> None:
        shuffles = self.falsifier.note(item, claim.verdict) if self.falsifier else []
        if self.falsifier and claim.verdict not in ("error", "not-run"):
            outcomes.set_outcome_on_shuffles(report, claim, shuffles)
            return
        tracebacks = [
            raised.traceback or report.longrepr
            for raised in attempt.raised
            if raised.when == report.when
            and not (raised.is_stop or isinstance(raised.error, EvidenceError))
        ]
        strict = self.config.getoption("claims_strict")
        outcomes.set_outcome(report, claim, strict=strict, tracebacks=tracebacks)
