"""Our metrics on the author's recorded activations of the real SAEs, against the printed values."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from pytest_claims.analysis.sae import clusters, selectivity, similarity, sparsity, specialists
from pytest_claims.analysis.sae.pooled import Pooled
from pytest_claims.fixtures.sae.autoencoder import Autoencoder, FeaturePooling
from pytest_claims.fixtures.sae.published import GPT2_LAYERS, THRESHOLD

FOLDER = Path(os.environ.get("CLAIMS_SAE_REFERENCE", ""))

pytestmark = pytest.mark.skipif(
    "CLAIMS_SAE_REFERENCE" not in os.environ,
    reason="set CLAIMS_SAE_REFERENCE to the folder with baseline_texts.csv and recorded/",
)


def recorded(name):
    return pd.read_csv(FOLDER / "recorded" / f"{name}.csv")


def assert_known(data, layer, ours):
    """`ours` maps a group and a quantity to our value."""
    known = recorded("known_answers").set_index(["data", "layer", "group", "quantity"]).sort_index()
    for key, value in ours.items():
        row = known.loc[(data, layer, *key)]
        assert abs(value - row["printed"]) <= row["tolerance"], key


def baseline(layer):
    features = sparse.load_npz(FOLDER / f"recorded/baseline_layer{layer}.npz").toarray()
    categories = pd.read_csv(FOLDER / "baseline_texts.csv").groupby("category").indices
    topics = {name: rows[:, None] for name, rows in categories.items()}
    return Pooled(features, topics, {name: ["only"] for name in topics}, THRESHOLD, np.ones(70))


@pytest.mark.parametrize("layer", GPT2_LAYERS)
def test_specialists_peaks_gini_and_concentration(layer):
    pooled, ours = baseline(layer), {}
    for group in pooled.groups:
        best = selectivity.best_of_peaks(pooled, group)
        gini, concentration = sparsity.gini_and_concentration(pooled.features[group.rows])
        found = {
            "specialist_feature": best.feature,
            "specialist_score": best.score,
            "peak_feature": specialists.highest_peaks(pooled.features, group.rows)[0],
            "top5_share_percent": 100 * concentration,
            "gini_top5": gini,
        }
        ours |= {(group.topic, quantity): value for quantity, value in found.items()}
    assert len(ours) == 35
    assert_known("baseline", layer, ours)


def test_scoring_every_feature_finds_a_better_specialist_in_9_cases_of_28():
    better = 0
    for pooled in map(baseline, GPT2_LAYERS):
        tops = selectivity.top_five(pooled)
        for group in pooled.groups:
            ours = selectivity.assess(pooled, group, tops[group.name][0]).score
            better += np.sign(ours - selectivity.best_of_peaks(pooled, group).score)
    assert better == 9


def test_pooling_the_recorded_tokens_gives_the_recorded_texts():
    class Recorded(torch.nn.Module):
        cfg = type("Config", (), {"d_in": 7, "d_sae": 7})
        W_dec = torch.eye(7)
        encode = decode = staticmethod(lambda tokens: tokens)

    tokens = recorded("token_activations_layer11")
    columns = [name for name in tokens if name.startswith("f")]
    texts = [own[columns].to_numpy(np.float32, copy=True) for _, own in tokens.groupby("row")]
    ours = Autoencoder(Recorded(), centred=False).pool(texts, FeaturePooling()).pooled
    theirs = baseline(11).features[:, [int(name[1:]) for name in columns]]
    np.testing.assert_allclose(ours, theirs, atol=0.007)


def test_group_cosines():
    table = recorded("group_cosine_layer11")
    found = similarity.summarise(table.iloc[:, 2:].to_numpy()[None], table["topic"], table["form"])
    ours = {
        "within_topic_mean": found.within,
        "cross_topic_mean": found.across,
        "same_form_mean": found.same_form,
        "student_t": found.student_t,
    }
    assert_known("group_cosine", 11, {("all", name): value for name, value in ours.items()})
    assert found.gap.p_greater < 0.0001


def test_population_overlap():
    groups = recorded("group_cosine_layer11")
    place = {pair: i for i, pair in enumerate(zip(groups["topic"], groups["form"], strict=True))}
    table = np.zeros((20, 20))
    for row in recorded("top20_overlap_layer11").itertuples():
        lists = np.array([range(20), range(20 - row.shared, 40 - row.shared)])
        i, j = sorted(place[row.topic, form] for form in (row.form_a, row.form_b))
        table[i, j] = specialists.jaccard(lists, lists)[0, 1]
    found = similarity.summarise(table[None], groups["topic"], groups["form"])
    ours = {(topic, "mean_jaccard_percent"): 100 * value for topic, value in found.by_topic.items()}
    assert_known("top20_overlap", 11, ours)
    assert similarity.shared_share(found, groups["topic"]) == pytest.approx(0.289, abs=5e-4)


def test_the_crossed_test():
    table = recorded("math18_text_cosine_layer11")
    sets = table.reset_index().pivot(index="concept", columns="form", values="index").to_numpy()
    concept, form, neither, _ = clusters.crossed_sets(table.iloc[:, 3:].to_numpy(), sets).mean(0)
    ours = {("all", "same_concept_mean"): concept, ("all", "same_form_mean"): form}
    assert_known("math18_text_cosine", 11, ours)
    assert neither == pytest.approx(0.290, abs=5e-4)
