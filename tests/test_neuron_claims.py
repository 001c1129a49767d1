"""The headline claims, on planted truth, on null data and on the authors' own numbers."""

from types import SimpleNamespace as Stub
from unittest.mock import Mock

import numpy as np
import pytest

from pytest_claims import Expect, NotRun
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.analysis.neurons import splits
from pytest_claims.analysis.neurons.metrics import Accuracy
from pytest_claims.analysis.neurons.patching import Patching
from pytest_claims.claims.neurons import test_headline as headline
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.corpus import RAID_GENERATORS, Generator, twins_among
from pytest_claims.fixtures.neurons.experiments import Experiments, LayerContrast
from pytest_claims.fixtures.neurons.judging import Side
from pytest_claims.fixtures.neurons.runs import Run
from pytest_claims.verdicts import judge
from tests.planted import GENERATORS, PlantedEncoder, as_corpus, corpus_rows

EARLY, MIDDLE, LAST = [3, 150, 420], [530, 610, 777], [1101, 1150, 1199]


def verdict(claim, *args, own=False):
    expect = Expect(figures_decide=own)
    claim(*args, Side.all(args[0], None, expect), expect)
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

    def run(name):
        patching = Patching(0, 0, exact(published.flip_ratios("forward")[name].value), sure, [])
        found = Stub(n_texts=7500, n_neurons=9216, stable_set=published.stable_set(name))
        found.patching, found.accuracy = patching, Accuracy(sure, sure, sure, sure, 1)
        own = Mock(Run, detection=found, layout=published.LAYOUT, rows=range(7500))
        own.stable_sets.return_value, own.shuffled_detection.return_value = [[], []], found
        return own

    def passes(claim, stub, *subject):
        subject = subject if known_subject else ["other"] * len(subject)
        return verdict(claim, stub, *subject, own=True) == "pass"

    sure = exact(0.9)
    runs = {name: run(name) for name in published.GENERATORS}
    for name, own in runs.items():
        stub = Stub(run=lambda _, r=own: r, detection=lambda _, r=own: r.detection, is_bert=True)
        assert passes(headline.test_stable_set, stub, name)
        assert passes(headline.test_flip_ratio, stub, name)
    for name, (sparse, full) in published.logo_accuracies().items():
        accuracy = Accuracy(sure, sure, exact(sparse / full), sure, 1)
        assert passes(headline.test_logo, Stub(transfer=lambda _, a=accuracy: a), name)
    stub = Stub(line_up=lambda: runs, regimes=lambda _: (published.TUNED, published.BASE))
    stub.layer_contrast = lambda: LayerContrast(
        [], [], 7500, {}, dict.fromkeys(runs, 0.1), sure, {}
    )
    assert passes(headline.test_layer_12, stub)


def test_twins_are_told_by_name_or_by_being_alone_in_their_family():
    assert twins_among(RAID_GENERATORS) == {
        "cohere-chat": "cohere",
        "mistral-chat": "mistral",
        "mpt-chat": "mpt",
    }
    assert not twins_among({name: RAID_GENERATORS[name] for name in ("gpt2", "gpt4")})
    mine = {"raw": Generator("a", False), "helpful": Generator("a", True)}
    mine |= {"b": Generator("b", None), "b-chat": Generator("b", True)}
    assert twins_among(mine) == {"helpful": "raw"}
