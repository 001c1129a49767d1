"""Shuffled evidence, and the rule for when a claim has passed on it too often."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pytest_claims.record import Verdict

if TYPE_CHECKING:
    import numpy as np

# A sound effect passes one shuffle in 20. So one that passes the first gets more, and is exposed
# by three passes. Luck does that less than once in 1,000 times.
MOST_SHUFFLES = 5
EXPOSING_PASSES = 3

T = TypeVar("T", bound=Iterable[Any])


@dataclass(frozen=True)
class Null:
    """The null model under which a claim runs, which its test gets as the `null` fixture.

    In a usual run it changes nothing. Under `--claims-falsify` it shuffles the evidence, so that a
    sound claim should stop passing.

    Parameters
    ----------
    kind : str, optional
        What to shuffle: the `null=` of the claim's marker, or "labels". None in a usual run.
    draw : int, default=0
        Which of the claim's shuffles this is. It seeds the random numbers.
    """

    kind: str | None = None
    draw: int = 0

    def rng(self, purpose: str = "") -> "np.random.Generator":
        """Make a seeded random generator, for a shuffle of your own.

        Parameters
        ----------
        purpose : str, optional
            Part of the seed, so that different purposes get independent streams.

        Returns
        -------
        numpy.random.Generator
            A fresh generator, the same for the same `draw` and `purpose`.
        """
        import numpy as np

        return np.random.default_rng([self.draw, zlib.crc32(purpose.encode())])

    def shuffle(self, values: T, within: Iterable[object] | None = None) -> T:
        """Permute values under `--claims-falsify`, and leave them as they are otherwise.

        Parameters
        ----------
        values : list, tuple, array or column of length n
            What to permute along its first axis, such as labels.
        within : iterable of length n, optional
            Each value's group. Values then move only within their group.

        Returns
        -------
        list or ndarray of length n
            A permuted copy: a list for a list or tuple, and otherwise an array. In a usual run,
            `values` itself.
        """
        if self.kind is None:
            return values
        import numpy as np

        items = list(values)
        groups = [None] * len(items) if within is None else list(within)
        by_group = defaultdict(list)
        for index, (_, group) in enumerate(zip(items, groups, strict=True)):
            by_group[group].append(index)
        # Seeded by the content, so that two columns are not permuted alike.
        rng, order = self.rng(repr(items)), np.arange(len(items))
        for indices in by_group.values():
            order[indices] = rng.permutation(indices)
        if isinstance(values, list | tuple):
            return cast(T, [items[index] for index in order])
        return cast(T, np.asarray(values)[order])


def n_passes(shuffles: Sequence[Verdict]) -> int:
    """How many shuffles showed the effect. One that differs shows it too, at another size."""
    return sum(verdict in ("pass", "differs") for verdict in shuffles)


def is_exposed(shuffles: Sequence[Verdict]) -> bool:
    """Whether a claim passed on more shuffles than luck allows."""
    return n_passes(shuffles) >= EXPOSING_PASSES


def is_settled(shuffles: Sequence[Verdict]) -> bool:
    """Whether no further shuffle is needed: the first did not pass, or the claim is exposed."""
    return bool(shuffles) and (not n_passes(shuffles[:1]) or is_exposed(shuffles))
