"""How often the SAE study's effects pass on the real features when there is nothing to find."""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pytest_claims.analysis.intervals import Estimate, PermutationTest, half_mean, least
from pytest_claims.analysis.sae import (
    agreement,
    clusters,
    selectivity,
    similarity,
    sparsity,
    specialists,
)
from pytest_claims.analysis.sae.association import best_layer
from pytest_claims.analysis.sae.pooled import Pooled, resampled
from pytest_claims.checks import LEVEL
from pytest_claims.fixtures.models.checkpoints import GPT2
from pytest_claims.fixtures.sae.behaviour import MIDDLE, Behaviour
from pytest_claims.fixtures.sae.checks import MOST
from pytest_claims.fixtures.sae.model_with_saes import ModelWithSAEs
from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs
from pytest_claims.fixtures.sae.tasks import MATH, read_tasks


def trial(
    real: Pooled, behaviour: Behaviour, rng: np.random.Generator
) -> Iterator[tuple[str, bool]]:
    def holds(effect: Estimate, above: float = 0) -> bool:
        return (
            effect.p_greater <= LEVEL if isinstance(effect, PermutationTest) else effect.low > above
        )

    forms = replace(real, topics={k: rng.permuted(t, axis=1) for k, t in real.topics.items()})
    overlap = specialists.overlap(forms)
    yield "jaccard, forms shuffled", overlap.firing_ratio.high < MOST
    yield "its gap between halves, forms shuffled", holds(overlap.gap)

    null = real.shuffled(rng)
    found, cosines = selectivity.measure(null), similarity.cosines(null)
    yield "cohens-d, texts shuffled", holds(found.excess, 0.8)
    yield "cohens-d-held-out, texts shuffled", holds(half_mean(found.held_out_d), 0.8)
    yield "population-overlap, texts shuffled", holds(similarity.populations(null, 20).gap)
    yield "topic-cosine, texts shuffled", holds(cosines.gap)
    leads, silhouettes = clusters.crossed(null).values(), clusters.silhouettes(null)
    yield "crossed, texts shuffled", holds(least([own.lead for own in leads]))
    lead = resampled(silhouettes.resampled_lead)
    yield "silhouette, texts shuffled", holds(lead)
    yield "silhouette-chance, texts shuffled", holds(lead, silhouettes.lead_by_chance)
    yield "neighbours, texts shuffled", holds(clusters.neighbours(null).own_topic)
    yield "density-length, texts shuffled", holds(sparsity.measure(null).survives, 0.5)
    table = similarity.cosines(real).table
    yield "models-cosine, texts shuffled", holds(agreement.of_pairs(table, cosines.table))

    order, places = np.arange(len(behaviour.tasks)), behaviour.of(MATH)
    order[places] = rng.permutation(places)
    for name, values in {
        "accuracy-math": behaviour.right,
        "confidence": behaviour.answers.log_prob,
    }.items():
        association = behaviour.associations(values[order], ranked=name == "confidence")[MATH]
        yield f"{name}, problems shuffled", holds(best_layer([association], MIDDLE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    args = parser.parse_args()
    pairs, lens = read_pairs(BUNDLED_PAIRS), ModelWithSAEs(GPT2, [])
    real, behaviour = lens.last.view(pairs).pooled(), Behaviour(lens, pairs, read_tasks())
    rng, passed = np.random.default_rng(0), Counter[str]()
    for _ in range(args.trials):
        passed.update({name: int(held) for name, held in trial(real, behaviour, rng)})
    print(f"Passes in {args.trials}: {dict(passed)}")


if __name__ == "__main__":
    main()
