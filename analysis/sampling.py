"""Which texts enter an experiment: classes matched within each domain.

Tables have a row per text and the integer columns `domain` and `source`. The order of rows is
taken to be random, and earlier rows are preferred, so the samples of different generators share
as many texts as they can.
"""

from collections.abc import Mapping

import pandas as pd

MOST_PER_CLASS = 3750  # the paper's sample


def shared_quota(*tables: pd.DataFrame) -> "pd.Series[int]":
    """How many texts of each domain every table can give."""
    counts = pd.concat([table["domain"].value_counts() for table in tables], axis=1)
    quota = counts.fillna(0).min(axis=1).sort_index()
    return (quota * min(1, MOST_PER_CLASS / max(quota.sum(), 1))).astype(int)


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
    humans: pd.DataFrame, machines: Mapping[str, pd.DataFrame], tuned: Mapping[str, bool]
) -> tuple[list[str], "pd.Series[int]"]:
    """Generators of both regimes to compare at equal domains and N, and their common quota.

    A small generator would cap all the others. So they are dropped one by one, the most limiting
    first, and the line-up with the most texts in all is kept.
    """

    def quota(names: list[str]) -> "pd.Series[int]":
        return shared_quota(humans, *(machines[name] for name in names))

    def n_texts(names: list[str]) -> int:
        return len(names) * int(quota(names).sum())

    line_ups = [sorted(machines)]
    while len(last := line_ups[-1]) > 2:
        smaller = [[name for name in last if name != dropped] for dropped in last]
        both_regimes = [names for names in smaller if len({tuned[name] for name in names}) == 2]
        line_ups.append(max(both_regimes, key=n_texts))
    best = max(line_ups, key=n_texts)
    return best, quota(best)
