"""The run record: report.json, from which every rendering is made. See docs/reports.md."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

FORMAT = 3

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
    """What a study was tested on in this run.

    `key` identifies the data: a baseline applies only where the keys agree. `own` says that data,
    model and protocol are the source's own, in which case a figure that is off fails its claim.
    `options` are those that a command needs to run on it again. `scope` stands beside each verdict,
    as in "in six small generators". `over` names what more data would be more of, such as "texts".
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
    """A source. Its claims are those whose ids start with `id` and a full stop.

    `title` is its short name, for a reader who does not know the id.
    """

    id: str
    title: str = ""
    citation: str = ""
    own_data: str = ""
    evidence: Evidence | None = None
    untested: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()


class Check(Struct, frozen=True, kw_only=True):
    """One judged value. Numbers that are not finite are stored as None.

    A value has an interval, or the p-value of a permutation test, or neither. `reason` says why the
    outcome is inconclusive, undefined or incomparable, and `settle` what would decide it. `drift`
    is how far the value may move from a baseline's, and None means any distance. It also holds for
    the ends of the interval. `times` is how often an assertion held before it failed, or in how
    many subtests it held.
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
    """A cell is text, a number, a value with the ends of its interval, or a range: no value."""

    title: str
    units: dict[str, Unit]
    rows: list[dict[str, Cell]]


class Plot(Struct, frozen=True, kw_only=True):
    """How to draw the table of this title. The other fields name its columns: see `Expect.plot`."""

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
    """How far a number may drift: by `abs`, or by `rel` times its size. None is any distance."""

    abs: float | None = 0.0
    rel: float = 0.0


class Claim(Struct, kw_only=True):
    """One claim on one subject. An extension is a result in a model that the source never used.

    `format` is that of the release which reached the result, since a baseline may hold older ones.
    `drift` holds the tolerances of tables and recorded values: see `Expect.allow_drift`.
    `unreached` names the checks that a failed assertion kept from running.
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
    """The run as a whole. `accepted` marks a baseline, whose `left_out` claims need not run."""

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
    format: int


def report_file(path: Path) -> Path:
    """A report may be named by its JSON file or by its folder."""
    return path if path.suffix == ".json" or path.is_file() else path / "report.json"


def read_report(path: Path) -> Report:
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
