"""Each of the paper's analyses against plain scikit-learn and SciPy, on small data."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.spatial.distance import cosine, jaccard
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pytest_claims.analysis.neurons import (
    ablation,
    attacks,
    breakdown,
    folds,
    geometry,
    grid,
    nested,
    overlap,
    patching,
    propagation,
    splits,
    surface,
    univariate,
)
from pytest_claims.analysis.neurons.cells import LabelledActivations, cross_validate, stable_set
from pytest_claims.analysis.neurons.detection import detect, on_fixed_sets
from pytest_claims.analysis.neurons.transfer import transfer
from pytest_claims.analysis.solvers.selector import scaled_C
from tests.analysis.solvers.test_solvers import problem, reference_evaluator, seeds

N = 360


@pytest.fixture(scope="module")
def sample():
    X, y, _ = problem(7, n=N, p=120)
    return LabelledActivations(X, y, np.arange(N) // 2 % 3, np.arange(N) // 2, n_layers=4)


@pytest.fixture(scope="module")
def cells(sample):
    return cross_validate(sample, "sound")


@pytest.fixture(scope="module")
def peers(sample, cells):
    return [reference_evaluator(sample.X[c.train > 0], sample.labels[c.train > 0]) for c in cells]


def balanced(peer, X, y):
    return metrics.balanced_accuracy_score(y, peer.predict(X.astype(float)))


def liblinear(X, y, C):
    model = LogisticRegression(l1_ratio=1, solver="liblinear", C=C, tol=1e-7, max_iter=1000)
    Z = StandardScaler().fit_transform(X.astype(float))
    return model.set_params(random_state=0).fit(Z, y).coef_[0]


def copied_flips(sample, cell, peer, sets, forward):
    """Flips to the donor's class, for each set, pairing and target; and the targets."""
    is_donor, test = sample.labels == forward, cell.test > 0
    targets, donors = patching.pair_up(test & ~is_donor, test & is_donor, sample.domains)
    X = sample.X.astype(float)
    patched = np.tile(X[targets], (len(sets), len(donors), 1, 1))
    for block, neurons in zip(patched, sets, strict=True):
        block[..., neurons] = X[donors][..., neurons]
    after = peer.predict(patched.reshape(-1, X.shape[1])).reshape(patched.shape[:-1])
    return (after == forward) & (peer.predict(X[targets]) != forward), targets


def test_metrics_of_each_cell(sample, cells, peers):
    found = detect(sample, cells)
    for i, (cell, peer) in enumerate(zip(cells, peers, strict=True)):
        X, y, train = sample.X[cell.rows].astype(float), sample.labels[cell.rows], cell.train > 0
        full, chosen = found.performance.full, cell.selection.features
        weights = 1 / np.bincount(y)[y.astype(int)]
        assert full.accuracy[i] == pytest.approx(balanced(peer, X, y))
        assert full.auc[i] == pytest.approx(
            metrics.roc_auc_score(y, peer.decision_function(X)), abs=1e-3
        )
        assert full.f1[i] == pytest.approx(
            metrics.f1_score(y, peer.predict(X), sample_weight=weights)
        )
        small = reference_evaluator(sample.X[train][:, chosen], sample.labels[train])
        assert found.performance.sparse.accuracy[i] == pytest.approx(
            balanced(small, X[:, chosen], y)
        )
    masks = [np.isin(range(120), cell.selection.features) for cell in cells]
    assert found.fold_jaccard == pytest.approx(
        1 - np.mean([jaccard(*p) for p in combinations(masks, 2)])
    )
    assert found.stable_set == np.flatnonzero(np.sum(masks, axis=0) >= 12).tolist()


def test_the_authors_evaluator_stops_where_scikit_learn_does(sample):
    for cell in cross_validate(sample, "authors")[:5]:
        train, X = cell.train > 0, sample.X.astype(float)
        peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000))
        theirs = peer.fit(X[train], sample.labels[train]).decision_function(X)
        optimum = reference_evaluator(X[train], sample.labels[train]).decision_function(X)
        assert abs(cell.scores - theirs).max() < 0.2 * abs(optimum - theirs).max()
        plain = peer.score(X[cell.rows], sample.labels[cell.rows])
        assert cell.accuracy(cell.scores[cell.rows]) == pytest.approx(plain)


@pytest.mark.parametrize("forward", [True, False])
def test_the_sweep_equals_copying_columns(sample, cells, peers, forward):
    sweep = patching.sweep(sample, cells[:3], forward=forward)
    for name, k in {"2": 2, "10": 10, "full": 120}.items():
        rates = []
        for cell, peer in zip(cells[:3], peers, strict=False):
            top = cell.selection.features[:k]
            sides = [top], patching.random_sets(120, len(top))
            rates.append([copied_flips(sample, cell, peer, s, forward)[0].mean() for s in sides])
        ours = sweep[name].selected_rate, sweep[name].random_rate
        np.testing.assert_allclose(ours, np.mean(rates, axis=0), atol=2e-4)
    assert sweep["full"].selected_rate > 0.05


def test_fresh_controls_change_only_the_random_rate(sample, cells):
    same, fresh = (patching.patch_selections(sample, cells, fresh=f) for f in (False, True))
    assert same.selected_rate == fresh.selected_rate
    assert 0.5 < fresh.random_rate / same.random_rate < 2
    assert fresh.random_rate != same.random_rate


def test_flips_by_domain_and_the_example(sample, cells, peers):
    found = breakdown.by_domain(sample, cells)
    flips, targets = copied_flips(sample, cells[4], peers[4], [cells[4].selection.features], True)
    rates = [flips[..., sample.domains[targets] == domain].mean() for domain in range(3)]
    np.testing.assert_allclose(found.rates[4], rates)
    assert breakdown.variation(np.array(rates)) == pytest.approx(stats.variation(rates))

    stable = stable_set([cell.selection for cell in cells])
    flips, targets = copied_flips(sample, cells[0], peers[0], [stable], True)
    example, first = breakdown.worked_example(sample, cells), targets[flips[0, 0]][0]
    assert (example.n_flips, example.n_targets) == (flips[0, 0].sum(), len(targets))
    assert example.before == pytest.approx(
        peers[0].predict_proba(sample.X[[first]])[0, 1], abs=1e-3
    )
    assert example.before < 0.5 < example.after


def test_the_spread_over_domains_is_not_made_by_noise():
    rng = np.random.default_rng(0)
    noise = [rng.normal(size=(15, 6)) for _ in range(200)]
    assert np.mean([breakdown.spread(r).low > 0 for r in noise]) <= 0.05
    assert breakdown.spread(noise[0] + 3 * np.eye(6)[2]).low > 0


def test_an_offset_that_puts_all_texts_in_one_class_is_no_loss_of_accuracy(sample, cells):
    cell, neurons = cells[0], cells[0].selection.features
    scores = cell.scores.copy()
    scores[cell.train > 0] += 1000
    usual = ablation.complement_drop(sample.X, cell, neurons)
    assert ablation.complement_drop(sample.X, replace(cell, scores=scores), neurons) == usual
    as_released = replace(cell, scores=scores, protocol="authors")
    assert ablation.complement_drop(sample.X, as_released, neurons) > usual + 0.1


def refitted(peer, X, y, cell):
    """The change of intercept with the least log-loss, with equal weight on either class."""
    X, y = X[cell.train > 0], y[cell.train > 0]
    scores, weights = peer.decision_function(X), 1 / np.bincount(y)[y.astype(int)]
    signs = np.where(y, -1, 1)
    return optimize.minimize_scalar(lambda b: weights @ np.logaddexp(0, signs * (scores + b))).x


def test_ablation_equals_overwriting_columns(sample, cells, peers):
    sweep = ablation.sweep(sample, cells)
    for i in range(3):
        cell, peer = cells[i], peers[i]
        X, y = sample.X[cell.rows], sample.labels[cell.rows]
        mean = sample.X[cell.train > 0].mean(axis=0, dtype=float)
        for k, top in {"5": cell.selection.features[:5], "full": cell.selection.features}.items():
            masks = [np.isin(range(120), s) for s in (top, *patching.random_sets(120, len(top)))]
            lost = [balanced(peer, X, y) - balanced(peer, np.where(m, mean, X), y) for m in masks]
            intercept = refitted(peer, np.where(masks[0], sample.X, mean), sample.labels, cell)
            kept = peer.decision_function(np.where(masks[0], X, mean)) + intercept > 0
            lost.insert(0, balanced(peer, X, y) - metrics.balanced_accuracy_score(y, kept))
            ours = sweep[k].complement[i], sweep[k].selected[i], sweep[k].random[i]
            np.testing.assert_allclose(ours, [*lost[:2], np.mean(lost[2:])], atol=1e-3)


@settings(max_examples=6)
@given(seeds, st.booleans())
def test_aucs_and_their_selection_equal_mann_whitney(seed, tied):
    X, y, train = problem(seed, p=60)
    X[:, 1:20] += np.outer(y, X[:, 1:20].std(axis=0) * np.linspace(-1.5, 1.5, 19))
    X = X.round() if tied else X
    for rows, ours in zip(train, univariate.aucs(X, y, train), strict=True):
        positive, negative = X[rows & y].astype(float), X[rows & ~y].astype(float)
        test = stats.mannwhitneyu(positive, negative, method="asymptotic")
        np.testing.assert_allclose(ours, test.statistic / (len(positive) * len(negative)))
        if not tied:
            theirs = np.flatnonzero((test.pvalue < 0.001 / 60) & (abs(ours - 0.5) > 0.2))
            chosen = univariate.auc_selection(ours, len(positive), len(negative))
            assert chosen.tolist() == theirs.tolist() != []


def test_matches_are_unselected_distinct_and_nearest():
    strength = np.array([0.40, 0.39, 0.38, 0.1, 0.2, 0.21, 0.3])
    assert sorted(univariate.matches(strength, np.array([0, 1, 4]))) == [2, 5, 6]


def test_the_nested_stable_set_never_sees_test_rows(sample, cells):
    cell, train = cells[0], cells[0].train > 0
    X, y = sample.X[train], sample.labels[train]
    inner = splits.held_out(y, sample.domains[train], sample.sources[train])
    votes = sum(liblinear(X[~test], y[~test], scaled_C(len(X))) != 0 for test in inner)
    stable = np.flatnonzero(votes >= 12)
    assert nested.inner_stable_sets(sample, [cell])[0].tolist() == stable.tolist()

    found, X_test, y_test = (
        nested.probe(sample, [cell]),
        sample.X[cell.rows],
        sample.labels[cell.rows],
    )
    peer = reference_evaluator(X[:, stable], y)
    assert found.accuracy[0] == pytest.approx(balanced(peer, X_test[:, stable], y_test))
    cav = X[y][:, stable].mean(axis=0) - X[~y][:, stable].mean(axis=0)
    peer = reference_evaluator(X[:, stable] @ cav[:, None], y)
    assert found.cav_accuracy[0] == pytest.approx(
        balanced(peer, X_test[:, stable] @ cav[:, None], y_test)
    )
    weights = liblinear(X, y, scaled_C(N))[stable] / X[:, stable].std(axis=0)
    assert found.cav_cosine[0] == pytest.approx(1 - cosine(cav, weights), abs=1e-3)


def test_geometry_as_released(sample):
    X, y, theirs = sample.X.astype(float), sample.labels, []
    difference = X[y].mean(axis=0) - X[~y].mean(axis=0)
    for seed in (42, 123, 456):
        train, test, y_train, y_test = train_test_split(
            X, y, test_size=0.2, stratify=y, random_state=seed
        )
        peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(
            train, y_train
        )
        w = peer[1].coef_[0] / peer[0].scale_
        theirs.append((1 - cosine(difference, w), peer.score(test, y_test), np.linalg.norm(w)))
    ours = geometry.as_released(sample)
    np.testing.assert_allclose(
        (ours.cosine, ours.accuracy, ours.weight_norm), np.mean(theirs, 0), rtol=0.01
    )
    assert ours.difference_norm == pytest.approx(np.linalg.norm(difference))


def test_surface_statistics():
    assert surface.statistics("The cat, the dog! Go_on… now?") == (5 / 6, 4, 3, 3 / 29)


def test_surface_correlations_equal_spearman_with_benjamini_hochberg(sample):
    rng = np.random.default_rng(0)
    words = ["a", "to", "the", "word,", "longer.", "lengthiest"]
    texts = [" ".join(rng.choice(words[: 4 + 2 * y], rng.integers(5, 20))) for y in sample.labels]
    texts[3] = " "
    found, rows = surface.correlate(sample, texts, list(range(1, 11))), np.arange(N) != 3
    features = np.array([surface.statistics(text) for text in texts])[rows]
    theirs = stats.spearmanr(sample.X[rows, 1:11], features)
    np.testing.assert_allclose(found.rho, theirs.statistic[:10, 10:], atol=1e-9)
    p = theirs.pvalue[:10, 10:]
    passing = [q for i, q in enumerate(np.sort(p, axis=None), start=1) if q <= 0.05 * i / 40]
    assert found.survives == (p <= passing[-1]).tolist()
    assert 0 < np.sum(found.survives) < 40
    assert (
        found.strongest.low < abs(found.best()[2]) == np.abs(found.rho).max() < found.strongest.high
    )
    ranks, A = stats.rankdata(sample.X[rows, 1:11], axis=0), stats.rankdata(features, axis=0)
    explained = max(LinearRegression().fit(A, column).score(A, column) for column in ranks.T)
    assert found.explained.low < explained < found.explained.high


def test_the_grid_equals_liblinear_on_each_draw(sample):
    found = grid.measure(sample)
    for i, j in [(0, 0), (2, 5), (4, 3)]:
        C = grid.CS[i] * 9996 / N
        draws = grid.draws(sample.labels, sample.domains, grid.NS[j])
        masks = [liblinear(sample.X[rows], sample.labels[rows], C) != 0 for rows in draws]
        assert found.n_selected[i, j] == pytest.approx(np.sum(masks) / 15, abs=0.15)
        theirs = 1 - np.mean([jaccard(*pair) for pair in combinations(masks, 2)])
        assert found.jaccard[i, j] == pytest.approx(theirs, abs=0.005)
    assert (found.n_selected[0, 0], found.jaccard[0, 0]) == (0, 1)
    np.testing.assert_allclose(found.left_out.mean(axis=0), found.jaccard)


@pytest.mark.parametrize("protocol", ["sound", "authors"])
def test_transfer_equals_stacking_the_repeated_rows(sample, protocol):
    y, odd = sample.labels, np.arange(N) % 4 == 1
    trainable, testable = np.where(y, ~odd, 3), np.where(y, odd, 1)
    found = transfer(sample, trainable, testable, 0.02, protocol)
    out = sample.held_out()[0]
    rows = np.repeat(np.arange(N), trainable * ~out)
    peer = reference_evaluator(sample.X[rows], y[rows])
    for ours, humans in [(found.unseen, out), (found.seen, ~out)]:
        test = np.where(y, odd & out, humans)
        assert ours.full.accuracy[0] == pytest.approx(balanced(peer, sample.X[test], y[test]))
    assert (
        found.seen.full.false_positive_rate.max()
        == 0
        < found.unseen.full.false_positive_rate.mean()
    )
    if protocol == "authors":
        rows = np.repeat(np.arange(N), trainable)
        assert found.stable_set == np.flatnonzero(liblinear(sample.X[rows], y[rows], 0.02)).tolist()
        right = reference_evaluator(sample.X[rows], y[rows]).score(
            sample.X[testable > 0], y[testable > 0]
        )
        assert found.tested.full.accuracy == pytest.approx([right])


@pytest.mark.parametrize("protocol", ["sound", "authors"])
def test_folds_by_row_gain_from_near_copies(protocol):
    rng, sources = np.random.default_rng(0), np.arange(300) // 3
    X = (rng.normal(size=(100, 150))[sources] + rng.normal(0, 0.1, (300, 150))).astype(np.float32)
    copies = LabelledActivations(X, sources % 2 == 0, 0 * sources, sources, 1)
    found = folds.compare(copies, cross_validate(copies, protocol))
    assert found.by_source < 0.62 < 0.9 < found.by_row
    assert found.gain.low < found.by_row - found.by_source < found.gain.high
    assert found.crossing == pytest.approx(0.96, abs=0.03)


def test_fixed_sets_equal_cross_validation(sample, cells):
    X, y = sample.X[:, 5:15], sample.labels
    theirs = [
        balanced(reference_evaluator(X[c.train > 0], y[c.train > 0]), X[c.rows], y[c.rows])
        for c in cells
    ]
    assert on_fixed_sets(sample, [[*range(5, 15)]]) == pytest.approx([np.mean(theirs)])


def test_chance_overlap_is_that_of_random_sets():
    rng = np.random.default_rng(0)
    these, those = (
        [rng.choice(2000, n, replace=False).tolist() for _ in range(80)] for n in (60, 90)
    )
    assert overlap.jaccards(these, those).mean() == pytest.approx(
        overlap.by_chance(60, 90, 2000), rel=0.05
    )


def test_an_encoder_that_passes_nothing_on_patches_like_the_probe(sample, cells):
    def rerun(rows, edits):
        assert len({tuple(np.isfinite(edit).sum(axis=1)) for edit in edits}) == 1
        return np.where(np.isnan(edits), sample.X[rows].reshape(edits.shape), edits)

    found = propagation.patch(sample, cells, rerun)
    assert found.in_encoder == found.at_probe
    patchers = [patching.Patcher(sample, cell) for cell in cells[:5]]
    shifts = [p.scores(p.cell.selection.features[None])[0, 0] - p.before for p in patchers]
    assert found.at_probe.selected_shift == pytest.approx(np.concatenate(shifts).mean(), rel=0.05)
    assert found.at_probe.excess_shift.low > 0


def test_an_attacked_text_finds_its_original():
    from pytest_claims.fixtures.neurons.corpus import BUNDLED_CORPUS, read_corpus

    clean = read_corpus(BUNDLED_CORPUS).texts["text"][:300].tolist()
    changes = [
        lambda text: text.translate(str.maketrans("aeopc", "\u0430\u0435\u043e\u0440\u0441")),
        "\u200b".join,
        lambda text: text.replace(" the ", " ").replace(" ", "  ").swapcase(),
        lambda text: " ".join(w if i % 4 else "other" for i, w in enumerate(text.split())),
    ]
    for change in changes:
        assert attacks.nearest([change(t) for t in clean[:50]], clean).tolist() == [*range(50)]


def test_no_probe_is_tested_on_a_copy_of_its_training_text(sample):
    noise = np.random.default_rng(0).normal(size=(N, 500)).astype(np.float32)
    parts = (noise, sample.labels, sample.domains, sample.sources)
    doubled = LabelledActivations(*(np.concatenate([part, part]) for part in parts), 1)
    found = attacks.evaluate_attacks(doubled, np.repeat([attacks.CLEAN, 0], N))
    clean, copies = (found[k].performance.full.accuracy for k in (attacks.CLEAN, 0))
    assert clean.tolist() == copies.tolist()
    assert copies.mean() < 0.6
