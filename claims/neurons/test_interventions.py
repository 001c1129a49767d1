"""Patching and ablation, beyond the headline ratio."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from pytest_claims import Expect, NotRun
from pytest_claims.analysis.neurons.breakdown import variation
from pytest_claims.analysis.neurons.cells import cell_mean, cell_ratio
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.judging import (
    MOVES_MORE,
    THESE_ONLY,
    Side,
    flip_row,
    given_detection,
)
from pytest_claims.fixtures.neurons.published import COHERE
from pytest_claims.formatting import number


@pytest.mark.claim(
    "neurons.matched-control", source="§5.1, with a harder control", control_of="neurons.flip-ratio"
)
def test_matched_control(experiments: Experiments, generator: str, expect: Expect) -> None:
    """The selected neurons flip the probe more than unselected ones that separate the classes as
    well, one by one."""
    run = experiments.run(generator)
    found = run.univariate()
    given_detection(expect, run)
    sentence = "they move it towards the donor's class more than neurons matched on AUC do"
    expect.effect(sentence, found.matched.net_excess, above=0, unit="pp")
    controls = {"random": run.detection.patching, "matched on AUC": found.matched}
    expect.table("Flips", ({"Control": k} | flip_row(flips) for k, flips in controls.items()))
    own, theirs = (number(0.5 + s) for s in (found.selected_strength, found.matched_strength))
    expect.note(f"The mean AUC is {own} in the selection and {theirs} in its matches.")


@pytest.mark.claim("neurons.reverse-patching", source="§5.1.2, Table 13")
def test_reverse_patching(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """Human values in the selected neurons flip machine texts 7–12× as often as in random ones."""
    run = experiments.run(generator)
    given_detection(expect, run)
    expect.effect(MOVES_MORE, run.sweep(forward=False)["full"].net_excess, above=0, unit="pp")
    for side in sides:
        found = side.experiments.run(generator).sweep(forward=False)["full"]
        rate, ratio = (
            published.figure(13, name, generator, direction="reverse", k="full")
            for name in ("selected_pct_mean", "ratio")
        )
        side.figure("flip rate", found.selected_rate, rate, rel=0.25, unit="%")
        drift = 0.25 * found.ratio.value
        side.figure("flip ratio", found.ratio, ratio, rel=0.25, unit="×", drift=drift)


@pytest.mark.claim("neurons.reverse-weaker", source="§5.1.2")
def test_reverse_weaker(experiments: Experiments, generator: str, expect: Expect) -> None:
    """Fewer machine texts are flipped to human than human texts to machine."""
    run = experiments.run(generator)
    given_detection(expect, run)
    forward, reverse = (run.sweep(forward=way)["full"].cell_rates for way in (True, False))
    expect.effect(
        "the forward rate is the higher",
        cell_mean(np.subtract(forward, reverse)),
        above=0,
        unit="pp",
    )


@pytest.mark.claim("neurons.k-sweep", source="§5.1.2, Figure 2, Tables 2 and 13")
def test_k_sweep(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """The signal is spread over the selection: all of it flips 7–18× as many texts as its top
    five."""
    run = experiments.run(generator)
    given_detection(expect, run)
    five, whole = (np.array(run.sweep(forward=True)[k].cell_rates) for k in ("5", "full"))
    sentence = "the whole selection flips over twice as many as the top five"
    expect.effect(sentence, cell_mean(whole - 2 * five), above=0, unit="pp")
    for side, direction in product(sides, ("forward", "reverse")):
        sweep = side.experiments.run(generator).sweep(forward=direction == "forward")
        if direction == "forward":
            printed = published.figure(2, "selected_pct_mean", generator)
            side.figure("flip rate", sweep["full"].selected_rate, printed, rel=0.25, unit="%")
            gain = cell_ratio(sweep["full"].cell_rates, sweep["5"].cell_rates)
            side.figure("gain", gain, (7, 18), rel=0.25, unit="×", drift=0.25 * gain.value)
        paper = partial(published.beside, 13, subject=generator, direction=direction)
        title = f"Flips by k, {direction} (Table 13)"
        for k, flips in sweep.items():
            printed_rates = {
                "Paper [%]": paper("selected_pct_mean", k=k),
                "Paper's control [%]": paper("random_pct_mean", k=k),
            }
            side.table(title, [{"k": k} | flip_row(flips) | printed_rates])
        if direction == "forward":
            side.plot(
                title,
                "line",
                "Human texts flipped by patching the top k neurons, or k random ones (Figure 2).",
                x="k",
                y=("Flipped", "By the control"),
                printed=("Paper", "Paper's control"),
            )


@pytest.mark.claim("neurons.domains", source="§5.1.2, Appendix G, Table 10", null="domains")
def test_domains(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """Flip rates are not uniform across domains."""
    run = experiments.run(generator)
    if len(run.by_domain().domains) < 2:
        raise NotRun("needs two values of `domain` with texts in every fold")
    given_detection(expect, run)
    sentence = "the domain that flips most in other folds exceeds the one that flips least"
    expect.effect(sentence, run.by_domain().spread, above=0, unit="pp", drift=0.01)
    for side in sides:
        found = side.experiments.run(generator).by_domain()
        printed = published.figure(10, "generator_cv", generator)
        side.figure(
            "coefficient of variation", variation(found.rates.mean(axis=0)), printed, abs=0.1
        )
        names = [experiments.corpus.domains[domain] for domain in found.domains]
        side.table(
            "Flips by domain (Table 10)",
            (
                {
                    "Domain": name,
                    "Flipped [%]": cell_mean(rates),
                    "Paper [%]": published.value(10, "selected_pct", generator, domain=name),
                }
                for name, rates in zip(names, found.rates.T, strict=True)
            ),
        )


@pytest.mark.claim("neurons.worked-example", source="Appendix L")
def test_worked_example(experiments: Experiments, sides: list[Side], expect: Expect) -> None:
    """One draw of donors, patched into the stable set, reverses some of the probe's decisions, and
    that draw is typical: for Cohere it flips 47 texts of 750."""
    runs = experiments.runs()
    generator = COHERE if COHERE in runs else next(iter(runs))
    example = runs[generator].example()
    given_detection(expect, runs[generator])
    expect.effect("the first draw flips a text", example.n_flips, above=0, drift=2)
    sentence = "its rank among all draws is not extreme"
    expect.effect(sentence, example.rank, above=0.05, below=0.95, unit="%", drift=0.25)
    for side in sides:
        found = side.experiments.run(generator).example()
        side.figure("share flipped", found.n_flips / found.n_targets, 47 / 750, rel=0.25, unit="%")
        side.note(
            f"For {generator}, {found.n_flips} of {found.n_targets} flip. For the first, "
            f"P(machine) goes from {number(found.before)} to {number(found.after)} "
            "(in the paper, from 0.007 to 0.654)."
        )
    expect.record(example=example)


@pytest.mark.claim("neurons.ablation", source="§5.2, Table 3")
def test_ablation(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """Holding the selected neurons at their mean leaves the accuracy largely intact."""
    run = experiments.run(generator)
    given_detection(expect, run)
    lost = cell_mean(run.ablation()["full"].selected)
    sentence = "accuracy changes by under two points"
    expect.effect(sentence, lost, above=-0.02, below=0.02, unit="pp", drift=0.003)
    for side in sides:
        sweep = side.experiments.run(generator).ablation()
        printed = published.figure(3, "selected_drop_pp_mean", generator)
        side.figure(
            "drop", cell_mean(sweep["full"].selected), printed, abs=0.003, unit="pp", drift=0.003
        )
        side.table(
            "Accuracy lost, by k (Table 3)",
            (
                {
                    "k": k,
                    "Selected [pp]": cell_mean(drop.selected),
                    "Random [pp]": drop.random.mean(),
                }
                for k, drop in sweep.items()
            ),
        )


@pytest.mark.claim("neurons.cohere-exception", source="§5.2, Table 3", null="generators")
def test_cohere_exception(experiments: Experiments, sides: list[Side], expect: Expect) -> None:
    """Cohere is the exception: ablation costs it accuracy, and it has the lowest accuracy, the
    smallest mean difference and the largest weights."""
    runs = experiments.runs(2)
    if COHERE not in runs:
        raise NotRun(f"needs RAID's {COHERE}: use --evidence=paper, or a --corpus that has it")
    given_detection(expect, runs)
    others = {name: run.ablation()["full"] for name, run in runs.items()}
    own = others.pop(COHERE)
    baselines = {
        "random neurons do": own.random,
        "it costs the other generators": np.mean([o.selected for o in others.values()], axis=0),
    }
    for name, drops in baselines.items():
        excess = cell_mean(own.selected - drops)
        expect.effect(f"it costs more than {name}", excess, above=0, unit="pp", drift=0.003)
    for side in sides:
        found = {name: run.geometry() for name, run in side.experiments.runs().items()}
        orders = {
            "lowest accuracy": sorted(found, key=lambda name: found[name].accuracy),
            "smallest mean difference": sorted(found, key=lambda name: found[name].difference_norm),
            "largest weights": sorted(found, key=lambda name: -found[name].weight_norm),
        }
        for name, order in orders.items():
            side.figure(f"rank for {name}", order.index(COHERE) + 1, 1, abs=0, drift=1)


@pytest.mark.claim("neurons.boundary", source="§5.1.2", null="generators")
def test_boundary(experiments: Experiments, expect: Expect) -> None:
    """Generators that are harder to detect flip more readily."""
    runs = experiments.runs(2)
    given_detection(expect, runs)
    found = sorted((run.detection for run in runs.values()), key=lambda d: d.accuracy.full.value)
    rates, half = np.array([d.patching.cell_rates for d in found]), len(found) // 2
    excess = cell_mean(rates[:half].mean(axis=0) - rates[-half:].mean(axis=0))
    expect.effect("the harder half flips more than the easier half", excess, above=0, unit="pp")
    expect.note(THESE_ONLY)
    expect.table(
        "Accuracy and flips",
        (
            {
                "Generator": name,
                "Accuracy [%]": run.detection.accuracy.full.value,
                "Flipped [%]": run.detection.patching.selected_rate,
            }
            for name, run in runs.items()
        ),
    )
