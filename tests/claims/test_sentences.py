"""Each shipped sentence that passes holds only numbers and subjects that its checks cover."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.record import Claim, read_report

ROOT = Path(__file__).parents[2]
REPORTS = {name: ROOT / "reports" / name for name in ("bundled", "raid-sample")}
HEADLINE = {"sae.jaccard"} | {
    f"neurons.{name}" for name in ("stable-set", "flip-ratio", "layer-12", "logo")
}

_COUNTS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
WORDS = {word: str(n) for n, word in enumerate(_COUNTS, start=1)}
WORDS |= {"twice": "2", "half": "0.5", "quarter": "0.25", "fifth": "0.2", "tenth": "0.1"}
# "One" and "two" are mostly pronouns, as in "a base one" or "two forms", unless a unit follows.
_WORD = rf"\b(?:(?:one|two)(?= points?| times| in )|{'|'.join(list(WORDS)[2:])})\b"
NUMBER = re.compile(rf"(?<![\w.])\d(?:,?\d)*(?:\.\d+)?|{_WORD}", re.IGNORECASE)
# Places in a source, and names with digits in them.
NAMES = re.compile(r"(Tables?|Figures?|§) ?[\d.]+( and \d+)?|\b(GPT|gpt)-?\d\b")
SUBJECTS = ("gemma", "cohere", "llama", "mistral", "mpt", "gpt2", "gpt4", "smollm2", "distilbert")


def numbers(text):
    return [WORDS.get(n.lower(), n.replace(",", "")) for n in NUMBER.findall(NAMES.sub("", text))]


def plain(text):
    return text.lower().replace("gpt-", "gpt")


def uncovered(claim, checks):
    """The numbers and subjects of its sentence that none of `checks` covers."""
    counting = [check for check in checks if check.decides]
    names = " ".join(check.name for check in counting)
    values = [float(n) for n in numbers(names)]
    for check in counting:
        stated = [abs(x) for x in check.printed or check.region if x is not None]
        if check.printed:  # its tolerance
            stated.append(check.region[1] - check.printed[1])
        values += stated + [100 * x for x in stated if check.unit in ("%", "pp")]
    missing = [
        n
        for n in numbers(claim.statement)
        if not any(abs(float(n) - x) <= 0.501 * 10 ** -len(n.partition(".")[2]) for x in values)
    ]
    tested = plain(f"{claim.subject} {claim.scope} {names}")
    named = [name for name in SUBJECTS if re.search(rf"\b{name}\b", plain(claim.statement))]
    # An audit reads the source's tables, which hold all of its subjects.
    return missing + [name for name in named if name not in tested and claim.kind != "audit"]


@pytest.fixture(scope="module", params=REPORTS)
def claims(request):
    return read_report(REPORTS[request.param]).claims


def test_a_passing_sentence_holds_nothing_that_no_check_covers(claims):
    of_all_subjects = defaultdict(list)
    for claim in claims:
        of_all_subjects[claim.id] += claim.checks
    faults = {
        claim.key: uncovered(claim, of_all_subjects[claim.id] if claim.audit else claim.checks)
        for claim in claims
        if claim.verdict in ("pass", "differs")
    }
    assert len(faults) > 50
    assert {key: found for key, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    ("statement", "missing"),
    [
        ("GPT-2 keeps over half, or 86–94% (Table 4).", []),
        ("It keeps 86–94%, and 30–36% lie in the last layer.", ["30", "36"]),
        ("It keeps 86–94% with 45 neurons.", ["45"]),
        ("It keeps four times as much in Gemma.", ["4", "gemma"]),
    ],
)
def test_the_test_finds_what_is_not_covered(statement, missing):
    expect = Expect()
    expect.effect("kept", Estimate(0.9, 0.8, 1), above=0.5, unit="%")
    expect.figure("share", 0.9, printed=(0.86, 0.94), abs=0.03, unit="%")
    expect.figure("neurons", 50, printed=45, abs=9, incomparable="it depends on N")
    claim = Claim(id="s.one", subject="gpt2", statement=statement, verdict="pass")
    assert uncovered(claim, expect.checks) == missing


def test_no_pass_stands_beside_a_number_that_missed(claims):
    outcomes = {check.outcome for c in claims if c.verdict == "pass" for check in c.checks}
    assert outcomes <= {"pass", "consistent", "incomparable"}


def test_a_sentence_that_passes_thanks_to_its_tolerance_alone_says_so(claims):
    def needs_it(check):
        low, high = (check.low, check.high) if check.has_interval else (check.value, check.value)
        return low > check.printed[1] or high < check.printed[0]

    lenient = {
        claim.statement
        for claim in claims
        if claim.verdict == "pass" and not claim.audit
        if any(check.outcome == "consistent" and needs_it(check) for check in claim.checks)
    }
    assert [statement for statement in lenient if "give or take" not in statement] == []


def test_each_verdict_has_its_scope_and_each_inconclusive_its_remedy(claims):
    assert [c.key for c in claims if not c.audit and not c.scope] == []
    assert [c.key for c in claims if c.verdict == "inconclusive" and not c.settle] == []


def test_each_headline_has_a_control_against_a_dull_rival(claims):
    headline = {claim.id for claim in claims if claim.headline}
    assert headline <= {claim.control_of for claim in claims if claim.rival and claim.checks}
    assert HEADLINE - headline <= {"sae.jaccard"}  # the SAE study uses no corpus
    assert headline <= HEADLINE


def test_the_reports_have_the_sentences_and_commands_of_the_code(project):
    """A sentence that is reworded is then checked above, and no printed command is stale."""
    listed = project.cli("list", "--thorough").stdout.str().split()
    stored = read_report(REPORTS["bundled"]).claims
    assert [c.id for c in stored if c.statement not in " ".join(listed)] == []
    assert {word for word in listed if re.fullmatch(r"(neurons|sae)\.[\w.-]+", word)} == {
        claim.id for claim in stored
    }
