"""The checks that a claim makes. See docs/claims.md."""

import math
from collections.abc import Iterable

from msgspec.structs import replace

from pytest_claims.cells import Content as Content
from pytest_claims.cells import Row as Row
from pytest_claims.checks import figure_check, region_check
from pytest_claims.details import Details
from pytest_claims.exceptions import Unavailable as Unavailable
from pytest_claims.formatting import shown_unit, span
from pytest_claims.measurement import Measurement as Measurement
from pytest_claims.record import Check, GivenUnit
from pytest_claims.refusals import require_fractions, require_number, require_share
from pytest_claims.verdicts import Judgement, Limit, judge


class Expect(Details):
    """The checks of one claim, which its test gets as the `expect` fixture.

    A check that misses does not raise: all are recorded, and the verdict is reached when the test
    has ended. An argument that is plainly wrong, such as a percentage in the place of a fraction,
    raises `TypeError` or `ValueError` at once. For notes, tables and plots, see `Details`.

    Parameters
    ----------
    own_data : bool, default=True
        Whether the evidence is the source's own. The fixture takes it from `Evidence.own`.
    over : str, default="observations"
        The sampling unit of the intervals, in the plural. The fixture takes it from
        `Evidence.over`.

    Examples
    --------
    >>> expect = Expect()
    >>> expect.effect("it beats chance", 0.61, above=0.5, unit="%")
    >>> expect.figure("accuracy", 0.61, printed=0.6, abs=0.02, unit="%")
    >>> expect.judgement().verdict
    'pass'
    """

    def __init__(self, *, own_data: bool = True, over: str = "observations") -> None:
        super().__init__()
        self.own_data, self.over = own_data, over
        self.checks: list[Check] = []
        self.limit: Limit | None = None
        self.stated_scope = ""

    def effect(
        self,
        sentence: str,
        measured: Measurement,
        *,
        above: float | None = None,
        below: float | None = None,
        unit: GivenUnit = "",
        drift: float | None = None,
        over: str = "",
        settle: str = "",
    ) -> None:
        """Check that an effect is there: that a measurement lies in an open region.

        It passes if the whole interval lies inside the region, fails if it lies outside, and is
        inconclusive across an edge.

        Parameters
        ----------
        sentence : str
            What holds if the check passes. A baseline knows the check by it, so it must be unique
            within the claim.
        measured : float, interval or permutation test
            An interval is any object with `value`, `low` and `high`, at the 90% level. A bare
            number is a plain comparison. A permutation test is judged by its one-sided p-value at
            5%, and only against `above=0` or `below=0`.
        above, below : float, optional
            The region's edges, which are not part of it. At least one is needed.
        unit : {"", "%", "pp", "×", "relative %", "relative pp"}, default=""
            How the numbers are shown. With "%" and "pp" they are passed as fractions. The
            relative units are for a share of another quantity, which may lie far beyond 100%.
        drift : float, optional
            How far the value and its interval's ends may move from a baseline's. The default is
            a quarter of the interval's width, or else 1% of the value. `math.inf` allows any move.
        over : str, optional
            The sampling unit of the interval, such as "prompts", if it is not the evidence's.
        settle : str, optional
            A sentence on what would decide an inconclusive check. It replaces the estimate of
            how much more data is needed.
        """
        __tracebackhide__ = True
        check = region_check(
            sentence,
            measured,
            above=above,
            below=below,
            unit=unit,
            drift=drift,
            over=over or self.over,
        )
        self._add(check, settle)

    def given(
        self,
        sentence: str,
        measured: Measurement,
        *,
        above: float | None = None,
        below: float | None = None,
        unit: GivenUnit = "",
        drift: float | None = None,
        over: str = "",
        settle: str = "",
    ) -> None:
        """Check a precondition. Unless it passes, the claim is inconclusive, whatever its effects.

        Parameters
        ----------
        sentence : str
            What must hold for the claim's other checks to mean anything.
        measured : float, interval or permutation test
            The measurement, which is judged as in `effect`.
        above, below : float, optional
            The edges of the open region in which it must lie. At least one is needed.
        unit, drift, over
            As in `effect`.
        settle : str, optional
            A sentence on what would meet the precondition, shown if it does not pass.
        """
        __tracebackhide__ = True
        self.effect(sentence, measured, above=above, below=below, unit=unit, drift=drift, over=over)
        self._add(replace(self.checks.pop(), kind="precondition"), settle)

    def figure(
        self,
        name: str,
        measured: Measurement,
        *,
        printed: float | tuple[float, float],
        rel: float | None = None,
        abs: float | None = None,
        incomparable: str = "",
        definitions: Iterable[float] = (),
        decides: bool = True,
        unit: GivenUnit = "",
        drift: float | None = None,
        over: str = "",
        settle: str = "",
    ) -> None:
        """Check a number or range that the source printed.

        On the source's own data the measured value must lie within the printed range, widened by
        the tolerance. On other data its interval must reach that range. An incomparable figure is
        shown and does not count, so keep its number out of the claim's sentence.

        Parameters
        ----------
        name : str
            What the number is, such as "accuracy". It must be unique among the claim's checks.
        measured : float or interval
            Our measurement of the same quantity.
        printed : float or (float, float)
            The source's number, or the low and high end of its range.
        rel, abs : float, optional
            The tolerance: a fraction of the printed number, or a distance on its scale. Give
            exactly one. An incomparable figure needs neither.
        incomparable : str, optional
            Why the two numbers cannot be compared, such as "it depends on N".
        definitions : iterable of float, optional
            For a quantity whose definition is unknown, its values under the other plausible
            ones. Giving any makes the figure incomparable.
        decides : bool, default=True
            False marks a value got by another method than the source's, and makes the figure
            incomparable.
        unit, drift, over
            As in `effect`. With "%" and "pp", `printed` and `abs` are fractions too.
        settle : str, optional
            A sentence on what would decide the figure, shown if its outcome is undefined.
        """
        __tracebackhide__ = True
        others = list(map(float, definitions))
        is_compared = decides and not incomparable and not others
        if (rel is None) == (abs is None) and (is_compared or rel is not None):
            raise TypeError(f"figure {name!r} needs exactly one tolerance: rel= or abs=")
        first, last = (
            require_number(f"printed= of {name!r}", end)
            for end in (printed if isinstance(printed, tuple) else (printed, printed))
        )
        rel, abs = (
            None if x is None else require_number(f"the tolerance of {name!r}", x)
            for x in (rel, abs)
        )
        require_fractions(f"printed= of {name!r}", (first, last), unit)
        require_fractions(f"abs= of {name!r}", [abs or 0], unit)
        require_share(f"rel= of {name!r}", rel or 0)
        if not (-math.inf < first <= last < math.inf and (rel or abs or 0) >= 0):
            raise ValueError(f"figure {name!r} needs a finite, rising range and a tolerance >= 0")
        if not isinstance(incomparable, str):
            raise TypeError(f"incomparable= takes a sentence: why can {name!r} not be compared?")
        floor = first - (abs or 0) - (rel or 0) * math.fabs(first)
        ceiling = last + (abs or 0) + (rel or 0) * math.fabs(last)

        reasons = [incomparable]
        if others:
            ends = span(min(others), max(others), shown_unit(unit))
            reasons.append(f"its definition is a guess, and other plausible ones give {ends}")
        if not decides:
            reasons.append("it was got by another method than the source's")
        check = figure_check(
            name,
            measured,
            printed=(first, last),
            region=(floor, ceiling),
            unit=unit,
            drift=drift,
            over=over or self.over,
            own_data=self.own_data,
            incomparable="; ".join(filter(None, reasons)),
        )
        self._add(check, settle)

    def cannot_refute(self, reason: str, *, settle: str) -> None:
        """Say that this evidence can show the claim and cannot refute it.

        What would fail is then inconclusive. The reasons of several calls are joined.

        Parameters
        ----------
        reason : str
            The end of the sentence "the data points the other way, but ...".
        settle : str
            A sentence on the evidence that could refute the claim.
        """
        if self.limit and self.limit.reason != reason:
            reason, settle = (
                f"{self.limit.reason}, and {reason}",
                f"{self.limit.settle} Also: {settle}",
            )
        self.limit = Limit(str(reason), str(settle))

    def scope(self, words: str) -> None:
        """Name the evidence behind this verdict, where it is narrower than the study's.

        Parameters
        ----------
        words : str
            What stands beside the verdict in the place of `Evidence.scope`, such as "in GPT-2".
        """
        self.stated_scope = str(words)

    def judgement(self, *assertions: Check) -> Judgement:
        """Reach the verdict on the checks so far. The plugin calls this when the test has ended.

        Parameters
        ----------
        *assertions : Check
            The test's own assertions, which are judged with the other checks.

        Returns
        -------
        Judgement
            The verdict, its reason, the checks as they are reported, and what would settle it.
        """
        return judge([*self.checks, *assertions], own_data=self.own_data, limit=self.limit)

    def _add(self, check: Check, settle: str) -> None:
        __tracebackhide__ = True
        if any(check.name == other.name for other in self.checks):
            raise ValueError(f"two checks are named {check.name!r}; baselines match them by name")
        is_open = check.outcome in ("inconclusive", "undefined")
        is_unmet = check.kind == "precondition" and check.outcome == "fail"
        self.checks.append(
            replace(check, settle=settle) if settle and (is_open or is_unmet) else check
        )
