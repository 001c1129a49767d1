"""What an exception out of a claim means: a refutation, perhaps with its example, or a crash."""

import ast
import re
from dataclasses import dataclass

import pytest

from pytest_claims.session.assertions.scope import Place, Scope, outwards
from pytest_claims.session.assertions.syntax import opens_subtest
from pytest_claims.session.assertions.tracing import Route

_EXAMPLE = re.compile(r"(?:Falsifying|Failing)[a-z ]*: *(.*)", re.DOTALL)


@dataclass(frozen=True)
class Failure:
    """An assertion that failed, and the checks after it that therefore did not run."""

    route: Route
    unreached: list[str]


def failures(scope: Scope, error: BaseException) -> list[Failure]:
    """The assertions that failed. None if it is a crash, as is one that guards the evidence."""
    if isinstance(error, BaseExceptionGroup):  # a property that fails in several ways
        found = [failures(scope, member) for member in error.exceptions]
        return [failure for some in found for failure in some] if all(found) else []
    is_failure = isinstance(error, AssertionError | pytest.fail.Exception)
    if not is_failure or isinstance(error, pytest.xfail.Exception) or not error.__traceback__:
        return []
    places = _places(error)
    own = next((i for i, (frame, _) in enumerate(places) if scope.is_users(frame)), None)
    if own is None:
        return []
    frame, offset = places[own]
    site = scope.source(frame.f_code).assertion_at(frame.f_code, offset)
    is_called = site is not None and isinstance(site.node, ast.Call)
    if not (is_called or all(map(_is_hidden, places[:own]))):
        return []
    site, calls = site or scope.site_at(frame, offset), scope.calls_to(places[own:])
    if site is None or calls is None:
        return []
    return [Failure((*calls, site), _unreached(scope, places[own:]))]


def counterexample(error: BaseException) -> str:
    """The input on which a property failed, which hypothesis attaches as a note."""
    if isinstance(error, BaseExceptionGroup):
        return "\n".join(filter(None, map(counterexample, error.exceptions)))
    notes = (_EXAMPLE.match(note) for note in getattr(error, "__notes__", ()))
    return next((found[1] for found in notes if found), "")


def _places(error: BaseException) -> list[Place]:
    """From where it was raised outwards, and on past the frame that caught it."""
    found: list[Place] = []
    entry = error.__traceback__
    while entry is not None:
        found.insert(0, (entry.tb_frame, entry.tb_lasti))
        entry = entry.tb_next
    return [*found, *outwards(found[-1][0].f_back)]


def _is_hidden(place: Place) -> bool:
    """Whether a library asks tracebacks to leave this frame out, as its assertion helpers do."""
    frame, _ = place
    names = frame.f_globals.keys() | frame.f_locals.keys()
    return bool(names & {"__tracebackhide__", "__unittest"})


def _unreached(scope: Scope, places: list[Place]) -> list[str]:
    found: list[str] = []
    for frame, offset in places:
        if scope.is_users(frame) and (site := scope.site_at(frame, offset)):
            source = scope.source(frame.f_code)
            found += source.checks_after(site.node)
            if any(map(opens_subtest, source.ancestors(site.node))):
                break
        if frame.f_code in scope.bodies:
            break
    return found
