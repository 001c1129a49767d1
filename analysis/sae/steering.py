"""Ablating one feature (H3): what to take from the stream, and what that does to the next token."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import PermutationTest, from_permutations
from pytest_claims.analysis.sae.pooled import SEED

SPECIALIST = "the specialist"
POSTS_CONTROLS = ("a random feature", "another domain's specialist")
EQUAL_NORM_CONTROLS = ("an active feature", "a random direction")

N_PERMUTATIONS = 4999
NEGLIGIBLE_KL = 1e-4  # added before a logarithm, which would otherwise magnify rounding


@dataclass(frozen=True)
class Shift:
    """For each prompt: |Δ log p| of its former top token, whether that token lost its place,
    KL(before ‖ after), and whether there was anything to take from its stream."""

    log_prob: Floats
    flipped: Floats
    kl: Floats
    edited: Floats


def removals(
    features: Floats,
    decoder: Floats,
    own: Sequence[int],
    foreign: Collection[int],
    rng: np.random.Generator,
) -> dict[str, Floats]:
    """What each condition subtracts from one prompt's tokens, all of shape (n_tokens, width).

    `features` is (n_tokens, n_features). `own` are its group's specialists, best first, and
    `foreign` the best of other domains' groups. The SAE's error stays in the stream.
    """

    def of(feature: int) -> Floats:
        return np.outer(features[:, feature] * (feature >= 0), decoder[feature])

    def as_long(edit: Floats) -> Floats:
        return edit * (np.linalg.norm(specialist) / (np.linalg.norm(edit) or 1))

    specialist, strength = of(own[0]), np.linalg.norm(features, axis=0)
    others = np.setdiff1d(np.flatnonzero(strength), own)
    active = others[np.abs(strength[others] - strength[own[0]]).argmin()] if len(others) else -1
    direction = np.outer(features[:, own[0]], rng.standard_normal(decoder.shape[1]))
    strangers = sorted(set(foreign) - set(own)) or [-1]
    edits = (
        specialist,
        of(int(rng.integers(len(decoder)))),
        of(int(rng.choice(strangers))),
        as_long(of(int(active))),
        as_long(direction),
    )
    return dict(zip((SPECIALIST, *POSTS_CONTROLS, *EQUAL_NORM_CONTROLS), edits, strict=True))


def shift(before: Floats, after: Floats, rows: Sequence[int]) -> Shift:
    """From log-probabilities (n_prompts, n_tokens). `after` has only the edited `rows`."""
    found = np.zeros((4, len(before)))
    for row, new in zip(rows, after, strict=True):
        top, change = before[row].argmax(), before[row] - new
        kl = (np.exp(before[row]) * change).sum(dtype=float)
        found[:, row] = abs(change[top]), new.argmax() != top, max(kl, 0), True
    return Shift(*found)


def best_cell(excess: Floats, groups: Sequence[Ints], problems: Ints) -> PermutationTest:
    """The highest excess flip rate of any group and layer, and a test that some cell has one.

    `excess` is (n_layers, n_prompts): flipped by the specialist, less flipped by a control. A cell
    is scored by McNemar's z, and the best is set against the best with the two conditions swapped
    at random for whole problems (max-T). The best cell cannot show that there is no effect.
    """
    cells = np.array(
        [layer * np.isin(range(len(layer)), rows) for layer in excess for rows in groups]
    )
    rates = cells.sum(axis=1) / np.tile([len(rows) for rows in groups], len(excess))
    scale = np.sqrt(np.maximum((cells**2).sum(axis=1), 1))
    owner = np.unique(problems, return_inverse=True)[1]
    signs = np.random.default_rng(SEED).choice([-1.0, 1.0], (N_PERMUTATIONS, owner.max() + 1))
    z = cells.sum(axis=1) / scale
    test = from_permutations(float(z.max()), (signs[:, owner] @ cells.T / scale).max(axis=1))
    rate = float(rates.max())
    return replace(test, value=rate, low=rate, high=rate, p_less=1.0)


def log_kl_ratio(own: Sequence[Shift], control: Sequence[Shift]) -> Floats:
    """For each prompt, the mean over the layers at which both conditions edit it, or else NaN."""
    pairs = list(zip(own, control, strict=True))
    both = np.array([a.edited * b.edited for a, b in pairs])
    ratios = np.log([(a.kl + NEGLIGIBLE_KL) / (b.kl + NEGLIGIBLE_KL) for a, b in pairs])
    with np.errstate(invalid="ignore"):
        return np.asarray((both * ratios).sum(axis=0) / both.sum(axis=0))
