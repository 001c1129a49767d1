"""Every claim of the neurons study through pytest, on planted truth and on null data."""

import numpy as np
import pandas as pd
import pytest

from tests.claims.test_shipped_run import NEURONS
from tests.support.planted import corpus_rows

PLUGIN = """
import pytest
from pytest_claims.analysis.neurons import grid, splits
from tests.support.planted import PlantedEncoder

BASE, CHAT, SHARED = [1, 2, 3], [150, 220, 221, 222, 223], [230]

@pytest.fixture(scope="session")
def cls_encoder():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splits, "N_RESAMPLES", 19)
        patch.setattr(grid, "N_DRAWS", 4)
        neurons = {"cohere": BASE + SHARED, "b-base": BASE + SHARED, "cohere-chat": CHAT + SHARED}
        yield PlantedEncoder(neurons, width=20)

@pytest.fixture(scope="session")
def second_encoder():
    return PlantedEncoder(dict.fromkeys(["cohere", "b-base", "cohere-chat"], BASE), width=5)
"""


@pytest.fixture
def verdicts(project):
    def run(shuffled, *args):
        rows = corpus_rows(200).replace({"a-chat": "cohere-chat", "a-base": "cohere"}, regex=True)
        attacked = pd.concat([rows.assign(attack=name) for name in ("mild", "fatal")])
        attacked["generation"] = (
            attacked["attack"].map({"mild": "", "fatal": "x "}) + attacked["generation"] + "!"
        )
        if shuffled:
            for table in (rows, attacked):
                table["generation"] = np.random.default_rng(0).permutation(table["generation"])
        rows.to_csv(project.path / "mine.csv")
        attacked.to_csv(project.path / "attacked.csv")
        project.pytester.makepyfile(planted_plugin=PLUGIN)
        project.pytester.syspathinsert()
        options = ("-pplanted_plugin", "--corpus=mine.csv", "--claims-cache=cache")
        project.run(*NEURONS, *options, "-k", "not audit", *args)
        claims = project.report["claims"]
        return {(c["id"].removeprefix("neurons."), c["subject"]): c["verdict"] for c in claims}

    return run


def test_planted_truth_is_found_and_then_comes_from_the_cache(verdicts, project):
    found = verdicts(False, "--thorough", "--claims-attacked=attacked.csv")
    assert "error" not in found.values()
    assert {name for (name, _), v in found.items() if v == "not-run"} == {
        *("released-neurons", "stable-size", "worked-example", "parsimony", "ablation", "domains"),
        *("gap-by-regime", "cav-by-regime"),  # which set the only tuned generator aside
    }
    for name in (
        *("accuracy", "selection-overlap", "restricted-probe", "cav", "matched-control"),
        *("stable-set-random", "peak-layer", "fresh-controls", "flip-ratio-protocols"),
        *("forward-pass", "second-encoder"),
    ):
        assert found[name, "cohere-chat"] in ("pass", "differs"), name
    assert found["layer-12", None] == found["overlap-blocks", None] == "inconclusive"
    undecided = [c for c in project.report["claims"] if c["verdict"] == "inconclusive"]
    assert [c["id"] for c in undecided if not c["settle"]] == []
    assert (found["attacks", "mild"], found["attacks", "fatal"]) == ("pass", "fail")
    # The few planted neurons are all the signal there is.
    assert found["ablation", "cohere"] == found["k-sweep", "cohere"] == "fail"

    assert verdicts(False, "--thorough", "--claims-attacked=attacked.csv") == found
    assert not any(stage["computed"] for stage in project.report["run"]["stages"].values())


def test_on_shuffled_labels_a_verdict_needs_a_probe_that_beats_chance_by_luck(verdicts):
    found = verdicts(True, "--thorough", "--claims-attacked=attacked.csv")
    lucky = {
        subject for (name, subject), v in found.items() if (name, v) == ("accuracy", "differs")
    }
    assert len(lucky) <= 1  # each has a chance of 5%; benchmarks/null_rates.py measures the rates
    others = {(name, v) for (name, subject), v in found.items() if subject not in lucky}
    # Accuracy has no precondition, and chance excludes its printed size.
    assert {v for name, v in others if name != "accuracy"} == {"inconclusive", "not-run"}


def test_costly_claims_say_how_to_run_them(project):
    project.run(*NEURONS, "-m", "thorough and not headline")
    claims = project.report["claims"]
    assert {(c["verdict"], c["asked"], c["reason"]) for c in claims} == {
        ("not-run", False, "run it with --thorough"),
        ("not-run", False, "run it with --thorough and --claims-attacked=FILE"),
    }


def test_one_generator_without_domains_or_attacked_humans_is_no_error(project):
    rows = corpus_rows(120).query("model in ('human', 'b-base')")[["generation", "model"]]
    machines = rows[rows["model"] != "human"]
    attacked = machines.assign(attack="mild", generation=machines["generation"] + "!")
    pd.concat([rows, attacked]).to_csv(project.path / "mine.csv")
    project.pytester.makepyfile(planted_plugin=PLUGIN)
    project.pytester.syspathinsert()
    files = ("--corpus=mine.csv", "--claims-attacked=mine.csv", "--claims-cache=cache")
    project.run(*NEURONS, "-pplanted_plugin", *files, "--thorough", "-k", "not audit")
    reasons = {c["id"]: (c["verdict"], c["reason"]) for c in project.report["claims"]}
    assert not [found for found in reasons.values() if found[0] == "error"]
    assert reasons["neurons.attacks"][1].startswith("only 0 attacked machine texts")
    assert reasons["neurons.domains"][0] == reasons["neurons.core"][0] == "not-run"
