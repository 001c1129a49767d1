"""`--claims-falsify`: the empirical claims on evidence in which there is nothing to find."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pytest
from msgspec.structs import replace

from pytest_claims.expect import NotRun
from pytest_claims.record import Claim, Verdict
from pytest_claims.session.declaration import CLAIM
from pytest_claims.session.selection import keep_only

if TYPE_CHECKING:
    import numpy as np

# A sound effect passes one shuffle in 20. So one that passes the first gets more, and is exposed
# by three passes. Luck does that less than once in 1,000 times.
MOST_SHUFFLES = 5
EXPOSING_PASSES = 3

T = TypeVar("T", bound=Iterable[Any])

_SETTLED = "no further shuffle is needed"


@dataclass(frozen=True)
class Null:
    """`kind` is the claim's `null=`, which names what to shuffle. It is None in a usual run."""

    kind: str | None = None
    draw: int = 0

    def rng(self, purpose: str = "") -> "np.random.Generator":
        import numpy as np

        return np.random.default_rng([self.draw, zlib.crc32(purpose.encode())])

    def shuffle(self, values: T, within: Iterable[object] | None = None) -> T:
        """A list, array or column, permuted among the places with the same value of `within`."""
        if self.kind is None:
            return values
        import numpy as np

        items = list(values)
        groups = [None] * len(items) if within is None else list(within)
        places = defaultdict(list)
        for place, (_, group) in enumerate(zip(items, groups, strict=True)):
            places[group].append(place)
        # Seeded by the content, so that two columns are not permuted alike.
        rng, order = self.rng(repr(items)), np.arange(len(items))
        for own in places.values():
            order[own] = rng.permutation(own)
        if isinstance(values, list | tuple):
            return cast(T, [items[place] for place in order])
        return cast(T, np.asarray(values)[order])


def n_passes(shuffles: Sequence[Verdict]) -> int:
    """How many shuffles showed the effect. One that differs shows it too, at another size."""
    return sum(verdict in ("pass", "differs") for verdict in shuffles)


def is_exposed(shuffles: Sequence[Verdict]) -> bool:
    return n_passes(shuffles) >= EXPOSING_PASSES


def is_settled(shuffles: Sequence[Verdict]) -> bool:
    return bool(shuffles) and (not n_passes(shuffles[:1]) or is_exposed(shuffles))


def draw_of(item: pytest.Item) -> int:
    null = item.callspec.params.get("null") if hasattr(item, "callspec") else None
    return null.draw if isinstance(null, Null) else 0


def merged(draws: dict[int, Claim]) -> Claim:
    """The first shuffle's result, or else an error, with the verdicts on all that were needed."""
    needed: list[Claim] = []
    for draw in sorted(draws):
        if not is_settled([claim.verdict for claim in needed]):
            needed.append(draws[draw])
    shown = next((claim for claim in needed if claim.verdict == "error"), needed[0])
    return replace(shown, shuffles=[claim.verdict for claim in needed])


class Falsifier:
    def __init__(self) -> None:
        self._verdicts: defaultdict[tuple[str, str], dict[int, Verdict]] = defaultdict(dict)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        marker = metafunc.definition.get_closest_marker("claim")
        if marker and "null" in metafunc.fixturenames:
            nulls = [Null(marker.kwargs.get("null", "labels"), i) for i in range(MOST_SHUFFLES)]
            names = [f"shuffle{null.draw + 1}" for null in nulls]
            metafunc.parametrize("null", nulls, ids=names, indirect=True, scope="session")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        keep_only(config, items, lambda claim: not claim.audit)
        items.sort(key=draw_of)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Function) -> None:
        claim = item.stash[CLAIM]
        if self.is_needless(item):
            pytest.skip(_SETTLED)
        if claim.no_null:
            raise NotRun(f"no shuffle applies: {claim.no_null}")
        if "null" not in item.fixturenames:
            raise NotRun("its evidence is not shuffled: pass it through `null.shuffle`")

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("", "", "") if report.skipped and _SETTLED in str(report.longrepr) else None

    def is_needless(self, item: pytest.Item) -> bool:
        """Under xdist a worker may not know, and then runs a shuffle that is not counted."""
        return is_settled(self._so_far(item, draw_of(item)))

    def note(self, item: pytest.Item, verdict: Verdict) -> list[Verdict]:
        """Count the claim's verdict on this shuffle, and give those so far."""
        self._verdicts[item.stash[CLAIM].key][draw_of(item)] = verdict
        return self._so_far(item, draw_of(item) + 1)

    def _so_far(self, item: pytest.Item, n_draws: int) -> list[Verdict]:
        known = self._verdicts[item.stash[CLAIM].key]
        return [known[draw] for draw in range(n_draws) if draw in known] if 0 in known else []
