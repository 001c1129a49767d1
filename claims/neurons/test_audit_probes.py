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

# Appendices E and F set Cohere apart from the other tuned generators.
OTHER_TUNED = tuple(name for name in TUNED if name != COHERE)


@pytest.mark.claim("neurons.audit.order-of-magnitude", source="Abstract, §1, Table 13", audit=True)
def test_order_of_magnitude(paper_audit: Audit, expect: Expect) -> None:
    """The selection's lead over random sets, which the paper calls an order of magnitude, is 10–16×
    forward and 7–12× in reverse."""
    forward, reverse = published.flip_ratios("forward"), published.flip_ratios("reverse")
    paper_audit.spans("forward ratio", forward, "10", "16", "×")
    paper_audit.spans("reverse ratio", reverse, "7", "12", "×")
    short = sum(ratio.value < 10 for ratio in reverse.values())
    expect.note(
        f"{short} of the {len(reverse)} reverse ratios are under 10×. The paper prints their "
        "range, and does not say that they reach 10×."
    )


@pytest.mark.claim("neurons.audit.flip-rates", source="§5.1.2, Tables 2 and 13", audit=True)
def test_flip_rates(paper_audit: Audit) -> None:
    """Flips rise with k, to 1.07–8.15% forward and 0.65–5.74% in reverse. Forward, the whole
    selection flips 7–18× as many as its top 5."""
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
    gains = {name: forward[name] / five[name] for name in five}
    paper_audit.spans("gain over the top 5", gains, "7", "18", "×")


@pytest.mark.claim("neurons.audit.reverse-weaker", source="Table 13", audit=True, grade="wording")
def test_reverse_weaker(paper_audit: Audit, expect: Expect) -> None:
    """The reverse flip rate is below the forward one at every k."""
    pairs: dict[str, Pair] = {}
    for name in GENERATORS:
        reverse, forward = (
            column(13, "selected_pct_mean", "k", direction=direction, generator=name)
            for direction in ("reverse", "forward")
        )
        pairs |= {f"{name} at k = {k}": (reverse[k], forward[k]) for k in forward}
    paper_audit.below("the reverse rate is the lower", pairs, "%")
    whole = [pairs[f"{name} at k = full"] for name in GENERATORS]
    lower = sum((Rounded.of(b) - a).low > 0 for a, b in whole)
    expect.note(f"With the whole selection it is the lower for {lower} of {len(whole)} generators.")


@pytest.mark.claim("neurons.audit.domains", source="Appendix G, Table 10", audit=True)
def test_domains(paper_audit: Audit) -> None:
    """The coefficients of variation follow from the rates by domain. The base generators and
    Mistral vary more than the rest."""
    printed, ours = column(10, "generator_cv"), {}
    for name in GENERATORS:
        rates = column(10, "selected_pct", "domain", generator=name).values()
        ours[name] = variation(np.array([rate.value for rate in rates]))
    paper_audit.agree("coefficients", {name: (ours[name], printed[name]) for name in ours})
    sensitive = [*BASE, "mistral-chat"]
    pairs = {f"{a}, {b}": (ours[a], ours[b]) for b in sensitive for a in ours if a not in sensitive}
    paper_audit.below("the rest vary less than the base generators and Mistral", pairs)


@pytest.mark.claim("neurons.audit.ablation", source="§5.2, Table 3", audit=True)
def test_ablation(paper_audit: Audit, expect: Expect) -> None:
    """Ablation costs Cohere 1.06 points. It costs the other generators 0.03–0.11, which is within
    their standard deviations."""
    drops, deviations = column(3, "selected_drop_pp_mean"), column(3, "selected_drop_pp_std")
    paper_audit.equals("Cohere's drop", drops.pop(COHERE), "1.06", "pp")
    paper_audit.spans("other drop", drops, "0.03", "0.11", "pp")
    pairs = {name: (drop, deviations[name]) for name, drop in drops.items()}
    paper_audit.below("the drop is under its deviation", pairs, "pp")
    expect.note("The text names four such generators. LLaMA is a fifth.")


@pytest.mark.claim("neurons.audit.complement", source="Appendix D, Table 7", audit=True)
def test_complement(paper_audit: Audit, expect: Expect) -> None:
    """Ablating every neuron outside the L1 selection costs 0.03–1.06 points of accuracy."""
    printed, itself = column(7, "l1_drop_pp"), column(3, "selected_drop_pp_mean")
    complement = released("restricted_probe", "complement_drop_mean")
    paper_audit.spans("cost in the authors' released results", complement, "0.03", "1.06", "pp")
    same = sum(printed[name] == itself[name] for name in printed)
    expect.note(
        f"{same} of Table 7's {len(printed)} drops equal Table 3's, which ablate the selection "
        "itself. So a small one shows that the set can be spared, not that it is self-contained."
    )
    expect.table(
        "Accuracy lost",
        (
            {
                "Generator": name,
                "Table 7 [pp]": printed[name].value,
                "Released, all but the selection [pp]": complement[name],
                "Table 3, the selection [pp]": itself[name].value,
            }
            for name in printed
        ),
    )


def against_table_8(metric: str) -> dict[str, Pair]:
    """Each generator's released value and its printed one."""
    ours, printed = released("restricted_probe", metric), column(8, metric.replace("p_", "p_pp_"))
    return {name: (ours[name], printed[name]) for name in printed}


@pytest.mark.claim("neurons.audit.table-8", source="Table 8", audit=True)
def test_table_8(paper_audit: Audit) -> None:
    """The restricted probe's mean accuracies and gaps are printed as released."""
    paper_audit.agree("mean accuracies", against_table_8("restricted_accuracy_mean"), "%")
    paper_audit.agree("mean gaps", against_table_8("gap_mean"), "pp")


@pytest.mark.claim(
    "neurons.audit.table-8-deviations", source="Table 8", audit=True, grade="erratum"
)
def test_table_8_deviations(paper_audit: Audit) -> None:
    """The restricted probe's standard deviations are printed as released, to the last digit."""
    paper_audit.agree("deviations of accuracy", against_table_8("restricted_accuracy_std"), "%")
    paper_audit.agree("deviations of the gap", against_table_8("gap_std"), "pp")


@pytest.mark.claim("neurons.audit.gap-by-regime", source="Appendix E, Table 8", audit=True)
def test_gap_by_regime(paper_audit: Audit, expect: Expect) -> None:
    """The restricted probe's gap is 3.6–4.7 points for the base generators and Cohere, and at most
    1.2 for the other tuned ones."""
    gaps = released("restricted_probe", "gap_mean")
    wide = {name: gaps[name] for name in (*BASE, COHERE)}
    paper_audit.spans("gap of the base generators and Cohere", wide, "3.6", "4.7", "pp")
    narrow = {name: (gaps[name], 0.012) for name in OTHER_TUNED}
    paper_audit.below("another tuned generator's gap is at most 1.2 points", narrow, "pp")
    expect.note(
        "The appendix calls this a clean split of base from tuned generators. That holds but for "
        "Cohere, which is tuned, and which the same paragraph lists with the base ones."
    )


@pytest.mark.claim("neurons.audit.cav-by-regime", source="Appendix F, Table 9", audit=True)
def test_cav_by_regime(paper_audit: Audit, expect: Expect) -> None:
    """Cohere aside, tuned generators have cosines of 0.110–0.138, above the base generators'."""
    cosines = released("cav", "cosine_mean")
    tuned = {name: cosines[name] for name in OTHER_TUNED}
    paper_audit.spans("tuned cosine, Cohere aside", tuned, "0.110", "0.138")
    pairs = {f"{a}, {b}": (cosines[a], cosines[b]) for a, b in product(OTHER_TUNED, BASE)}
    paper_audit.above("the tuned one has the higher cosine", pairs)
    expect.note(f"Cohere is tuned and has {cosines[COHERE]:.3f}. The appendix treats it apart.")


@pytest.mark.claim(
    "neurons.audit.cav-norms", source="Appendix F, Table 9", audit=True, grade="wording"
)
def test_cav_norms(paper_audit: Audit) -> None:
    """Cohere aside, tuned generators have the smallest weight norms."""
    norms = released("cav", "weight_norm_mean")
    pairs = {f"{a}, {b}": (norms[a], norms[b]) for a, b in product(OTHER_TUNED, BASE)}
    paper_audit.below("a tuned generator's norm is below a base one's", pairs)
