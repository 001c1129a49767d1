"""The SAE post's headline claim, on features computed here."""

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.sae import specialists
from pytest_claims.fixtures.sae.dictionary import Dictionary
from pytest_claims.fixtures.sae.pairs import Pairs
from pytest_claims.formatting import estimate


@pytest.mark.headline
@pytest.mark.claim("sae.jaccard", source="H1, Figure 2", null="forms")
def test_jaccard(dictionary: Dictionary, pairs: Pairs, expect: Expect) -> None:
    """Specialist features follow syntax and not meaning: in GPT-2, two forms of a topic share
    their top five with a Jaccard index of only 0.151."""
    overlap = dictionary.overlap(pairs)
    expect.effect(
        "specialists overlap less across forms than between halves of one form",
        overlap.gap,
        above=0,
        drift=0.01,
    )
    expect.figure(
        "Jaccard",
        overlap.across_forms,
        printed=0.151,
        abs=0.02,
        definitions=overlap.by_definition.values(),
        drift=0.01,
    )
    expect.note(
        "The post's definition is not public. The figure's brackets span four plausible ones."
    )

    explained = dictionary.features(pairs.texts).variance_explained
    controls = {
        name.capitalize(): view.measure(specialists.overlap)
        for name, view in dictionary.controls(pairs).items()
    }
    for name, found in {
        f"The SAE ({explained:.0%} of variance explained)": overlap,
        **controls,
    }.items():
        expect.note(
            f"{name}: halves overlap by {found.same_form:.2f} in one form and "
            f"{found.other_form:.2f} across forms, a gap of {estimate(found.gap)}."
        )
    if any(control.gap.low > 0 for control in controls.values()):
        expect.note("A control shows the effect too, so it is not particular to learned features.")
    expect.record(overlap=overlap, controls=controls, variance_explained=explained)
