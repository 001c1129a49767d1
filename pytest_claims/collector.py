"""Declares each claim as its test is collected, and takes the census of them."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_claims import falsify
from pytest_claims.census import Census, Entry
from pytest_claims.declaration import (
    CLAIM,
    command_for,
    declared_claim,
    faulty,
    name_subjects,
    place_of,
)
from pytest_claims.guard import Guard
from pytest_claims.references import References
from pytest_claims.result import shareable
from pytest_claims.studies import Studies

CENSUS = "claims_census"  # its key in what an xdist worker sends back


class Collector:
    """`census` is None until collection has ended, and stays so in xdist's controlling process."""

    def __init__(self, config: pytest.Config, studies: Studies, guard: Guard) -> None:
        self.config, self.studies, self.guard = config, studies, guard
        self.census: Census | None = None
        self._claims: list[pytest.Item] = []
        self._files: set[Path] = set()
        self._selects_within_files = False

    def pytest_collection(self) -> None:
        config = self.config
        is_retrying = config.getoption("lf", False) and config.cache.get("cache/lastfailed", None)
        self._selects_within_files = bool(is_retrying) or any("::" in arg for arg in config.args)

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        made = yield
        if isinstance(made, list):
            name_subjects([item for item in made if isinstance(item, pytest.Function)])
        return made

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed:
            self._files.add(self.config.rootpath / report.fspath)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        marked = {
            item: marker
            for item in items
            if isinstance(item, pytest.Function) and (marker := item.get_closest_marker("claim"))
        }
        self._claims = list(marked)
        for item, marker in marked.items():
            item.stash[CLAIM] = shareable(declared_claim(item, marker))
        ids = {item.stash[CLAIM].id for item in marked}
        if any(marker.kwargs.get("control_of") not in (None, *ids) for marker in marked.values()):
            ids |= self.guard.fallback_ids()
        references = References(self.config, ids, self._whole_files())

        owners: dict[object, pytest.Function] = {}
        for item, marker in marked.items():
            claim = item.stash[CLAIM]
            first = owners.setdefault(claim.id, item)
            twin = owners.setdefault((claim.key, falsify.draw_of(item)), item)
            owner = twin if place_of(first) == place_of(item) else first
            if owner.nodeid != item.nodeid:
                faulty(claim, item, f"the id {claim.id!r} is already used at {place_of(owner)}")
            elif claim.verdict != "error" and (
                problem := references.problem(
                    claim.id, marker, takes_null="null" in item.fixturenames
                )
            ):
                faulty(claim, item, problem)
            study = self.studies.of(claim)
            claim.command = command_for(item, claim, study)
            if study.evidence and not claim.audit:
                claim.scope = study.evidence.scope or f"on {study.evidence.name}"
        if not self._selects_within_files:
            self.studies.require_used({item.stash[CLAIM].study for item in marked}, self._files)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        selected = set(session.items)
        resolved = {path: str(path.resolve()) for path in {item.path for item in self._claims}}
        entries = {
            item.nodeid: Entry(item.stash[CLAIM], resolved[item.path], item in selected)
            for item in self._claims
        }
        self.census = Census(entries, [str(file.resolve()) for file in self._whole_files()])
        if (output := getattr(self.config, "workeroutput", None)) is not None:
            output[CENSUS] = msgspec.json.encode(self.census)

    def _whole_files(self) -> set[Path]:
        return set() if self._selects_within_files else self._files
