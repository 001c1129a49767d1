"""The SAE post's headline claim: in the small model, in Gemma, and in plain word counts."""

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.sae import specialists
from pytest_claims.fixtures.sae.checks import MOST, posts_figure
from pytest_claims.fixtures.sae.dictionary import Dictionary, PairFeatures
from pytest_claims.fixtures.sae.model_with_saes import ModelWithSAEs
from pytest_claims.fixtures.sae.pairs import Pairs
from pytest_claims.formatting import estimate


@pytest.mark.headline
@pytest.mark.usefixtures("in_saes")
@pytest.mark.claim("sae.jaccard", source="H1, Figure 2", null="forms")
def test_jaccard(dictionary: Dictionary, pairs: Pairs, expect: Expect) -> None:
    """Specialist features follow form more than meaning: when a topic is put in another form, such
    as words for symbols, they fire under half as often as on new texts of the same form."""
    check_form_over_meaning(dictionary, pairs, expect, printed=0.151)


@pytest.mark.usefixtures("in_saes")
@pytest.mark.claim("sae.gemma-jaccard", source="H1, Figure 2", null="forms")
def test_gemma_jaccard(gemma_lens: ModelWithSAEs, pairs: Pairs, expect: Expect) -> None:
    """Gemma's specialist features follow form more than meaning: when a topic is put in another
    form, they fire under half as often as on new texts of the same form."""
    check_form_over_meaning(gemma_lens.last, pairs, expect, printed=0.181)


@pytest.mark.claim(
    "sae.jaccard-words",
    source="H1, with word counts in the SAE's place",
    control_of="sae.jaccard",
    rival="word counts",
    no_null="it asks that word counts do not follow form, which shuffling the forms brings about",
)
def test_jaccard_words(word_counts: PairFeatures, expect: Expect) -> None:
    """It takes a model to follow form like this: with plain word counts as the features, the
    specialists fire over half as often in another form as in their own."""
    expect.scope("in word counts, with no model")
    found = word_counts.measure(specialists.overlap)
    sentence = "specialist words' firing in another form, against their own"
    expect.effect(sentence, found.firing_ratio, above=MOST, unit="×")
    expect.note(f"By the post's measure, they have a Jaccard index of {found.across_forms:.3f}.")


def check_form_over_meaning(
    dictionary: Dictionary, pairs: Pairs, expect: Expect, *, printed: float
) -> None:
    overlap = dictionary.overlap(pairs)
    sentence = "their firing in another form, against their own"
    expect.effect(sentence, overlap.firing_ratio, below=MOST, unit="×")
    posts_figure(
        expect,
        "Jaccard index across forms",
        overlap.across_forms,
        printed,
        of=dictionary,
        definitions=overlap.by_definition.values(),
        abs=0.02,
    )
    explained = dictionary.features(pairs.texts).variance_explained
    expect.note(
        f"The post sets its Jaccard index against 1, but halves of the same form reach only "
        f"{overlap.same_form:.2f}. Across forms they reach {overlap.other_form:.2f}, a gap of "
        f"{estimate(overlap.gap)}. The SAE explains {explained:.0%} of the variance."
    )
    expect.table(
        "Top five across forms",
        (
            {"Topic": topic, "Jaccard": jaccard, "Shared of 5": overlap.shared[topic]}
            for topic, jaccard in overlap.by_topic.items()
        ),
    )
    expect.plot(
        "Top five across forms",
        "bar",
        "How far the forms of each topic share their five specialists (Figure 2).",
        x="Topic",
        y="Jaccard",
        marks={"the post's mean": printed},
    )
    expect.record(by_definition=overlap.by_definition, variance_explained=explained)
