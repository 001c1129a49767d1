"""H1: what specialist features follow, and how sparse a text's features are."""

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis.intervals import (
    half_mean,
)
from pytest_claims.analysis.sae import (
    selectivity,
    similarity,
    sparsity,
    specialists,
)
from pytest_claims.expect import Row
from pytest_claims.fixtures.sae.judging import guess
from pytest_claims.fixtures.sae.lens import Lens
from pytest_claims.fixtures.sae.pairs import Pairs
from pytest_claims.formatting import number


@pytest.mark.claim("sae.jaccard-layers", source="H1, Figure 2", null="forms")
def test_jaccard_layers(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """In each model and at each layer, the forms of a topic have specialists of their own."""
    for layer, dictionary in lens.layers.items():
        found = dictionary.overlap(pairs)
        sentence = f"at layer {layer} they overlap less across forms than within one"
        expect.effect(sentence, found.gap, above=0)
        expect.table(
            "Top five across forms",
            (
                {
                    "Layer": layer,
                    "Topic": topic,
                    "Jaccard": jaccard,
                    "Shared of 5": found.shared[topic],
                }
                for topic, jaccard in found.by_topic.items()
            ),
        )
        encoded = dictionary.features(pairs.texts)
        row: Row = {
            "Layer": layer,
            "Features": encoded.pooled.shape[1],
            "Active per token": encoded.active_per_token,
            "Variance explained [%]": encoded.variance_explained,
        }
        expect.table("The dictionaries", [row])
    expect.plot(
        "Top five across forms",
        "bar",
        "How far the forms of a topic share their five specialists, at each layer (Figure 2).",
        x="Topic",
        by="Layer",
        y="Jaccard",
        marks=lens.marks("mean", 0.151, 0.181),
    )
    definition = "the mean over pairs of forms at the last layer"
    guess(expect, "Jaccard", found.across_forms, lens.printed(0.151, 0.181), definition, abs=0.02)


@pytest.mark.claim(
    "sae.jaccard-scale",
    source="H1, against a ceiling and a floor",
    control_of="sae.jaccard",
    null="forms",
)
def test_jaccard_scale(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """The overlap across forms is low on the scale that the measure can reach, which ends at what
    two halves of one form share and not at 1."""
    for layer, dictionary in lens.layers.items():
        found = dictionary.view(pairs).measure(specialists.between_halves)
        row: Row = {
            "Layer": layer,
            "Floor: shuffled texts": found.shuffled.mean(),
            "Across forms": found.other_form.mean(),
            "Ceiling: one form": found.same_form.mean(),
        }
        expect.table("Jaccard between halves", [row])
    room = half_mean((found.same_form + found.shuffled) / 2 - found.other_form)
    expect.effect("at the last layer it is nearer the floor than the ceiling", room, above=0)


@pytest.mark.claim(
    "sae.jaccard-controls",
    source="H1, with other features in the SAE's place",
    control_of="sae.jaccard",
    null="forms",
)
def test_jaccard_controls(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """That specialists follow form tells us about learned features: it shows more in the SAE than
    without one."""
    gaps = {}
    for name, view in {"the SAE": lens.last.view(pairs), **lens.last.controls(pairs)}.items():
        found = view.measure(specialists.between_halves)
        gaps[name] = found.same_form - found.other_form
        row: Row = {
            "Features": name,
            "One form": found.same_form.mean(),
            "Across forms": found.other_form.mean(),
            "Gap": half_mean(gaps[name]),
        }
        expect.table("Jaccard between halves", [row])
    own = gaps.pop("the SAE")
    for name, gap in gaps.items():
        expect.effect(f"the gap is wider than with {name}", half_mean(own - gap), above=0)


@pytest.mark.claim("sae.cohens-d", source="H1, Figure 3")
def test_cohens_d(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """Specialists are sharply selective, with a mean Cohen's d of 5.1 in GPT-2 and 7.2 in Gemma."""
    found = lens.last.view(pairs).measure(selectivity.measure)
    expect.effect("d exceeds that of shuffled groups by more than 0.8", found.excess, above=0.8)
    definition = "the mean over groups, for the best specialist at the last layer"
    guess(expect, "Cohen's d", found.mean_d, lens.printed(5.1, 7.2), definition, abs=1)
    expect.table(
        "Each group's best specialist",
        (
            {
                "Group": name,
                "Feature": str(best.feature) if best.feature >= 0 else None,
                "Score": best.score,
                "Score among the five highest peaks": found.by_peaks[name].score,
                "d": best.d,
                "AUROC": best.auroc,
            }
            for name, best in found.best.items()
        ),
    )


@pytest.mark.claim(
    "sae.cohens-d-held-out", source="H1, on held-out sets", control_of="sae.cohens-d"
)
def test_cohens_d_held_out(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """Specialists are selective on texts that played no part in choosing them."""
    found = lens.last.view(pairs).measure(selectivity.measure)
    expect.effect("held out, d is still above 0.8", half_mean(found.held_out_d), above=0.8)
    expect.note(
        f"d is {number(found.chosen_d.mean())} on the half that chose them and "
        f"{number(found.held_out_d.mean())} on the other, where the AUROC is "
        f"{number(found.held_out_auroc.mean())}."
    )


@pytest.mark.claim("sae.population-overlap", source="H1, Figure 4")
def test_population_overlap(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """The forms of a topic share part of their most active features."""
    for size in (5, 20):
        found = lens.last.view(pairs).measure(similarity.populations, size)
        expect.effect(f"they share more of the top {size} than other groups", found.gap, above=0)
        row: Row = {
            "Top": size,
            "Jaccard within a topic [%]": found.within,
            "Across topics [%]": found.across,
            "Share of a list [%]": similarity.shared_share(found, [t for t, _ in pairs.groups]),
        }
        expect.table("Overlap of the most active features", [row])
        expect.record(**{f"top_{size}_by_topic": found.by_topic})


@pytest.mark.claim(
    "sae.density",
    source="H1, Figures 4 and 5",
    no_null="it counts the features of all texts, whatever their groups",
)
def test_density(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """A text activates a small part of the dictionary: about 1% in GPT-2, and 7–38% in Gemma."""
    found = lens.last.view(pairs).measure(sparsity.measure)
    expect.effect("it activates some, and under half", found.share, above=0, below=0.5, unit="%")
    printed = (0.07, 0.38) if lens.is_gemma else 0.01
    definition = "the features that any token but BOS activates, at the last layer"
    guess(expect, "share", found.share.value, printed, definition, abs=0.005, unit="%")
    expect.table(
        "Groups by falling L0",
        (
            {
                "Group": "/".join(pairs.groups[i]),
                "L0": found.l0[i],
                "Tokens": found.lengths[i],
                "L0 at equal length": found.at_equal_length[i],
                "Gini of the top five": found.gini[i],
                "Their concentration [%]": found.concentration[i],
            }
            for i in np.argsort(-found.l0)
        ),
    )


@pytest.mark.claim(
    "sae.density-length", source="H1, with length held fixed", control_of="sae.density"
)
def test_density_length(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """The ranking of the groups by L0 is more than their ranking by length."""
    found = lens.last.view(pairs).measure(sparsity.measure)
    sentence = "at equal length the ranking is still much the same"
    expect.effect(sentence, found.survives, above=0.5)
    expect.note(
        f"A text's L0 has a rank correlation of {number(found.with_length)} with its length."
    )
