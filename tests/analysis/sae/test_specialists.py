import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_claims.analysis.sae import specialists
from pytest_claims.analysis.sae.pooled import Pooled


def world(rng, follows, n_sets=12):
    """Three topics in three forms. Five features fire on each form, or on each topic."""
    rows = np.arange(9 * n_sets).reshape(3, n_sets, 3)
    features = rng.exponential(size=(rows.size, 80)) * (rng.random((rows.size, 80)) < 0.02)
    for topic, form in np.ndindex(3, 3):
        first = 15 * topic + (5 * form if follows == "form" else 0)
        features[rows[topic, :, form], first : first + 5] += 3 * (rng.random((n_sets, 5)) < 0.8)
    return features, dict(zip("abc", rows, strict=True))


@given(st.integers(0, 10_000), st.sampled_from([4, 8]))
def test_specialists_equal_the_definition(seed, n_taken):
    rng = np.random.default_rng(seed)
    features = rng.integers(1, 5, (40, 30)) * (rng.random((40, 30)) < rng.random(30) / 3) * 1.0
    topic = rng.permutation(40)[:24].reshape(8, 3)
    others = np.setdiff1d(np.arange(40), topic)
    groups = topic[:n_taken].T
    found = specialists.TopicContrast(features, topic, 2).specialists(groups)
    for group, ours in zip(groups, found, strict=True):
        score = (features[group] > 2).sum(0) - n_taken / 8 * (features[others] > 2).sum(0)
        mean = features[group].mean(0)
        ranked = sorted((-score[f], -mean[f], f) for f in range(30) if mean[f] and score[f] >= 0)
        assert ours[ours >= 0].tolist() == [f for *_, f in ranked[:5]]


def pooled(features, topics, threshold=1):
    forms = {name: [f"{name}{i}" for i in range(t.shape[1])] for name, t in topics.items()}
    return Pooled(features, topics, forms, threshold, 2 + np.arange(len(features)) % 7)


def test_jaccard():
    a, b = np.array([[1, 2, 3, 4, 5], [1, -1, -1, -1, -1]]), np.array([[2, 1, 7, -1, -1]])
    assert specialists.jaccard(a, b).ravel().tolist() == [2 / 6, 1 / 3]


def test_the_threshold_leaves_six_features_a_text():
    features = np.random.default_rng(0).random((50, 200))
    assert (features > specialists.threshold_for(features)).sum() == 300


def test_planted_syntax_is_found():
    overlap = specialists.overlap(pooled(*world(np.random.default_rng(0), "form")))
    assert overlap.across_forms == 0
    assert overlap.gap.low > 0.7
    assert overlap.firing_ratio.high < 0.1


def test_planted_meaning_is_not_taken_for_syntax():
    overlap = specialists.overlap(pooled(*world(np.random.default_rng(0), "topic")))
    assert overlap.across_forms == 1
    assert overlap.firing_ratio.low > 0.9


def test_a_resample_counts_each_text_as_often_as_it_is_drawn():
    features, topics = world(np.random.default_rng(0), "form")
    counts, topic = pooled(features, topics).counts, topics["a"]
    ours = specialists.TopicContrast(features, topic, 1, counts).specialists(topic.T, 3)
    drawn = np.arange(len(features)).repeat(counts[3].astype(int))
    sets = np.array([np.flatnonzero(np.isin(drawn, form)) for form in topic.T]).T
    assert (ours == specialists.TopicContrast(features[drawn], sets, 1).specialists(sets.T)).all()


def graded_world(rng, n_sets=30):
    """Features of each topic and of each form, whose strengths are close, so the top five vary."""
    rows = np.arange(9 * n_sets).reshape(3, n_sets, 3)
    rates = np.zeros((rows.size, 72))
    for topic, form in np.ndindex(3, 3):
        for first in (24 * topic, 24 * topic + 6 + 6 * form):
            rates[rows[topic, :, form], first : first + 6] = np.linspace(0.7, 0.2, 6)
    features = (rng.random(rates.shape) < rates) * rng.uniform(2, 3, rates.shape)
    return features, dict(zip("abc", rows, strict=True))


def test_the_interval_of_the_firing_ratio_covers_its_mean_over_new_texts(monkeypatch):
    monkeypatch.setattr("pytest_claims.analysis.sae.pooled.N_RESAMPLES", 39)
    rng = np.random.default_rng(0)
    found = [specialists.overlap(pooled(*graded_world(rng))).firing_ratio for _ in range(40)]
    truth = np.mean([ratio.value for ratio in found])
    assert 0.3 < truth < 0.7
    assert sum(ratio.low < truth < ratio.high for ratio in found) >= 32  # the 1.5th percentile


def test_no_specialists_measure_nothing():
    features, topics = world(np.random.default_rng(0), "form")
    assert np.isnan(specialists.overlap(pooled(0 * features, topics, 0)).firing_ratio.value)


@pytest.mark.parametrize(("follows", "across"), [("form", 0), ("topic", 1)])
def test_ceiling_and_floor(follows, across):
    found = specialists.overlap(pooled(*world(np.random.default_rng(0), follows)))
    means = found.same_form, found.other_form, found.shuffled
    np.testing.assert_allclose(means, (1, across, 0), atol=0.1)


def test_words_are_counted_without_case_and_signs_count_too():
    counts = specialists.word_counts(["Two + two", "two, señor"])
    assert counts.tolist() == [[2, 1, 0, 0], [1, 0, 1, 1]]
