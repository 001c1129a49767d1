"""The real models, against plain forward passes. The first run downloads them."""

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, BertModel, GPT2LMHeadModel

from pytest_claims import EvidenceError
from pytest_claims.fixtures import batching
from pytest_claims.fixtures.checkpoints import BERT, GPT2, Checkpoint
from pytest_claims.fixtures.neurons.encoder import ClsEncoder
from pytest_claims.fixtures.sae.residuals import ResidualEncoder
from tests.stand_in import save_tiny_encoder

TEXTS = ["Two words", "A rather longer sentence, with a comma.", "x", "Two birds", "¿Qué tal? 🙂"]


def test_cls_equals_a_padded_forward_pass_in_any_batch_or_order(monkeypatch):
    texts = [*TEXTS, "Far more than fits. " * 150]
    model, tokenizer = BERT.load(BertModel)
    batch = tokenizer(texts, padding=True, truncation=True, max_length=512, return_tensors="pt")
    with torch.no_grad():
        states = model(**batch, output_hidden_states=True).hidden_states[1:]
    expected = torch.stack([state[:, 0] for state in states], dim=1).numpy()

    encode = ClsEncoder().load()
    np.testing.assert_allclose(encode(texts), expected, atol=1e-4, rtol=0)
    np.testing.assert_allclose(encode(texts[2:3]), expected[2:3], atol=1e-4, rtol=0)
    monkeypatch.setattr(batching, "TOKENS_PER_PACK", 10)
    np.testing.assert_allclose(encode(texts[::-1]), expected[::-1], atol=1e-4, rtol=0)


def test_residuals_equal_the_centred_hidden_state_without_bos():
    texts = [*TEXTS, "a <|endoftext|> b"]
    model, tokenizer = GPT2.load(GPT2LMHeadModel)
    for text, ours in zip(texts, ResidualEncoder(11).load()(texts), strict=True):
        ids = [50256, *tokenizer(text, split_special_tokens=True).input_ids]
        assert ids.count(50256) == 1
        with torch.no_grad():
            state = model(torch.tensor([ids]), output_hidden_states=True).hidden_states[11][0, 1:]
        np.testing.assert_allclose(ours, state - state.mean(-1, keepdim=True), atol=1e-3, rtol=0)


@pytest.mark.parametrize("model_type", ["bert", "distilbert", "roberta"])
def test_any_encoder_equals_its_own_forward_pass(tmp_path, model_type):
    tiny = save_tiny_encoder(tmp_path, model_type=model_type)
    model, tokenizer = AutoModel.from_pretrained(tiny), AutoTokenizer.from_pretrained(tiny)
    texts = ["ba den", "ki, lo mu nester sa", "to " * 500]
    for text, ours in zip(texts, ClsEncoder(Checkpoint.named("", tiny)).load()(texts), strict=True):
        ids = tokenizer(text, truncation=True, return_tensors="pt").input_ids
        with torch.no_grad():
            states = model(ids, output_hidden_states=True).hidden_states[1:]
        np.testing.assert_allclose(ours, torch.cat(states)[:, 0], atol=1e-5)


def test_an_edit_in_the_forward_pass_reaches_later_layers_only(tmp_path):
    encoder = ClsEncoder(Checkpoint.named("", save_tiny_encoder(tmp_path)))
    texts, edits = ["ba den ki lo", "mu"], np.full((2, 3, 32), np.nan)
    edits[0, 1, 5] = 9
    plain, patched = np.array(encoder.load()(texts)), encoder.patched(texts, edits)
    np.testing.assert_allclose(patched[1], plain[1], atol=1e-5)

    model, tokenizer = encoder.checkpoint.load(BertModel)
    with torch.no_grad():
        states = model(**tokenizer(texts[0], return_tensors="pt"), output_hidden_states=True)
        middle = states.hidden_states[2].clone()
        middle[0, 0, 5] = 9
        by_hand = [states.hidden_states[1], middle, model.encoder.layer[2](middle)]
    np.testing.assert_allclose(patched[0], torch.cat(by_hand)[:, 0], atol=1e-5)
    assert abs(patched[0, 2] - plain[0, 2]).max() > 1
    np.testing.assert_allclose(encoder.load()(texts), plain)


def test_a_folder_is_known_by_its_weights_and_shown_without_its_path(tmp_path):
    before = Checkpoint.named("", save_tiny_encoder(tmp_path))
    assert Checkpoint.named("", save_tiny_encoder(tmp_path, width=16)) != before
    assert str(before) == f"{tmp_path.name}@{before.revision}"
    assert Checkpoint.named("bert-base-uncased", tmp_path / "absent") == BERT


def test_a_decoder_is_refused():
    with pytest.raises(EvidenceError, match="not an encoder"):
        ClsEncoder(GPT2).load()


def test_texts_are_read_as_the_tokenizer_leaves_them():
    read = ClsEncoder(max_tokens=8).as_read(["Déjà [SEP] vu, once more and again"])
    assert read == ["deja [ sep ] vu"]
    assert ClsEncoder(max_tokens=5).n_truncated(["a b c", "a b c d", "a " * 900]) == 2


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(EvidenceError, match="cannot load or download"):
        Checkpoint(str(tmp_path), "main").load(BertModel)
