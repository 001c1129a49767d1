"""Records the assertions that hold while a claim runs, by tracing the frames that have any.

pytest's `pytest_assertion_pass` hook does not serve. It needs an ini option, and is silent in
bytecode that was cached without it. It sees no helper module, and no `assertEqual` or `raises`.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from pytest_claims.session.assertions.scope import Scope, outwards
from pytest_claims.session.assertions.source import Site, Source

Tracer = Callable[[FrameType, str, Any], Any]
Route = tuple[Site, ...]  # the calls that lead from the claim's body to an assertion, and itself


@contextmanager
def tracing(scope: Scope, held: Counter[Route]) -> Iterator[None]:
    """Count in `held` how often each assertion holds. A tracer such as coverage.py's goes on."""
    previous: Any = sys.gettrace()
    # By identity, since hashing a code object is slow. Holding it keeps its identity from reuse.
    silent: dict[int, CodeType] = {}

    def has_assertions(frame: FrameType) -> bool:
        code = frame.f_code
        source = scope.source(code) if scope.is_users(frame) else None
        return bool(source and source.sites and any(source.sites_by_offset(code).values()))

    def on_call(frame: FrameType, event: str, arg: Any) -> Any:
        other = None
        if previous:
            other = previous(frame, event, arg)
            sys.settrace(on_call)  # a tracer written in C puts itself back when it is called
        if id(frame.f_code) in silent:
            return other
        if frame.f_code.co_name.startswith("assert") and scope.is_users(frame):
            if frame.f_back and isinstance(caller := frame.f_back.f_trace, _FrameTracer):
                caller.entered_helper(frame.f_code.co_name)
        elif not has_assertions(frame):
            silent[id(frame.f_code)] = frame.f_code
            return other
        if (calls := scope.calls_to(outwards(frame))) is None:
            return other
        return _FrameTracer(scope.source(frame.f_code), frame.f_code, tuple(calls), held, other)

    # Python 3.12 reports single instructions only if some frame has asked for them before.
    sys._getframe().f_trace_opcodes = sys.version_info[:2] == (3, 12)
    sys.settrace(on_call)
    try:
        yield
    finally:
        if sys.gettrace() is on_call:  # or else a debugger has taken over
            sys.settrace(previous)


class _FrameTracer:
    """Follows one frame. An assertion has held once the frame leaves it without an exception."""

    def __init__(
        self,
        source: Source,
        code: CodeType,
        calls: Route,
        held: Counter[Route],
        other: Tracer | None,
    ) -> None:
        self.sites, self.crowded = source.sites_by_offset(code), source.crowded_lines
        self.calls, self.held, self.other = calls, held, other
        self.inside: Site | None = None
        self.counts = False

    def __call__(self, frame: FrameType, event: str, arg: Any) -> "_FrameTracer":
        if self.other and event != "opcode":
            self.other = self.other(frame, event, arg) or self.other
        if event == "exception":
            self.counts &= arg[0] is StopIteration
            return self
        if event == "line":
            frame.f_trace_opcodes = frame.f_lineno in self.crowded
        site = None if event == "return" else self.sites.get(frame.f_lasti, self.inside)
        if site is not self.inside:
            if self.inside and self.counts:
                self.held[*self.calls, self.inside] += 1
            self.inside, self.counts = site, True
        return self

    def entered_helper(self, name: str) -> None:
        """A call of the user's own `assert_something` checks only what that function asserts."""
        if self.inside and self.inside.name.partition("(")[0].endswith(name):
            self.counts = False
