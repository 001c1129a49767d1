"""Appendix B's sentences against Table 5."""

from itertools import pairwise, product

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis.neurons import grid
from pytest_claims.analysis.rounding import Rounded
from pytest_claims.fixtures.audit import Audit, Pair
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.published import (
    GENERATORS,
    column,
)


@pytest.mark.claim("neurons.audit.operating-point", source="§3.3, Appendix B", audit=True)
def test_operating_point(paper_audit: Audit) -> None:
    """The paper's rule chooses C = 0.005 and N = 7,500, where the Jaccard index is 0.676–0.751.
    From N = 2,000 on, that C beats every weaker penalty."""
    jaccards, sizes = (
        [published.grid(name, key) for name in GENERATORS]
        for key in ("jaccard_mean", "n_selected_mean")
    )
    C, N = grid.choose(jaccards, grid.admissible(sizes)) or (np.nan, np.nan)
    paper_audit.equals("chosen C", C, "0.005")
    paper_audit.equals("chosen N", N, 7500)
    paper_audit.spans("Jaccard", column(5, "jaccard_mean", C=0.005, N=7500), "0.676", "0.751")
    pairs: dict[str, Pair] = {}
    for name, N in product(GENERATORS, grid.NS[2:]):
        at = column(5, "jaccard_mean", "C", generator=name, N=N)
        pairs |= {f"{name} at {C}, {N}": (at[str(C)], at["0.005"]) for C in grid.CS[3:]}
    paper_audit.below("from N = 2,000 on, a weaker penalty is less stable", pairs)


@pytest.mark.claim(
    "neurons.audit.sparse-end", source="Appendix B, Table 5", audit=True, grade="erratum"
)
def test_sparse_end(paper_audit: Audit, expect: Expect) -> None:
    """At N = 7,500, a C of 0.002 or less selects fewer than 22 neurons for every generator."""
    sizes = {
        f"{name} at C = {C}": size
        for C in grid.CS[:2]
        for name, size in column(5, "n_selected_mean", C=C, N=7500).items()
    }
    paper_audit.below(
        "fewer than 22 are selected", {key: (size, 22) for key, size in sizes.items()}
    )
    largest = max(size.value for size in sizes.values())
    expect.note(
        f"The largest is {largest:.0f}. The paper's rule asks for 50, so its choice of C stands."
    )


@pytest.mark.claim(
    "neurons.audit.rise-with-n", source="Appendix B, Table 5", audit=True, grade="wording"
)
def test_rise_with_n(paper_audit: Audit, expect: Expect) -> None:
    """At C = 0.005 the Jaccard index rises with every step of N."""
    steps: dict[str, Pair] = {}
    for name in GENERATORS:
        at = column(5, "jaccard_mean", "N", generator=name, C=0.005, dagger=0)
        steps |= {f"{name} from {a} to {b}": (at[a], at[b]) for a, b in pairwise(at)}
    paper_audit.below("a step of N raises the Jaccard index", steps)
    expect.note("Cells that the table marks as degenerate are left out.")


@pytest.mark.claim(
    "neurons.audit.last-step", source="Appendix B, Table 5", audit=True, grade="erratum"
)
def test_last_step(paper_audit: Audit) -> None:
    """Going from N = 5,000 to 7,500 adds 0.016–0.103 to the Jaccard index."""
    before, after = (column(5, "jaccard_mean", C=0.005, N=N) for N in (5000, 7500))
    paper_audit.spans(
        "gain in Table 5", {name: after[name] - before[name] for name in after}, "0.016", "0.103"
    )


@pytest.mark.claim(
    "neurons.audit.degenerate", source="Appendix B, Table 5", audit=True, grade="erratum"
)
def test_degenerate(paper_audit: Audit) -> None:
    """Nothing is selected at C = 0.005 and N = 500."""
    sizes = column(5, "n_selected_mean", C=0.005, N=500)
    paper_audit.agree("sizes at C = 0.005 and N = 500", {k: (0, size) for k, size in sizes.items()})


@pytest.mark.claim("neurons.audit.daggers", source="Table 5", audit=True, grade="erratum")
def test_daggers(paper_audit: Audit) -> None:
    """In the stability grid, a dagger marks the cells that select less than one neuron."""
    unmarked = {
        f"{row['generator']} at {row['C']}, {row['N']}": (Rounded.of(row["n_selected_mean"]), 1)
        for row in published.rows(5, dagger=0)
    }
    paper_audit.above("a cell without a dagger selects one or more", unmarked)
