"""What an exception out of a claim means: a refutation, perhaps with its example, or a crash."""

import re
from pathlib import Path
from typing import Any

import pytest

from pytest_claims.files import is_installed

_FOLDERS = re.compile(r"(?<![\w.:/\\)\]])(?:[A-Za-z]:)?(?:[/\\]+[^\s/\\'\"]+)+[/\\]+(?=\S)")
_EXAMPLE = re.compile(r"(?:Falsifying|Failing)[a-z ]*: *(.*)", re.DOTALL)


def failed_assertion(item: pytest.Item, error: BaseException) -> str | None:
    """The statement that failed. An assertion inside a library is a crash, and refutes nothing."""
    if isinstance(error, BaseExceptionGroup):  # a property that fails in several ways
        statements = [failed_assertion(item, member) for member in error.exceptions]
        return statements[0] if all(statements) else None
    if not isinstance(error, AssertionError | pytest.fail.Exception) or not error.__traceback__:
        return None
    raised = pytest.ExceptionInfo.from_exception(error)
    entry = (raised.traceback.filter(raised) or raised.traceback)[-1]
    if entry.path != item.path and is_installed(Path(entry.path)):
        return None
    return str(entry.statement).strip().splitlines()[0]


def counterexample(error: BaseException) -> str:
    """The input on which a property failed, which hypothesis attaches as a note."""
    if isinstance(error, BaseExceptionGroup):
        return "\n".join(filter(None, map(counterexample, error.exceptions)))
    notes = (_EXAMPLE.match(note) for note in getattr(error, "__notes__", ()))
    return next((found[1] for found in notes if found), "")


def users_line(item: pytest.Item, raised: pytest.ExceptionInfo[Any]) -> str:
    """The last place in the claim's own file that the error passed through, as a prefix."""
    own = [entry for entry in raised.traceback if entry.path == item.path]
    return f"{item.path.name}:{own[-1].lineno + 1}: " if own else ""


def without_folders(message: str) -> str:
    """Reports are shared, and the messages of exceptions tend to name home folders."""
    return _FOLDERS.sub("", message)
