"""Kills, full disks, lost networks and runs side by side."""

import errno
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_claims.fixtures.cache import TEXTS_PER_SHARD
from tests import tiny_models
from tests.planted import corpus_rows
from tests.stand_in import save_tiny_encoder, serving
from tests.test_shipped_run import NEURONS, PLANTED, SHIPPED

ROOT = Path(__file__).parent.parent
CACHING = """
    import numpy as np
    from pytest_claims.fixtures import cached

    @pytest.mark.parametrize("n", [{n}, 5, 6])
    @claim("s.one")
    def test_one(n):
        "It holds."
        assert cached(np.ones)(n).sum() == n
"""


def test_a_killed_run_resumes_to_the_same_report(project, monkeypatch):
    """CLAIMS_KILLS=20 tries more points."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    corpus_rows(150).query("model in ('human', 'a-chat')").to_csv(project.path / "mine.csv")
    save_tiny_encoder(project.path / "bert")
    tiny_models.save_model(project.path / "gpt2", "gpt2")
    with serving(bytes(range(256)) * 10_000) as server:
        project.write(f"""
            import os, pathlib
            from pytest_claims.fixtures import download, tables
            @claim("mine.download")
            def test_download(claims_cache, expect):
                "It arrives."
                path = pathlib.Path(os.environ["TARGET"])
                download.fetch({server.url!r}, path, claims_cache)
                expect.record(sha256=tables.file_hash(path))
                assert path.stat().st_size == 2_560_000
        """)
        n_kills = os.environ.get("CLAIMS_KILLS", "5")
        models = ("--corpus=mine.csv", "--claims-encoder=bert", "--claims-model=gpt2")
        only = "--claims-only=mine.download,neurons.flip-ratio,sae.jaccard"
        command = (sys.executable, "-m", "tests.killing", n_kills, *SHIPPED, "test_claims.py")
        result = project.pytester.run(*command, *models, only)
    whole = json.loads((project.path / "whole/report/report.json").read_text("utf-8"))
    assert {claim["verdict"] for claim in whole["claims"]} <= {"pass", "fail", "inconclusive"}
    kills = [json.loads(line) for line in result.outlines]
    assert len(kills) == int(n_kills)
    for kill in kills:
        assert (kill["status"], kill["left_a_report"], kill["same"]) == (-9, False, True), kill
        if kill["stage"] in ("activations", "residuals"):  # each step has saved a shard
            assert kill["saved"] > TEXTS_PER_SHARD * (kill["step"] - 2), kill


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EROFS])
def test_an_unwritable_cache_is_said_once_and_the_good_report_survives(project, monkeypatch, fault):
    def failing(path, content, write=Path.write_bytes):
        if "results" in path.parts:
            write(path, content[:1])
            raise OSError(fault, os.strerror(fault))
        return write(path, content)

    project.write(CACHING.format(n=3))
    project.run("--claims-cache=cache")
    monkeypatch.setattr(Path, "write_bytes", failing)
    project.run("--claims-cache=cache").assert_outcomes(passed=3)  # a warm run writes nothing there
    good = project.report
    project.write(CACHING.format(n=4))
    for _ in range(2):
        assert project.run("--claims-cache=cache").ret == 1
        assert "cannot write to the cache" in project.claim["reason"]
    assert json.loads((project.path / "reports/latest/previous/report.json").read_text()) == good
    assert not list(project.path.rglob("*.tmp"))


def test_a_report_that_the_disk_cannot_hold_leaves_none_to_be_taken_for_it(project, monkeypatch):
    def full(path, content, write=Path.write_bytes):
        if content.startswith(b"{"):  # the last of the three
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    project.one_claim("assert True")
    project.run()
    monkeypatch.setattr(Path, "write_bytes", full)
    assert project.run().ret == 1
    folder = project.path / "reports/latest"
    assert sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*")) == [
        f"previous/report.{suffix}" for suffix in ("html", "json", "md")
    ]


def test_runs_side_by_side_encode_each_text_once_and_equal_the_serial_one(project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (ROOT, project.path))))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    corpus_rows(150).to_csv(project.path / "mine.csv")
    project.pytester.makepyfile(planted_plugin=PLANTED)

    def start(cache, report, *more):
        options = (f"--claims-cache={cache}", f"--claims-report={report}", "--corpus=mine.csv")
        command = (sys.executable, "-m", "pytest", *NEURONS, "-pplanted_plugin", "-k", "flip_ratio")
        return subprocess.Popen([*command, *options, *more], stdout=subprocess.DEVNULL)

    for runs in ([("a", "serial"), ("b", "xdist", "-n2")], [("c", "first"), ("c", "second")]):
        assert [run.wait() for run in [start(*run) for run in runs]] == [0, 0]
    names = ("serial", "xdist", "first", "second")
    reports = [json.loads((project.path / name / "report.json").read_text()) for name in names]
    assert all(report["claims"] == reports[0]["claims"] for report in reports)
    counts = [
        report["run"]["stages"].get("planted activations", {}).get("computed", 0)
        for report in reports
    ]
    assert counts[0] == counts[1] == counts[2] + counts[3] == 600


@pytest.fixture
def no_hub(monkeypatch):
    """A port of ours on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


def test_without_a_network_the_missing_model_is_named_once(project, monkeypatch, no_hub):
    monkeypatch.setenv("HF_HUB_CACHE", str(project.path / "no models"))
    assert project.cli("run", "-m", "headline").ret == 1
    assert "cannot load or download google-bert/bert-base-uncased" in project.claim["reason"]
    assert project.report["run"]["partial"]


def test_a_model_on_the_disk_needs_no_network(project, request):
    from huggingface_hub import hf_hub_download
    from transformers import AutoModel

    from pytest_claims.fixtures.checkpoints import GPT2

    GPT2.load(AutoModel), hf_hub_download(GPT2.repository, "config.json")
    request.getfixturevalue("no_hub")
    project.one_claim("""
        from pytest_claims.fixtures import activations
        assert activations("openai-community/gpt2@main", ["a"], "h.0").shape == (1, 768)
    """)
    project.pytester.runpytest_subprocess().assert_outcomes(passed=1)
