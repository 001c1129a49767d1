"""What moved between two reports, and what may have moved it, as Markdown."""

from collections.abc import Iterator, Sequence

from pytest_claims import baseline, drift
from pytest_claims.formatting import measured, number
from pytest_claims.record import Check, Claim, Report, Unit
from pytest_claims.rendering import summary
from pytest_claims.rendering.findings import label_of
from pytest_claims.rendering.markdown import bullets, folded, literal, table

_VALUES = ("Claim", "Check", "Old", "New", "Change", "Tolerance")


def render(old: Report, new: Report) -> str:
    before, after = ({c.key: c for c in report.claims if c.asked} for report in (old, new))
    keys = sorted(before.keys() & after.keys())
    shared = [(baseline.comparable(before[key], after[key]), after[key]) for key in keys]
    moves = [move for pair in shared for move in _moves(*pair)]
    slight = [row for row, is_past in moves if not is_past]
    sections = {
        "Verdicts": _table(("Claim", "Old", "New", "Why"), _verdicts(shared)),
        "Values past their drift tolerance": _table(_VALUES, [r for r, past in moves if past]),
        "Checks, tables and recorded values": bullets(
            line for pair in shared for line in _rules(*pair)
        ),
        "New claims": bullets(_only_in(new, old)),
        "Claims that are gone": bullets(_only_in(old, new)),
        "Claims that are now left out": bullets(
            map(summary.name_of, sorted({*new.run.left_out} - {*old.run.left_out}))
        ),
    }
    moved = [f"### {title}\n\n{body}" for title, body in sections.items() if body]
    blocks = ["## Claims: what moved", *map(literal, _cautions(old, new)), *moved]
    if not moved:
        blocks.append(f"Nothing moved past its tolerance in the {len(shared)} results of both.")
    if slight:
        blocks.append(folded(f"{len(slight)} within their tolerance", table(_VALUES, slight)))
    if setting := _table(("Item", "Old", "New"), _setting(old, new)):
        blocks += ["### Data, models and versions", setting]
    return "\n\n".join(blocks) + "\n"


def _cautions(old: Report, new: Report) -> Iterator[str]:
    if baseline.other_evidence(old, new.studies):
        yield "The two runs used different evidence, so their values need not agree."
    for name, report in {"old": old, "new": new}.items():
        if report.run.falsify:
            yield f"The {name} run used shuffled evidence."
        yield from (f"The {name} run broke: {problem}" for problem in report.run.broken)
        if report.run.partial:
            yield f"The {name} run is partial. Claims that it lacks are not listed."


def _verdicts(shared: list[tuple[Claim, Claim]]) -> list[Sequence[str]]:
    return [
        (summary.name_of(new.key), _scoped(old), _scoped(new), new.reason or "")
        for old, new in shared
        if old.verdict != new.verdict
    ]


def _scoped(result: Claim) -> str:
    return ", ".join(filter(None, [label_of(result), result.scope]))


def _moves(old: Claim, new: Claim) -> Iterator[tuple[Sequence[str], bool]]:
    """A row for each value that reads differently or has drifted, and whether it has."""
    current = {check.name: check for check in new.checks}
    for before in old.checks:
        if after := current.get(before.name):
            first, second = measured(before), measured(after)
            if (is_past := any(drift.moves_of_check(before, after))) or first != second:
                unit = "pp" if before.unit == "%" else before.unit
                change = _change(before, after, unit)
                tolerance = "any" if before.drift is None else number(before.drift, unit)
                name = summary.name_of(new.key)
                yield (name, before.name, first, second, change, tolerance), is_past


def _change(before: Check, after: Check, unit: Unit) -> str:
    if before.value is None or after.value is None:
        return ""
    return "+" * (after.value > before.value) + number(after.value - before.value, unit)


def _rules(old: Claim, new: Claim) -> Iterator[str]:
    known = {check.name for check in old.checks}
    # Before format 3 one check stood for all assertions, so none can be called new.
    added = (c for c in new.checks if c.kind != "assertion" or old.format >= 3)
    found = [
        *baseline.changed_rules(old, new),
        *(f"{check.name!r} is a new check" for check in added if check.name not in known),
        *drift.moves_of_details(old, new),
    ]
    # A claim that did not run has no checks, and its verdict says so.
    if bool(old.checks) == bool(new.checks):
        yield from (f"{summary.name_of(new.key)}: {change}" for change in found)


def _only_in(report: Report, other: Report) -> Iterator[str]:
    """What `other` lacks, unless it left that out on purpose."""
    there = {claim.key for claim in other.claims} | set(other.run.left_out)
    vanished = set(other.run.vanished)
    asked = {claim.id for claim in other.claims if claim.asked}
    unasked = {claim.id for claim in other.claims} - asked
    for claim in report.claims:
        lacking = claim.asked and claim.key not in there and claim.id not in unasked
        if lacking and (claim.key in vanished or not other.run.partial):
            yield f"{summary.name_of(claim.key)} ({_scoped(claim)})"


def _setting(old: Report, new: Report) -> list[Sequence[str]]:
    """A run states only the facts of what it used, so one that a run lacks has not changed."""

    def facts(report: Report) -> dict[str, str]:
        evidence = {
            f"evidence of {study.id}": f"{study.evidence.name} ({study.evidence.key[:12]})"
            for study in report.studies
            if study.evidence
        }
        return evidence | report.run.provenance | {"commit": report.run.commit or "unknown"}

    before, after = facts(old), facts(new)
    return [(k, v, after[k]) for k, v in before.items() if after.get(k, v) != v]


def _table(header: Sequence[str], rows: list[Sequence[str]]) -> str:
    return table(header, rows) if rows else ""
