"""`--claims-falsify`: the empirical claims on evidence in which there is nothing to find."""

from collections import defaultdict

import pytest
from msgspec.structs import replace

from pytest_claims.exceptions import NotRun
from pytest_claims.record import Claim, Verdict
from pytest_claims.session.declaration import CLAIM
from pytest_claims.session.selection import keep_only
from pytest_claims.shuffles import MOST_SHUFFLES, Null, is_settled

_SETTLED = "no further shuffle is needed"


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
    """The plugin behind `--claims-falsify`: it runs each claim on as many shuffles as it takes."""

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
