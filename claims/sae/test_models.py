"""Two models against each other: any second one for agreement, and Gemma for the differences."""

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.intervals import (
    around,
    clustered_mean,
)
from pytest_claims.analysis.sae import (
    agreement,
    clusters,
    similarity,
    sparsity,
)
from pytest_claims.analysis.sae.steering import SPECIALIST
from pytest_claims.fixtures.sae.behaviour import Behaviours
from pytest_claims.fixtures.sae.dictionary import View
from pytest_claims.fixtures.sae.judging import guess, require_topics
from pytest_claims.fixtures.sae.lens import Lens
from pytest_claims.fixtures.sae.pairs import Pairs
from pytest_claims.fixtures.sae.tasks import MATH


@pytest.mark.claim("sae.models-l0", source="H1, Figure 5")
def test_models_l0(both_views: tuple[View, View], expect: Expect) -> None:
    """Two models rank the groups alike by L0, with a rank correlation of 0.87."""
    first, second = (view.measure(sparsity.measure) for view in both_views)
    found = agreement.of_groups(first.l0, second.l0)
    expect.effect("the rankings agree", found, above=0)
    guess(
        expect, "rank correlation", found.value, 0.87, "of group means at the last layer", abs=0.1
    )


@pytest.mark.claim(
    "sae.models-l0-length", source="H1, with length held fixed", control_of="sae.models-l0"
)
def test_models_l0_length(both_views: tuple[View, View], expect: Expect) -> None:
    """The two models' agreement on L0 is more than the lengths of the texts."""
    first, second = (view.measure(sparsity.measure) for view in both_views)
    found = agreement.of_groups(first.at_equal_length, second.at_equal_length)
    expect.effect("the rankings agree at equal length", found, above=0)


@pytest.mark.claim("sae.models-cosine", source="H2, Figures 9 and 10")
def test_models_cosine(both_views: tuple[View, View], expect: Expect) -> None:
    """Two models rank the pairs of groups alike by cosine."""
    first, second = (view.measure(similarity.cosines).table for view in both_views)
    expect.effect("the rankings agree", agreement.of_pairs(first, second), above=0)


@pytest.mark.claim("sae.gemma-overlap", source="H1, Figure 4")
def test_gemma_overlap(first_lens: Lens, gemma_lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """Gemma's forms share more of their most active features than GPT-2's, by about 40 points at
    the top 20."""
    for size in (5, 20):
        views = (lens.last.view(pairs) for lens in (first_lens, gemma_lens))
        first, gemma = (view.measure(similarity.populations, size) for view in views)
        excess = around(
            gemma.within - first.within, gemma.resampled_within - first.resampled_within
        )
        expect.effect(f"its top {size} overlap more", excess, above=0, unit="pp")
    definition = "the difference in Jaccard, as in the author's earlier code"
    guess(expect, "lead", excess.value, 0.4, definition, abs=0.1, unit="pp")


@pytest.mark.claim("sae.gemma-silhouette", source="H2, Figure 15")
def test_gemma_silhouette(first_lens: Lens, gemma_lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """The topic's lead over the form in silhouette is greater in Gemma than in GPT-2."""
    first, gemma = (
        m.last.view(pairs).measure(clusters.silhouettes) for m in (first_lens, gemma_lens)
    )
    excess = (gemma.by_topic - gemma.by_form) - (first.by_topic - first.by_form)
    expect.effect("Gemma's lead is the greater", clustered_mean(excess, pairs.sets), above=0)


@pytest.mark.claim("sae.gemma-pca", source="H2, Figures 11 to 14")
def test_gemma_pca(first_lens: Lens, gemma_lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """Gemma has the greater PCA variance."""
    first, gemma = (
        m.last.view(pairs).measure(clusters.components) for m in (first_lens, gemma_lens)
    )
    excess = clustered_mean(gemma.text_shares - first.text_shares, pairs.sets)
    expect.effect("two components explain more of its variance", excess, above=0, unit="pp")
    expect.note("Our guess at the post's variance: a share, since the two SAEs differ in scale.")


@pytest.mark.claim("sae.gemma-formal", source="H2, Figures 16 to 19")
def test_gemma_formal(gemma_lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """In Gemma the formal topic has a slightly negative silhouette, and lies nearest to the
    conversational one."""
    require_topics(pairs, "formal", "conversational")
    view, rows = gemma_lens.last.view(pairs), pairs.topics["formal"].ravel()
    own = clustered_mean(view.measure(clusters.silhouettes).by_topic[rows], pairs.sets[rows])
    expect.effect("its silhouette is negative", own, below=0)
    assert view.measure(clusters.neighbours).nearest["formal"] == "conversational"


@pytest.mark.claim("sae.gemma-steering", source="H3, §V")
def test_gemma_steering(
    first_lens: Lens, gemma_lens: Lens, behaviours: Behaviours, expect: Expect
) -> None:
    """Ablation flips GPT-2 more than Gemma on math, and Gemma more on non-English text and
    Python."""
    first, gemma = behaviours(first_lens), behaviours(gemma_lens)
    excess = gemma.over_layers(SPECIALIST, "flipped") - first.over_layers(SPECIALIST, "flipped")
    for domain, sign in {MATH: -1, "non_english": 1, "python": 1}.items():
        places = gemma.of(domain).ravel()
        lead = gemma.mean(sign * excess, places)
        sentence = f"Gemma flips {'more' if sign > 0 else 'less'} on {domain}"
        expect.effect(sentence, lead, above=0, unit="pp")
