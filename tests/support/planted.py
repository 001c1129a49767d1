"""Synthetic corpora whose activations hold known neurons."""

import zlib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pytest_claims.fixtures.neurons.corpus import read_corpus
from pytest_claims.fixtures.neurons.encoder import TextEncoder

GENERATORS = {"a-base": ("a", False), "a-chat": ("a", True), "b-base": ("b", False)}
# The fewest generators that can tell a difference between regimes from one between generators.
THREE_PAIRS = {f"{f}-{r}": (f, r == "chat") for f in "abc" for r in ("base", "chat")}


@dataclass
class PlantedEncoder(TextEncoder):
    """Noise, shifted at `neurons[author]`. A text starts with the name of its true author."""

    neurons: dict = field(default_factory=dict)
    width: int = 100
    shift: float = 1.5
    seen: list = field(default_factory=list)
    name = "planted activations"

    @property
    def identity(self):
        return (self.neurons, self.width, self.shift)

    def load(self):
        return lambda texts: [self.encode(text) for text in texts]

    def as_read(self, texts):
        return list(texts)

    def n_truncated(self, texts):
        return 0

    def patched(self, texts, edits):
        return np.where(np.isnan(edits), [self.encode(text) for text in texts], edits)

    def encode(self, text):
        self.seen.append(text)
        rng = np.random.default_rng(zlib.crc32(text.encode()))
        row = rng.standard_normal(12 * self.width, dtype=np.float32)
        row[self.neurons.get(text.split()[0], [])] += self.shift
        return row.reshape(12, -1)


def corpus_rows(n_human, n_machine=None, tag=0, generators=GENERATORS):
    counts = {"human": n_human} | dict.fromkeys(generators, n_machine or n_human)
    rows = [
        (f"{model} text {i} of {tag}", model, f"d{i % 2}", i, *generators.get(model, ("", "")))
        for model, n in counts.items()
        for i in range(n)
    ]
    return pd.DataFrame(
        rows, columns=["generation", "model", "domain", "source_id", "family", "tuned"]
    )


def as_corpus(rows, folder):
    rows.to_csv(folder / "corpus.csv", index=False)
    return read_corpus(folder / "corpus.csv")
