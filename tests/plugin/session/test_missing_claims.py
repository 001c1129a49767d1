"""Claims of the baseline that have no result, and runs that judge nothing."""

import pytest

from pytest_claims.record import RecordError, read_report
from tests.support.claim_code import source


def configure(project, addopts):
    project.pytester.makeini(f"[pytest]\nmarkers = gpu\naddopts = {addopts}")


def in_baseline(project):
    return [claim.id for claim in read_report(project.path / "base").claims]


@pytest.fixture
def project(project):
    project.write(source("a", "b"))
    project.write(source("c"), "test_more")
    project.write("def test_unit(): pass", "test_unit")
    project.record()
    return project


@pytest.mark.parametrize(
    "addopts", ["", "--ignore=notebooks", "-m 'not gpu'", "-k 'not slow'", "--deselect=x", "-x"]
)
@pytest.mark.parametrize("typed", [(), ("-m", "not gpu")])
def test_a_claim_that_is_gone_is_noticed_whatever_the_filters(project, addopts, typed):
    configure(project, addopts)
    assert project.guard(*typed).ret == 0
    assert project.report["run"]["partial"] == bool(typed)
    project.write(source("a"))
    (project.path / "test_more.py").unlink()
    assert project.guard(*typed).ret == 1
    assert project.report["run"]["vanished"] == [["s.b", ""], ["s.c", ""]]


@pytest.mark.parametrize(
    ("addopts", "marks"),
    [
        ("-m 'not gpu'", "@pytest.mark.gpu"),
        ("--ignore=test_more.py", ""),
        ("test_claims.py", ""),
        ("", "pytest.importorskip('a_missing_library')"),
    ],
)
@pytest.mark.usefixtures("xdist")
@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_a_claim_that_the_project_leaves_out_fails_the_run_until_accepted(
    project, addopts, marks, workers
):
    configure(project, addopts)
    project.write(source("c", marks=marks), "test_more")
    result = project.guard(workers)
    result.stdout.fnmatch_lines(["In the baseline, but left out*"])
    assert result.ret == 1
    assert "no longer required to run: s.c" in project.accept()
    assert (project.guard().ret, in_baseline(project)) == (0, ["s.a", "s.b", "s.c"])


@pytest.mark.parametrize(
    "typed",
    [("-k", "test_a"), ("test_more.py",), ("--ignore=test_more.py",), ("test_claims.py::test_a",)],
)
def test_a_typed_filter_loses_nothing(project, typed):
    assert (project.guard(*typed).ret, project.report["run"]["partial"]) == (0, True)
    project.accept()
    assert in_baseline(project) == ["s.a", "s.b", "s.c"]


@pytest.mark.parametrize("mark", ["gpu", "skip"])
def test_a_subject_that_is_gone_is_noticed_beside_one_that_does_not_run(project, mark):
    def write(*subjects):
        values = ", ".join([*map(repr, subjects), f"pytest.param('xl', marks=pytest.mark.{mark})"])
        marks = f"@pytest.mark.parametrize('size', [{values}])"
        project.write(source("d", marks=marks).replace("test_d()", "test_d(size)"), "test_sizes")

    configure(project, "-m 'not gpu'")
    write("s", "m")
    project.record()
    write("s")
    assert (project.guard().ret, project.report["run"]["vanished"]) == (1, [["s.d", "m"]])


@pytest.mark.parametrize("paths", [("test_claims.py",), ("test_claims.py::test_a",)])
def test_a_deleted_file_is_noticed_under_any_paths_and_a_moved_one_is_not(project, paths):
    (project.path / "test_more.py").replace(project.path / "test_moved.py")
    assert project.guard(*paths).ret == 0
    (project.path / "test_moved.py").unlink()
    assert (project.guard(*paths).ret, project.report["run"]["vanished"]) == (1, [["s.c", ""]])


@pytest.mark.parametrize("addopts", ["--deselect=test_more.py", "--collect-only"])
def test_a_typed_filter_does_not_excuse_what_addopts_leaves_out(project, addopts):
    configure(project, addopts)
    assert project.guard("-m", "not gpu").ret == 1


def test_claims_outside_the_root_folder_are_not_taken_for_gone(project):
    (project.path / "root").mkdir()
    (project.path / "test_more.py").replace(project.pytester.mkdir("sub") / "test_more.py")
    project.record("--rootdir=root", ".")
    assert project.guard("--rootdir=root", "--ignore=sub", ".").ret == 0


def test_a_run_from_another_root_folder_loses_nothing(project, monkeypatch):
    (project.path / "sub").mkdir()
    (project.path / "test_more.py").replace(project.path / "sub/test_more.py")
    project.record()
    monkeypatch.chdir("sub")
    assert project.run("--claims-baseline=../base").ret == 0


@pytest.mark.parametrize("options", [(), ("--claims-strict",), ("--claims-baseline=base",)])
@pytest.mark.parametrize("left", ["", "pytest.importorskip('a_missing_library')\n# claim('s.a')"])
def test_a_run_that_judged_nothing_fails_and_leaves_no_old_pass(project, options, left):
    for name in ("test_claims", "test_more"):
        project.write(left, name)
    assert (project.run(*options).ret, project.verdicts) == (1, {})
    with pytest.raises(RecordError, match="judged nothing"):
        project.accept()


@pytest.mark.parametrize("typed", [("test_unit.py",), ("-k", "unit")])
def test_a_run_of_other_tests_is_left_alone(project, typed):
    configure(project, "--claims-baseline=base")
    before = project.report
    assert (project.run(*typed).ret, project.report) == (0, before)


@pytest.mark.usefixtures("xdist")
@pytest.mark.parametrize(
    ("first", "options", "refusal"),
    [
        ("import os; os._exit(9)", ("-n1",), "fix s.a, s.b first"),
        ("import os; os._exit(9)", ("-n1", "--max-worker-restart=0"), "broke"),
        ("raise KeyboardInterrupt", (), "interrupted"),
        ("pytest.exit('enough', returncode=0)", (), "interrupted"),
        ("(", (), "test_claims.py could not be collected"),
    ],
)
def test_a_crashed_run_fails_and_is_not_accepted(project, first, options, refusal):
    project.write(source("a", "b", first=first))
    assert project.pytester.runpytest_subprocess("--claims-baseline=base", *options).ret != 0
    assert project.report["run"]["vanished"] == []
    with pytest.raises(RecordError, match=refusal):
        project.accept()


def test_a_run_that_stops_at_a_failure_keeps_the_claims_that_it_did_not_reach(project):
    project.write(source("a", "b").replace("assert 1", "assert 0", 1))
    project.guard("-x")
    assert "1 results accepted, 2 kept" in project.accept()


@pytest.mark.parametrize("typed", [("-k", "test_a"), ("test_more.py",)])
def test_a_partial_run_on_new_evidence_is_not_accepted(project, typed):
    declared = "[Study(id='s', evidence=Evidence(name='d', key='new'))]"
    project.write(f"def pytest_claims_studies(): return {declared}", "conftest")
    project.run(*typed)
    with pytest.raises(RecordError, match="did not reach"):
        project.accept()
