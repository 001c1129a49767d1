"""What the benchmarks share: a stopwatch, and the rows of their table."""

import resource
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Row(NamedTuple):
    """Times are in seconds, for the same work on both sides."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    agreement: str = ""
    agrees: bool = True

    def __str__(self) -> str:
        theirs = "" if self.theirs is None else f"{self.theirs:,.1f} s"
        ratio = "" if self.theirs is None else f"{self.theirs / self.ours:,.2f}×"
        agreement = self.agreement + ("" if self.agrees else " **DISAGREES**")
        return (
            f"| {self.work} | {self.ours:.3g} s | {self.peer} | {theirs} | {ratio} | {agreement} |"
        )


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def timed_in_turn(*works: Callable[[], T]) -> list[tuple[T, float]]:
    """Each work's result and median time in three rounds, so that a busy spell slows all alike."""
    rounds = [[timed(work) for work in works] for _ in range(3)]
    return [sorted(own, key=lambda run: run[1])[1] for own in zip(*rounds, strict=True)]


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
