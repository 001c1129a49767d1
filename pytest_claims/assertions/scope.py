"""Whose assertions are a claim's checks: those of its body, and of the helpers that it calls."""

import ast
import inspect
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import pytest

from pytest_claims.assertions.source import (
    Function,
    Site,
    Source,
    gives_a_value,
    is_remembered,
    source_of,
)
from pytest_claims.files import is_installed

Place = tuple[FrameType, int]  # a frame, and the offset of the instruction that it is at

_HELPERS = pytest.StashKey[dict[str, set[str]]]()


class Scope:
    """The code that can check something for one claim.

    A fixture, a cached function, and outside test files a function that returns a value, all make
    evidence. Their assertions guard it, and may run for one claim and not for the next.
    """

    def __init__(self, item: pytest.Function) -> None:
        self.item, self._file = item, str(item.path)
        self.is_property = hasattr(item.function, "hypothesis")
        self._bodies = set(_bodies(item.function))
        self._sources: dict[str, Source] = {}
        self._sites: dict[tuple[CodeType, int], Site | None] = {}
        self._makes_evidence: dict[CodeType, bool] = {}

    def is_users(self, frame: FrameType) -> bool:
        """Whether this is the user's code, and not that of Python, a library or this package."""
        file = frame.f_code.co_filename
        return file == self._file or _is_users(file, frame.f_globals.get("__name__"))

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
                if frame.f_code in self._bodies:
                    return calls
            elif frame.f_globals.get("__name__") == "pytest_claims.fixtures.cache":
                return None
        return None

    @cached_property
    def helpers(self) -> set[str]:
        """The names of the functions with assertions that the claim's file and fixtures can see."""
        item = self.item
        known = item.config.stash.setdefault(_HELPERS, {})
        found: set[str] = set()
        for module in filter(None, {item.module, *map(_module_of, item.funcargs.values())}):
            if (file := getattr(module, "__file__", None) or "") not in known:
                files = _files_seen_from(module, is_users=module is item.module)
                known[file] = {name for seen in files for name in self._helpers_in(seen)}
            found |= known[file]
        return found

    def may_assert(self) -> bool:
        """Whether any assertion is within the claim's reach. If none is, nothing need be traced."""
        for code in self._bodies:
            source = self.source(code)
            if (function := source.function_of(code)) is None:
                continue
            if any(
                isinstance(node, ast.Import | ast.ImportFrom) or node in source.asserting
                for node in ast.walk(function)
            ):
                return True
        return bool(self.helpers)

    def _helpers_in(self, file: str) -> Iterator[str]:
        for function in source_of(file).asserting:
            if not function.name.startswith("test") and not self._gives_evidence(function, file):
                yield function.name

    def _is_evidence(self, code: CodeType) -> bool:
        if code not in self._makes_evidence:
            function = None if code in self._bodies else self.source(code).function_of(code)
            found = function is not None and self._gives_evidence(function, code.co_filename)
            self._makes_evidence[code] = found or code.co_name == "<module>"
        return self._makes_evidence[code]

    def _gives_evidence(self, function: Function, file: str) -> bool:
        patterns = ["conftest.py", *self.item.config.getini("python_files")]
        is_test_file = file == self._file or any(map(Path(file).match, patterns))
        return is_remembered(function) or (not is_test_file and gives_a_value(function))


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


def _files_seen_from(module: ModuleType, *, is_users: bool) -> set[str]:
    """The user's files that a module refers to, directly or through others of them."""
    seen, waiting = set[str](), [module]
    while waiting:
        current = waiting.pop()
        file = vars(current).get("__file__")
        if file in seen or not isinstance(file, str):
            continue
        if (is_users and current is module) or _is_users(file, current.__name__):
            seen.add(file)
            waiting += filter(None, map(_module_of, list(vars(current).values())))
    return seen


def _module_of(value: Any) -> ModuleType | None:
    """Where a value's code is. Only its type is asked, as a lazy object may act on a question."""
    kind = type(value)
    if issubclass(kind, ModuleType):
        return value  # type: ignore[no-any-return]
    if kind in (FunctionType, MethodType):
        return inspect.getmodule(value)
    return sys.modules.get(str((value if issubclass(kind, type) else kind).__module__))


@cache
def _is_users(file: str, module: str | None) -> bool:
    package, _, rest = str(module).partition(".")
    if package == "pytest_claims":
        return rest.startswith("claims.")
    path = Path(file)
    is_pythons = file.startswith("<") or path.is_relative_to(sysconfig.get_path("stdlib"))
    return not (is_pythons or is_installed(path))
