"""The fixtures that all tests share. As a plugin, they need no model library."""

import json
import sys
import textwrap

import pytest
from hypothesis import settings

from pytest_claims.accepting import accept_into
from pytest_claims.fixtures.cache import current_cache
from pytest_claims.settings import Settings, using

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

PREAMBLE = """
import pytest
from pytest_claims import *
from pytest_claims.analysis.intervals import Estimate
claim = pytest.mark.claim
"""


class Project:
    """A user's folder of claims."""

    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path

    def write(self, source, name="test_claims"):
        (self.path / f"{name}.py").write_text(PREAMBLE + textwrap.dedent(source), "utf-8")

    def one_claim(self, body, decorators=""):
        lines = "\n    ".join(textwrap.dedent(body).strip().splitlines())
        self.write(
            f'{decorators}\n@claim("s.one")\ndef test_one(expect):\n    "It holds."\n    {lines}\n'
        )

    def run(self, *args):
        return self.pytester.runpytest("-p", "no:cacheprovider", *args)

    def cli(self, *args):
        return self.pytester.run(
            sys.executable, "-c", "from pytest_claims.cli import main; main()", *args
        )

    def accept(self, report="reports/latest", baseline="base"):
        """What the command prints."""
        return "\n".join(accept_into(self.path / report, self.path / baseline))

    def record(self, *args):
        """Run, and make the report the baseline that `guard` uses."""
        self.run(*args)
        self.accept()

    def guard(self, *args):
        return self.run("--claims-baseline=base", *args)

    @property
    def verdicts(self):
        return {claim["id"]: claim["verdict"] for claim in self.report["claims"]}

    @property
    def report(self):
        text = (self.path / "reports/latest/report.json").read_text("utf-8")
        return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))

    @property
    def markdown(self):
        return (self.path / "reports/latest/report.md").read_text("utf-8")

    @property
    def claim(self):
        [only] = self.report["claims"]
        return only


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's cache."""
    home = tmp_path_factory.mktemp("caches")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home))
    with using(Settings(cache=home / "pytest-claims")):
        yield


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # edits follow within a second
    return Project(pytester)


@pytest.fixture
def cache(own_cache):
    return current_cache()
