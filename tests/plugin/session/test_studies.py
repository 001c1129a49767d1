"""Declared studies, and the kinds of claim in them, through pytest."""

import pytest

HOLDS = "expect.effect('e', Estimate(2, 1, 3), above=0)"
DECLARED = """
    def pytest_claims_studies():
        evidence = Evidence(name="mine", key="1", own=True, scope="in two models", over="prompts")
        return [Study(id=name, evidence=evidence) for name in {}]
"""
OTHER = """
    @claim("other.one")
    def test_other():
        "It holds."
        assert True
"""


@pytest.mark.parametrize("args", [(), ("test_claims.py",), ("-k", "one"), ("--claims-only=s.one",)])
def test_a_study_that_no_claim_uses_is_an_error(project, args):
    project.write(DECLARED.format(["ss"]), "conftest")
    project.one_claim(HOLDS)
    result = project.run(*args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*the study 'ss' is declared, and no claim*Did you mean 's'?"])


def test_the_tests_of_another_folder_do_not_hide_it(project):
    project.pytester.mkdir("mine")
    project.write(DECLARED.format(["ss"]), "mine/conftest")
    project.write(OTHER, "mine/test_mine")
    project.pytester.makepyfile(test_unrelated="def test_unrelated(): pass")
    assert project.run("mine").ret == project.run().ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.usefixtures("xdist")
@pytest.mark.parametrize(
    "args", [("test_claims.py",), ("-k", "test_one"), ("--ignore=test_other.py",), ("-n2",)]
)
def test_a_study_whose_claims_are_left_out_is_none(project, args):
    project.write(DECLARED.format(["s", "other"]), "conftest")
    project.one_claim(HOLDS)
    project.write(OTHER, "test_other")
    assert project.run(*args).ret == 0


def test_a_study_may_have_its_claims_outside_the_folder_that_declares_it(project):
    project.pytester.makeini("[pytest]")
    project.pytester.mkdir("unit")
    project.write(DECLARED.format(["s"]), "unit/conftest")
    project.write("def test_unrelated(): pass", "unit/test_unit")
    project.one_claim(HOLDS)
    assert project.run("unit").ret == 0


MISS = "expect.figure('f', 0.5, printed=0.95, abs=0.01)"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (f"assert True\n{MISS}", "fail"),
        (f"{HOLDS}\n{MISS}\nraise NotAsked('later')", "differs"),
        (f"expect.effect('e', Estimate(1, -1, 3), above=0)\n{MISS}\nraise NotRun('x')", "fail"),
        (f"{MISS}\nraise NotRun('no effect to check')", "not-run"),
        ("expect.effect('e', Estimate(6e-17, 5e-17, 7e-17), above=0)", "inconclusive"),
    ],
)
def test_on_other_data_only_an_effect_excuses_a_miss(project, body, verdict):
    project.write(DECLARED.format(["s"]).replace("own=True", "own=False"), "conftest")
    project.one_claim(body)
    project.run()
    assert project.claim["verdict"] == verdict


def test_a_failed_row_leads_with_what_failed_and_gives_the_tolerance(project):
    project.one_claim(
        "expect.effect('lead', Estimate(-2, -3, -1), above=0)\n"
        "expect.figure('kept', 0.96, printed=(0.86, 0.94), abs=0.03, unit='%')",
        "@pytest.mark.headline",
    )
    project.run()
    row = project.markdown.partition("## What did not hold")[0]
    assert row.index("lead: -2") < row.index("86–94% (we allow ± 3 pp)")


def test_claims_controls_extensions_and_audits_have_their_kinds(project):
    project.write(DECLARED.format(["s"]), "conftest")
    project.write("""
        @pytest.mark.parametrize("model", ["own", pytest.param("new", marks=pytest.mark.extension)])
        @claim("s.claim")
        def test_claim(expect, model):
            "It is 2."
            expect.effect("e", 1, above=0)
            expect.figure("f", 2 if model == "own" else 3, printed=2, abs=0)

        @claim("s.control", control_of="s.claim", rival="coins")
        def test_control(expect):
            "It beats coins."
            expect.scope("in one model")
            expect.effect("e", Estimate(1, -1, 3), above=0)

        @claim("s.audit", audit=True, grade="erratum")
        def test_audit(expect):
            "It adds up."
            expect.figure("f", 1, printed=1, abs=0)
    """)
    assert project.run().ret == 0
    claims = project.report["claims"]
    assert [(c["kind"], c["grade"], c["verdict"], c["scope"]) for c in claims] == [
        ("audit", "erratum", "pass", ""),
        ("control", None, "differs", "in two models"),
        ("claim", None, "pass", "in two models"),
        ("control", None, "inconclusive", "in one model"),
    ]
    assert "4 times as many prompts" in claims[-1]["settle"]


@pytest.mark.parametrize("argument", ["grade='erratum'", "audit=True, grade='typo'", "rival='x'"])
def test_a_grade_or_rival_out_of_place_is_an_error(project, argument):
    project.write(OTHER.replace('"other.one"', f'"other.one", {argument}'))
    assert (project.run().ret, project.claim["verdict"]) == (1, "error")


@pytest.mark.parametrize(
    ("raised", "command"),
    [
        ("NotAsked('costly', options=['--more'])", "--claims-only=s.one --data=a --more"),
        ("NotRun('other data', options=['--data=b'])", "--claims-only=s.one --data=b"),
    ],
)
def test_the_command_of_a_claim_that_did_not_run_has_what_it_needs(project, raised, command):
    project.write(DECLARED.format(["s"]).replace("own=True", "options=('--data=a',)"), "conftest")
    project.one_claim(f"raise {raised}")
    project.run()
    assert project.claim["command"].endswith(command)
