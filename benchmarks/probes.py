"""One generator's probes at the paper's size, against scikit-learn, skglm and the released way.

Peers fit each cell from nothing, so they run on a few cells and are scaled up to 15.

`python benchmarks/probes.py [KIND ...]` times only `probe`, on synthetic activations, and needs no
cache.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from full_size import Noisy
from skglm import SparseLogisticRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler
from timing import Row, timed

from pytest_claims.analysis import probing
from pytest_claims.analysis.arrays import Bools, Floats, Ints
from pytest_claims.analysis.neurons import ablation, breakdown, detection, patching, splits
from pytest_claims.analysis.neurons.cells import (
    EVALUATORS,
    FoldFit,
    LabelledActivations,
    ProtocolName,
    cross_validate,
    fit,
)
from pytest_claims.analysis.solvers.selector import scaled_C, select
from pytest_claims.analysis.solvers.standardised import StandardisedMatrix
from pytest_claims.fixtures.neurons.experiments import Experiments

N_ROWS = 7500
N_CELLS = 3
# What the released code does in each cell: full probes, patched predictions, and ablated ones.
N_REFITS, N_PATCHES, N_ABLATIONS = 7, 2 * 2960, 147

KINDS = ("independent", "correlated", "no-signal", "dense")
USUAL_KINDS = KINDS[:2]
LARGE = (50_000, 4096)


class Peer:
    """One cell, as the released code sets it up. Its times are those of fitting, with scaling."""

    def __init__(self, sample: LabelledActivations, test: Bools) -> None:
        self.X, self.y, self.test = sample.X, sample.labels, test
        self.scaler = StandardScaler()
        self.Z, self.scaling = timed(lambda: self.scaler.fit_transform(sample.X[~test]))
        self.targets, self.donors = patching.pair_up(test & ~self.y, test & self.y, sample.domains)

    def fit(self, model: Any, dtype: type = np.float32) -> tuple[Any, float]:
        """Each gets the layout that suits it, free of charge."""
        Z = self.Z.astype(dtype, order="F" if isinstance(model, SparseLogisticRegression) else "C")
        fitted, seconds = timed(lambda: model.fit(Z, self.y[~self.test]))
        return fitted, seconds + self.scaling

    def predict(self, model: Any, X: Floats) -> Bools:
        return np.asarray(model.predict(self.scaler.transform(X)))

    def by_copying(self, model: Any, neurons: Ints, pairing: int) -> Bools:
        patched = self.X[self.targets].copy()
        patched[:, neurons] = self.X[self.donors[pairing]][:, neurons]
        return self.predict(model, patched)

    def flips(self, model: Any, sets: Ints) -> float:
        """The mean rate over the sets, as a change of the score."""
        weights = model.coef_[0] / self.scaler.scale_
        before = model.decision_function(self.scaler.transform(self.X[self.targets]))
        parts = (self.X[:, neurons] @ weights[neurons] for neurons in sets)
        after = np.array([before + part[self.donors] - part[self.targets] for part in parts])
        return float(np.mean((after > 0) & (before <= 0)))


def rows(real: Experiments) -> Iterator[Row]:
    sample = Noisy(real).sample(N_ROWS)
    X, y, C = sample.X, sample.labels, scaled_C(N_ROWS)
    test = splits.held_out_by_row(y, sample.domains)
    peers, scale_up = [Peer(sample, rows) for rows in test[:N_CELLS]], len(test) / N_CELLS

    def fitted(make: Callable[[], Any], dtype: type = np.float32) -> tuple[list[Any], float]:
        models, seconds = zip(*(peer.fit(make(), dtype) for peer in peers), strict=True)
        return list(models), sum(seconds) * scale_up

    # Imports and compilation are not timed, on either side.
    select(StandardisedMatrix.of(X[:, :1000], ~test[:1]), y, C)
    skglm = partial(SparseLogisticRegression, alpha=1 / (C * len(peers[0].Z)))
    peers[0].fit(skglm())
    selections, ours = timed(lambda: select(StandardisedMatrix.of(X, ~test), y, C))
    liblinear = partial(LogisticRegression, l1_ratio=1, solver="liblinear", C=C, random_state=0)
    l1 = {"liblinear": fitted(liblinear), "skglm": fitted(skglm)}
    for name, (models, theirs) in l1.items():
        sets = zip((set(np.flatnonzero(m.coef_)) for m in models), selections, strict=False)
        jaccard = np.mean([len(a & {*b.features}) / len(a | {*b.features}) for a, b in sets])
        agrees = name == "skglm" or bool(jaccard >= 0.95)  # skglm does not penalise the intercept
        yield Row("L1, 15 cells", ours, name, theirs, f"Jaccard {jaccard:.3f}", agrees)
    unscaled = l1["skglm"][1] - scale_up * sum(peer.scaling for peer in peers)
    yield Row("L1, 15 cells", ours, "skglm, its scaling left out", unscaled)

    l2, lbfgs = {}, partial(LogisticRegression, max_iter=5000)
    rules: dict[ProtocolName, tuple[str, float]] = {
        "authors": ("the paper's rule", 1e-4),
        "sound": ("converged", 1e-7),
    }
    for protocol, (rule, tolerance) in rules.items():
        probes, ours = timed(lambda p=protocol: EVALUATORS[p](StandardisedMatrix.of(X, ~test), y))  # type: ignore[misc]
        models, theirs = l2[protocol] = fitted(partial(lbfgs, tol=tolerance), np.float64)
        same = np.mean(
            [
                peer.predict(model, X[peer.test]) == (scores[peer.test] > 0)
                for peer, model, scores in zip(peers, models, probes.scores, strict=False)
            ]
        )
        agreement, agrees = f"{same:.2%} of predictions", bool(same >= 0.985)
        if protocol == "sound":
            gap = _flip_ratio_gap(sample, test, peers, models)
            agreement, agrees = f"{agreement}; flip ratio within {gap:.2%}", agrees and gap <= 0.01
        yield Row(f"L2, 15 cells, {rule}", ours, "lbfgs", theirs, agreement, agrees)

    cells, ours = timed(lambda: _main_run(sample))
    peer, model, neurons = peers[0], l2["authors"][0][0], cells[0].selection.features
    patch = min(timed(partial(peer.by_copying, model, neurons, i))[1] for i in range(20))
    ablate = min(timed(lambda: peer.predict(model, X[peer.test]))[1] for _ in range(5))
    released = l1["liblinear"][1] + N_REFITS * l2["authors"][1]
    released += len(test) * (N_PATCHES * patch + N_ABLATIONS * ablate)
    yield Row("One generator's main run", ours, "the released way, scaled up", released)
    controls = patching.random_sets(X.shape[1], len(neurons))
    ways = product(range(2), patching.SWEEP.values())
    linear = timed(lambda: [peer.flips(model, controls[:, :k]) for _, k in ways])[1]
    well = l1["liblinear"][1] + l2["authors"][1] - (l1["skglm"][1] - unscaled) + len(test) * linear
    yield Row("One generator's main run", ours, "scikit-learn, each fit once, linear patches", well)
    yield from probe_rows()


def probe_rows(
    kinds: Sequence[str] = USUAL_KINDS, shape: tuple[int, int] = LARGE, seed: int = 0
) -> Iterator[Row]:
    """Time all of `probe` against the three fits that skglm and scikit-learn make in each cell."""
    # Imports and compilation are not timed, on either side.
    X, y = synthetic("independent", (2048, 2048), seed)
    probing.probe(X, y)
    _peer_cell(X, y, np.arange(len(y)) % splits.N_FOLDS == 0)
    for kind in kinds:
        yield from _probe_rows(kind, *synthetic(kind, shape, seed))


def synthetic(kind: str, shape: tuple[int, int], seed: int) -> tuple[Floats, Bools]:
    """Make activations and labels. The signal is in 20 neurons, or in all if `kind` is "dense".

    "correlated" is like a model's activations: a power-law spectrum, a floor, heavy-tailed scales.
    """
    rng, (n_rows, n_neurons) = np.random.default_rng(seed), shape

    def normal(*size: int) -> Floats:
        return rng.standard_normal(size, dtype=np.float32)

    X, y = normal(*shape), rng.random(n_rows) < 0.5
    if kind == "independent":
        X[y, :20] += 0.3
    elif kind == "dense":
        X[y] += 0.1 * normal(n_neurons)
    elif kind == "correlated":
        strengths = 1.5 * np.arange(1, 513, dtype=np.float32) ** -0.5
        X += (normal(n_rows, len(strengths)) * strengths) @ normal(len(strengths), n_neurons)
        X[y, :20] += 1
        np.maximum(X, -0.5, out=X)
        X *= np.exp(1.5 * normal(n_neurons))
    return X, y


def _probe_rows(kind: str, X: Floats, y: Bools) -> Iterator[Row]:
    result, ours = timed(lambda: probing.probe(X, y))
    test = splits.held_out(y, np.zeros(len(y), dtype=int), np.arange(len(y)))
    accuracies, n_selected, scaling, fitting = _peer_cell(X, y, test[0])
    performance = result.performance
    gap = np.abs(accuracies - [performance.full.accuracy[0], performance.sparse.accuracy[0]]).max()
    agreement = f"accuracy within {gap:.2%}; selects {performance.n_selected[0]:.0f}"
    agreement += f" against {n_selected}"
    work, peer = f"`probe`, {len(X):,} × {X.shape[1]:,}, {kind}", "skglm and lbfgs"
    yield Row(work, ours, peer, len(test) * (scaling + fitting), agreement, bool(gap <= 0.01))
    yield Row(work, ours, f"{peer}, their scaling left out", len(test) * fitting)


def _peer_cell(X: Floats, y: Bools, test: Bools) -> tuple[Floats, int, float, float]:
    """Return the full and sparse accuracy, the selection's size, and the seconds to scale and fit.

    The peers stay in float32, scale in place, and get their layouts and predictions free of charge.
    """
    scaler, train = StandardScaler(copy=False), y[~test]
    Z, scaling = timed(lambda: scaler.fit_transform(X[~test]))
    by_column, tested = np.asfortranarray(Z), scaler.transform(X[test])
    l1 = SparseLogisticRegression(alpha=1 / (scaled_C(len(X)) * len(Z)))
    fitting = timed(lambda: l1.fit(by_column, train))[1]
    selected = np.flatnonzero(l1.coef_)

    accuracies = np.full(2, 0.5)
    for i, neurons in enumerate([slice(None), selected] if len(selected) else [slice(None)]):
        l2 = LogisticRegression(tol=1e-7, max_iter=5000)
        fitting += timed(partial(l2.fit, Z[:, neurons], train))[1]
        accuracies[i] = balanced_accuracy_score(y[test], l2.predict(tested[:, neurons]))
    return accuracies, len(selected), scaling, fitting


def _main_run(sample: LabelledActivations) -> list[FoldFit]:
    cells = cross_validate(sample, "authors")
    detection.detect(sample, cells)
    for forward in (True, False):
        patching.sweep(sample, cells, forward=forward)
    breakdown.by_domain(sample, cells)
    ablation.sweep(sample, cells)
    return cells


def _flip_ratio_gap(
    sample: LabelledActivations, test: Bools, peers: list[Peer], models: list[Any]
) -> float:
    cells = fit(sample, ~test[:N_CELLS], test[:N_CELLS], scaled_C(N_ROWS), "sound")
    rates = np.zeros(2)
    for cell, peer, model in zip(cells, peers, models, strict=True):
        own = cell.selection.features
        random = patching.random_sets(sample.X.shape[1], len(own))
        rates += peer.flips(model, own[None]), peer.flips(model, random)
    return float(
        abs(patching.patch_selections(sample, cells).ratio.value * rates[1] / rates[0] - 1)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time `probe` against skglm and scikit-learn.")
    parser.add_argument("kinds", nargs="*", help=f"of {', '.join(KINDS)}; default: the first two")
    parser.add_argument("--shape", nargs=2, type=int, default=LARGE, metavar=("ROWS", "NEURONS"))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if unknown := set(args.kinds) - set(KINDS):
        parser.error(f"{min(unknown)} is none of {', '.join(KINDS)}")
    failed = False
    for row in probe_rows(args.kinds or USUAL_KINDS, tuple(args.shape), args.seed):
        print(row, flush=True)
        failed |= not row.agrees
    sys.exit(failed)


if __name__ == "__main__":
    main()
