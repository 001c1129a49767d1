"""H1: what specialist features follow, and how sparse a text's features are."""

import numpy as np
import pytest

from pytest_claims import Expect, Inconclusive, Row
from pytest_claims.analysis.intervals import clustered_mean, half_mean
from pytest_claims.analysis.sae import selectivity, similarity, sparsity, specialists
from pytest_claims.analysis.sae.pooled import resampled
from pytest_claims.fixtures.sae.checks import (
    MORE_TOPICS,
    MOST,
    check_beside_words,
    posts_figure,
    rests_on_a_guess,
)
from pytest_claims.fixtures.sae.dictionary import PairFeatures
from pytest_claims.fixtures.sae.model_with_saes import ModelWithSAEs
from pytest_claims.fixtures.sae.pairs import Pairs
from pytest_claims.fixtures.sae.sources import Trained
from pytest_claims.formatting import number

pytestmark = pytest.mark.usefixtures("in_saes")


@pytest.mark.claim(
    "sae.jaccard-layers", source="H1, at every layer", control_of="sae.jaccard", null="forms"
)
def test_jaccard_layers(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """At every layer that has an SAE, specialist features fire under half as often in another form
    of a topic as on new texts of the same form."""
    for layer, dictionary in lens.layers.items():
        found = dictionary.overlap(pairs)
        sentence = f"at layer {layer}, their firing in another form"
        expect.effect(sentence, found.firing_ratio, below=MOST, unit="×")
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
            "Variance explained [relative %]": encoded.variance_explained,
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


@pytest.mark.claim(
    "sae.jaccard-scale",
    source="H1, against a ceiling and a floor",
    control_of="sae.jaccard",
    null="forms",
)
def test_jaccard_scale(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """The specialists' overlap across forms is nearer to what shuffled texts share than to what new
    texts of the same form share, which is the most that the measure can reach."""

    def check(view: PairFeatures, expect: Expect) -> None:
        found = view.measure(specialists.overlap)
        room = resampled((found.resampled_same + found.shuffled) / 2 - found.resampled_other)
        expect.effect("at the last layer it is nearer the floor than the ceiling", room, above=0)

    check_beside_words(expect, check, lens.last.view(pairs), word_counts)
    for layer, dictionary in lens.layers.items():
        found = dictionary.overlap(pairs)
        row: Row = {
            "Layer": layer,
            "Floor: shuffled texts": found.shuffled,
            "Across forms": resampled(found.resampled_other),
            "Ceiling: one form": resampled(found.resampled_same),
        }
        expect.table("Jaccard between halves", [row])


@pytest.mark.claim(
    "sae.jaccard-controls",
    source="H1, with other features in the SAE's place",
    control_of="sae.jaccard",
    null="forms",
)
def test_jaccard_controls(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """The SAE's specialists follow form more closely than those of an untrained dictionary, of raw
    residuals or of token counts."""
    ratios = {}
    for name, view in {"the SAE": lens.last.view(pairs), **lens.last.controls(pairs)}.items():
        found = view.measure(specialists.overlap)
        ratios[name] = found.resampled_ratio
        row: Row = {
            "Features": name,
            "One form": found.same_form,
            "Across forms": found.other_form,
            "Gap": found.gap,
            "Firing in another form [×]": found.firing_ratio,
        }
        expect.table("Jaccard between halves", [row])
    own = ratios.pop("the SAE")
    for name, ratio in ratios.items():
        sentence = f"they keep less of their firing in another form than with {name}"
        expect.effect(sentence, resampled(own - ratio), below=0)


@pytest.mark.claim("sae.cohens-d", source="H1, Figure 3")
def test_cohens_d(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """A group's best specialist feature tells its texts sharply from other topics: the mean Cohen's
    d is more than 0.8 above what choosing the best feature gives on shuffled texts."""

    def check(view: PairFeatures, expect: Expect) -> None:
        excess = view.measure(selectivity.measure).excess
        expect.effect("d exceeds that of shuffled groups by more than 0.8", excess, above=0.8)

    check_beside_words(expect, check, lens.last.view(pairs), word_counts)
    found, printed = lens.last.view(pairs).measure(selectivity.measure), lens.printed(5.1, 7.2)
    definition = "the mean over groups, for the best specialist at the last layer"
    d = resampled(found.resampled_d)
    posts_figure(expect, "Cohen's d", d, printed, of=lens.last, definition=definition, abs=1)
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


@pytest.mark.claim("sae.gemma-cohens-d", source="H1, Figure 3")
def test_gemma_cohens_d(
    first_lens: ModelWithSAEs,
    gemma_lens: ModelWithSAEs,
    pairs: Pairs,
    word_counts: PairFeatures,
    expect: Expect,
) -> None:
    """Gemma's specialist features are more selective than the smaller model's, with a mean Cohen's
    d that is also more than 0.8 above that of shuffled texts."""
    first, gemma = (
        m.last.view(pairs).measure(selectivity.measure) for m in (first_lens, gemma_lens)
    )
    lead = resampled(gemma.resampled_d - first.resampled_d)
    expect.effect("Gemma's mean d is the higher", lead, above=0)
    test_cohens_d(gemma_lens, pairs, word_counts, expect)


@pytest.mark.claim(
    "sae.cohens-d-words",
    source="H1, with word counts in the SAE's place",
    control_of="sae.cohens-d",
    rival="word counts",
)
def test_cohens_d_words(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """On held-out texts, a group's best specialist feature tells it from other topics better than
    its best word does."""
    own, words = (
        view.measure(selectivity.measure).held_out_auroc
        for view in (lens.last.view(pairs), word_counts)
    )
    expect.effect("its AUROC exceeds the word's", half_mean(own - words), above=0)
    expect.note(f"The AUROC is {number(own.mean())} against {number(words.mean())}.")


@pytest.mark.claim(
    "sae.cohens-d-held-out", source="H1, on held-out sets", control_of="sae.cohens-d"
)
def test_cohens_d_held_out(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """On texts that played no part in choosing them, specialist features still have a mean Cohen's
    d above 0.8."""
    found = lens.last.view(pairs).measure(selectivity.measure)
    expect.effect("held out, d is still above 0.8", half_mean(found.held_out_d), above=0.8)
    expect.note(
        f"d is {number(found.chosen_d.mean())} on the half that chose them and "
        f"{number(found.held_out_d.mean())} on the other, where the AUROC is "
        f"{number(found.held_out_auroc.mean())}."
    )


@pytest.mark.claim(
    "sae.population-overlap",
    source="H1, Figure 4, set against other topics",
    control_of="sae.topic-cosine",
)
def test_population_overlap(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """The forms of a topic share more of their most active features than different topics do."""

    def check(view: PairFeatures, expect: Expect) -> None:
        for size in (5, 20):
            gap = view.measure(similarity.populations, size).gap
            sentence = f"they share more of the top {size} than other groups"
            expect.effect(sentence, gap, above=0, settle=MORE_TOPICS)

    check_beside_words(expect, check, lens.last.view(pairs), word_counts)
    for size in (5, 20):
        found = lens.last.view(pairs).measure(similarity.populations, size)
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
def test_density(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """A text activates under 7% of the SAE's features, which is the least that the post reports for
    its larger model."""
    share = show_density(lens, pairs, expect).share
    if isinstance(lens.last.source, Trained):
        raise Inconclusive(
            "our SAEs keep a fixed number of features for each token, so their share is our choice",
            settle="Pretrained SAEs: --evidence=paper or --claims-sae.",
        )
    expect.effect("it activates under 7%", share, below=0.07, unit="%")


@pytest.mark.claim(
    "sae.gemma-density",
    source="H1, Figure 4",
    no_null="it counts the features of all texts, whatever their groups",
)
def test_gemma_density(
    first_lens: ModelWithSAEs, gemma_lens: ModelWithSAEs, pairs: Pairs, expect: Expect
) -> None:
    """A text activates a larger share of the SAE's features in Gemma than in the smaller model."""
    gemma = show_density(gemma_lens, pairs, expect)
    first = first_lens.last.view(pairs).measure(sparsity.measure)
    lead = clustered_mean(gemma.text_shares - first.text_shares, pairs.sets)
    expect.effect("Gemma's share is the larger", lead, above=0, unit="pp")


def show_density(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> sparsity.Sparsity:
    found = lens.last.view(pairs).measure(sparsity.measure)
    definition = "the features that any token but BOS activates, at the last layer"
    rests_on_a_guess(expect, "share", definition)
    printed = lens.printed((0.01, 0.01), (0.07, 0.38))
    posts_figure(
        expect,
        "share",
        found.share,
        printed,
        of=lens.last,
        definition=definition,
        abs=0.005,
        unit="%",
    )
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
    return found


@pytest.mark.claim(
    "sae.density-length", source="H1, with length held fixed", control_of="sae.density"
)
def test_density_length(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """How many features a group's texts activate is more than a matter of their length: at equal
    length the groups' ranking correlates above 0.5 with the plain ranking."""
    found = lens.last.view(pairs).measure(sparsity.measure)
    sentence = "the rankings correlate above 0.5"
    expect.effect(sentence, found.survives, above=0.5)
    expect.note(
        f"A text's L0 has a rank correlation of {number(found.with_length)} with its length."
    )
