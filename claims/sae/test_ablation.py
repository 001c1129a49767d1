"""H3, by intervention: a specialist taken out of the stream in a real forward pass."""

from itertools import product

import numpy as np
import pytest

from pytest_claims import Expect, NotRun, Row
from pytest_claims.analysis.intervals import proportion
from pytest_claims.analysis.sae.pooled import greatest
from pytest_claims.analysis.sae.steering import EQUAL_NORM_CONTROLS, POSTS_CONTROLS, SPECIALIST
from pytest_claims.fixtures.sae.behaviour import Behaviours
from pytest_claims.fixtures.sae.checks import posts_figure
from pytest_claims.fixtures.sae.model_with_saes import ModelWithSAEs
from pytest_claims.fixtures.sae.tasks import MATH

pytestmark = pytest.mark.usefixtures("on_our_prompts")

CLUSTERS = "problems and specialists"  # see Behaviour.mean
MORE_PROMPTS = "More prompts for each group."
ONE_FLIP = 0.1  # a drift tolerance: rounding may flip one prompt of a group's twelve


@pytest.mark.claim("sae.ablation", source="H3, Figure 26 and §V")
def test_ablation(lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """For some kind of prompt at some layer, removing its specialist feature changes the model's
    next token more often than removing a random feature or another domain's specialist does."""
    found = behaviours(lens)
    for control in POSTS_CONTROLS:
        sentence = f"in some group and layer it flips more prompts than {control}"
        excess = found.best_cell(control)
        expect.effect(sentence, excess, above=0, unit="pp", drift=ONE_FLIP, settle=MORE_PROMPTS)
    expect.note("Each size is the highest of any group and layer. Its p-value allows for that.")
    rates = []
    for (group, indices), (layer, shifts) in product(found.groups.items(), found.shifts.items()):
        shift = shifts[SPECIALIST]
        rates.append(shift.flipped[indices].mean())
        row: Row = {
            "Group": group,
            "Layer": layer,
            "Flipped [%]": rates[-1],
            "|Δ log p|": shift.log_prob[indices].mean(),
            "KL": shift.kl[indices].mean(),
        }
        expect.table("Each group's best specialist", [row])
    expect.plot(
        "Each group's best specialist",
        "bar",
        "Prompts whose next token changes when their specialist is ablated, by layer (Figure 26).",
        x="Group",
        by="Layer",
        y="Flipped",
        marks=lens.marks("highest", 0.58, 0.91),
    )
    definition = f"the greatest of {len(rates)} cells, with all positions but BOS edited"
    posts_figure(
        expect,
        "highest flip rate",
        max(rates),
        lens.printed(0.58, 0.91),
        of=lens.last,
        definition=definition,
        abs=0.25,
        unit="%",
    )


@pytest.mark.claim("sae.gemma-ablation", source="H3, Figure 26 and §V")
def test_gemma_ablation(gemma_lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """For some kind of prompt at some layer, removing its specialist feature changes Gemma's next
    token more often than removing a random feature or another domain's specialist does."""
    test_ablation(gemma_lens, behaviours, expect)


@pytest.mark.claim(
    "sae.ablation-controls", source="H3, against edits of equal norm", control_of="sae.ablation"
)
def test_ablation_controls(lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """Where a specialist feature is active, removing it moves the model's predictions more than an
    edit of the same size does, along another active feature or a random direction."""
    found = behaviours(lens)
    for control in EQUAL_NORM_CONTROLS:
        sentence = f"its KL divergence exceeds that of {control}"
        expect.effect(sentence, found.kl_ratio(control), above=1, unit="×", over=CLUSTERS)
    expect.note("A random feature is nearly always inactive, so ablating one does nothing.")
    expect.table(
        "Means over all prompts",
        (
            {
                "Layer": layer,
                "Ablated": condition,
                "Edited [%]": shift.edited.mean(),
                "Flipped [%]": shift.flipped.mean(),
                "|Δ log p|": shift.log_prob.mean(),
                "KL": shift.kl.mean(),
            }
            for layer, shifts in found.shifts.items()
            for condition, shift in shifts.items()
        ),
    )


@pytest.mark.claim("sae.ablation-formal", source="§V")
def test_ablation_formal(lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """For formal English, removing the specialist feature changes the next token in under 10% of
    the prompts, at every layer that has an SAE."""
    found = behaviours(lens)
    indices = found.of("formal").ravel()
    rates = [proportion(shifts[SPECIALIST].flipped[indices]) for shifts in found.shifts.values()]
    sentence = "at its highest the flip rate is under 10%"
    expect.effect(
        sentence, greatest(rates), below=0.1, unit="%", drift=ONE_FLIP / 3, over="formal prompts"
    )
    anywhere, sentence = found.best_cell(POSTS_CONTROLS[0]), "ablation flips some group's prompts"
    expect.given(sentence, anywhere, above=0, unit="pp", drift=ONE_FLIP, settle=MORE_PROMPTS)


@pytest.mark.claim("sae.gemma-ablation-formal", source="§V")
def test_gemma_ablation_formal(
    gemma_lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect
) -> None:
    """For formal English, removing the specialist feature changes Gemma's next token in under 10%
    of the prompts, at every layer that has an SAE."""
    test_ablation_formal(gemma_lens, behaviours, expect)


@pytest.mark.claim("sae.ablation-last-layer", source="H3, Figures 26 and 27")
def test_ablation_last_layer(lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """Removing a specialist feature moves the model's confidence less at the last layer than, on
    average, at those before it."""
    found = behaviours(lens)
    if len(lens.layers) < 2:
        raise NotRun("needs SAEs of two layers: name more with --claims-sae")
    *before, last = (shifts[SPECIALIST].log_prob for shifts in found.shifts.values())
    lead = found.mean(np.mean(before, axis=0) - last)
    settle = "More specialists, from several SAEs for each layer."
    expect.effect("|Δ log p| is larger before it", lead, above=0, settle=settle)


@pytest.mark.claim("sae.gemma-ablation-last-layer", source="H3, Figures 26 and 27")
def test_gemma_ablation_last_layer(
    gemma_lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect
) -> None:
    """Removing a specialist feature moves Gemma's confidence less at the last layer than, on
    average, at those before it."""
    test_ablation_last_layer(gemma_lens, behaviours, expect)


@pytest.mark.claim("sae.confidence-first", source="§V")
def test_confidence_first(lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect) -> None:
    """Removing a specialist feature moves the model's confidence more readily than its output: the
    top token's probability changes by a tenth more often than that token is replaced."""
    found = behaviours(lens)
    shifts = [own[SPECIALIST] for own in found.shifts.values()]
    lead = np.mean([(shift.log_prob > np.log(1.1)) - shift.flipped for shift in shifts], axis=0)
    sentence = (
        "more prompts have the top token's probability moved by a tenth than have it replaced"
    )
    expect.effect(sentence, found.mean(lead), above=0, unit="pp", over=CLUSTERS)
    expect.note('The post calls this "likely definitional". The tenth is our reading of it.')


@pytest.mark.claim("sae.gemma-confidence-first", source="§V")
def test_gemma_confidence_first(
    gemma_lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect
) -> None:
    """Removing a specialist feature moves Gemma's confidence more readily than its output: the top
    token's probability changes by a tenth more often than that token is replaced."""
    test_confidence_first(gemma_lens, behaviours, expect)


@pytest.mark.claim("sae.gemma-steering", source="H3, §V")
def test_gemma_steering(
    first_lens: ModelWithSAEs, gemma_lens: ModelWithSAEs, behaviours: Behaviours, expect: Expect
) -> None:
    """Removing specialist features changes the next token less often in Gemma than in the smaller
    model on math, and more often on non-English text and Python."""
    first, gemma = behaviours(first_lens), behaviours(gemma_lens)
    excess = gemma.over_layers(SPECIALIST, "flipped") - first.over_layers(SPECIALIST, "flipped")
    for domain, sign in {MATH: -1, "non_english": 1, "python": 1}.items():
        indices = gemma.of(domain).ravel()
        lead = gemma.mean(sign * excess, indices)
        sentence = f"Gemma flips {'more' if sign > 0 else 'less'} on {domain}"
        expect.effect(sentence, lead, above=0, unit="pp", over=CLUSTERS)
