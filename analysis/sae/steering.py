"""Ablation of one feature from the residual stream, and its effect on the next token (H3)."""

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
    """How an ablation changes the next-token distribution, with one value per prompt.

    `log_prob` is |Δ log p| of the former top token, and `flipped` is whether another token took its
    rank. `kl` is KL(before ‖ after). `edited` is whether there was anything to ablate.
    """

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
    """Compute what each condition subtracts from a prompt's stream: (n_tokens, width) each.

    `features` is (n_tokens, n_features). `own` are its group's specialists, best first, and
    `foreign` the best of other domains' groups. The SAE's error stays in the stream.
    """

    def contribution(feature: int) -> Floats:
        return np.outer(features[:, feature] * (feature >= 0), decoder[feature])

    def norm_matched(edit: Floats) -> Floats:
        return edit * (np.linalg.norm(specialist) / (np.linalg.norm(edit) or 1))

    specialist, strength = contribution(own[0]), np.linalg.norm(features, axis=0)
    others = np.setdiff1d(np.flatnonzero(strength), own)
    active = others[np.abs(strength[others] - strength[own[0]]).argmin()] if len(others) else -1
    direction = np.outer(features[:, own[0]], rng.standard_normal(decoder.shape[1]))
    foreign_only = sorted(set(foreign) - set(own)) or [-1]
    edits = (
        specialist,
        contribution(int(rng.integers(len(decoder)))),
        contribution(int(rng.choice(foreign_only))),
        norm_matched(contribution(int(active))),
        norm_matched(direction),
    )
    return dict(zip((SPECIALIST, *POSTS_CONTROLS, *EQUAL_NORM_CONTROLS), edits, strict=True))


def compare(before: Floats, after: Floats) -> Floats:
    """Compare next-token log-probabilities, (n_prompts, vocabulary size), across an ablation.

    Each row of the result holds the `log_prob`, `flipped` and `kl` of `Shift`.
    """
    rows, top, change = np.arange(len(before)), before.argmax(axis=1), before - after
    kl = (np.exp(before) * change).sum(axis=1, dtype=float)
    return np.column_stack([abs(change[rows, top]), after.argmax(axis=1) != top, kl.clip(min=0)])


def best_cell(excess: Floats, groups: Sequence[Ints], problems: Ints) -> PermutationTest:
    """Find the highest excess flip rate of any group and layer, and test that it is real.

    `excess` is (n_layers, n_prompts): flipped by the specialist, minus flipped by a control. Each
    cell of the table of groups by layers is scored by McNemar's z. The null is the best z with the
    two conditions swapped at random for whole problems (max-T). The test is one-sided, since the
    best cell cannot show that there is no effect.
    """
    cells = np.array(
        [layer * np.isin(range(len(layer)), rows) for layer in excess for rows in groups]
    )
    rates = cells.sum(axis=1) / np.tile([len(rows) for rows in groups], len(excess))
    scale = np.sqrt(np.maximum((cells**2).sum(axis=1), 1))
    problem = np.unique(problems, return_inverse=True)[1]
    signs = np.random.default_rng(SEED).choice([-1.0, 1.0], (N_PERMUTATIONS, problem.max() + 1))
    z = cells.sum(axis=1) / scale
    test = from_permutations(float(z.max()), (signs[:, problem] @ cells.T / scale).max(axis=1))
    rate = float(rates.max())
    return replace(test, value=rate, low=rate, high=rate, p_less=1.0)


def log_kl_ratio(own: Sequence[Shift], control: Sequence[Shift]) -> Floats:
    """Compute each prompt's log ratio of the specialist's KL to the control's.

    It is the mean over the layers at which both conditions edit the prompt, or NaN if there is
    none.
    """
    pairs = list(zip(own, control, strict=True))
    both = np.array([a.edited * b.edited for a, b in pairs])
    ratios = np.log([(a.kl + NEGLIGIBLE_KL) / (b.kl + NEGLIGIBLE_KL) for a, b in pairs])
    with np.errstate(invalid="ignore"):
        return np.asarray((both * ratios).sum(axis=0) / both.sum(axis=0))
