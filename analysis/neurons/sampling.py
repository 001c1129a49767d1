"""Sampling of the texts for an experiment, with the classes matched within each domain.

Tables have a row per text and the integer columns `domain` and `source`. The order of rows is taken
to be random, and earlier rows are preferred, so the samples of different generators share as many
texts as they can.
"""

from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np
import pandas as pd

from pytest_claims.analysis.arrays import Bools, Ints

MOST_PER_CLASS = 3750  # the paper's sample
_BEAM_WIDTH = 2**12


def shared_quota(*tables: pd.DataFrame, most: int = MOST_PER_CLASS) -> "pd.Series[int]":
    """Count the texts of each domain that every table can supply, up to `most` in all."""
    quota = _domain_counts(tables).min(axis=1)
    return (quota * min(1, most / max(quota.sum(), 1))).astype(int)


def take(table: pd.DataFrame, quota: "pd.Series[int]", partners: pd.DataFrame) -> pd.DataFrame:
    """Take `quota` rows of each domain.

    A source's first row is preferred to its repeats, and then a source that `partners` has too.
    """
    order = pd.DataFrame(
        {
            "repeat": table.groupby("source").cumcount(),
            "alone": ~table["source"].isin(partners["source"]),
        }
    )
    ranked = table.loc[order.sort_values(["repeat", "alone"], kind="stable").index]
    wanted = ranked["domain"].map(quota).fillna(0)
    return ranked[ranked.groupby("domain").cumcount() < wanted].sort_index()


def matched(
    humans: pd.DataFrame, machines: pd.DataFrame, quota: "pd.Series[int] | None" = None
) -> pd.DataFrame:
    """Take as many human as machine texts per domain, from the same sources if possible."""
    quota = shared_quota(humans, machines) if quota is None else quota
    chosen = take(machines, quota, humans)
    return pd.concat([take(humans, quota, chosen), chosen])


def comparable(
    humans: pd.DataFrame,
    machines: Mapping[str, pd.DataFrame],
    tuned: Mapping[str, bool],
    fewest: int = 0,
) -> tuple[list[str], "pd.Series[int]"]:
    """Choose instruction-tuned and base generators to compare, and their quota per domain.

    A small generator would cap all the others, so this takes the subset with the most texts in all,
    among those that leave at least `fewest` in each class. The search is exhaustive for up to
    twelve generators, and a beam search beyond that.
    """
    names = sorted(machines)
    counts = _domain_counts([humans, *(machines[name] for name in names)]).to_numpy().T
    available = np.minimum(counts[1:], counts[0])
    is_tuned = np.array([tuned[name] for name in names])

    def members(quotas: Ints) -> Bools:
        """Mark the generators that can fill each quota: (n_quotas, n_generators)."""
        return np.asarray((available >= quotas[:, None]).all(axis=2))

    def best_first(quotas: Ints) -> Ints:
        eligible = members(quotas)
        n_texts = eligible.sum(axis=1) * np.minimum(quotas.sum(axis=1), MOST_PER_CLASS)
        both_regimes = (eligible & is_tuned).any(axis=1) & (eligible & ~is_tuned).any(axis=1)
        return quotas[np.lexsort((-n_texts, quotas.sum(axis=1) < fewest, ~both_regimes))]

    quotas = counts[:1]
    for per_domain in available:
        quotas = np.unique(np.vstack([quotas, np.minimum(quotas, per_domain)]), axis=0)
        quotas = best_first(quotas)[:_BEAM_WIDTH]
    chosen = list(compress(names, members(quotas[:1])[0]))
    return chosen, shared_quota(humans, *(machines[name] for name in chosen))


def _domain_counts(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    counts = pd.concat([table["domain"].value_counts() for table in tables], axis=1)
    return counts.fillna(0).astype(int).sort_index()
