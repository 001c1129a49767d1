"""A plot is reused only while nothing that it is drawn from has changed."""

import ast
import shutil
from importlib.resources import files

import pytest

from pytest_claims.rendering import plot_cache, plots
from pytest_claims.rendering.images import Image

PLOTTED = """
    assert 1
    expect.table("t", [{"x": "a", "y": 1}])
    expect.plot("t", "bar", "c", x="x", y="y")
"""


@pytest.fixture
def drawn(monkeypatch):
    """The plots that have been drawn. Each image holds its table's rows."""
    calls = []

    def draw(plot, table):
        calls.append(plot)
        return [Image("title", repr(table.rows).encode(), 3, 2)]

    monkeypatch.setattr(plots, "draw", draw)
    return calls


def figures(project, body=PLOTTED, *args):
    """Run a claim, and give the figures of its page."""
    project.one_claim(body)
    assert project.pytester.runpytest(*args).ret == 0
    page = (project.path / "reports/latest/report.html").read_text("utf-8")
    return [line for line in page.splitlines() if "<img" in line]


def test_an_unchanged_plot_is_drawn_once(project, drawn):
    first = figures(project)
    assert (figures(project), len(first), len(drawn)) == (first, 1, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"y": 1', '"y": 1.000001'), ('"y":', '"y [%]":'), ("bar", "line"), ('"a"', '"b"')],
)
def test_a_changed_plot_is_drawn_again_and_does_not_evict_the_first(project, drawn, old, new):
    first = figures(project)
    figures(project, PLOTTED.replace(old, new))
    assert (figures(project), len(drawn)) == (first, 2)


def test_another_matplotlib_draws_again(project, drawn, monkeypatch):
    figures(project)
    monkeypatch.setattr(plot_cache, "version", lambda name: "99")
    figures(project)
    assert len(drawn) == 2


def test_edited_code_draws_again_and_is_trusted_only_from_the_next_start(
    project, drawn, monkeypatch, tmp_path
):
    figures(project)
    package = shutil.copytree(files("pytest_claims"), tmp_path / "package")
    (package / "rendering/plots.py").write_text("# edited")
    monkeypatch.setattr(plot_cache, "files", lambda name: package)
    figures(project), figures(project)
    assert len(drawn) == 3
    monkeypatch.setattr(plot_cache, "_CODE_AT_START", plot_cache._digest_of_code())
    figures(project), figures(project)
    assert len(drawn) == 4


def test_the_key_covers_all_of_our_code_that_draws():
    reached, waiting = set(), {"rendering/plots.py"}
    while waiting:
        reached.add(name := waiting.pop())
        for node in ast.walk(ast.parse(files("pytest_claims").joinpath(name).read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("pytest_claims"):
                waiting |= {"/".join(node.module.split(".")[1:]) + ".py"} - reached
    assert reached == set(plot_cache.DRAWING_CODE)


@pytest.mark.parametrize("damage", ["[[", "{}", '[["key", [{"width": "<b>"}]]]'])
def test_a_damaged_cache_is_a_miss(project, drawn, damage):
    first = figures(project)
    (project.path / ".pytest_cache/v/claims/plots").write_text(damage)
    assert (figures(project), figures(project), len(drawn)) == (first, first, 2)


def test_without_pytests_cache_nothing_is_taken_from_the_last_report(project, drawn):
    for _ in range(2):
        figures(project, PLOTTED, "-p", "no:cacheprovider")
    assert len(drawn) == 2


def test_the_cache_does_not_grow_without_limit(project, drawn, monkeypatch):
    monkeypatch.setattr(plot_cache, "_MOST_SPARE", 1)
    for kind in ("bar", "line", "scatter", "line", "bar"):
        figures(project, PLOTTED.replace("bar", kind))
    assert [plot.kind for plot in drawn] == ["bar", "line", "scatter", "bar"]
