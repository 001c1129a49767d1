"""The pytest entry point: options, markers and fixtures. It does nothing without claims."""

from collections.abc import Generator
from contextlib import ExitStack, nullcontext

import pytest

from pytest_claims import hooks, settings
from pytest_claims.expect import Expect
from pytest_claims.files import named_path
from pytest_claims.journal import Journal
from pytest_claims.session.accounting import Accountant
from pytest_claims.session.collector import Collector
from pytest_claims.session.falsify import Falsifier
from pytest_claims.session.guard import Guard
from pytest_claims.session.judge import ATTEMPT, Judge
from pytest_claims.session.keeper import Keeper, clear_after_failed_start
from pytest_claims.session.recorder import Recorder
from pytest_claims.session.request import PARSER, Request
from pytest_claims.session.selection import Selector
from pytest_claims.session.studies import Studies
from pytest_claims.shuffles import Null


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    try:
        return (yield)
    except Exception:
        clear_after_failed_start(early_config)
        raise


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    if isinstance(config := pluginmanager.get_plugin("pytestconfig"), pytest.Config):
        config.stash[PARSER] = parser
    group = parser.getgroup("claims")
    group.addoption(
        "--claims-report",
        metavar="DIR",
        help="folder for report.html, .md and .json (default: reports/latest)",
    )
    group.addoption(
        "--claims-baseline",
        metavar="FILE",
        help="report to compare with, or 'none' (default: the shipped one for this evidence)",
    )
    group.addoption(
        "--claims-strict",
        action="store_true",
        help="fail the run on every claim that fails, differs or is inconclusive, known or not",
    )
    group.addoption("--claims-only", metavar="ID,ID", help="run only the claims with these ids")
    group.addoption("--claims-list", action="store_true", help="show the claims, and run nothing")
    group.addoption(
        "--claims-falsify",
        action="store_true",
        help="run the empirical claims on shuffled evidence, and fail if one keeps passing",
    )
    group.addoption(
        "--claims-cache",
        metavar="DIR",
        help="folder for activations and results (default: your cache folder)",
    )
    group.addoption(
        "--claims-recompute",
        action="store_true",
        help="ignore cached results; activations and trained weights are still reused",
    )
    group.addoption(
        "--claims-precision",
        choices=["float32", "mixed"],
        default="float32",
        help="'mixed' uses bfloat16 matrix multiplication in the encoders that support it",
    )
    group.addoption(
        "--claims-device",
        metavar="NAME",
        default="cpu",
        help="for models and large matmuls: cpu (default), auto, or a name such as cuda:1",
    )
    group.addoption(
        "--claims-scheduler",
        metavar="ADDRESS",
        help="a Dask scheduler, whose workers take over the costly computations",
    )


# First, so that the last report is set aside even if another plugin's configuration fails.
@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "claim(id, source='', ...): a claim of a study")
    config.addinivalue_line("markers", "headline: one of a study's main claims")
    config.addinivalue_line("markers", "extension: a claim in a model that its source never used")
    capture = config.pluginmanager.getplugin("capturemanager")
    chosen = settings.Settings(
        cache=named_path(config, "--claims-cache"),
        recompute=config.getoption("--claims-recompute"),
        precision=config.getoption("--claims-precision"),
        device=config.getoption("--claims-device"),
        scheduler=config.getoption("--claims-scheduler"),
        journal=Journal(capture.global_and_fixture_disabled if capture else nullcontext),
    )
    session = ExitStack()
    session.enter_context(settings.using(chosen))
    config.add_cleanup(session.close)

    falsifier = Falsifier() if config.getoption("--claims-falsify") else None
    studies = Studies(config)
    guard = Guard(config, studies)
    collector = Collector(config, studies, guard)
    plugins: dict[str, object] = {
        "selector": Selector(config),
        "falsifier": falsifier,
        "studies": studies,
        "collector": collector,
        "judge": Judge(config, studies, guard, chosen.journal, falsifier),
    }
    if not hasattr(config, "workerinput"):
        plugins["keeper"] = keeper = Keeper(config, Request(config))
        plugins["accountant"] = accountant = Accountant(config, collector, guard, keeper)
        plugins["recorder"] = Recorder(config, accountant, guard, keeper)
        keeper.start()
    for name, plugin in plugins.items():
        if plugin is not None:
            config.pluginmanager.register(plugin, f"claims-{name}")


@pytest.fixture
def expect(request: pytest.FixtureRequest) -> Expect:
    """Makes a claim's checks: `expect.effect("it beats chance", accuracy, above=0.5)`."""
    if ATTEMPT not in request.node.stash:
        pytest.fail("`expect` judges claims only: add @pytest.mark.claim(...)", pytrace=False)
    checks: Expect = request.node.stash[ATTEMPT].expect
    return checks


@pytest.fixture(scope="session")
def journal() -> Journal:
    """Shows progress and records provenance: `with journal.progress("fits", 15) as advance`."""
    return settings.current().journal


@pytest.fixture(scope="session")
def null(request: pytest.FixtureRequest) -> Null:
    """`null.shuffle(labels)` gives them back as they are, and shuffled under --claims-falsify."""
    return getattr(request, "param", Null())
