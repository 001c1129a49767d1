"""The paper's sentences on interventions and probes against Tables 2, 3, 7 to 10 and 13."""

from itertools import pairwise, product

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis.neurons.breakdown import variation
from pytest_claims.analysis.rounding import Rounded
from pytest_claims.fixtures.audit import Audit, Pair
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.published import (
    BASE,
    COHERE,
    GENERATORS,
    TUNED,
    column,
    released,
)


@pytest.mark.claim("neurons.audit.order-of-magnitude", source="Abstract, Table 13", audit=True)
def test_order_of_magnitude(paper_audit: Audit, expect: Expect) -> None:
    """In both directions the selection flips an order of magnitude more than random sets, where
    that is read as 10× or more after rounding."""
    for direction in ("forward", "reverse"):
        ratios = published.flip_ratios(direction)
        pairs = {name: (ratio, Rounded.of("10")) for name, ratio in ratios.items()}
        paper_audit.above(f"the {direction} ratio reaches 10", pairs, "×")
    expect.note("§5.1.2 gives the reverse range as 7–12×, which agrees with the table.")


@pytest.mark.claim("neurons.audit.flip-rates", source="§5.1.2, Tables 2 and 13", audit=True)
def test_flip_rates(paper_audit: Audit) -> None:
    """Flips rise with k, to 1.07–8.15% forward and 0.65–5.74% in reverse. The reverse ratios are
    7–12×, and the whole selection flips 7–18× as many as its top five."""
    steps: dict[str, Pair] = {}
    for direction, name in product(("forward", "reverse"), GENERATORS):
        rates = column(13, "selected_pct_mean", "k", direction=direction, generator=name)
        steps |= {f"{name} {direction} to {b}": (rates[a], rates[b]) for a, b in pairwise(rates)}
    paper_audit.below("each step of k raises the rate", steps, "%")
    forward, five, reverse = (
        column(13, "selected_pct_mean", direction=direction, k=k)
        for direction, k in [("forward", "full"), ("forward", 5), ("reverse", "full")]
    )
    paper_audit.spans("forward rate", forward, "1.07", "8.15", "%")
    paper_audit.spans("reverse rate", reverse, "0.65", "5.74", "%")
    paper_audit.spans("reverse ratio", published.flip_ratios("reverse"), "7", "12", "×")
    paper_audit.spans("gain", {name: forward[name] / five[name] for name in five}, "7", "18", "×")


@pytest.mark.claim("neurons.audit.reverse-weaker", source="Table 13", audit=True)
def test_reverse_weaker(paper_audit: Audit) -> None:
    """The reverse rate is below the forward one at every k."""
    pairs: dict[str, Pair] = {}
    for name in GENERATORS:
        reverse, forward = (
            column(13, "selected_pct_mean", "k", direction=direction, generator=name)
            for direction in ("reverse", "forward")
        )
        pairs |= {f"{name} at k = {k}": (reverse[k], forward[k]) for k in forward}
    paper_audit.below("reverse is the lower", pairs, "%")


@pytest.mark.claim("neurons.audit.domains", source="Appendix G, Table 10", audit=True)
def test_domains(paper_audit: Audit) -> None:
    """The coefficients of variation follow from the rates by domain. Both base generators vary
    much, and so does the tuned Mistral."""
    printed, ours = column(10, "generator_cv"), {}
    for name in GENERATORS:
        rates = column(10, "selected_pct", "domain", generator=name).values()
        ours[name] = variation(np.array([rate.value for rate in rates]))
    paper_audit.agree("coefficients", {name: (ours[name], printed[name]) for name in ours})
    sensitive = [*BASE, "mistral-chat"]
    pairs = {f"{a}, {b}": (ours[a], ours[b]) for b in sensitive for a in ours if a not in sensitive}
    paper_audit.below("the other three vary less", pairs)


@pytest.mark.claim("neurons.audit.ablation", source="§5.2, Table 3", audit=True)
def test_ablation(paper_audit: Audit, expect: Expect) -> None:
    """Ablation costs five generators 0.03–0.11 points, within a standard deviation of zero, and
    Cohere 1.06."""
    drops, deviations = column(3, "selected_drop_pp_mean"), column(3, "selected_drop_pp_std")
    paper_audit.equals("Cohere's drop", drops.pop(COHERE), "1.06", "pp")
    paper_audit.spans("other drop", drops, "0.03", "0.11", "pp")
    pairs = {name: (drop, deviations[name]) for name, drop in drops.items()}
    paper_audit.below("the drop is under its deviation", pairs, "pp")
    expect.note("The text names four such generators. LLaMA is a fifth.")


@pytest.mark.claim("neurons.audit.complement", source="Appendix D, Table 7", audit=True)
def test_complement(paper_audit: Audit, expect: Expect) -> None:
    """Table 7's drop for L1 is that of ablating all neurons outside the selection."""
    printed, itself = column(7, "l1_drop_pp"), column(3, "selected_drop_pp_mean")
    complement = released("restricted_probe", "complement_drop_mean")
    paper_audit.agree("drops", {name: (complement[name], printed[name]) for name in printed}, "pp")
    same = sum(printed[name] == itself[name] for name in printed)
    expect.note(f"{same} of the 6 equal Table 3's drops, which ablate the selection itself.")


@pytest.mark.claim("neurons.audit.table-8", source="Table 8", audit=True)
def test_table_8(paper_audit: Audit) -> None:
    """Table 8 prints the released results."""
    for metric in ("restricted_accuracy_mean", "restricted_accuracy_std", "gap_mean", "gap_std"):
        ours, printed = (
            released("restricted_probe", metric),
            column(8, metric.replace("p_", "p_pp_")),
        )
        pairs = {name: (ours[name], printed[name]) for name in printed}
        paper_audit.agree(
            f"values of {metric.replace('_', ' ')}", pairs, "pp" if "gap" in metric else "%"
        )


@pytest.mark.claim("neurons.audit.gap-by-regime", source="Appendix E, Table 8", audit=True)
def test_gap_by_regime(paper_audit: Audit, expect: Expect) -> None:
    """The restricted probe's gap splits cleanly between tuned and base generators."""
    gaps = released("restricted_probe", "gap_mean")
    pairs = {f"{a}, {b}": (gaps[a], gaps[b]) for a, b in product(TUNED, BASE)}
    paper_audit.below("the tuned one has the smaller gap", pairs, "pp")
    expect.note("The paragraph goes on to list Cohere, a tuned generator, with the base ones.")


@pytest.mark.claim("neurons.audit.cav-by-regime", source="Appendix F, Table 9", audit=True)
def test_cav_by_regime(paper_audit: Audit, expect: Expect) -> None:
    """Tuned generators have the higher cosines and the smallest weight norms."""
    cosines, norms = released("cav", "cosine_mean"), released("cav", "weight_norm_mean")
    pairs = list(product(TUNED, BASE))
    higher = {f"{a}, {b}": (cosines[a], cosines[b]) for a, b in pairs}
    paper_audit.above("the tuned one has the higher cosine", higher)
    smaller = {f"{a}, {b}": (norms[a], norms[b]) for a, b in pairs}
    paper_audit.below("the tuned one has the smaller norm", smaller)
    expect.note("The appendix treats Cohere, a tuned generator, apart in the paragraph before.")
