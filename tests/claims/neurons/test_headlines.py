"""The headline claims and their rivals, on planted truth, null data and the authors' numbers."""

import zlib
from types import SimpleNamespace as Stub
from unittest.mock import Mock

import numpy as np
import pytest

from pytest_claims import Expect, NotRun
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.analysis.neurons.metrics import Accuracy
from pytest_claims.analysis.neurons.patching import Patching
from pytest_claims.claims.neurons import test_headline as headline
from pytest_claims.claims.neurons import test_layers
from pytest_claims.claims.neurons import test_rivals as rivals
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.checks import ProtocolReport
from pytest_claims.fixtures.neurons.corpus import RAID_GENERATORS, Generator, twins_among
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.probe_experiment import ProbeExperiment
from tests.support.planted import GENERATORS, THREE_PAIRS, PlantedEncoder, as_corpus, corpus_rows

EARLY, MIDDLE, LAST = [3, 150, 420], [530, 610, 777], [1101, 1150, 1199]


def judged(claim, *args, own=False):
    expect = Expect(own_data=own)
    protocols = (
        [ProtocolReport.all(args[0], None, expect)] if claim.__module__ == headline.__name__ else []
    )
    claim(*args, *protocols, expect)
    return expect.judgement()


def verdict(claim, *args, own=False):
    return judged(claim, *args, own=own).verdict


def four_effects(experiments, generator="a-chat", family="b"):
    """Whether each headline's effects are shown, whatever their size."""
    found = [
        judged(headline.test_stable_set, experiments, generator),
        judged(headline.test_flip_ratio, experiments, generator),
        judged(headline.test_layer_12, experiments),
        judged(headline.test_logo, experiments, family),
    ]
    return [all(c.outcome == "pass" for c in f.checks if c.kind != "figure") for f in found]


@pytest.fixture
def experiments_on(tmp_path):
    return lambda rows, encoder: Experiments(as_corpus(rows, tmp_path), encoder)


def layered(experiments_on, tuned, base):
    """Generators with so many of their six planted neurons in the last layer."""
    counts = {f"{f}-chat": n for f, n in zip("abcd", tuned, strict=False)}
    counts |= {f"{f}-base": n for f, n in zip("abcd", base, strict=False)}
    last = [1101, 1120, 1150, 1160, 1180, 1199]
    neurons = {name: (EARLY + MIDDLE)[: 6 - n] + last[:n] for name, n in counts.items()}
    generators = {name: (name[0], name.endswith("chat")) for name in counts}
    return experiments_on(corpus_rows(300, generators=generators), PlantedEncoder(neurons))


def test_planted_neurons_are_found(experiments_on):
    experiments = layered(experiments_on, tuned=[2, 2, 3], base=[0, 0, 1])
    assert experiments.detection("c-chat").stable_set == [*EARLY, 1101, 1120, 1150]
    assert experiments.layer_contrast().stable_share["c-chat"] == 0.5
    assert four_effects(experiments) == [True] * 4
    assert verdict(headline.test_layer_12, experiments) == "pass"
    assert verdict(rivals.test_layer_12_random, experiments) == "pass"
    assert verdict(rivals.test_stable_set_random, experiments, "a-chat") == "pass"
    assert verdict(rivals.test_logo_random, experiments, "b") == "pass"


@pytest.mark.parametrize(
    ("tuned", "base", "expected"),
    [
        ([5, 5, 4], [0, 0, 1], "differs"),
        ([0, 0, 1], [3, 3, 4], "fail"),
        ([3, 0, 2], [1, 2, 0], "inconclusive"),  # the generators differ, and the regimes do not
        ([2], [0], "inconclusive"),  # so would any two generators
        ([2, 2], [0, 0, 0, 1], "inconclusive"),
    ],
)
def test_tuned_against_base_is_judged_across_generators(experiments_on, tuned, base, expected):
    found = judged(headline.test_layer_12, layered(experiments_on, tuned, base))
    assert found.verdict == expected
    assert ("generators" in found.settle) == (expected == "inconclusive")


@pytest.mark.parametrize(("tuned", "expected"), [(6, "pass"), (1, "inconclusive")])
def test_twins_are_judged_by_the_shares_of_their_stable_sets(experiments_on, tuned, expected):
    assert (
        verdict(test_layers.test_twins, layered(experiments_on, [tuned], [0]), "a-chat") == expected
    )


def test_a_small_generator_caps_no_other_and_is_not_left_out(experiments_on):
    rows = corpus_rows(200, generators=THREE_PAIRS).query("model != 'c-chat' or source_id < 100")
    runs = experiments_on(rows, PlantedEncoder()).by_regime()
    assert {name: len(run.rows) for name, run in runs.items()} == {
        name: 200 if name == "c-chat" else 400 for name in THREE_PAIRS
    }


def test_a_signal_in_every_neuron_is_not_credited_to_the_selection(experiments_on):
    encoder = PlantedEncoder({name: list(range(120)) for name in GENERATORS}, width=10, shift=0.3)
    experiments = experiments_on(corpus_rows(300), encoder)
    assert experiments.detection("a-chat").accuracy.sparse.low > 0.75
    assert verdict(rivals.test_stable_set_random, experiments, "a-chat") != "pass"
    assert verdict(rivals.test_logo_random, experiments, "b") != "pass"


@pytest.mark.parametrize(("spelt_out", "expected"), [(True, "fail"), (False, "pass")])
def test_character_ngrams_win_if_the_text_gives_its_author_away(
    experiments_on, spelt_out, expected
):
    rows = corpus_rows(200)
    said = rows["model"].where(rows["model"] == "human", "robot") if spelt_out else ""
    rows["generation"] = said + rows["generation"].map(lambda t: f" {zlib.crc32(t.encode())}")
    authors = dict(zip(rows["generation"].str.strip(), rows["model"], strict=True))

    class Knowing(PlantedEncoder):
        def encode(self, text):
            return super().encode(f"{authors[text.strip()]} {text}")

    experiments = experiments_on(rows, Knowing({name: [1, 2, 3] for name in GENERATORS}, width=5))
    assert verdict(rivals.test_stable_set_ngrams, experiments, "a-chat") == expected
    assert verdict(rivals.test_logo_ngrams, experiments, "b") == expected


def test_the_opposite_of_each_claim_does_not_pass(experiments_on):
    spread_out = list(range(0, 1100, 9))
    neurons = {"a-chat": spread_out, "a-base": LAST + MIDDLE, "b-base": [1120, 1130, 1140, 1160]}
    experiments = experiments_on(corpus_rows(400), PlantedEncoder(neurons))
    assert verdict(headline.test_stable_set, experiments, "a-chat") == "fail"
    assert verdict(headline.test_logo, experiments, "b") == "inconclusive"


@pytest.mark.parametrize(
    ("n_human", "n_machine"), [(100, 100), (300, 300), (1000, 1000), (150, 300)]
)
def test_shuffled_labels_pass_no_more_than_chance(experiments_on, n_human, n_machine):
    """A quick sample. benchmarks/null_rates.py measures the rates on real activations."""
    encoder = PlantedEncoder({name: [3, 50, 115] for name in GENERATORS}, width=10)
    shown = []
    for trial in range(3):
        rows = corpus_rows(n_human, n_machine, tag=trial)
        rows["generation"] = np.random.default_rng(trial).permutation(rows["generation"])
        shown += four_effects(experiments_on(rows, encoder))
    assert sum(shown) <= 1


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
    with pytest.raises(NotRun, match="100 texts each"):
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


def test_the_authors_numbers_pass_the_figure_checks():
    def exact(value):
        return Estimate(value, value, value)

    def run(name):
        patching = Patching(0, 0, exact(published.flip_ratios("forward")[name].value), sure, [])
        found = Stub(n_texts=7500, n_neurons=9216, stable_set=published.stable_set(name))
        found.patching, found.accuracy = patching, Accuracy(sure, sure, sure, sure, 1)
        own = Mock(ProbeExperiment, detection=found, layout=published.LAYOUT, rows=range(7500))
        own.in_last_layer = published.LAYOUT.in_last(found.stable_set)
        own.measure = lambda analyse, **_: [[], []] if analyse.__name__ == "stable_sets" else found
        return own

    sure = Estimate(0.9, 0.8, 1)
    runs = {name: run(name) for name in published.GENERATORS}
    for name, own in runs.items():
        stub = Stub(run=lambda _, r=own: r, detection=lambda _, r=own: r.detection, is_bert=True)
        assert verdict(headline.test_stable_set, stub, name, own=True) == "pass"
        assert verdict(headline.test_flip_ratio, stub, name, own=True) == "pass"
    for name, (sparse, full) in published.logo_accuracies().items():
        accuracy = Accuracy(sure, sure, exact(sparse / full), sure, 1)
        stub = Stub(transfer=lambda _, a=accuracy: a)
        assert verdict(headline.test_logo, stub, name, own=True) == "pass"

    six = Experiments(Mock(generators=RAID_GENERATORS), None)
    six.by_regime = lambda: runs
    checks = judged(headline.test_layer_12, six, own=True).checks
    assert [c.outcome for c in checks if c.kind == "figure"] == ["consistent"] * 2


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
