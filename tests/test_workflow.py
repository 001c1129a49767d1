"""Our GitHub workflow, and the one that users copy."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pytest_claims.fixtures.readers.tables import DATA
from tests.support.claim_code import effect

ROOT = Path(__file__).parent.parent
THEIRS = ROOT / "examples/claims.yml"


@pytest.mark.parametrize("workflow", [ROOT / ".github/workflows/claims.yml", THEIRS])
def test_it_passes_actionlint(workflow):
    if not (actionlint := shutil.which("actionlint")):
        pytest.skip("actionlint is not on PATH")
    result = subprocess.run([actionlint, workflow], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize(("value", "status", "said"), [(5, 0, "Nothing moved"), (9, 1, "| +4 |")])
def test_the_copied_steps_guard_another_repository(project, value, status, said):
    def write(measured):
        project.one_claim(effect(measured))
        (project.path / "test_claims.py").replace(project.path / "claims/test_mine.py")

    (project.path / "claims").mkdir()
    write(5)
    project.run("claims/")
    project.accept(baseline="baseline")
    write(value)

    workflow, summary = yaml.safe_load(THEIRS.read_text("utf-8")), project.path / "summary.md"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | workflow["env"] | {"GITHUB_STEP_SUMMARY": str(summary), "PATH": path}
    steps = [s for s in workflow["jobs"]["guard"]["steps"] if "run" in s and s["name"] != "Install"]
    ran = [subprocess.run(["bash", "-eo", "pipefail", "-c", s["run"]], env=env) for s in steps]
    assert [step.returncode for step in ran] == [status, 0, 0]
    assert said in summary.read_text("utf-8")


def test_a_clone_that_converts_line_ends_has_the_same_evidence(tmp_path):
    def git(*words):
        subprocess.run(["git", "-c", "core.autocrlf=true", *words], cwd=tmp_path, check=True)

    for file in (ROOT / ".gitattributes", DATA / "pairs.csv"):
        shutil.copy(file, tmp_path)
    git("init", "-q")
    git("add", ".")
    git("checkout-index", "-a", "--prefix=clone/")
    assert (tmp_path / "clone/pairs.csv").read_bytes() == (DATA / "pairs.csv").read_bytes()
