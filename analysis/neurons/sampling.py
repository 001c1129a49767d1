"""Which texts enter an experiment: classes matched within each domain.

Tables have a row per text and the integer columns `domain` and `source`. The order of rows is
taken to be random, and earlier rows are preferred, so the samples of different generators share
as many texts as they can.
"""

from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np
import pandas as pd

from pytest_claims.analysis.arrays import Bools, Ints

MOST_PER_CLASS = 3750  # the paper's sample
_LINE_UPS_KEPT = 2**12


def shared_quota(*tables: pd.DataFrame, most: int = MOST_PER_CLASS) -> "pd.Series[int]":
    """How many texts of each domain every table can give, up to `most` in all."""
    quota = _domain_counts(tables).min(axis=1)
    return (quota * min(1, most / max(quota.sum(), 1))).astype(int)


def take(table: pd.DataFrame, quota: "pd.Series[int]", partners: pd.DataFrame) -> pd.DataFrame:
    """`quota` rows of each domain: one for each source first, and first those of `partners`."""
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
    """As many human as machine texts in each domain, from the same sources where possible."""
    quota = shared_quota(humans, machines) if quota is None else quota
    chosen = take(machines, quota, humans)
    return pd.concat([take(humans, quota, chosen), chosen])


def comparable(
    humans: pd.DataFrame,
    machines: Mapping[str, pd.DataFrame],
    tuned: Mapping[str, bool],
    fewest: int = 0,
) -> tuple[list[str], "pd.Series[int]"]:
    """Generators of both regimes to compare at equal domains and N, and their common quota.

    A small generator would cap all the others, so this is the line-up with the most texts in all,
    of those that leave `fewest` a class. The search is exhaustive for up to twelve generators, and
    keeps the best so far beyond that.
    """
    names = sorted(machines)
    counts = _domain_counts([humans, *(machines[name] for name in names)]).to_numpy().T
    offers = np.minimum(counts[1:], counts[0])
    is_tuned = np.array([tuned[name] for name in names])

    def members(quotas: Ints) -> Bools:
        return np.asarray((offers >= quotas[:, None]).all(axis=2))

    def best_first(quotas: Ints) -> Ints:
        able = members(quotas)
        n_texts = able.sum(axis=1) * np.minimum(quotas.sum(axis=1), MOST_PER_CLASS)
        both_regimes = (able & is_tuned).any(axis=1) & (able & ~is_tuned).any(axis=1)
        return quotas[np.lexsort((-n_texts, quotas.sum(axis=1) < fewest, ~both_regimes))]

    quotas = counts[:1]
    for offer in offers:
        quotas = np.unique(np.vstack([quotas, np.minimum(quotas, offer)]), axis=0)
        quotas = best_first(quotas)[:_LINE_UPS_KEPT]
    chosen = list(compress(names, members(quotas[:1])[0]))
    return chosen, shared_quota(humans, *(machines[name] for name in chosen))


def _domain_counts(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    counts = pd.concat([table["domain"].value_counts() for table in tables], axis=1)
    return counts.fillna(0).astype(int).sort_index()
