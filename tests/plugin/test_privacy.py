"""No corpus text, user name or absolute path reaches a report."""

import pytest

from pytest_claims.fixtures import activations
from pytest_claims.privacy import distinct_names, without_folders
from tests.support import tiny_models

SECRET = "Confidential record 1970 reports severe pain"


def everything(project):
    return "".join(f.read_text("utf-8") for f in (project.path / "reports/latest").glob("report.*"))


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("No such file: '/home/someuser'", "No such file: '~'"),
        ("'/Users/some user/x.csv' is missing", "'x.csv' is missing"),
        (r"'C:\\Users\\some user\\x.csv'", "'x.csv'"),
        ("cannot open file:///home/someuser/x.csv today", "cannot open x.csv today"),
        ("/home/someuser/data/", "data"),
        ("missing:/home/someuser/x.csv, cc -I/home/someuser/y", "missing:x.csv, cc -Iy"),
        ("--model=/gpfs/someuser/bert", "--model=bert"),
        *(
            (same, same)
            for same in ("https://example.org/a/b", "3/4 and/or </s>", r"'\n\t'", "a / b")
        ),
    ],
)
def test_a_path_keeps_its_last_name(message, shown):
    assert without_folders(message) == shown


def test_paths_keep_what_tells_them_apart():
    paths = ["/home/someuser/run1/final", "/home/someuser/run2/final"]
    assert distinct_names(paths) == ["run1/final", "run2/final"]
    assert distinct_names(["/home/ann/m", "/home/bob/m"]) == ["~/m (1)", "~/m (2)"]


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("float(TEXT)", "could not convert string to float"),
        ("{}[TEXT]", "KeyError"),
        (
            "text = 'A start. ' + TEXT; del globals()['TEXT']; raise OSError('cut: ' + text[9:])",
            "cut: …",
        ),
        ("raise ValueError(f'bad row {TEXT.split()}')", "bad row"),
        ("int(TEXT * 9)", "invalid literal"),
        ("import pandas; pandas.to_datetime([TEXT])", "unable to parse"),
        ("pytest.skip(f'cannot tokenize {TEXT} today')", "cannot tokenize … today"),
        ("raise ValueError('it needs {} rows of each class'.format(20))", "20 rows of each class"),
        ("raise ValueError(f'this row has no label: {TEXT}')", "this row has no label"),
        ("raise NotRun(f'cannot use {TEXT!r}')", "cannot use"),
        ("assert TEXT == '', TEXT", "assert TEXT =="),
        ("open('/home/' + 'someuser/x.csv')", "x.csv"),
        (
            "assert 1; expect.record(a='/home/' + 'someuser/x'); expect.note('/r/a')",
            "/r/a",
        ),
    ],
)
def test_errors_and_records_are_shareable(project, monkeypatch, body, kept):
    monkeypatch.setenv("TEXT", SECRET)
    project.one_claim(body, "import os\nTEXT = os.environ['TEXT']")
    project.run()
    found = everything(project)
    assert kept in found
    assert not any(word in found for word in ("Confidential", "someuser"))


@pytest.mark.parametrize(
    "holder",
    [
        "pd.DataFrame({'n': [1], 'text': [text()]})",
        "pd.Series([None, text()], dtype='category')",
        "np.array([[text()]])",
        "[[[[text()]]]]",
    ],
)
def test_a_text_is_found_in_whatever_holds_it(project, monkeypatch, holder):
    monkeypatch.setenv("TEXT", SECRET)
    start = "import os, numpy as np, pandas as pd\ntext = lambda: os.environ['TEXT']"
    project.one_claim(f"data = {holder}\nraise NotRun(f'cannot use {{text()}}')", start)
    project.run()
    assert project.claim["reason"] == "cannot use …"


def test_a_text_that_is_too_long_for_the_model_is_not_quoted(project):
    tiny_models.save_model(project.path / "m", "gpt2")
    activations(project.path / "m", ["a"], "h.1")  # pytester would unload what a first call imports
    body = "activations('m', ['Confidential ' * 5000], 'h.1')"
    project.one_claim(body, "from pytest_claims.fixtures import activations")
    project.run()
    assert "max_tokens" in project.claim["reason"]
    assert "Confidential" not in everything(project)


def test_parameters_and_the_baselines_name_are_shareable(project, monkeypatch):
    monkeypatch.setenv("TEXT", SECRET)
    project.write("""
        import os
        GIVEN = ["/home/someuser/models/bert", os.environ["TEXT"], "a label that I typed here"]
        @pytest.mark.parametrize("given", GIVEN)
        @claim("s.alone")
        def test_alone(given): "It holds."; assert given
        @pytest.mark.parametrize("layer", [3])
        @pytest.mark.parametrize("given", GIVEN)
        @claim("s.mixed")
        def test_mixed(given, layer): "It holds."; assert given
    """)
    project.run()
    project.accept(baseline="home/someuser")
    assert project.run(f"--claims-baseline={project.path}/home/someuser").ret == 0
    subjects = {claim["subject"] for claim in project.report["claims"]}
    assert subjects >= {"bert", "bert-3", "a label that I typed here"}
    assert not any(word in everything(project) for word in ("Confidential", "someuser"))


def test_markdown_mentions_nobody(project):
    project.one_claim("assert 1\nexpect.note('@someone has recall@5')")
    project.run()
    assert "@\u2060someone has recall@5" in project.markdown
