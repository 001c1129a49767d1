"""How often each headline effect passes on real activations where there is nothing to find.

The shipped claims themselves are run. Every null keeps the texts and breaks one link.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from evidence import add_arguments, experiments_for

from pytest_claims import Expect
from pytest_claims.analysis import specialists
from pytest_claims.claims.neurons import test_headline as claims
from pytest_claims.fixtures.neurons.corpus import HUMAN
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.sae.dictionary import Dictionary, training_texts
from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs
from pytest_claims.fixtures.sae.plugin import SAE_LAYER
from pytest_claims.fixtures.sae.residuals import ResidualEncoder
from pytest_claims.fixtures.sae.training import Recipe
from pytest_claims.verdicts import judge

TUNED, BASE, OTHER_FAMILY = "smollm2-360m-instruct", "smollm2-360m", "gpt2-124m"
SIZES = {"200": (100, 100), "600": (300, 300), "2,000": (1000, 1000), "300+600": (300, 600)}


def passes(claim: Callable[..., None], *args: object) -> bool:
    expect = Expect()
    claim(*args, expect)
    return judge(expect.checks)[0] == "pass"


def neuron_trial(
    real: Experiments, n_human: int, n_machine: int, rng: np.random.Generator
) -> Iterator[tuple[str, bool]]:
    def drawn(*models: str) -> pd.DataFrame:
        rows = real.corpus.by(HUMAN, *models)
        rank = rows["source"].map(pd.Series(rng.permutation(rows["source"].max() + 1)))
        return rows[rank < np.where(rows["model"] == HUMAN, n_human, n_machine)]

    def permuted(rows: pd.DataFrame, within: list[pd.Series]) -> Experiments:
        texts = rows.groupby(within)["text"].transform(lambda own: rng.permutation(own.to_numpy()))
        generators = {k: g for k, g in real.corpus.generators.items() if k in set(rows["model"])}
        corpus = replace(real.corpus, texts=rows.assign(text=texts), generators=generators)
        return Experiments(corpus, real.encoder, real.cache)

    rows = drawn(TUNED, OTHER_FAMILY)
    null = permuted(rows, [rows["domain"]])
    yield "stable-set, labels shuffled", passes(claims.test_stable_set, null, TUNED)
    yield "flip-ratio, labels shuffled", passes(claims.test_flip_ratio, null, TUNED)
    yield "layer-12, labels shuffled", passes(claims.test_layer_12, null)
    yield "logo, labels shuffled", passes(claims.test_logo, null, "gpt2")
    found = null.detection(TUNED)
    yield "flip-ratio without its precondition", found.patching.net_excess.low > 0
    yield "the precondition alone", found.accuracy.full.low > 0.5

    # Here detection is real, so the precondition holds and the effect must protect itself.
    rows = drawn(TUNED, BASE)
    null = permuted(rows, [rows["source"], rows["model"] == HUMAN])
    yield "layer-12, tuned and base shuffled", passes(claims.test_layer_12, null)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--trials", type=int, default=20)
    args = parser.parse_args()
    real = experiments_for(args)

    for seed, (size, counts) in enumerate(SIZES.items()):
        rng, passed = np.random.default_rng(seed), Counter[str]()
        for _ in range(args.trials):
            passed.update({name: int(held) for name, held in neuron_trial(real, *counts, rng)})
        print(f"N = {size}, passes in {args.trials}: {dict(passed)}", flush=True)

    pairs, rng = read_pairs(BUNDLED_PAIRS), np.random.default_rng(0)
    dictionary = Dictionary(ResidualEncoder(SAE_LAYER), Recipe(), training_texts(), real.cache)
    features = dictionary.features(pairs.texts).pooled
    threshold, n_passed = specialists.threshold_for(features), 0
    for _ in range(2 * args.trials):
        topics = {name: rng.permuted(topic, axis=1) for name, topic in pairs.topics.items()}
        n_passed += specialists.overlap(features, topics, threshold).gap.low > 0
    print(f"jaccard, forms shuffled: {n_passed} passes in {2 * args.trials}")


if __name__ == "__main__":
    main()
