"""`activations`, `probe` and `patch`, against plain forward passes and planted truth."""

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from pytest_claims import EvidenceError, settings
from pytest_claims.analysis.probing import patch, probe
from pytest_claims.fixtures import activations, cached
from pytest_claims.fixtures.checkpoints import Checkpoint
from tests import tiny_models
from tests.stand_in import save_tiny_encoder

TEXTS = ["the sum of three and four", "x", "3 + 4 <bos>"]


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    return tiny_models.save_model(tmp_path_factory.mktemp("gpt2"), "gpt2")


def n_encoded():
    return sum(stage.computed for stage in settings.current().journal.take_stages().values())


@pytest.mark.parametrize("pooling", ["mean", "max", "last", "none"])
def test_a_transformers_model_by_name_or_loaded(gpt2, pooling):
    model, tokenizer = AutoModel.from_pretrained(gpt2), AutoTokenizer.from_pretrained(gpt2)
    named, loaded = (activations(m, TEXTS, "h.1", pooling) for m in (gpt2, model.train()))
    assert model.training
    for text, *ours in zip(TEXTS, named, loaded, strict=True):
        ids = tokenizer(text, split_special_tokens=True, return_tensors="pt").input_ids
        x = model.eval()(ids, output_hidden_states=True).hidden_states[2][0].detach().numpy()
        expected = {"mean": x.mean(0), "max": x.max(0), "last": x[-1], "none": x}[pooling]
        np.testing.assert_allclose(ours, [expected] * 2, atol=1e-4)


def test_a_lens_by_name_or_loaded_leaves_out_its_bos(gpt2):
    bridge, hooks = (
        Checkpoint.named("", gpt2).bridge(),
        ["blocks.0.attn.hook_z", "blocks.2.hook_resid_post"],
    )
    named, loaded = (activations(model, TEXTS[:2], hooks) for model in (gpt2, bridge))
    for text, *ours in zip(TEXTS, named, loaded, strict=False):
        seen = bridge.run_with_cache(text, prepend_bos=True)[1]
        expected = [seen[hook][0, 1:].flatten(1).mean(0).numpy() for hook in hooks]
        np.testing.assert_allclose(ours, [expected] * 2, atol=1e-4)


def test_an_encoders_cls_and_its_own_tokens(tmp_path):
    folder, texts = save_tiny_encoder(tmp_path / "bert"), ["ba den ki lo", "mu"]
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    x = model(**tokenizer(texts[1], return_tensors="pt")).last_hidden_state[0].detach()
    for pooling, expected in {"cls": x[0], "mean": x[1:-1].mean(0)}.items():
        found = activations(folder, texts, "encoder.layer.2", pooling)
        np.testing.assert_allclose(found[1], expected, atol=1e-5)


def test_a_loaded_model_is_known_by_its_weights_and_hooks(gpt2):
    model = AutoModel.from_pretrained(gpt2)
    first = activations(model, TEXTS, "h.1")
    assert (n_encoded(), activations(model, TEXTS, "h.1").tolist(), n_encoded()) == (
        3,
        first.tolist(),
        0,
    )
    with model.h[0].register_forward_hook(lambda module, inputs, output: output * 2):
        assert abs(activations(model, TEXTS, "h.1") - first).max() > 0.1
    with torch.no_grad():
        model.wte.weight[AutoTokenizer.from_pretrained(gpt2)("3").input_ids[0]] *= -1
    assert abs(activations(model, TEXTS, "h.1") - first)[2].max() > 0.01


def test_a_cached_function_sees_other_weights_behind_a_name(tmp_path):
    folder = str(tmp_path / "model")
    inner = cached(lambda: activations(folder, ["ba"], "encoder.layer.0").shape[1])
    outer = cached(lambda: inner() + 1)
    for width in (32, 16, 32):
        save_tiny_encoder(folder, width)
        assert (inner(), outer()) == (width, width + 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TEXTS, "h.7"), "no hook 'h.7'. Did you mean"),
        ((TEXTS, "h"), "does not go through 'h'"),
        ((TEXTS, "h.1", "cls"), "no CLS token"),
        ((TEXTS, "h.1", "avg"), "pooling is one of"),
        ((TEXTS, ["h.1", "h.1.mlp.c_fc"]), "the widths"),
        (("one text", "h.1"), "a list of strings"),
        ((["a", None], "h.1"), "text 1 is None"),
        ((["x " * 2000], "h.1"), "pass max_tokens=1024"),
    ],
)
def test_a_faulty_call_names_its_fault(gpt2, arguments, message):
    with pytest.raises((EvidenceError, ValueError), match=message):
        activations(gpt2, *arguments)


def test_max_tokens_cuts(gpt2):
    [tokens] = activations(gpt2, ["x " * 2000], "h.1", "none", max_tokens=9)
    assert tokens.shape == (9, tiny_models.WIDTH)


def planted(n=400):
    rng = np.random.default_rng(0)
    X, labels = rng.standard_normal((n, 3, 50)), np.where(np.arange(n) % 4, "no", "yes")
    X[labels == "yes", 1, :3] += 2
    return X, labels


def test_probing_and_patching_find_planted_neurons():
    X, labels = planted()
    found = probe(X, labels)
    assert (found.stable_set, found.accuracy.sparse.low > 0.75) == ([50, 51, 52], True)
    assert patch(X, labels, [50, 51, 52]).net_excess.low > 0.3
    assert patch(X, labels, [7, 8, 9]).net_excess.low < 0


def test_copies_and_groups_stay_in_one_fold():
    rng = np.random.default_rng(0)
    X, labels = (
        np.repeat(rng.standard_normal((60, 200)), 5, axis=0),
        np.repeat(np.arange(60) % 2, 5),
    )
    near = X + rng.normal(0, 0.01, X.shape)
    assert probe(near, labels).accuracy.full.low > 0.9
    assert probe(near, labels, groups=np.arange(300) // 5).accuracy.full.low < 0.5
    assert probe(X, labels, groups=np.arange(300)).accuracy.full.low < 0.5


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, y[1:]), "400 rows, and labels has"),
        (lambda X, y: (X, np.arange(400) % 3), "two distinct values, and has 3"),
        (lambda X, y: (X, [None, *y[1:]]), "no value for row 0"),
        (lambda X, y: (X, np.arange(400) < 5), "a class has 5"),
        (lambda X, y: (np.where(X > 4, np.nan, X), y), "NaN"),
    ],
)
def test_faulty_arrays_name_their_fault(spoil, message):
    with pytest.raises(ValueError, match=message):
        probe(*spoil(*planted()))
