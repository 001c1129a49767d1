"""Dictionaries on tiny random models, against plain transformers and arithmetic by hand."""

import numpy as np
import pytest
import torch
from sae_lens import SAETrainer, TopKTrainingSAE, TopKTrainingSAEConfig
from sae_lens.config import SAETrainerConfig
from sae_lens.loading import pretrained_sae_loaders as loaders
from sae_lens.loading.pretrained_saes_directory import get_pretrained_saes_directory
from transformers import AutoModelForCausalLM

from pytest_claims import EvidenceError
from pytest_claims.analysis.arrays import unwatched
from pytest_claims.fixtures import taps
from pytest_claims.fixtures.checkpoints import Checkpoint
from pytest_claims.fixtures.products import in_float64
from pytest_claims.fixtures.sae import lens as lens_module
from pytest_claims.fixtures.sae import published, training
from pytest_claims.fixtures.sae.autoencoder import Autoencoder, Pooling
from pytest_claims.fixtures.sae.lens import Lens
from pytest_claims.fixtures.sae.model import LanguageModel
from pytest_claims.fixtures.sae.sources import Stored
from pytest_claims.fixtures.sae.training import Recipe
from tests import tiny_models
from tests.tiny_models import WIDTH, rotation_weights, save_jump_relu, save_like_res_jb

TEXTS = ["3 + 4", "5 + 6", "the sum of three and four", "a <bos> b <pad>", "x"]
POST, PRE = "blocks.1.hook_resid_post", "blocks.2.hook_resid_pre"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in ("gemma2", "gpt2")}
    return {k: Checkpoint.named("", tiny_models.save_model(f, k)) for k, f in folders.items()}


def plain(checkpoint):
    folder = checkpoint.repository
    return AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager").requires_grad_(
        False
    )


def test_gemmas_features_leave_out_bos_and_are_the_same_in_any_batch(models, tmp_path, cache):
    lens = Lens(models["gemma2"], Stored.named("", save_jump_relu(tmp_path / "sae", POST)), cache)
    model, weights, ours = plain(models["gemma2"]), rotation_weights(), lens.last.features(TEXTS)
    for text, ids, pooled in zip(TEXTS, lens.model.tokens(TEXTS), ours.pooled, strict=True):
        assert (ids[0], min(ids[1:]) > 2) == (2, True)
        stream = model(torch.tensor([ids]), output_hidden_states=True).hidden_states[2][0].numpy()
        raw = stream[1:] @ weights["W_enc"]
        np.testing.assert_allclose(pooled, (raw * (raw > 0.2)).mean(axis=0), atol=1e-4)
        [alone] = lens.model.streams(lens.model.tokens([text]), [POST])
        np.testing.assert_allclose(alone[:, 0], stream, atol=1e-4)
    assert ours.variance_explained > 0.99
    assert not lens.last.autoencoder.centred


@pytest.mark.parametrize(("kind", "hook"), [("gemma2", POST), ("gpt2", PRE)])
def test_ablation_equals_a_hook_in_plain_transformers(models, kind, hook):
    model, theirs = LanguageModel(models[kind]), plain(models[kind])
    tokens, rng = model.tokens(TEXTS), np.random.default_rng(0)
    removals = [rng.normal(size=(len(ids) - 1, WIDTH)).astype(np.float32) for ids in tokens]
    streams = [stream[:, 0] for stream in model.streams(tokens, [hook])]
    edited = [x - np.pad(r, ((1, 0), (0, 0))) for x, r in zip(streams, removals, strict=True)]
    before, after = model.next_token(tokens), model.next_token(tokens, hook, edited)
    block = (theirs.model.layers if kind == "gemma2" else theirs.transformer.h)[2]
    for ids, removal, ours in zip(tokens, removals, after, strict=True):
        edit = torch.from_numpy(np.pad(removal, ((1, 0), (0, 0))))
        with block.register_forward_pre_hook(
            lambda _, args, edit=edit: (args[0] - edit, *args[1:])
        ):
            expected = theirs(torch.tensor([ids])).logits[0, -1].log_softmax(dim=0)
        np.testing.assert_allclose(ours, expected, atol=1e-3)
    assert abs(after - before).max() > 0.1

    np.testing.assert_allclose(model.next_token(tokens, hook, streams), before, atol=1e-5)
    with pytest.raises((RuntimeError, ValueError)):
        model.next_token(tokens, hook, [stream[:, :3] for stream in streams])
    np.testing.assert_array_equal(model.next_token(tokens), before)


@pytest.mark.parametrize("kind", ["gemma2", "gpt2"])
def test_completions_are_greedy_and_the_cloze_skips_a_bare_space(models, kind):
    model, theirs = LanguageModel(models[kind]), plain(models[kind])
    tokens = model.tokens(TEXTS)
    for ids, ours in zip(tokens, model.complete(tokens), strict=True):
        new = theirs.generate(torch.tensor([ids]), max_new_tokens=8, do_sample=False)[0, len(ids) :]
        assert ours == model.tokenizer.decode(new, skip_special_tokens=True)
    contexts, targets = model.cloze(["3 + 4 =", "x\n", "the sum"], [" ~", "~", " of"])
    assert model.tokenizer.batch_decode(contexts) == ["<bos>3 + 4 = ", "<bos>x\n", "<bos>the sum"]
    assert [model.tokenizer.decode(target) for target in targets] == ["~", "~", " of"]


def test_the_posts_releases_are_in_the_registry():
    directory = get_pretrained_saes_directory()
    gpt2, gemma = directory[published.GPT2_RELEASE], directory[published.GEMMA_RELEASE]
    assert (gpt2.model, f"google/{gemma.model}") == ("gpt2-small", published.GEMMA)
    assert gpt2.config_overrides == {
        "model_from_pretrained_kwargs": {"center_writing_weights": True}
    }
    assert set(published.SAE_IDS[gpt2.release]) <= set(gpt2.saes_map)
    for layer, name in zip(published.GEMMA_LAYERS, published.SAE_IDS[gemma.release], strict=True):
        config = loaders.get_gemma_2_config_from_hf(gemma.repo_id, gemma.saes_map[name], "cpu")
        assert (config["hook_name"], config["d_sae"]) == (f"blocks.{layer}.hook_resid_post", 16384)


def test_res_jb_is_centred_by_release_and_as_a_copied_folder(models, tmp_path, cache, monkeypatch):
    folder = save_like_res_jb(tmp_path / PRE, PRE)
    monkeypatch.setattr(loaders, "hf_hub_download", lambda filename, **_: str(tmp_path / filename))
    release = Stored.named(f"{published.GPT2_RELEASE}:{PRE}", tmp_path / "absent")
    found = [Lens(models["gpt2"], saes, cache).last for saes in (release, Stored.named("", folder))]
    assert [(d.autoencoder.centred, d.source.threshold) for d in found] == [(True, 5), (True, None)]
    assert found[0].features(TEXTS).variance_explained == pytest.approx(1)


def test_gemma_scope_loads_from_its_npz(tmp_path, cache, monkeypatch):
    def small(*args, original=loaders.get_gemma_2_config_from_hf):
        return original(*args) | {"d_in": WIDTH, "d_sae": 2 * WIDTH}

    weights = rotation_weights() | {"b_dec": np.ones(WIDTH), "threshold": np.ones(2 * WIDTH)}
    np.savez(tmp_path / "params.npz", **weights)
    monkeypatch.setattr(loaders, "get_gemma_2_config_from_hf", small)
    monkeypatch.setattr(loaders, "hf_hub_download", lambda filename, **_: str(tmp_path / filename))
    monkeypatch.setattr(Checkpoint, "on_hub", lambda name: model)
    monkeypatch.setattr(lens_module, "GEMMA_BYTES", 1)
    model = Checkpoint.named("", tiny_models.save_model(tmp_path / "model", "gemma2", n_layers=42))
    lens = Lens(*lens_module.gemma(), cache)
    assert [d.site.hook for d in lens.layers.values()] == [
        f"blocks.{layer}.hook_resid_post" for layer in (23, 30, 37, 41)
    ]
    [stream] = lens.last.site.read(TEXTS[:1])
    raw = stream[1:] @ weights["W_enc"]  # Gemma Scope does not subtract b_dec
    np.testing.assert_allclose(lens.last.autoencoder.encode(stream[1:]), raw * (raw > 1), atol=1e-4)


def test_gemma_is_refused_without_the_memory_or_the_access(monkeypatch):
    def gated(*args, **options):
        raise OSError("gated")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", gated)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", gated)
    for needed, message in [(2**60, "GB of free memory"), (1, "gated. Accept Gemma's licence")]:
        monkeypatch.setattr(lens_module, "GEMMA_BYTES", needed)
        with pytest.raises(EvidenceError, match=message):
            lens_module.gemma()


@pytest.mark.parametrize(
    ("hook", "options", "message"),
    [
        (POST, {"threshold": 1000}, "reconstructs badly"),
        ("blocks.1.hook_mlp_out", {}, "needs the residual stream"),
        ("blocks.7.hook_resid_pre", {}, "has 3 blocks"),
        (POST, {"normalize_activations": "layer_norm"}, "no fixed direction"),
    ],
)
def test_an_sae_that_does_not_fit_is_refused(models, tmp_path, cache, hook, options, message):
    saes = Stored.named("", save_jump_relu(tmp_path / "sae", hook, **options))
    with pytest.raises(EvidenceError, match=message):
        Lens(models["gemma2"], saes, cache).last.features(TEXTS)


def test_training_is_seeded_and_cached(models, cache, monkeypatch):
    recipe = Recipe(n_features=64, k=8, n_steps=100, batch_size=64, learning_rate=1e-2)
    monkeypatch.setattr(lens_module, "RECIPE", recipe)
    first, second = (Lens(models["gpt2"], [], cache) for _ in range(2))
    assert list(first.layers) == [1, 2]
    assert first.last.features(TEXTS).variance_explained > 0.7
    again = training.train(first.last.site.training_tokens(), recipe, unwatched, centred=True)
    np.testing.assert_array_equal(second.last.autoencoder.sae.W_enc.detach(), again["W_enc"])
    assert cache.journal.stages["SAE training"].computed == 1


def test_training_takes_the_steps_of_saelens():
    recipe = Recipe(n_features=64, k=4, n_steps=30, batch_size=32)
    data = torch.randn(500, WIDTH, generator=torch.Generator().manual_seed(1), dtype=torch.float64)
    data -= data.mean(dim=0)
    data /= data.std()
    torch.manual_seed(recipe.seed)
    config = TopKTrainingSAEConfig(d_in=WIDTH, d_sae=64, k=4, decoder_init_norm=0.5)
    sae = TopKTrainingSAE(config)
    schedule = SAETrainerConfig(
        total_training_samples=30 * 32,
        train_batch_size_samples=32,
        lr=2e-3,
        lr_end=2e-4,
        lr_decay_steps=10,
    )
    trainer = SAETrainer(schedule, sae, iter(()))
    for _ in range(30):
        trainer.step(data[torch.randint(500, (32,))].float())
    theirs = sae.state_dict()
    sae.process_state_dict_for_saving_inference(theirs)
    for name, ours in training.train(data.numpy(), recipe, unwatched).items():
        np.testing.assert_allclose(ours, theirs[name], atol=2e-5)


@pytest.mark.parametrize("kind", ["gemma2", "gpt2"])
def test_nothing_in_a_float64_pass_is_rounded_to_float32(models, kind):
    model, nudge = LanguageModel(models[kind]), 1e-11
    tokens, bridge = model.tokens(TEXTS[:1]), model.bridge
    before = model.streams(tokens, [POST])

    def stream(size):
        def edit(batch, i, output):
            output[..., 0] += size * (i == 0)

        [(_, seen)] = taps.read(bridge, ["blocks.0.hook_resid_pre", POST], tokens, edit)
        return seen[1].numpy()

    with in_float64(bridge.original_model):  # so small a nudge would be lost in float32
        slopes = [(stream(size) - stream(0)) / size for size in (nudge, 1e-6)]
    np.testing.assert_allclose(*slopes, atol=0.02)
    np.testing.assert_array_equal(model.streams(tokens, [POST]), before)


def test_encoding_by_hand():
    weights = {
        "W_enc": np.float32([[1, 0, -1], [0, 1, 0]]),
        "W_dec": np.float32([[1, 0], [0, 1], [-1, 0]]),
        "b_enc": np.float32([0, 1, 0]),
        "b_dec": np.float32([1, 1]),
    }
    sae, text = (
        Autoencoder(training.build(weights, 1), False),
        np.float32([[-8, 1], [5, 1], [1, 2]]),
    )
    # BOS gives (0, 0, 9), and the tokens (4, 0, 0) and (0, 2, 0). The last is rebuilt as (1, 3).
    encoded = sae.pool([text], Pooling())
    assert (encoded.pooled.tolist(), encoded.lengths.tolist()) == ([[2, 1, 0]], [2])
    assert encoded.variance_explained == pytest.approx(1 - 1 / 8.5)
    np.testing.assert_allclose(sae.pool([text], Pooling(with_bos=True)).pooled, [[4 / 3, 2 / 3, 3]])
    assert sae.pool([text], Pooling(mean_first=True)).pooled.tolist() == [[2, 0, 0]]
