"""Whether a claim can reach an assertion at all. Tracing is slow, so one that cannot is spared."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import islice
from types import FunctionType, MethodType, ModuleType
from typing import Any

import pytest

from pytest_claims.session.assertions.scope import Scope, is_users
from pytest_claims.session.assertions.source import Source, source_of
from pytest_claims.session.assertions.syntax import Function

_SEES_A_HELPER = pytest.StashKey[dict[str, bool]]()  # by the file of a module
_LATE_IMPORT = re.compile(r"^(?!from |import ).*[ \t]import[ \t]", re.MULTILINE)
_MOST_ITEMS = 100  # of a list or dict that may hold checking functions


def may_assert(scope: Scope) -> bool:
    """Whether the claim's body asserts, or its file or one of its fixtures can see a helper."""
    item = scope.item
    for code in scope.bodies:
        source = scope.source(code)
        if source.sites and source.function_of(code) in source.asserting:
            return True
    known = item.config.stash.setdefault(_SEES_A_HELPER, {})
    for module in {item.module, *_modules_of(list(item.funcargs.values()))}:
        if (file := vars(module).get("__file__") or module.__name__) not in known:
            files = _files_seen_from(module, is_own=module is item.module)
            known[file] = any(_has_helper(scope, seen) for seen in files)
        if known[file]:
            return True
    return False


def _has_helper(scope: Scope, file: str) -> bool:
    """Whether a function there asserts for others, or imports more of the user's code."""
    source = source_of(file)
    names = ast.walk(source.tree) if source.sites else ()
    used = {getattr(node, "id", None) or getattr(node, "attr", None) for node in names}
    for function in source.asserting:
        if isinstance(function, ast.Lambda):
            return True
        is_a_test = function.name.startswith("test") and scope.is_test_file(file)
        if not (is_a_test and function.name not in used) and not scope.gives_evidence(
            function, file
        ):
            return True
    return any(map(_is_users_module, _late_imports(source)))


def _late_imports(source: Source) -> Iterator[str]:
    """The modules that functions import. A file whose imports are all unindented is not parsed."""
    if not _LATE_IMPORT.search(source.text):
        return
    functions = (node for node in ast.walk(source.tree) if isinstance(node, Function))
    for node in (node for function in functions for node in ast.walk(function)):
        if isinstance(node, ast.ImportFrom):
            yield "." if node.level else str(node.module)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def _is_users_module(name: str) -> bool:
    with suppress(ImportError, ValueError):
        if spec := find_spec(name.partition(".")[0]):
            places = [spec.origin] if spec.origin else spec.submodule_search_locations or ()
            return any(
                is_users(place, name) for place in places if place not in ("built-in", "frozen")
            )
    return name == "."


def _files_seen_from(module: ModuleType, *, is_own: bool) -> set[str]:
    """The user's files that a module refers to, directly or through others of them."""
    files, seen, waiting = set[str](), set[int](), [module]
    while waiting:
        names = vars(current := waiting.pop())
        file = names.get("__file__")
        is_theirs = isinstance(file, str) and is_users(file, names.get("__name__"))
        is_folder = file is None and "__path__" in names  # a package without __init__.py
        if id(current) not in seen and (is_theirs or is_folder or (is_own and current is module)):
            seen.add(id(current))
            files.update([file] if file else [])
            waiting += (found for value in list(names.values()) for found in _modules_of(value))
    return files


def _modules_of(value: Any, depth: int = 0) -> Iterator[ModuleType]:
    """Where a value's code is. Only its type is asked, as a lazy object may act on a question."""
    kind = type(value)
    if issubclass(kind, ModuleType):
        yield value
    elif kind in (list, tuple, dict, partial):
        inner = [value.func] if kind is partial else value.values() if kind is dict else value
        for item in islice(inner, _MOST_ITEMS if depth < 2 else 0):
            yield from _modules_of(item, depth + 1)
    else:
        owner = value if kind in (FunctionType, MethodType) or issubclass(kind, type) else kind
        if module := sys.modules.get(str(owner.__module__)):
            yield module
