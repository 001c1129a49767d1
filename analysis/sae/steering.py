"""Ablating one feature (H3): what to take from the stream, and what that does to the next token."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats

SPECIALIST = "the specialist"
POSTS_CONTROLS = ("a random feature", "another domain's specialist")
EQUAL_NORM_CONTROLS = ("an active feature", "a random direction")


@dataclass(frozen=True)
class Shift:
    """For each prompt: |Δ log p| of its former top token, whether that token lost its place, and
    KL(before ‖ after)."""

    log_prob: Floats
    flipped: Floats
    kl: Floats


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
    found = np.zeros((3, len(before)))
    for row, new in zip(rows, after, strict=True):
        top, change = before[row].argmax(), before[row] - new
        kl = (np.exp(before[row]) * change).sum(dtype=float)
        found[:, row] = abs(change[top]), new.argmax() != top, max(kl, 0)
    return Shift(*found)
