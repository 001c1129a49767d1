"""Two models against each other: their agreement, and how Gemma differs.

The post's second model is Gemma. SmolLM2 in its place is an extension.
"""

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.intervals import clustered_mean
from pytest_claims.analysis.sae import agreement, clusters, similarity, sparsity
from pytest_claims.analysis.sae.pooled import resampled
from pytest_claims.fixtures.sae.checks import (
    MORE_TOPICS,
    posts_figure,
    require_topics,
    rests_on_a_guess,
)
from pytest_claims.fixtures.sae.dictionary import PairFeatures
from pytest_claims.fixtures.sae.model_with_saes import ModelWithSAEs
from pytest_claims.fixtures.sae.pairs import Pairs

pytestmark = pytest.mark.usefixtures("in_saes")


@pytest.mark.claim("sae.models-l0", source="H1, Figure 5")
def test_models_l0(
    both_views: tuple[PairFeatures, PairFeatures], second_lens: ModelWithSAEs, expect: Expect
) -> None:
    """The models agree on which groups of texts activate more features: their rankings correlate
    positively."""
    first, second = (view.measure(sparsity.measure) for view in both_views)
    found = agreement.of_groups(first.l0, second.l0)
    expect.effect("the rankings agree", found, above=0, settle=MORE_TOPICS)
    posts_figure(
        expect,
        "rank correlation",
        found.value,
        0.87,
        of=second_lens.last,
        definition="of group means at the last layer",
        abs=0.1,
    )


@pytest.mark.claim(
    "sae.models-l0-length", source="H1, with length held fixed", control_of="sae.models-l0"
)
def test_models_l0_length(both_views: tuple[PairFeatures, PairFeatures], expect: Expect) -> None:
    """The models' rankings of the groups by active features still correlate positively when the
    texts' lengths are held equal."""
    first, second = (view.measure(sparsity.measure) for view in both_views)
    found = agreement.of_groups(first.at_equal_length, second.at_equal_length)
    expect.effect("the rankings agree at equal length", found, above=0, settle=MORE_TOPICS)


@pytest.mark.claim("sae.models-cosine", source="H2, Figures 9 and 10")
def test_models_cosine(both_views: tuple[PairFeatures, PairFeatures], expect: Expect) -> None:
    """The models agree on which groups of texts are more alike: their rankings by cosine correlate
    positively."""
    first, second = (view.measure(similarity.cosines).table for view in both_views)
    found = agreement.of_pairs(first, second)
    expect.effect("the rankings agree", found, above=0, settle=MORE_TOPICS)


@pytest.mark.claim("sae.gemma-overlap", source="H1, Figure 4")
def test_gemma_overlap(
    first_lens: ModelWithSAEs, gemma_lens: ModelWithSAEs, pairs: Pairs, expect: Expect
) -> None:
    """The forms of a topic share more of their most active features in Gemma than in the smaller
    model."""
    for size in (5, 20):
        views = (lens.last.view(pairs) for lens in (first_lens, gemma_lens))
        first, gemma = (view.measure(similarity.populations, size) for view in views)
        excess = resampled(gemma.resampled_within - first.resampled_within)
        expect.effect(f"its top {size} overlap more", excess, above=0, unit="pp")
    definition = "the difference in Jaccard, as in the author's earlier code"
    posts_figure(
        expect, "lead", excess, 0.4, of=gemma_lens.last, definition=definition, abs=0.1, unit="pp"
    )


@pytest.mark.claim("sae.gemma-pca", source="H2, Figures 11 to 14")
def test_gemma_pca(
    first_lens: ModelWithSAEs, gemma_lens: ModelWithSAEs, pairs: Pairs, expect: Expect
) -> None:
    """The leading principal components explain more of the variance in Gemma's features than in the
    smaller model's."""
    first, gemma = (
        m.last.view(pairs).measure(clusters.components) for m in (first_lens, gemma_lens)
    )
    excess = clustered_mean(gemma.text_shares - first.text_shares, pairs.sets)
    expect.effect("two components explain more of its variance", excess, above=0, unit="pp")
    rests_on_a_guess(expect, "PCA variance", "a share, since the two SAEs differ in scale")


@pytest.mark.claim("sae.gemma-formal", source="H2, Figures 16 to 19")
def test_gemma_formal(gemma_lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """In Gemma, formal texts have a negative silhouette score, and the topic that lies nearest to
    them is the conversational."""
    require_topics(pairs, "formal", "conversational")
    rests_on_a_guess(expect, "silhouette", "cosine distance")
    view = gemma_lens.last.view(pairs)
    own = resampled(view.measure(clusters.silhouettes).resampled_of["formal"])
    expect.effect("its silhouette is negative", own, below=0)
    assert view.measure(clusters.neighbours).nearest["formal"] == "conversational"
