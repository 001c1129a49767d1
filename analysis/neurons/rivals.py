"""Baselines for the selected neurons: as many random ones, and character n-grams.

Each is trained and tested on the same cells, so its accuracy pairs with the selection's.
"""

from collections.abc import Sequence

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats, Ints
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations
from pytest_claims.analysis.neurons.patching import SEED

N_RANDOM_SETS = 3  # new ones in each cell, so that the interval includes the luck of the draw
MOST_CHARACTERS = 2500  # about the 510 tokens that BERT reads


def random_neurons(sample: LabelledActivations, cells: Sequence[FoldFit]) -> Floats:
    """Measure each cell's accuracy with as many random neurons as it selects."""
    rng = np.random.default_rng(SEED)

    def accuracy(cell: FoldFit) -> float:
        neurons = rng.choice(sample.X.shape[1], len(cell.selection.features), replace=False)
        return cell.accuracy(cell.refit(sample.X[:, neurons]))

    return np.array([np.mean([accuracy(cell) for _ in range(N_RANDOM_SETS)]) for cell in cells])


def character_ngrams(texts: Sequence[str], labels: Bools, train: Bools, test: Bools) -> Floats:
    """Measure each cell's balanced accuracy with a linear SVM on character 2- to 4-grams.

    This is the usual baseline of authorship studies. The TF-IDF weights are fitted without labels.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.svm import LinearSVC

    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), sublinear_tf=True)
    X = vectorizer.fit_transform(f" {text[:MOST_CHARACTERS]} " for text in texts)

    def accuracy(trained: Ints, tested: Ints) -> float:
        svm = LinearSVC(dual=True, tol=0.01, class_weight="balanced", random_state=SEED)
        predicted = svm.fit(X[trained], labels[trained]).predict(X[tested])
        return float(balanced_accuracy_score(labels[tested], predicted))

    return np.array(
        [accuracy(*map(np.flatnonzero, sides)) for sides in zip(train, test, strict=True)]
    )
