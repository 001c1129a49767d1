"""How a run, its report and its guard grow with the number of claims."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Row, timed

from pytest_claims.record import read_report
from pytest_claims.session.report_folder import write_report

_CLAIM = '''
@pytest.mark.claim("many.c{i}")
def test_{i}(expect):
    """Head {i} beats chance."""
    expect.effect("accuracy", SimpleNamespace(value=0.7, low=0.6, high=0.8), above=0.5)
'''
_LOOP = '''
@pytest.mark.claim("loop.sum")
def test_loop(expect):
    """A loop in pure Python ends."""
    def square(x):
        return x * x
    total = sum(square(i) for i in range(20_000_000))
    {check}
'''
_IMPORTS = "import pytest\nfrom types import SimpleNamespace\n"


def rows(_: object) -> Iterator[Row]:
    for n_claims in (2_000, 20_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for start in range(0, n_claims, 500):
                claims = (_CLAIM.format(i=i) for i in range(start, start + 500))
                (folder / f"test_{start}.py").write_text(_IMPORTS + "".join(claims), "utf-8")
            yield Row(f"A run of {n_claims:,} claims", _seconds(folder, "--claims-report=first"))
            report = read_report(folder / "first")
            seconds = timed(partial(write_report, report, folder / "again"))[1]
            yield Row("Rendering its report alone", seconds)
            yield Row("The run against a baseline", _seconds(folder, "--claims-baseline=first"))

    times = []
    for check in ("assert total > 0", "expect.effect('total', total, above=0)"):
        with tempfile.TemporaryDirectory() as name:
            Path(name, "test_loop.py").write_text(_IMPORTS + _LOOP.format(check=check), "utf-8")
            times.append(_seconds(Path(name)))
    yield Row("A traced claim of pure Python calls", times[0], "with `expect` alone", times[1])


def _seconds(folder: Path, *options: str) -> float:
    command = [sys.executable, "-m", "pytest", "-q", *options]
    return timed(partial(subprocess.run, command, cwd=folder, check=True, capture_output=True))[1]
