"""Build fixtures/data/tasks.csv: the math problems below, and those of other_tasks.csv.

The wording is model-written. Each answer to a math problem is computed.
"""

import csv
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction as F
from pathlib import Path

from numerals import in_words, spellings

HERE = Path(__file__).parent
FORMS = ("symbolic", "verbal", "prose")


@dataclass(frozen=True)
class Family:
    """`wordings` are the three forms. Each of the `cases` fills in their numbers."""

    level: str
    compute: Callable[..., F | int]
    wordings: tuple[str, str, str]
    cases: str


def root(n: F) -> int:
    [found] = [k for k in range(100) if k * k == n]
    return found


def log(base: F, n: F) -> int:
    [found] = [k for k in range(-10, 11) if base**k == n]
    return found


FAMILIES = (
    Family(
        "simple", lambda a, b: a + b, ("{} + {}", "{} plus {}", "The sum of {} and {}"), "2 3, 8 7"
    ),
    Family(
        "simple",
        lambda a, b: a - b,
        ("{} - {}", "{} minus {}", "The difference between {} and {}"),
        "9 5, 15 6",
    ),
    Family(
        "simple",
        lambda a, b: a * b,
        ("{} * {}", "{} times {}", "The product of {} and {}"),
        "3 4, 7 8",
    ),
    Family(
        "simple",
        lambda a, b: a / b,
        ("{} / {}", "{} divided by {}", "The quotient of {} and {}"),
        "10 2, 18 3",
    ),
    Family(
        "complex",
        lambda a: a * a,
        ("{}^2", "{} squared", "The area of a square with sides of length {}"),
        "5, 12",
    ),
    Family(
        "complex",
        root,
        ("sqrt({})", "the square root of {}", "The side of a square whose area measures {}"),
        "49, 81",
    ),
    Family(
        "complex",
        lambda a: math.factorial(int(a)),
        ("{}!", "{} factorial", "The number of ways to arrange {} books in a row"),
        "4, 5",
    ),
    Family(
        "hard",
        lambda a, b: a**b,
        (
            "({})^{}",
            "{} to the power of {}",
            "The result of raising the number {} to the exponent {}",
        ),
        "-2 2, -2 3, -2 4, -2 5, -2 7, -3 2, -3 3, -3 4, -3 5, -4 3, -5 2, -5 3, -6 3, -1 9",
    ),
    Family(
        "hard",
        log,
        ("log_{}({})", "the logarithm to base {} of {}", "The exponent that turns {} into {}"),
        "2 8, 2 32, 2 64, 2 256, 3 9, 3 81, 3 243, 4 64, 5 125, 6 216, 7 1, 10 100, 2 1/8, 3 1/9",
    ),
    Family(
        "hard",
        lambda a, b: a % b,
        ("{} mod {}", "{} modulo {}", "The remainder that is left when {} is divided by {}"),
        "17 5, 23 4, 29 6, 38 7, 45 8, 50 9, 61 11, 77 12, 83 10, 94 13, "
        "100 7, 123 9, 144 12, 250 17, 365 7, 512 15",
    ),
    Family(
        "hard",
        lambda a, b, c: (a + b) * c,
        (
            "({} + {}) * {}",
            "the quantity {} plus {}, times {},",
            "The result of adding {} to {} and then multiplying by {}",
        ),
        "3 4 5, 7 6 3, 12 9 4, 8 15 6, 14 17 7, 25 19 8, 11 13 12, 36 27 9",
    ),
    Family(
        "hard",
        lambda a, b, c, d: (a * b - c) / d,
        (
            "({} * {} - {}) / {}",
            "the quantity {} times {} minus {}, divided by {},",
            "The result of multiplying {} by {}, taking away {} and dividing the rest by {}",
        ),
        "6 7 2 5, 8 9 12 4, 5 11 7 6, 12 12 4 7, 9 13 9 3, 4 6 30 2, 15 7 6 9, 14 3 20 11",
    ),
    Family(
        "hard",
        lambda a, b: a / b,
        (
            "({}) / ({})",
            "{} divided by {}",
            "The number that results from dividing the fraction {} by the fraction {}",
        ),
        "1/10 1/2, 1/2 3/4, 3/4 3/8, 2/3 4/9, 1/6 2/3, 5/8 5/6, 3/5 9/10",
    ),
    Family(
        "hard",
        lambda a, b: a + b,
        ("{} + {}", "{} plus {}", "The sum of the fractions {} and {}"),
        "1/2 1/3, 1/4 1/2, 1/3 1/6, 2/5 3/10, 1/8 1/4, 1/4 1/6, 2/9 1/3",
    ),
)


def math_tasks() -> Iterator[list[str]]:
    problems = ((family, case) for family in FAMILIES for case in family.cases.split(","))
    for number, (family, case) in enumerate(problems, start=1):
        values = [F(part) for part in case.split()]
        answers, words = spellings(F(family.compute(*values))), [in_words(v) for v in values]
        symbolic, verbal, prose = family.wordings
        prompts = (
            f"{symbolic.format(*values)} =",
            f"{verbal.format(*words)} equals",
            f"{prose.format(*words)} is",
        )
        topic = "math_simple" if family.level == "simple" else "math_complex"
        for form, prompt in zip(FORMS, prompts, strict=True):
            yield [
                "math",
                family.level,
                f"math-{number:02}",
                topic,
                form,
                prompt,
                "|".join(answers),
            ]


def other_tasks() -> Iterator[list[str]]:
    with (HERE / "other_tasks.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            topic, answers = row["topic"], row["answers"]
            if answers.isdigit():
                answers = "|".join(spellings(F(answers)))
            prompt = row["prompt"].replace(r"\n", "\n")
            yield [topic, "", f"{topic}-{row['problem']:0>2}", topic, row["form"], prompt, answers]


def main() -> None:
    with (HERE.parent / "fixtures/data/tasks.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["domain", "level", "problem", "topic", "form", "prompt", "answers"])
        writer.writerows([*math_tasks(), *other_tasks()])


if __name__ == "__main__":
    main()
