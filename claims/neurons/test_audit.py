"""The paper's headline figures against its own released numbers. No model is needed."""

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.neurons.cells import CHANCE
from pytest_claims.fixtures.audit import Audit
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.published import (
    GENERATORS,
    LAYOUT,
    TUNED,
    released,
)

each_generator = pytest.mark.parametrize("generator", GENERATORS)

# Tolerances are half a unit of the last printed digit.


@each_generator
@pytest.mark.claim("neurons.audit.stable-set", source="Abstract, §4, Table 1", audit=True)
def test_stable_set(generator: str, expect: Expect) -> None:
    """The released stable sets hold 45–62 neurons, under 1% of the 9,216."""
    size = len(published.stable_set(generator))
    expect.effect("the set is under 1%", size / LAYOUT.n_neurons, above=0, below=0.01, unit="%")
    expect.figure("stable neurons", size, printed=published.STABLE_SIZE, abs=0)


@each_generator
@pytest.mark.claim("neurons.audit.flip-ratio", source="Abstract, Table 2", audit=True)
def test_flip_ratio(generator: str, paper_audit: Audit, expect: Expect) -> None:
    """The released flip rates of selected neurons are 10–16× those of random ones."""
    ratio = published.flip_ratios("forward")[generator].value
    expect.figure("flip ratio", ratio, printed=(10, 16), abs=0.5, unit="×")
    if ratio < 10:
        paper_audit.report(ratio >= 9.5, f"the ratio is {ratio:.2f}, as Table 2's caption allows")


@each_generator
@pytest.mark.claim("neurons.audit.layer-12", source="Abstract, Table 11", audit=True)
def test_layer_12(generator: str, expect: Expect) -> None:
    """Layer 12 holds 30–36% of a tuned generator's released set, and under 14% of a base one's."""
    share = LAYOUT.last_share(published.stable_set(generator))
    if generator in TUNED:
        expect.figure("tuned share", share, printed=published.TUNED_SHARE, abs=0.005, unit="%")
    else:
        expect.figure("base share", share, printed=published.BASE_SHARE, abs=0, unit="%")


@pytest.mark.parametrize("family", published.FAMILIES)
@pytest.mark.claim("neurons.audit.logo", source="Abstract, Table 4", audit=True)
def test_logo(family: str, expect: Expect) -> None:
    """On held-out families, the sparse probe's released accuracy is 86–94% of the full probe's."""
    sparse, full = published.logo_accuracies()[family]
    expect.figure("accuracy kept", sparse / full, printed=(0.86, 0.94), abs=0.005, unit="%")


@pytest.mark.claim("neurons.audit.logo-signal", source="§1, §7, Table 4", audit=True)
def test_logo_signal(paper_audit: Audit, expect: Expect) -> None:
    """The selected neurons retain 86–94% of the signal, where signal is read as accuracy above
    chance."""
    found = published.logo_accuracies().items()
    kept = {family: (sparse - CHANCE) / (full - CHANCE) for family, (sparse, full) in found}
    paper_audit.spans("share", kept, "86", "94", "%")
    expect.note("Table 4 defines the figure as a ratio of accuracies, and is right as such.")


@pytest.mark.claim("neurons.audit.logo-gap", source="§7, Table 4", audit=True)
def test_logo_gap(paper_audit: Audit, expect: Expect) -> None:
    """On held-out families 91–125 neurons reach 76.3–93.7%, 6–14 points under the full probe."""
    found = published.logo_accuracies()
    paper_audit.spans(
        "gap", {k: full - sparse for k, (sparse, full) in found.items()}, "6", "14", "pp"
    )
    paper_audit.spans(
        "accuracy", {k: sparse for k, (sparse, _) in found.items()}, "76.3", "93.7", "%"
    )
    paper_audit.spans("size", released("logo", "n_stable"), "91", "125")
    mistaken = sum(released("logo", "full_false_positives").values())
    expect.note(
        f"By the released accuracy and F1, the full probe mistook {mistaken:.0f} human texts "
        "in all five families. See neurons.logo-shared-humans."
    )


@pytest.mark.claim("neurons.audit.run-time", source="Appendix A", audit=True)
def test_run_time(paper_audit: Audit) -> None:
    """The stages add up to about 7–8 hours."""
    paper_audit.equals("their sum in hours", sum(published.STAGE_HOURS), "7")
