"""The `pytest-claims` command, without the cost of starting Python."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

import pytest

from pytest_claims.cli import main


def cli(*args):
    """The status and output that a process would have. Not for `run` and `list`: see `Project`."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    argv = patch.object(sys, "argv", ["pytest-claims", *args])
    with argv, redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    if isinstance(status, str):
        print(status, file=err)
        status = 1
    return pytest.RunResult(status, out.getvalue().splitlines(), err.getvalue().splitlines(), 0)
