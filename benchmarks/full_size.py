"""The paper's sizes from fewer texts: real activations, drawn again with noise added."""

import zlib
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.neurons import authors_sample
from pytest_claims.analysis.neurons.authors_sample import DOMAINS, PER_BUCKET
from pytest_claims.analysis.neurons.cells import LabelledActivations
from pytest_claims.fixtures.cache import Encode
from pytest_claims.fixtures.neurons.corpus import HUMAN, RAID_GENERATORS
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.raid import Pools

NOISE = 0.3  # of each neuron's standard deviation
FEWEST_TEXTS = 500


class Noisy:
    """An encoder. A text is a tag, the number of a real text, and that text."""

    name = "noisy activations"

    def __init__(self, real: Experiments) -> None:
        self.texts = real.corpus.texts
        self.real = real.sample(self.texts).X.reshape(len(self.texts), 12, -1)
        self.spread = NOISE * self.real.std(axis=0)
        self.identity = "noisy", NOISE, real.corpus.sha256
        sizes = self.texts["model"].value_counts().drop(HUMAN).sort_index()
        self.generators = list(sizes.index[sizes >= min(FEWEST_TEXTS, sizes.max())])

    def draw(self, model: str, n: int, tag: str) -> list[str]:
        rows = np.flatnonzero(self.texts["model"] == model)
        drawn = np.resize(np.random.default_rng(zlib.crc32(tag.encode())).permutation(rows), n)
        return [f"{tag}-{i} {row} {self.texts['text'].iloc[row]}" for i, row in enumerate(drawn)]

    def load(self) -> Encode:
        def encode(text: str) -> Floats:
            rng = np.random.default_rng(zlib.crc32(text.encode()))
            noise = self.spread * rng.standard_normal(self.spread.shape, dtype=np.float32)
            return np.asarray(self.real[int(text.split(maxsplit=2)[1])] + noise)

        return lambda texts: [encode(text) for text in texts]

    def as_read(self, texts: Sequence[str]) -> list[str]:
        return list(texts)

    def n_truncated(self, texts: Sequence[str]) -> int:
        return 0

    def patched(self, texts: Sequence[str], edits: Floats) -> Floats:
        return np.where(np.isnan(edits), self.load()(texts), edits)

    def sample(self, n_rows: int) -> LabelledActivations:
        """One generator against the humans, in six domains."""
        texts = [
            text for m in (HUMAN, self.generators[-1]) for text in self.draw(m, n_rows // 2, m)
        ]
        X, encode = np.empty((len(texts), self.spread.size), np.float32), self.load()
        for row, text in zip(X, texts, strict=True):
            row[:] = encode([text])[0].ravel()
        rows = np.arange(len(texts))
        return LabelledActivations(X, rows >= n_rows // 2, rows % len(DOMAINS), rows, n_layers=12)

    def pools(self) -> Pools:
        """The authors' pools for RAID's eleven generators, which the real ones play in turn."""
        parts = dict(zip(RAID_GENERATORS, np.resize(self.generators, 11), strict=True))
        rows, buckets = list[tuple[str, str, str]](), dict[str, list[Ints]]()
        for (name, part), domain in product({HUMAN: HUMAN, **parts}.items(), DOMAINS):
            n = PER_BUCKET * 3 // 2 if name == HUMAN else PER_BUCKET
            buckets.setdefault(name, []).append(len(rows) + np.arange(n))
            rows += [(text, name, domain) for text in self.draw(part, n, f"{name}-{domain}")]
        table = pd.DataFrame(rows, columns=["text", "model", "domain"])
        table = table.assign(source_id="", attack="", family="", tuned="")
        positions = {name: authors_sample.pool(buckets[name], buckets[HUMAN]) for name in parts}
        return Pools("noisy", "", {name: table[name].tolist() for name in table.columns}, positions)
