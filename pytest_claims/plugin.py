"""The pytest entry point: options, markers and fixtures. It does nothing without claims."""

import pytest

from pytest_claims import hooks
from pytest_claims.expect import Expect
from pytest_claims.journal import Journal
from pytest_claims.judge import EXPECT, Judge
from pytest_claims.recorder import Recorder

_JUDGE = pytest.StashKey[Judge]()


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("claims")
    group.addoption(
        "--claims-report",
        metavar="DIR",
        default="reports/latest",
        help="folder for report.json and report.md (default: reports/latest)",
    )
    group.addoption(
        "--claims-baseline",
        metavar="FILE",
        help="report to compare with, or 'none' (default: the shipped one for this evidence)",
    )
    group.addoption(
        "--claims-strict",
        action="store_true",
        help="fail the run on every failed or inconclusive claim, known or not",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "claim(id, source='', audit=False): a claim of a study")
    config.addinivalue_line("markers", "headline: one of a study's main claims")
    judge = config.stash[_JUDGE] = Judge(config)
    config.pluginmanager.register(judge, "claims-judge")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Recorder(config, judge), "claims-recorder")


@pytest.fixture
def expect(request: pytest.FixtureRequest) -> Expect:
    """Makes a claim's checks: `expect.effect("it beats chance", accuracy, above=0.5)`."""
    if EXPECT not in request.node.stash:
        pytest.fail("`expect` judges claims only: add @pytest.mark.claim(...)", pytrace=False)
    checks: Expect = request.node.stash[EXPECT]
    return checks


@pytest.fixture(scope="session")
def journal(pytestconfig: pytest.Config) -> Journal:
    """Shows progress and records provenance: `with journal.progress("fits", 15) as advance`."""
    return pytestconfig.stash[_JUDGE].journal
