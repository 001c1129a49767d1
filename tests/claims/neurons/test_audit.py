"""The audit: what it confirms, what it catches, and how it treats rounding."""

from functools import cache

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.rounding import Rounded
from pytest_claims.claims.neurons import test_audit_held_out as held_out
from pytest_claims.fixtures.audit import Audit

CONFIRMED = ("stable-set", "degenerate", "layers", "table-1", "core", "domains", "operating-point")
BY_ROUNDING = {
    "flip-ratio": "9.69",
    "fold-stability": "145",
    "logo-gap": "13.4",
    "overlap": "24.8",
    "surface": "0.405",
    "run-time": "6.75",
}
FINDINGS = {
    "logo-humans": ("material", "also in the training set, in the authors' draws (100%"),
    "complement": ("material", "(cohere-chat) is 8.44 pp, where the paper has 1.06 pp"),
    "cohere-overlap": ("material", "against LLaMA's (0.0931"),
    "sparse-end": ("erratum", "gpt4 at C = 0.002 (44"),
    "last-step": ("erratum", "0.034"),
    "table-8-deviations": ("erratum", "llama-chat (0.415 pp against 0.43 pp)"),
    "daggers": ("erratum", "gpt4 at 0.001, 3500"),
    "reverse-weaker": ("wording", "gpt2 at k = 1 (0.08% against 0.05%)"),
    "rise-with-n": ("wording", "llama-chat from 3500 to 5000"),
    "cav-norms": ("wording", "mistral-chat, mpt (59.2 against 53.8)"),
    "families": ("wording", "is 2"),
}
OUR_READINGS = {
    "logo-signal": "68.2–87.8%",
    "order-of-magnitude": "5 of the 6 reverse ratios",
    "sign-reversal": "0 of Table 14's neurons",
    "gap-by-regime": "but for Cohere",
    "cav-by-regime": "Cohere is tuned and has 0.057",
}


def test_the_audit_runs_from_anywhere_without_torch_and_finds_what_is_known(project, monkeypatch):
    project.pytester.makepyfile(torch="raise SystemExit('torch was imported')")
    monkeypatch.setenv("PYTHONPATH", str(project.path))
    project.cli("run", "-k", "audit", "-p", "no:cacheprovider", "--claims-baseline=none")
    claims = [(c["id"].removeprefix("neurons.audit."), c) for c in project.report["claims"]]
    by_name = dict(claims)

    assert {name for name, claim in claims if claim["verdict"] != "pass"} == set(FINDINGS)
    for name, (grade, words) in FINDINGS.items():
        claim = by_name[name]
        assert (claim["verdict"], claim["grade"]) == ("fail", grade)
        assert words in " ".join([claim["reason"], *claim["notes"]])
    for name, words in OUR_READINGS.items():
        assert words in " ".join(by_name[name]["notes"])

    found = [(name, one) for name, c in claims for one in c["data"].get("discrepancies", ())]
    assert set(CONFIRMED) <= by_name.keys() - {name for name, _ in found}
    rounded = [(name, one["finding"]) for name, one in found if one["kind"] == "rounding"]
    for name, number in BY_ROUNDING.items():
        assert any(name == own and number in finding for own, finding in rounded)


def test_the_findings_are_known_failures_of_the_shipped_baseline(project):
    assert project.cli("run", "-k", "audit", "-p", "no:cacheprovider").ret == 0
    assert project.report["run"]["baseline"] == "bundled/report.json"


def judged_humans():
    expect = Expect()
    held_out.test_logo_humans(expect)
    return expect


def test_the_released_metrics_imply_that_the_full_probe_mistook_no_human():
    [table] = judged_humans().tables.values()
    assert [row["Full probe's false positives"] for row in table.rows] == [0] * 5
    assert all(0.07 < row["Sparse probe's"] < 0.12 for row in table.rows)


def test_the_shared_humans_would_pass_if_the_test_set_had_its_own(monkeypatch):
    split = held_out.split

    def apart(family):
        train, test = split(family)
        return train, test + 5000  # past the end of each bucket of humans

    monkeypatch.setattr(held_out, "split", apart)
    assert judged_humans().judgement().verdict == "pass"


def test_a_replay_that_misses_the_released_counts_charges_nobody(monkeypatch):
    monkeypatch.setattr(held_out, "N_HUMANS", (1500,) * 6)
    monkeypatch.setattr(held_out, "drawn", cache(held_out.drawn.__wrapped__))
    assert judged_humans().judgement().verdict == "inconclusive"


@pytest.mark.parametrize(
    ("check", "verdict", "kinds"),
    [
        (lambda a: a.equals("x", 0.5004, "0.500"), "pass", []),
        (lambda a: a.equals("x", 0.5006, "0.500"), "fail", ["substance"]),
        (lambda a: a.equals("x", 9.6, "10"), "pass", ["rounding"]),
        (lambda a: a.equals("x", Rounded.of("0.405"), "0.41"), "pass", ["rounding"]),
        (lambda a: a.equals("x", Rounded.of("0.404"), "0.41"), "fail", ["substance"]),
        (lambda a: a.spans("x", {"a": 6.9, "b": 13.1}, "6", "14"), "pass", ["rounding"] * 2),
        (lambda a: a.spans("x", {"a": 5.4, "b": 14.6}, "6", "14"), "fail", ["substance"] * 2),
        (lambda a: a.within("x", 7.5, "7", "8"), "pass", []),
        (lambda a: a.within("x", 6.75, "7", "8"), "pass", ["rounding"]),
        (lambda a: a.within("x", 6.4, "7", "8"), "fail", ["substance"]),
        (lambda a: a.within("x", 8.2, "7", "8.0"), "fail", ["substance"]),
        (lambda a: a.below("x", {"a": (Rounded.of("2"), Rounded.of("2"))}), "pass", ["rounding"]),
        (lambda a: a.below("x", {"a": (Rounded.of("3"), Rounded.of("2"))}), "fail", ["substance"]),
        (lambda a: a.above("x", {"a": (2, 2)}), "fail", ["substance"]),
    ],
)
def test_rounding_is_told_from_substance(check, verdict, kinds):
    audit = Audit(Expect())
    check(audit)
    assert audit.expect.judgement().verdict == verdict
    assert [found["kind"] for found in audit.discrepancies] == kinds


def test_arithmetic_carries_the_rounding():
    assert Rounded.of("1.5e2") == Rounded(150, 145, 155)
    assert Rounded.of("1.20", 0.01) == Rounded(0.012, 0.01195, 0.01205)
    assert Rounded.of("3") - Rounded.of("1") == Rounded(2, 1, 3)
    assert Rounded.of("3") / Rounded.of("1") == Rounded(3, 2.5 / 1.5, 7)
