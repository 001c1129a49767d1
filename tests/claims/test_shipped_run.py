"""The shipped claims and fixtures through the commands that users type."""

import pytest

from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.plugin import SHIPPED_CLAIMS
from pytest_claims.record import read_report
from tests.support.planted import corpus_rows

SHIPPED = ("-p", "pytest_claims.fixtures.plugin", "--import-mode=importlib", str(SHIPPED_CLAIMS))
NEURONS = (*SHIPPED[:-1], str(SHIPPED_CLAIMS / "neurons"))
SAE = (*SHIPPED[:-1], str(SHIPPED_CLAIMS / "sae"))
PLANTED = """
import pytest
from tests.support.planted import PlantedEncoder

@pytest.fixture(scope="session")
def cls_encoder():
    base = [1, 2, 3]
    return PlantedEncoder({"a-chat": [1, 2, 1100, 1101], "a-base": base, "b-base": base})
"""


def test_a_users_corpus_runs_through_and_then_comes_from_the_cache(project):
    corpus_rows(300).to_csv(project.path / "mine.csv")
    project.pytester.makepyfile(planted_plugin=PLANTED)
    project.pytester.syspathinsert()
    args = (
        *SHIPPED,
        "-pplanted_plugin",
        "--corpus=mine.csv",
        "--claims-cache=cache",
        "-k",
        "not sae and (headline or audit)",
    )
    result = project.run(*args)
    result.stdout.fnmatch_lines(
        [
            "neurons: replication on mine.csv (*)",
            "*differs*neurons.logo (2 differs), in the generators of mine.csv",
        ]
    )
    cold = project.report
    assert (result.ret, cold["run"]["evidence"], cold["run"]["baseline"]) == (0, "mine.csv", None)
    assert any(c["audit"] and c["known"] for c in cold["claims"])
    [chat] = [
        c for c in cold["claims"] if (c["id"], c["subject"]) == ("neurons.stable-set", "a-chat")
    ]
    assert {1, 2, 1100, 1101} <= set(chat["data"]["stable_set"])
    assert "text 1 of" not in str(cold)

    project.run(*args)
    assert project.report["claims"] == cold["claims"]
    assert not any(stage["computed"] for stage in project.report["run"]["stages"].values())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop(columns="model"), "no column 'model'"),
        (lambda rows: rows.query("model == 'human'"), "no machine text"),
        (
            lambda rows: rows.query("model != 'human' or domain == 'd0'"),
            "no human text in the domain 'd1'",
        ),
    ],
)
def test_a_faulty_corpus_gives_one_message(project, spoil, message):
    spoil(corpus_rows(10)).to_csv(project.path / "bad.csv")
    result = project.run(*SHIPPED, "--corpus=bad.csv", "--claims-cache=cache")
    [line] = filter(None, result.errlines)
    assert message in line
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert not (project.path / "cache").exists()


def test_the_command_of_a_claim_that_was_not_asked_for_has_every_option_that_it_needs(project):
    project.run(*NEURONS, "--claims-only=neurons.attacks", "--claims-cache=cache")
    [claim] = project.report["claims"]
    assert claim["command"].endswith("--thorough --claims-attacked=FILE")


def test_a_users_claim_over_the_shipped_fixtures_has_no_shipped_baseline(project):
    project.write("""
        @claim("mine.balanced")
        def test_balanced(corpus, generator):
            "Each generator wrote as many texts as the humans."
            assert len(corpus.by(generator)) == len(corpus.by("human"))
    """)
    assert project.cli("run", "test_claims.py").ret == 0
    assert (len(project.report["claims"]), project.report["run"]["baseline"]) == (6, None)


def test_the_raid_report_recovers_the_authors_neurons():
    claims = read_report(SHIPPED_CLAIMS.parent / "reports/raid-sample").claims
    found = {c.subject: c.data.get("stable_set") for c in claims if c.id == "neurons.stable-set"}
    for generator in ("gpt4", "mistral-chat"):
        assert len(set(found[generator]) & set(published.stable_set(generator))) >= 8


def test_a_claims_own_parameters_replace_only_the_subject_of_that_name(project):
    project.write("""
        @pytest.mark.parametrize("generator_kind", ["any"])
        @pytest.mark.parametrize(argnames="n, family", argvalues=[(1, "gpt2")])
        @claim("mine.subjects")
        def test_subjects(corpus, generator, generator_kind, n, family):
            "Both are in the corpus."
            assert generator in corpus.generators and family in corpus.families
    """)
    project.run("-p", "pytest_claims.fixtures.plugin").assert_outcomes(passed=6)
