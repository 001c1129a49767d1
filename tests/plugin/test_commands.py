"""diff, list and cache, and pytest's own options."""

import os
import shlex
import sys
import time
from xml.etree import ElementTree

import pytest

from pytest_claims.fixtures.readers.tables import DATA, file_hash
from tests.support.claim_code import effect
from tests.support.command import cli
from tests.support.planted import PlantedEncoder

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
    result = cli("diff", "base", "reports/latest")
    assert result.ret == 0
    return result.stdout.str()


def test_diff_shows_only_what_moved(project):
    project.write(three())
    project.record()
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
        assert cli("accept", "reports/latest", "base").ret == 0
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


@pytest.mark.usefixtures("xdist")
@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_legacy_junit_carries_the_values_on_each_case(project, workers):
    project.write(three(a=-5).replace("'e'", "'<|endoftext|> & \\x01'", 1))
    project.run("--junitxml=j.xml", "-ojunit_family=legacy", workers)
    cases = {
        case.get("name"): {p.get("name"): p.get("value") for p in case.iter("property")}
        for case in ElementTree.parse(project.path / "j.xml").iter("testcase")
    }
    assert cases["test_a"]["verdict"] == "fail"
    assert cases["test_a"]["<|endoftext|> &  : value"] == "-5.0"
    assert cases["test_b[y | z]"].items() >= {"subject": "y | z", "e: low": "4.0"}.items()


@pytest.mark.usefixtures("xdist")
@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_xunit2_has_properties_on_the_suite_only_and_a_case_for_what_fails_the_run(
    project, workers
):
    project.write(three())
    project.record()
    project.write(three(last="s.d"))
    project.run("--junitxml=j.xml", "--claims-baseline=base", workers)
    [suite] = ElementTree.parse(project.path / "j.xml").getroot()
    found = {p.get("name"): p.get("value") for p in suite.find("properties")}
    assert found.items() >= {"s.a: verdict": "pass", "s.a-b[y | z]: e: low": "4.0"}.items()
    [failure] = (child for case in suite.iter("testcase") for child in case)
    assert (failure.tag, suite.get("failures")) == ("failure", "1")
    assert "gone from this run: s.c" in failure.text


def test_the_cache_is_shown_and_pruned(project, cache):
    cache.activations(PlantedEncoder(width=2), ["a", "b"])
    for name in ("old", "used"):
        cache.result(name, int, 1, lambda: 1)
    (mine := cache.folder / "results" / "notes.txt").touch()
    for path in cache.folder.rglob("*.*"):
        os.utime(path, (0, time.time() - 40 * 86400))
    cache.result("used", int, 1, pytest.fail)

    def command(*args):
        return cli("cache", *args, f"--claims-cache={cache.folder.parent}").stdout

    command().fnmatch_lines(["planted activations (*)  * 1 *", "results  * 2 *"])
    command("prune").fnmatch_lines(["Removed 1 file*", "planted activations*", "results  * 1 *"])
    command("prune", "--days=0", "--activations").fnmatch_lines(["Removed 2*", "*holds nothing."])
    assert mine.exists()


def test_prune_leaves_files_that_only_lie_where_the_caches_own_do(project):
    names = ("results/a.csv.gz", "results/a.msgpack.gz", "results/.a.tmp", "weights/model.tar.gz")
    mine = [project.path / "v1" / name for name in (*names, "activations/gpt2/layer3.npz")]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    result = cli("cache", "prune", "--claims-cache=.", "--days=0", "--activations")
    result.stdout.fnmatch_lines(["Removed 0 files*"])
    assert all(path.exists() for path in mine)


def test_a_foreign_file_among_the_activations_is_not_taken_for_a_damaged_one(cache):
    cache.activations(PlantedEncoder(width=2), ["a"])
    [folder] = cache.folder.glob("activations/*")
    (mine := folder / "mine.npz").write_text("not an archive")
    cache.activations(PlantedEncoder(width=2), ["b"])
    assert mine.exists()


@pytest.mark.parametrize(
    ("body", "status"), [("assert 1", 0), ("assert 0", 1), ("pytest.exit('', 7)", 7)]
)
def test_run_has_the_exit_status_of_pytest_and_never_replaces_its_process(
    project, monkeypatch, body, status
):
    for name in ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_PLUGINS"):  # as a user has it
        monkeypatch.delenv(name)
    project.one_claim(body)
    command = "import os; del os.execv; from pytest_claims.cli import main; main()"
    result = project.pytester.run(sys.executable, "-c", command, "run", "test_claims.py", "-Werror")
    assert result.ret == status
