"""What a probe finds with nothing to find, and what the length of a text alone would tell it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pytest_claims.analysis.arrays import Advance, Bools, Ints, unwatched
from pytest_claims.analysis.neurons import splits
from pytest_claims.analysis.neurons.cells import LabelledActivations, ProtocolName, cross_validate
from pytest_claims.analysis.neurons.detection import Detection, detect


def shuffled_detection(
    sample: LabelledActivations, protocol: ProtocolName, advance: Advance = unwatched
) -> Detection:
    """The detection with the labels shuffled within each domain."""
    rng = np.random.default_rng(splits.SEEDS[0])
    null = replace(sample, labels=splits.shuffled(sample.labels, sample.domains, rng))
    return detect(null, cross_validate(null, protocol, advance))


def length_auc(lengths: Ints, labels: Bools) -> float:
    """The AUC of the column of `lengths` that best separates the classes, in either direction."""
    n_positive, n_negative = labels.sum(), (~labels).sum()
    mean_ranks = pd.DataFrame(lengths).rank().to_numpy()[labels].mean(axis=0)
    aucs = (mean_ranks - (n_positive + 1) / 2) / n_negative
    return float(0.5 + np.abs(aucs - 0.5).max())
