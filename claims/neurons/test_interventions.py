"""Patching and ablation, beyond the headline ratio."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from pytest_claims import Expect, NotRun
from pytest_claims.analysis.neurons import ablation, across_generators, patching
from pytest_claims.analysis.neurons.breakdown import by_domain, spread, variation, worked_example
from pytest_claims.analysis.neurons.cells import cell_mean, cell_ratio
from pytest_claims.fixtures.neurons import measurements, published
from pytest_claims.fixtures.neurons.checks import (
    MOVES_MORE,
    PAPER_EVIDENCE,
    ProtocolReport,
    flip_row,
    given_detection,
    named_run,
)
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.published import COHERE
from pytest_claims.fixtures.neurons.reproduction import Reproduction
from pytest_claims.formatting import number


@pytest.mark.claim("neurons.reverse-patching", source="§5.1.2, Table 13")
def test_reverse_patching(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Human values in the selected neurons flip machine texts 7–12× as often as in random ones."""
    run = experiments.run(generator)
    given_detection(expect, run)
    expect.effect(
        MOVES_MORE,
        run.measure(patching.sweep, forward=False)["full"].net_excess,
        above=0,
        unit="pp",
    )
    for side in protocols:
        found = side.experiments.run(generator).measure(patching.sweep, forward=False)["full"]
        rate, ratio = (
            published.figure(13, name, generator, direction="reverse", k="full")
            for name in ("selected_pct_mean", "ratio")
        )
        drift = 0.25 * found.ratio.value
        side.figure("flip ratio", found.ratio, (7, 12), rel=0.25, unit="×", drift=drift)
        side.beside(
            "Table 13",
            {"Flipped [%]": (found.selected_rate, rate), "Ratio [×]": (found.ratio, ratio)},
        )


@pytest.mark.claim("neurons.reverse-weaker", source="§5.1.2")
def test_reverse_weaker(experiments: Experiments, generator: str, expect: Expect) -> None:
    """Fewer machine texts are flipped to human than human texts to machine."""
    run = experiments.run(generator)
    given_detection(expect, run)
    forward, reverse = (
        run.measure(patching.sweep, forward=way)["full"].cell_rates for way in (True, False)
    )
    expect.effect(
        "the forward rate is the higher",
        cell_mean(np.subtract(forward, reverse)),
        above=0,
        unit="pp",
    )


@pytest.mark.claim("neurons.k-sweep", source="§5.1.2, Figure 2, Tables 2 and 13")
def test_k_sweep(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """The signal is spread over the selection: all of it flips 7–18× as many texts as its top
    five."""
    run = experiments.run(generator)
    given_detection(expect, run)
    five, whole = (
        np.array(run.measure(patching.sweep, forward=True)[k].cell_rates) for k in ("5", "full")
    )
    sentence = "the whole selection flips over twice as many as the top five"
    expect.effect(sentence, cell_mean(whole - 2 * five), above=0, unit="pp")
    for side, direction in product(protocols, ("forward", "reverse")):
        sweep = side.experiments.run(generator).measure(
            patching.sweep, forward=direction == "forward"
        )
        if direction == "forward":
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
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """How far patching the selected neurons moves the probe differs between domains."""
    if generator in ("gpt4", "llama-chat", COHERE):
        raise NotRun("Appendix G finds this generator nearly the same in all domains")
    run = experiments.run(generator)
    if len(run.measure(by_domain).domains) < 2:
        raise NotRun("needs two values of `domain` with texts in every fold")
    given_detection(expect, run)
    sentence = "the log-odds move more in the domain that leads other folds than in the last"
    expect.effect(sentence, spread(run.measure(by_domain).shifts), above=0)
    expect.note(
        "The paper speaks of flip rates. Flips are too rare to compare within a domain, so this "
        "judges the shift in log-odds that causes them."
    )
    expect.cannot_refute(
        "the paper speaks of flip rates, and this is the shift in log-odds",
        settle="Enough texts in each domain to compare the flip rates themselves.",
    )
    for side in protocols:
        found = side.experiments.run(generator).measure(by_domain)
        printed = published.figure(10, "generator_cv", generator)
        ours = variation(found.rates.mean(axis=0))
        side.beside("Table 10", {"Coefficient of variation of the flip rate": (ours, printed)})
        names = [experiments.corpus.domains[domain] for domain in found.domains]
        side.table(
            "Flips by domain (Table 10)",
            (
                {
                    "Domain": name,
                    "Shift in log-odds": cell_mean(shifts),
                    "Flipped [%]": cell_mean(rates),
                    "Paper [%]": published.value(10, "selected_pct", generator, domain=name),
                }
                for name, rates, shifts in zip(names, found.rates.T, found.shifts.T, strict=True)
            ),
        )


@pytest.mark.claim(
    "neurons.worked-example", source="Appendix L", no_null="it is about a single, named draw"
)
def test_worked_example(reproduction: Reproduction | None, expect: Expect) -> None:
    """For Cohere, the paper's draw of donors flips 6.3% of the human test texts when it is patched
    into the stable set, and is not an extreme draw."""
    if reproduction is None or not expect.own_data:
        raise NotRun("it is about a draw from the authors' own sample", options=PAPER_EVIDENCE)
    run = reproduction.run(COHERE)
    example = run.measure(worked_example)
    given_detection(expect, run)
    sentence = "its rank among all draws is not extreme"
    expect.effect(sentence, example.rank, above=0.05, below=0.95, unit="%", drift=0.25)
    share = example.n_flips / example.n_targets
    expect.figure("share flipped", share, printed=47 / 750, rel=0.25, unit="%", drift=0.015)
    expect.note(
        f"{example.n_flips} of {example.n_targets} flip. For the first, P(machine) goes from "
        f"{number(example.before)} to {number(example.after)} (in the paper, from 0.007 to 0.654)."
    )
    expect.record(example=example)


@pytest.mark.claim("neurons.ablation", source="§5.2, Table 3")
def test_ablation(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Holding the selected neurons at their mean leaves the accuracy largely intact: it costs
    0.03–0.11 points, give or take 0.3."""
    if generator == COHERE:
        raise NotRun("the paper makes it the exception: see neurons.cohere-exception")
    run = experiments.run(generator)
    given_detection(expect, run)
    lost = cell_mean(run.measure(ablation.sweep)["full"].selected, resolution=1 / len(run.rows))
    sentence = "accuracy changes by under two points"
    expect.effect(sentence, lost, above=-0.02, below=0.02, unit="pp", drift=0.003)
    for side in protocols:
        sweep = side.experiments.run(generator).measure(ablation.sweep)
        drop = cell_mean(sweep["full"].selected, resolution=1 / len(run.rows))
        side.figure("drop", drop, (0.0003, 0.0011), abs=0.003, unit="pp", drift=0.003)
        side.table(
            "Accuracy lost, by k (Table 3)",
            (
                {
                    "k": k,
                    "Selected [pp]": cell_mean(drops.selected),
                    "Random [pp]": drops.random.mean(),
                }
                for k, drops in sweep.items()
            ),
        )


@pytest.mark.claim("neurons.cohere-exception", source="§5.2, Table 3", null="generators")
def test_cohere_exception(
    experiments: Experiments, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Ablating the selected neurons costs Cohere 1.06 points of accuracy: more than ablating random
    ones does, and more than it costs the other generators on average."""
    cohere, runs = named_run(experiments, COHERE), experiments.runs(2)
    given_detection(expect, runs)
    own = cohere.measure(ablation.sweep)["full"]
    others = [
        run.measure(ablation.sweep)["full"].selected for name, run in runs.items() if name != COHERE
    ]
    for name, drops in {
        "random neurons do": own.random,
        "it costs the other generators": np.mean(others, axis=0),
    }.items():
        excess = cell_mean(own.selected - drops)
        expect.effect(f"it costs more than {name}", excess, above=0, unit="pp", drift=0.003)
    for side in protocols:
        drop = cell_mean(side.experiments.run(COHERE).measure(ablation.sweep)["full"].selected)
        side.figure("Cohere's drop", drop, 0.0106, abs=0.003, unit="pp", drift=0.003)
        found = {
            name: measurements.geometry_of(run) for name, run in side.experiments.runs().items()
        }
        orders = {
            "lowest accuracy": sorted(found, key=lambda name: found[name].accuracy),
            "smallest mean difference": sorted(found, key=lambda name: found[name].difference_norm),
            "largest weights": sorted(found, key=lambda name: -found[name].weight_norm),
        }
        ranks = {f"Rank for {k}": (order.index(COHERE) + 1, 1) for k, order in orders.items()}
        side.beside("Table 9", ranks)


@pytest.mark.claim("neurons.boundary", source="§5.1.2", null="generators")
def test_boundary(experiments: Experiments, expect: Expect) -> None:
    """Generators that are harder to detect flip more readily."""
    runs = experiments.runs(2)
    given_detection(expect, runs)
    found = [run.detection for run in runs.values()]
    correlation = across_generators.rank_correlation(
        [each.accuracy.full.value for each in found],
        [each.patching.selected_rate for each in found],
    )
    settle = f"More generators to rank: there are {len(runs)}, and it takes at least 4."
    sentence = "accuracy and flip rate have a negative rank correlation"
    expect.effect(sentence, correlation, below=0, drift=0.2, settle=settle)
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
