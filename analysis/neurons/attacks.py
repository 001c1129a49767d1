"""Probes trained on clean texts, tested on attacked ones: human and machine alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Advance, Ints, unwatched
from pytest_claims.analysis.neurons import splits
from pytest_claims.analysis.neurons.cells import LabelledActivations, fit
from pytest_claims.analysis.neurons.metrics import Performance
from pytest_claims.analysis.neurons.patching import Patcher, Patching, patch_selections
from pytest_claims.analysis.solvers.selector import scaled_C

CLEAN = -1

# Lower-case letters that RAID's homoglyph attack replaces, and what is no letter, digit or space.
_UNRELIABLE = re.compile(r"[aceiopxy]|[^a-z0-9\s]")


@dataclass(frozen=True)
class Robustness:
    """`patching` is None if some cell has no human and machine text of one domain."""

    n_texts: int
    performance: Performance
    patching: Patching | None


def nearest(attacked: Sequence[str], clean: Sequence[str]) -> Ints:
    """For each attacked text, the clean one that it most resembles: its original, if present."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics import pairwise_distances_argmin

    skeletons = [_UNRELIABLE.sub("", text.lower()) for text in (*attacked, *clean)]
    vectorizer = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 2), sublinear_tf=True)
    vectors = vectorizer.fit_transform(skeletons)
    n = len(attacked)
    return np.asarray(pairwise_distances_argmin(vectors[:n], vectors[n:], metric="cosine"))


def evaluate_attacks(
    sample: LabelledActivations, attacks: Ints, advance: Advance = unwatched
) -> dict[int, Robustness]:
    """`attacks` is each row's attack, or CLEAN.

    An attacked row must have the source of a clean one. It is tested only in the cells that hold
    that source out, so no probe has seen its original.
    """
    clean = attacks == CLEAN
    folds = splits.held_out(sample.labels[clean], sample.domains[clean], sample.sources[clean])
    held_out = np.array([np.isin(sample.sources, sample.sources[clean][test]) for test in folds])
    C = scaled_C(int(clean.sum()))
    cells = fit(sample, clean & ~held_out, held_out, C, "sound", advance)
    found = {}
    for attack in np.unique(attacks).tolist():
        own = [cell.tested_on(cell.test * (attacks == attack)) for cell in cells]
        paired = all(len(Patcher(sample, cell).targets) for cell in own)
        patching = patch_selections(sample, own) if paired else None
        found[attack] = Robustness(int(np.sum(attacks == attack)), Performance.of(own), patching)
    return found
