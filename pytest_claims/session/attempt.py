"""One run of one claim's test: what it checked and raised, and the verdict that follows."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass
from traceback import walk_tb

import pytest
from msgspec.structs import replace

from pytest_claims import privacy
from pytest_claims.exceptions import EvidenceError, Inconclusive, NotAsked, NotRun
from pytest_claims.expect import Expect
from pytest_claims.record import Check, Claim, Outcome
from pytest_claims.session import quoting
from pytest_claims.session.assertions.failures import Failure, counterexample, failures
from pytest_claims.session.assertions.reach import may_assert
from pytest_claims.session.assertions.scope import Scope
from pytest_claims.session.assertions.source import source_of
from pytest_claims.session.assertions.tracing import Route, tracing
from pytest_claims.session.declaration import faulty

_STOPS = (Inconclusive, NotRun, pytest.skip.Exception, pytest.xfail.Exception)


@dataclass
class Raised:
    """An exception out of the test, a subtest or a fixture, with any assertions that it failed."""

    error: BaseException
    when: str
    failed: list[Failure]
    n_held: list[int]  # how often each of those had held before, in this subtest if it is one
    is_stop: bool  # whether the claim gave up on purpose
    traceback: str = ""
    subtest: str | None = None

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
        self._held_by_last_subtest = Counter[Route]()
        self._n_subtests = Counter[Route]()  # in how many each assertion held

    @contextmanager
    def running(self) -> Iterator[None]:
        """A context around the test's body. A report that is made meanwhile is a subtest's."""
        self.is_running = True
        try:
            with tracing(self.scope, self.held) if may_assert(self.scope) else nullcontext():
                yield
        finally:
            self.is_running = False

    def note(self, error: BaseException, when: str, traceback: str = "") -> None:
        failed = failures(self.scope, error) if when == "call" else []
        held = self.held - self._held_by_last_subtest
        # unittest's `expectedFailure` arrives as an xfail that none of the user's code has raised.
        is_masked = (
            isinstance(error, pytest.xfail.Exception)
            and when == "call"
            and not any(self.scope.is_users(frame) for frame, _ in walk_tb(error.__traceback__))
        )
        is_stop = when != "teardown" and isinstance(error, _STOPS) and not is_masked
        n_held = [held[failure.route] for failure in failed]
        self.raised.append(Raised(error, when, failed, n_held, is_stop, traceback))

    def end_subtest(self, message: str | None, values: dict[str, str]) -> None:
        """Name the subtest that has just ended, without measurements and addresses, which vary."""
        words = [str(message)] if message is not None else []
        words += [f"{name}={value}" for name, value in values.items() if not _is_measured(value)]
        words = [re.sub(r" at 0x[0-9a-fA-F]+", "", word) for word in words]
        label = ", ".join(privacy.without_folders(self._as_label(word)) for word in words)
        self._subtests[label] += 1
        self._n_subtests.update((self.held - self._held_by_last_subtest).keys())
        self._held_by_last_subtest = self.held.copy()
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
            claim.counterexample = quoting.without_quoted_text(examples, self._own_source())

        found = expect.judgement(*self._assertions())
        names = privacy.distinct_names([check.name for check in found.checks], surely=True)
        claim.checks = [replace(c, name=name) for c, name in zip(found.checks, names, strict=True)]
        claim.verdict = found.verdict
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
        if claim.verdict != "error":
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
            claim.reason = quoting.shareable_message(stop, self._own_source(), self.scope.is_users)
            claim.asked = not isinstance(stop, NotAsked)

    def _assertions(self) -> list[Check]:
        """One check for each assertion that held, and one for each time that one failed."""
        failed = [
            (failure.route, n_held, raised.subtest)
            for raised in self.raised
            for failure, n_held in zip(raised.failed, raised.n_held, strict=True)
        ]
        names = _names([*self.held, *(route for route, _, _ in failed)])
        checks = {
            names[route]: _check(names[route], route, "pass", self._n_subtests[route])
            for route in self.held
        }
        if self.scope.is_property:  # which of its branches run depends on the examples drawn
            for route in filter(_is_conditional, self.held):
                checks[names[route]] = replace(checks[names[route]], drift=None)
        for route, n_held, subtest in failed:
            name = names[route] + ("" if subtest is None else f" (in the subtest {subtest})")
            # Hypothesis tries as many examples as it likes.
            checks[name] = _check(name, route, "fail", 0 if self.scope.is_property else n_held)
        return list(checks.values())

    def _described(self, error: BaseException) -> str:
        if self.declared.verdict == "error":
            return self.declared.reason or ""
        message = quoting.shareable_message(error, self._own_source(), self.scope.is_users)
        if isinstance(error, pytest.xfail.Exception):
            return "`expectedFailure` hides what failed. Remove it, and accept the failure instead."
        if isinstance(error, EvidenceError):
            return message
        entries = (
            pytest.ExceptionInfo.from_exception(error).traceback if error.__traceback__ else []
        )
        own = [entry.lineno + 1 for entry in entries if entry.path == self.item.path]
        place = f"{self.item.path.name}:{own[-1]}: " if own else ""
        return f"{place}{type(error).__name__}: {message}"

    def _as_label(self, word: str) -> str:
        return quoting.as_label(word, self._own_source)

    def _own_source(self) -> str:
        return source_of(self.item.path).typed


def _names(routes: list[Route]) -> dict[Route, str]:
    """Each assertion's name, after the calls that lead to it. Those that read alike are counted."""
    names, seen = dict[Route, str](), Counter[str]()
    for route in dict.fromkeys(routes):
        name = ": ".join(dict.fromkeys(site.name for site in route))
        seen[name] += 1
        names[route] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _is_conditional(route: Route) -> bool:
    return any(site.is_conditional for site in route)


def _check(name: str, route: Route, outcome: Outcome, times: int) -> Check:
    constants = ", ".join(dict.fromkeys(site.constants for site in route if site.constants))
    return Check(name=name, kind="assertion", expected=constants, outcome=outcome, times=times)


def _is_measured(written: str) -> bool:
    """Whether this is a float with more digits than one would type."""
    return bool(re.fullmatch(r"([\w.]+\()?-?\d+\.\d{5,}(e-?\d+)?\)?", written))
