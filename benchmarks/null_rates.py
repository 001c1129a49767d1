"""How often each neuron claim passes on real activations where there is nothing to find.

The shipped claims themselves are run. Every null keeps the texts and breaks one link.
"""

import argparse
import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from types import ModuleType

import numpy as np
import pandas as pd
from evidence import add_arguments, experiments_for

from pytest_claims import Expect, Inconclusive, NotRun
from pytest_claims.claims.neurons import (
    test_diagnostics,
    test_generators,
    test_headline,
    test_held_out,
    test_interventions,
    test_layers,
    test_probes,
    test_rivals,
    test_robustness,
)
from pytest_claims.fixtures.neurons.checks import ProtocolReport
from pytest_claims.fixtures.neurons.corpus import HUMAN
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.nulls import shuffled

TUNED, BASE, OTHER_FAMILY = "smollm2-360m-instruct", "smollm2-360m", "gpt2-124m"
SIZES = {"200": (100, 100), "600": (300, 300), "2,000": (1000, 1000), "300+600": (300, 600)}


def passes(claim: Callable[..., None], experiments: Experiments, subject: str = TUNED) -> bool:
    expect = Expect(own_data=False)
    fixtures: dict[str, object] = {
        "experiments": experiments,
        "expect": expect,
        "reproduction": None,
    }
    fixtures |= {"protocols": ProtocolReport.all(experiments, None, expect), "family": "gpt2"}
    with suppress(NotRun, Inconclusive):
        claim(*(fixtures.get(name, subject) for name in inspect.signature(claim).parameters))
        return expect.judgement().verdict in ("pass", "differs")
    return False


class Nulls:
    def __init__(self, real: Experiments, sizes: tuple[int, int], rng: np.random.Generator) -> None:
        self.real, self.sizes, self.rng = real, sizes, rng

    def drawn(self, *models: str) -> pd.DataFrame:
        rows = self.real.corpus.by(HUMAN, *models)
        rank = rows["source"].map(pd.Series(self.rng.permutation(rows["source"].max() + 1)))
        return rows[rank < np.where(rows["model"] == HUMAN, *self.sizes)]

    def of(self, kind: str, *models: str) -> Experiments:
        real = self.real
        generators = {name: real.corpus.generators[name] for name in sorted(models)}
        corpus = replace(real.corpus, texts=self.drawn(*models), generators=generators)
        return Experiments(shuffled(corpus, kind, self.rng), real.encoder)


def headline_trial(nulls: Nulls) -> Iterator[tuple[str, bool]]:
    null = nulls.of("labels", TUNED, OTHER_FAMILY)
    for claim in claims_of(test_headline):
        yield f"{claim.__name__}, labels shuffled", passes(claim, null)
    found = null.detection(TUNED)
    yield "flip-ratio without its precondition", found.patching.net_excess.low > 0
    yield "the precondition alone", found.accuracy.full.low > 0.5
    yield "test_stable_set_random", passes(test_rivals.test_stable_set_random, null)
    yield "test_logo_random", passes(test_rivals.test_logo_random, null)


def other_trial(nulls: Nulls) -> Iterator[tuple[str, bool]]:
    claim: Callable[..., None]
    null = nulls.of("labels", TUNED, BASE, OTHER_FAMILY)
    modules = (test_probes, test_interventions, test_diagnostics, test_generators, test_held_out)
    for claim in (*claims_of(*modules, test_layers), test_robustness.test_released_neurons):
        yield f"{claim.__name__}, labels shuffled", passes(claim, null)
    null = nulls.of("generators", *nulls.real.corpus.generators)
    for claim in (test_generators.test_generator_overlap, test_interventions.test_boundary):
        yield f"{claim.__name__}, generators shuffled", passes(claim, null)
    yield (
        "test_domains, domains shuffled",
        passes(test_interventions.test_domains, nulls.of("domains", TUNED)),
    )


def claims_of(*modules: ModuleType) -> list[Callable[..., None]]:
    return [f for module in modules for name, f in vars(module).items() if name.startswith("test_")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--others", action="store_true", help="not the headline claims, at N = 600")
    args = parser.parse_args()
    real = experiments_for(args)

    trial, sizes = (other_trial, {"600": SIZES["600"]}) if args.others else (headline_trial, SIZES)
    for seed, (size, counts) in enumerate(sizes.items()):
        nulls, passed = Nulls(real, counts, np.random.default_rng(seed)), Counter[str]()
        for _ in range(args.trials):
            passed.update({name: int(held) for name, held in trial(nulls)})
        print(f"N = {size}, passes in {args.trials}: {dict(passed)}", flush=True)


if __name__ == "__main__":
    main()
