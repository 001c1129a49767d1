"""The options of the running session, for functions that users call without a fixture."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pytest_claims.journal import Journal

CACHE_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Settings:
    """The options that say where and how evidence is computed, and the run's journal."""

    cache: Path | None = None
    recompute: bool = False
    precision: str = "float32"
    device: str = "cpu"
    scheduler: str | None = None
    journal: Journal = field(default_factory=Journal)

    @property
    def cache_folder(self) -> Path:
        import platformdirs

        return self.cache or platformdirs.user_cache_path("pytest-claims")


_ACTIVE = [Settings()]


def current() -> Settings:
    """The settings of the running session, or outside pytest the defaults."""
    return _ACTIVE[-1]


@contextmanager
def using(settings: Settings) -> Iterator[None]:
    _ACTIVE.append(settings)
    try:
        yield
    finally:
        _ACTIVE.remove(settings)
