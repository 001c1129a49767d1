"""H3, by observation: whether a specialist's activation predicts the model's answers."""

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis.intervals import Estimate, proportion
from pytest_claims.analysis.sae.association import Association, best_layer, pooled_r
from pytest_claims.fixtures.sae.behaviour import MIDDLE, Behaviour, Behaviours
from pytest_claims.fixtures.sae.model_with_saes import ModelWithSAEs
from pytest_claims.fixtures.sae.tasks import MATH
from pytest_claims.formatting import estimate

on_our_prompts = pytest.mark.usefixtures("on_our_prompts")

NO_GROUPS = "it marks the model's answers, and uses no group or feature"
BASIC = "basic math prompts"
ONE_ANSWER = 0.025  # a drift tolerance: rounding may change one greedy answer of the 42
MORE_PROBLEMS = "More math problems."


@pytest.mark.usefixtures("in_model")
@pytest.mark.claim("sae.math-accuracy", source="§III", no_null=NO_GROUPS)
def test_math_accuracy(lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """The model completes under 10% of the basic math prompts correctly."""
    accuracy = basic_accuracy(behaviours(lens), expect, printed=0)
    expect.effect(
        "under 10% are right", accuracy, below=0.1, unit="%", drift=ONE_ANSWER, over=BASIC
    )


@pytest.mark.usefixtures("in_model")
@pytest.mark.claim("sae.gemma-math-accuracy", source="§III", no_null=NO_GROUPS)
def test_gemma_math_accuracy(
    gemma_lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect
) -> None:
    """Gemma completes over 90% of the basic math prompts correctly."""
    accuracy = basic_accuracy(behaviours(gemma_lens), expect, printed=1)
    expect.effect("over 90% are right", accuracy, above=0.9, unit="%", drift=ONE_ANSWER, over=BASIC)


def basic_accuracy(found: Behaviour, expect: Expect, *, printed: float) -> Estimate:
    for domain, indices in found.domains.items():
        forms = {found.tasks[own[0]].form: found.right[own].mean() for own in indices.T}
        rows = ({"Domain": domain, "Form": form, "Right [%]": v} for form, v in forms.items())
        expect.table("Accuracy by exact matching", rows)
    basic = [row for row in found.of(MATH) if found.tasks[row[0]].level != "hard"]
    accuracy = proportion(found.right[np.ravel(basic)])
    expect.figure(
        "accuracy",
        accuracy,
        printed=printed,
        abs=0.05,
        incomparable="it is for the author's own problems, marked in another way",
        unit="%",
        drift=ONE_ANSWER,
    )
    return accuracy


@on_our_prompts
@pytest.mark.claim("sae.accuracy-math", source="H3, Figures 21 and 22")
def test_accuracy_math(lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """At some layer before the last, a more active specialist feature goes with a right answer,
    among math prompts of the same form and difficulty."""
    found = behaviours(lens)
    associations = found.associations(found.right)
    expect.table("Point-biserial r", found.tabulate({"right answer": associations}))
    found.require_mixed(MATH)
    best = best_layer([associations[MATH]], MIDDLE)
    expect.effect("the best of those layers has r above 0", best, above=0, settle=MORE_PROBLEMS)
    note_plain(expect, "r", associations[MATH])
    expect.note("The post finds it for math only. The table tests the other domains too.")


@on_our_prompts
@pytest.mark.claim("sae.gemma-accuracy-math", source="H3, Figures 21 and 22")
def test_gemma_accuracy_math(
    gemma_lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect
) -> None:
    """At some layer of Gemma before the last, a more active specialist feature goes with a right
    answer, among math prompts of the same form and difficulty."""
    test_accuracy_math(gemma_lens, behaviours, expect)


@on_our_prompts
@pytest.mark.claim("sae.accuracy-last-layer", source="H3, Figure 22")
def test_accuracy_last_layer(lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """At the last layer, a specialist's activation says little about whether the answer is right:
    pooled over the domains where answers vary, the correlation is within ±0.3."""
    found = behaviours(lens)
    found.require_mixed(*found.domains)
    associations = found.associations(found.right)
    pooled = pooled_r(list(associations.values()), -1)
    expect.effect("the pooled r is within ±0.3", pooled, above=-0.3, below=0.3, over="problems")
    varied = {domain: own for domain, own in associations.items() if np.isfinite(own.r[-1])}
    n_significant = sum(own.p[-1] < 0.05 for own in varied.values())
    expect.note(
        f"Answers and activations vary enough in {', '.join(varied) or 'no domain'}. Uncorrected, "
        f"{n_significant} of {len(varied)} are significant (in the post, 2 of 8 over both models, "
        "each under 3% of the variance)."
    )
    expect.table(
        "At the last layer",
        (
            {
                "Domain": domain,
                "Plain r, as in the post": own.plain[-1],
                "Within form and level": pooled_r([own], -1),
            }
            for domain, own in associations.items()
        ),
    )


@on_our_prompts
@pytest.mark.claim("sae.gemma-accuracy-last-layer", source="H3, Figure 22")
def test_gemma_accuracy_last_layer(
    gemma_lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect
) -> None:
    """At Gemma's last layer, a specialist's activation says little about whether the answer is
    right: pooled over the domains where answers vary, the correlation is within ±0.3."""
    test_accuracy_last_layer(gemma_lens, behaviours, expect)


@on_our_prompts
@pytest.mark.claim("sae.confidence", source="H3, Figures 23 and 24")
def test_confidence(lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """At some layer before the last, a more active specialist feature goes with a more confident
    model, by most measures, among math prompts of the same form and difficulty."""
    found = behaviours(lens)
    found.of(MATH)
    answers = found.answers
    measures = {
        "log-probability": answers.log_prob,
        "-rank": -answers.rank,
        "-entropy": -answers.entropy,
    }
    associations = {
        name: found.associations(values, ranked=True) for name, values in measures.items()
    }
    expect.table("Spearman's rho", found.tabulate(associations))
    # Rounding can swap the ranks of two prompts whose log-probabilities agree to five decimals.
    expect.allow_drift("Spearman's rho", abs=0.02)
    expect.allow_drift("p", abs=0.06)
    expect.allow_drift("Holm's p", abs=1)  # it follows from p, and magnifies a change 48 times
    best = best_layer([own[MATH] for own in associations.values()], MIDDLE)
    sentence = "at the best of those layers, two of the three measures rise with it"
    expect.effect(sentence, best, above=0, settle=MORE_PROBLEMS)
    for name, own in associations.items():
        note_plain(expect, f"rho with {name}", own[MATH])
    expect.note(
        "The rank is that of the right answer's first token, since a greedy token's is always 1. "
        "Where a tokenizer splits digits, as Gemma's does, that is the first digit or the sign."
    )


@on_our_prompts
@pytest.mark.claim("sae.gemma-confidence", source="H3, Figures 23 and 25")
def test_gemma_confidence(
    gemma_lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect
) -> None:
    """At some layer before the last, a more active specialist feature goes with a more confident
    Gemma, by most measures, among math prompts of the same form and difficulty."""
    test_confidence(gemma_lens, behaviours, expect)


def note_plain(expect: Expect, name: str, found: Association) -> None:
    """The post's correlation, in which form and difficulty can move both sides."""
    if known := [r for r in found.plain[MIDDLE] if np.isfinite(r.value)]:
        highest = estimate(max(known, key=lambda r: r.value))
        expect.note(f"Over all math prompts, as in the post, the highest {name} is {highest}.")
