"""The stability sweep over C and N, and the choice that the paper makes from it."""

from itertools import product

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.neurons import grid
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.checks import (
    ProtocolReport,
    given_detection,
)
from pytest_claims.fixtures.neurons.experiments import Experiments

pytestmark = pytest.mark.thorough


@pytest.mark.claim("neurons.stability-grid", source="Appendix B, Table 5")
def test_stability_grid(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """At the paper's penalty per text, draws from a pool of texts select more alike than at any
    weaker penalty, and more alike when they take more of the pool."""
    given_detection(expect, experiments.run(generator))
    found, (i, j) = experiments.pool(generator).measure(grid.measure), grid.CHOSEN
    lead = grid.estimate([found], lambda J: J[i, j] - J[i + 1 :, j].max())
    expect.effect(
        "on the largest draws it beats every weaker penalty",
        lead,
        above=0,
        drift=0.02,
        over="draws",
    )
    rise = grid.estimate([found], lambda J: J[i, j] - J[i, grid.NS.index(2000)])
    expect.effect(
        "it is higher there than on draws of a fifth", rise, above=0, drift=0.02, over="draws"
    )
    expect.note("Draws share more texts as N grows, which by itself raises their Jaccard.")
    expect.note("The intervals are over draws, so they speak of this pool of texts only.")
    expect.note("N is the paper's share of the pool, and C its penalty per text.")
    for side in protocols:
        own = side.experiments.pool(generator).measure(grid.measure)
        jaccard, size = (
            published.figure(5, name, generator, C=grid.CS[i], N=grid.NS[j])
            for name in ("jaccard_mean", "n_selected_mean")
        )
        columns = {
            "Jaccard": (own.jaccard[i, j], jaccard),
            "Selected": (own.n_selected[i, j], size),
        }
        side.beside("Table 5's chosen point", columns)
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
def test_operating_point(
    experiments: Experiments, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Of the grid's points that select 50 neurons or more, the paper's is where the least stable
    generator is most stable, with the grid scaled to the pool of texts."""
    runs = experiments.runs()
    given_detection(expect, runs)
    grids = [experiments.pool(name).measure(grid.measure) for name in runs]
    fewest = min(found.n_selected[grid.CHOSEN] for found in grids)
    sentence = "every generator selects about 50 neurons or more there"
    expect.given(
        sentence,
        fewest,
        above=grid.FEWEST_NEURONS - 0.5,
        drift=2,
        settle="More texts of the smallest generators, so that each selects 50 neurons.",
    )
    rivals = grid.admissible([found.n_selected for found in grids])
    rivals[grid.CHOSEN] = False
    lead = grid.estimate(grids, lambda J: J[grid.CHOSEN] - J[rivals].max(initial=0))
    expect.effect("it beats every other such point", lead, above=0, drift=0.02, over="draws")
    for side in protocols:
        own = [side.experiments.pool(name).measure(grid.measure) for name in runs]
        side.beside("§3.3", {"Least Jaccard": (min(g.jaccard[grid.CHOSEN] for g in own), 0.676)})
        best = grid.choose([g.jaccard for g in own], grid.admissible([g.n_selected for g in own]))
        side.note(
            "The rule chooses " + (f"C = {best[0]} and N = {best[1]:,}." if best else "no point.")
        )
