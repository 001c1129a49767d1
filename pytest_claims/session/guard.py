"""The baseline of the running session, and the report that stands in where it has no entry."""

from functools import cached_property
from pathlib import Path

import pytest

from pytest_claims import baseline
from pytest_claims.files import typed_path
from pytest_claims.record import Claim, RecordError, Report, read_report
from pytest_claims.session.studies import Studies


class Guard:
    """Compares each result with the baseline, whose entries `recorded` holds by their key."""

    def __init__(self, config: pytest.Config, studies: Studies) -> None:
        self.config, self.studies = config, studies
        self.path: Path | None = None
        self.baseline: Report | None = None
        self.recorded: dict[tuple[str, str], Claim] = {}
        self._stand_ins: dict[tuple[str, str], Claim] = {}

    def open(self) -> None:
        """Read the baseline that the options or a hook name. One that is unreadable is refused."""
        config, studies = self.config, list(self.studies.by_id.values())
        named = (
            "none" if config.getoption("claims_falsify") else config.getoption("claims_baseline")
        )
        if named is None:
            self.path = config.hook.pytest_claims_baseline(config=config, studies=studies)
        elif named != "none":
            self.path = typed_path(config, named)
        if self.path is not None:
            self.baseline = _read(self.path)
            self.recorded = {claim.key: claim for claim in self.baseline.claims if claim.asked}
        if named != "none" and self._fallback:
            self._stand_ins = baseline.applicable(self._fallback, studies)

    def compare(self, claim: Claim) -> None:
        """Set what has changed since the claim's entry, if it has one for the same evidence."""
        old = self.recorded.get(claim.key)
        if old and self.baseline and not claim.audit:
            study = self.studies.of(claim)
            old = None if baseline.other_evidence(self.baseline, [study]) else old
        old = old or self._stand_ins.get(claim.key)
        if old and claim.asked and claim.verdict != "error":
            baseline.compare(old, claim)

    def fallback_ids(self) -> set[str]:
        return {claim.id for claim in self._fallback.claims} if self._fallback else set()

    @cached_property
    def _fallback(self) -> Report | None:
        path = self.config.hook.pytest_claims_fallback(config=self.config)
        return _read(path) if path else None


def _read(path: Path) -> Report:
    try:
        return read_report(path)
    except RecordError as error:
        raise pytest.UsageError(f"--claims-baseline: {error}") from error
