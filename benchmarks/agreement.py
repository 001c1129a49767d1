"""Compare the fast paths with plain transformers and scikit-learn, on the bundled corpus."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from evidence import add_arguments, experiments_for
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from transformers import BertModel

from pytest_claims.analysis.arrays import Floats
from pytest_claims.analysis.neurons import patching
from pytest_claims.analysis.neurons.cells import Sample, cross_validate
from pytest_claims.analysis.neurons.design import Design
from pytest_claims.analysis.neurons.evaluator import evaluate
from pytest_claims.analysis.neurons.selector import penalty_for, select
from pytest_claims.fixtures.checkpoints import BERT
from pytest_claims.fixtures.neurons.encoder import ClsEncoder

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def compare_encoding(texts: list[str]) -> None:
    model, tokenizer = BERT.load(BertModel)

    @torch.inference_mode()
    def padded(batch: list[str]) -> Floats:
        tokens = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
        states = model(**tokens, output_hidden_states=True).hidden_states[1:]
        return torch.stack([state[:, 0] for state in states], dim=1).numpy()

    texts = sorted(texts, key=len)
    ours, our_time = timed(partial(ClsEncoder().load(), texts))
    theirs, their_time = timed(
        lambda: [padded(texts[i : i + 16]) for i in range(0, len(texts), 16)]
    )
    print(
        f"Encoding: largest difference {np.abs(np.concatenate(theirs) - ours).max():.1e}, "
        f"{their_time / our_time:.1f}× transformers on sorted batches"
    )


def compare_probes(sample: Sample) -> None:
    X, y, test, C = sample.X, sample.labels, sample.held_out(), penalty_for(len(sample.X))
    design, set_up = timed(lambda: Design.of(X, ~test))
    selections, our_l1 = timed(lambda: select(design, y, C))
    _, our_l2 = timed(lambda: evaluate(design, y))

    jaccards, excesses, flips, seconds = [], [], [], np.zeros(2)
    for rows, ours, cell in zip(test, selections, cross_validate(sample, "sound"), strict=True):
        Z = StandardScaler().fit(X[~rows]).transform(X).astype(float)
        l1 = LogisticRegression(l1_ratio=1, solver="liblinear", C=C, max_iter=1000, random_state=0)
        l2 = LogisticRegression(solver="newton-cg", tol=1e-8)
        seconds += [timed(partial(model.fit, Z[~rows], y[~rows]))[1] for model in (l1, l2)]

        tight = clone(l1).set_params(tol=1e-6).fit(Z[~rows], y[~rows])
        mine, peers = set(ours.features), (set(np.flatnonzero(m.coef_)) for m in (l1, tight))
        jaccards.append([len(theirs & mine) / len(theirs | mine) for theirs in peers])
        signs = np.where(y[~rows], -1, 1)
        our_scores = Z[~rows][:, ours.features] @ ours.weights + ours.intercept
        our_objective = abs(ours.weights).sum() + abs(ours.intercept)
        our_objective += C * np.logaddexp(0, signs * our_scores).sum()
        objective = abs(l1.coef_).sum() + abs(l1.intercept_[0])
        objective += C * np.logaddexp(0, signs * l1.decision_function(Z[~rows])).sum()
        excesses.append(our_objective / objective - 1)

        targets, donors = patching.pair_up(rows & ~y, rows & y, sample.domains)
        before, copied = l2.predict(Z[targets]), 0
        for pairing in donors:
            patched = Z[targets]
            patched[:, ours.features] = Z[np.ix_(pairing, ours.features)]
            copied += np.sum(l2.predict(patched) & ~before)
        moves = patching.Patcher(sample, cell).moves(ours.features[None])
        flips.append((np.sum(moves == 1), copied))

    print(
        f"  L1: Jaccard with liblinear at tol 1e-4 and 1e-6: mean {np.mean(jaccards, 0).round(3)}, "
        f"least {np.min(jaccards, 0).round(3)}\n"
        f"      objective at most {max(excesses):+.5%}, "
        f"{seconds[0] / (set_up + our_l1):.0f}× as fast\n"
        f"  L2: {seconds[1] / (set_up + our_l2):.0f}× as fast as newton-cg; flips by score and "
        f"by copying into scikit-learn's probe: {np.sum(flips, axis=0)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("generators", nargs="+")
    args = parser.parse_args()
    experiments = experiments_for(args)
    compare_encoding(list(experiments.corpus.texts["text"][:128]))
    for generator in args.generators:
        sample = experiments.sample(experiments.against_humans(generator))
        print(f"{generator}, 15 cells of {sample.X.shape}")
        compare_probes(sample)


if __name__ == "__main__":
    main()
