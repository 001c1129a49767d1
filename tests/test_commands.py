"""diff, list and cache, and pytest's own options."""

import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_claims.fixtures.tables import DATA, file_hash
from tests.planted import PlantedEncoder
from tests.test_baseline import effect, record

THREE = """
    @claim("s.a", source="Table 1")
    def test_a(expect, journal):
        "A <b> holds."
        journal.note("model", {model!r})
        {a}

    @pytest.mark.headline
    @pytest.mark.parametrize("subject", ["x", "y | z"])
    @claim("s.a-b")
    def test_b(expect, subject):
        "B holds."
        {b}

    @claim({last!r})
    def test_c(expect):
        "C holds."
        expect.effect("e", 7, above=0)
"""


def three(a=5, b=5, last="s.c", model="one"):
    return THREE.format(a=effect(a), b=effect(b), last=last, model=model)


def diff(project):
    result = project.cli("diff", "base", "reports/latest")
    assert result.ret == 0
    return result.stdout.str()


def test_diff_shows_only_what_moved(project):
    project.write(three())
    record(project)
    project.run()
    assert diff(project).splitlines()[2:] == [
        "Nothing moved past its tolerance in the 4 results of both."
    ]

    project.write(three(a=-5, b=5.2, last="s.d", model="two"))
    project.run()
    found = diff(project)
    for line in (
        "| s.a | pass | fail | refuted",
        r"| s.a | e | 5 \[4, 6\] | -5 \[-6, -4\] | -10 | 0.5 |",
        "### New claims\n\n- s.d (pass)",
        "### Claims that are gone\n\n- s.c (pass)",
        "<summary>2 within their tolerance</summary>",
        r"| s.a-b\[y \| z\] | e | 5 \[4, 6\] | 5.2 \[4.2, 6.2\] | +0.2 | 0.5 |",
        "| model | one | two |",
    ):
        assert line in found
    assert "pytest" not in found

    project.run("-k", "test_b")
    assert "partial" in diff(project)
    assert "gone" not in diff(project)


def test_diff_names_a_report_that_it_cannot_read(project):
    result = project.cli("diff", "absent", "absent")
    result.stderr.fnmatch_lines(["*absent*is not a readable report*"])
    assert result.ret == 1


def test_accepting_a_report_leaves_the_sources_figures_alone(project):
    before = [file_hash(path) for path in (DATA / "paper").iterdir()]
    for measured in (5, 9):
        project.one_claim(f"{effect(5)}\nexpect.figure('f', {measured}, printed=5, abs=1)")
        project.run()
        assert project.cli("accept", "reports/latest", "base").ret == 0
    accepted = (project.path / "base/report.md").read_text("utf-8")
    assert "| printed number: f | 9 (no interval) | 5 | larger" in accepted
    assert before == [file_hash(path) for path in (DATA / "paper").iterdir()]


def test_list_runs_nothing(project):
    project.write(three().replace('journal.note("model",', "raise SystemExit("))
    result = project.run("--claims-list")
    result.stdout.fnmatch_lines(
        ["s.a-b (headline)", "    B holds.", "    on: x, y | z", "s.a (Table 1)", "*A <b> holds."]
    )
    assert result.ret == 0
    assert not (project.path / "reports").exists()


def test_list_shows_the_shipped_claims(project):
    result = project.cli("list", "-m", "headline")
    assert sum("(headline" in line for line in result.outlines) == 5


def test_each_claims_command_reruns_it_alone(project):
    project.write(three())
    project.run()
    words = shlex.split(project.report["claims"][0]["command"])
    assert words == ["pytest", "test_claims.py", "--claims-only=s.a"]
    project.run(*words[1:]).assert_outcomes(passed=1)
    assert (project.claim["id"], project.report["run"]["partial"]) == ("s.a", True)
    project.run("--claims-only=s.ab").stderr.fnmatch_lines(["*no claim 's.ab'. Did you mean*"])


@pytest.mark.parametrize(
    ("args", "ids"),
    [
        (["-x"], {"s.a"}),
        (["--lf"], {"s.a"}),
        (["-k", "not test_a and not test_b"], {"s.c"}),
        (["-m", "headline"], {"s.a-b"}),
        (["test_claims.py"], {"s.a", "s.a-b", "s.c"}),
    ],
)
def test_a_run_of_some_tests_is_labelled_partial(project, args, ids):
    project.write(three(a=-5))
    project.write("def test_plain(): pass", "test_other")
    project.pytester.runpytest()
    assert not project.report["run"]["partial"]
    project.pytester.runpytest(*args).stdout.fnmatch_lines(["Partial run*"])
    assert {claim["id"] for claim in project.report["claims"]} == ids
    assert "Partial run" in project.markdown


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_junit_carries_the_values(project, workers):
    project.write(three(a=-5).replace("'e'", "'<|endoftext|> & \\x01'", 1))
    project.pytester.runpytest_subprocess("--junitxml=j.xml", workers)
    cases = {
        case.get("name"): {p.get("name"): p.get("value") for p in case.iter("property")}
        for case in ElementTree.parse(project.path / "j.xml").iter("testcase")
    }
    assert cases["test_a"]["verdict"] == "fail"
    assert cases["test_a"]["<|endoftext|> &  : value"] == "-5.0"
    assert cases["test_b[y | z]"].items() >= {"subject": "y | z", "e: low": "4.0"}.items()


def test_the_cache_is_shown_and_pruned(project, cache):
    cache.activations(PlantedEncoder(width=2), ["a", "b"])
    for name in ("old", "used"):
        cache.result(name, int, 1, lambda: 1)
    (mine := cache.folder / "results" / "notes.txt").touch()
    for path in cache.folder.rglob("*.*"):
        os.utime(path, (0, time.time() - 40 * 86400))
    cache.result("used", int, 1, pytest.fail)

    def command(*args):
        return project.cli("cache", *args, f"--claims-cache={cache.folder.parent}").stdout

    command().fnmatch_lines(["planted activations (*)  * 1 *", "results  * 2 *"])
    command("prune").fnmatch_lines(["Removed 1 file*", "planted activations*", "results  * 1 *"])
    command("prune", "--days=0", "--activations").fnmatch_lines(["Removed 2*", "*holds nothing."])
    assert mine.exists()


def test_the_workflow_passes_actionlint():
    if not (actionlint := shutil.which("actionlint")):
        pytest.skip("actionlint is not on PATH")
    workflow = Path(__file__).parent.parent / ".github/workflows/claims.yml"
    result = subprocess.run([actionlint, workflow], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")
