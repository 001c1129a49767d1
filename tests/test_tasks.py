import code
import math
import re
from collections import Counter
from fractions import Fraction

import pytest

from pytest_claims.analysis.sae.matching import is_right
from pytest_claims.fixtures.sae import published
from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs
from pytest_claims.fixtures.sae.tasks import MATH, by_domain, read_tasks

TASKS = read_tasks()
ANSWERS = {task.answers[0]: task.answers for task in TASKS}


def test_the_tasks_follow_the_posts_design():
    levels = Counter(task.level for task in TASKS if task.domain == MATH)
    assert list(levels.values()) == [n * forms for n, forms in published.MATH_TASKS]
    _, *others = by_domain(TASKS).values()
    assert tuple(places.shape for places in others) == published.OTHER_TASKS
    assert len({task.prompt for task in TASKS}) == 360
    assert {(task.topic, task.form) for task in TASKS} <= set(read_pairs(BUNDLED_PAIRS).groups)


def test_every_symbolic_prompt_evaluates_to_its_answer():
    symbolic = [task for task in TASKS if task.form == "symbolic"]
    for task in symbolic:
        source = task.prompt.removesuffix(" =").replace("^", "**").replace("mod", "%")
        source = re.sub(r"(\d+)!", r"factorial(\1)", source)
        source = re.sub(r"log_(\d+)\((.*)\)", r"log(\2, \1)", source)
        assert eval(source, vars(math).copy()) == pytest.approx(Fraction(task.answers[0])), task
    assert len(symbolic) == 88


def test_every_python_prompt_prints_its_answer(capsys):
    prompts = [task for task in TASKS if task.form == "code"]
    for task in prompts:
        console = code.InteractiveConsole()
        for line in task.prompt.splitlines():
            console.push(line.removeprefix(">>> "))
    assert capsys.readouterr().out.split() == [task.answers[0] for task in prompts]


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        (
            "1/5",
            [" 1/5.", " 0.2\n", " one fifth of", " One-fifth", " 20%", " ⅕", r" $\frac{1}{5}$"],
            [" 1/50", " 0.25", " one", " 20", " 2 or 1/5", ""],
        ),
        (
            "12",
            [" 12", " <strong>12</strong>", " equal to twelve.", " 12, and", " 12.0", "\n12\n>>>"],
            [" 120", " 12.5", " 12/5", " -12", " 12%", " 12,000", " 12 + 1", " twelve hundred"],
        ),
        (
            "-8",
            [" \N{MINUS SIGN}8", " minus eight"],
            [" 8", " -80", " negative eight to the power", " negative eighty"],
        ),
        ("1", [" one.", " 1 because"], [" one third", " one-half", " ones", " one and a half"]),
        ("Rom", [" Rom.", " rom, 1960"], [" Rome", " nicht Rom"]),
    ],
)
def test_matching(answer, right, wrong):
    assert [text for text in right + wrong if is_right(text, ANSWERS[answer])] == right
