# pytester unloads what a run imports, and compiled modules cannot be loaded twice.
import matplotlib.backends.backend_svg
import matplotlib.figure
import matplotlib.style
import pytest
import sklearn.linear_model  # noqa: F401
from huggingface_hub import constants

from tests.support.fixtures import cache, own_cache, project  # noqa: F401

_FONTS = matplotlib.get_cachedir()


@pytest.fixture(autouse=True)
def shared_downloads(monkeypatch):
    """Each test has a cache folder of its own, but models and fonts stay where they are."""
    monkeypatch.setenv("HF_HOME", constants.HF_HOME)
    monkeypatch.setenv("MPLCONFIGDIR", _FONTS)
