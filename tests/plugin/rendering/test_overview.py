"""What the page, the terminal and the Markdown say first."""

import csv
import html
import io
import re

import pytest
from msgspec.structs import replace

from pytest_claims.analysis.intervals import Estimate
from pytest_claims.formatting import cell
from pytest_claims.rendering import markdown, overview, page, spreadsheet, summary, terminal
from pytest_claims.rendering.overview import Overview
from tests.support.sample_report import effect, figure, headlines, report, result, sample


class Screen:
    """Stands in for pytest's terminal reporter."""

    def __init__(self, verbosity):
        self.verbosity, self.lines = verbosity, []

    def section(self, title):
        pass

    def line(self, text, **markup):
        self.lines.append(text)


def on_terminal(found, verbosity=0):
    terminal.summarise(found, screen := Screen(verbosity))
    return " ".join(" ".join(screen.lines).split())


def in_markdown(found):
    return markdown.render(found).partition("What the words mean")[0].replace("\\", "")


def only(*results):
    [finding] = Overview.of(report(results)).findings
    return finding


def test_kinds_are_counted_apart_and_an_extension_is_a_control():
    assert dict(Overview.of(sample()).tallies()) == {
        "12 claims": "3 pass, 6 differs, 2 mixed, 1 not-run",
        "10 controls": "6 pass, 2 fail, 2 inconclusive",
        "3 audits": "1 fail, 1 erratum, 1 wording",
    }


def test_what_did_not_hold_is_ordered_by_importance():
    fails, differs = [effect(-1)], [effect(1), figure("n", 9, 1)]
    ordered = [
        result("s.z", "Error.", verdict="error", control_of="s.x"),
        result("s.yz", "Changed, and fails.", *fails, changes=["it failed"]),
        result("s.y", "Changed, and passes.", effect(1), headline=True, changes=["it moved"]),
        result("s.x", "Headline.", *fails, headline=True),
        result("s.w", "Headline.", *differs, headline=True),
        result("s.va", "Rival of a headline.", *fails, control_of="s.y", rival="chance"),
        result("s.t", "Audit.", *fails, grade="material"),
        result("s.ta", "Ungraded audit.", *fails, grade=None),
        result("s.v", "Claim.", *fails),
        result("s.u", "Claim.", *differs),
        result("s.s", "Control of a headline.", *fails, control_of="s.x"),
        result("s.r", "Control.", *fails, control_of="s.v"),
    ]
    left_out = [result("s.a", "A.", *fails, grade="erratum"), result("s.b", "B.", effect(0))]
    setbacks = Overview.of(report([*ordered, *left_out])).setbacks
    assert [finding.first for finding in setbacks] == ordered


def test_a_failure_quotes_the_check_and_the_subject_that_failed():
    finding = only(
        *(
            result("s.a", "A.", figure("n", 1, 1), effect(1, "e"), effect(x, "f"), subject=subject)
            for subject, x in {"a": 0.5, "b": -0.2, "c": 0.6}.items()
        )
    )
    assert finding.gist == "f: -20 pp [-23 pp, -17 pp], needs to be above 0 pp (b)"


def test_subjects_that_did_not_run_are_counted_and_all_are_in_natural_order():
    finding = only(
        result("s.a", "A.", effect(1), subject="layer 10"),
        result("s.a", "A.", verdict="not-run", subject="layer 2"),
    )
    assert (finding.standing, finding.subjects) == ("1 pass, 1 not-run", "layer 2, layer 10")


@pytest.mark.parametrize("render", [on_terminal, in_markdown])
def test_the_terminal_and_the_markdown_say_what_the_page_says(render):
    text = render(sample())
    for part in (
        "arXiv:2609.30287",
        "Small SAEs, not the source's.",
        "5 pass, 1 inconclusive",
        "in six small generators",
        "ours 10.8% [7.8%, 13.8%]; the source's 30–36% (we allow ± 10% of it): smaller",
        "ours 0.137 (no interval)",
        "not comparable (it depends on N)",
        "ontrol against character n-grams: fail; the selection is ahead of its rival: -5 pp",
        "xtension",
        "About 9 times as many texts",
        "the cost is small: -7 pp [-10 pp, -4 pp]",
        "neurons.audit.material",
        "1 erratum, 1 wording",
    ):
        assert part in text
    for noise in ("ours 718", "unasked-lm", "audit.erratum", "audit.wording", "figure"):
        assert noise not in text


def on_page(found):
    header = page.render(found).partition("<body>")[2].partition("</header>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", header)).split())


@pytest.mark.parametrize("render", [on_terminal, in_markdown, on_page])
class TestAHeadlineRow:
    """Many claims that pass stand beside it, so the terminal does not list the study in full."""

    def opening(self, render, *results):
        others = [result(f"s.z{i}", "Z.", effect(1)) for i in range(9)]
        return render(report([*results, *others]))

    @pytest.mark.parametrize(
        ("rival", "caveat"),
        [
            ("word counts", "but a dull rival does as well: word counts"),
            ("", "but a control fails: s.b"),
        ],
    )
    def test_has_a_failed_control_beside_its_verdict(self, render, rival, caveat):
        claim = result("s.a", "A.", effect(1), headline=True)
        control = result("s.b", "B.", effect(-1), control_of="s.a", rival=rival)
        assert re.search(f"in small SAEs,? {caveat}", self.opening(render, claim, control))

    def test_says_when_only_the_interval_reaches_the_printed_number(self, render):
        wide = result("s.a", "A.", figure("n", Estimate(2, -40, 44), 30), headline=True)
        assert "consistent only by its interval" in self.opening(render, wide)

    def test_quotes_the_subject_that_failed_and_the_check_that_is_open(self, render):
        def on(subject, n, lead):
            checks = figure("n", n, 1), effect(lead, "the lead")
            return result("s.a", "A.", *checks, subject=subject, headline=True)

        text = self.opening(render, on("a", 1, 1), on("b", 1, 0.01), on("c", 5, 0.01))
        row = text.partition(" A.")[2].lower().partition("what did not hold")[0]
        assert "ours 5 (no interval), c" in row
        assert "b: cannot tell: the lead (1 pp [-2 pp, 4 pp]" in row
        assert "to settle it: b: about 9 times" in row

    def test_gives_no_number_of_a_rival_that_a_precondition_voids(self, render):
        claim = result("s.a", "A.", effect(1), headline=True)
        checks = effect(0.5), lambda e: e.given("it detects", -1, above=0)
        control = result("s.b", "B.", *checks, control_of="s.a", rival="chance")
        text = self.opening(render, claim, control)
        assert "precondition not shown: it detects" in text
        assert "50 pp" not in text

    def test_shows_a_change_and_does_not_say_that_it_failed(self, render):
        claim = result("s.a", "A.", effect(1), headline=True, changes=["it moved"])
        other = result("s.b", "B.", effect(-1))
        text = self.opening(render, claim, other).lower()
        assert "it moved" in text.rpartition("what changed or did not hold")[0]

    def test_is_given_to_the_first_claims_if_none_is_marked(self, render):
        claims = [result(f"s.t{i}", f"Sentence {i}.", effect(1)) for i in range(1, 13)]
        assert re.findall(r"Sentence (\d+)", self.opening(render, *claims)) == list("12345")


def test_a_caveat_counts_the_subjects_on_which_the_control_fails():
    rival = {"control_of": "s.a", "rival": "chance"}
    controls = [result("s.b", "B.", effect(x), subject=str(x), **rival) for x in (-1, 0, 1)]
    controls.append(result("s.b", "B.", verdict="not-run", subject="none", **rival))
    claim = Overview.of(report([result("s.a", "A.", effect(1)), *controls])).findings[0]
    assert claim.caveat == "but a dull rival does as well: chance, for 1 of 3 subjects"


def test_an_error_hides_no_failure_of_another_subject():
    finding = only(
        result("s.a", "A.", effect(-1), subject="a"),
        result("s.a", "A.", verdict="error", reason="KeyError", subject="b"),
    )
    assert finding.gist.startswith("b: KeyError · it leads: -100 pp")


def test_a_grade_and_a_scope_are_given_only_to_what_was_found():
    assert overview.role(only(result("s.a", "A.", effect(1), grade="material"))) == "audit"
    assert only(result("s.a", "A.", verdict="not-run")).scoped == "not-run"


@pytest.mark.parametrize(
    ("check", "text"),
    [
        (
            lambda e: e.effect("e", 0.50004, above=0.5, unit="%"),
            "e: 50.004% (no interval), needs to be above 50%",
        ),
        (
            lambda e: e.effect("e", Estimate(0.9997, 0.9996, 0.9998), below=1, unit="%"),
            "e: 99.97% [99.96%, 99.98%], needs to be below 100%",
        ),
        (
            lambda e: e.effect("e", 0.08332, below=1 / 12, unit="%"),
            "e: 8.332% (no interval), needs to be below 8.333%",
        ),
        (
            lambda e: e.figure("f", 0.9124, printed=0.9121, abs=0.0001, unit="%"),
            "f: ours 91.24% (no interval); the source's 91.21% (we allow ± 0.01 pp): larger",
        ),
        (lambda e: e.figure("f", 1234.5, printed=1234.5, abs=1), "f: 1,234.5 (no interval), as"),
        (lambda e: e.effect("e", 2 / 3, above=1 / 3), "e: 0.667 (no interval), needs to be above"),
    ],
)
def test_rounding_neither_contradicts_an_outcome_nor_misquotes_the_source(check, text):
    assert only(result("s.a", "A.", check)).gist.startswith(text)


def test_a_number_that_cannot_be_compared_needs_no_tolerance():
    found = only(result("s.a", "A.", lambda e: e.figure("n", 9, printed=1, incomparable="why")))
    assert found.lead[0].outcomes == "not comparable (why)"


def test_markdown_holds_no_control_character():
    assert "\x1b" not in markdown.render(report([result("s.a", "\x1b[2JA.", effect(1))]))


def test_verbose_lists_everything():
    assert "and 2 more, which -v lists" in on_terminal(sample())
    assert "erratum neurons.audit.erratum" in on_terminal(sample(), verbosity=1)


@pytest.mark.parametrize("render", [on_terminal, in_markdown, page.render])
def test_headlines_without_their_controls_say_so(render):
    assert render(report(list(headlines()), partial=True)).count(overview.NO_RIVAL) == 5


@pytest.mark.parametrize("own", [[], [{"verdict": "not-run", "subject": "gemma"}]])
def test_a_headline_that_ran_only_as_an_extension_keeps_its_row(own):
    other = {"extension": True, "subject": "tiny"}
    found = report(
        [
            result("s.a", "A.", effect(1), headline=True, **other),
            result("s.b", "B.", effect(1), control_of="s.a", rival="chance", **other),
            *(result("s.a", "A.", headline=True, **fields) for fields in own),
        ]
    )
    [row] = Overview.of(found).headlines
    assert (row.name, [r.first.rival for r in row.rivals]) == ("s.a (extension)", ["chance"])
    assert "a model that the source never used" in page.render(found).partition("</header>")[0]


def test_verdicts_of_earlier_rules_are_marked():
    old = result("s.a", "A.", effect(1), figure("n", 9, 1), verdict="pass")
    old.checks[1] = replace(old.checks[1], decides=False)
    assert only(old).gist.endswith("larger (did not count)")
    assert sum("earlier rules" in alert for alert in summary.alerts(report([old, old]))) == 1
    assert not list(summary.alerts(sample()))


def test_a_shuffle_that_differs_counts_as_a_pass():
    lucky = result("s.a", "A.", effect(1), verdict="differs", shuffles=["differs", "fail"])
    assert "s.a (1 of 2 shuffles)" in on_terminal(report([lucky], falsify=True))


def test_the_csv_of_checks_names_units_and_missing_intervals():
    unbounded = figure("g", Estimate(2, 1, float("inf")), 2, "×")
    finding = only(result("s.a", "A.", effect(1), figure("f", 0.5, 0.5, "%"), unbounded))
    text = spreadsheet.to_csv(spreadsheet.checks_table(finding)).decode("utf-8-sig")
    assert [(row["Unit"], row["Interval"]) for row in csv.DictReader(io.StringIO(text))] == [
        ("difference of fractions", "bounded"),
        ("fraction", "no interval"),
        ("ratio", "unbounded"),
    ]


def test_rounding_noise_is_not_printed_and_small_numbers_are():
    assert cell((0.53, -1e-12, 0.9)) == "0.53 [0, 0.9]"
    assert cell((2e-12, 1e-12, 3e-12)) == "2e-12 [1e-12, 3e-12]"
