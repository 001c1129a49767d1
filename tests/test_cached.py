"""`@cached` through pytest, with the user's files edited between runs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from pytest_claims.analysis.intervals import Estimate
from pytest_claims.fixtures import cached

FILES = {
    "deep.py": "POWER = 2\nclass Scale:\n    def of(self, x): return x ** POWER",
    "helpers.py": "import deep\ndef helper(x, by=1): return deep.Scale().of(x) * by",
    "late.py": "def offset(): return 0",
    "data.txt": "3",
    "named.txt": "0",
    "test_claims.py": """
import functools, pathlib, re, pytest
from helpers import helper
from pytest_claims.fixtures import cached
WORDS, PATTERN = {"a", "b"}, re.compile("a")

@functools.cache
def memoised(): return 100 + int(open("named.txt").read())

@cached
def measure(path, n):
    from late import offset
    return helper(int(path.read_text())) * n + offset() + len(WORDS) + memoised() + PATTERN.groups

@pytest.mark.claim("s.one")
def test_one(expect):
    "It holds."
    expect.effect("e", measure(pathlib.Path("data.txt"), 1), above=0)
""",
}


@pytest.mark.parametrize(
    ("name", "old", "new", "value"),
    [
        ("deep.py", "POWER = 2", "POWER = 3", 129),
        ("deep.py", "**", "*", 108),
        ("helpers.py", "by=1", "by=2", 120),
        ("late.py", "0", "1", 112),
        ("data.txt", "3", "4", 118),
        ("named.txt", "0", "5", 116),
        ("test_claims.py", '"b"', '"b", "c"', 112),
        ("test_claims.py", "100", "200", 211),
        ("test_claims.py", 'compile("a")', 'compile("(a)")', 112),
        ("test_claims.py", "), 1)", "), 2)", 120),
        ("test_claims.py", "above=0", "above=1", None),
        ("test_claims.py", "WORDS, PATTERN =", "# a comment\nWORDS, PATTERN =", None),
    ],
)
def test_what_decides_the_result_misses_the_cache_and_nothing_else(project, name, old, new, value):
    def run():
        project.run().assert_outcomes(passed=1)
        computed = project.report["run"]["stages"]["measure"]["computed"]
        return project.claim["checks"][0]["value"], computed

    for file, content in FILES.items():
        (project.path / file).write_text(content)
    assert run() == (111, 1)
    (project.path / name).write_text(FILES[name].replace(old, new))
    assert run() == ((value, 1) if value else (111, 0))


def test_recompute_ignores_results_once_a_run(project):
    project.write("""
        from pytest_claims.fixtures import cached
        @cached
        def outside(): return float(open(".".join(["value", "txt"])).read())

        @claim("s.one")
        def test_one(expect):
            "It holds."
            expect.effect("e", outside() + outside(), above=0)
    """)
    for written, args, value in [
        (1, [], 2),
        (5, [], 2),
        (5, ["--claims-recompute"], 10),
        (7, [], 10),
    ]:
        (project.path / "value.txt").write_text(str(written))
        project.run(*args)
        assert project.claim["checks"][0]["value"] == value
        assert project.report["run"]["stages"]["outside"]["computed"] <= 1


@dataclass
class Mine:
    found: Estimate
    rows: np.ndarray


def test_values_come_back_as_they_were():
    @cached
    def plain():
        return {"a": [np.arange(3, dtype=np.int8), float("inf")], "b": None, 3: "x"}

    @cached
    def typed():
        return Mine(Estimate(1, 0, np.float32(2)), np.eye(2)), pd.DataFrame({"a": ["x"]}, [7])

    for _ in range(2):
        found, (mine, frame) = plain(), typed()
        assert (found["a"][0].dtype, found["a"][1], found[3]) == (np.int8, np.inf, "x")
        assert (mine.found, mine.rows.tolist()) == (Estimate(1, 0, 2), [[1, 0], [0, 1]])
        assert frame.loc[7, "a"] == "x"


@pytest.mark.parametrize("value", [[range(3)], pd.Series([1]), np.array([None])])
def test_what_would_come_back_changed_is_refused(value):
    with pytest.raises(TypeError, match="cannot give back as it is"):
        cached(lambda: value)()


def test_an_argument_without_a_readable_state_is_refused():
    with pytest.raises(TypeError, match="generator, whose state cannot be read"):
        cached(lambda texts: 1)(text for text in "ab")
