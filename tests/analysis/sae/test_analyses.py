"""The SAE study's analyses against SciPy and scikit-learn, and on planted truth."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from scipy.spatial.distance import cosine
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score, silhouette_samples

from pytest_claims.analysis.intervals import half_mean
from pytest_claims.analysis.sae import (
    agreement,
    association,
    clusters,
    selectivity,
    similarity,
    sparsity,
    steering,
)
from pytest_claims.analysis.sae.pooled import resampled
from tests.analysis.sae.test_specialists import pooled, world

seeds = st.integers(0, 10_000)


@pytest.fixture(scope="module")
def by_topic():
    rng = np.random.default_rng(0)
    features, topics = world(rng, "topic")
    return pooled(features * rng.uniform(0.7, 1.3, features.shape), topics)


def test_d_and_auroc(by_topic):
    found, X = selectivity.measure(by_topic), by_topic.features
    group = by_topic.groups[4]
    best, others = found.best[group.name], np.r_[0:36, 72:108]
    inside, outside = X[group.rows, best.feature], X[others, best.feature]
    t = stats.ttest_ind(inside, outside).statistic
    assert best.d == pytest.approx(t * np.sqrt(1 / 12 + 1 / 72))
    assert best.auroc == pytest.approx(roc_auc_score(np.arange(84) < 12, np.r_[inside, outside]))
    assert found.resampled_d[0] == pytest.approx(found.mean_d)
    assert found.excess.low > 0.8 < half_mean(found.held_out_d).low
    assert found.held_out_d.mean() < found.chosen_d.mean()


def test_selection_alone_makes_a_d_that_does_not_hold(by_topic):
    noise = np.random.default_rng(0).exponential(size=(108, 3000)) ** 3
    found = selectivity.measure(pooled(noise, by_topic.topics, 60))
    assert found.mean_d > 0.8 > found.excess.low
    assert abs(found.held_out_d.mean()) < 0.2


def test_halves_share_no_set(by_topic):
    marked = pooled(np.c_[by_topic.sets], by_topic.topics)
    for first, second in marked.halvings():
        assert not set(first.features.ravel()) & set(second.features.ravel())
        assert np.ptp(first.features[first.topics["b"], 0], axis=1).max() == 0


def test_cosines_and_populations_of_group_means(by_topic):
    means = [by_topic.features[group.rows].mean(axis=0) for group in by_topic.groups]
    tops = [set(np.argsort(-mean)[:7]) for mean in means]
    cosines, populations = similarity.cosines(by_topic), similarity.populations(by_topic, 7)
    for i, j in combinations(range(9), 2):
        assert cosines.table[i, j] == pytest.approx(1 - cosine(means[i], means[j]))
        assert populations.table[i, j] == len(tops[i] & tops[j]) / len(tops[i] | tops[j])
    assert cosines.gap.p_greater == pytest.approx(1 / 280, abs=0.002)  # three threes of nine
    assert cosines.resampled_within.mean() == pytest.approx(cosines.within, abs=0.05)


def test_silhouettes_components_and_neighbours(by_topic):
    X, topics = by_topic.features, np.arange(108) // 36
    found = clusters.silhouettes(by_topic)
    np.testing.assert_allclose(found.by_topic, silhouette_samples(X, topics, metric="cosine"))
    assert resampled(found.resampled_lead).low > found.lead_by_chance
    ours, theirs = clusters.components(by_topic), PCA(2).fit(X)
    np.testing.assert_allclose(abs(ours.texts), abs(theirs.transform(X)), atol=1e-8)
    assert ours.text_shares.mean() == pytest.approx(theirs.explained_variance_ratio_.sum())
    spread = theirs.transform(X)[:36].var(axis=0).sum() / theirs.transform(X).var(axis=0).sum()
    assert clusters.spreads(ours, by_topic.topics)["a"].mean() == pytest.approx(spread)
    assert clusters.neighbours(by_topic).own_topic.value == pytest.approx(1 - 24 / 96, abs=0.02)


def test_fewer_classes_alone_do_not_make_a_lead(by_topic):
    noise = pooled(np.random.default_rng(0).random((108, 50)), by_topic.topics)
    found = clusters.silhouettes(noise)
    assert found.by_topic.mean() > found.by_form.mean()
    lead = resampled(found.resampled_lead)
    assert lead.low < found.lead_by_chance < lead.high


def test_silhouette_crossed_and_d_cover_their_means_over_new_texts(monkeypatch):
    monkeypatch.setattr(clusters, "N_SHUFFLES", 1)
    monkeypatch.setattr("pytest_claims.analysis.sae.pooled.N_RESAMPLES", 39)
    rng, found = np.random.default_rng(0), []
    for _ in range(40):
        features, topics = world(rng, "form", n_sets=20)
        features += world(rng, "topic", n_sets=20)[0]
        data = pooled(features * rng.uniform(0.5, 1.5, features.shape), topics)
        lead = resampled(clusters.silhouettes(data).resampled_lead)
        found.append([lead, clusters.crossed(data)["a"].lead, selectivity_of(data)])
    for estimates in zip(*found, strict=True):
        truth = np.mean([e.value for e in estimates])
        assert sum(e.low < truth < e.high for e in estimates) >= 32  # the 1.5th percentile


def selectivity_of(data):
    return resampled(selectivity._resampled_d(data))


@pytest.mark.parametrize("concept_weight", [0.2, 5])
def test_the_crossed_test_tells_meaning_from_form(by_topic, concept_weight):
    X = np.hstack([concept_weight * np.eye(36).repeat(3, axis=0), np.tile(np.eye(3), (36, 1))])
    found = clusters.crossed(pooled(X, by_topic.topics))["a"]
    share = concept_weight**2 / (1 + concept_weight**2)
    ours = found.same_concept, found.same_form, found.neither, found.retrieved
    np.testing.assert_allclose(ours, (share, 1 - share, 0, 1))


@pytest.mark.parametrize("cause", ["length", "group"])
def test_l0_at_equal_length(by_topic, cause):
    rng, group = np.random.default_rng(0), by_topic.of_texts([g.name for g in by_topic.groups])
    lengths = rng.integers(3, 12, 108) * (1 + group if cause == "length" else 1)
    l0 = 10 * lengths * (1 + group if cause == "group" else 1) * rng.uniform(0.9, 1.1, 108)
    features = 1.0 * (np.arange(1200) < l0[:, None])
    found = sparsity.measure(type(by_topic)(features, by_topic.topics, by_topic.forms, 0, lengths))
    assert found.l0[2] == pytest.approx(np.ceil(l0[group == 2]).mean())
    assert (found.survives.low > 0.5) == (cause == "group")


def test_agreement_is_spearmans():
    a, noise = np.random.default_rng(0).normal(size=(2, 12, 12))
    found, pairs = agreement.of_pairs(a + a.T, a + a.T + noise + noise.T), np.triu_indices(12, 1)
    theirs = stats.spearmanr((a + a.T)[pairs], (a + a.T + noise + noise.T)[pairs]).statistic
    assert (found.value, found.p_greater) == pytest.approx((theirs, 0.001))
    assert agreement.of_groups(a[0], noise[0]).p_greater > 0.05


def test_associations_are_scipys():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=(2, 40, 1))
    y = (x[0] + rng.normal(size=(40, 1)) > 1) * 1.0
    found = association.associate(x, y, np.zeros(40))
    theirs = [stats.pointbiserialr(y.ravel(), layer.ravel()) for layer in x]
    plain = [r.value for r in found.plain]
    np.testing.assert_allclose([found.r, plain], [[t.statistic for t in theirs]] * 2)
    np.testing.assert_allclose(found.p, [t.pvalue for t in theirs], atol=0.05)
    ranked = association.associate(x, x[0] ** 3 + x[1], np.zeros(40), ranked=True)
    assert ranked.r[1] == pytest.approx(stats.spearmanr(x[1], x[0] ** 3 + x[1]).statistic)


def test_form_and_level_make_no_association():
    rng, levels, passes = np.random.default_rng(0), np.arange(30) // 10, 0
    for _ in range(100):
        both = np.arange(3) + levels[:, None]
        x, y = both + rng.normal(size=(3, 30, 1)), both + rng.normal(size=(30, 1))
        found = association.associate(x, y, levels)
        assert min(r.value for r in found.plain) > 0.2
        passes += association.best_layer([found], slice(None)).p_greater <= 0.05
    assert passes <= 10  # the 98.9th percentile at 5%
    for too_few in (y == y.max(), 0 * y):
        found = association.associate(x, too_few, levels)
        assert np.isnan(association.best_layer([found], slice(None)).value)


def test_most_measures_must_rise_at_the_same_layer():
    rng, levels = np.random.default_rng(0), np.zeros(60)
    x = rng.normal(size=(3, 60, 1))

    def best(*outcomes):
        noisy = (y + rng.normal(size=y.shape) / 2 for y in outcomes)
        found = [association.associate(x, y, levels) for y in noisy]
        return association.best_layer(found, slice(None))

    assert best(x[0], x[0], -x[0]).p_greater < 0.001
    assert best(x[0], x[1], x[2]).p_greater > 0.05
    assert best(-x[0]).p_less > 0.05 > best(-x.sum(axis=0)).p_less


def test_the_pooled_r_covers_the_truth_and_leaves_out_a_domain_without_events(monkeypatch):
    monkeypatch.setattr(association, "N_PERMUTATIONS", 1)
    rng, levels, covered = np.random.default_rng(0), np.zeros(12), 0
    for _ in range(100):
        x = rng.normal(size=(3, 1, 12, 1)) + rng.normal(size=(3, 1, 12, 3)) / 2
        y = x[:, 0] / np.sqrt(1.25) * 0.3 + np.sqrt(0.91) * rng.normal(size=(3, 12, 1))
        y[2] = 0
        found = [association.associate(*sides, levels) for sides in zip(x, y, strict=True)]
        pooled_r = association.pooled_r(found, -1)
        assert pooled_r == association.pooled_r(found[:2], -1)
        covered += pooled_r.low < 0.3 < pooled_r.high
    assert covered >= 83  # the 1st percentile


def test_holm():
    adjusted = association.holm([0.04, np.nan, 0.01, 0.03, 0.9])
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.9])


def test_the_best_cell_is_found_among_many_and_luck_is_not(monkeypatch):
    monkeypatch.setattr(steering, "N_PERMUTATIONS", 199)
    rng, passes = np.random.default_rng(0), 0
    groups, problems = list(np.arange(144).reshape(12, 12)), np.arange(144) % 48
    for _ in range(100):
        own, control = rng.random((2, 4, 48))[:, :, problems] < 0.3
        passes += steering.best_cell(1.0 * own - control, groups, problems).p_greater <= 0.05
    assert passes <= 10  # the 98.9th percentile at 5%
    excess = np.zeros((4, 144))
    assert steering.best_cell(excess, groups, problems).p_greater == 1
    excess[2, :9] = 1
    found = steering.best_cell(excess, groups, problems)
    assert (found.value, found.p_greater <= 0.05) == (0.75, True)


def test_kl_is_compared_where_both_conditions_edit():
    def shift(kl, edited):
        return steering.Shift(*np.zeros((2, 3)), np.array(kl), np.array(edited))

    own = [shift([4, 4, 0], [1, 1, 0]), shift([1, 0, 0], [1, 0, 0])]
    control = [shift([1, 1, 1], [1, 1, 1])] * 2
    ratios = np.exp(steering.log_kl_ratio(own, control))
    np.testing.assert_allclose(ratios, [2, 4, np.nan], rtol=1e-3)


@given(seeds)
def test_controls_have_the_specialists_norm(seed):
    rng = np.random.default_rng(seed)
    features, decoder = rng.exponential(size=(4, 9)), rng.normal(size=(9, 5))
    edits = steering.removals(features, decoder, [2, 3, -1], {3, 7, -1}, rng)
    np.testing.assert_allclose(edits[steering.SPECIALIST], features[:, [2]] @ decoder[[2]])
    np.testing.assert_allclose(edits[steering.POSTS_CONTROLS[1]], features[:, [7]] @ decoder[[7]])
    for name in steering.EQUAL_NORM_CONTROLS:
        assert np.linalg.norm(edits[name]) == pytest.approx(
            np.linalg.norm(edits[steering.SPECIALIST])
        )
    without = steering.removals(features, decoder, [-1], {7}, rng)
    assert not any(
        without[name].any() for name in (steering.SPECIALIST, *steering.EQUAL_NORM_CONTROLS)
    )


def test_the_shift_of_a_distribution():
    p, q = (
        np.array([[0.5, 0.3, 0.2], [0.1, 0.8, 0.1]]),
        np.array([[0.25, 0.7, 0.05], [0.1, 0.8, 0.1]]),
    )
    log_prob, flipped, kl = steering.compare(np.log(p), np.log(q)).T
    np.testing.assert_allclose(kl, special.rel_entr(p, q).sum(axis=1))
    np.testing.assert_allclose([log_prob, flipped], [[np.log(2), 0], [1, 0]])
