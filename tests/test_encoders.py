"""The real models, against plain forward passes. The first run downloads them."""

import numpy as np
import pytest
import torch
from transformers import BertModel, GPT2LMHeadModel

from pytest_claims import EvidenceError
from pytest_claims.fixtures.checkpoints import BERT, GPT2, Checkpoint
from pytest_claims.fixtures.neurons import packed_bert
from pytest_claims.fixtures.neurons.bert import ClsEncoder
from pytest_claims.fixtures.sae.residuals import ResidualEncoder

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
    monkeypatch.setattr(packed_bert, "TOKENS_PER_PACK", 10)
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


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(EvidenceError, match="cannot load or download"):
        Checkpoint(str(tmp_path), "main").load(BertModel)
