"""A wheel of this checkout, in a new environment that borrows this one's dependencies."""

import os
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.planted import corpus_rows
from tests.support.stand_in import save_tiny_encoder

ROOT = Path(__file__).parent.parent
PACKAGED = ("analysis", "claims", "fixtures", "pytest_claims", "reports")


def run(*command, cwd):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The user's project, which holds the environment as well, and the wheel."""
    source, project = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("project")
    for name in PACKAGED:
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = (sys.executable, "-m", "pip")
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", ".", cwd=source).check_returncode()
    [wheel] = source.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", ".venv", cwd=project).check_returncode()
    run(*pip, "--python=.venv", "install", "--no-deps", wheel, cwd=project).check_returncode()
    [packages] = project.glob(".venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return project, wheel


def test_the_wheel_adds_one_top_level_name(installed):
    names = {name.split("/")[0] for name in zipfile.ZipFile(installed[1]).namelist()}
    assert {name for name in names if not name.endswith(".dist-info")} == {"pytest_claims"}


def test_run_does_the_main_job_whatever_the_users_project_holds(installed):
    project, _ = installed
    for name in (
        "analysis/__init__.py",
        "fixtures/__init__.py",
        "claims/__init__.py",
        "conftest.py",
    ):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("raise RuntimeError('this is the user\\'s own')")
    (project / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    corpus_rows(120).to_csv(project / "mine.csv")
    save_tiny_encoder(project / "tiny")
    options = ("--corpus=mine.csv", "--claims-encoder=tiny", "-k", "audit or test_flip_ratio")
    result = run(".venv/bin/pytest-claims", "run", *options, cwd=project)
    assert result.returncode == 0, result.stdout
    page = (project / "reports/latest/report.html").read_text("utf-8")
    assert "pytest-claims run --claims-only=neurons.flip-ratio --corpus=mine.csv" in page
    assert str(project) not in page


def test_an_unrelated_suite_sees_nothing_of_the_plugin(installed, tmp_path):
    heavy = {"numpy", "matplotlib", "jinja2", "tqdm", "torch"}
    (suite := tmp_path / "suite").mkdir()
    (suite / "test_it.py").write_text(
        f"import sys\ndef test_it(): assert not {heavy} & set(sys.modules)"
    )
    python = (installed[0] / ".venv/bin/python", "-B", "-m", "pytest", "-q", "-pno:cacheprovider")
    alone = ("--disable-plugin-autoload", "-pclaims")
    result = run(*python, *alone, cwd=suite)
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        [".", "[100%]"],
        ["1", "passed"],
    ]
    assert (result.stderr, [path.name for path in tmp_path.rglob("*")]) == (
        "",
        ["suite", "test_it.py"],
    )
