"""The SAE claims on planted features, and on the dull rival that has no model behind it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis.sae import specialists
from pytest_claims.claims.sae import test_geometry as geometry
from pytest_claims.claims.sae import test_headline as headline
from pytest_claims.claims.sae import test_specialists as h1
from pytest_claims.fixtures.sae.autoencoder import Encoded
from pytest_claims.fixtures.sae.dictionary import PairFeatures, word_view
from pytest_claims.fixtures.sae.pairs import Pairs
from tests.analysis.sae.test_specialists import pooled

ROWS = np.arange(270).reshape(3, 30, 3)
TOPICS = dict(zip("abc", ROWS, strict=True))
PAIRS = Pairs("planted", "", [""] * 270, TOPICS, {name: list("xyz") for name in TOPICS})


def planted(n_semantic, rate=0.8):
    """Each group has five specialists. So many of them fire on every form of its topic."""
    rng, features = np.random.default_rng(0), np.zeros((270, 60))
    for topic, form in np.ndindex(3, 3):
        own = 20 * topic + np.arange(5) + (np.arange(5) >= n_semantic) * 5 * (1 + form)
        features[np.ix_(ROWS[topic, :, form], own)] = 3 * (rng.random((30, 5)) < rate)
    return pooled(features, TOPICS)


def written(features):
    """Pairs whose words are these features."""
    texts = [" ".join(["the", *(f"w{i}" for i in np.flatnonzero(row))]) for row in features]
    return replace(PAIRS, texts=texts)


def lens_of(view):
    dictionary = SimpleNamespace(
        view=lambda pairs: view,
        overlap=lambda pairs: view.measure(specialists.overlap),
        features=lambda texts: Encoded(np.zeros((1, 60)), np.ones(1), 1.0, 5.0),
        source=SimpleNamespace(threshold=None),
    )
    return SimpleNamespace(
        last=dictionary, layers={1: dictionary}, marks=lambda *_: {}, printed=lambda gpt2, _: gpt2
    )


def judged(claim, *fixtures):
    claim(*fixtures, expect := Expect(own_data=False))
    return expect


@pytest.mark.parametrize("rate", [0.8, 1])
@pytest.mark.parametrize("n_semantic", range(6))
def test_form_over_meaning_fails_where_most_specialists_are_semantic(n_semantic, rate):
    lens = lens_of(PairFeatures(PAIRS, lambda _: planted(n_semantic, rate)))
    for expect in (
        judged(headline.test_jaccard, lens.last, PAIRS),
        judged(h1.test_jaccard_layers, lens, PAIRS),
    ):
        assert expect.checks[0].value == pytest.approx(n_semantic / 5, abs=0.03)
        assert expect.judgement().verdict == ("fail" if n_semantic > 2 else "pass")


@pytest.mark.parametrize(("n_formal", "verdicts"), [(0, {"fail"}), (2, {"fail", "inconclusive"})])
def test_semantic_features_that_change_ranks_are_not_taken_for_form(n_formal, verdicts):
    rng, features = np.random.default_rng(0), np.zeros((270, 90))
    for topic, form in np.ndindex(3, 3):
        rows, first = ROWS[topic, :, form], 30 * topic
        features[rows, first : first + 20] = 3 * rng.uniform(0.95, 1.05, 20)
        features[rows, first + 20 + 2 * form : first + 20 + 2 * form + n_formal] = 4
    lens = lens_of(PairFeatures(PAIRS, lambda _: pooled(features, TOPICS)))
    assert lens.last.overlap(PAIRS).across_forms < 0.3
    assert judged(headline.test_jaccard, lens.last, PAIRS).judgement().verdict in verdicts


@pytest.mark.parametrize(("n_semantic", "verdict"), [(1, "fail"), (4, "pass")])
def test_the_control_fails_where_words_alone_follow_form(n_semantic, verdict):
    words = word_view(written(planted(n_semantic).features))
    assert judged(headline.test_jaccard_words, words).judgement().verdict == verdict


@pytest.mark.parametrize(
    ("claim", "control"),
    [
        (geometry.test_topic_cosine, geometry.test_topic_cosine_words),
        (h1.test_cohens_d, h1.test_cohens_d_words),
    ],
)
def test_features_that_only_count_words_do_not_beat_words(claim, control):
    pairs = written(planted(3, rate=0.6).features)
    words = word_view(pairs)
    found = judged(claim, lens_of(words), pairs, words)
    assert found.judgement().verdict == "pass"
    assert found.notes[0].startswith("Word counts, with no model, pass this test too")
    assert judged(control, lens_of(words), pairs, words).judgement().verdict != "pass"
    better = lens_of(PairFeatures(PAIRS, lambda _: planted(4, rate=0.95)))
    assert judged(control, better, pairs, words).judgement().verdict == "pass"
