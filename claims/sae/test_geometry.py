"""H2: whether whole feature vectors cluster by topic."""

from itertools import combinations, product

import numpy as np
import pytest

from pytest_claims import Expect, Row
from pytest_claims.analysis.intervals import Estimate, least
from pytest_claims.analysis.sae import clusters, similarity, specialists
from pytest_claims.analysis.sae.pooled import greatest, resampled
from pytest_claims.fixtures import cached
from pytest_claims.fixtures.sae.autoencoder import FeaturePooling
from pytest_claims.fixtures.sae.checks import (
    MORE_TOPICS,
    MOST,
    check_beside_words,
    posts_figure,
    require_topics,
    rests_on_a_guess,
)
from pytest_claims.fixtures.sae.dictionary import Dictionary, PairFeatures
from pytest_claims.fixtures.sae.model_with_saes import ModelWithSAEs
from pytest_claims.fixtures.sae.pairs import Pairs
from pytest_claims.formatting import number, span

pytestmark = pytest.mark.usefixtures("in_saes")

POOLINGS = [FeaturePooling(*choices) for choices in product((False, True), repeat=2)]
SILHOUETTE = "cosine distance, and forms named across topics"


@pytest.mark.claim("sae.topic-cosine", source="H2, Figures 6 and 7")
def test_topic_cosine(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """Taken over all features, the forms of a topic are more alike than different topics are, by
    the cosine of their mean activations."""

    def check(view: PairFeatures, expect: Expect) -> None:
        gap = view.measure(similarity.cosines).gap
        expect.effect("the cosine is higher within a topic", gap, above=0, settle=MORE_TOPICS)

    check_beside_words(expect, check, lens.last.view(pairs), word_counts)
    found = lens.last.view(pairs).measure(similarity.cosines)
    definition = "between group means at the last layer"
    for name, values, printed in [
        ("cosine within", found.resampled_within, lens.printed(0.53, 0.93)),
        ("cosine across", found.resampled_across, lens.printed(0.14, 0.80)),
    ]:
        mean = resampled(values)
        posts_figure(expect, name, mean, printed, of=lens.last, definition=definition, abs=0.05)
    expect.note(
        "The post gives p < 0.0001. Student's t, which takes the pairs to be independent, is "
        f"{number(found.student_t)} here."
    )
    expect.table(
        "Within each topic", ({"Topic": k, "Cosine": v} for k, v in found.by_topic.items())
    )
    names = ["/".join(group) for group in pairs.groups]
    between = combinations(enumerate(names), 2)
    rows = ({"Group": a, "Other": b, "Cosine": found.table[i, j]} for (i, a), (j, b) in between)
    expect.table("Between groups", rows)
    expect.plot(
        "Between groups",
        "heatmap",
        "The cosine between the mean features of two groups, at the last layer (Figures 6 to 8).",
        x="Group",
        by="Other",
        y="Cosine",
        marks=lens.marks("mean within", 0.53, 0.93) | lens.marks("mean across", 0.14, 0.80),
    )
    expect.record(groups=pairs.groups, cosines=found.table.round(3), same_form=found.same_form)


@pytest.mark.claim("sae.gemma-topic-cosine", source="H2, Figures 6 and 8")
def test_gemma_topic_cosine(
    gemma_lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """Taken over all of Gemma's features, the forms of a topic are more alike than different topics
    are, by the cosine of their mean activations."""
    test_topic_cosine(gemma_lens, pairs, word_counts, expect)


@pytest.mark.claim(
    "sae.topic-cosine-words",
    source="H2, with word counts in the SAE's place",
    control_of="sae.topic-cosine",
    rival="word counts",
)
def test_topic_cosine_words(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """The cosine within a topic leads that across topics by more in the SAE's features than in
    plain word counts."""
    own, words = (view.measure(similarity.cosines) for view in (lens.last.view(pairs), word_counts))
    lead = resampled(own.resampled_gap - words.resampled_gap)
    expect.effect("the gap is wider than with word counts", lead, above=0)
    expect.note(f"The gap is {number(own.gap.value)} against {number(words.gap.value)}.")


@pytest.mark.claim(
    "sae.topic-cosine-controls",
    source="H2, with other features in the SAE's place",
    control_of="sae.topic-cosine",
)
def test_topic_cosine_controls(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """The cosine within a topic leads that across topics by more in the SAE than in an untrained
    dictionary, in raw residuals or in token counts."""
    gaps = {}
    for name, view in {"the SAE": lens.last.view(pairs), **lens.last.controls(pairs)}.items():
        found = view.measure(similarity.cosines)
        gaps[name] = found.resampled_gap
        row: Row = {
            "Features": name,
            "Within": found.within,
            "Across": found.across,
            "Gap": resampled(found.resampled_gap),
        }
        expect.table("Cosines of group means", [row])
    own = gaps.pop("the SAE")
    for name, gap in gaps.items():
        expect.effect(f"the gap is wider than with {name}", resampled(own - gap), above=0)


@pytest.mark.claim(
    "sae.crossed", source="H2, with meaning set against form", control_of="sae.topic-cosine"
)
def test_crossed(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """In every topic, meaning outweighs form: a text's features are more like those of the same
    statement in another form than like those of other statements in its own form."""

    def check(view: PairFeatures, expect: Expect) -> None:
        weakest = least([own.lead for own in view.measure(clusters.crossed).values()])
        expect.effect("meaning leads in the least favourable topic", weakest, above=0)

    check_beside_words(expect, check, lens.last.view(pairs), word_counts)
    found = lens.last.view(pairs).measure(clusters.crossed)
    for sides, topics in {
        "Meaning beats form": [topic for topic, own in found.items() if own.lead.low > 0],
        "Form beats meaning": [topic for topic, own in found.items() if own.lead.high < 0],
    }.items():
        if topics:
            expect.note(f"{sides} in {', '.join(topics)}.")
    expect.table(
        "Mean cosine between texts of a topic",
        (
            {
                "Topic": topic,
                "Same concept": own.same_concept,
                "Same form": own.same_form,
                "Neither": own.neither,
                "Concept less form": own.lead,
                "Partner retrieved [%]": own.retrieved,
            }
            for topic, own in found.items()
        ),
    )


@pytest.mark.claim(
    "sae.silhouette",
    source="H2, Figures 15 to 17",
    no_null="fewer classes score higher on shuffled texts too, as sae.silhouette-chance measures",
)
def test_silhouette(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """Texts have a higher silhouette score by topic than by form, which alone does not show that
    they cluster by topic."""

    def check(view: PairFeatures, expect: Expect) -> None:
        lead = resampled(view.measure(clusters.silhouettes).resampled_lead)
        expect.effect("the topic's is the higher", lead, above=0)

    check_beside_words(expect, check, lens.last.view(pairs), word_counts)
    rests_on_a_guess(expect, "silhouette", SILHOUETTE)
    found = lens.last.view(pairs).measure(clusters.silhouettes)
    expect.note(
        f"On shuffled texts the topic leads by {number(found.lead_by_chance)}, since there are "
        "fewer topics than forms."
    )
    expect.table(
        "Mean silhouettes",
        (
            {
                "Topic": k,
                "By topic": found.by_topic[rows].mean(),
                "By form": found.by_form[rows].mean(),
            }
            for k, rows in pairs.topics.items()
        ),
    )
    caption = "Each topic's mean silhouette (Figures 15 to 17). The post's text prints no values."
    expect.plot("Mean silhouettes", "bar", caption, x="Topic", y=("By topic", "By form"))


@pytest.mark.claim("sae.gemma-silhouette", source="H2, Figure 15")
def test_gemma_silhouette(
    first_lens: ModelWithSAEs,
    gemma_lens: ModelWithSAEs,
    pairs: Pairs,
    word_counts: PairFeatures,
    expect: Expect,
) -> None:
    """In Gemma, texts have a higher silhouette score by topic than by form, and by more than in the
    smaller model."""
    test_silhouette(gemma_lens, pairs, word_counts, expect)
    first, gemma = (
        m.last.view(pairs).measure(clusters.silhouettes) for m in (first_lens, gemma_lens)
    )
    excess = resampled(gemma.resampled_lead - first.resampled_lead)
    expect.effect("Gemma's lead is the greater", excess, above=0)


@pytest.mark.claim(
    "sae.silhouette-chance", source="H2, against shuffled texts", control_of="sae.silhouette"
)
def test_silhouette_chance(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """The topic's lead over the form in silhouette score is more than shuffled texts give, where it
    comes only from there being fewer topics than forms."""
    rests_on_a_guess(expect, "silhouette", SILHOUETTE)
    found = lens.last.view(pairs).measure(clusters.silhouettes)
    net = resampled(found.resampled_lead - found.lead_by_chance)
    expect.effect("the lead exceeds that on shuffled texts", net, above=0)


@pytest.mark.claim(
    "sae.neighbours",
    source="H2, Figures 18 and 19, set against chance",
    control_of="sae.topic-cosine",
)
def test_neighbours(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """Outside its own form, a text's nearest neighbour is of its topic more often than by
    chance."""

    def check(view: PairFeatures, expect: Expect) -> None:
        excess = view.measure(clusters.neighbours).own_topic
        expect.effect("it is so more often than by chance", excess, above=0, unit="pp")

    check_beside_words(expect, check, lens.last.view(pairs), word_counts)
    found = lens.last.view(pairs).measure(clusters.neighbours)
    expect.table(
        "Nearest neighbours",
        (
            {
                "Topic": topic,
                "Neighbour in the topic [%]": share,
                "Nearest other topic": found.nearest[topic],
            }
            for topic, share in found.shares.items()
        ),
    )


@pytest.mark.claim("sae.pca-spread", source="H2, Figures 11 and 12")
def test_pca_spread(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """In a plot of the leading principal components, math and Python texts spread more widely, on
    average, than social and conversational ones."""
    wide, tight = ["math_simple", "math_complex", "python"], ["social", "conversational"]
    check_spread(lens, pairs, expect, wide, tight)


@pytest.mark.claim("sae.gemma-pca-spread", source="H2, Figures 13 and 14")
def test_gemma_pca_spread(gemma_lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """In a plot of Gemma's leading principal components, non-English texts spread more widely than
    the other topics do on average."""
    others = [topic for topic in pairs.comparable if topic != "non_english"]
    check_spread(gemma_lens, pairs, expect, ["non_english"], others)


def check_spread(
    lens: ModelWithSAEs, pairs: Pairs, expect: Expect, wide: list[str], tight: list[str]
) -> None:
    found = lens.last.view(pairs).measure(clusters.components)
    spreads = clusters.spreads(found, pairs.topics)
    expect.table(
        "Spread", ({"Topic": k, "Of all texts' [relative %]": v.mean()} for k, v in spreads.items())
    )
    rests_on_a_guess(expect, "spread", "texts' mean squared distance from their topic's centre")
    expect.note("The post describes its own plot, and another SAE has other components.")
    expect.record(explained=found.explained, explained_of_groups=found.explained_of_groups)
    for (topic, form), (first, second) in zip(pairs.groups, found.groups, strict=True):
        expect.table("Groups", [{"Topic": topic, "Form": form, "PC 1": first, "PC 2": second}])
    caption = (
        "The groups' means in two components (Figures 11 to 14). The post's text prints no values."
    )
    expect.plot("Groups", "scatter", caption, x="PC 1", y="PC 2", by="Topic")
    require_topics(pairs, *wide, *tight)
    sides = (np.concatenate([spreads[topic] for topic in side]) for side in (wide, tight))
    lead = cached(clusters.wider, stage="SAE analyses")(*sides)  # a hit spares a slow import
    expect.effect("those topics have the wider spread", lead, above=0, unit="relative pp")


@pytest.mark.claim("sae.clustering-depth", source="H2, Figure 20")
def test_clustering_depth(
    lens: ModelWithSAEs, pairs: Pairs, word_counts: PairFeatures, expect: Expect
) -> None:
    """Texts already cluster by topic at the earliest layer that has an SAE: their silhouette score
    is positive there."""

    def check(view: PairFeatures, expect: Expect) -> None:
        expect.effect("they cluster at the earliest layer", clustering(view), above=0)

    show_clustering(lens, pairs, expect)
    check_beside_words(expect, check, lens.layers[min(lens.layers)].view(pairs), word_counts)


@pytest.mark.claim("sae.gemma-clustering-depth", source="H2, Figure 20")
def test_gemma_clustering_depth(gemma_lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """In Gemma, texts cluster by topic only at the last layer: their silhouette score is positive
    there, and negative at the earlier layers that have an SAE."""
    show_clustering(gemma_lens, pairs, expect)
    *before, last = (clustering(own.view(pairs)) for own in gemma_lens.layers.values())
    expect.effect("they cluster at the last layer", last, above=0)
    expect.effect("and at none before", greatest(before), below=0)


def clustering(view: PairFeatures) -> Estimate:
    return resampled(view.measure(clusters.silhouettes).resampled_topic)


def show_clustering(lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    rests_on_a_guess(expect, "clustering", "a mean silhouette by topic above zero")
    for layer, dictionary in lens.layers.items():
        view = dictionary.view(pairs)
        row: Row = {
            "Layer": layer,
            "Depth": layer / max(lens.n_layers - 1, 1),
            "Silhouette by topic": clustering(view),
            "Cosine gap": resampled(view.measure(similarity.cosines).resampled_gap),
        }
        expect.table("By layer", [row])


@pytest.mark.thorough
@pytest.mark.claim(
    "sae.sweep", source="H1, under other choices", control_of="sae.jaccard", null="forms"
)
def test_sweep(dictionary: Dictionary, pairs: Pairs, expect: Expect) -> None:
    """Specialist features fire under half as often in another form as in their own, at each
    threshold tried, in either order of pooling, and with or without the start token."""
    ratios, silent = [], []
    for pooling, n_active in product(POOLINGS, (2, 6, 20)):
        found = dictionary.view(pairs, pooling, n_active).measure(specialists.overlap)
        if np.isnan(found.firing_ratio.value):
            silent.append(f"{pooling} with {n_active} features above the threshold")
        else:
            ratios.append(found.firing_ratio)
        row: Row = {
            "Pooling": str(pooling),
            "Features above the threshold": n_active,
            "Jaccard across forms": found.across_forms,
            "Firing in another form [×]": found.firing_ratio,
        }
        expect.table("At the last layer", [row])
    if ratios:
        sentence = "their firing in another form, under the least favourable choice that has any"
        expect.effect(sentence, greatest(ratios), below=MOST, unit="×")
    if silent:
        expect.note(f"Too few specialists fire on new texts under {'; '.join(silent)}.")
        expect.effect(
            "their firing in another form, under the choices that leave almost none",
            np.nan,
            below=MOST,
            settle="Lower thresholds for those choices. The start token's features are the same in "
            "every text, and can take all the places above a high threshold.",
        )


@pytest.mark.thorough
@pytest.mark.claim(
    "sae.sweep-cosine", source="H2, under other choices", control_of="sae.topic-cosine"
)
def test_sweep_cosine(dictionary: Dictionary, pairs: Pairs, expect: Expect) -> None:
    """The cosine stays higher within a topic than across topics, by however little, in either order
    of pooling and with or without the start token."""
    gaps = []
    for pooling in POOLINGS:
        found = dictionary.view(pairs, pooling).measure(similarity.cosines)
        gaps.append(found.gap.value)
        expect.effect(f"it is higher for {pooling}", found.gap, above=0, settle=MORE_TOPICS)
        row: Row = {
            "Pooling": str(pooling),
            "Cosine across topics": found.across,
            "Gap": resampled(found.resampled_gap),
        }
        expect.table("At the last layer", [row])
    expect.note(f"The size of the gap depends on the choice: {span(min(gaps), max(gaps))}.")
