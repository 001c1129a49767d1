import importlib
import pkgutil

# pytester unloads what a run imports, and compiled modules cannot be loaded twice.
import httpcore  # noqa: F401
import matplotlib.backends.backend_svg
import matplotlib.figure
import matplotlib.style
import pytest
import sklearn.linear_model  # noqa: F401
from huggingface_hub import constants

from pytest_claims import analysis
from tests.support.fixtures import cache, own_cache, project  # noqa: F401

# The cache finds a result's class by its module, which must therefore stay loaded too.
for module in pkgutil.walk_packages(analysis.__path__, f"{analysis.__name__}."):
    importlib.import_module(module.name)

_FONTS = matplotlib.get_cachedir()


@pytest.fixture(autouse=True)
def shared_downloads(monkeypatch):
    """Each test has a cache folder of its own, but models and fonts stay where they are."""
    monkeypatch.setenv("HF_HOME", constants.HF_HOME)
    monkeypatch.setenv("MPLCONFIGDIR", _FONTS)
