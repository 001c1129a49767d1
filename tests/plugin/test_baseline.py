import json

import pytest

from pytest_claims.record import read_report
from tests.support.claim_code import effect
from tests.support.command import cli

TWO_SUBJECTS = """
    @pytest.mark.parametrize("subject", {})
    @claim("s.one")
    def test_one(expect, subject):
        "It holds."
        expect.effect("e", 1, above=0)
"""


def members(items):
    return f"{effect(5)}\nexpect.members('m', {items})"


@pytest.mark.parametrize(
    ("before", "after", "status", "message"),
    [
        (effect(5), effect(5.4), 0, "*0 changed*"),
        (effect(5), effect(5.6), 1, "*'e' moved from 5 to 5.6*"),
        (effect(5), effect("float('nan')"), 1, "*moved from 5 to undefined*"),
        (effect(5), effect(5, above=1e-6), 1, "*threshold of 'e' changed*"),
        (effect(5), effect(5, name="other"), 1, "*'e' is no longer checked*"),
        (effect(5), "raise NotRun('gone')", 1, "*verdict was pass and is not-run*"),
        (effect(1.1), effect(0.9), 0, "*inconclusive*s.one*"),
        (effect(-0.9), effect(-1.1), 0, "Tipped*s.one from inconclusive to fail."),
        (effect(-1.1), effect(-0.9), 0, "Tipped*s.one from fail to inconclusive."),
        (effect(-5), effect(-5), 0, "*1 xfailed*"),
        (effect(-5), effect(-7), 1, "*moved from -5 to -7*"),
        (effect(-5), f"{effect(-5)}\n{effect(-5, name='new')}", 1, "*1 failed*"),
        (effect(-5), f"{effect(-5)}\n1 / 0", 1, "*ZeroDivisionError*"),
        ("assert 1 > 2", "assert 1 > 2", 0, "*1 xfailed*"),
        ("assert 1 > 2", "assert 1 < 2", 1, "*verdict was fail and is pass*"),
        ("assert 1 > 2", "assert 1 > 3", 1, "*1 failed*"),
        (members(range(10)), members(range(9)), 0, "*0 changed*"),
        (members(range(10)), members(range(7)), 1, "*Jaccard 0.70*"),
        (members([(9, 6), (9, 9)]), members([(9, 9), (9, 6)]), 0, "*0 changed*"),
        (members([(9, 6), (9, 9)]), members([(9, 6), (10, 0)]), 1, "*Jaccard 0.33*"),
    ],
)
def test_changes(project, before, after, status, message):
    project.one_claim(before)
    project.record()
    project.one_claim(after)
    result = project.guard()
    result.stdout.fnmatch_lines([message])
    assert result.ret == status


def test_a_known_failure_stays_a_failure(project):
    project.one_claim(effect(-5))
    project.record()
    assert project.guard().ret == 0
    assert (project.claim["verdict"], project.claim["known"]) == ("fail", True)
    assert project.guard("--claims-strict").ret == 1


def test_a_subject_vanishes_only_from_a_file_that_was_collected_in_full(project):
    project.write(TWO_SUBJECTS.format(["a", "b"]))
    project.record()
    assert project.guard("test_claims.py::test_one[a]").ret == 0
    assert project.report["run"]["partial"]
    project.write(TWO_SUBJECTS.format(["a"]))
    result = project.guard()
    result.stdout.fnmatch_lines(["*gone from this run: s.one?b?."])
    assert result.ret == 1


def test_accept_keeps_what_a_partial_run_skipped_and_drops_what_vanished(project):
    def accepted():
        assert cli("accept", "reports/latest", "base").ret == 0
        return [claim.subject for claim in read_report(project.path / "base").claims]

    project.write(TWO_SUBJECTS.format(["x", "y"]))
    project.run()
    assert accepted() == ["x", "y"]
    project.guard("--deselect=test_claims.py::test_one[x]")
    assert accepted() == ["x", "y"]
    project.write(TWO_SUBJECTS.format(["y"]))
    project.guard()
    assert accepted() == ["y"]


def test_accept_refuses_an_error(project):
    project.one_claim("1 / 0")
    project.run()
    cli("accept", "reports/latest", "base").stderr.fnmatch_lines(["*fix s.one first"])
    assert not (project.path / "base").exists()


def test_other_evidence_fails_the_run_until_it_is_accepted(project):
    declare = (
        'def pytest_claims_studies(): return [Study(id="s", evidence=Evidence(name="d", key="{}"))]'
    )
    project.one_claim(effect(5))
    project.write(declare.format("old"), "conftest")
    project.record()
    project.write(declare.format("new"), "conftest")
    result = project.guard()
    result.stdout.fnmatch_lines(["Other evidence*d (old)*"])
    assert result.ret == 1
    shown = cli("diff", "base", "reports/latest").stdout
    shown.fnmatch_lines(["*different evidence*", "| evidence of s | d (old) | d (new) |"])
    cli("accept", "reports/latest", "base").stdout.fnmatch_lines(["*That is accepted."])
    assert project.guard().ret == 0


def test_a_run_never_overwrites_its_baseline(project):
    project.one_claim(effect(5))
    project.record()
    project.guard("--claims-report=base").stderr.fnmatch_lines(["*would overwrite*"])


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "*not a readable report*"), (json.dumps({"format": 9}), "*Upgrade*")],
)
def test_an_unreadable_baseline_is_refused(project, content, message):
    (project.path / "base.json").write_text(content)
    project.one_claim(effect(5))
    project.run("--claims-baseline=base.json").stderr.fnmatch_lines([message])


def test_a_claim_that_was_not_asked_for_neither_differs_nor_replaces_its_entry(project):
    def stored():
        return [(c.subject, c.verdict) for c in read_report(project.path / "base").claims]

    unasked = TWO_SUBJECTS.format(["none"]).replace("expect.effect(", "raise NotAsked(", 1)
    other = """
    @claim("s.two")
    def test_two():
        "It holds."
        assert True
    """
    project.write(unasked.replace(", 1, above=0", "") + other)
    project.record()
    for source, n_accepted in [(TWO_SUBJECTS.format(["a", "b"]), 3), (unasked, 1)]:
        project.write(source.replace('NotAsked("e", 1, above=0)', "NotAsked()") + other)
        assert project.guard().ret == 0
        assert not project.report["run"]["partial"]
        result = cli("accept", "reports/latest", "base")
        result.stdout.fnmatch_lines([f"*{n_accepted} results accepted, {3 - n_accepted} kept"])
        assert stored() == [("a", "pass"), ("b", "pass"), (None, "pass")]


def test_a_report_from_before_tables_opens(project):
    project.one_claim(effect(5))
    project.record()
    path = project.path / "base/report.json"
    older = json.loads(path.read_text())
    del older["claims"][0]["tables"], older["claims"][0]["asked"]
    path.write_text(json.dumps(older))
    assert project.guard().ret == 0


@pytest.mark.parametrize(
    ("key", "audit", "status"), [("a", False, 0), ("b", False, 1), ("b", True, 0)]
)
def test_the_fallback_covers_audits_and_the_same_evidence(project, key, audit, status):
    declare = """
        from pytest_claims import Evidence, Study
        def pytest_claims_studies(config):
            return [Study(id="s", evidence=Evidence(name="n", key={!r}))]
    """
    fallback = """
        def pytest_claims_fallback(config):
            return config.rootpath / "base"
    """
    project.write(f"""
        @claim("s.one", audit={audit})
        def test_one(expect):
            "It holds."
            {effect(-5)}
    """)
    project.pytester.makeconftest(declare.format("a"))
    project.record()
    project.pytester.makeconftest(declare.format(key) + fallback)
    assert (project.run().ret, project.run("--claims-baseline=none").ret) == (status, 1)
