"""The sentences about a run and its sources that every rendering shares."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_claims.record import Cell, Claim, Report, Study
from pytest_claims.rendering.readings import is_from_earlier_rules
from pytest_claims.rendering.tables import Joined
from pytest_claims.shuffles import is_exposed, n_passes

VERDICTS = {
    "pass": "All that the sentence says held: its numbers, within our interval and the tolerance.",
    "differs": "The effect is there on our data, at another size than the source printed.",
    "fail": (
        "The data contradicts the sentence: the effect is refuted, or it is not shown and the "
        "printed size is ruled out, or a printed number is wrong on the source's own data."
    ),
    "inconclusive": "The data cannot tell either way. The claim says what would settle it.",
    "not-run": "It was not tested in this run: it needs other data, another model or an option.",
    "error": "The test broke. That says nothing about the claim.",
    "erratum": "An audit found a slip in the source that changes no result.",
    "wording": "An audit found words that say more, or less, than the source's numbers.",
}
TERMS = {
    "claim": "Tests what the source says. Its verdict is about the evidence named beside it.",
    "control": "Tests whether something dull, a rival, does as well. If so, the control fails.",
    "extension": "A claim in a model that the source never used. It is counted with the controls.",
    "audit": "Checks the source against its own numbers. Only a material finding is a fail.",
    "mixed": (
        "A claim runs once for each subject, such as a generator. If they disagree, their verdicts "
        "are counted. A summary quotes the subject with the middle value."
    ),
    "12 [9, 15]": "Our value and its 90% interval. With no interval, it is a plain comparison.",
    "consistent": (
        "Our interval reaches the printed number, within a tolerance; on the source's own data our "
        "value must. Otherwise ours is smaller or larger. A wide interval can reach it though our "
        'value does not: that is "consistent only by its interval".'
    ),
    "not comparable": "The printed number is shown, and is neither a match nor a miss.",
}
AUDIT = "These check the sources against their own published numbers. They replicate nothing."

_MOST_NAMED = 20


def title(study: Study) -> str:
    """The study's id and the kind of evidence that it was tested on."""
    evidence = study.evidence
    return f"{study.id}: {evidence.label or evidence.name}" if evidence else study.id


def source(study: Study) -> str:
    """The source's short name and its citation, where one does not hold the other."""
    if study.title in study.citation or not study.citation:
        return study.citation or study.title
    return f"{study.title} — {study.citation}"


def alerts(report: Report) -> Iterator[str]:
    """What a reader must know of the run as a whole."""
    if report.run.falsify:
        yield from _falsification(report.claims)
    if any(is_from_earlier_rules(check) for claim in report.claims for check in claim.checks):
        yield (
            'Verdicts beside a number marked "did not count" were reached by earlier rules, under '
            "which a claim could pass though it missed the printed number."
        )
    if report.run.partial:
        yield "Partial run: claims that were not selected or not reached are not listed."
    yield from problems(report)
    if excused := sorted({*report.run.left_out} - {*report.run.newly_left_out}):
        yield f"Left out by the project's configuration, as accepted: {_names(excused)}."
    if tipped := [claim for claim in report.claims if claim.tipped_from]:
        turns = (f"{name_of(c.key)} from {c.tipped_from} to {c.verdict}" for c in tipped)
        yield f"Tipped, with every number within its tolerance: {', '.join(turns)}."
    changed = sum(bool(claim.changes) for claim in report.claims)
    known = sum(claim.known for claim in report.claims)
    if report.run.baseline or changed or known:
        name = report.run.baseline or "for some of the claims"
        yield f"Baseline {name}: {changed} changed, {known} known to fail."


def problems(report: Report) -> Iterator[str]:
    """What fails the run, whatever the verdicts are."""
    run, remedy = report.run, "If that is meant, read `pytest-claims diff` and accept this report."
    yield from (f"This run broke. {problem}" for problem in run.broken)
    if report.judged_nothing:
        yield "This run judged nothing."
    yield from (
        f"Other evidence, so nothing is compared. {fact} {remedy}" for fact in run.other_evidence
    )
    if run.vanished:
        yield f"In the baseline but gone from this run: {_names(run.vanished)}."
    if run.newly_left_out:
        yield (
            "In the baseline, but left out by a skipped module or by the project's configuration, "
            f"such as `addopts`: {_names(run.newly_left_out)}."
        ) + ("" if report.judged_nothing else f" {remedy}")


def unreached(claim: Claim) -> str:
    """Why a failure that cut its claim short cannot be a known one, and what to do."""
    return (
        f"A failed assertion kept `{claim.unreached[0]}` from running, so as a known failure it "
        "would hide a new one. Make it an `expect.effect` or a subtest, or move it to the end."
    )


def _names(keys: Sequence[tuple[str, str]]) -> str:
    more = f", and {len(keys) - _MOST_NAMED:,} more" if len(keys) > _MOST_NAMED else ""
    return ", ".join(map(name_of, keys[:_MOST_NAMED])) + more


def name_of(key: tuple[str, str]) -> str:
    claim_id, subject = key
    return f"{claim_id}[{subject}]" if subject else claim_id


def facts(study: Study) -> dict[str, str]:
    known = {"Source": source(study), "The source's data": study.own_data}
    if study.evidence:
        known |= {"Evidence": study.evidence.description, "Limits": study.evidence.limits}
    return {name: fact for name, fact in known.items() if fact}


def provenance(report: Report) -> Iterator[Joined]:
    """When and with what the run was made, the hash of each study's data, and where time went."""
    run = report.run
    known = {"started": run.started, "seconds": str(run.seconds), "commit": run.commit or "unknown"}
    for study in report.studies:
        if study.evidence:
            known[f"evidence of {study.id}"] = f"{study.evidence.name}, key {study.evidence.key}"
    rows: list[list[Cell]] = [list(item) for item in (known | run.provenance).items()]
    yield Joined("The run", [("Item", ""), ("Value", "")], rows)
    if run.stages:
        yield Joined(
            "Its stages",
            [(name, "") for name in ("Stage", "Seconds", "Computed", "From the cache")],
            [
                [name, s.seconds, float(s.computed), float(s.cached)]
                for name, s in run.stages.items()
            ],
        )


def _falsification(claims: list[Claim]) -> Iterator[str]:
    def tallies(some: Iterable[Claim]) -> str:
        return ", ".join(
            f"{name_of(c.key)} ({n_passes(c.shuffles)} of {len(c.shuffles)} shuffles)" for c in some
        )

    ran = [claim for claim in claims if claim.verdict != "not-run"]
    exposed = [claim for claim in ran if is_exposed(claim.shuffles)]
    lucky = [c for c in ran if n_passes(c.shuffles) and not is_exposed(c.shuffles)]
    yield (
        f"Shuffled evidence, on which nothing should pass. Of {len(ran)} results, {len(exposed)} "
        "keep passing."
    )
    if exposed:
        yield f"Exposed: {tallies(exposed)}."
    if lucky:
        yield f"Passed no more often than luck allows: {tallies(lucky)}."
    tried = {claim.id for claim in ran}
    aside = {c.id: c.reason for c in claims if c.asked and c.id not in tried}
    for claim_id, reason in aside.items():
        yield f"Not tried, {claim_id}: {reason}"
