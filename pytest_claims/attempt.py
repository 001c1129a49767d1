"""One run of one claim's test: what it checked and raised, and the verdict that follows."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass
from typing import Any

import pytest

from pytest_claims import privacy
from pytest_claims.assertions.failures import Failure, counterexample, failures
from pytest_claims.assertions.scope import Scope
from pytest_claims.assertions.source import source_of
from pytest_claims.assertions.tracing import Route, tracing
from pytest_claims.declaration import faulty
from pytest_claims.expect import EvidenceError, Expect, Inconclusive, NotAsked, NotRun
from pytest_claims.record import Check, Claim

STOPS = (Inconclusive, NotRun, pytest.skip.Exception)


@dataclass
class Raised:
    """An exception out of the test, a subtest or a fixture, with any assertions that it failed."""

    error: BaseException
    when: str
    failed: list[Failure]
    n_held: Counter[Route]
    traceback: str = ""
    subtest: str | None = None

    @property
    def is_stop(self) -> bool:
        """Whether the claim gave up on purpose."""
        return self.when != "teardown" and isinstance(self.error, STOPS)

    @property
    def is_crash(self) -> bool:
        return not (self.failed or self.is_stop)


class Attempt:
    """One run of a claim's test. `earlier` are its verdicts so far, if a plugin retries it."""

    def __init__(
        self, item: pytest.Function, declared: Claim, expect: Expect, earlier: list[str]
    ) -> None:
        self.item, self.declared, self.expect, self.earlier = item, declared, expect, earlier
        self.scope = Scope(item)
        self.held = Counter[Route]()
        self.raised: list[Raised] = []
        self.is_running = False
        self._subtests = Counter[str]()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Around the test's body. A report that is made meanwhile is that of a subtest."""
        self.is_running = True
        try:
            with tracing(self.scope, self.held) if self.scope.may_assert() else nullcontext():
                yield
        finally:
            self.is_running = False

    def note(self, error: BaseException, when: str, traceback: str = "") -> None:
        failed = failures(self.scope, error) if when == "call" else []
        n_held = Counter[Route]()
        if failed:
            wanted = {_names(failure.route) for failure in failed}
            n_held.update({route: n for route, n in self.held.items() if _names(route) in wanted})
        self.raised.append(Raised(error, when, failed, n_held, traceback))

    def end_subtest(self, message: str | None, values: dict[str, str]) -> None:
        """Name the subtest that has just ended. A float is left out, as it may be a measurement."""
        words = [str(message)] if message is not None else []
        words += [f"{name}={value}" for name, value in values.items() if not _is_float(value)]
        label = ", ".join(privacy.without_folders(self._as_label(word)) for word in words)
        self._subtests[label] += 1
        if self.raised and self.raised[-1].traceback and self.raised[-1].subtest is None:
            n = self._subtests[label]
            self.raised[-1].subtest = label if label and n == 1 else f"{label} #{n}".strip()

    def result(self) -> Claim:
        """The claim with its verdict on all that has happened so far."""
        claim, expect = copy(self.declared), self.expect
        claim.scope = expect.stated_scope or claim.scope
        claim.notes, claim.data = list(expect.notes), expect.data
        claim.tables, claim.plots = list(expect.tables.values()), list(expect.plots.values())
        claim.min_jaccard = expect.min_jaccard
        claim.drift = expect.drift if claim.tables or claim.data else {}
        if self.earlier:
            n, verdicts = len(self.earlier) + 1, ", ".join(self.earlier)
            claim.notes.append(
                f"This is attempt {n} of a test that was retried. Before: {verdicts}."
            )
        if examples := "\n".join(filter(None, (counterexample(r.error) for r in self.raised))):
            examples = privacy.without_folders(examples)
            claim.counterexample = privacy.without_quoted_text(examples, self._own_source())

        found = expect.judgement(*self._assertions())
        claim.verdict, claim.checks = found.verdict, found.checks
        claim.reason, claim.settle = found.reason, found.settle
        if crash := next((raised for raised in self.raised if raised.is_crash), None):
            claim.verdict, claim.reason, claim.settle = "error", self._described(crash.error), ""
        elif stop := next((raised.error for raised in self.raised if raised.is_stop), None):
            self._stop(claim, stop)
        elif not claim.checks:
            problem = (
                "this claim checks nothing: no `assert` ran, and no `expect.effect` or `figure`"
            )
            faulty(claim, self.item, problem)
        if claim.verdict == "fail":
            lost = (name for r in self.raised for failure in r.failed for name in failure.unreached)
            claim.unreached = list(dict.fromkeys(lost))
        return claim

    def _stop(self, claim: Claim, stop: BaseException) -> None:
        """Stopping later does not take back a miss.

        But on other data, what a figure's miss means is open until an effect has been checked.
        """
        kinds = {check.kind for check in claim.checks if check.kind == "effect" or check.refuted}
        is_decided = self.expect.own_data or bool(kinds - {"figure"})
        if not (claim.verdict in ("fail", "differs") and is_decided):
            claim.settle = str(getattr(stop, "settle", ""))
            claim.verdict = "inconclusive" if isinstance(stop, Inconclusive) else "not-run"
            reason = privacy.without_folders(str(stop))
            claim.reason = privacy.without_quoted_text(reason, self._own_source())
            claim.asked = not isinstance(stop, NotAsked)

    def _assertions(self) -> list[Check]:
        """One check for each assertion that held, and one for each time that one failed."""
        checks = {_names(route)[0]: _check(route) for route in self.held}
        for raised in self.raised:
            for failure in raised.failed:
                # In a loop, the count tells a known failure from a new one at an earlier item.
                n = sum(raised.n_held.values())
                is_counted = n and raised.subtest is None and not self.scope.is_property
                reason = f"after it had held {n} time{'s' * (n > 1)}" if is_counted else ""
                where = "" if raised.subtest is None else f" (in the subtest {raised.subtest})"
                check = _check(failure.route, where, outcome="fail", reason=reason)
                checks[check.name] = check
        return list(checks.values())

    def _described(self, error: BaseException) -> str:
        if self.declared.verdict == "error":
            return self.declared.reason or ""
        message = privacy.shareable(error, self._own_source(), self.scope.is_users)
        if isinstance(error, EvidenceError):
            return message
        entries = (
            pytest.ExceptionInfo.from_exception(error).traceback if error.__traceback__ else []
        )
        own = [entry.lineno + 1 for entry in entries if entry.path == self.item.path]
        place = f"{self.item.path.name}:{own[-1]}: " if own else ""
        return f"{place}{type(error).__name__}: {message}"

    def _as_label(self, word: str) -> str:
        return privacy.as_label(word, self._own_source)

    def _own_source(self) -> str:
        return source_of(self.item.path).text


def _names(route: Route) -> tuple[str, str]:
    """An assertion's name, after the calls that lead to it, and the constants that they use."""
    constants = dict.fromkeys(site.constants for site in route if site.constants)
    return ": ".join(dict.fromkeys(site.name for site in route)), ", ".join(constants)


def _check(route: Route, where: str = "", outcome: Any = "pass", reason: str = "") -> Check:
    name, constants = _names(route)
    return Check(
        name=name + where, kind="assertion", expected=constants, outcome=outcome, reason=reason
    )


def _is_float(written: str) -> bool:
    number = written.removesuffix(")").rpartition("(")[2]
    try:
        float(number)
    except ValueError:
        return False
    return not number.lstrip("-").isdigit()
