"""H2: whether whole feature vectors cluster by topic."""

from itertools import combinations, product

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis.intervals import (
    around,
    clustered_mean,
    half_mean,
)
from pytest_claims.analysis.sae import (
    clusters,
    similarity,
    specialists,
)
from pytest_claims.expect import Row
from pytest_claims.fixtures.sae.autoencoder import Pooling
from pytest_claims.fixtures.sae.dictionary import Dictionary
from pytest_claims.fixtures.sae.judging import guess, require_topics
from pytest_claims.fixtures.sae.lens import Lens
from pytest_claims.fixtures.sae.pairs import Pairs
from pytest_claims.formatting import number


@pytest.mark.claim("sae.topic-cosine", source="H2, Figures 6 to 8")
def test_topic_cosine(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """Two forms of a topic are more alike than two topics: a cosine of 0.53 against 0.14 in GPT-2,
    and of 0.93 against 0.80 in Gemma."""
    found = lens.last.view(pairs).measure(similarity.cosines)
    expect.effect("the cosine is higher within a topic", found.gap, above=0)
    for name, value, printed in [
        ("cosine within", found.within, lens.printed(0.53, 0.93)),
        ("cosine across", found.across, lens.printed(0.14, 0.80)),
    ]:
        guess(expect, name, value, printed, "between group means at the last layer", abs=0.05)
    expect.note(
        f"With topics shuffled, p = {number(found.p)} (the post: under 0.0001). Student's "
        f"t, which takes the pairs to be independent, is {number(found.student_t)}."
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
        "The cosine between the mean features of two groups, at the last layer (Figures 6 and 7).",
        x="Group",
        by="Other",
        y="Cosine",
        marks=lens.marks("mean within", 0.53, 0.93) | lens.marks("mean across", 0.14, 0.80),
    )
    expect.record(groups=pairs.groups, cosines=found.table.round(3), same_form=found.same_form)


@pytest.mark.claim(
    "sae.topic-cosine-controls",
    source="H2, with other features in the SAE's place",
    control_of="sae.topic-cosine",
)
def test_topic_cosine_controls(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """That groups cluster by topic tells us about learned features: it shows more in the SAE than
    without one."""
    gaps = {}
    for name, view in {"the SAE": lens.last.view(pairs), **lens.last.controls(pairs)}.items():
        found = view.measure(similarity.cosines)
        gaps[name] = np.r_[found.gap.value, found.resampled_within - found.resampled_across]
        row: Row = {
            "Features": name,
            "Within": found.within,
            "Across": found.across,
            "Gap": found.gap,
        }
        expect.table("Cosines of group means", [row])
    own = gaps.pop("the SAE")
    for name, gap in gaps.items():
        observed, *resampled = own - gap
        expect.effect(f"the gap is wider than with {name}", around(observed, resampled), above=0)


@pytest.mark.claim(
    "sae.crossed", source="H2, with meaning set against form", control_of="sae.topic-cosine"
)
def test_crossed(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """The geometry follows meaning: a text is more like its own concept in another form than like
    other concepts of its topic in its own form."""
    found = lens.last.view(pairs).measure(clusters.crossed)
    expect.effect("the same concept has the higher cosine", found[""].lead, above=0)
    if contrary := [topic for topic, own in found.items() if topic and own.lead.high < 0]:
        expect.note(f"Form beats meaning in {', '.join(contrary)}.")
    expect.table(
        "Mean cosine between texts of a topic",
        (
            {
                "Topic": topic or "all",
                "Same concept": own.same_concept,
                "Same form": own.same_form,
                "Neither": own.neither,
                "Concept less form": own.lead,
                "Partner retrieved [%]": own.retrieved,
            }
            for topic, own in found.items()
        ),
    )


@pytest.mark.claim("sae.silhouette", source="H2, Figures 15 to 17")
def test_silhouette(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """Texts have a higher silhouette by topic than by form."""
    found = lens.last.view(pairs).measure(clusters.silhouettes)
    lead = clustered_mean(found.by_topic - found.by_form, pairs.sets)
    expect.effect("the topic's is the higher", lead, above=0)
    expect.effect("by more than fewer classes give on shuffled texts", found.lead, above=0)
    expect.note(
        "Our guess at the post's silhouette: cosine distance, and forms named across topics."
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


@pytest.mark.claim("sae.neighbours", source="H2, Figures 18 and 19")
def test_neighbours(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """Outside its own group, a text's nearest neighbour tends to be of its topic."""
    found = lens.last.view(pairs).measure(clusters.neighbours)
    expect.effect("it is so more often than by chance", found.own_topic, above=0, unit="pp")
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


@pytest.mark.claim("sae.pca-spread", source="H2, Figures 11 to 14")
def test_pca_spread(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """In the first two components, math and Python spread more widely than social and
    conversational texts. In Gemma, the non-English ones spread more widely than the rest."""
    found = lens.last.view(pairs).measure(clusters.components)
    spreads = clusters.spreads(found, pairs.topics)
    expect.table(
        "Spread", ({"Topic": k, "Of all texts' [%]": v.mean()} for k, v in spreads.items())
    )
    expect.note(
        "Our guess at the post's spread: texts' mean squared distance from their topic's centre."
    )
    expect.record(explained=found.explained, explained_of_groups=found.explained_of_groups)
    for (topic, form), (first, second) in zip(pairs.groups, found.groups, strict=True):
        expect.table("Groups", [{"Topic": topic, "Form": form, "PC 1": first, "PC 2": second}])
    caption = (
        "The groups' means in two components (Figures 11 to 14). The post's text prints no values."
    )
    expect.plot("Groups", "scatter", caption, x="PC 1", y="PC 2", by="Topic")
    wide, tight = ["math_simple", "math_complex", "python"], ["social", "conversational"]
    if lens.is_gemma:
        wide, tight = ["non_english"], [topic for topic in spreads if topic != "non_english"]
    require_topics(pairs, *wide, *tight)
    sides = (np.concatenate([spreads[topic] for topic in side]) for side in (wide, tight))
    expect.effect("those topics have the wider spread", clusters.wider(*sides), above=0, unit="pp")


@pytest.mark.claim("sae.clustering-depth", source="H2, Figure 20")
def test_clustering_depth(lens: Lens, pairs: Pairs, expect: Expect) -> None:
    """Texts cluster by topic from the earliest layer measured. In Gemma, they do so only at the
    last."""
    means = []
    for layer, dictionary in lens.layers.items():
        view = dictionary.view(pairs)
        found = view.measure(clusters.silhouettes)
        means.append(clustered_mean(found.by_topic, pairs.sets))
        row: Row = {
            "Layer": layer,
            "Depth": layer / max(lens.n_layers - 1, 1),
            "Silhouette by topic": means[-1],
            "Net of shuffled texts": found.clustering,
            "Cosine gap": view.measure(similarity.cosines).gap,
        }
        expect.table("By layer", [row])
    expect.note("Our guess at the post's clustering: a mean silhouette by topic above zero.")
    if lens.is_gemma:
        expect.effect("they cluster at the last layer", means[-1], above=0)
        expect.effect("and at none before", max(means[:-1], key=lambda m: m.high), below=0)
    else:
        expect.effect("they cluster at the first layer", means[0], above=0)


@pytest.mark.thorough
@pytest.mark.claim("sae.sweep", source="H1 and H2, under other choices", control_of="sae.jaccard")
def test_sweep(dictionary: Dictionary, pairs: Pairs, expect: Expect) -> None:
    """Neither H1 nor H2 depends on the threshold, on the order of pooling, or on leaving out
    BOS."""
    h1, h2 = [], []
    for mean_first, with_bos in product((False, True), repeat=2):
        pooling = Pooling(mean_first, with_bos)
        h2.append(dictionary.view(pairs, pooling).measure(similarity.cosines))
        for n_active in (2, 6, 20):
            found = dictionary.view(pairs, pooling, n_active).measure(specialists.between_halves)
            h1.append(half_mean(found.same_form - found.other_form))
            row: Row = {
                "Pooling": str(pooling),
                "Features above the threshold": n_active,
                "Jaccard across forms": found.other_form.mean(),
                "H1's gap": h1[-1],
                "Cosine across topics": h2[-1].across,
                "H2's gap": h2[-1].gap,
            }
            expect.table("At the last layer", [row])
    for name, gaps in {"H1": h1, "H2": [found.gap for found in h2]}.items():
        weakest = min(gaps, key=lambda gap: gap.low)
        expect.effect(f"{name}'s gap is there under the least favourable choice", weakest, above=0)
