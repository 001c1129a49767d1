import re

import pytest

HOLDS = 'expect.effect("e", Estimate(2, 1, 3), above=0)'
REFUTED = 'expect.effect("e", Estimate(-2, -3, -1), above=0)'
OPEN = 'expect.effect("e", Estimate(1, -1, 3), above=0)'


@pytest.mark.parametrize(
    ("body", "verdict", "outcome", "status"),
    [
        (HOLDS, "pass", "passed", 0),
        (REFUTED, "fail", "failed", 1),
        (OPEN, "inconclusive", "skipped", 0),
        ("assert 1 < 2", "pass", "passed", 0),
        ("assert 1 > 2", "fail", "failed", 1),
        ("raise Inconclusive('too noisy')", "inconclusive", "skipped", 0),
        ("raise NotRun('needs --corpus')", "not-run", "skipped", 1),
        ("pytest.skip('no data')", "not-run", "skipped", 1),
        (f"{HOLDS}\n1 / 0", "error", "failed", 1),
        (f"{REFUTED}\npytest.skip('later')", "fail", "failed", 1),
        (f"{HOLDS}\n{HOLDS}", "error", "failed", 1),
        ("pass", "error", "failed", 1),
        ("expect.figure('f', 1, printed=1, abs=0)", "pass", "passed", 0),
        (f"{HOLDS}\nexpect.figure('f', 0.1, printed=3.56, rel=0.05)", "fail", "failed", 1),
        ("expect.figure('f', 1, printed=2, abs=0, incomparable='N')", "inconclusive", "skipped", 0),
    ],
)
def test_verdicts(project, body, verdict, outcome, status):
    project.one_claim(body)
    result = project.run()
    result.assert_outcomes(**{outcome: 1})
    assert (project.claim["verdict"], result.ret) == (verdict, status)


def test_all_checks_are_recorded_when_one_fails(project):
    project.one_claim(f"{REFUTED}\nexpect.effect('second', 5, above=0)")
    project.run().stdout.fnmatch_lines(["fail: refuted: e (-2 *-3, -1*, expected above 0)"])
    assert [(c["value"], c["outcome"]) for c in project.claim["checks"]] == [
        (-2, "fail"),
        (5, "pass"),
    ]


@pytest.mark.parametrize(("own", "verdict"), [(False, "differs"), (True, "fail")])
def test_a_figure_that_is_off_fails_only_on_the_sources_own_data(project, own, verdict):
    project.write(
        f"""
        def pytest_claims_studies():
            evidence = Evidence(name="mine", key="1", limits="Shows little.", own={own})
            return [Study(id="s", evidence=evidence, untested=("Table 9",))]
        """,
        "conftest",
    )
    project.one_claim(f"{HOLDS}\nexpect.figure('ratio', 6.1, printed=(10, 16), rel=0.1, unit='×')")
    project.run("--claims-strict").assert_outcomes(failed=1)
    result = project.run()
    result.assert_outcomes(**{"failed" if own else "xfailed": 1})
    result.stdout.fnmatch_lines(["*6.1× (no interval)*10–16×*"])
    assert project.claim["scope"] == "on mine"
    assert (project.claim["verdict"], project.report["run"]["evidence"]) == (verdict, "mine")
    assert "Table 9" in project.markdown


def test_audit_claims_stand_apart_and_their_figures_decide(project):
    project.write("""
        @claim("s.sums", audit=True)
        def test_sums(expect):
            "The table adds up."
            expect.figure("total", 3, printed=4, abs=0)
    """)
    project.run().stdout.fnmatch_lines(["audit*1 fail", "*fail*s.sums (audit)"])
    assert project.markdown.index("## Audit") < project.markdown.index("### s.sums")


def test_xfail_does_not_swallow_a_crash(project):
    project.one_claim("1 / 0", "@pytest.mark.xfail")
    assert project.run().ret == 1
    assert project.claim["verdict"] == "error"


@pytest.mark.parametrize("fixture", ["assert False; yield", "yield; assert False"])
def test_a_broken_fixture_is_an_error_and_no_refutation(project, fixture):
    project.one_claim(HOLDS, f"@pytest.fixture(autouse=True)\ndef broken(): {fixture}")
    assert project.run().ret == 1
    assert project.claim["verdict"] == "error"


def test_an_assertion_inside_a_library_is_an_error(project):
    library = project.pytester.mkdir("site-packages")
    (library / "a_library.py").write_text("def fit():\n    assert False")
    project.pytester.syspathinsert(library)
    project.one_claim("import a_library; a_library.fit()")
    project.run()
    assert project.claim["verdict"] == "error"


def test_strict_fails_what_is_inconclusive(project):
    project.one_claim(OPEN)
    project.run("--claims-strict").assert_outcomes(failed=1)
    assert project.claim["verdict"] == "inconclusive"


def test_faulty_declarations_point_at_their_line(project):
    project.write("""
        @claim("s.a")
        def test_a(): "A."; assert True
        @claim("s.a")
        def test_again(): "A."; assert True
        @claim("s.b")
        def test_b(): assert True
        @claim("s.c", sorce="1")
        def test_c(): "C."; assert True
        @claim("s.d")
        def test_d(expect):
            "D."
            expect.effect("e", 1, abov=0)
    """)
    result = project.run()
    result.assert_outcomes(passed=1, errors=3, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*py:9: the id 's.a' is already used at *py:7",
            "*py:11: *docstring*",
            "*py:13: *'sorce'. Did you mean 'source'?",
        ]
    )
    assert re.match(r"test_claims.py:18: TypeError.*'abov'", project.report["claims"][-1]["reason"])


def test_a_suite_without_claims_is_left_alone(project):
    project.write("def test_plain(): pass")
    result = project.run()
    assert result.ret == 0
    result.stdout.no_fnmatch_line("*= claims =*")
    assert not (project.path / "reports").exists()


def test_a_session_that_only_collects_is_left_alone(pytester):
    assert len(pytester.getitems("def test_plain(): pass")) == 1


def test_odd_values_and_text_survive(project):
    project.write(r"""
        import numpy as np
        @pytest.mark.parametrize("subject", ["a | é <b>"])
        @claim("s.odd")
        def test_odd(expect, subject):
            "The token <|endoftext|> is *text*."
            expect.effect("e", float("nan"), above=0)
            expect.note("- [x](y)\n# z")
            expect.record(a=np.array([1.5, np.inf]), b=np.float32(2), c=np.float64(3))
    """)
    project.run()
    assert project.claim["subject"] == "a | é <b>"
    assert project.claim["data"] == {"a": [1.5, None], "b": 2, "c": 3}
    for escaped in (r"a \| é \<b\>", r"\<\|endoftext\|\> is \*text\*", r"- \- \[x\](y) \# z"):
        assert escaped in project.markdown


def test_the_report_holds_no_absolute_path(project):
    project.one_claim("open(__file__ + '.missing')")
    project.run()
    assert project.claim["reason"].endswith("'test_claims.py.missing'")
    assert str(project.path.parent) not in str(project.report) + project.markdown


def test_a_report_that_cannot_be_written_fails_the_run(project):
    project.one_claim(HOLDS)
    result = project.run("--claims-report=test_claims.py")
    result.stdout.fnmatch_lines(["The report could not be written*"])
    assert result.ret == 1


@pytest.mark.usefixtures("xdist")
def test_xdist_gives_the_serial_report(project):
    project.write("""
        @pytest.mark.parametrize("value", [-1, 1, 2, 3])
        @claim("s.sign")
        def test_sign(expect, journal, value):
            "It is positive."
            journal.count("work", computed=1)
            expect.effect("e", value, above=0)
    """)
    project.run()
    serial = project.report
    project.run("-n2").assert_outcomes(passed=3, failed=1)
    assert project.report["claims"] == serial["claims"]
    assert project.report["run"]["stages"]["work"]["computed"] == 4


def test_progress_shows_through_capture(project):
    project.write("""
        @claim("s.slow")
        def test_slow(journal, monkeypatch):
            "It takes a minute."
            now = [0]
            monkeypatch.setattr("tqdm.std.time", lambda: now[0])
            with journal.progress("Encoding", 4) as advance:
                now[0] = 30
                advance(1)
            assert now
    """)
    project.pytester.runpytest_subprocess().stderr.fnmatch_lines(["*Encoding:  25%*01:30 left*"])


def test_a_method_can_be_a_claim(project):
    body = '        """It\nholds."""\n        assert 1'
    project.write(f'class TestA:\n    @claim("s.a")\n    def test_a(self):\n{body}')
    project.run().assert_outcomes(passed=1)
    assert project.claim["statement"] == "It holds."


def test_the_subjects_tables_are_joined_and_their_text_stays_text(project):
    project.write("""
        @pytest.mark.parametrize("subject", ["a", "b"])
        @claim("s.one")
        def test_one(expect, subject):
            "It holds."
            expect.effect("e", 1, above=0)
            expect.table("Rates", [{"x | <y>": "*" + subject, "Rate [%]": Estimate(0.5, 0.4, 0.6)}])
            expect.table("Rates", [{"Rate [%]": float("nan"), "n": 1200}])
    """)
    project.run()
    assert project.report["claims"][0]["tables"] == [
        {
            "title": "Rates",
            "units": {"x | <y>": "", "Rate": "%", "n": ""},
            "rows": [{"x | <y>": "*a", "Rate": [0.5, 0.4, 0.6]}, {"Rate": None, "n": 1200}],
        }
    ]
    assert (
        r"""
| Subject | x \| \<y\> | Rate | n |
| --- | --- | --- | --- |
| a | \*a | 50% \[40%, 60%\] |  |
| a |  |  | 1,200 |
| b | \*b |"""
        in project.markdown
    )
