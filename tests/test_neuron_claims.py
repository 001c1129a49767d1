"""The shipped claims, on planted truth, on null data and on the authors' own numbers."""

from types import SimpleNamespace as Stub

import numpy as np
import pytest

from pytest_claims import Expect, NotRun
from pytest_claims.analysis import splits
from pytest_claims.analysis.detection import Accuracy, Detection, Patching
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.analysis.layers import last_layer_share
from pytest_claims.claims.neurons import test_headline as headline
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.corpus import RAID_GENERATORS
from pytest_claims.fixtures.neurons.experiments import Experiments, LayerContrast
from pytest_claims.verdicts import judge
from tests.planted import GENERATORS, PlantedEncoder, as_corpus, corpus_rows

EARLY, MIDDLE, LAST = [3, 150, 420], [530, 610, 777], [1101, 1150, 1199]


def verdict(claim, *args, own=False):
    expect = Expect(figures_decide=own)
    claim(*args, expect)
    return judge(expect.checks)[0]


def four_verdicts(experiments, generator="a-chat", family="b"):
    return [
        verdict(headline.test_stable_set, experiments, generator),
        verdict(headline.test_flip_ratio, experiments, generator),
        verdict(headline.test_layer_12, experiments),
        verdict(headline.test_logo, experiments, family),
    ]


@pytest.fixture
def experiments_on(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(splits, "N_RESAMPLES", 19)
    return lambda rows, encoder: Experiments(as_corpus(rows, tmp_path), encoder, cache)


def test_planted_neurons_are_found(experiments_on):
    neurons = {"a-chat": EARLY + LAST, "a-base": EARLY + MIDDLE, "b-base": EARLY + MIDDLE}
    experiments = experiments_on(corpus_rows(400, 500), PlantedEncoder(neurons))
    assert experiments.detection("a-chat").stable_set == EARLY + LAST
    assert experiments.layer_contrast().stable_share == {"a-base": 0, "a-chat": 0.5, "b-base": 0}
    assert four_verdicts(experiments) == ["pass"] * 4


def test_the_opposite_of_each_claim_does_not_pass(experiments_on):
    spread_out = list(range(0, 1100, 9))
    neurons = {"a-chat": spread_out, "a-base": LAST + MIDDLE, "b-base": [1120, 1130, 1140, 1160]}
    experiments = experiments_on(corpus_rows(400), PlantedEncoder(neurons))
    assert verdict(headline.test_stable_set, experiments, "a-chat") == "fail"
    assert verdict(headline.test_layer_12, experiments) == "fail"
    assert verdict(headline.test_logo, experiments, "b") == "inconclusive"


@pytest.mark.parametrize(
    ("n_human", "n_machine"), [(100, 100), (300, 300), (1000, 1000), (150, 300)]
)
def test_shuffled_labels_pass_no_more_than_chance(experiments_on, n_human, n_machine):
    """A quick sample. benchmarks/null_rates.py measures the rates on real activations."""
    encoder = PlantedEncoder({name: [3, 50, 115] for name in GENERATORS}, width=10)
    verdicts = []
    for trial in range(3):
        rows = corpus_rows(n_human, n_machine, tag=trial)
        rows["generation"] = np.random.default_rng(trial).permutation(rows["generation"])
        verdicts += four_verdicts(experiments_on(rows, encoder))
    assert verdicts.count("pass") <= 1


def test_near_copies_of_a_source_do_not_leak(experiments_on):
    class BySource(PlantedEncoder):
        def encode(self, text):
            return super().encode(text.rpartition(" ")[0])

    rows = corpus_rows(200).query("model in ('human', 'a-chat')")
    rows["source_id"] = rows["model"] + (rows["source_id"] // 5).astype(str)
    rows["generation"] = rows["source_id"] + " " + rows.index.astype(str)
    assert experiments_on(rows, BySource()).detection("a-chat").accuracy.full.value < 0.65


def test_too_few_texts_are_not_run_and_not_encoded(experiments_on):
    encoder = PlantedEncoder()
    experiments = experiments_on(corpus_rows(200, 99), encoder)
    with pytest.raises(NotRun, match="only 99 texts of a-chat"):
        experiments.detection("a-chat")
    with pytest.raises(NotRun, match="only 99 texts"):
        experiments.layer_contrast()
    with pytest.raises(NotRun, match="only 3 distinct source_id"):
        experiments_on(corpus_rows(150).assign(source_id=lambda t: t.index % 3), encoder).detection(
            "a-chat"
        )
    assert not encoder.seen


def test_unknown_families_and_regimes_are_not_guessed(experiments_on):
    experiments = experiments_on(
        corpus_rows(100).drop(columns=["family", "tuned"]), PlantedEncoder()
    )
    with pytest.raises(NotRun, match="`family` column"):
        experiments.transfer("unknown")
    with pytest.raises(NotRun, match="`tuned` column"):
        experiments.layer_contrast()


@pytest.mark.parametrize("known_subject", [True, False])
def test_the_authors_numbers_pass_the_figure_checks(known_subject):
    def exact(value):
        return Estimate(value, value, value)

    sure = exact(0.9)
    for name, released in published.GENERATORS.items():
        rates = released.selected_flip_rate, released.random_flip_rate
        patching = Patching(*rates, exact(rates[0] / rates[1]), sure)
        found = Detection(
            7500, 9216, released.stable_set, Accuracy(sure, sure, sure, sure, 1), patching
        )
        stub = Stub(detection=lambda _, found=found: found, stable_sets=lambda *_: [[], []])
        stub.shuffled_detection = stub.detection
        for claim in (headline.test_stable_set, headline.test_flip_ratio):
            assert verdict(claim, stub, name if known_subject else "other", own=True) == "pass"

    for name, released in published.FAMILIES.items():
        ratio = exact(released.sparse_accuracy / released.full_accuracy)
        stub = Stub(transfer=lambda _, ratio=ratio: Accuracy(sure, sure, ratio, sure, 1))
        assert (
            verdict(headline.test_logo, stub, name if known_subject else "other", own=True)
            == "pass"
        )

    shares = {n: last_layer_share(g.stable_set, 9216) for n, g in published.GENERATORS.items()}
    tuned, base = (
        [n for n in shares if RAID_GENERATORS[n].tuned is side] for side in (True, False)
    )
    contrast = LayerContrast(tuned, base, 7500, {"all": sure}, shares, sure, {})
    assert (
        verdict(headline.test_layer_12, Stub(layer_contrast=lambda: contrast), own=True) == "pass"
    )
