"""H3, by observation: whether a specialist's activation predicts the model's answers."""

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis.intervals import (
    proportion,
)
from pytest_claims.fixtures.sae.behaviour import MIDDLE, Behaviours
from pytest_claims.fixtures.sae.judging import guess
from pytest_claims.fixtures.sae.lens import Lens
from pytest_claims.fixtures.sae.tasks import MATH


@pytest.mark.claim(
    "sae.math-accuracy",
    source="§III, H3",
    no_null="it marks the model's answers, and uses no group or feature",
)
def test_math_accuracy(lens: Lens, behaviours: Behaviours, expect: Expect) -> None:
    """A small model gets next to none of the basic math right, and Gemma all of it."""
    found = behaviours(lens)
    for domain, places in found.domains.items():
        forms = {found.tasks[own[0]].form: found.right[own].mean() for own in places.T}
        rows = ({"Domain": domain, "Form": form, "Right [%]": v} for form, v in forms.items())
        expect.table("Accuracy by exact matching", rows)
    basic = [row for row in found.of(MATH) if found.tasks[row[0]].level != "hard"]
    accuracy = proportion(found.right[np.ravel(basic)])
    if lens.is_gemma:
        expect.effect("over nine in ten are right", accuracy, above=0.9, unit="%")
    else:
        expect.effect("under one in ten is right", accuracy, below=0.1, unit="%")
    definition = "our simple and complex problems, for the tasks of its part 2"
    guess(expect, "accuracy", accuracy.value, lens.printed(0, 1), definition, abs=0.05, unit="%")


@pytest.mark.claim("sae.accuracy-math", source="H3, Figures 21 and 22")
def test_accuracy_math(lens: Lens, behaviours: Behaviours, expect: Expect) -> None:
    """A specialist's activation predicts a right answer for math, at a layer before the last."""
    found = behaviours(lens)
    associations = found.associations(found.right)
    expect.table("Point-biserial r", found.tabulate({"right answer": associations}))
    found.require_mixed(MATH)
    best = associations[MATH].best(MIDDLE)
    expect.effect("the best of those layers has r above 0", best, above=0)
    expect.note("The post finds it for math only. The table tests the other domains too.")


@pytest.mark.claim("sae.accuracy-last-layer", source="H3, Figure 22")
def test_accuracy_last_layer(lens: Lens, behaviours: Behaviours, expect: Expect) -> None:
    """At the last layer, activation says little about whether the answer is right."""
    found = behaviours(lens)
    found.require_mixed(*found.domains)
    associations = found.associations(found.right)
    last = {domain: own.best(slice(-1, None)) for domain, own in associations.items()}
    measured = [r for r in last.values() if np.isfinite(r.value)]
    widest = max(measured, key=lambda r: max(-r.low, r.high), default=last[next(iter(last))])
    expect.effect("r is within ±0.3 in every domain that has one", widest, above=-0.3, below=0.3)
    n_significant = sum(own.p[-1] < 0.05 for own in associations.values())
    expect.note(
        f"Uncorrected, {n_significant} of {len(measured)} domains are significant (in the post, "
        "2 of 8 over both models, each under 3% of the variance)."
    )
    expect.table("At the last layer", ({"Domain": domain, "r": r} for domain, r in last.items()))


@pytest.mark.claim("sae.confidence", source="H3, Figures 23 to 25")
def test_confidence(lens: Lens, behaviours: Behaviours, expect: Expect) -> None:
    """A specialist's activation predicts the model's confidence for math, at a layer before the
    last."""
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
    bests = sorted((own[MATH].best(MIDDLE) for own in associations.values()), key=lambda r: r.low)
    expect.effect("two of the three measures rise with it", bests[1], above=0)
    expect.note("The rank is that of the right answer, since a greedy token's is always 1.")
