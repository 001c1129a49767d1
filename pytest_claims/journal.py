"""What fixtures tell the user and the report: progress, time per stage and provenance."""

import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from pytest_claims.plain import text
from pytest_claims.privacy import without_folders
from pytest_claims.record import Stage

Advance = Callable[[float], object]

_BAR = "{desc}: {percentage:3.0f}%|{bar:20}| {remaining} left"


class Journal:
    """The log of a run: its progress, the time of each stage, and facts for its provenance.

    `uncaptured` lifts pytest's capture, so that progress shows without `-s`.
    """

    def __init__(
        self, uncaptured: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> None:
        self.uncaptured = uncaptured
        self.provenance: dict[str, str] = {}
        self.stages: defaultdict[str, Stage] = defaultdict(Stage)
        self._seconds_timed = 0.0

    def note(self, name: str, value: object) -> None:
        """State a fact of the run in the report's provenance.

        Parameters
        ----------
        name : str
            What the fact is about, such as "fold seeds". A later note replaces one of its name.
        value : object
            It is shown as text, without the folders of any path in it.
        """
        self.provenance[text(name)] = without_folders(text(value))

    def count(self, stage: str, *, computed: int = 0, cached: int = 0) -> None:
        """Add to the numbers of a stage's items that were computed, and taken from the cache."""
        self.stages[text(stage)].add(Stage(computed=int(computed), cached=int(cached)))

    @contextmanager
    def progress(self, stage: str, total: float, detail: str = "") -> Iterator[Advance]:
        """Time a step, and show the time left once it proves long.

        Parameters
        ----------
        stage : str
            The name under which the report gives the time.
        total : float
            The amount of work, in any unit.
        detail : str
            Shown beside the stage in the progress bar.

        Yields
        ------
        callable
            `advance(n)`, to be called with each further amount that is done.
        """
        from tqdm import tqdm  # every pytest run imports this module, and few show progress

        with self.timed(stage), self.uncaptured():
            on_screen = sys.stderr.isatty()
            # The bar takes the line below pytest's dots. In a log, it is redrawn seldom.
            bar = tqdm(
                total=total,
                desc=f"{stage} ({detail})" if detail else stage,
                bar_format=_BAR if on_screen else f"\n{_BAR} ",
                position=int(on_screen),
                # A container's terminal may report no size, and tqdm would then draw nothing.
                nrows=20,
                ncols=shutil.get_terminal_size().columns if on_screen else None,
                leave=False,
                delay=1 if on_screen else 5,
                mininterval=0.2 if on_screen else 20,
                maxinterval=60,
                miniters=1,
                smoothing=0,
            )
            with bar:
                yield lambda n: bar.update(min(n, total - bar.n))

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """Add the time spent within to a stage, without that of the stages nested in it."""
        started, timed_before = time.monotonic(), self._seconds_timed
        yield
        seconds = time.monotonic() - started - (self._seconds_timed - timed_before)
        self._seconds_timed += seconds
        self.stages[text(stage)].add(Stage(seconds=max(seconds, 0)))

    def take_stages(self) -> dict[str, Stage]:
        """What has been done since the last call."""
        stages = dict(self.stages)
        self.stages.clear()
        return stages
