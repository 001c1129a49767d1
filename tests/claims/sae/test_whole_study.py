"""Every claim of the SAE study through pytest, on tiny random models."""

import hashlib

import pandas.core.arrays.arrow.extension_types  # noqa: F401 (pytester would unload it)
import pytest

from pytest_claims import NotRun
from pytest_claims.analysis.sae import specialists
from pytest_claims.fixtures.models.checkpoints import Checkpoint
from pytest_claims.fixtures.sae import notebook, published, study
from pytest_claims.fixtures.sae.dictionary import Dictionary
from pytest_claims.fixtures.sae.model import LanguageModel
from pytest_claims.fixtures.sae.model_with_saes import ModelWithSAEs
from pytest_claims.fixtures.sae.sources import Stored
from pytest_claims.fixtures.sae.training import Recipe
from tests.claims.sae.test_rivals import planted
from tests.claims.test_shipped_run import SAE
from tests.fixtures.sae.test_notebook import write_notebook
from tests.support import tiny_models
from tests.support.stand_in import serving

MINE = (*SAE, "--claims-model=tiny", "--claims-sae=saes", "--claims-cache=cache")


@pytest.fixture
def models(project):
    tiny_models.save_model(project.path / "tiny", "gpt2")
    tiny_models.save_model(project.path / "gemma", "gemma2")
    for layer in (1, 2):
        tiny_models.save_like_res_jb(
            project.path / f"saes/{layer}", f"blocks.{layer}.hook_resid_pre"
        )
        tiny_models.save_jump_relu(
            project.path / f"scope/{layer}", f"blocks.{layer}.hook_resid_post"
        )
    return write_notebook(project.path / "pairs.ipynb", n_sets=8)


def test_all_claims_run_on_the_authors_formats_and_on_gemma(project, models, monkeypatch):
    gemma = Checkpoint.named("", project.path / "gemma"), Stored.named("", project.path / "scope")
    monkeypatch.setattr("pytest_claims.fixtures.sae.plugin.gemma", lambda: gemma)
    monkeypatch.setattr(ModelWithSAEs, "is_gemma", property(lambda lens: lens.name == "gemma"))
    monkeypatch.setattr(notebook, "SHA256", hashlib.sha256(models.read_bytes()).hexdigest())
    args = (*MINE, "--evidence=paper", "--claims-gemma", "--thorough", "-k", "not SmolLM2")
    with serving(models.read_bytes()) as server:
        monkeypatch.setattr(notebook, "URL", server.url)
        project.run(*args)
    cold = project.report
    assert not [
        (c["id"], c["reason"]) for c in cold["claims"] if c["verdict"] in ("error", "not-run")
    ]
    verdicts = {(c["id"], c["subject"]): c["verdict"] for c in cold["claims"]}
    assert verdicts["sae.accuracy-math", "tiny"] == "inconclusive"
    assert verdicts["sae.math-accuracy", "tiny"] == "pass"
    assert verdicts["sae.gemma-math-accuracy", None] == "fail"
    assert verdicts["sae.models-cosine", "gemma-2-9b"] == "pass"  # they share their tokens
    assert ("sae.crossed", "gemma-2-9b") in verdicts
    assert ("sae.silhouette", "gemma-2-9b") not in verdicts
    assert not [
        c["id"] for c in cold["claims"] if c["verdict"] == "inconclusive" and not c["settle"]
    ]
    on_tiny = [c for c in cold["claims"] if "tiny" in c["scope"]]
    assert on_tiny == [c for c in cold["claims"] if c["extension"]]
    figures = [
        k for c in cold["claims"] if not c["audit"] for k in c["checks"] if k["kind"] == "figure"
    ]
    assert figures
    assert not any(check["decides"] for check in figures)
    assert str(project.path) not in project.markdown

    monkeypatch.delattr(LanguageModel, "runner")
    project.run(*args)
    assert project.report["claims"] == cold["claims"]
    assert not any(stage["computed"] for stage in project.report["run"]["stages"].values())


def test_other_models_say_how_to_run_them(project, models):
    project.run(*MINE, "--pairs=pairs.ipynb", "-k", "test_crossed or test_gemma_formal")
    waiting = [c for c in project.report["claims"] if not c["asked"]]
    assert {(c["subject"], c["scope"], c["command"].split()[-1]) for c in waiting} == {
        ("SmolLM2-135M", "in small SAEs of SmolLM2-135M", "--thorough"),
        (None, "in pretrained SAEs of Gemma 2 9b", "--claims-gemma"),
    }
    assert "in tiny with pretrained SAEs" in project.markdown


def test_an_sae_that_is_trained_here_refutes_nothing(project, models, monkeypatch):
    recipe = Recipe(n_features=64, k=8, n_steps=100, batch_size=64, learning_rate=1e-2)
    monkeypatch.setattr("pytest_claims.fixtures.sae.model_with_saes.RECIPE", recipe)
    semantic = specialists.overlap(planted(n_semantic=4))
    monkeypatch.setattr(Dictionary, "overlap", lambda *_: semantic)
    project.run(*MINE, "--pairs=pairs.ipynb", "--claims-only=sae.jaccard")
    assert project.claim["verdict"] == "fail"
    trained = (option for option in MINE if option != "--claims-sae=saes")
    project.run(*trained, "--pairs=pairs.ipynb", "--claims-only=sae.jaccard")
    assert project.claim["verdict"] == "inconclusive"
    assert "a single small SAE" in project.claim["reason"]


def test_too_little_memory_for_a_model_is_one_message(project, models, monkeypatch):
    monkeypatch.setattr("pytest_claims.fixtures.models.memory._cgroup_limits", lambda: [1])
    assert project.run(*MINE, "--pairs=pairs.ipynb", "-k", "not audit").ret == 1
    assert "tiny needs 0 GB of free memory" in project.claim["reason"]


def test_gemma_named_as_the_model_gets_gemma_scope(project, monkeypatch):
    def no_download(stored):
        raise NotRun(f"it asked for {stored}")

    monkeypatch.setattr(Checkpoint, "on_hub", lambda name: Checkpoint(name, "abc"))
    monkeypatch.setattr("pytest_claims.fixtures.sae.model_with_saes._n_layers", lambda _: 42)
    monkeypatch.setattr(Stored, "described", no_download)
    project.run(*SAE, f"--claims-model={published.GEMMA}", "--claims-only=sae.jaccard")
    assert f"it asked for {published.GEMMA_RELEASE}:layer_23" in project.claim["reason"]


def test_only_the_posts_pairs_model_and_saes_are_its_own_data(tmp_path):
    model = Checkpoint.named("gpt2", tmp_path / "absent")
    posts = Stored.named(published.GPT2_RELEASE, tmp_path / "absent")
    found = [
        study.declare(None, model, saes, bundled=False).evidence for saes in (posts, posts[:1], [])
    ]
    assert [(e.own, e.name == "paper") for e in found] == [
        (True, True),
        (False, False),
        (False, False),
    ]
    assert len({evidence.key for evidence in found}) == 3
