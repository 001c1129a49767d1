"""`pytest-claims cache`: what the cache holds, and pruning it.

A file's time of modification is that of its last use. Only the cache's own files are touched.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_claims.files import DRAFTS
from pytest_claims.settings import CACHE_FORMAT

LABEL = "name.txt"  # in a folder of activations

_DAY = 24 * 3600
_OWN_NAME = re.compile(r"[0-9a-f]{32}(\.npz|\.msgpack\.gz)?|\.[0-9a-f]{32}\.tmp")


@dataclass(frozen=True)
class Part:
    name: str
    files: dict[Path, os.stat_result]
    costly: bool = False


def is_own(path: Path) -> bool:
    """Whether a file or folder is named as the cache names its own, by a hash."""
    return bool(_OWN_NAME.fullmatch(path.name))


def show(folder: Path) -> str:
    from tqdm import tqdm

    rows = [("Holds", "Files", "Size", "Last used")]
    parts = [part for part in _parts(folder) if part.files]
    for part in [*parts, Part("in all", {k: v for p in parts for k, v in p.files.items()})]:
        if stats := part.files.values():
            size = tqdm.format_sizeof(sum(stat.st_size for stat in stats), "B")
            day = time.strftime("%Y-%m-%d", time.localtime(max(stat.st_mtime for stat in stats)))
            rows.append((part.name, f"{len(stats):,}", size, day))
    width = max(len(row[0]) for row in rows)
    lines = [f"{name:<{width}}  {n:>7}  {size:>7}  {day}" for name, n, size, day in rows]
    return "\n".join([str(folder), *lines]) if parts else f"{folder} holds nothing."


def prune(folder: Path, days: float, *, costly: bool) -> str:
    """Activations and trained SAEs can take hours to make again, so they go only if `costly`."""
    before = time.time() - days * _DAY
    unused = {
        path: stat.st_size
        for part in _parts(folder)
        for path, stat in part.files.items()
        if stat.st_mtime < before and (costly or not part.costly)
    }
    for path in unused:
        path.unlink(missing_ok=True)
    files = "1 file" if len(unused) == 1 else f"{len(unused):,} files"
    return f"Removed {files}, {sum(unused.values()) / 1e6:,.1f} MB."


def _parts(folder: Path) -> Iterator[Part]:
    root = folder / f"v{CACHE_FORMAT}"
    for own in sorted(filter(is_own, root.glob("activations/*"))):
        label = own / LABEL
        name = label.read_text("utf-8", errors="replace") if label.exists() else "activations"
        yield Part(f"{name} ({own.name[:8]})", _stats(own, "*.npz"), costly=True)
    yield Part("trained SAEs", _stats(root, "weights/*.msgpack.gz"), costly=True)
    yield Part("results", _stats(root, "results/*.msgpack.gz"))
    folders = [root / "results", root / "weights", *filter(is_own, root.glob("activations/*"))]
    yield Part("unfinished files", {k: v for f in folders for k, v in _stats(f, DRAFTS).items()})


def _stats(folder: Path, pattern: str) -> dict[Path, os.stat_result]:
    found = {}
    for path in filter(is_own, folder.glob(pattern)):
        with suppress(FileNotFoundError):  # a run has just put it in place
            found[path] = path.stat()
    return found
