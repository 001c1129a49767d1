"""The run record: report.json, from which every rendering is made. See docs/reports.md."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

FORMAT = 3
SUBJECT = "Subject"  # the column that tells subjects apart once their tables are joined

Verdict = Literal["pass", "differs", "fail", "inconclusive", "not-run", "error"]
Outcome = Literal[
    "pass", "fail", "inconclusive", "consistent", "larger", "smaller", "undefined", "incomparable"
]
Kind = Literal["claim", "control", "audit"]
Grade = Literal["material", "erratum", "wording"]
Unit = Literal["", "%", "pp", "×"]
# Of a share of another quantity, such as a gain, which may lie far beyond 100%.
RelativeUnit = Literal["relative %", "relative pp"]
GivenUnit = Unit | RelativeUnit
PlotKind = Literal["line", "bar", "scatter", "heatmap"]
Cell = str | float | tuple[float | None, float | None, float | None] | None


class RecordError(ValueError):
    """A stored report cannot be used as asked."""


class Evidence(Struct, frozen=True, kw_only=True):
    """The data, model and protocol that a study is tested on in this run.

    Parameters
    ----------
    name : str
        A short name, such as that of the data file.
    key : str
        What identifies the data, such as its hash. A baseline applies only where the keys agree.
    label : str, optional
        The kind of test that this makes, such as "replication on independent data".
    description : str, optional
        What the evidence consists of.
    limits : str, optional
        What it can and cannot show.
    own : bool, default=False
        Whether data, model and protocol are the source's own. If so, a figure that is off fails
        its claim. If not, the claim `differs`, provided that its effect is shown.
    options : tuple of str, optional
        The command-line options that select this evidence. They are added to each claim's command.
    scope : str, optional
        What stands beside each verdict, such as "in 500 tosses". The default is "on" and `name`.
    over : str, default="observations"
        The sampling unit in the plural, such as "texts": what more data would be more of.
    """

    name: str
    key: str
    label: str = ""
    description: str = ""
    limits: str = ""
    own: bool = False
    options: tuple[str, ...] = ()
    scope: str = ""
    over: str = "observations"


class Study(Struct, frozen=True, kw_only=True):
    """A paper or other source whose claims are tested, as `pytest_claims_studies` declares it.

    Parameters
    ----------
    id : str
        The study's claims are those whose ids start with this and a full stop.
    title : str, optional
        Its short name, for a reader who does not know the id.
    citation : str, optional
        The reference to the source.
    own_data : str, optional
        A description of the data that the source itself used.
    evidence : Evidence, optional
        What this run tests it on. Without any, the data counts as the author's own.
    untested : tuple of str, optional
        The parts of the source that no claim covers.
    departures : tuple of str, optional
        Where the method here differs from the source's.
    """

    id: str
    title: str = ""
    citation: str = ""
    own_data: str = ""
    evidence: Evidence | None = None
    untested: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()


class Check(Struct, frozen=True, kw_only=True):
    """One judged value: an effect, a figure, a precondition or an assertion.

    Numbers that are not finite are stored as None.

    Attributes
    ----------
    name, kind
        What was checked, and by which kind of check. A baseline matches checks by name.
    value, low, high, has_interval, p
        The measurement, with its 90% interval, the p-value of a permutation test, or neither.
    unit
        How the numbers are shown. With "%" and "pp" they are stored as fractions.
    region, printed, expected
        The accepted region; a figure's printed range, before its tolerance; and what was expected
        in words, or the named constants of an assertion.
    outcome, reason, settle
        The result; why it is inconclusive, undefined or incomparable; and what would decide it.
    decides
        Whether it counts towards the claim's verdict.
    drift
        How far the value and its interval's ends may move from a baseline's. None is any distance.
    times
        How often an assertion held before it failed, or in how many subtests it held.
    """

    name: str
    kind: Literal["effect", "figure", "precondition", "assertion"]
    value: float | None = None
    low: float | None = None
    high: float | None = None
    has_interval: bool = False
    p: float | None = None
    unit: Unit = ""
    expected: str = ""
    region: tuple[float | None, float | None] = (None, None)
    printed: tuple[float, float] | None = None
    outcome: Outcome
    reason: str = ""
    settle: str = ""
    decides: bool = True
    drift: float | None = 0.0
    times: int = 0

    @property
    def refuted(self) -> bool:
        return self.decides and self.outcome in ("fail", "larger", "smaller")


class Table(Struct, frozen=True, kw_only=True):
    """A table of one claim: its title, each column's unit, and its rows.

    A cell is text, a number, None, or `(value, low, high)`. A range has None as its value.
    """

    title: str
    units: dict[str, Unit]
    rows: list[dict[str, Cell]]


class Plot(Struct, frozen=True, kw_only=True):
    """A plot of the table that `table` names. The fields are the arguments of `Expect.plot`."""

    table: str
    kind: PlotKind
    caption: str
    x: str
    y: list[str]
    printed: list[str] = field(default_factory=list)
    by: str = ""
    panels: str = ""
    marks: dict[str, float] = field(default_factory=dict)


class Tolerance(Struct, frozen=True, kw_only=True):
    """A drift tolerance: `abs`, or `rel` times the size if that is more. None is any distance."""

    abs: float | None = 0.0
    rel: float = 0.0


class Claim(Struct, kw_only=True):
    """The result of one claim on one subject.

    Attributes
    ----------
    id
        The marker's id. The part before its first full stop names the study.
    format
        The format of the release that reached this result, since a baseline may hold older ones.
    subject
        The test's parameters as text, or None if it has none.
    statement, source
        The first paragraph of the test's docstring, and the claim's place in the source.
    file, command
        The test's file, relative to pytest's root folder, and what reruns this claim alone.
    kind
        "claim", "control" or "audit". The three are counted apart.
    control_of, rival
        For a control: the id of the claim that it qualifies, and the name of its dull rival.
    extension
        Whether it ran in a model that the source never used. It then counts as a control.
    audit, grade
        Whether it checks the source against its own numbers, and how grave a failure would be.
    no_null
        Why no shuffle applies to it under `--claims-falsify`.
    headline
        Whether it is marked as one of its study's main claims.
    verdict, scope
        The verdict, and the evidence that it speaks of.
    reason, settle
        Why it did not pass, and what would decide an inconclusive verdict.
    asked
        False for a claim that runs only on request, and was not requested.
    checks
        Its effects, figures, preconditions and assertions.
    notes, data, tables, plots
        What the test added with `note`, with `record` or `members`, with `table` and with `plot`.
    counterexample
        The input on which a hypothesis property failed.
    shuffles
        Under `--claims-falsify`, the verdict on each shuffle.
    min_jaccard, drift
        The drift tolerances of each set in `data`, and those from `Expect.allow_drift` by name.
    unreached
        The checks that a failed assertion kept from running.
    known
        Whether the baseline records this same failure.
    tipped_from
        The baseline's verdict, if it differs only because a number within its drift tolerance
        crossed a threshold.
    changes
        A sentence for each thing that has changed since the baseline.
    """

    id: str
    format: int = 2
    subject: str | None = None
    statement: str = ""
    source: str = ""
    file: str = ""
    command: str = ""
    kind: Kind = "claim"
    control_of: str = ""
    rival: str = ""
    extension: bool = False
    grade: Grade | None = None
    no_null: str = ""
    headline: bool = False
    audit: bool = False
    verdict: Verdict
    scope: str = ""
    reason: str | None = None
    settle: str = ""
    asked: bool = True
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    counterexample: str = ""
    shuffles: list[Verdict] = field(default_factory=list)
    min_jaccard: dict[str, float] = field(default_factory=dict)
    drift: dict[str, Tolerance] = field(default_factory=dict)
    unreached: list[str] = field(default_factory=list)
    known: bool = False
    tipped_from: Verdict | None = None
    changes: list[str] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, str]:
        return self.id, self.subject or ""

    @property
    def study(self) -> str:
        return self.id.partition(".")[0]


class Stage(Struct, kw_only=True):
    """Time spent on one kind of work, and how many of its items were computed or reused."""

    seconds: float = 0.0
    computed: int = 0
    cached: int = 0

    def add(self, other: "Stage") -> None:
        self.seconds = round(self.seconds + other.seconds, 2)
        self.computed += other.computed
        self.cached += other.cached


class Run(Struct, kw_only=True):
    """The circumstances of a run, and what it left undone.

    Attributes
    ----------
    evidence
        The names of the studies' evidence, joined by " + ".
    started, seconds, commit, paths
        When it began, in UTC; how long it took; at which Git commit; and on which test paths.
    partial, falsify
        Whether claims were filtered out or not reached, and whether the evidence was shuffled.
    baseline, accepted
        The name of the baseline that it was compared with, and whether it is itself a baseline.
    broken, other_evidence
        Sentences on why it did not finish, and on the studies that the baseline has on other data.
    vanished, left_out, newly_left_out
        The id and subject of the baseline's claims that no longer exist; of those that the
        project's configuration keeps from running; and of such ones that are not yet accepted.
    provenance, stages
        Versions, model revisions and seeds; and the time spent on each kind of work.
    """

    evidence: str
    started: str = ""
    seconds: float = 0.0
    partial: bool = False
    falsify: bool = False
    commit: str | None = None
    baseline: str | None = None
    accepted: bool = False
    paths: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    other_evidence: list[str] = field(default_factory=list)
    vanished: list[tuple[str, str]] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)
    newly_left_out: list[tuple[str, str]] = field(default_factory=list)
    provenance: dict[str, str] = field(default_factory=dict)
    stages: dict[str, Stage] = field(default_factory=dict)


class Report(Struct, kw_only=True):
    """The record of one run, as report.json holds it: a result for each claim and subject."""

    format: int
    run: Run
    studies: list[Study]
    claims: list[Claim]

    @property
    def judged_nothing(self) -> bool:
        return all(claim.verdict == "not-run" for claim in self.claims)

    @property
    def has_errors(self) -> bool:
        return bool(self.run.broken) or any(claim.verdict == "error" for claim in self.claims)

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


class _Versioned(Struct):
    """A report's format number alone, which is read before the rest is trusted."""

    format: int


def report_file(path: Path) -> Path:
    """The JSON file of a report that is named by that file or by its folder."""
    return path if path.suffix == ".json" or path.is_file() else path / "report.json"


def read_report(path: Path) -> Report:
    """Read a report of any known format from its file or folder, or raise `RecordError`."""
    path = report_file(path)
    try:
        text = path.read_text("utf-8-sig")
        found = msgspec.json.decode(text, type=_Versioned).format
        if found not in range(1, FORMAT + 1):
            raise RecordError(
                f"{path} has format {found}, and this release reads up to format {FORMAT}. "
                "Upgrade pytest-claims."
            )
        report = msgspec.json.decode(text, type=Report)
        return _from_format_1(report) if found == 1 else report
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise RecordError(f"{path} is not a readable report: {error}") from error


def _from_format_1(report: Report) -> Report:
    """Fill in what format 1 left implicit. Its verdicts stay as they were reached."""
    for claim in report.claims:
        claim.kind = "audit" if claim.audit else "control" if claim.control_of else "claim"
        claim.checks = [
            replace(check, has_interval=check.low is not None or check.high is not None)
            for check in claim.checks
        ]
    return replace(report, format=2)
