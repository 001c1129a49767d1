"""The audit: what it confirms, what it catches, and how it treats rounding."""

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.rounding import Rounded
from pytest_claims.fixtures.audit import Audit
from pytest_claims.verdicts import judge

CONFIRMED = ("stable-set", "layer-12", "layers", "table-1", "core", "domains", "operating-point")
BY_ROUNDING = {
    "flip-ratio": "9.69",
    "fold-stability": "145",
    "logo-gap": "13.4",
    "overlap": "24.8",
    "surface": "0.405",
    "run-time": "6.75",
}
IN_SUBSTANCE = {
    "order-of-magnitude": "gpt2 (7.34×",
    "reverse-weaker": "gpt2 at k = 1 (0.08% against 0.05%)",
    "sparse-end": "gpt4 at C = 0.002 (44",
    "rise-with-n": "llama-chat from 3500 to 5000",
    "last-step": "0.034",
    "gap-by-regime": "cohere-chat, gpt2 (4.43 pp against 3.63 pp)",
    "cav-by-regime": "mistral-chat, mpt (59.2 against 53.8)",
    "cohere-overlap": "0.0931 against 0.0767",
    "sign-reversal": "is 0",
    "logo-signal": "68.2%",
    "table-8": "llama-chat (0.415 pp against 0.43 pp)",
    "families": "is 2",
    "degenerate": "gpt4 at 0.001, 3500",
    "complement": "cohere-chat (8.44 pp against 1.06 pp)",
}


def test_the_audit_runs_from_anywhere_without_torch_and_finds_what_is_known(project, monkeypatch):
    project.pytester.makepyfile(torch="raise SystemExit('torch was imported')")
    monkeypatch.setenv("PYTHONPATH", str(project.path))
    assert project.cli("run", "-k", "audit", "-p", "no:cacheprovider").ret == 0
    assert project.report["run"]["baseline"] == "bundled/report.json"
    verdicts, found = {}, {}
    for claim in project.report["claims"]:
        name = claim["id"].removeprefix("neurons.audit.")
        verdicts.setdefault(name, set()).add(claim["verdict"])
        for one in claim["data"].get("discrepancies", ()):
            found[name, one["kind"]] = found.get((name, one["kind"]), "") + one["finding"]
    assert {name for name, seen in verdicts.items() if seen != {"pass"}} == set(IN_SUBSTANCE)
    assert not {name for name, _ in found} & set(CONFIRMED)
    assert set(CONFIRMED) <= set(verdicts)
    for kind, expected in {"rounding": BY_ROUNDING, "substance": IN_SUBSTANCE}.items():
        for name, number in expected.items():
            assert number in found[name, kind]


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
        (lambda a: a.below("x", {"a": (Rounded.of("2"), Rounded.of("2"))}), "pass", ["rounding"]),
        (lambda a: a.below("x", {"a": (Rounded.of("3"), Rounded.of("2"))}), "fail", ["substance"]),
        (lambda a: a.above("x", {"a": (2, 2)}), "fail", ["substance"]),
    ],
)
def test_rounding_is_told_from_substance(check, verdict, kinds):
    audit = Audit(Expect(figures_decide=True))
    check(audit)
    assert judge(audit.expect.checks)[0] == verdict
    assert [found["kind"] for found in audit.discrepancies] == kinds


def test_arithmetic_carries_the_rounding():
    assert Rounded.of("1.5e2") == Rounded(150, 145, 155)
    assert Rounded.of("1.20", 0.01) == Rounded(0.012, 0.01195, 0.01205)
    assert Rounded.of("3") - Rounded.of("1") == Rounded(2, 1, 3)
    assert Rounded.of("3") / Rounded.of("1") == Rounded(3, 2.5 / 1.5, 7)
