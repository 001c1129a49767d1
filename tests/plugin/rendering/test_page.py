"""report.html in headless Chromium."""

import csv
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from pytest_claims.fixtures.plugin import SHIPPED_CLAIMS
from pytest_claims.record import read_report
from pytest_claims.session.report_folder import write_report
from tests.support import sample_report

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
ODD = "<script>window.hit=1</script> <|endoftext|> a | b $x^$ &amp; \"' {{7*7}}"
PHONE = {"viewport": {"width": 390, "height": 800}}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which(os.environ.get("CLAIMS_CHROMIUM", "chromium"))):
        pytest.skip("put chromium on PATH, or name it in CLAIMS_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-gpu"])


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundled")
    write_report(read_report(SHIPPED_CLAIMS.parent / "reports/bundled"), folder)
    return folder


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_report(sample_report.sample(), folder)
    return folder


@pytest.fixture(scope="module")
def open_tab(browser):
    """One offline tab for each set of options, as a new one costs more than most tests."""
    tabs = {}

    def open_tab(options):
        options = {"viewport": {"width": 1280, "height": 800}, "offline": True} | options
        if repr(options) not in tabs:
            tabs[repr(options)] = browser.new_page(**options)
        return tabs[repr(options)]

    return open_tab


@pytest.fixture
def visit(open_tab):
    """Offline. The page may ask for nothing, and raise nothing."""
    faults, cleanup = [], ExitStack()

    def visit(folder, fragment="", **options):
        page, address = open_tab(options), (folder / "report.html").as_uri()
        for event, listener in {
            "pageerror": lambda error: faults.append(error),
            "console": lambda message: faults.append(message.text),
            "request": lambda r: r.url.startswith((address, "data:")) or faults.append(r.url),
        }.items():
            page.on(event, listener)
            cleanup.callback(page.remove_listener, event, listener)
        cleanup.callback(page.emulate_media, media="null")
        cleanup.callback(page.goto, "about:blank")
        page.goto(address + fragment)
        return page

    with cleanup:
        yield visit
    assert not faults


def shown(page):
    return page.locator(".claim:visible > summary b").all_inner_texts()


def card(page, claim_id):
    return page.locator(f"[id='claim-{claim_id}']")


def row(page, claim_id):
    return page.locator("#headline tr", has=page.locator(f".id a[href='#claim-{claim_id}']"))


def words(locator):
    return " ".join(locator.inner_text().split())


def is_on_screen(locator):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= locator.page.viewport_size["height"]


def unfold(page):
    page.eval_on_selector_all(".claim", "all => all.forEach(claim => claim.open = true)")


def test_the_first_screen_holds_the_sources_the_headlines_and_the_worst(visit, sample):
    page = visit(sample)
    assert "arXiv:2609.30287" in page.inner_text("#evidence")
    assert "Specialist SAE features" in page.inner_text("#evidence")
    assert page.locator("#headline tr:has(.forest):has(.rival):has(.scope)").count() == 5
    assert is_on_screen(page.locator("#headline"))
    assert is_on_screen(page.locator("#notable tr").nth(1))


def test_a_headline_row_says_whose_number_is_whose(visit, sample):
    page = visit(sample)
    said = words(row(page, "neurons.layer-12"))
    assert said.startswith("≈ differs in six small generators")
    theirs = "the source's 30–36% (we allow ± 10% of it)"
    assert f"tuned share: ours 10.8% [7.8%, 13.8%]; {theirs}: smaller" in said
    assert "Control against generators relabelled at random: ? inconclusive" in said
    assert "45–62: not comparable (it depends on N)" in words(row(page, "neurons.stable-set"))
    assert row(page, "neurons.stable-set").locator(".printed").count() == 0
    assert "Extension to other-lm: ✗ fail" in words(row(page, "sae.jaccard"))
    assert "unasked-lm" not in page.inner_text("#summary")


def test_subjects_that_disagree_have_counts_and_no_badge(visit, sample):
    page = visit(sample)
    for verdict in (row(page, "neurons.flip-ratio"), card(page, "neurons.flip-ratio")):
        assert words(verdict.locator(".verdict")).startswith("5 pass, 1 inconclusive")
        assert verdict.locator(".verdict .badge").count() == 0
    assert "ours 718" not in page.inner_text("#headline")
    assert row(page, "neurons.flip-ratio").locator(".beyond").count() == 1


def test_the_rest_of_what_did_not_hold_is_a_link_away(visit, sample):
    page = visit(sample)
    page.click("text=And 2 more")
    assert is_on_screen(page.locator("#more"))
    assert "sae.more-3" in page.inner_text("#more")


def test_slips_are_no_red_failures(visit, sample):
    page = visit(sample)
    for grade in ("erratum", "wording"):
        assert card(page, f"neurons.audit.{grade}").locator(".badge.fail").count() == 0
        assert grade in card(page, f"neurons.audit.{grade}").locator(".verdict").inner_text()
        assert grade not in page.inner_text("#notable") + page.inner_text("#more")


def test_a_card_holds_its_plot_controls_remedy_and_commands(visit, sample):
    page = visit(sample)
    unfold(page)
    assert card(page, "neurons.layer-12").locator("figure img").count() == 1
    assert "neurons.twins" in card(page, "neurons.layer-12").locator(".control a").all_inner_texts()
    assert "9 times as many texts" in card(page, "neurons.twins").locator(".settle").inner_text()
    assert card(page, "sae.jaccard").locator(".command").count() == 2
    needs = card(page, "neurons.attacks").locator(".needs").inner_text()
    assert "in place of FILE" in needs
    assert "You need the file mine.csv" in needs


def test_the_legend_defines_every_verdict_and_provenance_hides_nothing(visit, sample):
    page = visit(sample)
    defined = {term.split()[-1] for term in page.locator("#legend dt").all_inner_texts()}
    assert set(page.locator("#verdict option").all_inner_texts()) - defined == {"all"}
    assert "48cc16aeec50" * 3 in page.inner_text("#provenance")
    assert (
        page.eval_on_selector("#provenance .scroll", "e => getComputedStyle(e).maxHeight") == "none"
    )


def test_the_shipped_report_is_whole(visit, bundled):
    page = visit(bundled)
    assert page.locator("#headline tr").count() == 5
    assert is_on_screen(page.locator("#headline"))
    widths = page.eval_on_selector_all("figure img", "all => all.map(i => i.naturalWidth)")
    assert min(widths) > 0
    assert "bert-base-uncased@" in page.inner_text("#provenance")
    links = page.eval_on_selector_all("a[href^='#']", "all => all.map(a => a.hash.slice(1))")
    ids = page.eval_on_selector_all("[id]", "all => all.map(e => e.id)")
    assert set(links) <= set(ids)
    files = page.eval_on_selector_all(".csv", "all => all.map(a => a.download)")
    assert (len(set(ids)), len(set(files))) == (len(ids), len(files))


@pytest.mark.parametrize("report", ["sample", "bundled"])
def test_a_phone_shows_every_number_and_can_read_the_plots(visit, request, report):
    page = visit(request.getfixturevalue(report), **PHONE)
    assert is_on_screen(page.locator("#headline .sentence").first)
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    edges = "all => all.map(e => e.getBoundingClientRect().right)"
    assert max(page.eval_on_selector_all(".checks td, .brief td, .strip", edges)) <= 390
    heights = "all => all.map(e => e.getBoundingClientRect().height)"
    assert min(page.eval_on_selector_all(".strip text", heights)) >= 11
    # The smallest text of a plot has 10 px at full size.
    scales = "all => all.map(image => image.width / image.naturalWidth)"
    assert min(page.eval_on_selector_all("figure img", scales)) >= 0.89


@pytest.mark.parametrize(
    ("verdict", "text", "found"),
    [
        ("fail", "ablation", ["neurons.self-contained"]),
        ("inconclusive", "ABLATING cost", ["neurons.self-contained"]),
        ("", "30-36", ["neurons.layer-12"]),
        ("", "10-16x", ["neurons.flip-ratio"]),
        ("mixed", "patched", ["neurons.flip-ratio"]),
        ("", "tuning", ["neurons.layer-12"]),
        ("erratum", "", ["neurons.audit.erratum"]),
    ],
)
def test_search_finds_what_a_reader_types(visit, sample, verdict, text, found):
    page = visit(sample)
    unfold(page)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.select_option("#verdict", verdict)
    page.fill("#text", text)
    assert shown(page) == found
    assert is_on_screen(card(page, found[0]).locator("summary"))


def test_no_match_says_so_and_offers_a_way_back(visit, sample):
    page = visit(sample)
    everything = shown(page)
    page.select_option("#study", "sae")
    page.select_option("#kind", "audit")
    assert 'Nothing matches study "sae", kind "audit".' in page.inner_text("#filtering")
    assert is_on_screen(page.locator("#filtering"))
    page.click("text=Show all")
    assert (shown(page), page.is_visible("#filtering")) == (everything, False)


def test_a_card_has_an_address(visit, sample):
    page = visit(sample, "#claim-neurons.cav")
    assert is_on_screen(card(page, "neurons.cav").locator(".command"))
    card(page, "neurons.logo").locator("summary b").click()
    assert page.url.endswith("#claim-neurons.logo")
    card(page, "sae.more-1").locator(".self").click()
    assert page.url.endswith("#claim-sae.more-1")
    assert card(page, "sae.more-1").locator(".command").is_visible()

    page.select_option("#study", "neurons")
    assert "#" not in page.url
    page.goto(page.url + "#claim-sae.more-2")
    card(page, "sae.more-2").locator(".command").wait_for()
    assert is_on_screen(card(page, "sae.more-2").locator("summary"))


def test_back_brings_back_the_filters_and_what_they_showed(visit, sample):
    page = visit(sample)
    page.select_option("#verdict", "fail")
    failures = shown(page)
    page.click("#headline >> text=neurons.logo")
    assert card(page, "neurons.logo").locator(".command").is_visible()
    assert page.input_value("#verdict") == ""
    page.go_back()
    page.wait_for_selector("#filtering")
    assert (page.input_value("#verdict"), shown(page)) == ("fail", failures)

    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#verdict"), shown(page)) == ("fail", failures)


@pytest.mark.parametrize("scripts", [True, False])
def test_print_unfolds_every_claim(visit, sample, scripts):
    page = visit(sample, java_script_enabled=scripts)
    folded = card(page, "neurons.cav").locator(".command")
    assert not folded.is_visible()
    page.emulate_media(media="print")
    assert folded.is_visible()
    assert not page.is_visible("nav")


def test_print_fits_the_paper_and_says_if_it_is_filtered(visit, bundled):
    page = visit(bundled, viewport={"width": 700, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    size = page.eval_on_selector(".data td", "e => parseFloat(getComputedStyle(e).fontSize)")
    assert size * 72 / 96 >= 7.9
    page.emulate_media(media="screen")
    page.select_option("#study", "sae")
    page.emulate_media(media="print")
    assert page.locator("#filtering").is_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_colour_schemes_can_be_read(visit, sample, scheme):
    def luminance(colour):
        channels = (int(n) / 255 for n in re.findall(r"\d+", colour)[:3])
        red, green, blue = (((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    page = visit(sample, color_scheme=scheme)
    read = "all => all.map(e => getComputedStyle(e)).map(s => [s.color, s.backgroundColor])"
    pairs = page.eval_on_selector_all("body, .badge, .counts span, .gist, .role, a", read)
    paper = pairs[0][1]
    assert (luminance(paper) < 0.1) == (scheme == "dark")
    for ink, ground in pairs:
        dark, light = sorted(map(luminance, (ink, paper if ground.startswith("rgba") else ground)))
        assert light / dark >= 4.5


CHANGING = """
    @claim("s.a-known")
    def test_known(expect):
        "It is known to fail."
        expect.effect("e", Estimate(-2, -3, -1), above=0)

    @claim("s.b-moved")
    def test_moved(expect):
        "It moves."
        expect.effect("e", {value}, above=0)

    @claim("s.c-broken")
    def test_broken(expect):
        "It breaks."
        expect.effect("e", 1 / {divisor}, above=0)
"""


def test_errors_and_changes_come_before_known_failures(visit, project):
    project.write(CHANGING.format(value=5, divisor=1))
    project.run("--claims-report=base")
    project.write(CHANGING.format(value=9, divisor=0))
    project.run("--claims-baseline=base")
    page = visit(project.path / "reports/latest", **PHONE)
    broken, moved, known = map(words, page.locator("#notable tr").all())
    assert re.match(r"! error s.c-broken .*ZeroDivisionError", broken)
    assert "Changed since the baseline: 'e' moved from 5 to 9" in moved
    assert "known to the baseline e: -2 [-3, -1]" in known
    assert "1 changed, 1 known to fail" in page.inner_text("#summary .alert")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_page_of_shuffles_lists_what_keeps_passing(visit, project):
    project.write("""
        @claim("s.vacuous")
        def test_vacuous(expect, null):
            "It always passes."
            expect.effect("e", 1, above=0)

        @claim("s.sound")
        def test_sound(expect, null):
            "It needs the labels."
            expect.effect("e", -1 if null.kind else 1, above=0)
    """)
    project.run("--claims-falsify")
    page = visit(project.path / "reports/falsify")
    assert "shuffled" in page.inner_text("h1")
    assert page.locator("#notable a").all_inner_texts() == ["s.vacuous"]
    assert "Passed on 3 of 3 shuffles" in page.inner_text("#notable")
    assert "Passed on 0 of 1 shuffles" in row(page, "s.sound").inner_text()


def test_each_printed_command_runs(visit, project):
    project.write(
        """
        def pytest_addoption(parser):
            parser.addoption("--large", action="store_true")
            parser.addoption("--texts")
        def pytest_claims_studies():
            evidence = Evidence(name="mine", key="1", options=("--texts=my texts.csv",))
            return [Study(id="s", evidence=evidence)]
        """,
        "conftest",
    )
    project.write("""
        @pytest.mark.parametrize("model", ["small", "large"])
        @claim("s.it's")
        def test_sizes(expect, pytestconfig, model):
            "It holds at each size."
            assert pytestconfig.getoption("--texts") == "my texts.csv"
            if model == "large" and not pytestconfig.getoption("--large"):
                raise NotAsked("run it with --large", options=["--large"])

        @claim("s.sums", audit=True)
        def test_sums():
            "It adds up."
            assert True
    """)
    project.run("--texts=my texts.csv")
    page = visit(project.path / "reports/latest")
    assert "You need the file my texts.csv" in page.inner_text(".needs")
    verdicts = []
    for command in page.locator(".command").all_inner_texts():
        assert project.pytester.run(sys.executable, "-m", *shlex.split(command)).ret == 0
        verdicts.append([claim["verdict"] for claim in project.report["claims"]])
    assert verdicts == [["not-run", "pass"], ["pass", "pass"], ["pass"]]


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
    assert header[:5] == [
        "Subject",
        ODD,
        *(f"Rate{end} [fraction]" for end in ("", " (low)", " (high)")),
    ]
    assert rows[1] == ["'=1+1", "'-x", "-0.5", "-0.6", "0.25", "", "1.0", "2.0"]


def test_a_failed_property_shows_its_counterexample(visit, project, load_plugin):
    load_plugin("_hypothesis_pytestplugin")
    project.write("""
        from hypothesis import given, settings, strategies as st
        @claim("s.small")
        @settings(derandomize=True, database=None)
        @given(st.integers())
        def test_small(n):
            "Numbers are small."
            assert n < 17
    """)
    project.run().assert_outcomes(failed=1)
    assert project.claim["verdict"] == "fail"
    assert "n=17" in project.markdown
    assert "n=17" in visit(project.path / "reports/latest").inner_text(".counterexample")
