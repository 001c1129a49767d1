"""The examples of the docs, run as they are written."""

import re
from pathlib import Path

from tests.claims.test_shipped_run import PLANTED
from tests.support.planted import corpus_rows

DOCS = Path(__file__).parent.parent / "docs"


def copy_examples(project, page, *names):
    text = (DOCS / page).read_text("utf-8")
    examples = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", text, re.DOTALL))
    for name in names:
        (project.path / name).write_text(examples[name], "utf-8")
    return examples


def computed(project):
    return {name for name, stage in project.report["run"]["stages"].items() if stage["computed"]}


def test_the_references_examples(project):
    copy_examples(project, "claims.md", "conftest.py", "test_coin.py")
    project.run().assert_outcomes(passed=1)
    assert [check["decides"] for check in project.claim["checks"]] == [True, True]


def test_a_claim_over_the_shipped_fixtures(project):
    assert (
        len(copy_examples(project, "guide.md", "test_mine.py")["test_mine.py"].splitlines()) <= 10
    )
    corpus_rows(200).to_csv(project.path / "mine.csv")
    project.pytester.makepyfile(planted_plugin=PLANTED)
    project.pytester.syspathinsert()
    args = ("-ppytest_claims.fixtures.plugin", "-pplanted_plugin", "--corpus=mine.csv")
    project.run(*args).assert_outcomes(passed=3)
    project.run(*args, "--claims-falsify").stdout.fnmatch_lines(["*Of 3 results, 0*"])


def test_a_cached_fixture_and_a_property(project):
    copy_examples(project, "guide.md", "test_lengths.py", "test_property.py")
    for expected in ({"n_words"}, set()):
        project.cli("run", ".").assert_outcomes(passed=2)
        assert computed(project) == expected


def test_a_study_in_gpt2_under_plain_pytest(project):
    copy_examples(project, "guide.md", "test_movers.py")
    for own in ("analysis", "fixtures", "claims"):
        (project.pytester.mkpydir(own) / "__init__.py").write_text("MINE = True")
    run = project.pytester.runpytest_subprocess
    run().assert_outcomes(passed=1)
    assert computed(project) == {"gpt2 interventions"}
    assert project.cli("accept", "reports/latest", "baseline").ret == 0
    run("--claims-baseline=baseline").stdout.fnmatch_lines(["*0 changed*"])
    assert not computed(project)


def test_a_probe_of_gpt2s_activations(project):
    copy_examples(project, "activations.md", "conftest.py", "test_plural.py")
    run = project.pytester.runpytest_subprocess
    assert run().ret == 0
    outcomes = [check["outcome"] for check in project.claim["checks"]]
    assert outcomes == ["pass", "pass", "pass", "inconclusive"]
    assert computed(project) == {"gpt2 activations", "found"}
    assert project.claim["data"]["stable_set"]
    result = run("--claims-falsify")
    result.stdout.fnmatch_lines(["*Of 1 results, 0*"])
    assert result.ret == 0


def test_the_examples_of_interventions():
    text, names = (DOCS / "interventions.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert names["values"].shape == (2, 12, 12)
    name_movers = [(9, 6), (9, 9), (10, 0)]
    assert divmod(names["values"].mean(axis=0).argmin(), 12) in name_movers
