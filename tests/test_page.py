"""report.html in headless Chromium."""

import csv
import os
import shutil
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from pytest_claims.fixtures.plugin import SHIPPED_CLAIMS
from pytest_claims.folder import write_report
from pytest_claims.record import Plot, read_report
from pytest_claims.rendering import plots
from pytest_claims.rendering.summary import Joined

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
ODD = "<script>window.hit=1</script> <|endoftext|> a | b $x^$ &amp; \"' {{7*7}}"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which(os.environ.get("CLAIMS_CHROMIUM", "chromium"))):
        pytest.skip("put chromium on PATH, or name it in CLAIMS_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundled")
    write_report(read_report(SHIPPED_CLAIMS.parent / "reports/bundled"), folder)
    return folder


@pytest.fixture
def visit(browser):
    """Offline. The page may ask for nothing, and raise nothing."""
    faults, contexts = [], []

    def visit(folder, **options):
        options = {"viewport": {"width": 1280, "height": 800}, "offline": True} | options
        contexts.append(browser.new_context(**options))
        page, address = contexts[-1].new_page(), (folder / "report.html").as_uri()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda r: r.url.startswith((address, "data:")) or faults.append(r.url))
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


def shown(page):
    return page.locator(".claim:visible > summary b").all_inner_texts()


def test_the_first_screen_says_whether_it_held(visit, bundled):
    page = visit(bundled)
    assert "replication on independent data" in page.inner_text("#evidence")
    assert page.locator("#headline .badge").count() == 5
    assert "✗ fail\tneurons.self-contained" in page.inner_text("#notable")
    box = page.locator("#notable").bounding_box()
    assert box["y"] + box["height"] <= 800


def test_a_claim_shows_its_source_plot_controls_and_command(visit, bundled):
    claim = visit(bundled).locator("[id='claim-neurons.flip-ratio']")
    assert claim.locator("cite").inner_text() == "§5.1.2, Table 2"
    assert claim.locator(".strip:has(.printed):has(circle)").count() == 6
    assert "neurons.matched-control" in claim.locator(".control a").all_inner_texts()
    assert "--claims-only=neurons.flip-ratio" in claim.locator(".command").inner_text()


def test_the_sources_figures_are_drawn_and_the_rest_is_listed(visit, bundled):
    page = visit(bundled)
    widths = page.eval_on_selector_all("figure img", "all => all.map(i => i.naturalWidth)")
    assert (len(widths), min(widths) > 0) == (10, True)
    assert "statements about the literature" in page.inner_text("#coverage")
    assert "The paper splits by row" in page.inner_text("#departures")
    assert "bert-base-uncased@" in page.inner_text("#provenance")


def test_filters_combine_and_a_link_gets_past_them(visit, bundled):
    page = visit(bundled)
    page.select_option("#study", "sae")
    assert {name.split(".")[0] for name in shown(page)} == {"sae"}
    page.select_option("#verdict", "fail")
    page.fill("#text", "SILHOUETTE higher")
    assert shown(page) == ["sae.silhouette"]
    assert page.locator("figure:visible").count() == 1
    page.click("#notable >> text=neurons.self-contained")
    assert page.is_visible("[id='claim-neurons.self-contained'] .command")


@pytest.mark.parametrize("scripts", [True, False])
def test_print_unfolds_every_claim(visit, bundled, scripts):
    page = visit(bundled, java_script_enabled=scripts)
    folded = "[id='claim-neurons.k-sweep'] .command"
    assert not page.is_visible(folded)
    page.emulate_media(media="print")
    assert page.is_visible(folded)
    assert not page.is_visible("nav")


def test_a_phone_needs_no_sideways_scrolling(visit, bundled):
    page = visit(bundled, viewport={"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_text_stays_text_in_the_page_and_its_csv(visit, project):
    project.write(f"""
        ODD = {ODD!r}
        @pytest.mark.parametrize("subject", [ODD, "=1+1"])
        @claim("s." + ODD, source=ODD)
        def test_odd(expect, subject):
            {ODD!r}
            expect.effect(ODD, Estimate(float("nan"), -float("inf"), 1), above=0)
            expect.note(ODD)
            row = {{ODD: "-x", "Rate [%]": Estimate(-0.5, -0.6, 0.25), "Paper": (1, 2)}}
            expect.table(ODD, [row])
            expect.plot(ODD, "bar", ODD, x=ODD, y="Rate", printed="Paper", marks={{ODD: 0}})
    """)
    project.run()
    page = visit(project.path / "reports/latest")
    assert page.evaluate("window.hit") is None
    assert page.inner_text(".claim summary").count(ODD) >= 3
    assert page.evaluate("document.querySelector('figure img').naturalWidth") > 0
    with page.expect_download() as download:
        page.locator(".claim .csv").last.click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:5] == ["Subject", ODD, "Rate", "Rate (low)", "Rate (high)"]
    assert rows[1] == ["'=1+1", "'-x", "-0.5", "-0.6", "0.25", "", "1.0", "2.0"]


def test_a_failed_property_shows_its_counterexample(visit, project):
    project.write("""
        from hypothesis import given, settings, settings, strategies as st
        @claim("s.small")
        @settings(derandomize=True, database=None)
        @given(st.integers())
        def test_small(n):
            "Numbers are small."
            assert n < 17
    """)
    project.pytester.runpytest_subprocess().assert_outcomes(failed=1)
    assert project.claim["verdict"] == "fail"
    assert "n=17" in project.markdown
    assert "n=17" in visit(project.path / "reports/latest").inner_text(".counterexample")


NUMBERS = st.none() | st.floats(-1e12, 1e12)
CELLS = NUMBERS | st.text(max_size=4) | st.tuples(NUMBERS, NUMBERS, NUMBERS)


@settings(max_examples=12)
@given(
    st.sampled_from(["line", "bar", "scatter", "heatmap"]),
    st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=1, max_size=4),
)
def test_any_table_can_be_drawn(kind, rows):
    plot = Plot(table="t", kind=kind, caption="c", x="a", y=["b"], printed=["c"], by="d")
    drawn = plots.draw(plot, Joined("t", [(name, "") for name in "abcd"], rows))
    assert ElementTree.fromstring(drawn).tag.endswith("svg")
