"""The stability sweep over C and N, and the choice that the paper makes from it."""

from itertools import product

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.neurons import grid
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.judging import (
    Side,
    given_detection,
)

pytestmark = pytest.mark.thorough


@pytest.mark.claim("neurons.stability-grid", source="Appendix B, Table 5")
def test_stability_grid(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """At C = 0.005 the selection is more stable than at any weaker penalty, and grows more stable
    with the sample."""
    given_detection(expect, experiments.run(generator))
    found, (i, j) = experiments.pool(generator).grid(), grid.CHOSEN
    lead = grid.estimate([found], lambda J: J[i, j] - J[i + 1 :, j].max())
    expect.effect("at the largest N it beats every weaker penalty", lead, above=0, drift=0.02)
    rise = grid.estimate([found], lambda J: J[i, j] - J[i, grid.NS.index(2000)])
    expect.effect("it is higher there than at N = 2,000", rise, above=0, drift=0.02)
    expect.note("Draws share more texts as N grows, which by itself raises their Jaccard.")
    expect.note("N is the paper's share of the pool, and C its penalty per text.")
    for side in sides:
        own = side.experiments.pool(generator).grid()
        jaccard, size = (
            published.figure(5, name, generator, C=grid.CS[i], N=grid.NS[j])
            for name in ("jaccard_mean", "n_selected_mean")
        )
        side.figure("Jaccard", own.jaccard[i, j], jaccard, abs=0.05)
        side.figure("selected", own.n_selected[i, j], size, rel=0.1)
        side.table(
            title := "The grid (Table 5)",
            (
                {
                    "C": C,
                    "N": N,
                    "Texts": own.n_texts[n],
                    "Selected": own.n_selected[c, n],
                    "Jaccard": own.jaccard[c, n],
                    "Paper": published.beside(5, "jaccard_mean", generator, C=C, N=N),
                }
                for (c, C), (n, N) in product(enumerate(grid.CS), enumerate(grid.NS))
            ),
        )
        caption = "Overlap of the selections on 15 draws (Table 5). Empty sets count as equal."
        side.plot(title, "heatmap", caption, x="N", by="C", y="Jaccard", printed="Paper")


@pytest.mark.claim("neurons.operating-point", source="§3.3, Appendix B")
def test_operating_point(experiments: Experiments, sides: list[Side], expect: Expect) -> None:
    """Of the points that select 50 neurons or more, C = 0.005 and N = 7,500 is where the least
    stable generator is most stable."""
    runs = experiments.runs()
    given_detection(expect, runs)
    grids = [experiments.pool(name).grid() for name in runs]
    fewest = min(found.n_selected[grid.CHOSEN] for found in grids)
    sentence = "every generator selects about 50 neurons or more there"
    expect.given(sentence, fewest, above=grid.FEWEST_NEURONS - 0.5, drift=2)
    rivals = grid.admissible([found.n_selected for found in grids])
    rivals[grid.CHOSEN] = False
    lead = grid.estimate(grids, lambda J: J[grid.CHOSEN] - J[rivals].max(initial=0))
    expect.effect("it beats every other such point", lead, above=0, drift=0.02)
    for side in sides:
        own = [side.experiments.pool(name).grid() for name in runs]
        side.figure("least Jaccard", min(g.jaccard[grid.CHOSEN] for g in own), 0.676, abs=0.05)
        best = grid.choose([g.jaccard for g in own], grid.admissible([g.n_selected for g in own]))
        side.note(
            "The rule chooses " + (f"C = {best[0]} and N = {best[1]:,}." if best else "no point.")
        )
