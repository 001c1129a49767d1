"""A CUDA GPU gives what the CPU gives. These tests skip without one."""

import numpy as np
import pytest
import torch
from sae_lens import StandardSAE, StandardSAEConfig

from pytest_claims.fixtures import activations, cached
from pytest_claims.fixtures import interventions as edit
from pytest_claims.fixtures.models.checkpoints import Checkpoint
from pytest_claims.fixtures.neurons.encoder import ClsEncoder, MixedClsEncoder
from pytest_claims.fixtures.sae.training import Recipe
from pytest_claims.settings import Settings, using
from tests.claims.sae.test_whole_study import models  # noqa: F401
from tests.claims.test_shipped_run import NEURONS, SAE
from tests.fixtures.interventions.test_values import CLEAN, OTHER
from tests.fixtures.models.test_differential import ARCHITECTURES, IDS, build, plain
from tests.support import plain_hooks, tiny_models
from tests.support.planted import corpus_rows
from tests.support.stand_in import WORDS, save_tiny_encoder

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a CUDA GPU")

TEXTS = [" ".join(WORDS[i : 3 * i + 1]) for i in range(12)]


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_loaded_model_is_read_where_it_lies_and_its_edits_count(kind):
    on_cpu, on_gpu = build(kind), build(kind).cuda()
    for _ in range(2):
        found = activations(on_gpu, IDS, "blocks.1.hook_resid_post", "none")
        for ids, ours in zip(IDS, found, strict=True):
            np.testing.assert_allclose(ours, plain(on_cpu, ids), atol=2e-4)
        for model in (on_cpu, on_gpu):
            model.get_input_embeddings().weight.data[3, 0] += 1
    assert on_gpu.device.type == "cuda"


@pytest.mark.parametrize("hook", ["h.1", "blocks.1.attn.hook_z", "blocks.1.attn.hook_pattern"])
def test_a_named_model_is_read_in_float32_though_the_user_allows_tf32(tmp_path, hook):
    folder, found = tiny_models.save_model(tmp_path / "tiny", "gpt2"), {}
    torch.set_float32_matmul_precision("high")
    try:
        for device in ("cpu", "cuda"):
            with using(Settings(cache=tmp_path / device, device=device)):
                found[device] = activations(folder, TEXTS, hook, "none")
    finally:
        torch.set_float32_matmul_precision("highest")
    for ours, theirs in zip(found["cuda"], found["cpu"], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(("encoder", "tolerance"), [(ClsEncoder, 1e-5), (MixedClsEncoder, 1e-2)])
def test_cls_rows(tmp_path, encoder, tolerance):
    checkpoint = Checkpoint.named("", save_tiny_encoder(tmp_path / "tiny"))
    expected = ClsEncoder(checkpoint).load()(TEXTS)
    with using(Settings(device="cuda")):
        np.testing.assert_allclose(encoder(checkpoint).load()(TEXTS), expected, atol=tolerance)


@pytest.mark.parametrize("kind", plain_hooks.PATHS)
def test_interventions(kind):
    sae = StandardSAE(StandardSAEConfig(d_in=plain_hooks.WIDTH, d_sae=8))  # it stays on the CPU
    features = edit.Features(sae, hook="blocks.1.hook_resid_pre")
    heads, prompts, sources = edit.Heads().each("layer", "head"), CLEAN * 2, OTHER * 2
    others = edit.Heads(at=-1).without(edit.Heads("1.1").random(2))
    for change, metric, path in [
        (edit.Patch(heads, sources), edit.LogitDifference(11, 12, at=-1), None),
        (edit.Patch(heads, sources), edit.LogProbability(3, at=-1), edit.Queries("2.0")),
        (edit.Ablate(others, "mean"), edit.KLDivergence(at=-2), "direct"),
        (edit.Add(features.each("feature"), 2), edit.Attention("2.1", -1, 0), None),
        (edit.Ablate(features, "zero"), edit.Activations(edit.Residual(at=0)), None),
        (None, edit.OfLogits(lambda logits, rows: logits[:, :3], at=1), None),
    ]:
        on_cpu, on_gpu = (
            edit.intervene(plain_hooks.build(kind).to(device), prompts, change, metric, path=path)
            for device in ("cpu", "cuda")
        )
        np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)


def noisy(x):
    return x + torch.randn(len(x), device=x.device)


def test_a_cached_call_keeps_the_device_and_the_draws_of_its_generator(cache):
    def draws(function):
        torch.manual_seed(1)
        return [function(torch.ones(3, device="cuda")) for _ in range(2)] + [noisy(x)]

    x = torch.zeros(3, device="cuda")
    for _ in range(2):
        for ours, theirs in zip(draws(cached(noisy)), draws(noisy), strict=True):
            assert ours.device == theirs.device
            assert torch.equal(ours, theirs)


def assert_no_drift(project, *args):
    project.record(*args, "--claims-cache=cpu")
    expected = project.verdicts
    assert "error" not in expected.values()
    assert project.guard(*args, "--claims-cache=gpu", "--claims-device=cuda").ret == 0
    assert project.verdicts == expected
    assert project.report["run"]["provenance"]["device"] == "cuda"


def test_the_neurons_study_holds_a_baseline_from_the_cpu(project):
    corpus_rows(150).to_csv(project.path / "mine.csv")
    save_tiny_encoder(project.path / "tiny")
    assert_no_drift(project, *NEURONS, "--corpus=mine.csv", "--claims-encoder=tiny")


@pytest.mark.parametrize("saes", [("--claims-sae=saes",), ()], ids=["stored", "trained"])
def test_the_sae_study_holds_a_baseline_from_the_cpu(project, models, monkeypatch, saes):  # noqa: F811
    recipe = Recipe(n_features=64, k=8, n_steps=100, batch_size=64, learning_rate=1e-2)
    monkeypatch.setattr("pytest_claims.fixtures.sae.model_with_saes.RECIPE", recipe)
    assert_no_drift(project, *SAE, "--claims-model=tiny", "--pairs=pairs.ipynb", *saes)
