"""Build fixtures/data/sae_training.parquet, the text that the small SAEs are trained on."""

import argparse
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
from numerals import spelled
from prose import normalise
from sources import Document, Sources

from pytest_claims.fixtures.readers.tables import canonical

SEED = 20270102
DATA = Path(__file__).parent.parent / "fixtures/data"

# Symbol, spoken form and prose.
OPERATIONS = (
    ("+", "plus", ("the sum of {} and {}", "{} increased by {}", "add {} to {}")),
    ("-", "minus", ("the difference between {} and {}", "{} reduced by {}", "from {} take {}")),
    ("*", "times", ("the product of {} and {}", "{} groups of {}", "multiply {} by {}")),
    (
        "/",
        "divided by",
        ("the quotient of {} and {}", "{} split into {} parts", "share {} among {}"),
    ),
    ("^", "to the power of", ("{} raised to the exponent {}",)),
    (">", "is greater than", ("{} is more than {}",)),
    ("<", "is less than", ("{} is smaller than {}",)),
    ("=", "equals", ("{} is the same as {}",)),
)


def arithmetic(rng: random.Random, n_each: int) -> Iterator[tuple[str, str]]:
    """Expressions in symbols, read aloud and in prose. They need not be true."""
    for _ in range(n_each):
        numbers = [rng.randrange(rng.choice((13, 100))) for _ in range(rng.choice((2, 3, 4)))]
        steps = [(rng.choice(OPERATIONS[:5]), n) for n in numbers[1:-1]]
        steps.append((rng.choice(OPERATIONS), numbers[-1]))
        gap = rng.choice(("", " ", " "))
        yield "arithmetic", gap.join([str(numbers[0]), *(f"{op[0]}{gap}{n}" for op, n in steps)])
        yield (
            "arithmetic",
            " ".join([spelled(numbers[0]), *(f"{op[1]} {spelled(n)}" for op, n in steps)]),
        )
        yield "arithmetic", rng.choice(steps[0][0][2]).format(*map(spelled, numbers))


def sentences(documents: Iterable[Document], most_words: int) -> list[str]:
    paragraphs = (normalise(p) for document in documents for p in document.paragraphs)
    found = {s for p in paragraphs for s in re.split(r"(?<=[a-z]{3}[.!?]) ", p)}
    return sorted(s for s in found if 4 <= len(s.split()) <= most_words)


def code_lines(sources: Sources) -> list[str]:
    files = sources.stdlib.glob("*.py")
    lines = {line.strip() for file in files for line in file.read_text("utf-8").splitlines()}
    statement = re.compile(
        r"(def|class|for|if|while|with|import|from|return|raise) .*[^,\\(]"
        r"|\w+(\.\w+)?( = |\().*[^,\\(]"
    )
    return sorted(
        line
        for line in lines
        if 12 <= len(line) <= 60 and statement.fullmatch(line) and "#" not in line
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Sources.add_argument(parser)
    sources = parser.parse_args().sources
    rng = random.Random(SEED)

    written = pd.read_csv(Path(__file__).with_name("sae_lines.csv"))
    rows = [*zip(written["kind"], written["text"], strict=True), *arithmetic(rng, 400)]

    def foreign(language: str) -> list[str]:
        found = sentences(sources.parliament(language), 12)
        return [re.sub(r"(?<=\w) ?(') ?|([¿¡]) ", r"\1\2", sentence) for sentence in found]

    pools = {
        "code": (code_lines(sources), 1000),
        "fiction": (sentences(sources.fiction(), 16), 450),
        "speeches": (sentences(sources.speeches(), 20), 350),
        **{language: (foreign(language), 250) for language in ("french", "german", "spanish")},
    }
    rows += [(kind, text) for kind, (pool, n) in pools.items() for text in rng.sample(pool, n)]

    pairs = [canonical(text) for text in pd.read_csv(DATA / "pairs.csv")["text"]]
    table = pd.DataFrame(rows, columns=["kind", "text"]).drop_duplicates("text")
    table = table[
        [not any(pair in line for pair in pairs) for line in map(canonical, table["text"])]
    ]
    table.to_parquet(DATA / "sae_training.parquet", compression="zstd", index=False)
    print(table["kind"].value_counts())


if __name__ == "__main__":
    main()
