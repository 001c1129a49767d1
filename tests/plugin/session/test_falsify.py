import json

import numpy as np
import pandas as pd
import pytest

from pytest_claims import Null
from pytest_claims.fixtures.neurons import nulls
from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs
from tests.support.planted import as_corpus, corpus_rows

CLAIMS = """
    import numpy as np
    from pytest_claims.analysis.intervals import proportion

    TRUTH = np.arange(200) % 2

    @pytest.fixture(scope="session")
    def right(null):
        return null.shuffle(TRUTH) == TRUTH

    @pytest.mark.parametrize("n", [100, 200])
    @claim("s.sound")
    def test_sound(right, n, expect):
        "It is mostly right."
        expect.effect("e", proportion(right[:n]), above=0.8)

    @claim("s.vacuous")
    def test_vacuous(right, expect):
        "It is sometimes right."
        expect.effect("e", proportion(right), above=0.1)

    @claim("s.lucky", null="groups")
    def test_lucky(null):
        "It holds on one shuffle."
        assert (null.kind, null.draw) in [(None, 0), ("groups", 0)]

    @claim("s.exempt", no_null="it uses no label")
    def test_exempt(right):
        "There are 200."
        assert len(right) == 200

    @claim("s.untouched")
    def test_untouched():
        "It holds."
        assert True

    @claim("s.sums", audit=True)
    def test_sums():
        "It adds up."
        assert True
"""


@pytest.mark.usefixtures("xdist")
@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_claim_that_keeps_passing_on_shuffles_is_exposed(project, workers):
    project.write(CLAIMS)
    project.run().assert_outcomes(passed=7)
    usual = project.report
    result = project.run("--claims-falsify", workers)
    result.stdout.fnmatch_lines(
        [
            "Exposed: s.vacuous (3 of 3 shuffles).",
            "*luck*s.lucky (1 of 5 shuffles).",
            "Not tried, s.exempt: *it uses no label",
            "Not tried, s.untouched: *",
        ]
    )
    assert (result.ret, project.report) == (1, usual)
    report = json.loads((project.path / "reports/falsify/report.json").read_text())
    sound = {c["subject"]: c["shuffles"] for c in report["claims"] if c["id"] == "s.sound"}
    assert sound == {"100": ["fail"], "200": ["fail"]}
    assert not any(claim["audit"] for claim in report["claims"])


def test_sound_claims_leave_the_status_0_and_make_no_baseline(project):
    project.write(CLAIMS)
    result = project.run("--claims-falsify", "--claims-only=s.sound")
    result.assert_outcomes(passed=2)
    assert result.ret == 0
    project.cli("accept", "reports/falsify", "base").stderr.fnmatch_lines(["*shuffled evidence*"])


def test_shuffles_keep_to_their_groups_and_differ_between_columns():
    values, groups = pd.Series(range(100), index=range(100, 0, -1)), np.arange(100) % 4
    assert Null().shuffle(values) is values
    shuffled = Null("labels").shuffle(values, within=groups)
    assert (shuffled % 4 == groups).all()
    assert list(values) == sorted(shuffled) != list(shuffled)
    assert Null("labels").shuffle(list(range(9))) != [
        x - 1 for x in Null("labels").shuffle(list(range(1, 10)))
    ]


@pytest.mark.parametrize("shared_sources", [True, False])
def test_the_corpus_nulls_break_one_link_each(tmp_path, shared_sources):
    rows = corpus_rows(200)
    corpus = as_corpus(rows if shared_sources else rows.drop(columns="source_id"), tmp_path)

    def kept(kind):
        texts = nulls.shuffled(corpus, kind, np.random.default_rng(0)).texts
        words = texts["text"].str.split()
        links = [
            (words.str[0] == "human") == (texts["model"] == "human"),
            words.str[0] == texts["model"],
        ]
        return [
            bool(link.all()) for link in (*links, words.str[2].astype(int) % 2 == texts["domain"])
        ]

    assert kept("labels") == [False, False, True]
    assert kept("generators") == [True, False, True]
    assert kept("domains") == [True, True, False]


def test_the_pairs_nulls():
    pairs, rng = read_pairs(BUNDLED_PAIRS), np.random.default_rng(0)
    forms, labels = (pairs.shuffled(kind, rng).topics["python"] for kind in ("forms", "labels"))
    real = pairs.topics["python"]
    assert (np.sort(forms) == np.sort(real)).all()
    assert (forms != real).any()
    assert np.isin(labels, real).mean() < 0.5
