"""The paper's headline figures against its own released numbers. No model is needed."""

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.neurons.cells import CHANCE
from pytest_claims.fixtures.audit import Audit
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.published import (
    BASE,
    GENERATORS,
    LAYOUT,
    TUNED,
    column,
    released,
)
from pytest_claims.formatting import span

each_generator = pytest.mark.parametrize("generator", GENERATORS)


@each_generator
@pytest.mark.claim("neurons.audit.stable-set", source="Abstract, §4, Table 1", audit=True)
def test_stable_set(generator: str, expect: Expect) -> None:
    """A stable set holds 45–62 neurons, under 1% of the 9,216."""
    size = len(published.stable_set(generator))
    name = f"the released set's share of {LAYOUT.n_neurons:,} neurons"
    expect.effect(name, size / LAYOUT.n_neurons, above=0, below=0.01, unit="%")
    expect.figure("stable neurons", size, printed=published.STABLE_SIZE, abs=0)


@each_generator
@pytest.mark.claim("neurons.audit.flip-ratio", source="§1, Table 2", audit=True)
def test_flip_ratio(generator: str, paper_audit: Audit) -> None:
    """Patched forward, the selected neurons flip 10–16× as many texts as random ones."""
    ratio = published.flip_ratios("forward")[generator].value
    paper_audit.within("the flip ratio", ratio, "10", "16", "×")


@pytest.mark.claim("neurons.audit.layer-12", source="Abstract, Table 11", audit=True)
def test_layer_12(paper_audit: Audit) -> None:
    """Layer 12 holds 30–36% of a tuned generator's stable set, and under 14% of a base one's."""
    shares = {name: LAYOUT.last_share(published.stable_set(name)) for name in GENERATORS}
    tuned, base = {name: shares[name] for name in TUNED}, {n: (shares[n], 0.14) for n in BASE}
    paper_audit.spans("tuned share in layer 12", tuned, "30", "36", "%")
    paper_audit.below("a base generator's share is under 14%", base, "%")


@pytest.mark.parametrize("family", published.FAMILIES)
@pytest.mark.claim("neurons.audit.logo", source="Abstract, Table 4", audit=True)
def test_logo(family: str, paper_audit: Audit) -> None:
    """On a held-out family, the sparse probe's released accuracy is 86–94% of the full probe's."""
    sparse, full = published.logo_accuracies()[family]
    paper_audit.within("the accuracy kept", sparse / full, "86", "94", "%")


@pytest.mark.claim("neurons.audit.logo-signal", source="§1, §7, Table 4", audit=True)
def test_logo_signal(paper_audit: Audit, expect: Expect) -> None:
    """The selected neurons keep 86–94% of the signal, which the paper defines as the ratio of the
    two accuracies that it prints for a held-out family."""
    sparse, full = column(4, "selected_accuracy_pct"), column(4, "full_accuracy_pct")
    ratios, printed = {k: sparse[k] / full[k] for k in full}, column(4, "retention_pct")
    paper_audit.agree("ratios of accuracies", {k: (ratios[k], printed[k]) for k in ratios}, "%")
    paper_audit.spans("ratio", ratios, "86", "94", "%")
    kept = [(a - CHANCE) / (b - CHANCE) for a, b in published.logo_accuracies().values()]
    expect.note(
        f"Guessing scores {CHANCE:.0%}. Of the accuracy above that, the sparse probe keeps "
        f"{span(min(kept), max(kept), '%')}. This measure is ours, and not the paper's."
    )


@pytest.mark.claim("neurons.audit.logo-gap", source="§7, Table 4", audit=True)
def test_logo_gap(paper_audit: Audit, expect: Expect) -> None:
    """On held-out families the sparse probe reaches 76.3–93.7%, 6–14 points under the full probe,
    and the stable sets hold 91–125 neurons."""
    found = published.logo_accuracies()
    paper_audit.spans(
        "gap", {k: full - sparse for k, (sparse, full) in found.items()}, "6", "14", "pp"
    )
    paper_audit.spans(
        "accuracy", {k: sparse for k, (sparse, _) in found.items()}, "76.3", "93.7", "%"
    )
    paper_audit.spans("size", released("logo", "n_stable"), "91", "125")
    expect.note("The released code probes each seed's own selection, and not the stable set.")


@pytest.mark.claim("neurons.audit.run-time", source="Appendix A", audit=True, grade="erratum")
def test_run_time(paper_audit: Audit) -> None:
    """The stages, each timed roughly, take about 7–8 hours in all."""
    paper_audit.within("their sum in hours", sum(published.STAGE_HOURS), "7", "8")
