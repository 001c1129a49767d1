"""Prompts in the design of the IOI paper. The templates and word lists are model-written."""

import random

import pandas as pd

COLUMNS = ["prompt", "corrupted", "io", "s", "template"]
NAMES = """Aaron Adam Alan Alice Amy Andrew Anna Anthony Arthur Barbara Ben Beth Brian Bruce Carl
Carol Charles Claire Colin Craig Daniel David Diana Donald Edward Elizabeth Ellen Emily Emma Eric
Frank Fred Gary George Gordon Hannah Harry Helen Henry Howard Ian Jack Jacob James Jane Janet Jason
Jennifer Jessica Joan John Joseph Julia Karen Kate Keith Kevin Laura Leon Linda Lisa Louis Lucy Luke
Margaret Maria Martin Mary Matthew Michael Nancy Neil Oliver Oscar Patrick Paul Peter Philip Rachel
Ralph Rebecca Richard Robert Roger Ruth Sarah Scott Simon Sophie Stephen Susan Thomas Tim Tina Tom
Victor Vincent Walter Wendy William"""
PLACES = "market library beach museum harbor bakery airport theater"
THINGS = "ticket book sandwich key letter coin pencil towel"
TEMPLATES = [
    "As {0} and {1} entered the {place}, {2} handed a {thing} to",
    "Once {0} and {1} reached the {place}, {2} gave a {thing} to",
    "Yesterday {0} and {1} visited the {place}. {2} passed a {thing} to",
    "Because {0} and {1} met at the {place}, {2} offered a {thing} to",
    "Before {0} and {1} left the {place}, {2} lent a {thing} to",
    "Later, {0} and {1} walked to the {place}, where {2} gave a {thing} to",
    "While {0} and {1} waited outside the {place}, {2} showed a {thing} to",
    "Today {0} and {1} drove to the {place}, and {2} sold a {thing} to",
    "When {0} and {1} found a {thing} near the {place}, {2} handed it to",
    "After {0} and {1} bought a {thing} at the {place}, {2} passed it to",
    "On Monday, {0} and {1} were at the {place}. {2} brought a {thing} to",
    "Since {0} and {1} were both at the {place}, {2} returned the {thing} to",
    "Soon {0} and {1} arrived at the {place}. {2} wanted to give a {thing} to",
    "That morning {0} and {1} talked at the {place}, and then {2} threw a {thing} to",
    "Neighbors {0} and {1} shared a {thing} at the {place}. {2} gave it back to",
]


def generated(per_order: int = 5) -> pd.DataFrame:
    """Each template with the indirect object (IO) first and second, and its corrupted prompt."""
    rng, rows = random.Random(0), []
    for number, template in enumerate(TEMPLATES):
        for io_is_first in [True, False] * per_order:
            io, s, *unrelated = rng.sample(NAMES.split(), 5)
            words = {"place": rng.choice(PLACES.split()), "thing": rng.choice(THINGS.split())}
            prompt = template.format(*((io, s) if io_is_first else (s, io)), s, **words)
            rows.append((prompt, template.format(*unrelated, **words), io, s, str(number)))
    return pd.DataFrame(rows, columns=COLUMNS)
