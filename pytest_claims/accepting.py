"""`pytest-claims accept`: makes a report the baseline, and keeps the baseline that it replaces."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from pytest_claims.baseline import other_evidence
from pytest_claims.files import write_atomically
from pytest_claims.record import FORMAT, Claim, RecordError, Report, read_report, report_file
from pytest_claims.rendering.summary import name_of, unreached
from pytest_claims.session.report_folder import files_of, require_ours, write_report

REPLACED = "replaced"


def accept_into(source: Path, target: Path) -> Iterator[str]:
    """Update the baseline at `target` from the report at `source`, and say what was done."""
    source, target = report_file(source), report_file(target)
    report, old = read_report(source), require_ours(target)
    if old and source.samefile(target):
        raise RecordError("the report and the baseline are one file. Name another place second.")
    if (
        old
        and not old.run.accepted
        and (report.run.accepted or report.run.started < old.run.started)
    ):
        raise RecordError(
            f"{target} seems to hold the newer run, and {source} the baseline. The order is "
            "`pytest-claims accept REPORT BASELINE`."
        )
    updated = accept(report, old)
    kept = _keep_copy(target, old) if old else None
    write_report(updated, target.parent, target.name)

    offered = {(claim.key, claim.asked) for claim in report.claims}
    n_accepted = sum((claim.key, claim.asked) in offered for claim in updated.claims)
    yield f"{target}: {n_accepted} results accepted, {len(updated.claims) - n_accepted} kept"
    if old:
        yield from (
            f"{fact} That is accepted." for fact in other_evidence(old, report.studies).values()
        )
        held = {claim.key for claim in updated.claims if claim.asked}
        if dropped := [c.key for c in old.claims if c.asked and c.key not in held]:
            yield f"Dropped: {', '.join(map(name_of, dropped))}"
        if excused := sorted({*updated.run.left_out} - {*old.run.left_out}):
            yield f"Kept, and no longer required to run: {', '.join(map(name_of, excused))}"
        ids = {claim.id for claim in report.claims}
        is_unchecked = report.run.baseline is None and not report.run.partial
        if is_unchecked and any(claim.id not in ids for claim in updated.claims):
            yield "To drop the claims that are gone, accept a run with --claims-baseline."
        yield f"The baseline that it replaces is in {kept}"


def accept(report: Report, baseline: Report | None) -> Report:
    """The baseline that `report` makes. It keeps the entries that the run did not cover."""
    _require_sound(report)
    studies, claims, run = report.studies, report.claims, report.run
    left_out = set(run.left_out)
    if baseline is not None:
        kept = _still_valid(baseline, report)
        studies = list({s.id: s for s in [*baseline.studies, *studies]}.values())
        asked = {claim.id for claim in [*kept, *claims] if claim.asked}
        merged = {c.key: c for c in [*kept, *claims] if c.asked or c.id not in asked}
        if run.partial:
            left_out |= set(baseline.run.left_out)
        left_out &= merged.keys()
        claims = sorted(merged.values(), key=lambda claim: claim.key)
        run = replace(run, partial=run.partial and baseline.run.partial)
    run = replace(run, accepted=True, baseline=None, vanished=[], other_evidence=[])
    return Report(
        format=FORMAT,
        run=replace(run, left_out=sorted(left_out), newly_left_out=[]),
        studies=studies,
        claims=[replace(claim, known=False, changes=[], tipped_from=None) for claim in claims],
    )


def _require_sound(report: Report) -> None:
    if report.run.falsify:
        raise RecordError("this report is of shuffled evidence, and can be no baseline")
    if errors := sorted({claim.id for claim in report.claims if claim.verdict == "error"}):
        raise RecordError(f"no baseline excuses an error; fix {', '.join(errors)} first")
    if report.run.broken:
        raise RecordError(f"this run broke, and can be no baseline: {' '.join(report.run.broken)}")
    if report.judged_nothing:
        raise RecordError("this run judged nothing, and can be no baseline")
    if cut_short := next((claim for claim in report.claims if claim.unreached), None):
        raise RecordError(f"{name_of(cut_short.key)}: {unreached(cut_short)}")


def _still_valid(baseline: Report, report: Report) -> list[Claim]:
    """The baseline's entries, but for those that have vanished or rest on replaced evidence."""
    renewed, vanished = other_evidence(baseline, report.studies), set(report.run.vanished)
    ran = {claim.key for claim in report.claims}
    # On other evidence a claim may have other subjects.
    ran_ids = {claim.id for claim in report.claims if not (report.run.partial and claim.asked)}
    kept = [claim for claim in baseline.claims if claim.key not in vanished]
    outdated = {c.key: c for c in kept if c.study in renewed and not c.audit}
    for claim in outdated.values():
        if claim.asked and claim.key not in ran and claim.id not in ran_ids:
            raise RecordError(
                f"{renewed[claim.study]} The run did not reach {name_of(claim.key)}, whose entry "
                "would be lost. Accept a run of all of the study's claims with --claims-baseline."
            )
    return [claim for claim in kept if claim.key not in outdated]


def _keep_copy(record: Path, baseline: Report) -> Path:
    """Copy the old baseline to a name of its own, which no later copy replaces."""
    content = record.read_bytes()
    day, digest = baseline.run.started[:10] or "undated", hashlib.sha256(content).hexdigest()[:12]
    copy = record.parent / REPLACED / f"{record.stem}-{day.replace('/', '-')}-{digest}.json"
    # Renderings from before format 3 have no seal to show that they are unedited.
    unsealed = [path for path in files_of(record) if baseline.format < 3 and path.exists()]
    write_atomically(
        {copy.with_suffix(path.suffix): path.read_bytes() for path in (*unsealed, record)}
    )
    return copy
