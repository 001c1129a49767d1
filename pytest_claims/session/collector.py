"""Declares each claim as its test is collected, and takes the census of them."""

import sys
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_claims.files import typed_path
from pytest_claims.result import shareable
from pytest_claims.session import falsify
from pytest_claims.session.census import Census, Entry
from pytest_claims.session.declaration import (
    CLAIM,
    command_for,
    declared_claim,
    faulty,
    name_subjects,
    place_of,
)
from pytest_claims.session.guard import Guard
from pytest_claims.session.references import References
from pytest_claims.session.studies import Studies

CENSUS = "claims_census"  # its key in what an xdist worker sends back


class Collector:
    """The plugin that turns collected tests into declared claims.

    `census` is None until collection has ended, and stays so in xdist's controlling process.
    """

    def __init__(self, config: pytest.Config, studies: Studies, guard: Guard) -> None:
        self.config, self.studies, self.guard = config, studies, guard
        self.census: Census | None = None
        self._claims: list[pytest.Function] = []
        self._files: set[Path] = set()
        self._whole: set[Path] = set()
        self._made = defaultdict[Path, list[pytest.Function]](list)
        self._is_retry = False

    def pytest_collection(self) -> None:
        config = self.config
        if config.getoption("lf", False):
            self._is_retry = bool(config.cache.get("cache/lastfailed", None))
        elif config.getoption("stepwise", False):
            self._is_retry = bool(config.cache.get("cache/stepwise", {}).get("last_failed"))

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        made = yield
        tests = [
            i for i in (made if isinstance(made, list) else ()) if isinstance(i, pytest.Function)
        ]
        self._made[collector.path] += tests
        name_subjects(tests)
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
        self._claims, self._whole = list(marked), self._collected_in_full(set(items))
        for item, marker in marked.items():
            item.stash[CLAIM] = shareable(declared_claim(item, marker))
        ids = {item.stash[CLAIM].id for item in marked}
        if {item.stash[CLAIM].control_of for item in marked} - ids - {""}:
            ids |= self.guard.fallback_ids()
        references = References(self.config, ids, self._whole)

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
        self.studies.require_used({item.stash[CLAIM].study for item in marked}, self._whole)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not (
            self.config.getoption("collectonly") or sys.exception()
        ):  # it runs after errors too
            self.studies.prepare_for(session.items)
        for item in self._claims:
            claim = item.stash[CLAIM]
            study = self.studies.of(claim)
            claim.command = command_for(item, claim, study)
            if study.evidence and not claim.audit:
                claim.scope = study.evidence.scope or f"on {study.evidence.name}"
        selected = set(session.items)
        resolved = {path: str(path.resolve()) for path in {item.path for item in self._claims}}
        entries = {
            item.nodeid: Entry(item.stash[CLAIM], resolved[item.path], item in selected)
            for item in self._claims
        }
        self.census = Census(entries, [str(file.resolve()) for file in self._whole], self._is_retry)
        if (output := getattr(self.config, "workeroutput", None)) is not None:
            output[CENSUS] = msgspec.json.encode(self.census)

    def _collected_in_full(self, items: set[pytest.Item]) -> set[Path]:
        """Node ids and `--lf` select within a file, and `--lf` passes over others unseen."""
        named = (arg.partition("::")[0] for arg in self.config.args if "::" in arg)
        files = self._files - {typed_path(self.config, name) for name in named}
        if self._is_retry:
            return {
                file for file in files & self._made.keys() if items.issuperset(self._made[file])
            }
        return files
