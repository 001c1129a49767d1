"""What a run collected and selected, and from that, why a claim of the baseline has no result."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

import msgspec

from pytest_claims.record import Claim
from pytest_claims.session.declaration import declared_elsewhere
from pytest_claims.session.request import Request

Key = tuple[str, str]


class Entry(msgspec.Struct):
    """A claim as it is declared, the absolute path of its file, and whether it is to run."""

    claim: Claim
    path: str
    selected: bool = False


class Census(msgspec.Struct):
    """Every claim that was collected, by node id, and the files that were collected in full.

    `is_retry` says that `--lf` or `--sw` has a failure to rerun, and so leaves others out.
    """

    entries: dict[str, Entry] = msgspec.field(default_factory=dict)
    files: list[str] = msgspec.field(default_factory=list)
    is_retry: bool = False


class Absences:
    """Tells why a claim of the baseline has no result.

    "vanished": it no longer exists. "left_out": it may, and the project's configuration or a
    skipped module keeps it from running. "elsewhere": the command did not ask for it.
    """

    def __init__(
        self,
        recorded: Iterable[Claim],
        results: Collection[Claim],
        census: Census,
        request: Request,
    ) -> None:
        self.recorded, self.census, self.request = list(recorded), census, request
        self._ran = {claim.key for claim in results}
        self._collected = {entry.claim.key: entry for entry in census.entries.values()}
        self._whole = set(map(Path, census.files))
        self._root = _root_of(self.recorded, self._collected, request.root)
        self._standing = {
            entry.claim.key
            for node_id, entry in census.entries.items()
            if node_id.startswith(request.always_deselected)
        }
        # A claim that runs only on request may have other subjects then.
        asked = {claim.id for claim in results if claim.asked}
        self._unasked = {claim.id for claim in results} - asked
        self._not_run = {claim_id for claim_id, _ in self._collected} - asked

    def by_reason(self) -> Mapping[str, list[Key]]:
        found = defaultdict(list)
        for claim in self.recorded:
            if claim.key not in self._ran and claim.id not in self._unasked:
                found[self._reason(claim)].append(claim.key)
        return found

    def _reason(self, claim: Claim) -> str:
        request, file = self.request, ((self._root or self.request.root) / claim.file).resolve()
        if entry := self._collected.get(claim.key):
            is_typed = request.is_filtered and claim.key not in self._standing
            return "elsewhere" if entry.selected or is_typed or self.census.is_retry else "left_out"
        if claim.id in self._not_run:
            return "elsewhere"
        if file in self._whole or not file.exists():
            # Without a claim in common, the baseline's files may be relative to another folder.
            is_sure = self._root is not None or request.covers(file)
            if claim.id not in self._declared_elsewhere:
                return "vanished" if is_sure else "elsewhere"
            file = self._declared_elsewhere[claim.id]
        if not request.covers(file):
            return "elsewhere" if request.names_paths or request.ignores(file) else "left_out"
        is_named = request.names_tests and file in request.paths
        return "elsewhere" if is_named or self.census.is_retry else "left_out"

    @cached_property
    def _declared_elsewhere(self) -> dict[str, Path]:
        """The claims of the test files that this run did not collect in full."""
        return declared_elsewhere(self.request.config, self._root or self.request.root, self._whole)


def _root_of(recorded: list[Claim], collected: Mapping[Key, Entry], root: Path) -> Path | None:
    """The folder that the baseline's files are relative to. pytest's may depend on the command.

    It is None if the baseline has no claim in common with this run.
    """
    roots = set()
    for claim in recorded:
        if (entry := collected.get(claim.key)) and (own := Path(claim.file).parts):
            parts = Path(entry.path).parts
            is_moved = parts[-len(own) :] == own and (root / claim.file).resolve().parts != parts
            roots.add(Path(*parts[: -len(own)]) if is_moved else root)
    return roots.pop() if len(roots) == 1 else root if roots else None
