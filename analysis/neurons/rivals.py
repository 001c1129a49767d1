"""Dull rivals of the selected neurons: as many random ones, and character n-grams without BERT.

Each gets the same evaluator on the same cells, so its accuracy pairs with the selection's.
"""

from collections.abc import Sequence

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats, Ints
from pytest_claims.analysis.neurons.cells import Cell, Sample, balanced_accuracies
from pytest_claims.analysis.neurons.patching import SEED

N_RANDOM_SETS = 3  # new ones in each cell, so that the interval includes the luck of the draw
N_NGRAMS = 4096
MOST_CHARACTERS = 2500  # about the 510 tokens that BERT reads


def random_neurons(sample: Sample, cells: Sequence[Cell]) -> Floats:
    """In each cell, the accuracy of an evaluator on as many random neurons as are selected."""
    rng = np.random.default_rng(SEED)

    def accuracy(cell: Cell) -> float:
        neurons = rng.choice(sample.X.shape[1], len(cell.selection.features), replace=False)
        return cell.accuracy(cell.refit(sample.X[:, neurons]))

    return np.array([np.mean([accuracy(cell) for _ in range(N_RANDOM_SETS)]) for cell in cells])


def character_ngrams(
    texts: Sequence[str], labels: Bools, train: Ints | Bools, test: Ints | Bools
) -> Floats:
    """In each cell, the accuracy of an evaluator on the commonest character 2- to 4-grams.

    The vocabulary is chosen without labels. Square roots of frequencies even out their variances.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    vectorizer = CountVectorizer(analyzer="char", ngram_range=(2, 4), dtype=np.int32)
    counts = vectorizer.fit_transform(f" {text[:MOST_CHARACTERS]} " for text in texts)
    totals, lengths = (np.asarray(counts.sum(axis=axis)).ravel() for axis in (0, 1))
    # A stable sort, since max_features= breaks ties differently on different processors.
    commonest = counts[:, np.argsort(-totals, kind="stable")[:N_NGRAMS]].astype(np.float32)
    features = np.sqrt(commonest.toarray() / lengths[:, None].astype(np.float32))
    return balanced_accuracies(features, labels, train, test)
