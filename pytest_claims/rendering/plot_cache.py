"""Plots that earlier runs drew, since drawing takes longer than the rest of a warm run.

They are kept in pytest's cache and never read from a report, which may be someone else's.
"""

import hashlib
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from importlib.resources import files

import msgspec
import pytest

from pytest_claims.record import Plot
from pytest_claims.rendering.images import Image
from pytest_claims.rendering.tables import Joined

# The package's files that `plots.draw` runs or imports, and the libraries that it draws with.
DRAWING_CODE = (
    "formatting.py",
    "measurement.py",
    "record.py",
    "rendering/images.py",
    "rendering/plots.py",
    "rendering/tables.py",
)
_LIBRARIES = ("matplotlib", "numpy")

_CACHE_KEY = "claims/plots"
_MOST_SPARE = 100  # plots kept beside this run's, so that a filtered run does not evict the rest


def _digest_of_code() -> str:
    sources = [files("pytest_claims").joinpath(name).read_bytes() for name in DRAWING_CODE]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


_CODE_AT_START = _digest_of_code()


class PlotCache:
    """A store of drawn plots, keyed by the plot, its table, and the code that draws it.

    Without a `cache`, as under `-p no:cacheprovider`, every plot is drawn.
    """

    def __init__(self, cache: pytest.Cache | None = None) -> None:
        self._cache = cache
        self._used: dict[str, list[Image]] = {}

    def draw(self, plot: Plot, table: Joined) -> list[Image]:
        """The images that `plots.draw` gives, from the cache if it has them."""
        if self._cache is None or self._versions is None:
            return _draw(plot, table)
        # Unlike JSON, `repr` tells None from NaN and infinity.
        key = hashlib.sha256(repr((self._versions, plot, table)).encode()).hexdigest()
        self._used[key] = self._stored.get(key) or _draw(plot, table)
        return self._used[key]

    def save(self) -> None:
        """Store what was newly drawn, and drop the oldest of the plots that were not used."""
        if self._cache is not None and self._used and self._used.keys() - self._stored.keys():
            spare = [entry for entry in self._stored.items() if entry[0] not in self._used]
            entries = [*self._used.items(), *spare[:_MOST_SPARE]]
            self._cache.set(_CACHE_KEY, msgspec.to_builtins(entries))

    @cached_property
    def _stored(self) -> dict[str, list[Image]]:
        """The cache's plots, the newest first. A damaged cache counts as empty."""
        entries = self._cache.get(_CACHE_KEY, []) if self._cache else []
        with suppress(msgspec.ValidationError):
            return dict(msgspec.convert(entries, list[tuple[str, list[Image]]]))
        return {}

    @cached_property
    def _versions(self) -> list[str] | None:
        """What draws. None if our code was edited during the run, as either version may run."""
        is_unchanged = _digest_of_code() == _CODE_AT_START
        return [_CODE_AT_START, *map(version, _LIBRARIES)] if is_unchanged else None


def _draw(plot: Plot, table: Joined) -> list[Image]:
    from pytest_claims.rendering import plots  # matplotlib takes longer to import than many a run

    return plots.draw(plot, table)
