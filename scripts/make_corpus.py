"""Build fixtures/data/corpus.parquet. docs/data.md describes the design."""

import argparse
import json
import re
from collections.abc import Iterable, Iterator
from itertools import count, groupby
from pathlib import Path

import numpy as np
import pandas as pd
from generate import GENERATORS, Generator, continue_all
from lengths import cut_to_match, ending_costs, prefix_lengths, word_length
from prose import ALPHABET, even_out, normalise
from sources import Document, Sources

SEED = 20270102
PER_DOMAIN = 200
OPENING_WORDS = 20
MIN_TOKENS, MAX_TOKENS = 80, 100
MOST_AUC = 0.548
REDRAWN = 250
GENRES = {
    "documentation": "Python's technical documentation",
    "fiction": "a classic English novel",
    "glossary": "a glossary of hacker slang",
    "parliament": "a debate in the European Parliament",
    "speeches": "a State of the Union address",
}
COARSE = re.compile(r"fuck|shit|cunt|bitch|nigg|porn|sexual", re.IGNORECASE)
OUTPUT = Path(__file__).parent.parent / "fixtures/data/corpus.parquet"


def evened_prefix(words: list[str], n_tokens: int) -> str:
    words = even_out(" ".join(words[: 2 * MAX_TOKENS])).split()
    tokens = prefix_lengths(words)[:, 0]
    misses = np.where(
        (tokens >= MIN_TOKENS) & (tokens <= MAX_TOKENS), abs(tokens - n_tokens), np.inf
    )
    return " ".join(words[: np.argmin(misses + ending_costs(words)) + 1])


def passages(documents: Iterable[Document], rng: np.random.Generator) -> Iterator[dict[str, str]]:
    """Openings that start a sentence, each with the passage after it. None overlap or repeat."""
    seen: set[str] = set()

    def is_fresh_prose(paragraph: str) -> bool:
        fresh = paragraph not in seen
        seen.add(paragraph)
        is_heading = paragraph == paragraph.upper()
        return (
            fresh
            and bool(ALPHABET.fullmatch(paragraph))
            and not (is_heading or COARSE.search(paragraph))
        )

    for document in documents:
        for usable, run in groupby(map(normalise, document.paragraphs), is_fresh_prose):
            words = " ".join(run).split() if usable else []
            while len(words) > OPENING_WORDS:
                rest = words[OPENING_WORDS:]
                tokens = prefix_lengths(rest[: MAX_TOKENS + 1])[:, 0]
                n = int(np.searchsorted(tokens, rng.integers(MIN_TOKENS, MAX_TOKENS + 1), "right"))
                if n == len(rest):
                    break
                if tokens[n - 1] >= MIN_TOKENS:
                    opening = " ".join(words[:OPENING_WORDS])
                    yield {
                        "origin": document.origin,
                        "prompt": opening,
                        "generation": evened_prefix(rest, tokens[n - 1]),
                    }
                ends = (
                    i for i in range(n, len(rest)) if re.search(r"""[a-z]{3}[.!?]["']?$""", rest[i])
                )
                words = rest[next(ends, len(rest)) + 1 :]


def human_rows(sources: Sources) -> pd.DataFrame:
    rng = np.random.default_rng(SEED)
    parts = []
    for domain in GENRES:
        found = pd.DataFrame(passages(getattr(sources, domain)(), rng))
        chosen = found.drop_duplicates("prompt").sample(PER_DOMAIN, random_state=rng)
        ids = [f"{domain}-{i:03}" for i in range(PER_DOMAIN)]
        parts.append(chosen.assign(domain=domain, source_id=ids))
    return pd.concat(parts, ignore_index=True).assign(model="human", family="human", tuned=False)


def machine_texts(
    generator: Generator, humans: pd.DataFrame, seed: int, scratch: Path
) -> list[str]:
    """Generators favour short words, so no cut alone matches words and characters at once.

    The texts with the shortest words are drawn again, until length tells next to nothing.
    """
    texts, wanted = [""] * len(humans), list(range(len(humans)))
    merits = np.full(len(humans), -np.inf)
    for attempt in count():
        saved = scratch / f"{generator.name}-{attempt}.json"
        if not saved.exists():
            rows = humans.iloc[wanted]
            genres = [GENRES[domain] for domain in rows.domain]
            drawn = continue_all(generator, list(rows.prompt), genres, seed + 10 * attempt)
            saved.write_text(json.dumps(drawn))
        for i, raw in zip(wanted, json.loads(saved.read_text()), strict=True):
            text = even_out(normalise(raw))
            merit = -np.inf if COARSE.search(text) else word_length(text)
            if merit >= merits[i]:
                texts[i], merits[i] = text, merit
        cuts, aucs = cut_to_match(texts, list(humans.generation))
        print(f"{generator.name}, draw {attempt}: AUC of tokens, words, characters {aucs.round(3)}")
        if aucs.max() < MOST_AUC and np.isfinite(merits).all():
            break
        wanted = np.argsort(merits, kind="stable")[:REDRAWN].tolist()
    return cuts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Sources.add_argument(parser)
    parser.add_argument("scratch", type=Path, help="keeps each generator's output, for resuming")
    args = parser.parse_args()
    args.scratch.mkdir(parents=True, exist_ok=True)

    humans = human_rows(args.sources)
    parts = [humans]
    for number, generator in enumerate(GENERATORS):
        texts = machine_texts(generator, humans, SEED + number, args.scratch)
        parts.append(
            humans.assign(
                generation=texts,
                model=generator.name,
                family=generator.family,
                tuned=generator.tuned,
            )
        )
    pd.concat(parts, ignore_index=True).to_parquet(OUTPUT, compression="zstd", index=False)


if __name__ == "__main__":
    main()
