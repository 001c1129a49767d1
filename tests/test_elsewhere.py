"""Other precisions, devices and machines give the same answers."""

import json
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from distributed import Client

from pytest_claims import EvidenceError
from pytest_claims.analysis import devices as products
from pytest_claims.analysis.neurons.cells import Sample, cross_validate
from pytest_claims.fixtures import devices
from pytest_claims.fixtures.neurons import hooked_encoder, packed_bert
from pytest_claims.fixtures.neurons.corpus import BUNDLED_CORPUS, read_corpus
from pytest_claims.fixtures.neurons.encoder import ClsEncoder, MixedClsEncoder
from pytest_claims.settings import Settings, using
from tests.planted import corpus_rows
from tests.stand_in import save_tiny_encoder
from tests.test_probes import problem
from tests.test_shipped_run import NEURONS


@pytest.mark.parametrize("forward", [packed_bert, hooked_encoder])
def test_mixed_precision_is_close_and_cached_apart(monkeypatch, forward):
    monkeypatch.setattr(packed_bert, "cls_activations", forward.cls_activations)
    encoders = ClsEncoder(), MixedClsEncoder()
    texts = list(read_corpus(BUNDLED_CORPUS).texts["text"][:16])
    exact, mixed = (np.array(encoder.load()(texts)) for encoder in encoders)
    assert 1e-5 < np.sqrt(np.mean(((mixed - exact) / exact.std(axis=0)) ** 2)) < 0.01
    assert encoders[0].identity != encoders[1].identity


@pytest.mark.parametrize("protocol", ["sound", "authors"])
def test_products_on_a_torch_device_give_the_same_cells(monkeypatch, protocol):
    X, y, _ = problem(0)
    sample = Sample(X, y, np.zeros(len(y), int), np.arange(len(y)), 1)
    plain = cross_validate(sample, protocol)
    monkeypatch.setattr(products, "FEWEST_ENTRIES", 10_000)
    with products.products_on("cuda" if torch.cuda.is_available() else "cpu"):
        assert not isinstance(products.placed(X), np.ndarray)
        for ours, theirs in zip(cross_validate(sample, protocol), plain, strict=True):
            assert set(ours.selection.features) == set(theirs.selection.features)
            np.testing.assert_allclose(ours.scores, theirs.scores, atol=0.1)


@pytest.mark.parametrize(("cuda", "mps", "found"), [(1, 1, "cuda"), (0, 1, "mps"), (0, 0, "cpu")])
def test_auto_takes_a_gpu_if_there_is_one(monkeypatch, cuda, mps, found):
    monkeypatch.setattr("torch.cuda.is_available", lambda: cuda)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: mps)
    with using(Settings(device="auto")):
        assert devices.chosen() == found


def test_an_absent_device_is_named():
    with using(Settings(device="cuda:99")), pytest.raises(EvidenceError, match="'cuda:99'"):
        devices.chosen()


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A scheduler and two workers, on loopback."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
    worker = ("worker", address, "--no-nanny", "--nthreads=1")
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *local],
            cwd=tmp_path,
            stderr=subprocess.DEVNULL,
        )
        for command in [
            ("scheduler", f"--port={port}"),
            (*worker, "--name=1"),
            (*worker, "--name=2"),
        ]
    ]
    try:
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_report_though_a_worker_is_lost(project, cluster):
    client, first = cluster
    corpus_rows(150).to_csv(project.path / "mine.csv")
    save_tiny_encoder(project.path / "tiny")
    only = "--claims-only=neurons.flip-ratio,neurons.logo,neurons.cav,neurons.surface-features"
    args = (*NEURONS, "--corpus=mine.csv", "--claims-encoder=tiny", only)
    there = (
        f"--claims-scheduler={client.scheduler.address}",
        "--claims-cache=shared",
        "--claims-report=there",
    )
    run = subprocess.Popen([sys.executable, "-m", "pytest", *args, *there])
    [victim] = [k for k, v in client.scheduler_info()["workers"].items() if str(v["name"]) == "1"]
    while run.poll() is None and not client.processing()[victim]:
        time.sleep(0.02)
    assert run.poll() is None
    first.send_signal(signal.SIGKILL)
    assert run.wait(300) == project.pytester.runpytest_subprocess(*args, "--claims-cache=own").ret

    remote = json.loads((project.path / "there/report.json").read_text("utf-8"))
    assert remote["claims"] == project.report["claims"]
    assert "error" not in {claim["verdict"] for claim in remote["claims"]}
    assert "Probes" not in remote["run"]["stages"]  # they were fitted elsewhere
