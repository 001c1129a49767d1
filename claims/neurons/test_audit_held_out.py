"""The paper's held-out families, with the authors' draws replayed on row numbers."""

from functools import cache

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis.arrays import Ints
from pytest_claims.analysis.neurons import authors_sample, splits
from pytest_claims.analysis.neurons.authors_sample import DOMAINS, LOGO_PER_CLASS, MAIN_PER_CLASS
from pytest_claims.fixtures import cached
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.corpus import RAID_GENERATORS
from pytest_claims.fixtures.neurons.published import FAMILIES, released

# The draws depend only on the sizes of RAID's buckets: its human texts in each domain, and the
# texts that each generator wrote for one of them. They were not counted in RAID's file, so the
# replay is first compared with counts that the authors released.
N_HUMANS = (1766, 1781, 1780, 1779, 943, 1779)
PER_HUMAN = {
    **dict.fromkeys(("chatgpt", "cohere", "cohere-chat", "gpt3", "gpt4"), 2),
    **dict.fromkeys(("gpt2", "llama-chat", "mistral", "mistral-chat", "mpt", "mpt-chat"), 4),
}

# A row's number is its place in its bucket, plus these steps for its domain and its class.
DOMAIN, MACHINE = 10**4, 10**6


@cache
def drawn(per_human: int, per_class: int) -> Ints:
    """The rows of a generator's sample. A human text has the same number in every sample."""
    humans = [domain * DOMAIN + np.arange(n) for domain, n in enumerate(N_HUMANS)]
    machines = [MACHINE + rows[0] + np.arange(per_human * len(rows)) for rows in humans]
    pool = authors_sample.pool(machines, humans)
    return pool[authors_sample.subsample(pool >= MACHINE, per_class)]


def split(family: str) -> tuple[Ints, Ints]:
    """The training rows and the test rows, with this family held out."""
    sides: tuple[list[Ints], list[Ints]] = [], []
    for name, generator in RAID_GENERATORS.items():
        sides[generator.family == family].append(drawn(PER_HUMAN[name], LOGO_PER_CLASS))
    return np.concatenate(sides[0]), np.concatenate(sides[1])


def replay_mismatches() -> int:
    """Against the released sizes of each split, and the first fold's test rows by domain."""
    n_train, n_test = released("logo", "n_train"), released("logo", "n_test")
    pairs = [([*map(len, split(name))], [n_train[name], n_test[name]]) for name in FAMILIES]
    for per_human in set(PER_HUMAN.values()):
        rows = drawn(per_human, MAIN_PER_CLASS)
        labels, domains = rows >= MACHINE, rows % MACHINE // DOMAIN
        first = cached(splits.held_out_by_row, stage="Folds")(labels, domains)[0]
        for row in published.rows("fold_domain_counts", rows_per_source=per_human, fold=0):
            counts = np.bincount(domains[first & (labels == int(row["label"]))])
            pairs.append((counts.tolist(), [int(row[domain]) for domain in DOMAINS]))
    return sum(ours != theirs for ours, theirs in pairs)


def false_positives(family: str, accuracy: str, f1: str) -> float:
    """The share of human test texts taken for a machine's, from two released metrics.

    Half the test texts are human, and F1 = 2 TP / (2 TP + errors).
    """
    errors, score = 1 - released("logo", accuracy)[family], released("logo", f1)[family]
    missed = 0.5 - score * errors / (2 * (1 - score))
    return round(2 * (errors - missed), 6) + 0.0


@pytest.mark.claim("neurons.audit.logo-humans", source="§7, Figure 4, Table 4", audit=True)
def test_logo_humans(expect: Expect) -> None:
    """The accuracies on unseen generator families are measured on a held-out set."""
    expect.given("counts in which the replay is not as released", replay_mismatches(), below=1)
    seen = {}
    for family in FAMILIES:
        train, test = split(family)
        seen[family] = np.isin(test[test < MACHINE], train)
    share = np.concatenate(list(seen.values())).mean()
    name = "human test texts that are also in the training set, in the authors' draws"
    expect.effect(name, share, below=0.01, unit="%")
    expect.note(
        "The paper says that the held-out family is unseen, which is true of its machine texts. "
        "It does not say that the human half of the test set is in the training set too. In the "
        "released code, generators with equally many texts in RAID draw the same human ones."
    )
    expect.note(
        "The full probe's accuracy is the denominator of the 86–94%, so new human texts could move "
        "that figure either way. neurons.logo-shared-humans measures how far."
    )
    expect.table(
        "Replayed draws, and the false positives that the released accuracy and F1 imply",
        (
            {
                "Family": family,
                "Human test rows": len(rows),
                "Also trained on [%]": rows.mean(),
                "Full probe's false positives [%]": false_positives(
                    family, "full_accuracy", "full_f1"
                ),
                "Sparse probe's [%]": false_positives(
                    family, "selected_accuracy_mean", "selected_f1_mean"
                ),
            }
            for family, rows in seen.items()
        ),
    )
