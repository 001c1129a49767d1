"""Whose assertions are a claim's checks: those of its body, and of the helpers that it calls."""

import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import pytest

from pytest_claims.files import is_installed
from pytest_claims.session.assertions.source import Site, Source, source_of
from pytest_claims.session.assertions.syntax import Function, gives_a_value, is_remembered

Place = tuple[FrameType, int]  # a frame, and the offset of the instruction that it is at

_CACHED_CALLS = "pytest_claims.fixtures.cache.decorator"  # the module whose frames lie above one


class Scope:
    """The code that can check something for one claim.

    A fixture, a cached function, and outside test files a function that returns a value, all make
    evidence. Their assertions guard it, and may run for one claim and not for the next.
    """

    def __init__(self, item: pytest.Function) -> None:
        self.item, self._file = item, str(item.path)
        self.is_property = hasattr(item.function, "hypothesis")
        self.bodies = set(_bodies(item.function))
        self._sources: dict[str, Source] = {}
        self._sites: dict[tuple[CodeType, int], Site | None] = {}
        self._makes_evidence: dict[CodeType, bool] = {}

    def is_users(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return file == self._file or is_users(file, frame.f_globals.get("__name__"))

    def source(self, code: CodeType) -> Source:
        if code.co_filename not in self._sources:
            self._sources[code.co_filename] = source_of(code.co_filename)
        return self._sources[code.co_filename]

    def site_at(self, frame: FrameType, offset: int) -> Site | None:
        """The call or statement at which a frame stands."""
        key = frame.f_code, offset
        if key not in self._sites:
            source = self.source(frame.f_code)
            node = source.node_at(*key)
            self._sites[key] = source.site_of(node) if node else None
        return self._sites[key]

    def calls_to(self, places: Iterable[Place]) -> list[Site] | None:
        """The user's calls that lead from the claim's body to the first of these places.

        The places go outwards. None means that an assertion there is no check of the claim.
        """
        calls: list[Site] = []
        is_call = False
        for frame, offset in places:
            if self.is_users(frame):
                if self._is_evidence(frame.f_code):
                    return None
                if is_call and (call := self.site_at(frame, offset)):
                    calls.insert(0, call)
                # Since Python 3.12 a comprehension has no frame, and its caller makes no call.
                is_call = not frame.f_code.co_name.endswith("comp>")
                if frame.f_code in self.bodies:
                    return calls
            elif frame.f_globals.get("__name__") == _CACHED_CALLS:
                return None
        return None

    def gives_evidence(self, function: Function, file: str) -> bool:
        return is_remembered(function) or (not self.is_test_file(file) and gives_a_value(function))

    def is_test_file(self, file: str) -> bool:
        patterns = ["conftest.py", *self.item.config.getini("python_files")]
        return file == self._file or any(map(Path(file).match, patterns))

    def _is_evidence(self, code: CodeType) -> bool:
        if code not in self._makes_evidence:
            function = None if code in self.bodies else self.source(code).function_of(code)
            found = function is not None and self.gives_evidence(function, code.co_filename)
            self._makes_evidence[code] = found or code.co_name == "<module>"
        return self._makes_evidence[code]


def outwards(frame: FrameType | None) -> Iterator[Place]:
    """A running frame and its callers."""
    while frame is not None:
        yield frame, frame.f_lasti
        frame = frame.f_back


def _bodies(function: Any) -> Iterator[CodeType]:
    """The test as its author wrote it, and the wrappers that decorators put around it."""
    handle = getattr(function, "hypothesis", None)
    function = handle.inner_test if handle else function
    while function is not None:
        if code := getattr(function, "__code__", None):
            yield code
        function = getattr(function, "__wrapped__", None)


@cache
def is_users(file: str, module: str | None) -> bool:
    """Whether a module is the user's, and not one of Python, of a library or of this package."""
    package, _, rest = str(module).partition(".")
    if package == "pytest_claims":
        return rest.startswith("claims.")
    path = Path(file)
    is_pythons = file.startswith("<") or path.is_relative_to(sysconfig.get_path("stdlib"))
    return not (is_pythons or is_installed(path))
