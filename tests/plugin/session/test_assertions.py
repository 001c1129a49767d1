"""A verdict follows the assertions that ran, in subtests and retries too."""

import sys

import pytest

from pytest_claims.record import RecordError

HELPERS = """
    import functools

    def check(x, floor=0.5):
        assert x > floor

    def assert_each(values):
        for x in values:
            assert x > 0.5

    def assert_nothing():
        pass

    def load(is_there=True):
        assert is_there
        return []

    @functools.cache
    def prepare():
        assert True
"""
IMPORTS = "import numpy as np, pandas as pd\nfrom helpers import *\nat = lambda x: pd.Index([x])"


@pytest.fixture
def project(project):
    project.write(HELPERS, "helpers")
    project.pytester.syspathinsert()
    return project


def names(project):
    return [(check["name"], check["outcome"]) for check in project.claim["checks"]]


@pytest.mark.parametrize("mode", ["--assert=rewrite", "--assert=plain"])
@pytest.mark.parametrize(
    "body",
    [
        "for x in []:\n    assert x",
        "for x in []: assert x",
        "if len(''): assert True",
        "for x in 'ab':\n    if not x: assert x",
        "return\nassert True",
        "def never():\n    assert True",
        "try:\n    assert 0\nexcept AssertionError:\n    pass",
        "assert_each([])",
        "for x in load():\n    assert x",
        "prepare()",
        "try:\n    assert all(x for x in [0])\nexcept AssertionError:\n    pass",
        "assert_nothing()",
        "pytest.raises(ValueError)",
    ],
)
def test_an_assertion_that_does_not_run_or_only_guards_evidence_is_no_pass(project, body, mode):
    project.one_claim(body, IMPORTS)
    assert project.run(mode).ret == 1
    assert "checks nothing" in project.claim["reason"]


@pytest.mark.parametrize("mode", ["--assert=rewrite", "--assert=plain"])
@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("assert (\n    {x} > 0.5  # why\n), 'low'", "assert {x} > 0.5"),
        ("x = {x}; assert x > 0.5", "assert x > 0.5"),
        ("if {x} < 0.5:\n    pytest.fail('low')", "assert not {x} < 0.5"),
        (
            "pd.testing.assert_index_equal(at({x}), at(0.9))",
            "pd.testing.assert_index_equal(at({x}), at(0.9))",
        ),
        ("check({x})", "check({x}): assert x > floor"),
        ("[check(x) for x in [{x}]]", "check(x): assert x > floor"),
        ("assert_each([{x}])", "assert_each([{x}]): assert x > 0.5"),
        ("np.testing.assert_allclose({x}, 0.9)", "np.testing.assert_allclose({x}, 0.9)"),
        (
            "with pytest.raises(ZeroDivisionError):\n    1 / ({x} - 0.9)",
            "pytest.raises(ZeroDivisionError)",
        ),
    ],
)
def test_an_assertion_has_one_name_whether_it_holds_or_fails(project, body, name, mode):
    for x, verdict in ((0.9, "pass"), (0.1, "fail")):
        project.one_claim(body.format(x=x), IMPORTS)
        project.run(mode)
        assert project.claim["verdict"] == verdict
        assert (name.format(x=x), verdict) == names(project)[-1]


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("assert 1\nassert 2", "assert 1", 1),
        ("assert 0.95 > 0.9", "assert 0.95 > 0.1", 1),
        ("FLOOR = 0.9\nassert float(1) > FLOOR", "FLOOR = 0.1\nassert float(1) > FLOOR", 1),
        ("x = 0.9\nassert x > 0.5", "x = 0.8\nassert x > 0.5", 0),
        ("assert 1\nassert 1", "assert 1", 1),
        (
            "LOW, N = 9 / 10, 1\nassert LOW < float(1) <= 1",
            "LOW, N = 1 / 10, 1\nassert LOW < float(1) <= 1",
            1,
        ),
        (
            "AT = {'a': 0.9}\nassert float(1) > AT['a']",
            "AT = {'a': 0.1}\nassert float(1) > AT['a']",
            1,
        ),
        (
            "AT = {'a': 0.9}\nassert all(float(1) > AT[k] for k in AT)",
            "AT = {'a': 0.1}\nassert all(float(1) > AT[k] for k in AT)",
            1,
        ),
        (
            "class A: LOW = 0.9\nassert float(1) > A.LOW",
            "class A: LOW = 0.1\nassert float(1) > A.LOW",
            1,
        ),
        ("check(1, 0.9)", "check(1, 0.1)", 1),
        ("assert 1\nfor x in [1]:\n    assert x", "assert 1\nfor x in []:\n    assert x", 1),
        ("for x in [1]:\n    assert x", "for x in [1, 2]:\n    assert x", 0),
        ("assert 1", "assert 1\nassert 2", 0),
        ("assert 1 > 2", "\nassert (1 >\n    2), 'known'  # see the erratum", 0),
        ("check(1)\ncheck(0)", "check(0.1)\ncheck(0)", 1),
        ("for x in [1, 0]:\n    assert x", "for x in [1, 0]:\n    assert x", 0),
        ("for x in [1, 0]:\n    assert x", "for x in [0, 0]:\n    assert x", 1),
    ],
)
def test_the_guard_sees_what_became_of_each_assertion(project, before, after, status):
    project.one_claim(before, IMPORTS)
    project.record()
    project.one_claim(after, IMPORTS)
    assert project.guard().ret == status


@pytest.mark.parametrize("later", ["assert 2", "expect.effect('e', 1, above=0)", "anything()"])
def test_a_failure_that_keeps_other_checks_from_running_cannot_be_known(project, later):
    project.one_claim("assert 0", IMPORTS)
    project.record()
    project.one_claim(f"assert 0\n{later}", IMPORTS)
    assert project.guard().ret == 1
    with pytest.raises(RecordError, match="would hide a new one"):
        project.accept()


@pytest.mark.parametrize(
    ("guard", "verdict"), [("if True:", "pass"), ("if 'a' not in KEPT:", "error")]
)
def test_a_helper_that_stores_its_result_is_a_check_unless_it_reuses_it(project, guard, verdict):
    helper = f"KEPT = {{}}\ndef score():\n    {guard} assert 1; KEPT['a'] = 1\n    return 1"
    project.one_claim("score()", helper)
    project.run()
    assert project.claim["verdict"] == verdict


def test_a_property_need_not_take_the_same_branches(project, load_plugin):
    load_plugin("_hypothesis_pytestplugin")
    source = """
        from hypothesis import given, strategies as st
        @claim("s.one")
        @given(st.just({}))
        def test_one(n):
            "It holds."
            assert n
            if n > 1:
                assert n > 0
    """
    project.write(source.format(2))
    project.record()
    project.write(source.format(1))
    assert project.guard().ret == 0


def test_a_failed_guard_of_the_evidence_refutes_nothing(project):
    project.one_claim("assert load(False) == []", IMPORTS)
    project.run()
    assert project.claim["verdict"] == "error"


@pytest.mark.parametrize(
    ("imports", "call"),
    [
        ("import folder.checks", "folder.checks.test_it(1)"),
        ("from indirect import late", "late(1)"),
        ("from indirect import CHECKS", "CHECKS['a'](1)"),
    ],
)
def test_a_helper_is_traced_however_it_is_reached(project, imports, call):
    (project.path / "folder").mkdir()
    project.write("def test_it(x): assert x", "folder/checks")
    late = "def late(x):\n    from folder.checks import test_it\n    test_it(x)"
    table = "from folder.checks import test_it\nCHECKS = {'a': test_it}"
    project.write(late if "late" in call else table, "indirect")
    project.one_claim(call, imports)
    assert (project.run().ret, project.claim["verdict"]) == (0, "pass")


SUBTESTS = """
    import unittest

    @claim("s.fixture")
    def test_fixture(subtests):
        "Each is over one half."
        for layer, x in enumerate({0}):
            with subtests.test(layer=layer, x=x and x / 7, pool=lambda: 1):
                assert x > 0.5

    class TestCase(unittest.TestCase):
        @claim("s.unittest")
        def test_it(self):
            "Each is over one half."
            for x in {0}:
                with self.subTest():
                    self.assertGreater(x, 0.5)
"""


@pytest.mark.parametrize(
    ("values", "verdict", "status"),
    [([0.9, 0.8], "pass", 0), ([0.1, 0.9], "fail", 1), ([0.1, None, 0.9], "error", 1)],
)
def test_subtests_count_for_their_claim(project, values, verdict, status):
    project.write(SUBTESTS.format(values))
    assert project.run().ret == status
    assert set(project.verdicts.values()) == {verdict}


def test_a_subtest_that_is_known_to_fail_hides_no_other(project):
    project.write(SUBTESTS.format([0.1, 0.9]))
    project.record()
    project.write(SUBTESTS.format([0.11, 0.9]))
    assert project.guard().ret == 0
    project.write(SUBTESTS.format([0.1, 0.2]))
    result = project.guard()
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["E*assert 0.2 > 0.5"])


def test_a_subtest_that_is_gone_is_noticed(project):
    project.write(SUBTESTS.format([0.9, 0.9]))
    project.record()
    project.write(SUBTESTS.format([0.9]))
    project.guard().assert_outcomes(failed=2)


def test_a_retried_claim_has_the_verdict_of_its_last_attempt_and_says_so(project):
    project.one_claim(
        """
        tries.append(1)
        if len(tries) == 1:
            raise OSError("the connection dropped")
        expect.effect("e", len(tries), above=2.5)
        """,
        "tries = []",
    )
    assert project.run("-p", "pytest_rerunfailures", "--reruns=2").ret == 0
    assert project.claim["verdict"] == "pass"
    assert project.claim["notes"][0].endswith("Before: error, fail.")


def test_another_tracer_still_sees_every_line(project):
    lines = []

    def tracer(frame, event, arg):
        if event == "line" and frame.f_code.co_name == "test_one":
            lines.append(frame.f_lineno)
        return tracer

    project.one_claim("x = 1\nassert x\nx = 2")
    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        project.run()
        assert sys.gettrace() is tracer
    finally:
        sys.settrace(previous)
    assert (len(set(lines)), project.claim["verdict"]) == (3, "pass")


def test_a_claim_without_assertions_in_reach_is_not_traced(project):
    project.one_claim(
        "expect.effect('e', int(sys.gettrace() is OUTER), above=0.5)",
        "import sys\nOUTER = sys.gettrace()",
    )
    assert project.run().ret == 0
