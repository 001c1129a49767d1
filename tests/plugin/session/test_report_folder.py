"""Only our own files are replaced, and the folder's report is that of the last run."""

import shutil
import subprocess
from pathlib import Path

import pytest

from pytest_claims.record import RecordError, read_report
from tests.support.claim_code import effect, source

OLD_BASELINE = Path(__file__).parents[2] / "stored/format-2/baseline"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["report.md", "report.html", "report.json", "previous/report.md"])
def test_a_foreign_file_in_the_reports_folder_stops_the_run(project, name):
    project.one_claim("assert 1")
    (mine := project.path / "reports/latest" / name).parent.mkdir(parents=True)
    mine.write_text("# Claims report\nmy thesis")
    before = contents(project.path)
    result = project.run()
    result.stderr.fnmatch_lines([f"*{name}*It stays as it is*"])
    assert (result.ret, contents(project.path)) == (pytest.ExitCode.USAGE_ERROR, before)


@pytest.mark.parametrize(
    ("edit", "status"),
    [(lambda text: text.replace(b"\n", b"\r\n"), 0), (lambda text: b"My notes\n" + text, 4)],
)
def test_a_report_is_ours_until_it_is_edited(project, edit, status):
    project.one_claim("assert 1")
    project.run()
    (page := project.path / "reports/latest/report.md").write_bytes(edit(page.read_bytes()))
    assert project.run().ret == status


def test_accept_replaces_no_foreign_file(project):
    project.one_claim("assert 1")
    project.run()
    (project.path / "paper.md").write_text("my thesis")
    before = contents(project.path)
    with pytest.raises(RecordError, match=r"paper\.md was not written"):
        project.accept(baseline="paper.json")
    assert contents(project.path) == before


def test_no_run_overwrites_a_baseline_that_it_does_not_name(project):
    project.one_claim(effect(5))
    project.record()
    shutil.copytree(OLD_BASELINE, project.path / "old")
    for words in (["init", "-q"], ["add", "old"]):
        subprocess.run(["git", *words], check=True)
    before = contents(project.path)
    for folder in ("base", "old"):
        project.run(f"--claims-report={folder}").stderr.fnmatch_lines(["*overwrite the baseline*"])
    assert contents(project.path) == before


def test_accept_keeps_each_baseline_that_it_replaces_and_refuses_swapped_arguments(project):
    for value in (5, 7, 9):
        project.one_claim(effect(value))
        project.record()
    kept = [read_report(path) for path in (project.path / "base/replaced").iterdir()]
    assert sorted(report.claims[0].checks[0].value for report in kept) == [5, 7]
    with pytest.raises(RecordError, match="The order is"):
        project.accept("base", "reports/latest")


@pytest.mark.parametrize(
    "option", ["--fixtures", "--fixtures-per-test", "--co", "--setup-plan", "--claims-only=typo"]
)
def test_a_command_that_runs_nothing_leaves_the_report_alone(project, option):
    project.one_claim("assert 1")
    project.run(), project.run()
    before = contents(project.path / "reports")
    project.run(option)
    assert contents(project.path / "reports") == before


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("test_claims", "import nope"),
        ("conftest", "import nope"),
        ("conftest", "def pytest_configure(): 1 / 0"),
        ("conftest", "def pytest_claims_studies(): return [Study(id='typo')]"),
        ("test_claims", "import os; os._exit(0)"),
    ],
)
def test_a_run_that_breaks_leaves_no_old_report_to_be_taken_for_its_own(project, name, start):
    project.one_claim("assert 1")
    project.run()
    whole = read_report(project.path / "reports/latest")
    project.write(start, name)
    run = project.pytester.runpytest_subprocess if "_exit" in start else project.run
    for _ in range(2):
        run("-m", "not gpu")
        assert not (project.path / "reports/latest/report.json").exists() or not project.verdicts
        assert read_report(project.path / "reports/latest/previous") == whole


@pytest.mark.parametrize(
    "narrowing", [("-k", "test_a"), ("--claims-only=s.a",), ("sub",), ("-oaddopts=-k test_a",)]
)
def test_the_last_whole_report_outlives_filtered_runs(project, narrowing):
    (project.path / "sub").mkdir()
    project.write(source("a"), "sub/test_a")
    project.write(source("b"))
    project.pytester.makeini("[pytest]")
    project.run()
    whole = read_report(project.path / "reports/latest")
    for _ in range(3):
        project.run(*narrowing)
    assert project.verdicts == {"s.a": "pass"}
    assert read_report(project.path / "reports/latest/previous") == whole
