"""H3, by intervention: a specialist taken out of the stream in a real forward pass."""

from itertools import product

import numpy as np
import pytest

from pytest_claims import Expect, NotRun
from pytest_claims.analysis.intervals import proportion
from pytest_claims.analysis.sae.steering import EQUAL_NORM_CONTROLS, POSTS_CONTROLS, SPECIALIST
from pytest_claims.expect import Row
from pytest_claims.fixtures.sae.behaviour import Behaviours
from pytest_claims.fixtures.sae.judging import guess
from pytest_claims.fixtures.sae.lens import Lens


@pytest.mark.claim("sae.ablation", source="H3, Figures 26 and 27")
def test_ablation(lens: Lens, behaviours: Behaviours, expect: Expect) -> None:
    """Ablating a specialist changes the model's next token, in up to 58% of a group's prompts in
    GPT-2 and 91% in Gemma."""
    found = behaviours(lens)
    own = found.over_layers(SPECIALIST, "flipped")
    for control in POSTS_CONTROLS:
        excess = found.mean(own - found.over_layers(control, "flipped"))
        expect.effect(f"it does so more than ablating {control}", excess, above=0, unit="pp")
    rates = []
    for (group, places), (layer, shifts) in product(found.groups.items(), found.shifts.items()):
        shift = shifts[SPECIALIST]
        rates.append(shift.flipped[places].mean())
        row: Row = {
            "Group": group,
            "Layer": layer,
            "Flipped [%]": rates[-1],
            "|Δ log p|": shift.log_prob[places].mean(),
            "KL": shift.kl[places].mean(),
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
    printed = lens.printed(0.58, 0.91)
    guess(expect, "highest flip rate", max(rates), printed, definition, abs=0.25, unit="%")


@pytest.mark.claim(
    "sae.ablation-controls", source="H3, against edits of equal norm", control_of="sae.ablation"
)
def test_ablation_controls(lens: Lens, behaviours: Behaviours, expect: Expect) -> None:
    """A specialist matters as a feature: taking it out moves the output more than another edit of
    that size does."""
    found = behaviours(lens)
    own = found.over_layers(SPECIALIST, "kl")
    for control in EQUAL_NORM_CONTROLS:
        excess = found.mean(own - found.over_layers(control, "kl"))
        expect.effect(f"its KL divergence exceeds that of {control}", excess, above=0)
    expect.note("A random feature is nearly always inactive, so ablating one does nothing.")
    expect.table(
        "Means over all prompts",
        (
            {
                "Layer": layer,
                "Ablated": condition,
                "Flipped [%]": shift.flipped.mean(),
                "|Δ log p|": shift.log_prob.mean(),
                "KL": shift.kl.mean(),
            }
            for layer, shifts in found.shifts.items()
            for condition, shift in shifts.items()
        ),
    )


@pytest.mark.claim("sae.ablation-formal", source="§V")
def test_ablation_formal(lens: Lens, behaviours: Behaviours, expect: Expect) -> None:
    """For formal English the flip rate is near zero at every layer."""
    found = behaviours(lens)
    places = found.of("formal").ravel()
    rates = [proportion(shifts[SPECIALIST].flipped[places]) for shifts in found.shifts.values()]
    highest = max(rates, key=lambda rate: rate.value)
    expect.effect("at its highest it is under one in ten", highest, below=0.1, unit="%")
    anywhere = found.mean(found.over_layers(SPECIALIST, "flipped"))
    expect.given("ablation flips some prompts", anywhere, above=0, unit="%", drift=0.1)


@pytest.mark.claim("sae.ablation-last-layer", source="H3, Figures 26 and 27")
def test_ablation_last_layer(lens: Lens, behaviours: Behaviours, expect: Expect) -> None:
    """Ablation does less at the last layer than at those before it."""
    found = behaviours(lens)
    if len(lens.layers) < 2:
        raise NotRun("needs SAEs of two layers: name more with --claims-sae")
    *before, last = (shifts[SPECIALIST].log_prob for shifts in found.shifts.values())
    lead = found.mean(np.mean(before, axis=0) - last)
    expect.effect("|Δ log p| is larger before it", lead, above=0)


@pytest.mark.claim("sae.confidence-first", source="§V")
def test_confidence_first(lens: Lens, behaviours: Behaviours, expect: Expect) -> None:
    """Ablation moves the model's confidence more readily than its output."""
    found = behaviours(lens)
    shifts = [own[SPECIALIST] for own in found.shifts.values()]
    lead = np.mean([(shift.log_prob > np.log(1.1)) - shift.flipped for shift in shifts], axis=0)
    sentence = (
        "more prompts have the top token's probability moved by a tenth than have it replaced"
    )
    expect.effect(sentence, found.mean(lead), above=0, unit="pp")
