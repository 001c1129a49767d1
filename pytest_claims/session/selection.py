"""Claims by their ids: `--claims-only` and `--claims-list`."""

from collections import defaultdict
from collections.abc import Callable, Generator

import pytest

from pytest_claims.formatting import did_you_mean
from pytest_claims.record import Claim
from pytest_claims.session.declaration import CLAIM


def keep_only(
    config: pytest.Config, items: list[pytest.Item], wanted: Callable[[Claim], bool]
) -> None:
    """Deselect all other claims, and tests that are no claims."""
    kept = {item: CLAIM in item.stash and wanted(item.stash[CLAIM]) for item in items}
    config.hook.pytest_deselected(items=[item for item in items if not kept[item]])
    items[:] = [item for item in items if kept[item]]


class Selector:
    """The plugin behind `--claims-only` and `--claims-list`."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        config.option.collectonly |= config.getoption("--claims-list")

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if (named := self.config.getoption("--claims-only")) is None:
            return
        known = {item.stash[CLAIM].id for item in items if CLAIM in item.stash}
        wanted = {named} if named in known else set(map(str.strip, named.split(",")))
        if unknown := sorted(wanted - known):
            hint = did_you_mean(unknown[0], known)
            raise pytest.UsageError(f"--claims-only: there is no claim {unknown[0]!r}{hint}")
        keep_only(self.config, items, lambda claim: claim.id in wanted)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None, None, None]:
        if not self.config.getoption("--claims-list"):
            return (yield)
        from pytest_claims.rendering import terminal

        items, session.items = session.items, []  # or pytest would list the tests too
        yield
        session.items = items
        by_id = defaultdict(list)
        for item in items:
            if CLAIM in item.stash:
                by_id[item.stash[CLAIM].id].append(item.stash[CLAIM])
        if reporter := self.config.pluginmanager.get_plugin("terminalreporter"):
            terminal.list_claims(by_id.values(), reporter)
        return None
