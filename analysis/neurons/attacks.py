"""Robustness of probes trained on clean texts to attacks on human and machine texts."""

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

# Lower-case letters that RAID's homoglyph attack replaces, and any symbol or non-ASCII letter.
_UNRELIABLE = re.compile(r"[aceiopxy]|[^a-z0-9\s]")


@dataclass(frozen=True)
class Robustness:
    """The probes' performance on the texts of one attack.

    `patching` is None if some cell has no human and machine text of the same domain.
    """

    n_texts: int
    performance: Performance
    patching: Patching | None


def nearest(attacked: Sequence[str], clean: Sequence[str]) -> Ints:
    """Find the clean text most like each attacked one, which is its original if present."""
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
    """Train on the clean rows, and test on the rows of each attack.

    `attacks` holds the code of each row's attack, or CLEAN.

    An attacked row must have the source of a clean one. It is tested only in the cells that hold
    that source out, so no probe has seen its original.
    """
    clean = attacks == CLEAN
    folds = splits.held_out(sample.labels[clean], sample.domains[clean], sample.sources[clean])
    held_out = np.array([np.isin(sample.sources, sample.sources[clean][test]) for test in folds])
    C = scaled_C(int(clean.sum()))
    cells = fit(sample, clean & ~held_out, held_out, C, "sound", advance)
    results = {}
    for attack in np.unique(attacks).tolist():
        attacked_cells = [cell.tested_on(cell.test * (attacks == attack)) for cell in cells]
        paired = all(len(Patcher(sample, cell).targets) for cell in attacked_cells)
        patching = patch_selections(sample, attacked_cells) if paired else None
        results[attack] = Robustness(
            int(np.sum(attacks == attack)), Performance.of(attacked_cells), patching
        )
    return results
