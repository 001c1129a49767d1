"""These tests start pytest about a thousand times, so each start is kept cheap."""

import gc
import os

import pytest


@pytest.fixture(scope="package", autouse=True)
def _frozen_heap():
    """Inner runs make much garbage, and each collection would walk torch's and pandas' objects."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(autouse=True)
def load_plugin(monkeypatch):
    """Inner runs load this plugin alone, unless a test adds another by its module's name."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_claims.plugin")
    return lambda name: monkeypatch.setenv(
        "PYTEST_PLUGINS", f"{os.environ['PYTEST_PLUGINS']},{name}"
    )


@pytest.fixture
def xdist(load_plugin):
    load_plugin("xdist.plugin")
