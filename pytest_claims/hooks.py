"""Hooks for a conftest.py or a plugin."""

from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_claims.record import Study


@pytest.hookspec
def pytest_claims_studies(config: pytest.Config) -> Sequence[Study] | None:
    """Declare studies, each with the evidence that this run tests it on."""


@pytest.hookspec
def pytest_claims_selected(
    config: pytest.Config, items: Sequence[pytest.Item]
) -> Sequence[Study] | None:
    """Prepare costly evidence, now that it is known which tests will run.

    A study that is returned replaces the declared one of its id. This is not called under
    `--collect-only`, and with xdist it is called in each worker.
    """


@pytest.hookspec(firstresult=True)
def pytest_claims_baseline(config: pytest.Config, studies: Sequence[Study]) -> Path | None:
    """Name the baseline to use when `--claims-baseline` is not given."""


@pytest.hookspec(firstresult=True)
def pytest_claims_fallback(config: pytest.Config) -> Path | None:
    """Name a report for the claims that the baseline lacks.

    Its audit claims apply, which use no evidence, and those of a study on the same evidence.
    """
