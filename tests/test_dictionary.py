import zlib
from dataclasses import replace

import numpy as np
import pytest

from pytest_claims import EvidenceError, Expect
from pytest_claims.analysis.sae import specialists
from pytest_claims.claims.sae import test_headline as headline
from pytest_claims.fixtures.sae import training
from pytest_claims.fixtures.sae.dictionary import Dictionary
from pytest_claims.fixtures.sae.pairs import Pairs
from pytest_claims.fixtures.sae.training import Recipe
from pytest_claims.verdicts import judge

RECIPE = Recipe(n_features=96, k=2, n_steps=300, batch_size=64, learning_rate=1e-2)


class WordVectors:
    """A fixed vector for each word, far from the origin and from unit scale."""

    name = identity = "word vectors"

    def load(self):
        def vector(word):
            return 40 + 9 * np.random.default_rng(zlib.crc32(word.encode())).normal(size=32)

        return lambda texts: [np.float32([vector(w) for w in text.split()]) for text in texts]


def planted_pairs():
    """Two topics in two forms, each form with a vocabulary of its own."""
    rng, rows = np.random.default_rng(0), np.arange(48).reshape(2, 12, 2)
    texts = [
        " ".join(f"{topic}{form}{word}" for word in rng.choice(6, 4))
        for topic, _, form in np.ndindex(rows.shape)
    ]
    return Pairs("planted", "", texts, dict(zip("ab", rows, strict=True)))


@pytest.fixture
def small(cache):
    words = [f"{topic}{form}{word}" for topic, form, word in np.ndindex(2, 2, 6)]
    return Dictionary(WordVectors(), RECIPE, words, cache)


def test_the_claim_finds_planted_syntax(small, monkeypatch):
    monkeypatch.setattr(specialists, "N_PERMUTATIONS", 39)
    expect = Expect()
    headline.test_jaccard(small, planted_pairs(), expect)
    assert judge(expect.checks)[0] == "pass"
    assert expect.data["variance_explained"] > 0.95
    assert set(expect.data["controls"]) == {"An untrained dictionary", "Word counts"}


def test_a_bad_reconstruction_stops_the_claim(small):
    foreign = replace(planted_pairs(), texts=[f"unseen{i} words{i}" for i in range(48)])
    with pytest.raises(EvidenceError, match="reconstructs badly"):
        headline.test_jaccard(small, foreign, Expect())


def test_training_is_seeded_and_cached(small):
    tokens = np.concatenate(WordVectors().load()(small.texts))
    again = training.train(tokens, RECIPE, lambda n: None)
    for _ in range(2):
        np.testing.assert_array_equal(small.weights()["W_enc"], again["W_enc"])
    assert small.cache.journal.stages["SAE training"].computed == 1


def test_encoding_by_hand():
    weights = {
        "W_enc": np.float32([[1, 0, -1], [0, 1, 0]]),
        "W_dec": np.float32([[1, 0], [0, 1], [-1, 0]]),
        "b_enc": np.float32([0, 1, 0]),
        "b_dec": np.float32([1, 1]),
    }
    encoded = training.encode(weights, 1, [np.float32([[5, 1], [1, 2]])])
    # The tokens give (4, 0, 0) and (0, 2, 0). The second is rebuilt as (1, 3).
    assert encoded.pooled.tolist() == [[2, 1, 0]]
    assert encoded.variance_explained == pytest.approx(1 - 1 / 8.5)
